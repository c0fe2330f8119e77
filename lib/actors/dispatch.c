/* Actors take turns in the order in which they became runnable. In its turn an actor handles the
 * mail that was there when the turn began, so one that writes to itself starves nobody. */
#include "lib/actors/named.h"
#include "lib/actors/supervisor.h"
#include "lib/actors/timer.h"
#include "lib/actors/watch.h"
#include "lib/mail/inlet.h"
#include "lib/mail/send.h"
#include "lib/system/call.h"

enum {
    BATCH_MAX = 4096,
    PROVING_MESSAGES = 8,
    QUICK_STRIDE = 4,
    ROUND_MAX = 256 /* turns of actors, before callbacks and routes get theirs */
};

static covey_actor *actor_of_link(struct list *link)
{
    return CONTAINER_OF(link, covey_actor, link);
}

void actor_alert(covey_actor *actor)
{
    actor->attention = true;
    if (actor->lapsed) {
        actor->lapsed = false;
        list_remove(&actor->link);
    }
    actor_schedule(actor);
}

bool actor_may_serve(covey_actor *actor)
{
    covey_system *system = actor->system;
    if (actor->named == NULL || system->clock < actor_serve_until(actor))
        return true;
    /* The directory will suspend or halt it, unless a renewal comes first. A child is not told of
     * a resumption unless it is running, so it keeps looking. */
    const bool will_be_told = actor->has_name || actor->suspended;
    if (list_is_empty(&actor->link) && !(actor->named->suspended && will_be_told)) {
        actor->lapsed = true;
        list_append(&system->lapsed, &actor->link);
    }
    return false;
}

void actors_recheck_leases(covey_system *system)
{
    LIST_EACH(link, &system->lapsed) {
        covey_actor *actor = actor_of_link(link);
        if (io_now_coarse(system->io) < actor_serve_until(actor))
            actor_alert(actor);
    }
}

/* `asker` is the message's reply handle, or nobody. */
static void fail_handler(covey_actor *actor, covey_status status, covey_ref asker)
{
    covey_system *system = actor->system;
    if (status == COVEY_LATER)
        status = covey_fail(actor, "receive cannot finish later; use covey_defer_reply()");
    const char *cause = hook_failure_text(system, status);
    if (!ref_is_nobody(asker) && (system->reply_deferred || !ref_is_nobody(system->reply)))
        mail_refuse_reply(system, asker, status, cause);
    actor_record_failure(actor, status, cause);
    actor_log_failure(actor, "receive", actor_failure(actor));
    supervisor_apply(actor);
}

static inline void receive(covey_system *system, covey_actor *actor, const covey_message *message,
                           covey_ref asker)
{
    system->mail = message;
    const covey_status status = actor->class->receive(actor, message);
    system->mail = NULL;
    if (status != COVEY_OK)
        fail_handler(actor, status, asker);
}

/* A tick or a notice is void if its timer or watch has been cancelled since it was queued. */
static bool is_void(covey_system *system, const struct letter *letter)
{
    if (letter->flags & LETTER_TICK)
        return !timer_redeem(system, ref_id(letter->reply));
    return (letter->flags & LETTER_NOTICE) && !watch_redeem(system, ref_id(letter->reply));
}

static inline void note_handled(covey_system *system, covey_actor *actor, uint32_t note,
                                uint32_t size)
{
    actor->remote_length--;
    actor->remote_bytes -= size;
    inlet_note_handled(system, note, size);
}

/* Most mail is a plain tell, which needs none of the cases of handle_any(). */
static inline void handle_tell(covey_system *system, covey_actor *actor,
                               const struct envelope *envelope)
{
    const covey_message message = {.tag = envelope->tag,
                                   .data = envelope + 1,
                                   .size = envelope->size,
                                   .sender = envelope->sender};
    receive(system, actor, &message, NOBODY);
    if (envelope->flags & LETTER_REMOTE)
        note_handled(system, actor, envelope->note, envelope->size);
    letters_pop(&actor->mailbox, &system->chunks, &(struct letter){.size = envelope->size});
}

