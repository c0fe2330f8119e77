/* Failure detection: SWIM (Das, Gupta and Motivala, 2002) with the refinements of Lifeguard
 * (Dadgar, Phillips and Currey, 2018). Its verdict can be refuted, and steers placement and
 * routing. It never takes a name away, except in a cluster that keeps serving. */
#ifndef GOSSIP_SWIM_H
#define GOSSIP_SWIM_H

#include "gossip/packet.h"

enum {
    RELAYS_MAX = 8
};

/* A probe made on another member's behalf. */
struct relay {
    uint64_t asker; /* 0 if the slot is free */
    uint64_t asker_seq;
    uint64_t seq;
    uint64_t nack_at;
};

struct swim {
    uint64_t last_seq;
    uint64_t target; /* the member being probed, or 0 */
    uint64_t target_incarnation;
    uint64_t probe_seq;
    uint64_t indirect_at; /* NEVER once others have been asked */
    uint64_t period_end;
    unsigned nacks_missing;
    unsigned trouble; /* Lifeguard's local health: how much this node doubts itself */
    size_t cursor;
    uint64_t suspicion_due;
    uint64_t healed_at; /* when a dead or unknown member was last heard from */
    struct relay relays[RELAYS_MAX];
};

void swim_step(struct node *node);

/* Sends a ping whose answer is only wanted for what rides on it. */
void swim_greet(struct node *node, const struct address *address, const struct member *peer);

/* Merges what a peer believes of a member's health. Returns whether the member changed. */
bool swim_merge(struct node *node, struct member *member, enum swim_state state,
                uint64_t incarnation, uint32_t accuser);

void swim_note_healing(struct node *node);

void swim_on_ping(struct node *node, const struct inbound *inbound, struct reader *body);
void swim_on_ack(struct node *node, const struct inbound *inbound, struct reader *body);
void swim_on_ping_for(struct node *node, const struct inbound *inbound, struct reader *body);
void swim_on_nack(struct node *node, struct reader *body);

#endif
