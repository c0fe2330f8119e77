#include "lib/mail/route.h"

#include "lib/actors/named.h"
#include "lib/mail/post.h"
#include "lib/system/call.h"
#include "lib/system/errand.h"

enum {
    IDLE_SWEEPS = 20,
    POLLS_MAX = 16 /* resolves in flight, past which only those that are needed are made */
};

#define FIRST_PAUSE (2 * MILLISECOND)

enum channel_state {
    CHANNEL_NONE,
    CHANNEL_OPEN,
    CHANNEL_CLOSING,
    CHANNEL_ABANDONED
};

/* In both queues, a letter's `note` is the millisecond at which it began to wait. */
struct route {
    struct table_entry entry;
    covey_ref target;
    uint64_t id;             /* its index numbers the channel */
    struct courier *courier; /* with no channel yet, if it waits for the welcome */
    enum channel_state channel;
    bool flowing; /* a new letter may go straight to the courier, credit permitting */
    bool congested;
    uint8_t idle_sweeps;
    uint32_t window;
    uint64_t in_flight;
    struct letters waiting;
    struct letters returned;

    /* After a setback the route pauses, for longer each time, unless the name moves. */
    struct alarm alarm;
    uint64_t pause;
    uint64_t paused_until;
    uint64_t shunned;       /* the system that refused, or could not be reached */
    bool blocked;           /* there is no running instance to send to */
    bool on_trial;          /* there seems to be one, but it has handled nothing yet */
    uint32_t blocked_since; /* in milliseconds; waiting for credit does not count */
    uint32_t trial_began;
    bool unreachable;
    bool resolving;
    bool absent;    /* there is no such actor */
    size_t covered; /* waiting letters that are older than that finding */

    struct list writers;
    struct list of_courier;
    struct list due; /* or stalled */
};

static uint32_t millisecond_now(const covey_system *system)
{
    return (uint32_t)(io_now_coarse(system->io) / MILLISECOND);
}

struct route *route_find(const covey_system *system, covey_ref target)
{
    struct table_entry *entry = table_find(&system->post.routes_by_target, ref_key(target));
    while (entry != NULL && !ref_equal(CONTAINER_OF(entry, struct route, entry)->target, target))
        entry = table_find_next(entry);
    return entry == NULL ? NULL : CONTAINER_OF(entry, struct route, entry);
}

void route_wake(covey_system *system, struct route *route)
{
    route->flowing = false;
    list_move(&system->post.due_routes, &route->due);
    system_wake(system);
}

void routes_wake(covey_system *system, struct list *stalled)
{
    LIST_EACH(link, stalled)
        route_wake(system, CONTAINER_OF(link, struct route, due));
}

void routes_wake_all(struct courier *courier)
{
    LIST_EACH(link, &courier->routes)
        route_wake(courier->system, CONTAINER_OF(link, struct route, of_courier));
}

static covey_status new_route(covey_system *system, covey_ref target, struct route **created)
{
    void *block = NULL;
    uint64_t id = 0;
    const covey_status status = system_new_item(
        system, &system->post.routes, "actors to send to at once (limits.names plus limits.actors)",
        sizeof(struct route), &block, &id);
    if (status != COVEY_OK)
        return status;
    struct route *route = block;
    *route = (struct route){.target = target, .id = id};
    list_init(&route->writers);
    list_init(&route->of_courier);
    list_init(&route->due);
    table_insert(&system->post.routes_by_target, &route->entry, ref_key(target));
    route_wake(system, route);
    *created = route;
    return COVEY_OK;
}

static void leave_courier(struct route *route)
{
    if (route->courier != NULL)
        courier_mark_due(route->courier);
    list_remove(&route->of_courier);
    route->courier = NULL;
    route->channel = CHANNEL_NONE;
    route->flowing = false;
    route->in_flight = 0;
}

