/* The inside of tenures.
 *
 *   tenures.c   reviews those that need attention
 *   phases.c    moves one on, from a held claim to its end
 *   claiming.c  moves one on until its claim is held
 *   leases.c    counts what the witnesses have vouched for
 *   tenure.c    takes the runner's word, and ends a tenure */
#ifndef GOSSIP_TENURES_H
#define GOSSIP_TENURES_H

#include "gossip/bid.h"
#include "gossip/members.h"
#include "gossip/tenure.h"

enum tenure_phase {
    PHASE_WAITING,    /* for a quorum, a rival's outcome or a fresh read */
    PHASE_PENDING,    /* for a quorum to back the pending claim */
    PHASE_CONFIRMING, /* for a quorum to back the held claim */
    PHASE_STARTING,
    PHASE_RUNNING,
    PHASE_HALTING,
    PHASE_STOPPING /* for a quorum to have the stopped claim */
};

struct tenure {
    struct list link;
    struct list bids; /* the first is the one that it claims for */
    struct node *node;
    struct name_id id;
    struct claim *claim;    /* NULL while waiting or stopping, and after an eviction */
    struct claim *previous; /* the held claim that a rebuild replaces */
    void *user;
    char *failure;

    uint64_t needed_seq;  /* a witness speaks for the claim once it has the log up to here */
    uint64_t lease_from;  /* the start of the round that last leased it, unless it is settled */
    uint64_t unsaved_seq; /* of a checkpoint that no quorum has yet, or 0 */
    uint64_t concede_at;  /* while its claim is not the head */
    seat_set refused_by;

    enum tenure_phase phase;
    enum tenure_fate fate;
    uint8_t failure_code;
    bool is_spawn : 1;   /* of a new lineage that has not started yet */
    bool is_known : 1;   /* to the runner, who is owed `ended` */
    bool is_settled : 1; /* shares the common lease, and needs no attention */
    bool is_suspended : 1;
    bool is_evicted : 1;
    bool has_started : 1; /* these three are the runner's word, not yet acted on */
    bool has_halted : 1;
    bool has_failed : 1;
};

/* One lease covers all settled tenures, so a renewal costs the same for any number of them. */
struct tenures {
    struct list watched;
    struct list settled;
    size_t count;
    size_t evicted_count;
    uint64_t common_from;
    uint64_t common_seq; /* the highest needed_seq among the settled */
    uint64_t next_review;
    bool needs_review;

    /* As of the last review. */
    uint64_t oldest_lease; /* NEVER if none needs renewing */
    size_t waiting_count;  /* tenures that wait for witnesses */
    bool watches_rivals;
    bool cites_members;
};

/* ---- tenures.c ---- */

void tenures_init(struct tenures *tenures);
void tenures_review(struct node *node, bool has_answers);

/* Has every tenure looked at again. */
void tenures_wake_all(struct node *node);

/* This node's identity is gone: its claims are no longer its own. */
void tenures_evict(struct node *node);

/* Frees every tenure, without callbacks. */
void tenures_free(struct node *node);

void tenures_note_change(struct node *node, struct name_id id);

void tenure_touch(struct tenure *tenure);

static inline bool tenure_has_instance(const struct tenure *tenure)
{
    return tenure->phase == PHASE_STARTING || tenure->phase == PHASE_RUNNING ||
           tenure->phase == PHASE_HALTING;
}

/* ---- tenure.c ---- */

void tenure_destroy(struct tenure *tenure);
void tenure_decide_bids(struct tenure *tenure, enum bid_outcome for_starts,
                        enum bid_outcome for_stops);

/* Withdraws a pending claim, and leaves a held one for whoever takes over from this node. */
void tenure_drop_claims(struct tenure *tenure);

/* Tells the runner and the remaining bids, and frees the tenure. It must have no claim. */
void tenure_finish(struct tenure *tenure, enum bid_outcome outcome);

/* Writes the claim as stopped, and waits for a quorum to have that if anyone cares. */
void tenure_stop(struct tenure *tenure);

/* Rewrites a claim in a final state, which cannot fail, and lets go of it. */
void tenure_close_claim(struct node *node, struct claim **claim, enum claim_state state);

/* ---- claiming.c ---- */

/* Moves a waiting or pending tenure on. Returns false if that freed it. */
bool claiming_step(struct tenure *tenure, bool is_backed);

void bid_decide(struct bid *bid, const struct bid_result *result);

static inline struct bid *bid_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct bid, link);
}

static inline struct tenure *tenure_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct tenure, link);
}

/* ---- leases.c ---- */

/* Tenures that were written together have the same backers, so one count serves them all. */
struct tally {
    const struct vouchers *vouchers;
    seat_set backers;
    uint64_t round; /* valid if `is_counted` */
    bool is_counted;
};

/* The start of the latest round in which a quorum backed the claim, or 0 if that is too long ago.
 */
uint64_t tally_backing(struct tally *tally, const struct tenure *tenure);

void tenures_note_refusals(struct node *node, size_t seat, struct bytes refused, bool for_held,
                           bool for_pending);

/* Renews the common lease; if it has run out, unsettles every tenure. */
void leases_renew_common(struct node *node);

/* Lets a tenure share the common lease, if that is as long as its own. */
void leases_settle(struct tenure *tenure);

uint64_t lease_serve_until(const struct node *node, uint64_t from);

/* ---- phases.c ---- */

/* What one review has counted, for all tenures. */
struct review {
    struct tally held;
    struct tally pending;
    uint64_t durable_seq;
};

/* Returns false if it freed the tenure. `unreviewed` has the watched ones that are still to come.
 */
bool tenure_step(struct tenure *tenure, struct review *review, const struct list *unreviewed);

#endif
