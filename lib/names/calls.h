/* The caller's side of spawn, stop, resolve and down: find the member that should act, send it an
 * errand or bid here, and try again elsewhere if that member departs. */
#ifndef LIB_NAMES_CALLS_H
#define LIB_NAMES_CALLS_H

#include "gossip/bid.h"
#include "gossip/packet.h"

struct directory;

/* A call is on one of these lists, by what it waits for. */
struct calls {
    struct list queued; /* for room among those under way, or for this node to be ready */
    struct list paused; /* for a short while */
    struct list unsent;
    struct list busy;    /* for a read, a bid or an errand */
    struct list ready;   /* for nothing */
    struct list errands; /* those that have one, by its number, through another link */
    struct table by_number;
    struct writer recipe; /* scratch */
    size_t count;
    size_t admitted; /* not queued */
    size_t admitted_bytes;
    uint64_t last_number;
    uint64_t earliest_deadline;
    uint64_t resume_at;
    uint64_t resend_at;
    uint64_t view_number;
};

bool calls_init(struct directory *directory);

/* Ends every call with SHUTTING_DOWN. */
void calls_free(struct directory *directory);
void calls_step(struct directory *directory);

void calls_on_outcome(struct directory *directory, const struct inbound *inbound,
                      struct reader *body);

/* The context of the call that made a bid, or NULL if it was made for another node. */
void *calls_context_of(const struct bid *bid);

#endif
