/* Epidemic dissemination: news of members and of their logs is pushed to a few random peers, who
 * push it on. What this misses, or what does not fit a datagram, anti-entropy repairs. */
#ifndef GOSSIP_RUMOURS_H
#define GOSSIP_RUMOURS_H

#include "gossip/members.h"

enum {
    RUMOURS_MAX = 32 /* past this, the most told is dropped */
};

struct rumour {
    uint64_t member;
    unsigned tellings_left;
};

struct rumours {
    struct rumour queue[RUMOURS_MAX];
    size_t count;
    bool has_fresh;   /* a rumour that has not been pushed at all */
    bool has_logs;    /* a log has grown since it was pushed */
    uint64_t paid_to; /* limits the rate of pushes */
    uint64_t next_push;
};

void rumours_spread(struct node *node, const struct member *member);
void rumours_note_log(struct node *node);

/* Adds rumours to the packet being built, while it still fits a datagram. */
void rumours_piggyback(struct node *node);

void rumours_step(struct node *node);

#endif
