#include "lib/mail/send.h"

#include "lib/actors/named.h"
#include "lib/mail/inlet.h"
#include "lib/mail/route.h"
#include "lib/system/call.h"
#include "lib/system/events.h"

const covey_payload *payload_or_empty(const covey_payload *payload)
{
    static const covey_payload empty = {0};
    return payload == NULL ? &empty : payload;
}

covey_status check_payload(covey_system *system, uint32_t tag, const void *data, size_t size)
{
    const covey_status status = payload_status(system, tag, data, size);
    if (status == COVEY_OK)
        return COVEY_OK;
    if (status == COVEY_TOO_LARGE)
        return fail(&system->error, status, "the message has %zu bytes; limits.message_bytes is %u",
                    size, system->limits.message_bytes);
    return fail(&system->error, status, "%s",
                tag >= COVEY_TAG_RESERVED ? "tags from COVEY_TAG_RESERVED up are Covey's own"
                                          : "the data is NULL but has a size");
}

covey_status mail_no_such_actor(covey_system *system)
{
    if (system->stage >= STAGE_CLOSING)
        return system_shutting_down(system);
    return fail(&system->error, COVEY_NOT_FOUND, "the handle means no running actor");
}

/* ---- Replies ---- */

bool mail_settle(covey_system *system, covey_ref reply, covey_status status,
                 const covey_payload *body)
{
    struct call *call = ref_system(reply) == system->id ? call_find(system, ref_id(reply)) : NULL;
    if (call == NULL || call->kind == CALL_SAVE)
        return false;
    call_end_with(system, call, status, body);
    return true;
}

static struct courier *courier_for_reply(covey_system *system, covey_ref reply)
{
    if (system->directory == NULL || system->stage >= STAGE_CLOSING)
        return NULL;
    struct courier *courier = courier_find(system, ref_system(reply), EITHER_WAY);
    if (courier == NULL)
        (void)courier_reach(system, ref_system(reply), &courier);
    return courier;
}

void mail_refuse_reply(covey_system *system, covey_ref reply, covey_status status,
                       const char *cause)
{
    const size_t size = strnlen(cause, COVEY_ERROR_TEXT_SIZE - 1);
    if (ref_system(reply) == system->id) {
        (void)mail_settle(system, reply, status, &(covey_payload){0, cause, size});
        return;
    }
    const struct letter letter = {.tag = status,
                                  .size = (uint32_t)size,
                                  .flags = LETTER_HAS_REPLY,
                                  .reply = reply,
                                  .data = cause};
    const struct error kept = system->error;
    struct courier *courier = courier_for_reply(system, reply);
    system->error = kept;
    if (courier != NULL)
        courier_send(courier, FRAME_FAILURE, 0, &letter);
}

static covey_status send_reply(covey_system *system, covey_ref reply, const struct letter *letter,
                               enum admission admission)
{
    if (letter_is_ask(letter))
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "a deferred reply cannot be asked");
    if (ref_system(reply) == system->id) {
        const covey_payload body = {letter->tag, letter->data, letter->size};
        if (!mail_settle(system, reply, COVEY_OK, &body))
            mail_drop(system, reply, letter, COVEY_NOT_FOUND, LATE_REPLY);
        return COVEY_OK;
    }
    struct courier *courier = courier_for_reply(system, reply);
    if (courier == NULL) {
        mail_drop(system, reply, letter, COVEY_UNREACHABLE, "the asker's node cannot be reached");
        return COVEY_OK;
    }
    if (admission == WITHIN_LIMITS && courier_is_overdrawn(courier))
        return fail(&system->error, COVEY_MAILBOX_FULL, "the asker's node has stopped reading");
    const struct letter answer = {.tag = letter->tag,
                                  .size = letter->size,
                                  .flags = LETTER_HAS_REPLY,
                                  .reply = reply,
                                  .data = letter->data};
    courier_send(courier, FRAME_REPLY, 0, &answer);
    return COVEY_OK;
}

/* ---- Dead letters ---- */