/* False if the letter was void. */
static bool handle_any(covey_system *system, covey_actor *actor)
{
    struct letter letter;
    letters_peek(&actor->mailbox, &letter);
    const covey_message message = {letter.tag, letter.data, letter.size, letter.sender,
                                   letter_is_ask(&letter)};
    const bool counts = !is_void(system, &letter);
    if (message.wants_reply)
        system->reply = letter.reply;
    if (counts)
        receive(system, actor, &message, system->reply);
    system->reply = NOBODY;
    system->reply_deferred = false;
    if (letter.flags & LETTER_REMOTE)
        note_handled(system, actor, letter.note, letter.size);
    letters_pop(&actor->mailbox, &system->chunks, &letter);
    letter_release(&letter);
    return counts;
}

/* A lease is checked before every message. Without one, the clock only ends the turn, so an actor
 * that has proved quick in this batch is timed over a few messages at once. */
static inline bool is_timed(size_t taken, uint64_t until)
{
    return until != NEVER || taken <= PROVING_MESSAGES || taken % QUICK_STRIDE == 0;
}

/* Returns how many messages the actor received. */
static inline uint32_t handle_batch(covey_system *system, covey_actor *actor, size_t size)
{
    const uint64_t until = actor_serve_until(actor);
    uint32_t taken = 0;
    uint32_t voids = 0;
    while (taken < size && actor->holds == 0 && !actor->attention && system->budget != 0 &&
           system->clock < until) {
        const struct envelope *envelope = letters_first(&actor->mailbox);
        if ((envelope->flags & ~(uint32_t)LETTER_REMOTE) == 0)
            handle_tell(system, actor, envelope);
        else
            voids += !handle_any(system, actor);
        if (is_timed(++taken, until))
            system_spend(system);
    }
    if (!is_timed(taken, until))
        system_spend(system);
    return taken - voids;
}

static size_t batch_size(const covey_actor *actor)
{
    const size_t size = (size_t)min_u64(actor->mailbox.length, BATCH_MAX);
    const struct extras *extras = actor->extras;
    if (extras == NULL || extras->passivation.after_messages == 0)
        return size;
    return (size_t)min_u64(size, extras->passivation.after_messages - extras->handled);
}

static void note_activity(covey_actor *actor, uint32_t handled)
{
    struct extras *extras = actor->extras;
    if (extras->passivation.idle_ms != 0)
        extras->last_active = io_now(actor->system->io);
    extras->handled += handled;
    if (handled != 0 && extras->handled == extras->passivation.after_messages)
        actor_stop(actor, COVEY_STOP_PASSIVATED);
}

static void handle_mail(covey_system *system, covey_actor *actor)
{
    const uint32_t handled = handle_batch(system, actor, batch_size(actor));
    system->counters.handled += handled;
    if (actor->extras != NULL)
        note_activity(actor, handled);
    if (actor->congested && (handled != 0 || actor->mailbox.length == 0))
        mailbox_note_progress(actor);
    if (actor->mailbox.length != 0 && actor->holds == 0 && actor_may_serve(actor))
        actor_schedule(actor);
}

static void run_callbacks(covey_system *system, covey_actor *actor)
{
    /* The hook that lets go of resources needs no lease, and nor do the calls that it makes. */
    const bool exempt = actor->phase == PHASE_STOPPING;
    if (!exempt && actor->suspended)
        return;
    struct list *due = &actor->extras->due_calls;
    calls_run_due(system, due, exempt ? NEVER : actor_serve_until(actor));
    if (!list_is_empty(due) && (exempt || actor_may_serve(actor)))
        actor_schedule(actor);
}

static void run_actor(covey_system *system, covey_actor *actor)
{
    system->current = actor;
    system->sender = actor_ref(actor);
    if (actor->named != NULL) {
        system->clock = io_now_coarse(system->io);
        /* A child can get its turn before its parent has passed on the news. */
        actor->attention |= actor->suspended != actor->named->suspended;
    }
    if (actor->extras != NULL && !list_is_empty(&actor->extras->due_calls))
        run_callbacks(system, actor);
    if ((actor->attention || actor->phase != PHASE_RUNNING) && !lifecycle_advance(actor))
        return;
    handle_mail(system, actor);
}

void actors_run(covey_system *system)
{
    for (unsigned i = 0; i < ROUND_MAX && !list_is_empty(&system->runnable); i++) {
        if (system->budget == 0)
            break;
        covey_actor *actor = actor_of_link(system->runnable.next);
        list_remove(&actor->link);
        run_actor(system, actor);
    }
    system->current = NULL;
    system->sender = NOBODY;
}
