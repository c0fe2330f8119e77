/* Each phase of an instance (enum phase) has a step below, which either moves it to another phase
 * or leaves it to wait. Whatever it waits for schedules the actor again. */
#include "lib/actors/named.h"
#include "lib/actors/supervisor.h"
#include "lib/actors/timer.h"
#include "lib/actors/watch.h"
#include "lib/mail/send.h"
#include "lib/system/call.h"
#include "lib/system/events.h"

static bool is_closing(const covey_actor *actor)
{
    return actor->system->stage >= STAGE_CLOSING;
}

static bool has_lease(const covey_actor *actor)
{
    return actor->system->clock < actor_serve_until(actor);
}

static void each_child(covey_actor *actor, void (*visit)(covey_actor *child))
{
    if (actor->extras == NULL)
        return;
    LIST_EACH(link, &actor->extras->children)
        visit(CONTAINER_OF(link, struct extras, sibling)->actor);
}

/* ---- Hooks that may finish later ---- */

static void begin_hook(covey_actor *actor, enum phase phase)
{
    actor->phase = (uint8_t)phase;
    actor->finished = false;
    actor->system->failure.text[0] = '\0';
}

static void finish_hook(covey_actor *actor, covey_status outcome)
{
    actor->finished = true;
    if (actor->phase == PHASE_STARTING)
        actor->outcome = COVEY_OK;
    if (outcome == COVEY_OK)
        return;
    const char *cause = hook_failure_text(actor->system, outcome);
    if (actor->phase == PHASE_STARTING)
        actor_record_failure(actor, outcome, cause);
    else
        actor_log_failure(actor, actor->phase == PHASE_STOPPING ? "post_stop" : "hand_over", cause);
}

static void end_hook(covey_actor *actor, covey_status outcome)
{
    system_spend(actor->system);
    if (outcome != COVEY_LATER && !actor->finished)
        finish_hook(actor, outcome);
}

covey_status covey_finish(covey_actor *self, covey_status outcome)
{
    const bool in_hook = self->phase == PHASE_STARTING || self->phase == PHASE_HANDING_OVER ||
                         self->phase == PHASE_STOPPING;
    if (!in_hook || self->finished)
        return fail(&self->system->error, COVEY_REFUSED, "no hook of this actor waits to finish");
    if (outcome == COVEY_LATER)
        return fail(&self->system->error, COVEY_INVALID_ARGUMENT, "COVEY_LATER is no outcome");
    actor_alert(self);
    finish_hook(self, outcome);
    return COVEY_OK;
}

/* ---- Starting ---- */

void actor_start(covey_actor *actor)
{
    actor->phase = PHASE_NEW;
    actor_alert(actor);
}

void actor_fail_start(covey_actor *actor, covey_status status)
{
    begin_hook(actor, PHASE_STARTING);
    finish_hook(actor, status);
    actor_alert(actor);
}

static void check_idleness(covey_system *system, struct alarm *alarm)
{
    covey_actor *actor = actor_of_alarm(alarm);
    struct extras *extras = actor->extras;
    const uint64_t now = io_now(system->io);
    if (actor->mailbox.length != 0 || extras->unsettled != 0 || actor->suspended)
        extras->last_active = now;
    const uint64_t idle_at = extras->last_active + extras->passivation.idle_ms * MILLISECOND;
    if (now >= idle_at)
        actor_stop(actor, COVEY_STOP_PASSIVATED);
    else
        system_set_alarm(system, alarm, idle_at, check_idleness);
}

static void begin_running(covey_actor *actor)
{
    covey_system *system = actor->system;
    actor->phase = PHASE_RUNNING;
    actor->constructed = true;
    system->counters.started++;
    if (actor->has_name)
        named_started(actor->named);
    actor_emit(actor, actor->restarted ? COVEY_EVENT_ACTOR_RESTARTED : COVEY_EVENT_ACTOR_STARTED,
               COVEY_OK, actor->restarted ? actor->extras->failure : NULL);
    struct extras *extras = actor->extras;
    if (extras == NULL)
        return;
    extras->handled = 0;
    if (extras->passivation.idle_ms != 0) {
        extras->last_active = io_now(system->io);
        check_idleness(system, &extras->alarm);
    }
}

/* ---- Stopping ---- */

void actor_stop(covey_actor *actor, covey_stop_reason reason)
{
    static const uint8_t finality[] = {
        [COVEY_STOP_RESTARTING] = 0, [COVEY_STOP_LEASE_LOST] = 1, [COVEY_STOP_RELEASED] = 2,
        [COVEY_STOP_SHUTDOWN] = 3,   [COVEY_STOP_CONFLICT] = 4,   [COVEY_STOP_PARENT] = 5,
        [COVEY_STOP_PASSIVATED] = 5, [COVEY_STOP_FAILED] = 5,     [COVEY_STOP_REQUESTED] = 6};
    if (!actor->stopping || finality[reason] > finality[actor->stop_reason])
        actor->stop_reason = (uint8_t)reason;
    actor->stopping = true;
    actor_alert(actor);
}

