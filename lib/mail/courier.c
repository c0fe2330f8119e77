#include "lib/mail/courier.h"

#include "lib/actors/watch.h"
#include "lib/address_text.h"
#include "lib/mail/inlet.h"
#include "lib/mail/post.h"
#include "lib/mail/route.h"
#include "lib/system/call.h"
#include "lib/system/events.h"

enum {
    BATCH_BYTES_MAX = 128 * 1024,
    AWAITED_MAX = 64 /* lets the peer start on these while the rest are being written */
};

static const char no_memory[] = "out of memory";

struct courier *courier_find(const covey_system *system, uint64_t peer, enum direction direction)
{
    struct courier *found = NULL;
    struct table_entry *entry = table_find(&system->post.couriers_by_system, peer);
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct courier *courier = CONTAINER_OF(entry, struct courier, entry);
        if (courier->ending || (courier->dialled ? courier->said_bye : direction == DIALLED))
            continue;
        /* A reply is best sent on the link that brought the question, with its credit. */
        if (found == NULL || !courier->dialled)
            found = courier;
    }
    return found;
}

static struct courier *new_courier(covey_system *system, uint64_t peer,
                                   const struct address *address)
{
    struct courier *courier = heap_alloc(&system->heap, sizeof *courier);
    if (courier == NULL)
        return NULL;
    const covey_limits *limits = &system->limits;
    *courier =
        (struct courier){.system = system,
                         .record = {.heap = &system->heap},
                         .batch_bytes = (size_t)min_u64(
                             min_u64(limits->message_bytes, limits->link_bytes), BATCH_BYTES_MAX),
                         .peer = peer,
                         .address = *address,
                         .serial = ++system->post.courier_serial,
                         .last_heard = io_now_coarse(system->io)};
    struct list *const lists[] = {
        &courier->due,     &courier->routes,       &courier->stalled_routes,
        &courier->inlets,  &courier->owing_inlets, &courier->calls,
        &courier->writers, &courier->watches,      &courier->proxies};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    list_append(&system->post.couriers, &courier->all);
    table_insert(&system->post.couriers_by_system, &courier->entry, peer);
    post_start_sweeping(system);
    return courier;
}

static void report_loss(const struct courier *courier, const char *fault)
{
    courier->system->counters.broken_links++;
    events_announce(courier->system, &(covey_event){.kind = COVEY_EVENT_MAIL_MAY_BE_LOST,
                                                    .node = address_text(&courier->address).text,
                                                    .reason = COVEY_UNREACHABLE,
                                                    .message = fault});
}

static void end_calls(struct courier *courier, const char *fault)
{
    covey_system *system = courier->system;
    calls_end_at(system, &courier->writers, COVEY_OK, "");
    if (fault == NULL) {
        /* Their questions were handled or passed on, so the answers may come another way. */
        LIST_EACH(place, &courier->calls)
            list_remove(place);
    } else if (courier->replaced) {
        calls_end_at(system, &courier->calls, COVEY_NOT_FOUND, "the actor's node has restarted");
    } else if (!list_is_empty(&courier->calls)) {
        struct error cause;
        (void)fail(&cause, COVEY_UNREACHABLE, "the link to %s broke: %s",
                   address_text(&courier->address).text, fault);
        calls_end_at(system, &courier->calls, COVEY_UNREACHABLE, cause.text);
    }
}

static void drop_early_frame(struct courier *courier)
{
    struct letter letter;
    letters_peek(&courier->early, &letter);
    if (letter.note == FRAME_REPLY) {
        struct letter reply = letter;
        reply.flags = 0;
        mail_drop(courier->system, letter.reply, &reply, COVEY_UNREACHABLE,
                  "the asker's node cannot be reached");
    }
    letters_pop(&courier->early, &courier->system->chunks, &letter);
}