static void free_route(covey_system *system, struct route *route)
{
    calls_end_at(system, &route->writers, COVEY_OK, "");
    leave_courier(route);
    list_remove(&route->due);
    alarm_clear(&system->alarms, &route->alarm);
    table_remove(&system->post.routes_by_target, &route->entry);
    slots_remove(&system->post.routes, route->id);
    heap_free(&system->heap, route);
}

/* ---- Taking mail ---- */

static struct call *own_call(const covey_system *system, const struct letter *letter)
{
    const bool is_own = letter_is_ask(letter) && ref_system(letter->reply) == system->id;
    return is_own ? call_find(system, ref_id(letter->reply)) : NULL;
}

static inline bool can_transmit(const struct route *route)
{
    const struct courier *courier = route->courier;
    return route->in_flight < route->window && !courier->congested && !courier->ending;
}

static inline void transmit(covey_system *system, struct route *route, const struct letter *letter)
{
    struct call *call = own_call(system, letter);
    if (call != NULL)
        list_move(&route->courier->calls, &call->place);
    route->in_flight += letter_cost(letter->size);
    route->idle_sweeps = 0;
    system->counters.sent_remote++;
    courier_send(route->courier, FRAME_MAIL, slot_index(route->id), letter);
}

bool route_stash(covey_system *system, struct letters *letters, const struct letter *letter)
{
    struct letter stashed = *letter;
    stashed.flags &= ~(uint32_t)LETTER_REMOTE;
    stashed.note = millisecond_now(system);
    return letters_push(letters, &system->chunks, &stashed);
}

covey_status route_send(covey_system *system, covey_ref target, const struct letter *letter,
                        enum admission admission)
{
    struct route *route = route_find(system, target);
    if (route == NULL) {
        const covey_status status = new_route(system, target, &route);
        if (route == NULL)
            return status;
    }
    if (route->flowing && can_transmit(route) && !(letter->flags & LETTER_OWNED)) {
        transmit(system, route, letter);
        return COVEY_OK;
    }
    if (admission == WITHIN_LIMITS && is_backlog_full(system, &route->waiting, letter->size)) {
        route->congested = true;
        return mail_refuse_full(system);
    }
    if (!route_stash(system, &route->waiting, letter))
        return system_no_memory(system);
    if (route->waiting.length == 1)
        route_wake(system, route);
    return COVEY_OK;
}

static void put_first(struct route *route, struct letters *letters)
{
    letters_splice(letters, &route->waiting);
    letters_splice(&route->waiting, letters);
}

void route_pass_on(covey_system *system, covey_ref target, struct letters *letters)
{
    if (letters->length == 0)
        return;
    struct route *route = route_find(system, target);
    const covey_status status = route == NULL ? new_route(system, target, &route) : COVEY_OK;
    if (route == NULL) {
        while (letters->length != 0)
            mail_drop_first(system, target, letters, status, "there was no room to pass it on");
        return;
    }
    put_first(route, letters);
    route_wake(system, route);
}

struct list *route_writers(const covey_system *system, covey_ref target)
{
    struct route *route = route_find(system, target);
    if (route == NULL)
        return NULL;
    route->congested |= is_backlog_full(system, &route->waiting, 0);
    return route->congested ? &route->writers : NULL;
}

/* ---- Waiting ---- */

static void ring(covey_system *system, struct alarm *alarm)
{
    route_wake(system, CONTAINER_OF(alarm, struct route, alarm));
}

static void start_pause(covey_system *system, struct route *route)
{
    route->pause = min_u64(max_u64(2 * route->pause, FIRST_PAUSE), system->lease / 4);
    route->paused_until = io_now(system->io) + route->pause;
}

static void drop_waiting(covey_system *system, struct route *route, size_t count,
                         covey_status status, const char *cause)
{
    route->covered = 0;
    for (; count != 0 && route->waiting.length != 0; count--)
        mail_drop_first(system, route->target, &route->waiting, status, cause);
    if (route->waiting.length == 0)
        calls_end_at(system, &route->writers, status, cause);
    route_wake(system, route);
}

