/* Addresses that are tried for ever while no live member has them: the seeds, and those of members
 * that were lost. This is how a node joins, and how the sides of a long split find each other. */
#ifndef GOSSIP_CONTACTS_H
#define GOSSIP_CONTACTS_H

#include "base/address.h"

struct node;

enum {
    SEEDS_MAX = 31,
    LOST_MAX = 32 /* past this, the longest lost is dropped */
};

struct contacts {
    struct address seeds[SEEDS_MAX];
    size_t seed_count;
    struct address lost[LOST_MAX];
    size_t lost_count;
    size_t cursor;
    uint64_t pause; /* between calls on the seeds, while joining */
    uint64_t next_call;
    uint64_t healing_seen;
};

void contacts_set_seeds(struct node *node, const struct address *seeds, size_t count);
void contacts_note_lost(struct node *node, const struct address *address);
void contacts_step(struct node *node);

#endif
