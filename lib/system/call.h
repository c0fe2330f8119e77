/* A call in flight: anything that will end in one covey_callback.
 *
 * Ending a call only records its result. The callback runs later in a turn: in its owner's, if the
 * call was made by an actor. */
#ifndef LIB_SYSTEM_CALL_H
#define LIB_SYSTEM_CALL_H

#include "lib/system/system.h"

enum call_kind {
    CALL_PLAIN,
    CALL_SAVE,
    CALL_ASK,
    CALL_REQUEST
};

enum {
    CALL_INLINE_BYTES = 128
};

struct call {
    struct list link;  /* in its owner's open calls, and then in a list of due ones */
    struct list place; /* in the list of whatever it waits for, if that keeps one */
    struct alarm timeout;
    uint64_t id; /* 0 once it has ended */
    covey_actor *owner;
    covey_callback *done;
    void *context;
    enum call_kind kind;
    uint64_t serial; /* of a save */

    covey_status status;
    covey_ref ref;
    bool has_node;
    struct address node;
    uint32_t tag;
    uint32_t size;
    void *data; /* the reply, or the text of the failure */
    _Alignas(8) uint8_t inline_data[CALL_INLINE_BYTES];
};

/* `owner` may be NULL. Errors: SHUTTING_DOWN, REFUSED, LIMIT_REACHED, NO_MEMORY. */
covey_status call_open(covey_system *system, covey_actor *owner, enum call_kind kind,
                       covey_callback *done, void *context, struct call **opened);
void call_set_deadline(covey_system *system, struct call *call, uint64_t deadline);

/* Takes back a call whose public function is about to return an error. */
void call_discard(covey_system *system, struct call *call);

static inline struct call *call_find(const covey_system *system, uint64_t id)
{
    return slots_find(&system->calls, id);
}

static inline struct call *call_at_place(struct list *place)
{
    return CONTAINER_OF(place, struct call, place);
}

/* `body` is the reply if `status` is COVEY_OK, and otherwise the cause, with no NUL. */
void call_end_with(covey_system *system, struct call *call, covey_status status,
                   const covey_payload *body);
void call_end(covey_system *system, struct call *call, covey_status status, const char *cause);

/* Ends every call whose `place` is in `places`. */
void calls_end_at(covey_system *system, struct list *places, covey_status status,
                  const char *cause);
void calls_end_all(covey_system *system);

/* Runs callbacks from `due` while the turn has budget and the clock is before `until`. */
void calls_run_due(covey_system *system, struct list *due, uint64_t until);

/* Runs every callback of the current actor now. Open calls are cancelled, and so are those that
 * have ended unless `keep_results`. */
void calls_cancel_owned(covey_actor *owner, bool keep_results);

void calls_free_spares(covey_system *system);

#endif
