/* Anti-entropy. Peers compare summaries, and the one that may lack something pulls it, in chunks,
 * from its position in each log. Pulling is also how a joiner syncs, and how a witness catches up
 * after a restart or during a change of seats. */
#ifndef GOSSIP_SYNC_H
#define GOSSIP_SYNC_H

#include "gossip/packet.h"

/* One pull at a time, which goes on until the peer has nothing more. */
struct pull {
    uint64_t peer; /* 0 if there is none */
    uint64_t first_number;
    uint64_t number;
    uint64_t retry_at;
    uint64_t advances; /* sync.advances at the last request */
    unsigned failures;
    bool has_rewound;
};

struct sync {
    struct pull pull;
    uint64_t last_number;
    uint64_t advances; /* deltas that moved a log on */
    uint64_t wanted;   /* a peer whose summary differs, or 0 */
    uint64_t next_pull;
    uint64_t next_catch_up;

    uint64_t booted_at;
    uint64_t progress_at;
    seat_set visited; /* pulled from since the boot wait ended */
    seat_set intact;  /* pulled from under the present table, while they were serving */
    bool is_serving;  /* past the boot wait and its catch-up: it may answer rounds */
    bool has_heard_of_past;
    bool is_informed; /* has pulled from a serving witness since it first had a quorum */
};

/* Starts the boot wait, as after a restart. */
void sync_boot(struct node *node);
void sync_table_changed(struct node *node, const struct seat_table *previous);
void sync_step(struct node *node);

/* A node that has not joined yet learns that its cluster was running before it. It may have been a
 * witness there, so its boot wait and catch-up count afresh. */
void sync_catch_up_again(struct node *node);

/* Whether this witness has all that a quorum had when the open changes of seats began. */
bool sync_is_caught_up(const struct node *node);

/* Whether the replica is complete enough for the node to be ready. */
bool sync_is_complete(const struct node *node);

void write_summary(struct writer *writer, const struct node *node);
void sync_read_summary(struct node *node, const struct member *peer, struct reader *body);
void sync_note_gap(struct node *node, const struct member *peer);

void sync_on_pull(struct node *node, const struct inbound *inbound, struct reader *body);
void sync_on_pulled(struct node *node, const struct inbound *inbound, struct reader *body);

#endif
