/* Choosing the member that gets an actor. Every choice is made from this node's own replica and
 * kept counts, in time that depends on the number of members only. */
#ifndef LIB_NAMES_PLACEMENT_H
#define LIB_NAMES_PLACEMENT_H

#include <covey.h>

#include "gossip/members.h"

/* This node's placements on one member that the replica does not show yet. */
struct inbound_load {
    struct table_entry by_member;
    uint32_t actors;
    uint32_t turns[ROTATIONS];
};

struct placement {
    struct table loads;
};

/* One placement in flight. All zero for none. */
struct ticket {
    uint64_t member;
    uint8_t rotation; /* as in struct bid */
    bool is_counted;
};

bool placement_init(struct placement *placement, struct node *node);
void placement_free(struct placement *placement);

/* Each returns NULL if no member can host the role. */
const struct member *placement_pick(const struct placement *placement, struct node *node,
                                    covey_strategy strategy, struct bytes role);

/* The oldest candidate that is younger than `after`, or failing that, the oldest of all. */
const struct member *placement_next_oldest(const struct node *node, struct bytes role,
                                           const struct member *after);

/* Whether a member that is still joining could host the role. */
bool placement_expects_candidate(const struct node *node, struct bytes role);

/* Counts a placement until ticket_return(). Without memory it goes uncounted, which costs balance
 * and nothing else. */
struct ticket ticket_take(struct placement *placement, const struct member *member,
                          uint8_t rotation);
void ticket_return(struct placement *placement, struct ticket *ticket);

#endif
