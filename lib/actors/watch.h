/* Watches. One on an actor elsewhere is mirrored there by a proxy, which lasts as long as the link;
 * if the link breaks, the watch asks again for the same instance, until that node is lost. */
#ifndef LIB_ACTORS_WATCH_H
#define LIB_ACTORS_WATCH_H

#include "lib/mail/courier.h"

/* The actor's instance has ended. */
void watchers_notify(covey_actor *actor);

void watches_cancel_owned(covey_actor *actor);

/* A notice has reached the head of its mailbox. False if its watch has been cancelled. */
bool watch_redeem(covey_system *system, uint64_t id);

/* Takes any of the four frames about watches. `watch_ref` is how the watcher knows the watch. */
void watch_receive(struct courier *courier, enum frame_kind kind, covey_ref target,
                   covey_ref watch_ref);
void watches_lose_courier(struct courier *courier);

#endif