static void drop_expired(covey_system *system, struct route *route)
{
    const covey_status readiness = directory_readiness(system->directory);
    const covey_status status = readiness != COVEY_OK ? readiness
                                : route->unreachable  ? COVEY_UNREACHABLE
                                                      : COVEY_TIMEOUT;
    drop_waiting(system, route, 1, status,
                 "no running instance could be reached within limits.route_wait_ms");
}

/* An owner that refuses at once does not start the wait afresh, or mail could bounce for ever. */
static void note_blocked(const covey_system *system, struct route *route, uint32_t now)
{
    const bool bounced =
        route->on_trial && (now - route->trial_began) * MILLISECOND < system->lease;
    if (!route->blocked && !bounced)
        route->blocked_since = now;
    route->blocked = true;
}

/* Leaves the mail waiting until `until` at the latest, and drops what has waited too long. */
static void wait_until(covey_system *system, struct route *route, uint64_t until)
{
    const uint32_t now = millisecond_now(system);
    note_blocked(system, route, now);
    while (route->waiting.length != 0) {
        struct letter first;
        letters_peek(&route->waiting, &first);
        const uint32_t waited = (uint32_t)min_u64(now - first.note, now - route->blocked_since);
        if (waited < system->limits.route_wait_ms) {
            const uint64_t left = (system->limits.route_wait_ms - waited) * MILLISECOND;
            system_set_alarm(system, &route->alarm, min_u64(until, io_now(system->io) + left),
                             ring);
            return;
        }
        drop_expired(system, route);
    }
}

static void on_resolved(covey_system *system, uint64_t id, covey_status status)
{
    struct route *route = slots_find(&system->post.routes, id);
    system->post.resolves--;
    if (route == NULL)
        return;
    route->resolving = false;
    route->absent = status == COVEY_NOT_FOUND && !is_being_spawned(system, route->target);
    route_wake(system, route);
}

static void resolve(covey_system *system, struct route *route)
{
    route->covered = route->waiting.length;
    route->resolving = errand_resolve(system, route->id, route->target, on_resolved);
    system->post.resolves += route->resolving;
}

/* The replica may lag. Only a quorum can say that a name is free, and it knows of a move first. */
static void await_owner(covey_system *system, struct route *route, enum whereabouts whereabouts)
{
    if (!route->resolving && io_now(system->io) >= route->paused_until) {
        if (whereabouts == NAME_UNKNOWN || system->post.resolves < POLLS_MAX)
            resolve(system, route);
        start_pause(system, route);
    }
    wait_until(system, route, route->resolving ? NEVER : route->paused_until);
}

/* ---- Channels ---- */

static void pump(covey_system *system, struct route *route)
{
    if (route->blocked) {
        route->blocked = false;
        route->on_trial = true;
        route->trial_began = millisecond_now(system);
    }
    while (route->waiting.length != 0 && can_transmit(route)) {
        struct letter letter;
        letters_peek(&route->waiting, &letter);
        transmit(system, route, &letter);
        letters_pop(&route->waiting, &system->chunks, &letter);
        letter_release(&letter);
    }
    route->flowing = route->waiting.length == 0;
    if (!route->flowing && route->courier->congested)
        list_move(&route->courier->stalled_routes, &route->due);
}

static void close_channel(struct route *route, enum channel_state state)
{
    if (route->channel >= state)
        return;
    route->channel = state;
    route->flowing = false;
    courier_signal(route->courier, FRAME_CLOSE, slot_index(route->id),
                   state == CHANNEL_ABANDONED ? CLOSE_ABANDONS : 0);
}

