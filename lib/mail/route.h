/* A route carries this node's mail for one actor that is remote, moving or not yet found.
 *
 * Mail waits in the route until it has a channel to the owner, with credit. Before it turns to
 * another owner, a route closes its channel and waits for the old owner to handle or return all
 * that was sent; returned mail goes out again first. If the link breaks, what was sent stays sent.
 * A route exists only while it has mail or a channel. */
#ifndef LIB_MAIL_ROUTE_H
#define LIB_MAIL_ROUTE_H

#include "lib/mail/courier.h"
#include "lib/mail/send.h"

struct route;

struct route *route_find(const covey_system *system, covey_ref target);

covey_status route_send(covey_system *system, covey_ref target, const struct letter *letter,
                        enum admission admission);

/* Collects letters that were accepted earlier; then puts them ahead of the route's own. */
bool route_stash(covey_system *system, struct letters *letters, const struct letter *letter);
void route_pass_on(covey_system *system, covey_ref target, struct letters *letters);

/* Where to wait for room, or NULL if there is room now. */
struct list *route_writers(const covey_system *system, covey_ref target);

/* False if the frame breaks the protocol. */
bool route_receive(struct courier *courier, const struct frame *frame);

/* Returns whether any mail may have been lost. */
bool routes_lose_courier(struct courier *courier, const char *fault);

/* Each has routes look at their targets again, on the next routes_work(). */
void route_wake(covey_system *system, struct route *route);
void routes_wake(covey_system *system, struct list *stalled);
void routes_wake_all(struct courier *courier);

void routes_work(covey_system *system);

/* Closes the channels that have carried nothing since the last sweeps. */
void routes_sweep(struct courier *courier);

#endif
