/* The witnesses' final word. A witness that misses a member's renewals asks the others, and
 * declares it gone if a quorum has missed them too. A minority, or a blackout, evicts nobody. */
#ifndef GOSSIP_EVICTION_H
#define GOSSIP_EVICTION_H

#include "gossip/members.h"
#include "gossip/round_format.h"

struct eviction {
    uint64_t suspects[INQUIRIES_MAX]; /* those that renewals now ask about */
    size_t count;
    uint64_t began_at; /* reports on earlier rounds do not count */
    uint64_t next_check;
};

void eviction_step(struct node *node);

void write_inquiries(struct writer *writer, const struct node *node);
void eviction_note_reports(struct node *node, seat_set from, uint64_t asked_at, uint64_t silent);

#endif
