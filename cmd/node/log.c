#include "cmd/node/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "cmd/common/clock.h"

static const char *const level_names[] = {"debug", "info", "warning", "error"};

static bool print_json(FILE *out, covey_log_level level, const char *message)
{
    json_t *entry = json_pack("{ss ss so}", "time", clock_timestamp().text, "level",
                              level_names[level], "message", string_to_json(message));
    const bool printed = entry && json_dumpf(entry, out, JSON_ENSURE_ASCII) == 0;
    json_decref(entry);
    return printed;
}

static bool print_text(FILE *out, const struct palette *palette, covey_log_level level,
                       const char *message)
{
    const char *const colours[] = {palette->dim, palette->good, palette->warning, palette->bad};
    fprintf(out, "%s %s%-7s%s ", clock_timestamp().text, colours[level], level_names[level],
            palette->plain);
    text_print(out, message);
    return !ferror(out);
}

static bool emit(const struct log *log, covey_log_level level, const char *message)
{
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    if (!out)
        return false;
    const bool printed =
        log->json ? print_json(out, level, message) : print_text(out, log->palette, level, message);
    fputc('\n', out);
    const bool queued = fclose(out) == 0 && printed && output_line(log->output, line, size);
    free(line);
    return queued;
}

static void own_up_to_dropped_lines(struct log *log)
{
    char message[96];
    snprintf(message, sizeof message, "dropped %" PRIu64 " log lines: standard error was blocked",
             log->dropped_lines);
    if (emit(log, COVEY_LOG_WARNING, message))
        log->dropped_lines = 0;
}

void log_write(void *context, covey_log_level level, const char *message)
{
    struct log *log = context;
    if (level < log->least_level)
        return;
    if (log->dropped_lines > 0)
        own_up_to_dropped_lines(log);
    if (log->dropped_lines > 0 || !emit(log, level, message))
        log->dropped_lines++;
}

void log_format(struct log *log, covey_log_level level, const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_write(log, level, message);
}
