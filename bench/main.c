#include "bench/command.h"
#include "bench/os.h"
#include "bench/report.h"
#include "bench/runner.h"
#include "bench/serve.h"

#include <err.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    DEFAULT_RUNS = 5
};

static void list_cases(const struct selection *selection, bool as_json)
{
    json_t *list = json_object();
    for (size_t i = 0; i < selection->count; i++) {
        const struct bench_case *each = selection->cases[i];
        json_object_set_new(list, each->name,
                            json_pack("{s:s, s:s, s:b}", "unit", each->unit, "about", each->about,
                                      "quick", each->slow_runs == 0));
        if (!as_json)
            printf("%-26s %-14s %s\n", each->name, each->unit, each->about);
    }
    if (as_json)
        report_print_json(list);
    json_decref(list);
}

static json_t *measure_case(struct runner *runner, const struct bench_case *bench_case)
{
    const struct options *options = runner->options;
    const uint32_t usual_runs = bench_case->slow_runs ? bench_case->slow_runs : DEFAULT_RUNS;
    const uint32_t runs = options->runs ? options->runs : usual_runs;
    struct sample *samples = allocate(runs, sizeof *samples);

    const char *error = bench_case->slow_runs ? NULL : runner_run(runner, bench_case, samples);
    for (uint32_t i = 0; i < runs && !error; i++) {
        error = runner_run(runner, bench_case, &samples[i]);
        if (!error)
            fprintf(stderr, " %.4g", samples[i].value);
    }
    fprintf(stderr, " %s\n", error ? error : bench_case->unit);
    json_t *summary =
        error ? json_pack("{s:s}", "error", error)
              : report_summarise(bench_case, case_load(bench_case, options), samples, runs);
    free(samples);
    return summary;
}

static bool measure_cases(const struct selection *selection, const struct options *options)
{
    struct runner runner;
    runner_open(&runner, options);
    json_t *results = json_object();
    bool all_ran = true;
    for (size_t i = 0; i < selection->count; i++) {
        const struct bench_case *each = selection->cases[i];
        fprintf(stderr, "[%zu/%zu] %s:", i + 1, selection->count, each->name);
        json_t *summary = measure_case(&runner, each);
        all_ran = all_ran && json_object_get(summary, "median");
        json_object_set_new(results, each->name, summary);
    }
    runner_close(&runner);
    (options->json ? report_print_json : report_print_table)(results);
    json_decref(results);
    return all_ran;
}

int main(int argc, char **argv)
{
    if (sodium_init() < 0)
        errx(EXIT_FAILURE, "libsodium cannot start");
    const struct command command = parse_command(argc, argv);
    if (command.serve) {
        serve(&command.options);
        return EXIT_SUCCESS;
    }
    const struct selection selection = select_cases(&command);
    bool succeeded = true;
    if (command.list)
        list_cases(&selection, command.options.json);
    else
        succeeded = measure_cases(&selection, &command.options);
    free(selection.cases);
    if (fflush(stdout) != 0)
        err(EXIT_FAILURE, "writing the results");
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
