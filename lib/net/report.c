#include "lib/net/report.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void make_printable(char *text)
{
    for (; *text != '\0'; text++) {
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
    }
}

void report_line(const covey_logger *logger, covey_log_level level, const char *format, ...)
{
    if (logger->write == NULL)
        return;
    char line[COVEY_ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    make_printable(line);
    logger->write(logger->context, level, line);
}

void report_problem(covey_health *health, const char *problem)
{
    const size_t used = strlen(health->problems);
    const size_t room = sizeof health->problems - used;
    if (snprintf(health->problems + used, room, "%s\n", problem) >= (int)room)
        health->problems[used] = '\0';
}
