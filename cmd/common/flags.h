/* One description of a command gives both its parser and its --help. */
#ifndef CMD_COMMON_FLAGS_H
#define CMD_COMMON_FLAGS_H

#include "cmd/common/fault.h"

enum {
    FLAGS_MAX = 24,
    OPERANDS_MAX = 3,
    FLAGS_PARSED = -1
};

struct flag {
    const char *name;
    const char *value; /* what --help calls its value; NULL if it takes none */
    const char *help;
};

struct usage {
    const char *command;  /* "covey spawn" */
    const char *operands; /* "NAME CLASS [ARG]", or NULL */
    const char *about;
    size_t least_operands, most_operands;
    const struct flag *flags[FLAGS_MAX + 1]; /* ends with NULL */
};

/* `value` is NULL for a flag that takes none. */
typedef bool flag_handler(void *context, const struct flag *flag, const char *value,
                          struct fault *fault);

/* Returns FLAGS_PARSED; or an exit status, having printed the help or the mistake. Operands that
 * were left out are NULL. */
int flags_parse(const struct usage *usage, int argc, char **argv, flag_handler *handle,
                void *context, const char **operands);

/* The same for a command without operands. values[i] is the last value of usage->flags[i]: NULL if
 * it was not given, and "" for a flag that takes none. */
int flags_collect(const struct usage *usage, int argc, char **argv, const char *values[FLAGS_MAX]);

/* Reports wrong usage, and returns its exit status. */
int flags_refuse(const struct usage *usage, const struct fault *fault);

#endif