static void free_courier(struct courier *courier, const char *fault)
{
    covey_system *system = courier->system;
    courier->ending = true;
    if (routes_lose_courier(courier, fault) && !system->destroyed)
        report_loss(courier, fault == NULL ? "the peer closed it" : fault);
    inlets_lose_courier(courier);
    watches_lose_courier(courier);
    end_calls(courier, fault);
    while (courier->early.length != 0)
        drop_early_frame(courier);
    list_remove(&courier->due);
    list_remove(&courier->all);
    table_remove(&system->post.couriers_by_system, &courier->entry);
    writer_free(&courier->record);
    heap_free(&system->heap, courier);
}

covey_status courier_dial(covey_system *system, uint64_t peer, const struct address *address,
                          struct courier **dialled)
{
    *dialled = courier_find(system, peer, DIALLED);
    if (*dialled != NULL)
        return COVEY_OK;
    if (address_equal(address, cluster_address(system->cluster)))
        return fail(&system->error, COVEY_NOT_FOUND, "the actor's node has restarted");
    struct courier *courier = new_courier(system, peer, address);
    if (courier == NULL)
        return system_no_memory(system);
    courier->dialled = true;
    courier->link = transport_dial(cluster_transport(system->cluster), address);
    if (courier->link == NULL) {
        free_courier(courier, no_memory);
        return fail(&system->error, COVEY_NO_MEMORY, "no further link can be opened");
    }
    link_set_user(courier->link, courier);
    system_wake(system);
    *dialled = courier;
    return COVEY_OK;
}

covey_status courier_reach(covey_system *system, uint64_t peer, struct courier **courier)
{
    *courier = courier_find(system, peer, DIALLED);
    if (*courier != NULL)
        return COVEY_OK;
    struct address address;
    const enum presence presence = directory_find_system(system->directory, peer, &address);
    if (presence == SYSTEM_PRESENT)
        return courier_dial(system, peer, &address, courier);
    if (presence == SYSTEM_LOST)
        return fail(&system->error, COVEY_NOT_FOUND, "the actor's node has left or died");
    const struct courier *inbound = courier_find(system, peer, EITHER_WAY);
    if (inbound != NULL)
        return courier_dial(system, peer, &inbound->address, courier);
    return fail(&system->error, COVEY_UNREACHABLE, "the actor's node is not a known member");
}

void courier_break(struct courier *courier, const char *fault)
{
    if (courier->ending)
        return;
    courier->ending = true;
    courier->fault = fault;
    courier_mark_due(courier);
}

static void send_record(struct courier *courier)
{
    struct writer *record = &courier->record;
    if (record->size == 0 || courier->fault != NULL)
        return;
    if (!link_send(courier->link, writer_bytes(record)))
        courier_break(courier, no_memory);
    courier->congested = !link_has_room(courier->link);
    courier->overdraft = courier->congested ? courier->overdraft + record->size : 0;
    courier->awaited = 0;
    record->size = 0;
}

static void send_early(struct courier *courier, enum frame_kind kind, const struct letter *letter)
{
    struct letter early = *letter;
    early.note = kind;
    courier->overdraft += letter_cost(letter->size);
    if (!letters_push(&courier->early, &courier->system->chunks, &early))
        courier_break(courier, no_memory);
}

void courier_send(struct courier *courier, enum frame_kind kind, uint32_t channel,
                  const struct letter *letter)
{
    if (courier->ending)
        return;
    if (!courier->open) {
        send_early(courier, kind, letter);
        return;
    }
    struct writer *record = &courier->record;
    const size_t most = (size_t)FRAME_OVERHEAD_MAX + letter->size;
    if (record->size + most > courier->batch_bytes + LINK_RECORD_SLACK)
        send_record(courier);
    uint8_t *at = record->capacity - record->size >= most ? record->data + record->size
                                                          : write_space(record, most);
    if (at == NULL) {
        courier_break(courier, no_memory);
        return;
    }
    at = frame_write_head(at, kind, channel, letter, &courier->last_sender_out);
    record->size = (size_t)(at - record->data) + letter->size;
    courier_mark_due(courier);
    if (letter->size != 0)
        memcpy(at, letter->data, letter->size);
    if ((letter->flags & LETTER_HAS_REPLY) && ++courier->awaited == AWAITED_MAX)
        send_record(courier);
}

