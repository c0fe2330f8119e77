/* The way from a running system to a closed one, gracefully or at once. See enum stage. */
#include "lib/actors/actor.h"
#include "lib/mail/post.h"
#include "lib/system/call.h"
#include "lib/system/events.h"

enum {
    FLUSH_LEASES_MAX = 15
};

covey_status covey_shutdown(covey_system *system, covey_callback *done, void *context)
{
    if (system->stage != STAGE_SERVING || system->destroyed)
        return system_shutting_down(system);
    system->stage = STAGE_LEAVING;
    system->shutdown_done = done;
    system->shutdown_context = context;
    if (system->directory != NULL)
        directory_leave(system->directory);
    system_wake(system);
    return COVEY_OK;
}

static void stop_every_actor(covey_system *system)
{
    for (uint32_t i = 0; i < system->actors.used; i++) {
        covey_actor *actor = slots_at(&system->actors, i);
        if (actor == NULL)
            continue;
        if (actor_parent(actor) == NULL)
            actor_stop(actor, COVEY_STOP_SHUTDOWN);
        actor_schedule(actor);
    }
}

static bool is_mail_left(const covey_system *system)
{
    for (uint32_t i = 0; i < system->actors.used; i++) {
        const covey_actor *actor = slots_at(&system->actors, i);
        if (actor != NULL && actor->mailbox.length != 0)
            return true;
    }
    return false;
}

/* From here on every call that would add work is refused, so this ends. */
static void finish_work(covey_system *system)
{
    system->turn_ends = NEVER;
    system->clock = io_now_coarse(system->io);
    do {
        system->budget = UINT32_MAX;
        system_work(system);
    } while (system_has_work(system));
}

void shutdown_close(covey_system *system)
{
    system->stage = STAGE_CLOSING;
    system->turn_is_coming = true;
    calls_end_all(system);
    post_close(system);
    inbox_close(system);
    stop_every_actor(system);
    finish_work(system);
    if (system->cluster != NULL)
        cluster_close(system->cluster);
    system->closed_cluster = system->cluster;
    system->cluster = NULL;
    system->directory = NULL;
    io_close(system->io, system_closed);
}

static uint64_t enter_stage(covey_system *system, enum stage stage, uint64_t deadline)
{
    system->stage = stage;
    system->stage_deadline = deadline;
    return 0;
}

/* Mail that is being handled earns more time, up to a limit. Mail that bounces earns none. */
static uint64_t flush(covey_system *system, uint64_t now)
{
    if (system->stage_progress != system->post.credits) {
        system->stage_progress = system->post.credits;
        system->stage_deadline =
            max_u64(system->stage_deadline, min_u64(now + 2 * system->lease, system->flush_limit));
    }
    if (now < system->stage_deadline && !post_is_settled(system))
        return system->stage_deadline;
    shutdown_close(system);
    return NEVER;
}

uint64_t shutdown_advance(covey_system *system)
{
    const uint64_t now = io_now(system->io);
    if (system->destroyed) {
        system->cut_short = true;
        shutdown_close(system);
        return NEVER;
    }
    switch (system->stage) {
    case STAGE_LEAVING:
        if (system->directory != NULL && !directory_has_left(system->directory))
            return NEVER;
        post_review(system);
        return enter_stage(system, STAGE_QUIESCING, now + system->lease / 4);
    case STAGE_QUIESCING:
        if (now < system->stage_deadline &&
            (system_has_work(system) || atomic_load(&system->inbox.has_mail) ||
             is_mail_left(system)))
            return system->stage_deadline;
        stop_every_actor(system);
        return enter_stage(system, STAGE_STOPPING, now + 2 * system->lease);
    case STAGE_STOPPING:
        if (system->actors.count != 0)
            return NEVER;
        /* Piped work may owe a reply or a message to another node. */
        if (system->jobs != 0 && system->cluster != NULL && now < system->stage_deadline)
            return system->stage_deadline;
        post_review(system);
        system->flush_limit = now + FLUSH_LEASES_MAX * system->lease;
        return enter_stage(system, STAGE_FLUSHING, now + 2 * system->lease);
    default:
        return flush(system, now);
    }
}