void mail_drop(covey_system *system, covey_ref target, const struct letter *letter,
               covey_status status, const char *cause)
{
    system->counters.dead_letters++;
    if (events_are_wanted(system)) {
        char name[COVEY_NAME_MAX + 1] = "";
        if (system->directory != NULL && ref_is_routed(target)) {
            const struct bytes known = directory_locate(system->directory, ref_name(target)).name;
            if (known.size != 0)
                memcpy(name, known.data, known.size);
        }
        events_emit(system, &(covey_event){.kind = COVEY_EVENT_DEAD_LETTER,
                                           .name = name,
                                           .ref = target,
                                           .reason = status,
                                           .message = cause,
                                           .letter = {letter->tag, letter->data, letter->size}});
    }
    if (letter_is_ask(letter))
        mail_refuse_reply(system, letter->reply, status, cause);
}

void mail_drop_first(covey_system *system, covey_ref target, struct letters *letters,
                     covey_status status, const char *cause)
{
    struct letter letter;
    letters_peek(letters, &letter);
    mail_drop(system, target, &letter, status, cause);
    letters_pop(letters, &system->chunks, &letter);
    letter_release(&letter);
}

void mail_dispose(covey_system *system, covey_ref target, struct letters *mail, bool moving)
{
    const bool closing = system->stage >= STAGE_CLOSING;
    struct letters onward = {0};
    while (mail->length != 0) {
        struct letter letter;
        letters_peek(mail, &letter);
        enum disposal disposal = moving ? DISPOSE_ONWARD : DISPOSE_DEAD;
        if (letter.flags & (LETTER_TICK | LETTER_NOTICE))
            disposal = DISPOSED;
        else if (letter.flags & LETTER_REMOTE)
            disposal = inlet_dispose(system, &letter, moving);
        if (disposal == DISPOSE_ONWARD && route_stash(system, &onward, &letter))
            disposal = DISPOSED;
        if (disposal == DISPOSED)
            letters_pop(mail, &system->chunks, &letter);
        else
            mail_drop_first(system, target, mail, closing ? COVEY_SHUTTING_DOWN : COVEY_NOT_FOUND,
                            "the actor stopped before it had handled the message");
    }
    route_pass_on(system, target, &onward);
}

/* ---- Mailboxes ---- */

static inline bool mailbox_is_full(const covey_actor *actor, uint32_t size)
{
    const size_t length = actor->mailbox.length - actor->remote_length;
    const uint64_t bytes = (uint64_t)(actor->mailbox.bytes - actor->remote_bytes) + size;
    return length >= actor->limit.max_messages || (bytes > actor->limit.max_bytes && length != 0);
}

void mailbox_note_progress(covey_actor *actor)
{
    if (actor->mailbox.length - actor->remote_length > actor->limit.max_messages / 2 ||
        actor->mailbox.bytes - actor->remote_bytes > actor->limit.max_bytes / 2)
        return;
    actor->congested = false;
    if (actor->extras != NULL)
        calls_end_at(actor->system, &actor->extras->writers, COVEY_OK, "");
}

covey_status mail_refuse_full(covey_system *system)
{
    static const char cause[] = "the target is behind; try again after covey_when_writable()";
    system->counters.refused++;
    memcpy(system->error.text, cause, sizeof cause);
    return COVEY_MAILBOX_FULL;
}

/* The actor here that takes mail for `target` now. While a name has a route, its mail goes through
 * that, behind what is waiting there. */
static inline covey_actor *addressee(const covey_system *system, covey_ref target)
{
    covey_actor *actor = actor_find(system, target);
    if (actor != NULL && actor->has_name && system->post.routes.count != 0 &&
        route_find(system, target) != NULL)
        return NULL;
    return actor;
}

static covey_status send_away(covey_system *system, covey_ref target, const struct letter *letter,
                              enum admission admission)
{
    if (ref_is_reply(target))
        return send_reply(system, target, letter, admission);
    if (!mail_may_leave(system, target))
        return mail_no_such_actor(system);
    if (system->stage >= STAGE_FLUSHING && admission == WITHIN_LIMITS)
        return system_shutting_down(system);
    return route_send(system, target, letter, admission);
}

__attribute__((always_inline)) static inline covey_status deliver(covey_system *system,
                                                                  covey_actor *actor,
                                                                  const struct letter *letter,
                                                                  enum admission admission)
{
    if (admission == WITHIN_LIMITS && mailbox_is_full(actor, letter->size)) {
        actor->congested = true;
        return mail_refuse_full(system);
    }
    if (system->stage >= STAGE_CLOSING)
        return system_shutting_down(system);
    return mailbox_push(actor, letter) ? COVEY_OK : system_no_memory(system);
}

