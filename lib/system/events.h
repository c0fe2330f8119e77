/* What a system tells its host: events for listeners, and lines for the logger. */
#ifndef LIB_SYSTEM_EVENTS_H
#define LIB_SYSTEM_EVENTS_H

#include "lib/system/system.h"

static inline bool events_are_wanted(const covey_system *system)
{
    return !list_is_empty(&system->listeners);
}

/* Copies the event, whose strings may be NULL, for the next turn. */
void events_emit(covey_system *system, const covey_event *event);

/* Emits an event about the cluster, and logs it too. */
void events_announce(covey_system *system, const covey_event *event);

void events_deliver(covey_system *system);
void events_free(covey_system *system);

/* Writes one line; control characters in it are replaced. */
__attribute__((format(printf, 3, 4))) void system_log(covey_system *system, covey_log_level level,
                                                      const char *format, ...);

#endif