static void stop_with_parent(covey_actor *child)
{
    actor_stop(child, COVEY_STOP_PARENT);
}

static void begin_orphaning(covey_actor *actor)
{
    actor->phase = PHASE_ORPHANING;
    if (actor->extras != NULL)
        alarm_clear(&actor->system->alarms, &actor->extras->alarm);
    each_child(actor, stop_with_parent);
}

static void end_grace(covey_system *system, struct alarm *alarm)
{
    (void)system;
    actor_alert(actor_of_alarm(alarm));
}

static void grant_grace(covey_actor *actor, uint64_t grace)
{
    covey_system *system = actor->system;
    if (actor_extras(actor) != NULL)
        system_set_alarm(system, &actor->extras->alarm, io_now(system->io) + grace, end_grace);
}

static bool is_in_grace(const covey_actor *actor)
{
    return actor->extras != NULL && alarm_is_set(&actor->extras->alarm) && !is_closing(actor) &&
           actor->stop_reason != COVEY_STOP_REQUESTED;
}

static bool is_settling(const covey_actor *actor)
{
    return is_in_grace(actor) && actor->extras->unsettled != 0;
}

static bool is_leaving(const covey_actor *actor)
{
    return actor->has_name && actor->stop_reason == COVEY_STOP_SHUTDOWN &&
           named_is_moving(actor->named);
}

static void announce_stop(const covey_actor *actor)
{
    const bool failed = actor->stop_reason == COVEY_STOP_FAILED || actor->start_failed;
    if (actor->stop_reason == COVEY_STOP_PASSIVATED)
        actor_emit(actor, COVEY_EVENT_ACTOR_PASSIVATED, COVEY_OK, NULL);
    else if (failed)
        actor_emit(actor, COVEY_EVENT_ACTOR_STOPPED, actor->outcome, actor_failure(actor));
    else if (actor->stop_reason == COVEY_STOP_LEASE_LOST)
        actor_emit(actor, COVEY_EVENT_ACTOR_STOPPED, COVEY_NO_QUORUM, "its lease ran out");
    else
        actor_emit(actor, COVEY_EVENT_ACTOR_STOPPED, COVEY_OK, NULL);
}

static void end_actor(covey_actor *actor)
{
    covey_system *system = actor->system;
    const covey_ref ref = actor_ref(actor);
    const bool moving = actor->has_name && named_is_moving(actor->named);
    struct letters mail = {0};
    letters_splice(&mail, &actor->mailbox);
    if (actor->extras != NULL) {
        calls_end_at(system, &actor->extras->writers, moving ? COVEY_OK : COVEY_NOT_FOUND,
                     "the actor has stopped");
        calls_end_at(system, &actor->extras->stoppers, COVEY_OK, "");
        if (actor->extras->parent != NULL && actor->extras->parent->stopping)
            actor_alert(actor->extras->parent);
    }
    if (actor->has_name)
        named_end(actor->named, actor->start_failed ? actor_failure(actor) : NULL);
    actor_free(actor);
    if (mail.length != 0)
        mail_dispose(system, ref, &mail, moving);
}

static void make_blank(covey_actor *actor)
{
    actor->constructed = false;
    actor->suspended = false;
    actor->escalated = false;
    actor->stopping = false;
    actor->start_failed = false;
    memset(actor->state, 0, actor->class->state_size);
}

/* There is no instance. Decides whether there will be another. */
static bool conclude(covey_actor *actor)
{
    actor->phase = PHASE_DORMANT;
    if (actor->extras != NULL)
        alarm_clear(&actor->system->alarms, &actor->extras->alarm);
    if (actor->stop_reason == COVEY_STOP_RESTARTING) {
        make_blank(actor);
        actor->restarted = true;
        supervisor_back_off(actor);
        return false;
    }
    /* A singleton that was torn down has been announced, and is only now given up. */
    if (!actor->has_name || actor->named->owes_report || actor->system->directory == NULL)
        announce_stop(actor);
    watchers_notify(actor);
    if (actor->stop_reason == COVEY_STOP_LEASE_LOST && !actor->named->dismissed) {
        make_blank(actor);
        actor->restarted = false;
        named_rebuild(actor->named);
    } else {
        end_actor(actor);
    }
    return false;
}

/* ---- The steps. Each returns whether to take another. ---- */

static bool step_dormant(covey_actor *actor)
{
    return actor->stopping && conclude(actor);
}

static bool step_new(covey_actor *actor)
{
    /* An actor that is spawned and stopped in one breath still gets its first turn. */
    if (actor->stopping && (actor->stop_reason != COVEY_STOP_REQUESTED || !has_lease(actor) ||
                            is_closing(actor) || (actor->has_name && actor->named->halted)))
        return conclude(actor);
    if (!actor_may_serve(actor))
        return false;
    const covey_class *class = actor->class;
    covey_start start = {.args = actor_args(actor)};
    if (actor->has_name)
        named_starting(actor->named, &start);
    begin_hook(actor, PHASE_STARTING);
    if (class->pre_start == NULL)
        finish_hook(actor, COVEY_OK);
    else
        end_hook(actor, class->pre_start(actor, &start));
    return true;
}

