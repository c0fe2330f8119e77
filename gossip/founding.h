/* Which seat table a node goes by: the one it would found, the one it adopts, and the one that
 * survives when two clusters meet. Also keeps that table, and the clock's ceiling, on disk. */
#ifndef GOSSIP_FOUNDING_H
#define GOSSIP_FOUNDING_H

#include "gossip/state_file.h"

struct node;

struct storage {
    uint64_t digest; /* of the table that is safely on disk */
    uint64_t ceiling;
    uint64_t writing_digest; /* 0 unless a write is under way */
    uint64_t writing_ceiling;
    uint64_t retry_at;
};

/* Proposes the first table. Does nothing once the node's table is founded. */
void founding_propose(struct node *node, const struct address *seeds, size_t count);

/* Takes in a peer's table. Returns whether the two nodes are now of one founding. */
bool founding_meet(struct node *node, const struct address *from, const struct seat_table *table);

/* Makes `table` the node's table. It must be of the same founding, or the node's first. */
void founding_set_table(struct node *node, const struct seat_table *table);

void storage_step(struct node *node);
void storage_done(struct node *node, bool succeeded);

/* Whether a restart would find the present table. */
bool storage_is_current(const struct node *node);

/* Whether a witness may back this stamp: a restart must start its clock above it. */
bool storage_covers(const struct node *node, uint64_t stamp);

#endif
