#include "lib/mail/inlet.h"

#include "lib/actors/named.h"
#include "lib/mail/route.h"

enum {
    USUAL_WINDOW = 1024 * 1024, /* more would only put more mail at risk */
    WINDOW_MESSAGES = 4
};

/* It outlives its channel for as long as a mailbox has its letters. */
struct inlet {
    struct courier *courier; /* NULL once the channel has ended */
    uint32_t channel;
    uint32_t unhandled; /* letters in the mailbox */
    uint64_t id;
    covey_ref target;
    uint64_t token;      /* of the holder that the sender meant */
    struct letters held; /* for a name that is this node's, but not built yet */
    uint32_t owed;       /* credit not yet given */
    uint32_t window;     /* as the sender was last told */
    uint32_t next_window;
    bool refusing;  /* all further mail goes back */
    bool closing;   /* the sender waits for its mail to be handled or returned */
    bool abandoned; /* the sender has left, so its mail is this node's to pass on */
    struct list of_courier;
    struct list owing;
    struct list due;
    struct table_entry by_channel;
    struct table_entry by_target;
};

static uint64_t channel_key(const struct courier *courier, uint32_t channel)
{
    return courier->serial << SLOT_INDEX_BITS | channel;
}

static struct inlet *find_inlet(struct courier *courier, uint32_t channel)
{
    if (courier->last_inlet == NULL || courier->last_inlet->channel != channel) {
        struct table_entry *entry =
            table_find(&courier->system->post.inlets_by_channel, channel_key(courier, channel));
        courier->last_inlet = entry == NULL ? NULL : CONTAINER_OF(entry, struct inlet, by_channel);
    }
    return courier->last_inlet;
}

bool inlet_open(struct courier *courier, const struct frame *frame)
{
    covey_system *system = courier->system;
    struct post *post = &system->post;
    if (courier->dialled || frame->letter.size < FRAME_OPEN_SIZE ||
        find_inlet(courier, frame->channel) != NULL)
        return false;
    struct inlet *inlet = heap_zalloc(&system->heap, sizeof *inlet);
    if (inlet == NULL || slots_add(&post->inlets, inlet, &inlet->id) != COVEY_OK) {
        heap_free(&system->heap, inlet);
        courier_break(courier, "out of memory");
        return true;
    }
    inlet->courier = courier;
    inlet->channel = frame->channel;
    inlet->target = load_ref(frame->letter.data);
    inlet->token = load_u64((const uint8_t *)frame->letter.data + FRAME_REF_SIZE);
    inlet->window = FIRST_WINDOW;
    inlet->next_window = FIRST_WINDOW;
    list_init(&inlet->owing);
    list_init(&inlet->due);
    list_append(&courier->inlets, &inlet->of_courier);
    table_insert(&post->inlets_by_channel, &inlet->by_channel,
                 channel_key(courier, inlet->channel));
    table_insert(&post->inlets_by_target, &inlet->by_target, ref_key(inlet->target));
    return true;
}

static void free_if_unused(covey_system *system, struct inlet *inlet)
{
    if (inlet->courier != NULL || inlet->unhandled != 0)
        return;
    slots_remove(&system->post.inlets, inlet->id);
    heap_free(&system->heap, inlet);
}

static void end_channel(covey_system *system, struct inlet *inlet)
{
    struct letters onward = {0};
    while (inlet->held.length != 0) {
        struct letter letter;
        letters_peek(&inlet->held, &letter);
        if (inlet->abandoned && route_stash(system, &onward, &letter))
            letters_pop(&inlet->held, &system->chunks, &letter);
        else
            mail_drop_first(system, inlet->target, &inlet->held, COVEY_UNREACHABLE,
                            "the sender's link broke before the actor had started");
    }
    route_pass_on(system, inlet->target, &onward);
    inlet->courier->last_inlet = NULL;
    inlet->courier = NULL;
    list_remove(&inlet->of_courier);
    list_remove(&inlet->owing);
    list_remove(&inlet->due);
    table_remove(&system->post.inlets_by_channel, &inlet->by_channel);
    table_remove(&system->post.inlets_by_target, &inlet->by_target);
    free_if_unused(system, inlet);
}

