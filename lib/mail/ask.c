/* Messages that want a reply, and the ways to give one. */
#include "lib/actors/named.h"
#include "lib/mail/send.h"
#include "lib/system/call.h"

struct question {
    covey_actor *asker;
    enum call_kind kind;
    covey_ref target;
    const covey_payload *message;
    uint32_t timeout_ms;
};

static covey_status ask(covey_system *system, const struct question *question, covey_callback *done,
                        void *context, covey_id *id)
{
    const covey_payload *message = question->message;
    covey_actor *asker = question->asker;
    struct call *call = NULL;
    covey_status status = check_payload(system, message->tag, message->data, message->size);
    if (status == COVEY_OK)
        status = call_open(system, asker, question->kind, done, context, &call);
    if (call == NULL)
        return status;
    const struct letter letter = {.tag = message->tag,
                                  .size = (uint32_t)message->size,
                                  .flags = LETTER_HAS_REPLY,
                                  .sender = asker == NULL ? NOBODY : actor_ref(asker),
                                  .reply = ref_to_reply(system->id, call->id),
                                  .data = message->data};
    if (asker != NULL && asker->holds != 0 && ref_equal(question->target, letter.sender))
        status = fail(&system->error, COVEY_REFUSED,
                      "an actor that takes no mail while it waits cannot ask itself");
    else
        status = mail_send(system, question->target, &letter, WITHIN_LIMITS);
    if (status != COVEY_OK) {
        call_discard(system, call);
        return status;
    }
    call_set_deadline(system, call, system_deadline(system, question->timeout_ms));
    if (id != NULL)
        *id = call->id;
    return COVEY_OK;
}

covey_status covey_ask(covey_system *system, covey_ref target, uint32_t tag, const void *data,
                       size_t size, uint32_t timeout_ms, covey_callback *done, void *context)
{
    const covey_payload message = {tag, data, size};
    const struct question question = {system->current, CALL_ASK, target, &message, timeout_ms};
    return ask(system, &question, done, context, NULL);
}

covey_status covey_request(covey_actor *self, covey_ref target, const covey_payload *message,
                           uint32_t timeout_ms, covey_callback *done, void *context, covey_id *id)
{
    covey_system *system = self->system;
    const struct extras *extras = self->extras;
    if (self->reentrancy == COVEY_REENTRANCY_OFF)
        return fail(&system->error, COVEY_NOT_REENTRANT,
                    "covey_request() needs props.reentrancy to be ALLOW_ALL or STASH");
    if (extras != NULL && extras->max_requests != 0 &&
        (uint32_t)extras->requests >= extras->max_requests)
        return fail(&system->error, COVEY_LIMIT_REACHED,
                    "the actor has %u requests in flight (props.max_requests)",
                    extras->max_requests);
    const struct question question = {self, CALL_REQUEST, target, payload_or_empty(message),
                                      timeout_ms};
    return ask(system, &question, done, context, id);
}

covey_status covey_cancel_request(covey_actor *self, covey_id id)
{
    struct call *call = call_find(self->system, id);
    if (call == NULL || call->owner != self || call->kind != CALL_REQUEST)
        return fail(&self->system->error, COVEY_NOT_FOUND, "the actor has no such request");
    call_end(self->system, call, COVEY_CANCELLED, "the request was cancelled");
    return COVEY_OK;
}

static bool is_receiving(const covey_actor *actor)
{
    return actor->system->current == actor && actor->system->mail != NULL;
}

static bool owes_reply(const covey_actor *actor)
{
    return is_receiving(actor) && !ref_is_nobody(actor->system->reply);
}

covey_status covey_reply(covey_actor *self, uint32_t tag, const void *data, size_t size)
{
    covey_system *system = self->system;
    if (!owes_reply(self))
        return fail(&system->error, COVEY_REFUSED, "no message is waiting for a reply");
    const covey_status status = covey_tell(system, system->reply, tag, data, size);
    if (status == COVEY_OK)
        system->reply = NOBODY;
    return status;
}

covey_ref covey_defer_reply(covey_actor *self)
{
    if (!owes_reply(self))
        return NOBODY;
    const covey_ref reply = self->system->reply;
    self->system->reply = NOBODY;
    self->system->reply_deferred = true;
    return reply;
}

covey_status covey_forward(covey_actor *self, covey_ref target)
{
    covey_system *system = self->system;
    if (!is_receiving(self))
        return fail(&system->error, COVEY_REFUSED, "only receive has a message to forward");
    const covey_message *mail = system->mail;
    const struct letter letter = {.tag = mail->tag,
                                  .size = (uint32_t)mail->size,
                                  .flags = owes_reply(self) ? LETTER_HAS_REPLY : 0,
                                  .sender = mail->sender,
                                  .reply = system->reply,
                                  .data = mail->data};
    const covey_status status = mail_send(system, target, &letter, WITHIN_LIMITS);
    if (status == COVEY_OK)
        system->reply = NOBODY;
    return status;
}
