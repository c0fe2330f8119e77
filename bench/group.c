#include "bench/group.h"

#include "bench/os.h"
#include "bench/pipeline.h"

#include <endian.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

void copy_reply(const covey_result *result, void *reply, size_t size)
{
    if (result->reply.size != size)
        errx(EXIT_FAILURE, "a reply has %zu bytes instead of %zu", result->reply.size, size);
    memcpy(reply, result->reply.data, size);
}

static void for_each_actor(const struct group *group, struct pipeline pipeline)
{
    pipeline.bench = group->bench;
    pipeline.width = SETUP_WIDTH;
    pipeline.limit = group->count;
    if (group->count > 0)
        pipeline_run(&pipeline);
}

struct group group_of_names(struct bench *bench, uint32_t first, uint32_t count)
{
    const struct group group = {bench, allocate(count, sizeof(covey_ref)), count};
    for (uint32_t i = 0; i < count; i++) {
        char name[NAME_SIZE];
        bench_name(bench, first + i, name);
        group.refs[i] = covey_named(name);
    }
    return group;
}

struct starting {
    covey_props props;
    uint32_t first_name;
};

static covey_status spawn_named(struct lane *lane)
{
    const struct starting *starting = lane->pipeline->context;
    const struct bench *bench = lane->pipeline->bench;
    char name[NAME_SIZE];
    bench_name(bench, starting->first_name + lane->serial, name);
    if (!starting->props.role)
        return covey_spawn(bench->system, name, &starting->props, lane_done, lane);
    return covey_spawn_on(bench->system, name, &starting->props, COVEY_RANDOM, lane_done, lane);
}

struct group group_start(struct bench *bench, const char *class_name, uint32_t count, int place)
{
    if (place == PLACE_LOCAL) {
        const struct group group = {bench, allocate(count, sizeof(covey_ref)), count};
        for (uint32_t i = 0; i < count; i++)
            group.refs[i] = bench_spawn_local(bench, class_name, NULL, 0);
        return group;
    }

    char role[COVEY_ROLE_MAX + 1];
    snprintf(role, sizeof role, NODE_ROLE "%d", place);
    struct starting starting = {.props = {.class_name = class_name,
                                          .role = place == PLACE_HERE ? NULL : role,
                                          .relocation = COVEY_NOT_RELOCATABLE},
                                .first_name = bench_take_names(bench, count)};
    const struct group group = group_of_names(bench, starting.first_name, count);
    for_each_actor(&group,
                   (struct pipeline){.what = "spawn", .call = spawn_named, .context = &starting});
    return group;
}

struct question {
    const covey_ref *targets;
    uint32_t tag;
    void *reply;
    size_t size;
};

static covey_status ask_question(struct lane *lane)
{
    const struct question *question = lane->pipeline->context;
    lane->target = question->targets[lane->serial];
    /* It may be queued behind a full mailbox. The runner notices a stall. */
    return covey_ask(lane->pipeline->bench->system, lane->target, question->tag, NULL, 0,
                     COVEY_FOREVER, lane_done, lane);
}

static void take_reply(struct lane *lane, const covey_result *result)
{
    const struct question *question = lane->pipeline->context;
    copy_reply(result, question->reply, question->size);
}

void ask_for(struct bench *bench, covey_ref target, uint32_t tag, void *reply, size_t size)
{
    struct question question = {&target, tag, reply, size};
    for_each_actor(&(struct group){bench, &target, 1}, (struct pipeline){.what = "ask",
                                                                         .call = ask_question,
                                                                         .take = take_reply,
                                                                         .context = &question});
}

static void add_receipt(struct lane *lane, const covey_result *result)
{
    const struct question *question = lane->pipeline->context;
    struct receipt *total = question->reply;
    struct receipt receipt;
    copy_reply(result, &receipt, sizeof receipt);
    total->messages += le64toh(receipt.messages);
    total->bytes += le64toh(receipt.bytes);
}

struct receipt group_receipt(const struct group *group)
{
    struct receipt total = {0};
    struct question question = {.targets = group->refs, .tag = TAG_RECEIPT, .reply = &total};
    for_each_actor(group, (struct pipeline){.what = "ask for a receipt",
                                            .call = ask_question,
                                            .take = add_receipt,
                                            .context = &question});
    return total;
}

static covey_status stop_actor(struct lane *lane)
{
    const struct group *group = lane->pipeline->context;
    return covey_stop(group->bench->system, group->refs[lane->serial], lane_done, lane);
}

void group_stop(struct group *group)
{
    for_each_actor(group, (struct pipeline){.what = "stop", .call = stop_actor, .context = group});
    group_abandon(group);
}

void group_abandon(struct group *group)
{
    free(group->refs);
    *group = (struct group){0};
}
