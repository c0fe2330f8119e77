/* A bid asks this node to claim a name: to spawn an actor, to take over an orphan, or to stop one.
 *
 * A claim is written as pending; once a quorum backs that, as held; once a quorum backs that, the
 * actor is built. So of racing bids the losers are refused before any constructor runs. */
#ifndef GOSSIP_BID_H
#define GOSSIP_BID_H

#include "gossip/reads.h"

enum bid_kind {
    BID_SPAWN,
    BID_TAKE_OVER,
    BID_STOP
};

enum bid_outcome {
    BID_DONE,      /* the lineage runs, or for a stop, a quorum knows that it has ended */
    BID_TAKEN,     /* by another lineage; or the orphan is one no more */
    BID_FAILED,    /* the build failed, and has been undone */
    BID_STOPPED,   /* the actor may have run, and has ended */
    BID_ELSEWHERE, /* this node cannot do it now; another may */
    BID_NO_ROOM,
    BID_NO_MEMORY
};

struct bid_result {
    enum bid_outcome outcome;
    uint8_t code; /* from tenure_build_failed() */
    const char *message;
};

/* The caller's, bytes included, and in use until `decided` or bid_cancel(). */
struct bid {
    enum bid_kind kind;
    struct name_id id;
    struct bytes name;      /* not for a takeover */
    uint64_t lineage;       /* not for a takeover */
    uint64_t replaces;      /* a takeover's: the stamp of the orphan */
    struct bytes recipe;    /* a spawn's */
    uint64_t retries_after; /* a spawn's: 0, or on a retry, just above the head that it first saw */
    uint8_t traits;         /* a spawn's */
    uint8_t rotation;       /* a spawn's: one more than the rotation that it advances, or 0 */
    void (*decided)(struct bid *bid, const struct bid_result *result);

    /* The node's. */
    struct tenure *tenure;
    struct list link;
    struct fresh_read read;
    bool has_read;
    bool has_held; /* the name, in any attempt so far */
};

/* `decided` runs in a later step. False if memory ran out. */
bool bid_place(struct node *node, struct bid *bid);

/* Undoes what has not been built yet. Safe on a bid that is zeroed or decided. */
void bid_cancel(struct bid *bid);

#endif