covey_status mail_send(covey_system *system, covey_ref target, const struct letter *letter,
                       enum admission admission)
{
    covey_actor *actor = addressee(system, target);
    return actor != NULL ? deliver(system, actor, letter, admission)
                         : send_away(system, target, letter, admission);
}

/* ---- The public calls ---- */

covey_status covey_tell(covey_system *system, covey_ref target, uint32_t tag, const void *data,
                        size_t size)
{
    if (payload_status(system, tag, data, size) != COVEY_OK)
        return check_payload(system, tag, data, size);
    covey_actor *actor = addressee(system, target);
    const struct letter letter = {
        .tag = tag, .size = (uint32_t)size, .sender = system->sender, .data = data};
    if (actor != NULL)
        return deliver(system, actor, &letter, WITHIN_LIMITS);
    /* A copy, so that the path above need not build the letter in memory. */
    const struct letter leaving = letter;
    return send_away(system, target, &leaving, WITHIN_LIMITS);
}

struct handed_over {
    void *data;
    void (*release)(void *data);
};

static void release_later(covey_system *system, const covey_result *result, void *context)
{
    (void)result;
    const struct handed_over owned = *(struct handed_over *)context;
    heap_free(&system->heap, context);
    owned.release(owned.data);
}

/* A reply is copied at once, but its release may not run inside this call. */
static covey_status reply_with_owned(covey_system *system, covey_ref reply,
                                     const struct letter *letter, struct handed_over owned)
{
    void *context = heap_copy(&system->heap, &owned, sizeof owned);
    if (context == NULL)
        return system_no_memory(system);
    struct call *call = NULL;
    covey_status status = call_open(system, NULL, CALL_PLAIN, release_later, context, &call);
    if (call != NULL)
        status = send_reply(system, reply, letter, WITHIN_LIMITS);
    if (status == COVEY_OK) {
        call_end(system, call, COVEY_OK, "");
        return COVEY_OK;
    }
    if (call != NULL)
        call_discard(system, call);
    heap_free(&system->heap, context);
    return status;
}

covey_status covey_tell_owned(covey_system *system, covey_ref target, uint32_t tag, void *data,
                              size_t size, void (*release)(void *data))
{
    const covey_status status = check_payload(system, tag, data, size);
    if (status != COVEY_OK)
        return status;
    if (release == NULL)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "the release function is NULL");
    const struct letter letter = {.tag = tag,
                                  .size = (uint32_t)size,
                                  .flags = LETTER_OWNED,
                                  .sender = system->sender,
                                  .data = data,
                                  .release = release};
    if (ref_is_reply(target))
        return reply_with_owned(system, target, &letter, (struct handed_over){data, release});
    return mail_send(system, target, &letter, WITHIN_LIMITS);
}

covey_status mail_check_room(covey_system *system, covey_ref target)
{
    covey_actor *actor = addressee(system, target);
    if (actor == NULL)
        return route_writers(system, target) == NULL ? COVEY_OK : mail_refuse_full(system);
    if (!mailbox_is_full(actor, 0))
        return COVEY_OK;
    actor->congested = true;
    return mail_refuse_full(system);
}

/* Where to wait for room at `target`, or NULL if there is room now. */
static struct list *writers_of(covey_system *system, covey_ref target, covey_actor *actor)
{
    if (actor != NULL) {
        actor->congested |= mailbox_is_full(actor, 0);
        return actor->congested ? &actor->extras->writers : NULL;
    }
    if (!ref_is_reply(target))
        return route_writers(system, target);
    struct courier *courier = courier_find(system, ref_system(target), EITHER_WAY);
    return courier != NULL && courier_is_overdrawn(courier) ? &courier->writers : NULL;
}

covey_status covey_when_writable(covey_system *system, covey_ref target, covey_callback *ready,
                                 void *context)
{
    covey_actor *actor = addressee(system, target);
    if (actor == NULL && !ref_is_reply(target) && !mail_may_leave(system, target))
        return mail_no_such_actor(system);
    if (actor != NULL && actor_extras(actor) == NULL)
        return system_no_memory(system);
    struct call *call = NULL;
    const covey_status status =
        call_open(system, system->current, CALL_PLAIN, ready, context, &call);
    if (call == NULL)
        return status;
    struct list *writers = writers_of(system, target, actor);
    if (writers != NULL)
        list_append(writers, &call->place);
    else
        call_end(system, call, COVEY_OK, "");
    return COVEY_OK;
}
