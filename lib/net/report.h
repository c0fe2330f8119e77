/* Telling the operator: log lines, and the problems of a health report. */
#ifndef LIB_NET_REPORT_H
#define LIB_NET_REPORT_H

#include <covey.h>
#include <stdarg.h>

#include "lib/error.h"

/* Replaces control characters, so that a user's text cannot forge a line or steer a terminal. */
void make_printable(char *text);

__attribute__((format(printf, 3, 4))) void
report_line(const covey_logger *logger, covey_log_level level, const char *format, ...);

__attribute__((format(printf, 3, 0))) void report_line_from(const covey_logger *logger,
                                                            covey_log_level level,
                                                            const char *format, va_list arguments);

/* The words for an error from lib/io.h. uv_strerror() would leak for one that it does not know. */
struct io_error_text {
    char text[64];
};

struct io_error_text io_error_text(int error);

/* Appends one line, unless the report has no room for all of it. */
void report_problem(covey_health *health, const char *problem);

#endif
