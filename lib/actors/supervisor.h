/* An actor's failures, and what its supervisor makes of them. */
#ifndef LIB_ACTORS_SUPERVISOR_H
#define LIB_ACTORS_SUPERVISOR_H

#include "lib/actors/actor.h"

/* The words for the failure of the hook that has just returned `status`. */
const char *hook_failure_text(covey_system *system, covey_status status);

/* Sets the actor's `outcome`, and keeps the cause for actor_failure(). */
void actor_record_failure(covey_actor *actor, covey_status status, const char *cause);
const char *actor_failure(const covey_actor *actor);

/* Runs the logger. */
void actor_log_failure(const covey_actor *actor, const char *hook, const char *cause);

/* Acts on the recorded failure: forgets it, or stops the instance. */
void supervisor_apply(covey_actor *actor);

/* Has the next instance start after a pause. The actor is dormant. */
void supervisor_back_off(covey_actor *actor);

#endif
