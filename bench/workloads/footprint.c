/* Memory, traffic and CPU time, as the kernel counts them. */
#include "bench/group.h"
#include "bench/os.h"
#include "bench/scene.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <unistd.h>

void measure_actor_bytes(struct bench *bench)
{
    const double before = resident_bytes(getpid());
    for (uint32_t i = 0; i < bench->load.actors; i++)
        bench_spawn_local(bench, IDLER, NULL, 0);
    while (bench->node.tally.idlers_started < bench->load.actors)
        bench_sleep(bench, 1);
    bench->sample.value = (resident_bytes(getpid()) - before) / bench->load.actors;
    bench->sample.confirmed = bench->node.tally.idlers_started;
}

/* On a witness that owns none of the names. */
void measure_name_bytes(struct bench *bench)
{
    const uint32_t count = bench->load.actors;
    const pid_t witness = bench->children[0].pid;
    struct group sink = group_start(bench, SINK, 1, 0);
    const double before = resident_bytes(witness);
    struct group held = group_start(bench, IDLER, count, PLACE_HERE);
    scene_wait_for_names(bench, sink.refs[0], count + 1);

    const size_t text_and_recipe = (NAME_SIZE - 1) + (sizeof IDLER - 1);
    bench->sample.value = (resident_bytes(witness) - before) / count - (double)text_and_recipe;
    bench->sample.confirmed = count;
    group_abandon(&held);
    group_abandon(&sink);
}

static double mean_of_children(const struct bench *bench, double (*read)(pid_t pid))
{
    double sum = 0;
    for (uint32_t i = 0; i < bench->child_count; i++)
        sum += read(bench->children[i].pid);
    return sum / bench->child_count;
}

void measure_idle_rss(struct bench *bench)
{
    bench_sleep(bench, 100);
    bench->sample.value = mean_of_children(bench, resident_bytes) / 1024;
    bench->sample.confirmed = bench->child_count;
}

/* The variant is the length of a run in leases, so that it covers whole cycles of the timers. */
static void measure_idle_rate(struct bench *bench, double (*read)(const struct bench *bench))
{
    const uint32_t asked_ms = bench->options->duration_ms;
    const double before = read(bench);
    bench_start_clock(bench);
    bench_sleep(bench,
                asked_ms ? asked_ms : (uint32_t)bench->variant * scene_lease_ms(bench->scene));
    bench->sample.value = (read(bench) - before) / bench_seconds(bench);
    bench->sample.confirmed = bench->child_count;
    scene_check_programs(bench);
}

static double bytes_per_node(const struct bench *bench)
{
    return loopback_bytes() / bench->child_count;
}

void measure_idle_traffic(struct bench *bench)
{
    if (!bench->isolated)
        warnx("no private network is allowed here, so other loopback traffic counts too");
    measure_idle_rate(bench, bytes_per_node);
    sample_add(&bench->sample, "isolated", FOLD_LOWEST, bench->isolated);
}

static double cpu_percent_per_node(const struct bench *bench)
{
    return 100 * mean_of_children(bench, cpu_seconds);
}

void measure_idle_cpu(struct bench *bench)
{
    measure_idle_rate(bench, cpu_percent_per_node);
}
