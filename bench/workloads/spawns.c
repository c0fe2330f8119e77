/* Starting and finding actors. Names are given back after each run, off the clock. */
#include "bench/group.h"
#include "bench/os.h"
#include "bench/pipeline.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <stdlib.h>

enum {
    LOOKUPS_PER_ROUND = 100 * 1000
};

static covey_status mayfly_start(covey_actor *self, const covey_start *start)
{
    (void)start;
    return covey_stop(covey_system_of(self), covey_self(self), NULL, NULL);
}

static covey_status mayfly_receive(covey_actor *self, const covey_message *message)
{
    (void)message;
    return covey_fail(self, "a mayfly takes no mail");
}

static covey_status mayfly_stop(covey_actor *self, covey_stop_reason reason)
{
    (void)reason;
    bench_settle(covey_class_context(self));
    return COVEY_OK;
}

const covey_class mayfly_class = {.name = "mayfly",
                                  .pre_start = mayfly_start,
                                  .receive = mayfly_receive,
                                  .post_stop = mayfly_stop};

static uint64_t spawn_round(struct bench *bench)
{
    const covey_props props = {.class_name = mayfly_class.name};
    for (uint32_t i = 0; i < bench->load.actors; i++)
        must(bench->system, covey_spawn_local(bench->system, &props, NULL), "spawn_local");
    bench->pending += bench->load.actors;
    bench_wait(bench);
    return bench->load.actors;
}

void measure_local_spawn(struct bench *bench)
{
    bench_repeat(bench, spawn_round);
}

static covey_status claim(struct lane *lane)
{
    struct bench *bench = lane->pipeline->bench;
    const covey_strategy *strategy = lane->pipeline->context;
    const covey_props props = {.class_name = IDLER};
    char name[NAME_SIZE];
    bench_name(bench, bench_take_names(bench, 1), name);
    if (strategy)
        return covey_spawn_on(bench->system, name, &props, *strategy, lane_done, lane);
    return covey_spawn(bench->system, name, &props, lane_done, lane);
}

static void measure_claims(struct pipeline *pipeline)
{
    struct bench *bench = pipeline->bench;
    const uint32_t first = bench->names_taken;
    pipeline->width = bench->load.senders;
    pipeline->call = claim;
    pipeline_measure_rate(pipeline);

    struct group claimed = group_of_names(bench, first, pipeline->confirmed);
    group_stop(&claimed);
}

void measure_claim(struct bench *bench)
{
    measure_claims(&(struct pipeline){.bench = bench, .what = "spawn"});
}

void measure_placement(struct bench *bench)
{
    covey_strategy strategy = (covey_strategy)bench->variant;
    measure_claims(&(struct pipeline){.bench = bench, .what = "spawn_on", .context = &strategy});
}

struct phone_book {
    struct group group;
    char (*names)[NAME_SIZE];
    uint32_t next;
};

/* Uses the scene's own names if it has any, and otherwise claims some on another node. */
static void look_up_with(struct bench *bench, void (*measure)(struct bench *bench))
{
    const uint32_t held = bench->scene->names;
    const uint32_t first = held ? 0 : bench->names_taken;
    struct phone_book book = {.group =
                                  held ? group_of_names(bench, first, held)
                                       : group_start(bench, IDLER, bench->load.actors, PLACE_FAR)};
    book.names = allocate(book.group.count, sizeof *book.names);
    for (uint32_t i = 0; i < book.group.count; i++)
        bench_name(bench, first + i, book.names[i]);
    bench->work = &book;
    measure(bench);
    free(book.names);
    (held ? group_abandon : group_stop)(&book.group);
}

static uint64_t lookup_round(struct bench *bench)
{
    struct phone_book *book = bench->work;
    for (uint32_t i = 0; i < LOOKUPS_PER_ROUND; i++) {
        covey_ref ref;
        must(bench->system, covey_actor_of(bench->system, book->names[book->next], &ref),
             "actor_of");
        if (!covey_ref_equal(ref, book->group.refs[book->next]))
            errx(EXIT_FAILURE, "actor_of gave the wrong handle for %s", book->names[book->next]);
        if (++book->next == book->group.count)
            book->next = 0;
    }
    bench_sleep(bench, 0);
    return LOOKUPS_PER_ROUND;
}

static void repeat_lookups(struct bench *bench)
{
    bench_repeat(bench, lookup_round);
}

void measure_lookup(struct bench *bench)
{
    look_up_with(bench, repeat_lookups);
}

static covey_status resolve(struct lane *lane)
{
    const struct bench *bench = lane->pipeline->bench;
    const struct phone_book *book = bench->work;
    const char *name = book->names[lane->serial % book->group.count];
    return covey_resolve(bench->system, name, lane_done, lane);
}

static void repeat_resolves(struct bench *bench)
{
    pipeline_measure_rate(&(struct pipeline){
        .bench = bench, .what = "resolve", .width = bench->load.senders, .call = resolve});
}

void measure_resolve(struct bench *bench)
{
    look_up_with(bench, repeat_resolves);
}