void courier_signal(struct courier *courier, enum frame_kind kind, uint32_t channel,
                    uint32_t number)
{
    courier_send(courier, kind, channel, &(struct letter){.tag = number});
}

void courier_send_refs(struct courier *courier, enum frame_kind kind, covey_ref first,
                       covey_ref second)
{
    uint8_t refs[2 * FRAME_REF_SIZE];
    store_ref(refs, first);
    store_ref(refs + FRAME_REF_SIZE, second);
    courier_send(courier, kind, 0, &(struct letter){.size = sizeof refs, .data = refs});
}

void courier_say_bye(struct courier *courier)
{
    if (!courier->said_bye)
        courier_signal(courier, FRAME_BYE, 0, 0);
    courier->said_bye = true;
}

/* The dialler has the last word, once its channels have closed. */
static void part_if_due(struct courier *courier)
{
    const bool leaving = courier->system->stage >= STAGE_FLUSHING;
    if (!courier->dialled) {
        if (leaving)
            courier_say_bye(courier);
    } else if ((leaving || courier->parting) && list_is_empty(&courier->routes)) {
        if (courier->open)
            courier_say_bye(courier);
        else if (courier->early.length == 0)
            courier_break(courier, NULL);
    }
}

void courier_flush(struct courier *courier)
{
    part_if_due(courier);
    if (courier->record.size != 0) {
        inlets_give_credit(courier);
        send_record(courier);
    }
    list_remove(&courier->due);
    if (courier->ending) {
        link_close(courier->link);
        free_courier(courier, courier->fault);
    }
}

/* ---- The transport's callbacks ---- */

static void introduce(struct courier *courier)
{
    uint8_t serial[sizeof(uint64_t)];
    store_u64(serial, courier->serial);
    courier->open = true;
    courier->overdraft = 0;
    courier_send(courier, FRAME_HELLO, 0, &(struct letter){.size = sizeof serial, .data = serial});
    while (courier->early.length != 0) {
        struct letter letter;
        letters_peek(&courier->early, &letter);
        courier_send(courier, (enum frame_kind)letter.note, 0, &letter);
        letters_pop(&courier->early, &courier->system->chunks, &letter);
    }
}

static void on_opened(void *context, struct link *link)
{
    struct courier *courier = link_user(link);
    if (courier == NULL) {
        courier = new_courier(context, link_peer_system(link), link_peer_address(link));
        if (courier == NULL) {
            link_close(link);
            return;
        }
        courier->link = link;
        courier->open = true;
        link_set_user(link, courier);
    } else if (link_peer_system(link) != courier->peer) {
        courier->replaced = true;
        courier_break(courier, "the node has restarted");
    } else if (!courier->ending) {
        introduce(courier);
    }
}

static void on_received(void *context, struct link *link, struct bytes record)
{
    const covey_system *system = context;
    struct courier *courier = link_user(link);
    courier->last_heard = io_now_coarse(system->io);
    if (!courier_receive(courier, record))
        courier_break(courier, "the peer sent a malformed frame");
}

static void on_drained(void *context, struct link *link)
{
    struct courier *courier = link_user(link);
    courier->congested = false;
    courier->overdraft = 0;
    calls_end_at(context, &courier->writers, COVEY_OK, "");
    routes_wake(courier->system, &courier->stalled_routes);
}

static void on_closed(void *context, struct link *link, const char *cause)
{
    struct courier *courier = link_user(link);
    if (courier == NULL)
        return;
    const bool agreed = courier->dialled && courier->said_bye;
    system_wake(context);
    free_courier(courier, courier->ending ? courier->fault : agreed ? NULL : cause);
}

struct link_handler courier_link_handler(covey_system *system)
{
    return (struct link_handler){.opened = on_opened,
                                 .received = on_received,
                                 .drained = on_drained,
                                 .closed = on_closed,
                                 .context = system};
}
