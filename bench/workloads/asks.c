/* Mail that wants a reply. Each reply is an echo, whose size is checked. */
#include "bench/group.h"
#include "bench/os.h"
#include "bench/pipeline.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

struct echo {
    covey_ref target;
    uint32_t tag;
};

static covey_status ask(struct lane *lane)
{
    const struct bench *bench = lane->pipeline->bench;
    const struct echo *echo = lane->pipeline->context;
    lane->target = echo->target;
    return covey_ask(bench->system, echo->target, echo->tag, bench->payload, bench->load.size, 0,
                     lane_done, lane);
}

static void ask_echo(struct bench *bench, struct echo echo, void (*measure)(struct pipeline *))
{
    measure(&(struct pipeline){.bench = bench,
                               .what = "ask",
                               .width = bench->load.senders,
                               .call = ask,
                               .take = check_echo,
                               .context = &echo});
}

static void ask_sink(struct bench *bench, uint32_t tag, void (*measure)(struct pipeline *))
{
    struct group sink = group_start(bench, SINK, 1, bench->variant);
    ask_echo(bench, (struct echo){sink.refs[0], tag}, measure);
    group_stop(&sink);
}

void measure_ask_rate(struct bench *bench)
{
    ask_sink(bench, TAG_ECHO, pipeline_measure_rate);
}

void measure_ask_latency(struct bench *bench)
{
    ask_sink(bench, TAG_ECHO, pipeline_measure_latency);
}

void measure_pipe_to(struct bench *bench)
{
    ask_sink(bench, TAG_PIPE, pipeline_measure_rate);
}

static covey_status relay_start(covey_actor *self, const covey_start *start)
{
    if (start->args.size != sizeof(covey_ref))
        return covey_fail(self, "a relay needs the handle of the next actor");
    memcpy(covey_state(self), start->args.data, sizeof(covey_ref));
    return COVEY_OK;
}

static covey_status relay_receive(covey_actor *self, const covey_message *message)
{
    (void)message;
    return covey_forward(self, *(const covey_ref *)covey_state(self));
}

const covey_class relay_class = {.name = "relay",
                                 .state_size = sizeof(covey_ref),
                                 .pre_start = relay_start,
                                 .receive = relay_receive};

void measure_forward(struct bench *bench)
{
    struct group sink = group_start(bench, SINK, 1, bench->variant);
    struct group relays = {bench, allocate(bench->load.actors, sizeof(covey_ref)),
                           bench->load.actors};
    covey_ref next = sink.refs[0];
    for (uint32_t i = 0; i < relays.count; i++)
        next = relays.refs[i] = bench_spawn_local(bench, relay_class.name, &next, sizeof next);

    ask_echo(bench, (struct echo){next, TAG_ECHO}, pipeline_measure_rate);
    bench->sample.value *= relays.count;
    bench->sample.confirmed *= relays.count;

    group_stop(&relays);
    group_stop(&sink);
}

struct asker {
    struct bench *bench;
    covey_ref sink;
    atomic_bool stop;
    atomic_bool stopped;
    struct series latencies_us;
};

static void ask_from_thread(void *context)
{
    struct asker *asker = context;
    const struct bench *bench = asker->bench;
    const covey_payload message = {TAG_ECHO, bench->payload, bench->load.size};
    covey_reply_buffer reply = {.data = allocate(message.size, 1), .capacity = message.size};
    do {
        const uint64_t started_ns = uv_hrtime();
        const covey_status status =
            covey_thread_ask(bench->system, asker->sink, &message, 0, &reply);
        series_add(&asker->latencies_us, (double)(uv_hrtime() - started_ns) / 1e3);
        if (status != COVEY_OK || reply.size != message.size)
            errx(EXIT_FAILURE, "thread_ask: %s, %zu bytes", covey_status_name(status), reply.size);
    } while (!asker->stop);
    free(reply.data);
    asker->stopped = true;
}

void measure_thread_ask(struct bench *bench)
{
    struct group sink = group_start(bench, SINK, 1, bench->variant);
    struct asker asker = {.bench = bench, .sink = sink.refs[0]};
    uv_thread_t thread;

    bench_start_clock(bench);
    must_uv(uv_thread_create(&thread, ask_from_thread, &asker));
    while (!asker.stopped) {
        bench_sleep(bench, 5);
        asker.stop = bench->time_is_up;
    }
    must_uv(uv_thread_join(&thread));
    report_latencies(bench, &asker.latencies_us);

    group_stop(&sink);
}