/* Whether the directory, not the supervisor, decides what follows a failed pre_start. */
static bool is_for_the_directory(const covey_actor *actor)
{
    const struct named *named = actor->named;
    return actor->has_name && named->tenure != NULL &&
           (named->halted || named->relocatable || !actor->restarted);
}

static bool step_starting(covey_actor *actor)
{
    if (!actor->finished && actor->stopping)
        calls_cancel_owned(actor, has_lease(actor));
    if (!actor->finished && is_closing(actor))
        finish_hook(actor, COVEY_SHUTTING_DOWN);
    if (!actor->finished)
        return false;
    if (actor->outcome == COVEY_OK) {
        begin_running(actor);
        return true;
    }
    actor->start_failed = true;
    actor_log_failure(actor, "pre_start", actor_failure(actor));
    if (is_for_the_directory(actor))
        actor_stop(actor, actor->named->halted ? actor->stop_reason : COVEY_STOP_RELEASED);
    else if (actor->restarted || actor_parent(actor) != NULL)
        supervisor_apply(actor);
    else
        actor_stop(actor, COVEY_STOP_FAILED);
    begin_orphaning(actor);
    return true;
}

static void follow_suspension(covey_actor *actor)
{
    if (actor->named == NULL || actor->named->suspended == actor->suspended)
        return;
    actor->suspended = actor->named->suspended;
    each_child(actor, actor_alert);
    if (!actor->suspended)
        actor_schedule(actor); /* for the callbacks that have waited */
    actor_emit(actor, actor->suspended ? COVEY_EVENT_ACTOR_SUSPENDED : COVEY_EVENT_ACTOR_RESUMED,
               COVEY_OK, NULL);
    void (*hook)(covey_actor *) = actor->suspended ? actor->class->suspend : actor->class->resume;
    if (hook != NULL) {
        hook(actor);
        system_spend(actor->system);
    }
}

static bool step_running(covey_actor *actor)
{
    if (actor->escalated && !actor->stopping) {
        actor->escalated = false;
        if (actor->outcome == COVEY_OK)
            actor_record_failure(actor, COVEY_FAILED, "a child failed");
        actor_log_failure(actor, "a child", actor_failure(actor));
        supervisor_apply(actor);
    }
    if (!actor->stopping)
        follow_suspension(actor);
    if (!actor->stopping)
        return false;
    if (is_leaving(actor) || actor->stop_reason == COVEY_STOP_PASSIVATED) {
        actor->phase = PHASE_SETTLING;
        grant_grace(actor, actor->system->lease / 4);
    } else {
        begin_orphaning(actor);
    }
    return true;
}

static bool step_settling(covey_actor *actor)
{
    if (is_settling(actor))
        return false;
    /* An instance that has just failed has no state worth handing over. */
    if (actor->class->hand_over == NULL || !is_leaving(actor) || !has_lease(actor) ||
        actor->outcome != COVEY_OK) {
        begin_orphaning(actor);
        return true;
    }
    begin_hook(actor, PHASE_HANDING_OVER);
    end_hook(actor, actor->class->hand_over(actor));
    grant_grace(actor, actor->system->lease);
    return true;
}

static bool step_handing_over(covey_actor *actor)
{
    if (!is_in_grace(actor))
        calls_cancel_owned(actor, has_lease(actor));
    if (is_settling(actor) || !(actor->finished || is_closing(actor)))
        return false;
    begin_orphaning(actor);
    return true;
}

static bool step_orphaning(covey_actor *actor)
{
    if (actor->extras != NULL && !list_is_empty(&actor->extras->children))
        return false;
    calls_cancel_owned(actor, has_lease(actor));
    if (actor->lapsed)
        actor_alert(actor); /* from here on it waits for no lease */
    begin_hook(actor, PHASE_STOPPING);
    if (actor->constructed && actor->class->post_stop != NULL)
        end_hook(actor, actor->class->post_stop(actor, actor->stop_reason));
    else
        actor->finished = true;
    return true;
}

static bool step_stopping(covey_actor *actor)
{
    if (!actor->finished && !is_closing(actor))
        return false;
    if (actor->extras != NULL) {
        calls_cancel_owned(actor, true);
        timers_cancel_owned(actor);
        watches_cancel_owned(actor);
    }
    return conclude(actor);
}

bool lifecycle_advance(covey_actor *actor)
{
    static bool (*const steps[])(covey_actor *) = {
        [PHASE_DORMANT] = step_dormant,     [PHASE_NEW] = step_new,
        [PHASE_STARTING] = step_starting,   [PHASE_RUNNING] = step_running,
        [PHASE_SETTLING] = step_settling,   [PHASE_HANDING_OVER] = step_handing_over,
        [PHASE_ORPHANING] = step_orphaning, [PHASE_STOPPING] = step_stopping};
    actor->attention = false;
    for (;;) {
        const enum phase phase = actor->phase;
        if (!steps[phase](actor))
            return phase == PHASE_RUNNING;
    }
}
