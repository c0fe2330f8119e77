/* Changing the seats so that they follow the members: the coordinator seats and replaces, a leaver
 * vacates its own, and any witness makes a change final once no lease from before it can remain. */
#ifndef GOSSIP_SEATING_H
#define GOSSIP_SEATING_H

#include "base/list.h"
#include "gossip/members.h"

/* The operator's word that an address will never return. The caller's, until `done`. */
struct dismissal {
    struct list link;
    struct address address;
    uint64_t began_at; /* 0 until the next step */
    uint64_t next_call;
    bool has_answered;
    void (*done)(struct dismissal *dismissal, bool is_dismissed);
};

struct seating {
    uint64_t carried_at[SEATS_MAX]; /* when a quorum was known to keep the seat's change, or 0 */
    uint64_t census_at;             /* since when every witness has been asked, or 0 */
    uint64_t next_canvass;
    uint64_t next_review;
    unsigned swaps_owed; /* members seated in place of dead seats that are not yet vacating */
    struct list dismissals;
};

void seating_step(struct node *node);
void seating_table_changed(struct node *node, const struct seat_table *previous);
void seating_note_heard(struct node *node, const struct address *address);

/* Calls the address for a lease. If it stays silent, its seats are vacated without a quorum and
 * its members are gone. To give up, take the dismissal off its list. */
void seating_dismiss(struct node *node, struct dismissal *dismissal);

#endif
