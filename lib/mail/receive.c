/* Hands each arriving frame to whatever it concerns. */
#include "lib/actors/named.h"
#include "lib/actors/watch.h"
#include "lib/mail/inlet.h"
#include "lib/mail/route.h"
#include "lib/system/call.h"

/* A peer dials again only when it has given up its last link. Whatever is still to be read on that
 * one would now be out of order. */
static bool receive_hello(struct courier *courier, const struct letter *hello)
{
    if (courier->dialled || courier->welcomed || hello->size < sizeof(uint64_t))
        return false;
    const covey_system *system = courier->system;
    courier->peer_serial = load_u64(hello->data);
    struct table_entry *entry = table_find(&system->post.couriers_by_system, courier->peer);
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct courier *other = CONTAINER_OF(entry, struct courier, entry);
        if (other != courier && !other->dialled && other->welcomed)
            courier_break(other->peer_serial < courier->peer_serial ? other : courier,
                          "the peer dialled again");
    }
    courier->welcomed = true;
    if (system->stage >= STAGE_FLUSHING)
        courier_say_bye(courier);
    else
        courier_signal(courier, FRAME_WELCOME, 0, 0);
    return true;
}

static void receive_bye(struct courier *courier)
{
    if (!courier->dialled) {
        courier_break(courier, NULL);
        return;
    }
    courier->parting = true;
    routes_wake_all(courier);
    courier_mark_due(courier);
}

static bool receive_answer(covey_system *system, const struct frame *frame)
{
    const struct letter *letter = &frame->letter;
    const covey_payload body = {letter->tag, letter->data, letter->size};
    if (!letter_is_ask(letter) || (frame->kind == FRAME_FAILURE && letter->tag == COVEY_OK))
        return false;
    if (frame->kind == FRAME_FAILURE) {
        (void)mail_settle(system, letter->reply, (covey_status)letter->tag, &body);
    } else if (!mail_settle(system, letter->reply, COVEY_OK, &body)) {
        const struct letter late = {.tag = letter->tag, .size = letter->size, .data = letter->data};
        mail_drop(system, letter->reply, &late, COVEY_NOT_FOUND, LATE_REPLY);
    }
    return true;
}

/* The call's `ref` is the stopper's reply handle. */
static void report_stop(covey_system *system, const covey_result *result, void *context)
{
    (void)context;
    if (result->status == COVEY_OK)
        (void)mail_send(system, result->ref, &(struct letter){0}, PAST_LIMITS);
}

static void receive_stop(covey_system *system, covey_ref target, covey_ref reply)
{
    covey_actor *actor = actor_find(system, target);
    struct call *call = NULL;
    covey_status status = COVEY_OK;
    if (actor == NULL || actor->has_name)
        status = mail_no_such_actor(system);
    else if (actor_extras(actor) == NULL)
        status = system_no_memory(system);
    else
        status = call_open(system, NULL, CALL_PLAIN, report_stop, NULL, &call);
    if (call == NULL) {
        mail_refuse_reply(system, reply, status, system->error.text);
        return;
    }
    call->ref = reply;
    list_append(&actor->extras->stoppers, &call->place);
    actor_stop(actor, COVEY_STOP_REQUESTED);
}

static bool receive_refs(struct courier *courier, const struct frame *frame)
{
    if (frame->letter.size < 2 * FRAME_REF_SIZE)
        return false;
    const uint8_t *refs = frame->letter.data;
    const covey_ref first = load_ref(refs);
    const covey_ref second = load_ref(refs + FRAME_REF_SIZE);
    if (frame->kind != FRAME_STOP)
        watch_receive(courier, frame->kind, first, second);
    else if (ref_is_reply(second))
        receive_stop(courier->system, first, second);
    return true;
}

static bool receive_other(struct courier *courier, const struct frame *frame)
{
    switch (frame->kind) {
    case FRAME_HELLO:
        return receive_hello(courier, &frame->letter);
    case FRAME_WELCOME:
        courier->welcomed = true;
        routes_wake(courier->system, &courier->stalled_routes);
        return courier->dialled;
    case FRAME_BYE:
        receive_bye(courier);
        return true;
    case FRAME_OPEN:
        return inlet_open(courier, frame);
    case FRAME_CLOSE:
        inlet_close(courier, frame);
        return true;
    case FRAME_CREDIT:
    case FRAME_REFUSE:
    case FRAME_RETURN:
    case FRAME_CLOSED:
        return route_receive(courier, frame);
    case FRAME_REPLY:
    case FRAME_FAILURE:
        return receive_answer(courier->system, frame);
    case FRAME_WATCH:
    case FRAME_WATCHING:
    case FRAME_UNWATCH:
    case FRAME_TERMINATED:
    case FRAME_STOP:
        return receive_refs(courier, frame);
    default:
        return true; /* from a later version */
    }
}

bool courier_receive(struct courier *courier, struct bytes record)
{
    struct frame frame = {.letter = {.sender = courier->last_sender_in}};
    while (record.size != 0 && !courier->ending) {
        if (!frame_read(&record, &frame) ||
            (letter_is_ask(&frame.letter) && !ref_is_reply(frame.letter.reply)))
            return false;
        if (frame.kind == FRAME_MAIL ? !inlet_receive(courier, &frame)
                                     : !receive_other(courier, &frame))
            return false;
    }
    courier->last_sender_in = frame.letter.sender;
    return true;
}
