/* Looks after routes, inlets and couriers together: runs them in a turn, tells them when the
 * cluster changes, and closes links that are idle or lead to a lost node. */
#ifndef LIB_MAIL_POST_H
#define LIB_MAIL_POST_H

#include "lib/system/system.h"

static inline bool post_has_work(const struct post *post)
{
    return !list_is_empty(&post->due_routes) || !list_is_empty(&post->due_inlets) ||
           post->view_changed;
}

void post_work(covey_system *system);

/* Sends what the turn has batched. */
void post_flush(covey_system *system);

/* One name, or anything, may now be somewhere else. */
void post_name_changed(covey_system *system, covey_ref name);
void post_review(covey_system *system);

void post_start_sweeping(covey_system *system);

/* For a node that has left: whether another could still take mail for the name at `location`. */
bool post_has_heir(covey_system *system, const struct location *location);

/* Whether all mail has gone out and every link has closed. */
bool post_is_settled(const covey_system *system);

/* Drops every link. The next post_work() then drops the mail that waits. */
void post_close(covey_system *system);

#endif
