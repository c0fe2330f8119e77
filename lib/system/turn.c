/* One turn of the loop: the only place where user code runs. A turn is bounded in time and in
 * callbacks, so that no actor keeps the timers, the sockets or the lease waiting. */
#include "lib/actors/actor.h"
#include "lib/mail/post.h"
#include "lib/system/call.h"
#include "lib/system/events.h"

enum {
    TURN_CALLBACKS = 16384,
    IDLE_POOL_BYTES = 64 * 1024
};

#define TURN_TIME (2 * MILLISECOND)
#define TRIM_DELAY (5 * SECOND)

static void log_slow_handler(covey_system *system, uint64_t elapsed)
{
    const covey_actor *actor = system->current;
    const unsigned long long ms = elapsed / MILLISECOND;
    system->counters.slow_handlers++;
    system_log(system, COVEY_LOG_WARNING,
               "%s held the loop for %llu ms; move blocking work to covey_pipe_to()",
               actor == NULL ? "a callback" : actor_label(actor).text, ms);
}

void system_note_delay(covey_system *system, uint64_t now)
{
    if (now > system->clock && now - system->clock >= system->lease / 8)
        log_slow_handler(system, now - system->clock);
    system->clock = now;
    if (now >= system->turn_ends)
        system->budget = 0;
}

bool system_has_work(const covey_system *system)
{
    return !list_is_empty(&system->runnable) || !list_is_empty(&system->due_calls) ||
           !list_is_empty(&system->events) || post_has_work(&system->post) ||
           system->inbox.taken.length != 0;
}

static void run_due_calls(covey_system *system)
{
    calls_run_due(system, &system->due_calls, NEVER);
}

/* The next turn begins with the chore after the one that used up this one, so none is starved. */
void system_work(covey_system *system)
{
    static void (*const chores[])(covey_system *) = {inbox_work, post_work, events_deliver,
                                                     run_due_calls, actors_run};
    size_t next = system->first_chore;
    while (system->budget != 0 && system_has_work(system)) {
        chores[next](system);
        next = (next + 1) % COUNT_OF(chores);
    }
    system->first_chore = system->budget == 0 ? next : 0;
}

static void trim(covey_system *system, struct alarm *alarm)
{
    (void)alarm;
    chunk_pool_empty(&system->chunks);
    calls_free_spares(system);
}

static void ring_alarms(covey_system *system, uint64_t now)
{
    for (unsigned i = 0; i < TURN_CALLBACKS && alarms_next(&system->alarms) <= now; i++)
        alarms_ring_next(&system->alarms, system);
}

static uint64_t step_cluster(covey_system *system, uint64_t now)
{
    if (system->cluster == NULL)
        return NEVER;
    const uint64_t next = cluster_step(system->cluster, now);
    actors_recheck_leases(system);
    return next;
}

static uint64_t serve(covey_system *system)
{
    const uint64_t now = io_now(system->io);
    (void)step_cluster(system, now);
    system->clock = io_now_coarse(system->io);
    system->turn_ends = system->clock + TURN_TIME;
    system->budget = system->destroyed ? 0 : TURN_CALLBACKS;
    inbox_collect(system);
    ring_alarms(system, now);
    system_work(system);
    if (system->destroyed)
        return 0;
    post_flush(system);
    if (system->chunks.bytes > IDLE_POOL_BYTES && !alarm_is_set(&system->trim))
        alarm_set(&system->alarms, &system->trim, now + TRIM_DELAY, trim);
    return system->cluster == NULL ? NEVER : step_cluster(system, io_now(system->io));
}

uint64_t system_turn(void *context)
{
    covey_system *system = context;
    system_enter(system);
    system->turn_is_coming = true;
    uint64_t next = system->destroyed ? 0 : serve(system);
    if (system->stage != STAGE_SERVING || system->destroyed)
        next = min_u64(next, shutdown_advance(system));
    next = min_u64(next, alarms_next(&system->alarms));
    if (system_has_work(system) || !list_is_empty(&system->post.due_couriers) ||
        atomic_load(&system->inbox.has_mail))
        next = 0;
    /* Once the io is closing it must not be asked for another turn. */
    system->turn_is_coming = system->stage >= STAGE_CLOSING;
    system->depth--;
    return next;
}