static void open_channel(covey_system *system, struct route *route, struct courier *courier,
                         uint64_t token)
{
    route->courier = courier;
    list_append(&courier->routes, &route->of_courier);
    if (!courier->welcomed) {
        list_move(&courier->stalled_routes, &route->due);
        wait_until(system, route, NEVER);
        return;
    }
    uint8_t target[FRAME_OPEN_SIZE];
    store_ref(target, route->target);
    store_u64(target + FRAME_REF_SIZE, token);
    courier_send(courier, FRAME_OPEN, slot_index(route->id),
                 &(struct letter){.size = sizeof target, .data = target});
    route->channel = CHANNEL_OPEN;
    route->window = FIRST_WINDOW;
    route->covered = 0;
    route->unreachable = false;
    alarm_clear(&system->alarms, &route->alarm);
    pump(system, route);
}

static void tend_channel(covey_system *system, struct route *route)
{
    bool in_doubt = false;
    bool moved = route->courier->parting;
    if (ref_is_routed(route->target)) {
        const struct location location =
            directory_locate(system->directory, ref_name(route->target));
        moved |= location.whereabouts != NAME_ELSEWHERE || location.system != route->courier->peer;
        in_doubt = location.in_doubt;
    }
    if (moved)
        close_channel(route, CHANNEL_CLOSING);
    if (route->channel == CHANNEL_OPEN && !in_doubt)
        pump(system, route);
    else
        wait_until(system, route, NEVER);
    if (system->stage >= STAGE_FLUSHING && route->waiting.length == 0)
        close_channel(route, CHANNEL_ABANDONED);
}

static bool is_shunned(const covey_system *system, const struct route *route, uint64_t peer)
{
    return peer == route->shunned && io_now(system->io) < route->paused_until;
}

static void seek_instance(covey_system *system, struct route *route)
{
    const uint64_t peer = ref_system(route->target);
    struct courier *courier = NULL;
    covey_status status = route->absent ? mail_no_such_actor(system) : COVEY_OK;
    if (status == COVEY_OK && !is_shunned(system, route, peer)) {
        status = courier_reach(system, peer, &courier);
        if (courier != NULL && courier->parting)
            status = mail_no_such_actor(system);
        /* A node that is new here is heard of long before the pause has grown this far. */
        if (status == COVEY_UNREACHABLE && route->pause == system->lease / 4)
            status = COVEY_NOT_FOUND;
        if (courier == NULL) {
            route->shunned = peer;
            start_pause(system, route);
        }
    }
    if (status == COVEY_NOT_FOUND) {
        const struct error cause = system->error;
        drop_waiting(system, route, route->waiting.length, status, cause.text);
    } else if (courier != NULL) {
        open_channel(system, route, courier, 0);
    } else {
        wait_until(system, route, route->paused_until);
    }
}

static void seek_name(covey_system *system, struct route *route)
{
    const struct location location = directory_locate(system->directory, ref_name(route->target));
    const bool absent = route->absent && location.whereabouts == NAME_UNKNOWN;
    route->absent = false;
    if (absent) {
        route->paused_until = 0;
        drop_waiting(system, route, route->covered, COVEY_NOT_FOUND, "no actor has that name");
        return;
    }
    struct courier *courier = NULL;
    if (location.whereabouts == NAME_ELSEWHERE && !location.in_doubt &&
        !is_shunned(system, route, location.system))
        (void)courier_dial(system, location.system, &location.address, &courier);
    if (courier != NULL && !courier->parting)
        open_channel(system, route, courier, location.token);
    else if (system->stage >= STAGE_FLUSHING && !post_has_heir(system, &location))
        drop_waiting(system, route, route->waiting.length, COVEY_SHUTTING_DOWN,
                     "this node left, and no other could take the message");
    else if (location.whereabouts == NAME_HERE && system->stage <= STAGE_LEAVING)
        wait_until(system, route, NEVER);
    else
        await_owner(system, route, location.whereabouts);
}

