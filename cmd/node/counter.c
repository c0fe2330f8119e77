#include "cmd/node/counter.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "cmd/common/buffer.h"

enum {
    TAG_SAVE_AGAIN = 0x73617665,
    SAVE_AGAIN_MS = 50,
    ASKERS_MAX = 1024 * 1024
};

struct asker {
    covey_ref reply_to;
    uint64_t count;
};

/* One save is in flight at a time, and the next covers all that came meanwhile. */
struct counter {
    uint64_t count;
    uint64_t saved;
    uint64_t saving;      /* 0 if no save is in flight */
    struct buffer askers; /* of struct asker, waiting for their counts to be saved */
    bool handing_over;
};

static void answer_askers(covey_system *system, struct counter *counter)
{
    while (buffer_size(&counter->askers) > 0) {
        struct asker asker;
        memcpy(&asker, buffer_data(&counter->askers), sizeof asker);
        if (asker.count > counter->saved)
            return;
        buffer_consume(&counter->askers, sizeof asker);
        char text[24];
        const int size = snprintf(text, sizeof text, "%" PRIu64, asker.count);
        covey_tell(system, asker.reply_to, 0, text, (size_t)size);
    }
}

static void on_saved(covey_system *system, const covey_result *result, void *context);

/* COVEY_OK if all is saved, and COVEY_LATER if on_saved() will run. */
static covey_status save(covey_actor *self)
{
    struct counter *counter = covey_state(self);
    if (counter->saving != 0)
        return COVEY_LATER;
    if (counter->saved == counter->count)
        return COVEY_OK;
    const uint64_t checkpoint = htobe64(counter->count);
    const covey_status status = covey_save(self, &checkpoint, sizeof checkpoint, on_saved, self);
    if (status != COVEY_OK)
        return status;
    counter->saving = counter->count;
    return COVEY_LATER;
}

static void retry_on_failure(covey_actor *self, covey_status status)
{
    if (status != COVEY_OK && status != COVEY_LATER)
        covey_timer_start(self, SAVE_AGAIN_MS, 0, &(covey_payload){.tag = TAG_SAVE_AGAIN}, NULL);
}

static void on_saved(covey_system *system, const covey_result *result, void *context)
{
    covey_actor *self = context;
    struct counter *counter = covey_state(self);
    covey_status status = result->status;
    if (status == COVEY_OK)
        counter->saved = counter->saving;
    counter->saving = 0;
    answer_askers(system, counter);
    if (status == COVEY_OK)
        status = save(self);
    if (!counter->handing_over)
        retry_on_failure(self, status);
    else if (status != COVEY_LATER)
        covey_finish(self, status);
}

static covey_status start(covey_actor *self, const covey_start *given)
{
    uint64_t checkpoint = 0;
    if (given->checkpoint && given->checkpoint_size != sizeof checkpoint)
        return covey_fail(self, "the checkpoint is not a counter's");
    if (given->checkpoint)
        memcpy(&checkpoint, given->checkpoint, sizeof checkpoint);
    struct counter *counter = covey_state(self);
    counter->count = be64toh(checkpoint);
    counter->saved = counter->count;
    return COVEY_OK;
}

static covey_status keep_asker(covey_actor *self, struct counter *counter)
{
    if (buffer_size(&counter->askers) / sizeof(struct asker) == ASKERS_MAX)
        return covey_fail(self, "1,048,576 askers already wait for the count to be saved");
    const struct asker asker = {covey_defer_reply(self), counter->count + 1};
    return buffer_append(&counter->askers, &asker, sizeof asker) ? COVEY_OK : COVEY_NO_MEMORY;
}

static covey_status receive(covey_actor *self, const covey_message *message)
{
    struct counter *counter = covey_state(self);
    const covey_status status = message->wants_reply ? keep_asker(self, counter) : COVEY_OK;
    if (status != COVEY_OK)
        return status;
    if (message->wants_reply || message->tag != TAG_SAVE_AGAIN)
        counter->count++;
    retry_on_failure(self, save(self));
    return COVEY_OK;
}

static covey_status hand_over(covey_actor *self)
{
    struct counter *counter = covey_state(self);
    counter->handing_over = true;
    return save(self);
}

static covey_status stop(covey_actor *self, covey_stop_reason reason)
{
    (void)reason;
    struct counter *counter = covey_state(self);
    buffer_clear(&counter->askers);
    return COVEY_OK;
}

covey_class counter_class(void)
{
    return (covey_class){.name = "counter",
                         .state_size = sizeof(struct counter),
                         .pre_start = start,
                         .receive = receive,
                         .hand_over = hand_over,
                         .post_stop = stop,
                         .supervisor.directive = COVEY_RESUME};
}
