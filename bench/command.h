/* The command line. Wrong usage ends the process with a message and status 2. */
#ifndef BENCH_COMMAND_H
#define BENCH_COMMAND_H

#include "bench/case.h"

struct command {
    struct options options;
    bool wide;
    bool list;
    bool serve;
    char **patterns;
    size_t pattern_count;
};

struct selection {
    const struct bench_case **cases;
    size_t count;
};

struct command parse_command(int argc, char **argv);

/* The cases that the command names, in its order and each once. Free `cases`. */
struct selection select_cases(const struct command *command);

#endif
