#include "cmd/node/classes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/clock.h"
#include "cmd/node/counter.h"

enum {
    TICK_MS = 10,
    TAG_TICK = 1
};

static covey_status echo_start(covey_actor *self, const covey_start *start)
{
    return buffer_append(covey_state(self), start->args.data, start->args.size) ? COVEY_OK
                                                                                : COVEY_NO_MEMORY;
}

static covey_status echo_receive(covey_actor *self, const covey_message *message)
{
    if (!message->wants_reply)
        return COVEY_OK;
    const struct buffer *prefix = covey_state(self);
    struct buffer reply = {0};
    covey_status status = COVEY_NO_MEMORY;
    if (buffer_append(&reply, buffer_data(prefix), buffer_size(prefix)) &&
        buffer_append(&reply, message->data, message->size))
        status = covey_reply(self, message->tag, buffer_data(&reply), buffer_size(&reply));
    buffer_clear(&reply);
    return status;
}

static covey_status echo_stop(covey_actor *self, covey_stop_reason reason)
{
    (void)reason;
    buffer_clear(covey_state(self));
    return COVEY_OK;
}

/* The id is token * 10^20 + count. No 64-bit count reaches 10^20, and every instance has a higher
 * token than the one before, so ids rise without anything being saved. */
static covey_status sequencer_receive(covey_actor *self, const covey_message *message)
{
    if (!message->wants_reply)
        return COVEY_OK;
    uint64_t *count = covey_state(self);
    char id[2 * 20 + 1];
    const int size = snprintf(id, sizeof id, "%" PRIu64 "%020" PRIu64, covey_token(self), ++*count);
    return covey_reply(self, 0, id, (size_t)size);
}

static covey_status ticker_start(covey_actor *self, const covey_start *start)
{
    (void)start;
    struct node *node = covey_class_context(self);
    if (!node->ticks)
        node->ticks = output_open(STDOUT_FILENO);
    if (!node->ticks)
        return COVEY_NO_MEMORY;
    return covey_timer_start(self, 0, TICK_MS, &(covey_payload){.tag = TAG_TICK}, NULL);
}

static covey_status ticker_receive(covey_actor *self, const covey_message *message)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    char line[COVEY_NAME_MAX + 128]; /* A name has nothing that JSON escapes. */
    const int size =
        snprintf(line, sizeof line,
                 "{\"tick\": \"%s\", \"token\": \"%" PRIu64 "\", \"monotonic_ns\": %" PRIu64 "}\n",
                 covey_name(self), covey_token(self), now_ns);
    if (message->wants_reply)
        return covey_reply(self, 0, line, (size_t)size - 1);
    const struct node *node = covey_class_context(self);
    if (message->tag == TAG_TICK)
        output_line(node->ticks, line, (size_t)size);
    return COVEY_OK;
}

bool classes_register(struct node *node, struct fault *fault)
{
    const covey_class classes[] = {
        {.name = "echo",
         .state_size = sizeof(struct buffer),
         .pre_start = echo_start,
         .receive = echo_receive,
         .post_stop = echo_stop},
        {.name = "sequencer", .state_size = sizeof(uint64_t), .receive = sequencer_receive},
        {.name = "ticker", .context = node, .pre_start = ticker_start, .receive = ticker_receive},
        counter_class(),
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (!succeeded(node->system, covey_register(node->system, &classes[i]), fault))
            return false;
    return true;
}
