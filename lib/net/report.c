#include "lib/net/report.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

void make_printable(char *text)
{
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
    }
}

void report_line_from(const covey_logger *logger, covey_log_level level, const char *format,
                      va_list arguments)
{
    if (logger->write == NULL)
        return;
    char line[2 * COVEY_ERROR_TEXT_SIZE];
    (void)vsnprintf(line, sizeof line, format, arguments);
    make_printable(line);
    logger->write(logger->context, level, line);
}

void report_line(const covey_logger *logger, covey_log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_line_from(logger, level, format, arguments);
    va_end(arguments);
}

struct io_error_text io_error_text(int error)
{
    struct io_error_text words;
    uv_strerror_r(error, words.text, sizeof words.text);
    return words;
}

void report_problem(covey_health *health, const char *problem)
{
    const size_t used = strlen(health->problems);
    const size_t room = sizeof health->problems - used;
    if (snprintf(health->problems + used, room, "%s\n", problem) >= (int)room)
        health->problems[used] = '\0';
}
