/* One spawn, stop, resolve or down in flight.
 *
 *   requests.c  checks and opens calls
 *   calls.c     admits them, sends their errands and expires them
 *   attempts.c  decides what each does next
 *   refusals.c  puts failures into words */
#ifndef LIB_NAMES_CALL_H
#define LIB_NAMES_CALL_H

#include "lib/names/names.h"

enum name_call_kind {
    NAME_CALL_SPAWN,
    NAME_CALL_STOP,
    NAME_CALL_RESOLVE,
    NAME_CALL_DOWN
};

struct name_call {
    struct list link;
    struct list in_errands;
    struct table_entry by_number;
    struct directory *directory;
    struct directory_call caller;
    enum name_call_kind kind;
    covey_strategy strategy;
    bool is_admitted;
    bool wants_read; /* before anything else */
    bool has_sent_errand;
    bool has_result;
    uint8_t code;
    enum bid_outcome outcome;
    char *message;
    uint64_t patient_until; /* for a singleton that is between owners */
    uint64_t
        first_head; /* one above the head's stamp, when the first attempt that may have run began */
    uint64_t first_era; /* likewise, the era */
    uint64_t sent_at;
    struct ticket ticket;
    struct address target;
    struct fresh_read read;
    struct dismissal dismissal;
    struct bid bid;
    size_t size;
    uint8_t bytes[]; /* the name, then the recipe */
};

static inline bool wants_singleton(const struct name_call *call)
{
    return call->kind == NAME_CALL_SPAWN && (call->bid.traits & CLAIM_SINGLETON) != 0;
}

/* Whether an attempt whose outcome is unknown may have built the actor. */
static inline bool is_in_doubt(const struct name_call *call)
{
    return call->has_sent_errand || call->bid.has_held;
}

/* The member that runs a name, or NULL. */
static inline const struct member *owner_of(const struct claim *head)
{
    return claim_takes_name(head) && !claim_is_orphan(head) ? claim_owner(head) : NULL;
}

/* Queues a call with `size` bytes of its own. Leaves *opened alone on failure. */
covey_status name_call_open(struct directory *directory, enum name_call_kind kind, size_t size,
                            const struct directory_call *caller, struct name_call **opened,
                            struct error *error);

/* Takes a call off the ready list, by its next attempt or its end. */
void name_call_advance(struct name_call *call);

/* Ends the present attempt. */
void name_call_take_result(struct name_call *call, enum bid_outcome outcome, uint8_t code,
                           struct bytes message);
void name_call_on_decided(struct bid *bid, const struct bid_result *result);

/* Each of these tells the caller, and frees the call. */
void name_call_finish(struct name_call *call, covey_status status, const char *message);
void name_call_time_out(struct name_call *call);
void name_call_refuse_placement(struct name_call *call, struct bytes role);

covey_status explain_unreadiness(const struct directory *directory, struct error *error);
covey_status explain_result(const struct name_call *call, struct error *error);

#endif
