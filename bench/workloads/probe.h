/* Asks sinks for their status every millisecond, in the background, whether or not earlier asks
 * have been answered. So a stall shows in as many latencies as it would for a steady client. */
#ifndef BENCH_WORKLOADS_PROBE_H
#define BENCH_WORKLOADS_PROBE_H

#include "bench/bench.h"
#include "bench/series.h"

struct probe_target {
    covey_ref ref;
    struct status status; /* the latest */
    uint64_t answered_ns;

    /* Of the latest change of instance: its predecessor's last answer, and its own first. */
    uint64_t outage_start_ns;
    uint64_t outage_end_ns;
};

struct probe {
    struct bench *bench;
    struct probe_target targets[CHILDREN_MAX];
    uint32_t target_count;

    struct series latencies_ms;
    uint64_t failures;
    int64_t least_lease_ns;

    uv_timer_t timer;
    uint64_t due_ns;
    uint64_t in_flight;
};

void probe_add(struct probe *probe, covey_ref sink);

/* Returns once every target has answered. The probe must stay in place until it is stopped. */
void probe_start(struct probe *probe, struct bench *bench);

/* Waits for the asks in flight, and adds their latencies and the leases' health to the sample. */
void probe_stop(struct probe *probe);

#endif
