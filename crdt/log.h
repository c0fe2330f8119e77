/* One owner's claims, in the order of their latest versions. A rewritten claim moves to the end,
 * so the log is as long as what it holds, not as its history. */
#ifndef CRDT_LOG_H
#define CRDT_LOG_H

#include "crdt/claim.h"

enum owner_standing {
    OWNER_PRESENT,
    OWNER_ABSENT, /* out of reach in a cluster that keeps serving; it may return */
    OWNER_GONE    /* for good */
};

/* A copy made in chunks can miss a claim that moved beyond the chunk. So it is only known to be
 * whole once it has reached `target`, the furthest end that any of its sources had.
 * Claims above `position` are strays: they arrived alone, ahead of the log. */
struct log {
    uint64_t owner;
    struct list claims;
    struct list *finger; /* where the last search ended */
    uint64_t position;
    uint64_t target;
    uint64_t whole;          /* every claim written up to here is present, or ended and forgotten */
    uint64_t unsettled_from; /* where the walk after a change of standing goes on, or 0 */
    uint32_t heads;          /* held claims that are the head of their name */
    uint32_t released;       /* released claims that are */
    enum owner_standing standing;
};

static inline struct claim *claim_in_log(struct list *entry)
{
    return CONTAINER_OF(entry, struct claim, in_log);
}

/* The order of claims: by stamp, then by owner. */
static inline bool claim_is_lower(const struct claim *a, const struct claim *b)
{
    return a->fields.stamp != b->fields.stamp ? a->fields.stamp < b->fields.stamp
                                              : a->log->owner < b->log->owner;
}

void log_init(struct log *log, uint64_t owner);

/* The last entry with a seq of at most `seq`, or the list's head. Quick near either end, and near
 * the previous search. */
struct list *log_seek(struct log *log, uint64_t seq);

void log_unlink(struct log *log, struct claim *claim);

/* Notes that everything up to `position` has been copied from a source that ends at `target`. */
void log_advance(struct log *log, uint64_t position, uint64_t target);

/* Gives up on a partial copy whose source is lost. Returns whether there was one. */
bool log_rewind(struct log *log);

/* Equal for copies with the same strays; 0 for none. */
uint64_t log_strays_digest(const struct log *log);

#endif
