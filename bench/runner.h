/* Runs cases in a forked process, so that a failure, a stall or a signal leaves nothing behind. */
#ifndef BENCH_RUNNER_H
#define BENCH_RUNNER_H

#include "bench/case.h"

#include <limits.h>
#include <sys/types.h>

struct runner {
    const struct options *options;
    const struct scene *scene; /* of the forked process, or NULL if there is none */
    pid_t pid;
    int channel;
    int signals;
    char directory[PATH_MAX];
};

/* From here on, SIGINT, SIGTERM and SIGHUP take effect only once a run has been cleared away. */
void runner_open(struct runner *runner, const struct options *options);

/* One run. Returns NULL, or why there is no sample. */
const char *runner_run(struct runner *runner, const struct bench_case *bench_case,
                       struct sample *sample);

void runner_close(struct runner *runner);

#endif
