#include "lib/actors/supervisor.h"

#include "lib/actors/named.h"
#include "lib/system/events.h"

enum {
    DEFAULT_MAX_RESTARTS = 10,
    DEFAULT_WINDOW_MS = 60000,
    DEFAULT_MIN_BACKOFF_MS = 10,
    DEFAULT_MAX_BACKOFF_MS = 5000
};

const char *hook_failure_text(covey_system *system, covey_status status)
{
    const bool explained = status == COVEY_FAILED && system->failure.text[0] != '\0';
    return explained ? system->failure.text : covey_status_name(status);
}

const char *actor_failure(const covey_actor *actor)
{
    const bool kept = actor->extras != NULL && actor->extras->failure != NULL;
    return kept ? actor->extras->failure : covey_status_name(actor->outcome);
}

void actor_record_failure(covey_actor *actor, covey_status status, const char *cause)
{
    const struct heap *heap = &actor->system->heap;
    actor->outcome = (uint8_t)((unsigned)status > UINT8_MAX ? COVEY_FAILED : status);
    if (actor_extras(actor) != NULL) {
        char *copy = heap_copy(heap, cause, strlen(cause) + 1);
        heap_free(heap, actor->extras->failure);
        actor->extras->failure = copy;
    }
    actor->system->failure.text[0] = '\0';
}

void actor_log_failure(const covey_actor *actor, const char *hook, const char *cause)
{
    actor->system->counters.failures++;
    if (actor->system->logger.write != NULL)
        system_log(actor->system, COVEY_LOG_WARNING, "%s failed in %s: %s", actor_label(actor).text,
                   hook, cause);
}

static bool take_restart(covey_actor *actor)
{
    struct extras *extras = actor->extras;
    const covey_supervisor *supervisor = &extras->supervisor;
    const uint64_t now = io_now(actor->system->io);
    const uint64_t window = or_default(supervisor->window_ms, DEFAULT_WINDOW_MS) * MILLISECOND;
    if (extras->restarts == 0 || now - extras->window_start >= window) {
        extras->window_start = now;
        extras->restarts = 0;
    }
    return extras->restarts++ < or_default(supervisor->max_restarts, DEFAULT_MAX_RESTARTS) ||
           (actor->has_name && actor->named->singleton);
}

/* Without memory to count restarts in, an actor that can move is left to another member. */
static covey_stop_reason restart_or_not(covey_actor *actor)
{
    if (actor->extras != NULL)
        return take_restart(actor) ? COVEY_STOP_RESTARTING : COVEY_STOP_FAILED;
    return actor->has_name && actor->named->relocatable ? COVEY_STOP_RELEASED : COVEY_STOP_FAILED;
}

static void escalate(const covey_actor *child)
{
    covey_actor *parent = actor_parent(child);
    if (parent == NULL)
        return;
    if (!parent->stopping && parent->phase == PHASE_RUNNING)
        actor_record_failure(parent, child->outcome, actor_failure(child));
    parent->escalated = true;
    actor_alert(parent);
}

void supervisor_apply(covey_actor *actor)
{
    const covey_supervisor *supervisor =
        actor->extras != NULL ? &actor->extras->supervisor : &actor->class->supervisor;
    if (supervisor->directive == COVEY_RESUME && actor->constructed) {
        actor->outcome = COVEY_OK;
        return;
    }
    if (supervisor->directive == COVEY_ESCALATE)
        escalate(actor);
    actor_stop(actor,
               supervisor->directive == COVEY_RESTART ? restart_or_not(actor) : COVEY_STOP_FAILED);
}

static void end_backoff(covey_system *system, struct alarm *alarm)
{
    (void)system;
    covey_actor *actor = actor_of_alarm(alarm);
    if (actor->stopping)
        return;
    if (actor->has_name)
        named_rebuild(actor->named);
    else
        actor_start(actor);
}

void supervisor_back_off(covey_actor *actor)
{
    struct extras *extras = actor->extras;
    const uint64_t least = or_default(extras->supervisor.min_backoff_ms, DEFAULT_MIN_BACKOFF_MS);
    const uint64_t most = or_default(extras->supervisor.max_backoff_ms, DEFAULT_MAX_BACKOFF_MS);
    const uint64_t delay =
        min_u64(least << min_u64(extras->restarts - 1, 31), max_u64(least, most));
    actor->system->counters.restarts++;
    system_set_alarm(actor->system, &extras->alarm, io_now(actor->system->io) + delay * MILLISECOND,
                     end_backoff);
}
