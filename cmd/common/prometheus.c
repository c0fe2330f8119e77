#include "cmd/common/prometheus.h"

#include "cmd/common/text.h"

static void print_help(FILE *out, const char *help)
{
    for (; *help; help++) {
        if (*help == '\\' || *help == '\n')
            fputc('\\', out);
        fputc(*help == '\n' ? 'n' : *help, out);
    }
}

void prometheus_print(FILE *out, const json_t *metrics)
{
    for (size_t i = 0; i < json_array_size(metrics); i++) {
        const json_t *metric = json_array_get(metrics, i);
        const char *name = text_at(metric, "name");
        fprintf(out, "# HELP %s ", name);
        print_help(out, text_at(metric, "help"));
        fprintf(out, "\n# TYPE %s %s\n", name, text_at(metric, "type"));
        fprintf(out, "%s %lld\n", name, integer_at(metric, "value"));
    }
}
