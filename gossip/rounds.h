/* The asking side of rounds: what this node has sent each witness, and what each has vouched for.
 *
 * A renewal goes out every quarter of a lease, to a bare majority first. A full round goes to a
 * witness whenever there is news for it and its last one has been answered, so changes batch
 * themselves under load. */
#ifndef GOSSIP_ROUNDS_H
#define GOSSIP_ROUNDS_H

#include "gossip/packet.h"

/* Each witness's latest word, by seat: as of the round begun at `asked_at`, it had this node's log
 * up to `whole` and backed every claim in it but those that it listed. */
struct vouchers {
    uint64_t asked_at[SEATS_MAX];
    uint64_t whole[SEATS_MAX];
};

struct exchange {
    uint64_t heard_at; /* any packet from the seat's address */
    uint64_t position; /* in this node's log */
    uint64_t version;  /* of this node's profile */
    uint64_t sent_at;  /* of the full round that awaits its answer, or 0 */
    uint64_t sent_news;
    uint64_t next_at; /* the earliest repeat */
    uint64_t pause;
    bool has_refused;
    bool is_silent; /* the last full round went unanswered */
};

struct rounds {
    struct vouchers held;    /* from any answer */
    struct vouchers pending; /* from full answers */
    uint64_t read_through[SEATS_MAX];
    struct exchange exchanges[SEATS_MAX];
    seat_set keeping_table;
    uint8_t by_age[SEATS_MAX]; /* the seated seats */

    uint64_t born_at; /* of this identity */
    uint64_t last_asked_at;
    uint64_t renewal_at; /* when the latest renewal began */
    uint64_t next_renewal;
    uint64_t retry_at;
    uint64_t wide_until; /* until then, renewals go to every witness */
    bool has_answers;    /* not yet counted */

    uint64_t quorum_from;  /* the start of the latest round that a quorum answered, or 0 */
    uint64_t succeeded_at; /* when that was learned */
    uint64_t steady_since; /* no gap between successes has been over half a lease since */
    uint64_t stamp_floor;  /* a witness may have forgotten claims up to here */
};

/* Forgets every answer, for a new identity. */
void rounds_reset(struct node *node);
void rounds_table_changed(struct node *node, const struct seat_table *previous);

/* Counts the answers that have come. Returns whether there were any. */
bool rounds_count(struct node *node);
void rounds_send(struct node *node);

/* Starts a renewal to every witness, now. */
void rounds_canvass(struct node *node);

void rounds_on_answer(struct node *node, const struct inbound *inbound, struct reader *body);
void rounds_note_heard(struct node *node, const struct member *sender);

/* The seats that have answered a round begun at or after `since`. */
seat_set rounds_answered_since(const struct vouchers *vouchers, uint64_t since);

/* The seats to which a member sends its renewals while all is well. */
seat_set rounds_preferred_by(const struct node *node, const struct member *member);

/* Whether this node's rounds have succeeded throughout the last lease. */
bool rounds_are_steady(const struct node *node);

/* How much of this node's log a quorum of `among` has recently said that it holds. */
uint64_t rounds_durable_seq(const struct node *node, seat_set among);

#endif
