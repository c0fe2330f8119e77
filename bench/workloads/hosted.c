/* Calls that need an actor to make them. A host lends its `self` to the workload, and settles one
 * pending operation for each message that it gets. */
#include "bench/group.h"
#include "bench/os.h"
#include "bench/pipeline.h"
#include "bench/workloads/workloads.h"

#include <stdlib.h>

enum {
    FAR_FUTURE_MS = 3600 * 1000
};

struct hosts {
    covey_actor **selves;
    uint32_t count;
    covey_id *timers;
};

static covey_status host_start(covey_actor *self, const covey_start *start)
{
    (void)start;
    struct bench *bench = covey_class_context(self);
    struct hosts *hosts = bench->work;
    hosts->selves[hosts->count++] = self;
    bench_settle(bench);
    return COVEY_OK;
}

static covey_status host_receive(covey_actor *self, const covey_message *message)
{
    (void)message;
    bench_settle(covey_class_context(self));
    return COVEY_OK;
}

const covey_class host_class = {.name = "host", .pre_start = host_start, .receive = host_receive};

static void expect_hosts(struct bench *bench, struct hosts *hosts, uint32_t count)
{
    *hosts = (struct hosts){.selves = allocate(count, sizeof(void *))};
    bench->work = hosts;
    bench->pending += count;
}

static struct group start_hosts(struct bench *bench, struct hosts *hosts, uint32_t count, int place)
{
    expect_hosts(bench, hosts, count);
    const struct group group = group_start(bench, host_class.name, count, place);
    bench_wait(bench);
    return group;
}

static void stop_hosts(struct group *group, struct hosts *hosts)
{
    group_stop(group);
    free(hosts->selves);
}

static covey_status request(struct lane *lane)
{
    const struct bench *bench = lane->pipeline->bench;
    const struct hosts *hosts = bench->work;
    const covey_payload message = {TAG_ECHO, bench->payload, bench->load.size};
    lane->target = *(const covey_ref *)lane->pipeline->context;
    return covey_request(hosts->selves[0], lane->target, &message, 0, lane_done, lane, NULL);
}

void measure_request(struct bench *bench)
{
    struct group sink = group_start(bench, SINK, 1, bench->variant);
    struct hosts hosts;
    struct group host = {bench, allocate(1, sizeof(covey_ref)), 1};
    const covey_props props = {.class_name = host_class.name,
                               .reentrancy = COVEY_REENTRANCY_ALLOW_ALL};
    expect_hosts(bench, &hosts, 1);
    must(bench->system, covey_spawn_local(bench->system, &props, host.refs), "spawn_local");
    bench_wait(bench);

    pipeline_measure_rate(&(struct pipeline){.bench = bench,
                                             .what = "request",
                                             .width = bench->load.senders,
                                             .call = request,
                                             .take = check_echo,
                                             .context = sink.refs});
    stop_hosts(&host, &hosts);
    group_stop(&sink);
}

static covey_status save(struct lane *lane)
{
    const struct bench *bench = lane->pipeline->bench;
    const struct hosts *hosts = bench->work;
    if (bench->load.size > 0)
        ++*(unsigned char *)bench->payload;
    return covey_save(hosts->selves[lane->index], bench->payload, bench->load.size, lane_done,
                      lane);
}

/* Each save in flight has an actor of its own, so none is made redundant by a later one. */
void measure_checkpoint(struct bench *bench)
{
    struct hosts hosts;
    struct group group = start_hosts(bench, &hosts, bench->load.senders, PLACE_HERE);
    pipeline_measure_rate(
        &(struct pipeline){.bench = bench, .what = "save", .width = group.count, .call = save});
    stop_hosts(&group, &hosts);
}

static void repeat_with_host(struct bench *bench, uint64_t (*round)(struct bench *bench))
{
    struct hosts hosts;
    struct group host = start_hosts(bench, &hosts, 1, PLACE_LOCAL);
    hosts.timers = allocate(bench->load.actors, sizeof *hosts.timers);
    bench_repeat(bench, round);
    free(hosts.timers);
    stop_hosts(&host, &hosts);
}

static uint64_t watch_round(struct bench *bench)
{
    const struct hosts *hosts = bench->work;
    struct group watched = group_start(bench, SINK, bench->load.actors, bench->variant);
    for (uint32_t i = 0; i < watched.count; i++)
        must(bench->system, covey_watch(hosts->selves[0], watched.refs[i]), "watch");
    bench->pending += watched.count;
    group_stop(&watched);
    return bench->load.actors;
}

void measure_watch(struct bench *bench)
{
    repeat_with_host(bench, watch_round);
}

static void start_timer(struct bench *bench, uint32_t index, uint32_t delay_ms)
{
    const struct hosts *hosts = bench->work;
    const covey_payload message = {.tag = TAG_DATA};
    must(bench->system,
         covey_timer_start(hosts->selves[0], delay_ms, 0, &message, &hosts->timers[index]),
         "timer_start");
}

static uint64_t firing_round(struct bench *bench)
{
    for (uint32_t i = 0; i < bench->load.actors; i++)
        start_timer(bench, i, 0);
    bench->pending += bench->load.actors;
    bench_wait(bench);
    return bench->load.actors;
}

void measure_timer_firing(struct bench *bench)
{
    repeat_with_host(bench, firing_round);
}

static uint64_t cancelling_round(struct bench *bench)
{
    const struct hosts *hosts = bench->work;
    /* The multiplier scatters the deadlines, so that they are neither added nor removed in order.
     */
    for (uint32_t i = 0; i < bench->load.actors; i++)
        start_timer(bench, i, FAR_FUTURE_MS + i * 2654435761U % FAR_FUTURE_MS);
    for (uint32_t i = 0; i < bench->load.actors; i++)
        must(bench->system, covey_timer_cancel(hosts->selves[0], hosts->timers[i]), "timer_cancel");
    bench_sleep(bench, 0);
    return bench->load.actors;
}

void measure_timer_cancelling(struct bench *bench)
{
    repeat_with_host(bench, cancelling_round);
}
