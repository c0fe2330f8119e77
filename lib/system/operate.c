/* What operators ask of a system: keys, `down`, listings, health and metrics. */
#include "lib/actors/named.h"
#include "lib/system/errand.h"

covey_status covey_set_keys(covey_system *system, const char *keys)
{
    if (system->cluster == NULL)
        return system_not_clustered(system);
    system_wake(system);
    return cluster_set_keys(system->cluster, keys, &system->error);
}

covey_status covey_down(covey_system *system, const char *address, covey_callback *done,
                        void *context)
{
    if (system->cluster == NULL)
        return system_not_clustered(system);
    if (address == NULL)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "the address is NULL");
    const uint64_t deadline = system_deadline(system, 0) + 4 * system->lease;
    struct directory_call order;
    const covey_status status =
        errand_open(system, system->current, done, context, NOBODY, deadline, &order);
    if (status != COVEY_OK)
        return status;
    return errand_launched(&order, cluster_down(system->cluster, address, &order, &system->error));
}

covey_status covey_each_member(covey_system *system,
                               void (*visit)(const covey_member_info *member, void *context),
                               void *context)
{
    if (system->directory == NULL)
        return system_not_clustered(system);
    system_enter(system);
    const covey_status status = directory_each_member(system->directory, visit, context);
    if (status != COVEY_OK)
        (void)system_no_memory(system);
    system_leave(system);
    return status;
}

covey_status covey_each_actor(covey_system *system, uint64_t *cursor,
                              void (*visit)(const covey_actor_info *actor, void *context),
                              void *context)
{
    if (system->stage >= STAGE_CLOSING)
        return system_shutting_down(system);
    system_enter(system);
    if (system->directory != NULL)
        directory_each_actor(system->directory, cursor, visit, context);
    else
        named_each(system, cursor, visit, context);
    system_leave(system);
    return COVEY_OK;
}

covey_status covey_get_health(covey_system *system, covey_health *health)
{
    if (system->cluster == NULL)
        return system_not_clustered(system);
    cluster_health(system->cluster, health);
    return COVEY_OK;
}

void covey_each_metric(covey_system *system,
                       void (*visit)(const covey_metric *metric, void *context), void *context)
{
    const struct counters *counted = &system->counters;
    const covey_metric metrics[] = {
        {"covey_actors", "Actors on this node.", false, system->actors.count},
        {"covey_named_actors", "Named actors on this node.", false, system->names.count},
        {"covey_calls", "Asks and other calls in flight.", false, system->calls.count},
        {"covey_timers", "Timers that are running.", false, system->timers.count},
        {"covey_routes", "Remote or moving actors that this node is sending to.", false,
         system->post.routes.count},
        {"covey_mail_links", "Links that carry mail to or from other nodes.", false,
         system->post.couriers_by_system.count},
        {"covey_messages_handled_total", "Messages that actors here have handled.", true,
         counted->handled},
        {"covey_messages_sent_remote_total", "Messages sent to other nodes.", true,
         counted->sent_remote},
        {"covey_messages_received_remote_total", "Messages received from other nodes.", true,
         counted->received_remote},
        {"covey_messages_refused_total", "Sends refused because the target was behind.", true,
         counted->refused},
        {"covey_dead_letters_total", "Messages accepted but not delivered.", true,
         counted->dead_letters},
        {"covey_actor_starts_total", "Instances started.", true, counted->started},
        {"covey_actor_failures_total", "Handlers and constructors that failed.", true,
         counted->failures},
        {"covey_actor_restarts_total", "Restarts by a supervisor.", true, counted->restarts},
        {"covey_timeouts_total", "Asks and requests that timed out.", true, counted->timeouts},
        {"covey_slow_handlers_total", "Callbacks that held the loop for an eighth of the lease.",
         true, counted->slow_handlers},
        {"covey_mail_links_broken_total", "Links that broke with mail on them.", true,
         counted->broken_links},
        {"covey_events_dropped_total", "Events dropped because the listeners were behind.", true,
         counted->dropped_events},
    };
    system_enter(system);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        visit(&metrics[i], context);
    if (system->cluster != NULL)
        cluster_each_metric(system->cluster, visit, context);
    system_leave(system);
}
