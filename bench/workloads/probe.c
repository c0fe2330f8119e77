#include "bench/workloads/probe.h"

#include "bench/group.h"
#include "bench/os.h"

#include <stdlib.h>

enum {
    INTERVAL_NS = 1000 * 1000,
    TIMER_SLACK_NS = 2 * INTERVAL_NS
};

struct question {
    struct probe *probe;
    struct probe_target *target;
    uint64_t started_ns;
};

static void take_status(struct probe *probe, struct probe_target *target,
                        const covey_result *result)
{
    const uint64_t previous_token = target->status.token;
    const uint64_t now_ns = uv_hrtime();
    copy_reply(result, &target->status, sizeof target->status);
    if (target->answered_ns != 0 && target->status.token != previous_token) {
        target->outage_start_ns = target->answered_ns;
        target->outage_end_ns = now_ns;
    }
    target->answered_ns = now_ns;
    if (target->status.lease_left_ns < probe->least_lease_ns)
        probe->least_lease_ns = target->status.lease_left_ns;
}

static void on_answer(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct question *question = context;
    struct probe *probe = question->probe;
    if (result->status == COVEY_OK) {
        series_add(&probe->latencies_ms, (double)(uv_hrtime() - question->started_ns) / 1e6);
        take_status(probe, question->target, result);
    } else {
        probe->failures++;
    }
    probe->in_flight--;
    free(question);
}

static void on_tick(uv_timer_t *timer)
{
    struct probe *probe = timer->data;
    covey_system *system = probe->bench->system;
    for (const uint64_t now_ns = uv_hrtime(); probe->due_ns <= now_ns;
         probe->due_ns += INTERVAL_NS) {
        /* If this loop was held up, the ask counts from when it should have been made. */
        const uint64_t latest_ns = probe->due_ns + TIMER_SLACK_NS;
        struct question *question = allocate(1, sizeof *question);
        *question = (struct question){
            probe, &probe->targets[probe->due_ns / INTERVAL_NS % probe->target_count],
            now_ns < latest_ns ? now_ns : latest_ns};
        must(system,
             covey_ask(system, question->target->ref, TAG_STATUS, NULL, 0, 0, on_answer, question),
             "ask");
        probe->in_flight++;
    }
}

void probe_add(struct probe *probe, covey_ref sink)
{
    probe->targets[probe->target_count++].ref = sink;
}

void probe_start(struct probe *probe, struct bench *bench)
{
    probe->bench = bench;
    probe->least_lease_ns = INT64_MAX;
    probe->due_ns = uv_hrtime();
    must_uv(uv_timer_init(&bench->node.loop, &probe->timer));
    probe->timer.data = probe;
    must_uv(uv_timer_start(&probe->timer, on_tick, 0, 1));
    for (uint32_t i = 0; i < probe->target_count; i++)
        while (probe->targets[i].answered_ns == 0)
            bench_sleep(bench, 1);
}

void probe_stop(struct probe *probe)
{
    uv_close((uv_handle_t *)&probe->timer, NULL);
    do
        bench_sleep(probe->bench, 1);
    while (probe->in_flight > 0);

    uint64_t suspensions = 0;
    for (uint32_t i = 0; i < probe->target_count; i++)
        suspensions += probe->targets[i].status.tally.suspensions;
    struct sample *sample = &probe->bench->sample;
    sample_add(sample, "ask_p99_ms", FOLD_MEDIAN, series_quantile(&probe->latencies_ms, 0.99));
    sample_add(sample, "ask_max_ms", FOLD_HIGHEST, series_quantile(&probe->latencies_ms, 1));
    sample_add(sample, "failed_asks", FOLD_HIGHEST, (double)probe->failures);
    sample_add(sample, "least_lease_ms", FOLD_LOWEST, (double)probe->least_lease_ns / 1e6);
    sample_add(sample, "suspensions", FOLD_HIGHEST, (double)suspensions);
    series_free(&probe->latencies_ms);
}
