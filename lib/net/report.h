/* Telling the operator: log lines, and the problems of a health report. */
#ifndef LIB_NET_REPORT_H
#define LIB_NET_REPORT_H

#include <covey.h>

#include "lib/error.h"

/* Replaces control characters, so that a user's text cannot forge a line or steer a terminal. */
void make_printable(char *text);

__attribute__((format(printf, 3, 4))) void
report_line(const covey_logger *logger, covey_log_level level, const char *format, ...);

/* Appends one line, unless the report has no room for all of it. */
void report_problem(covey_health *health, const char *problem);

#endif
