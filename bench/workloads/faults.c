/* Nodes that come and go. All processes are on one device, so their monotonic clocks agree. */
#include "bench/group.h"
#include "bench/os.h"
#include "bench/pipeline.h"
#include "bench/scene.h"
#include "bench/workloads/probe.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <sodium.h>
#include <stdlib.h>

void measure_forming(struct bench *bench)
{
    bench->sample.value = bench->forming_s;
    bench->sample.confirmed = bench->scene->nodes;
}

struct singleton {
    covey_ref ref;
    const struct child *host;
};

static covey_status spawn_singleton(struct lane *lane)
{
    const covey_props props = {.class_name = SINK};
    return covey_spawn_singleton(lane->pipeline->bench->system, "singleton", &props, lane_done,
                                 lane);
}

static void take_singleton(struct lane *lane, const covey_result *result)
{
    struct singleton *singleton = lane->pipeline->context;
    *singleton =
        (struct singleton){result->ref, scene_find_child(lane->pipeline->bench, result->node)};
}

/* Sends a signal to the host of a singleton, and probes until its successor has answered. */
static struct probe_target move_singleton(struct bench *bench, int signal_number)
{
    struct singleton singleton = {0};
    pipeline_run(&(struct pipeline){.bench = bench,
                                    .what = "spawn_singleton",
                                    .width = 1,
                                    .limit = 1,
                                    .call = spawn_singleton,
                                    .take = take_singleton,
                                    .context = &singleton});
    struct probe probe = {0};
    probe_add(&probe, singleton.ref);
    probe_start(&probe, bench);

    /* A fault comes at any point of the renewal cycle, which is a quarter of a lease. */
    bench_sleep(bench, randombytes_uniform(scene_lease_ms(bench->scene) / 4));
    bench_start_clock(bench);
    kill(singleton.host->pid, signal_number);
    while (probe.targets[0].outage_end_ns == 0)
        bench_sleep(bench, 10);
    probe_stop(&probe);
    bench->sample.confirmed = 1;
    return probe.targets[0];
}

void measure_failover(struct bench *bench)
{
    const struct probe_target singleton = move_singleton(bench, bench->variant);
    bench->sample.value = (double)(singleton.outage_end_ns - bench->started_ns) / 1e9;
}

void measure_handover(struct bench *bench)
{
    const struct probe_target singleton = move_singleton(bench, SIGTERM);
    bench->sample.value = (double)(singleton.outage_end_ns - singleton.outage_start_ns) / 1e6;
}

/* Probes a new sink on this node, and on each served node from the index `first`. */
static void probe_nodes(struct probe *probe, struct bench *bench, uint32_t first)
{
    const uint32_t served = bench->scene->nodes - 1;
    for (uint32_t i = first; i <= served; i++) {
        struct group sink = group_start(bench, SINK, 1, i < served ? (int)i : PLACE_HERE);
        probe_add(probe, sink.refs[0]);
        group_abandon(&sink);
    }
    probe_start(probe, bench);
}

static covey_status spawn_through_sink(struct lane *lane)
{
    struct bench *bench = lane->pipeline->bench;
    char name[NAME_SIZE];
    bench_name(bench, bench_take_names(bench, 1), name);
    lane->target = *(const covey_ref *)lane->pipeline->context;
    return covey_ask(bench->system, lane->target, TAG_SPAWN, name, sizeof name, 0, lane_done, lane);
}

/* The survivors' tallies as one: the first sign of relocation, and the last start. */
static struct tally sum_tallies(const struct probe *probe)
{
    struct tally sum = {.relocation_started_ns = UINT64_MAX};
    for (uint32_t i = 0; i < probe->target_count; i++) {
        const struct tally *each = &probe->targets[i].status.tally;
        sum.idlers_started += each->idlers_started;
        if (each->idler_started_ns > sum.idler_started_ns)
            sum.idler_started_ns = each->idler_started_ns;
        if (each->relocation_started_ns != 0 &&
            each->relocation_started_ns < sum.relocation_started_ns)
            sum.relocation_started_ns = each->relocation_started_ns;
    }
    return sum;
}

void measure_relocation(struct bench *bench)
{
    const uint32_t count = bench->load.actors;
    struct group spawner = group_start(bench, SINK, 1, 0);
    pipeline_run(&(struct pipeline){.bench = bench,
                                    .what = "spawn",
                                    .width = SETUP_WIDTH,
                                    .limit = count,
                                    .call = spawn_through_sink,
                                    .context = spawner.refs});
    group_abandon(&spawner);
    struct probe probe = {0};
    probe_nodes(&probe, bench, 1);

    bench_start_clock(bench);
    kill(bench->children[0].pid, SIGKILL);
    while (sum_tallies(&probe).idlers_started < count)
        bench_sleep(bench, 10);
    probe_stop(&probe);

    const struct tally sum = sum_tallies(&probe);
    if (sum.idlers_started != count)
        errx(EXIT_FAILURE, "%" PRIu64 " actors took the place of %u", sum.idlers_started, count);
    if (sum.relocation_started_ns > sum.idler_started_ns)
        errx(EXIT_FAILURE, "no node reported that relocation had started");
    bench->sample.value = (double)(sum.idler_started_ns - sum.relocation_started_ns) / 1e9;
    bench->sample.confirmed = count;
    sample_add(&bench->sample, "since_kill_s", FOLD_MEDIAN,
               (double)(sum.idler_started_ns - bench->started_ns) / 1e9);
}

void measure_join(struct bench *bench)
{
    struct probe probe = {0};
    probe_nodes(&probe, bench, 0);

    bench_start_clock(bench);
    const struct child *joiner = scene_add_node(bench);
    struct group sink = group_start(bench, SINK, 1, (int)(joiner - bench->children));
    scene_wait_for_names(bench, sink.refs[0], bench->scene->names);
    bench->sample.value = bench_seconds(bench);
    bench->sample.confirmed = bench->scene->names;
    probe_stop(&probe);
    sample_add(&bench->sample, "joiner_rss_kib", FOLD_MEDIAN, resident_bytes(joiner->pid) / 1024);

    group_stop(&sink);
    scene_remove_node(bench);
}
