/* The replicated registry of claims, and the rule that picks each name's head.
 *
 * Merging is commutative, associative and idempotent, and the head is a function of what has been
 * merged, so replicas that have seen the same claims agree on every name. */
#ifndef CRDT_REGISTRY_H
#define CRDT_REGISTRY_H

#include "crdt/log.h"

enum {
    EXPIRY_SLOTS = RETENTION_TICKS + 2
};

struct registry {
    const struct heap *heap;
    struct table names;
    struct claim *expiring[EXPIRY_SLOTS]; /* a wheel, turned by registry_tick() */
    struct claim *expired;                /* off the wheel, and about to be forgotten */
    uint32_t tick;
    size_t claim_count;
    size_t max_claims;
    size_t actor_count;       /* heads that are held or released */
    uint64_t highest_stamp;   /* ever merged, as a stamp or as `after` */
    uint64_t forgotten_stamp; /* the highest that has expired */

    /* A claim to the name, or the standing of a claim's owner, changed. `head` may be NULL. The
     * callee must not change the registry. */
    void (*changed)(void *context, struct name_id id, const struct claim *head);
    void *context;
};

/* The caller sets `changed` and `context`. False when memory runs out. */
bool registry_init(struct registry *registry, const struct heap *heap, uint64_t seed,
                   size_t max_claims);

/* Frees every claim, without callbacks. The caller initialises its logs again, or drops them. */
void registry_clear(struct registry *registry);
void registry_free(struct registry *registry);

/* ---- Reading ---- */

/* A name's rivals, in no order: every claim to it but those that are withdrawn, or stopped and
 * superseded. */
struct claim *registry_first(const struct registry *registry, struct name_id id);
struct claim *registry_next(const struct claim *claim);

struct claim *registry_head(const struct registry *registry, struct name_id id);
struct claim *registry_find(const struct registry *registry, struct name_id id,
                            const struct log *log, uint64_t stamp);

/* These take a head, or NULL. A taken name has an actor; an orphan's actor needs a new owner. */
bool claim_takes_name(const struct claim *head);
bool claim_is_orphan(const struct claim *head);

struct claim_record registry_record(const struct registry *registry, const struct claim *claim);

/* ---- Writing ---- */

/* Merges one version of a claim of `log`'s owner. False if it could not be: for lack of memory or
 * room, or because a partial copy of the log cannot tell whether the claim has ended. */
bool registry_merge(struct registry *registry, struct log *log, const struct claim_record *record);

/* The owner's own writes, each of which takes the log's next seq. The record's bytes may be those
 * of any claim. Both fail only for lack of memory or room, which a rewrite that keeps or drops
 * the body never needs. */
struct claim *registry_append(struct registry *registry, struct log *log,
                              const struct claim_record *record);
bool registry_rewrite(struct registry *registry, struct claim *claim,
                      const struct claim_record *record);

/* The two calls that touch many claims each leave the bulk of their work to a partner, which does
 * up to `budget` claims and returns whether more remain. So neither holds up the caller's loop. */

/* Takes effect at once on claim_takes_name() and claim_is_orphan(). Heads, retention and the
 * callback follow as the log is settled. */
void log_set_standing(struct log *log, enum owner_standing standing);
bool registry_settle(struct registry *registry, struct log *log, size_t budget);

/* Expires claims that ended RETENTION_TICKS ago. A claim is kept for two ticks at least, so that
 * with ticks a lease apart it outlasts its backing. */
void registry_tick(struct registry *registry);
bool registry_forget(struct registry *registry, size_t budget);

/* Lets go of the claims of an absent owner, to be forgotten two ticks from now. */
void registry_abandon(struct registry *registry, struct log *log);

#endif
