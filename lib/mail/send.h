/* Sending: into a mailbox here, to a route for anywhere else, or to a call that waits for a reply.
 */
#ifndef LIB_MAIL_SEND_H
#define LIB_MAIL_SEND_H

#include "lib/actors/actor.h"

#define LATE_REPLY "the asker has its answer already, or has given up"

enum admission {
    WITHIN_LIMITS,
    PAST_LIMITS /* for mail that was accepted earlier, and is bounded elsewhere */
};

/* On success the letter's release is Covey's business. */
covey_status mail_send(covey_system *system, covey_ref target, const struct letter *letter,
                       enum admission admission);

/* For mail that will come later, past the limits. Errors: MAILBOX_FULL. */
covey_status mail_check_room(covey_system *system, covey_ref target);

/* Makes a dead letter of it, and fails its asker. It is not released. */
void mail_drop(covey_system *system, covey_ref target, const struct letter *letter,
               covey_status status, const char *cause);

/* Drops and releases the first letter of a queue. */
void mail_drop_first(covey_system *system, covey_ref target, struct letters *letters,
                     covey_status status, const char *cause);

void mail_refuse_reply(covey_system *system, covey_ref reply, covey_status status,
                       const char *cause);

/* Ends the call that a reply handle of this system stands for. False if it has already ended. */
bool mail_settle(covey_system *system, covey_ref reply, covey_status status,
                 const covey_payload *body);

/* Empties the mailbox of an actor that has ended: back to its senders if the name is moving, and
 * otherwise into dead letters. */
void mail_dispose(covey_system *system, covey_ref target, struct letters *mail, bool moving);

/* Whether a handle that means no actor here might mean one elsewhere. */
static inline bool mail_may_leave(const covey_system *system, covey_ref target)
{
    if (system->directory == NULL || system->stage >= STAGE_CLOSING || ref_is_nobody(target))
        return false;
    return ref_is_routed(target) ||
           (target.opaque[0] == ref_system(target) && ref_system(target) != system->id);
}

/* Each records a common cause and returns its status. */
covey_status mail_no_such_actor(covey_system *system);
covey_status mail_refuse_full(covey_system *system);

/* Heeds no limit. False if memory ran out. */
__attribute__((always_inline)) static inline bool mailbox_push(covey_actor *actor,
                                                               const struct letter *letter)
{
    if (!letters_push(&actor->mailbox, &actor->system->chunks, letter))
        return false;
    actor_schedule(actor);
    return true;
}

/* Tells waiting senders once a congested mailbox is down to half. */
void mailbox_note_progress(covey_actor *actor);

static inline uint64_t backlog_bytes(const struct letters *letters)
{
    return letters->bytes + (uint64_t)letters->length * sizeof(struct envelope);
}

/* For a queue that limits.route_bytes bounds. */
static inline bool is_backlog_full(const covey_system *system, const struct letters *letters,
                                   uint32_t size)
{
    return letters->length != 0 && backlog_bytes(letters) + size > system->limits.route_bytes;
}

/* Whether a caller may send this. Any thread may ask. */
static inline covey_status payload_status(const covey_system *system, uint32_t tag,
                                          const void *data, size_t size)
{
    if (tag >= COVEY_TAG_RESERVED || (data == NULL && size != 0))
        return COVEY_INVALID_ARGUMENT;
    return size > system->limits.message_bytes ? COVEY_TOO_LARGE : COVEY_OK;
}

/* The same, and records the cause. */
covey_status check_payload(covey_system *system, uint32_t tag, const void *data, size_t size);

const covey_payload *payload_or_empty(const covey_payload *payload);

#endif
