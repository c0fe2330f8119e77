/* The rotation counter: a grow-only counter with one share per member, which says how many turns
 * that member has had. Round-robin placement picks the member with the fewest, so callers that
 * pick at the same moment are evened out by the next ones.
 *
 * Each of a member's roles has a rotation of its own. Only the member raises its share. */
#ifndef CRDT_COUNTER_H
#define CRDT_COUNTER_H

#include "base/wire.h"

enum {
    ROTATIONS = 9 /* the one for any member, then one per role */
};

struct counter_share {
    uint64_t turns[ROTATIONS];
};

void counter_merge(struct counter_share *into, const struct counter_share *from);

/* Equal for equal shares of one member, and 0 before its first turn. */
uint64_t counter_digest(const struct counter_share *share, uint64_t member);

void write_counter_share(struct writer *writer, const struct counter_share *share);
struct counter_share read_counter_share(struct reader *reader);

#endif
