/* Actors' timers. A timer that is due puts a tick in the mailbox, and no other until that one has
 * been handled. */
#ifndef LIB_ACTORS_TIMER_H
#define LIB_ACTORS_TIMER_H

#include <covey.h>

/* A tick has reached the head of its mailbox. False if its timer has been cancelled. */
bool timer_redeem(covey_system *system, uint64_t id);

void timers_cancel_owned(covey_actor *actor);

#endif
