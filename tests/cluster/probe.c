#include "tests/cluster/probe.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/cluster/fixture.h"

enum {
    TEXT_SIZE = 64
};

struct probe {
    char args[TEXT_SIZE];
    char checkpoint[TEXT_SIZE];
    char parting_words[TEXT_SIZE];
    uint64_t messages;
    bool suspended;
    covey_ref saver; /* who waits for the save in flight */
};

static struct tally *own_tally(const covey_actor *self)
{
    return tally_of(covey_class_context(self));
}

static void describe(char text[TEXT_SIZE], size_t number, const void *data, size_t size)
{
    snprintf(text, TEXT_SIZE, "%zu:%.*s", number, (int)size, size > 0 ? (const char *)data : "");
}

static covey_status start(covey_actor *self, const covey_start *start)
{
    struct tally *tally = own_tally(self);
    tally->attempts++;
    if (tally->refuses)
        return covey_fail(self, REFUSAL);
    tally->running++;

    struct probe *probe = covey_state(self);
    describe(probe->args, start->args.tag, start->args.data, start->args.size);
    describe(probe->checkpoint, start->checkpoint_size, start->checkpoint, start->checkpoint_size);
    return COVEY_OK;
}

static void set_suspended(covey_actor *self, bool suspended)
{
    struct probe *probe = covey_state(self);
    own_tally(self)->suspended += (size_t)suspended - (size_t)probe->suspended;
    probe->suspended = suspended;
}

static void suspend(covey_actor *self)
{
    set_suspended(self, true);
}

static void resume(covey_actor *self)
{
    set_suspended(self, false);
}

static covey_status stop(covey_actor *self, covey_stop_reason reason)
{
    set_suspended(self, false);
    own_tally(self)->running--;
    own_tally(self)->last_stop_reason = reason;
    return COVEY_OK;
}

static covey_status hand_over(covey_actor *self)
{
    const struct probe *probe = covey_state(self);
    size_t size = strlen(probe->parting_words);
    return size == 0 ? COVEY_OK : covey_save(self, probe->parting_words, size, NULL, NULL);
}

static covey_status reply_text(covey_actor *self, const char *text)
{
    return covey_reply(self, 0, text, strlen(text));
}

static covey_status reply_number(covey_actor *self, uint64_t number)
{
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%" PRIu64, number);
    return reply_text(self, text);
}

static void saved(covey_system *system, const covey_result *result, void *context)
{
    const struct probe *probe = context;
    const char *outcome = covey_status_name(result->status);
    covey_tell(system, probe->saver, 0, outcome, strlen(outcome));
}

static covey_status save(covey_actor *self, const covey_message *message)
{
    struct probe *probe = covey_state(self);
    covey_status status = covey_save(self, message->data, message->size, saved, probe);
    if (status != COVEY_OK)
        return reply_text(self, covey_status_name(status));
    probe->saver = covey_defer_reply(self);
    return COVEY_OK;
}

static covey_status try_request(covey_actor *self)
{
    covey_payload message = {.tag = GET_HOST};
    covey_status status = covey_request(self, covey_self(self), &message, 0, NULL, NULL, NULL);
    return reply_text(self, covey_status_name(status));
}

static covey_status receive(covey_actor *self, const covey_message *message)
{
    struct probe *probe = covey_state(self);
    const struct rig_node *node = covey_class_context(self);
    if (probe->suspended)
        cr_expect_fail("a suspended actor was handed mail");
    probe->messages++;

    switch ((enum probe_tag)message->tag) {
    case GET_HOST:
        return reply_text(self, node->address);
    case GET_ARGS:
        return reply_text(self, probe->args);
    case GET_TOKEN:
        return reply_number(self, covey_token(self));
    case GET_CHECKPOINT:
        return reply_text(self, probe->checkpoint);
    case GET_COUNT:
        return reply_number(self, probe->messages);
    case TRY_REQUEST:
        return try_request(self);
    case SAVE:
        return save(self, message);
    case SAVE_ON_LEAVE:
        snprintf(probe->parting_words, sizeof probe->parting_words, "%.*s", (int)message->size,
                 (const char *)message->data);
        return reply_text(self, "");
    case RELEASE:
        return reply_text(self, covey_status_name(covey_release(self)));
    case NOTE:
        memcpy(&notes[note_count++ % NOTES_MAX], message->data, sizeof notes[0]);
        return COVEY_OK;
    case FAIL:
        break;
    }
    return covey_fail(self, "as asked");
}

const covey_class probe_class = {
    .name = "probe",
    .state_size = sizeof(struct probe),
    .pre_start = start,
    .receive = receive,
    .post_stop = stop,
    .suspend = suspend,
    .resume = resume,
    .hand_over = hand_over,
};
