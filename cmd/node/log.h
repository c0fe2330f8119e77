/* The node's log, on standard error. */
#ifndef CMD_NODE_LOG_H
#define CMD_NODE_LOG_H

#include "cmd/common/text.h"
#include "cmd/node/output.h"

/* In the order of covey_log_level. */
#define LOG_LEVEL_CHOICES "debug|info|warning|error"

struct log {
    struct output *output;
    const struct palette *palette;
    covey_log_level least_level;
    bool json;
    uint64_t dropped_lines;
};

/* Fits covey_logger, with a struct log as its context. */
void log_write(void *context, covey_log_level level, const char *message);

void log_format(struct log *log, covey_log_level level, const char *format, ...) PRINTF_LIKE(3);

#endif
