/* Keeps a number of asynchronous calls in flight. */
#ifndef BENCH_PIPELINE_H
#define BENCH_PIPELINE_H

#include "bench/bench.h"
#include "bench/series.h"

struct pipeline;

/* The place of one call in flight. */
struct lane {
    struct pipeline *pipeline;
    uint32_t index;
    uint32_t serial;  /* of the call, from 0 */
    covey_ref target; /* to wait for, if the call gives MAILBOX_FULL */
    uint64_t started_ns;
};

struct pipeline {
    struct bench *bench;
    const char *what; /* for error messages */
    uint32_t width;   /* calls in flight */
    uint32_t limit;   /* calls in all; 0 goes on until the time is up */

    /* Makes a call with lane_done as its callback and `lane` as its context. */
    covey_status (*call)(struct lane *lane);

    /* Sees each result, all of which are successes. May be NULL. */
    void (*take)(struct lane *lane, const covey_result *result);

    void *context;
    struct series *latencies_us; /* may be NULL */

    uint32_t issued;
    uint32_t confirmed;
};

covey_callback lane_done;

/* A `take` for replies that must be as long as the run's payload. */
void check_echo(struct lane *lane, const covey_result *result);

/* Returns when every call has ended. */
void pipeline_run(struct pipeline *pipeline);

/* Runs the pipeline for the run's duration, and reports its rate or its median latency. */
void pipeline_measure_rate(struct pipeline *pipeline);
void pipeline_measure_latency(struct pipeline *pipeline);

/* Reports the median and the tail of `latencies`, and frees them. */
void report_latencies(struct bench *bench, struct series *latencies);

#endif
