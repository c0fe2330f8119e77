/* One-way mail. The clock stops when the receivers have confirmed every message and byte. */
#include "bench/group.h"
#include "bench/os.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <inttypes.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    BURST_MESSAGES = 256,     /* a sender gives way after this many, or after BURST_BYTES */
    CROWD_BURST_MESSAGES = 8, /* the same for one of several senders */
    BURST_BYTES = 256 * 1024,
    CONFIRM_WITHIN_S = 30
};

struct flood {
    struct group sinks;
    uint32_t next_sink;
    uint32_t burst;
    uint64_t sent;
};

/* A receipt can overtake another sender's mail, so it asks until the count is complete. */
static void confirm(struct bench *bench, const struct group *sinks, uint64_t sent)
{
    const double give_up_s = bench_seconds(bench) + CONFIRM_WITHIN_S;
    struct receipt receipt;
    do
        receipt = group_receipt(sinks);
    while (receipt.messages < sent && bench_seconds(bench) < give_up_s);
    bench_report_rate(bench, receipt.messages);
    if (receipt.messages != sent || receipt.bytes != sent * bench->load.size)
        errx(EXIT_FAILURE,
             "%" PRIu64 " messages were sent, but %" PRIu64 " came, with %" PRIu64 " bytes", sent,
             receipt.messages, receipt.bytes);
}

static void nudge(covey_system *system, covey_ref source)
{
    must(system, covey_tell(system, source, TAG_DATA, NULL, 0), "tell");
}

static void resume_source(covey_system *system, const covey_result *result, void *context)
{
    must_succeed(result, "when_writable");
    nudge(system, covey_self(context));
}

static covey_status source_receive(covey_actor *self, const covey_message *message)
{
    (void)message;
    struct bench *bench = covey_class_context(self);
    struct flood *flood = bench->work;
    if (bench->time_is_up && flood->sent > 0) {
        bench_settle(bench);
        return COVEY_OK;
    }
    covey_system *system = bench->system;
    for (uint32_t i = 0; i < flood->burst; i++) {
        const covey_ref sink = flood->sinks.refs[flood->next_sink];
        const covey_status status =
            covey_tell(system, sink, TAG_DATA, bench->payload, bench->load.size);
        if (status != COVEY_OK) {
            must(system,
                 status == COVEY_MAILBOX_FULL
                     ? covey_when_writable(system, sink, resume_source, self)
                     : status,
                 "tell");
            return COVEY_OK;
        }
        flood->sent++;
        if (++flood->next_sink == flood->sinks.count)
            flood->next_sink = 0;
    }
    nudge(system, covey_self(self));
    return COVEY_OK;
}

const covey_class source_class = {.name = "source", .receive = source_receive};

static uint32_t burst_for(const struct load *load)
{
    const uint32_t most = load->senders == 1 ? BURST_MESSAGES : CROWD_BURST_MESSAGES;
    const uint32_t by_size = 1 + BURST_BYTES / (load->size + 1);
    return by_size < most ? by_size : most;
}

void measure_tell(struct bench *bench)
{
    struct flood flood = {.sinks = group_start(bench, SINK, bench->load.actors, bench->variant),
                          .burst = burst_for(&bench->load)};
    struct group sources = group_start(bench, source_class.name, bench->load.senders, PLACE_LOCAL);
    bench->work = &flood;
    bench->pending = sources.count;

    bench_start_clock(bench);
    for (uint32_t i = 0; i < sources.count; i++)
        nudge(bench->system, sources.refs[i]);
    bench_wait(bench);
    confirm(bench, &flood.sinks, flood.sent);

    group_stop(&sources);
    group_stop(&flood.sinks);
}

struct thread_flood {
    struct bench *bench;
    covey_ref sink;
    atomic_bool stop;
    atomic_uint finished;
    atomic_uint_fast64_t sent;
};

static void flood_from_thread(void *context)
{
    struct thread_flood *flood = context;
    const struct bench *bench = flood->bench;
    uint64_t sent = 0;
    while (sent == 0 || !atomic_load_explicit(&flood->stop, memory_order_relaxed)) {
        const covey_status status = covey_thread_tell(bench->system, flood->sink, TAG_DATA,
                                                      bench->payload, bench->load.size);
        if (status == COVEY_OK)
            sent++;
        else if (status == COVEY_MAILBOX_FULL)
            sched_yield();
        else
            errx(EXIT_FAILURE, "thread_tell: %s", covey_status_name(status));
    }
    flood->sent += sent;
    flood->finished++;
}

void measure_thread_tell(struct bench *bench)
{
    struct group sink = group_start(bench, SINK, 1, bench->variant);
    struct thread_flood flood = {.bench = bench, .sink = sink.refs[0]};
    uv_thread_t *threads = allocate(bench->load.senders, sizeof *threads);

    bench_start_clock(bench);
    for (uint32_t i = 0; i < bench->load.senders; i++)
        must_uv(uv_thread_create(&threads[i], flood_from_thread, &flood));
    while (flood.finished < bench->load.senders) {
        bench_sleep(bench, 1);
        flood.stop = bench->time_is_up;
    }
    for (uint32_t i = 0; i < bench->load.senders; i++)
        must_uv(uv_thread_join(&threads[i]));
    confirm(bench, &sink, flood.sent);

    free(threads);
    group_stop(&sink);
}

struct rally {
    struct group players;
    uint64_t hits;
};

static covey_status player_receive(covey_actor *self, const covey_message *message)
{
    struct bench *bench = covey_class_context(self);
    struct rally *rally = bench->work;
    if (bench->time_is_up && rally->hits >= 2) {
        bench_settle(bench);
        return COVEY_OK;
    }
    const covey_ref other = rally->players.refs[++rally->hits % 2];
    must(bench->system, covey_tell(bench->system, other, TAG_DATA, message->data, message->size),
         "tell");
    return COVEY_OK;
}

const covey_class player_class = {.name = "player", .receive = player_receive};

void measure_ping_pong(struct bench *bench)
{
    struct rally rally = {.players = group_start(bench, player_class.name, 2, PLACE_LOCAL)};
    bench->work = &rally;
    bench->pending = 1;

    bench_start_clock(bench);
    must(bench->system,
         covey_tell(bench->system, rally.players.refs[0], TAG_DATA, bench->payload,
                    bench->load.size),
         "tell");
    bench_wait(bench);
    bench_report_rate(bench, rally.hits / 2);

    group_stop(&rally.players);
}