/* The route may be gone afterwards. */
static void step(covey_system *system, struct route *route)
{
    if (route->channel == CHANNEL_NONE) {
        leave_courier(route);
        covey_actor *actor = actor_find(system, route->target);
        if (actor != NULL) {
            letters_splice(&actor->mailbox, &route->waiting);
            actor_schedule(actor);
        }
        if (route->waiting.length == 0) {
            free_route(system, route);
            return;
        }
    }
    if (route->channel != CHANNEL_NONE)
        tend_channel(system, route);
    else if (system->stage >= STAGE_CLOSING)
        drop_waiting(system, route, route->waiting.length, COVEY_SHUTTING_DOWN,
                     "the system closed before the message was sent");
    else if (ref_is_routed(route->target))
        seek_name(system, route);
    else
        seek_instance(system, route);
    if (route->congested && backlog_bytes(&route->waiting) <= system->limits.route_bytes / 2) {
        route->congested = false;
        calls_end_at(system, &route->writers, COVEY_OK, "");
    }
}

void routes_work(covey_system *system)
{
    struct list *due = &system->post.due_routes;
    while (!list_is_empty(due) && system->budget != 0) {
        struct route *route = CONTAINER_OF(due->next, struct route, due);
        list_remove(&route->due);
        step(system, route);
        system_spend(system);
    }
}

void routes_sweep(struct courier *courier)
{
    LIST_EACH(link, &courier->routes) {
        struct route *route = CONTAINER_OF(link, struct route, of_courier);
        const bool idle =
            route->channel == CHANNEL_OPEN && route->in_flight == 0 && route->waiting.length == 0;
        if (idle && ++route->idle_sweeps >= IDLE_SWEEPS)
            close_channel(route, CHANNEL_CLOSING);
    }
}

/* ---- What the owner says ---- */

static void end_channel(covey_system *system, struct route *route)
{
    put_first(route, &route->returned);
    leave_courier(route);
    route_wake(system, route);
}

static void shun(covey_system *system, struct route *route)
{
    route->shunned = route->courier->peer;
    start_pause(system, route);
}

static bool receive_credit(covey_system *system, struct route *route, const struct letter *credit)
{
    if (credit->size < sizeof(uint32_t) || load_u32(credit->data) > route->in_flight)
        return false;
    route->in_flight -= load_u32(credit->data);
    route->window = credit->tag;
    route->pause = 0;
    route->on_trial = false;
    system->post.credits++;
    if (route->waiting.length != 0)
        route_wake(system, route);
    return true;
}

static bool receive_return(covey_system *system, struct route *route, const struct letter *letter)
{
    if (letter_cost(letter->size) > route->in_flight)
        return false;
    route->in_flight -= letter_cost(letter->size);
    struct call *call = own_call(system, letter);
    if (call != NULL)
        list_remove(&call->place);
    note_blocked(system, route, millisecond_now(system));
    struct letter returned = *letter;
    returned.note = route->blocked_since;
    if (!letters_push(&route->returned, &system->chunks, &returned))
        mail_drop(system, route->target, letter, COVEY_NO_MEMORY, "out of memory");
    return true;
}

bool route_receive(struct courier *courier, const struct frame *frame)
{
    covey_system *system = courier->system;
    struct route *route = slots_at(&system->post.routes, frame->channel);
    if (route == NULL || route->courier != courier || route->channel == CHANNEL_NONE)
        return false;
    switch (frame->kind) {
    case FRAME_CREDIT:
        return receive_credit(system, route, &frame->letter);
    case FRAME_RETURN:
        return receive_return(system, route, &frame->letter);
    case FRAME_REFUSE:
        route->absent = !ref_is_routed(route->target);
        shun(system, route);
        close_channel(route, CHANNEL_CLOSING);
        return true;
    default:
        end_channel(system, route);
        return true;
    }
}

bool routes_lose_courier(struct courier *courier, const char *fault)
{
    bool lost = false;
    LIST_EACH(link, &courier->routes) {
        struct route *route = CONTAINER_OF(link, struct route, of_courier);
        lost |= route->in_flight != 0;
        route->unreachable = fault != NULL;
        route->absent |= courier->replaced && !ref_is_routed(route->target);
        shun(courier->system, route);
        end_channel(courier->system, route);
    }
    return lost;
}