/* The inlet may be gone afterwards. */
static void close_if_drained(covey_system *system, struct inlet *inlet)
{
    if (inlet->abandoned || (inlet->closing && inlet->unhandled == 0 && inlet->held.length == 0)) {
        courier_signal(inlet->courier, FRAME_CLOSED, inlet->channel, 0);
        end_channel(system, inlet);
    }
}

void inlet_close(struct courier *courier, const struct frame *frame)
{
    struct inlet *inlet = find_inlet(courier, frame->channel);
    if (inlet == NULL)
        return;
    inlet->closing = true;
    inlet->abandoned = frame->letter.tag == CLOSE_ABANDONS;
    close_if_drained(courier->system, inlet);
}

static void give_credit(struct inlet *inlet)
{
    uint8_t owed[sizeof(uint32_t)];
    store_u32(owed, inlet->owed);
    inlet->owed = 0;
    inlet->window = inlet->next_window;
    list_remove(&inlet->owing);
    courier_send(inlet->courier, FRAME_CREDIT, inlet->channel,
                 &(struct letter){.tag = inlet->window, .size = sizeof owed, .data = owed});
}

void inlets_give_credit(struct courier *courier)
{
    LIST_EACH(link, &courier->owing_inlets)
        give_credit(CONTAINER_OF(link, struct inlet, owing));
}

/* Credit rides on other traffic, and gets a record of its own only before the sender could stall.
 */
static inline void owe_credit(struct inlet *inlet, uint32_t size)
{
    inlet->owed += letter_cost(size);
    if (inlet->owed >= inlet->window / 4)
        give_credit(inlet);
    else if (list_is_empty(&inlet->owing))
        list_append(&inlet->courier->owing_inlets, &inlet->owing);
}

static inline void leave_mailbox(covey_system *system, struct inlet *inlet)
{
    inlet->unhandled--;
    if (inlet->courier == NULL)
        free_if_unused(system, inlet);
    else if (inlet->closing)
        close_if_drained(system, inlet);
}

static inline struct inlet *inlet_of(const covey_system *system, uint32_t note)
{
    return system->post.inlets.array[note].item;
}

void inlet_note_handled(covey_system *system, uint32_t note, uint32_t size)
{
    struct inlet *inlet = inlet_of(system, note);
    if (inlet->courier != NULL)
        owe_credit(inlet, size);
    leave_mailbox(system, inlet);
}

static void hand_back(struct inlet *inlet, const struct letter *letter)
{
    if (!inlet->refusing)
        courier_signal(inlet->courier, FRAME_REFUSE, inlet->channel, 0);
    inlet->refusing = true;
    courier_send(inlet->courier, FRAME_RETURN, inlet->channel, letter);
}

enum disposal inlet_dispose(covey_system *system, const struct letter *letter, bool moving)
{
    struct inlet *inlet = inlet_of(system, letter->note);
    if (moving && inlet->courier != NULL && !inlet->courier->ending) {
        hand_back(inlet, letter);
        leave_mailbox(system, inlet);
        return DISPOSED;
    }
    /* After a broken link the sender has moved on, and this letter would arrive out of order. */
    const enum disposal disposal = moving && inlet->abandoned ? DISPOSE_ONWARD : DISPOSE_DEAD;
    inlet_note_handled(system, letter->note, letter->size);
    return disposal;
}

static void drop_for_memory(covey_system *system, struct inlet *inlet, const struct letter *letter)
{
    mail_drop(system, inlet->target, letter, COVEY_NO_MEMORY, "out of memory");
    owe_credit(inlet, letter->size);
}

