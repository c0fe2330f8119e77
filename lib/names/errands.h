/* An errand is a bid that one node makes for another: a spawn where a strategy pointed, or a stop
 * where the actor runs. The caller repeats it until it hears the outcome; this side remembers each
 * errand until the caller has moved past it, so that none runs twice. */
#ifndef LIB_NAMES_ERRANDS_H
#define LIB_NAMES_ERRANDS_H

#include "gossip/bid.h"
#include "gossip/packet.h"

struct directory;

struct errands {
    struct table by_number; /* keyed by client and number */
    struct list clients;
    struct list unreported; /* decided, with the outcome still to send */
    uint64_t next_sweep;
};

struct errand_header {
    uint64_t member; /* void under any other identity, as the caller will have turned elsewhere */
    uint64_t number;
    uint64_t floor; /* the caller has no open errand below this */
    uint64_t timeout_ms;
};

bool errands_init(struct directory *directory);
void errands_free(struct directory *directory);
void errands_step(struct directory *directory);

void errands_on_request(struct directory *directory, const struct inbound *inbound,
                        struct reader *body);

/* The caller's side of the format. */
void packet_add_errand(struct node *node, const struct errand_header *header,
                       const struct bid *bid);

/* Why this node would not spawn the recipe, as a result; BID_DONE if it would. */
struct bid_result errands_vet(struct directory *directory, const struct bid *bid);

#endif
