/* A graceful leave. The seat is vacated first, with the actors still running; then they halt, and
 * the node says that it has left, so that their successors need not wait for a lease. */
#ifndef GOSSIP_DEPARTURE_H
#define GOSSIP_DEPARTURE_H

#include <stdint.h>

struct node;

enum departure_stage {
    STAYING,
    LEAVE_WANTED,
    DRAINING, /* long enough to hear whether everyone else is leaving too */
    VACATING,
    HALTING,
    FLUSHING, /* until a quorum has the last checkpoints and stops */
    ANNOUNCING,
    LEFT
};

struct departure {
    enum departure_stage stage;
    uint64_t deadline; /* of this stage */
    uint64_t next_canvass;
    unsigned announcements;
};

void departure_step(struct node *node);

#endif
