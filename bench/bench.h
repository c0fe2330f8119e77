/* The measuring process, and the calls that let a workload be written as straight-line code.
 *
 * Whatever waits also runs the loop, so that this node keeps its lease. A failure ends the process
 * with a message, and the runner reports the case as failed. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "bench/node.h"

#include <limits.h>

enum {
    CHILDREN_MAX = 32,
    NAME_SIZE = 16
};

struct child {
    pid_t pid;
    int output;
    char address[COVEY_ADDRESS_TEXT_SIZE];
    char control[PATH_MAX]; /* of a `covey node` */
};

struct bench {
    struct node node;
    covey_system *system; /* the node's; NULL in a scene of programs alone */
    const struct options *options;

    const struct scene *scene;
    const char *directory;
    char key_file[PATH_MAX];
    char seeds[CHILDREN_MAX * COVEY_ADDRESS_TEXT_SIZE];
    struct child children[CHILDREN_MAX]; /* served nodes, then programs */
    uint32_t child_count;
    bool isolated; /* the loopback device carries this scene's traffic alone */
    double forming_s;
    uint32_t name_prefix;
    uint32_t names_taken;

    /* The present run. */
    struct load load;
    int variant;
    void *payload; /* load.size bytes */
    void *work;    /* the workload's state, for its actors */
    struct sample sample;
    uint64_t started_ns;
    bool time_is_up;
    uint64_t pending;

    uv_timer_t deadline;
    uv_timer_t pause;
};

/* Runs the loop until `pending` is 0. A workload raises it, and its callbacks settle it. */
void bench_wait(struct bench *bench);
void bench_settle(struct bench *bench);

void bench_sleep(struct bench *bench, uint32_t ms);
void bench_wait_readable(struct bench *bench, int fd);

/* Starts the clock, and a timer that sets `time_is_up` after the run's duration. */
void bench_start_clock(struct bench *bench);
double bench_seconds(const struct bench *bench);

/* Stops the clock: the run's value is `confirmed` operations a second. */
void bench_report_rate(struct bench *bench, uint64_t confirmed);

/* Calls `round`, which returns how many operations it saw done, for the run's duration. */
void bench_repeat(struct bench *bench, uint64_t (*round)(struct bench *bench));

/* Returns the first of `count` serial numbers that no name has had. */
uint32_t bench_take_names(struct bench *bench, uint32_t count);
void bench_name(const struct bench *bench, uint32_t serial, char name[NAME_SIZE]);

covey_ref bench_spawn_local(struct bench *bench, const char *class_name, const void *args,
                            size_t size);

/* Runs a program to its end, which must be a success. Free the output that is returned. */
char *bench_command(struct bench *bench, const char *const argv[]);

/* The same, but failure is quiet and gives NULL. */
char *bench_try_command(struct bench *bench, const char *const argv[]);

#endif