static inline void deliver(covey_system *system, struct inlet *inlet, covey_actor *actor,
                           struct letter *letter)
{
    letter->flags |= LETTER_REMOTE;
    letter->note = slot_index(inlet->id);
    const uint64_t useful = max_u64(USUAL_WINDOW, (uint64_t)letter->size * WINDOW_MESSAGES);
    inlet->next_window =
        (uint32_t)min_u64(min_u64(actor->limit.max_bytes, system->limits.route_bytes), useful);
    if (mailbox_push(actor, letter)) {
        inlet->unhandled++;
        actor->remote_length++;
        actor->remote_bytes += letter->size;
    } else {
        drop_for_memory(system, inlet, letter);
    }
}

/* NULL if the mail must wait or go back. A link that its sender has given up can still deliver, so
 * mail is never for a holder that came later than the one it was meant for: newer mail may have
 * reached another in between. */
static inline covey_actor *addressee(const covey_system *system, const struct inlet *inlet)
{
    covey_actor *actor = inlet->refusing ? NULL : actor_find(system, inlet->target);
    const bool came_later =
        actor != NULL && actor->has_name && actor->named->first_token > inlet->token;
    return came_later ? NULL : actor;
}

static bool is_awaited(const covey_system *system, const struct inlet *inlet)
{
    if (inlet->refusing || !ref_is_routed(inlet->target) || system->stage > STAGE_LEAVING ||
        directory_has_left(system->directory) || actor_find(system, inlet->target) != NULL)
        return false;
    return directory_locate(system->directory, ref_name(inlet->target)).whereabouts == NAME_HERE;
}

bool inlet_receive(struct courier *courier, struct frame *frame)
{
    covey_system *system = courier->system;
    struct inlet *inlet = find_inlet(courier, frame->channel);
    if (inlet == NULL || inlet->closing)
        return false;
    system->counters.received_remote++;
    struct letter *letter = &frame->letter;
    covey_actor *actor = addressee(system, inlet);
    if (inlet->held.length == 0 && actor != NULL)
        deliver(system, inlet, actor, letter);
    else if (inlet->held.length == 0 && !is_awaited(system, inlet))
        hand_back(inlet, letter);
    else if (!letters_push(&inlet->held, &system->chunks, letter))
        drop_for_memory(system, inlet, letter);
    return true;
}

static void review(covey_system *system, struct inlet *inlet)
{
    if (is_awaited(system, inlet))
        return;
    covey_actor *actor = addressee(system, inlet);
    while (inlet->held.length != 0) {
        struct letter letter;
        letters_peek(&inlet->held, &letter);
        if (actor != NULL)
            deliver(system, inlet, actor, &letter);
        else
            hand_back(inlet, &letter);
        letters_pop(&inlet->held, &system->chunks, &letter);
    }
    close_if_drained(system, inlet);
}

static void wake(covey_system *system, struct inlet *inlet)
{
    if (inlet->held.length != 0) {
        list_move(&system->post.due_inlets, &inlet->due);
        system_wake(system);
    }
}

void inlets_wake(covey_system *system, covey_ref target)
{
    struct table_entry *entry = table_find(&system->post.inlets_by_target, ref_key(target));
    for (; entry != NULL; entry = table_find_next(entry))
        wake(system, CONTAINER_OF(entry, struct inlet, by_target));
}

void inlets_wake_all(struct courier *courier)
{
    LIST_EACH(link, &courier->inlets)
        wake(courier->system, CONTAINER_OF(link, struct inlet, of_courier));
}

void inlets_work(covey_system *system)
{
    LIST_EACH(link, &system->post.due_inlets) {
        list_remove(link);
        review(system, CONTAINER_OF(link, struct inlet, due));
    }
}

void inlets_lose_courier(struct courier *courier)
{
    LIST_EACH(link, &courier->inlets)
        end_channel(courier->system, CONTAINER_OF(link, struct inlet, of_courier));
}
