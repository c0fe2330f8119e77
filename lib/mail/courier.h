/* A courier works one link: it packs frames into records, and hands arriving ones to routes,
 * inlets, calls and watches.
 *
 * A node sends its own mail only over links that it dialled, so two nodes never have to agree on a
 * link. Replies take any link to the asker. */
#ifndef LIB_MAIL_COURIER_H
#define LIB_MAIL_COURIER_H

#include "lib/mail/frame.h"
#include "lib/system/system.h"

struct courier {
    covey_system *system;
    struct link *link;
    struct writer record; /* being filled */
    size_t batch_bytes;   /* a record goes out early at this size */
    uint32_t awaited;     /* asks and replies in it */
    covey_ref last_sender_out;
    covey_ref last_sender_in;
    struct list due;  /* in the post's due couriers while there is something to flush */
    bool open;        /* the handshake is done */
    bool congested;   /* the link has no room */
    size_t overdraft; /* bytes given to it since */

    struct list all;
    struct table_entry entry;
    uint64_t peer; /* its system's id */
    struct address address;
    uint64_t serial;
    uint64_t peer_serial; /* from HELLO */
    bool dialled;
    bool welcomed; /* channels may be opened */
    bool parting;  /* no more may be, because the peer is leaving */
    bool lost;     /* as the directory last saw the peer */
    bool said_bye;
    bool ending;       /* it is closed at the end of the turn */
    bool replaced;     /* another system answered at the peer's address */
    const char *fault; /* why it ends; NULL if by agreement */
    uint64_t last_heard;
    struct letters early; /* frames from before it opened; `note` is the kind */

    struct list routes;
    struct list stalled_routes; /* that wait for the welcome, or for room */
    struct list inlets;
    struct list owing_inlets; /* that have credit to give */
    struct inlet *last_inlet;
    struct list calls; /* whose answers depend on this link */
    struct list writers;
    struct list watches;
    struct list proxies;
};

enum direction {
    DIALLED,
    EITHER_WAY
};

struct courier *courier_find(const covey_system *system, uint64_t peer, enum direction direction);

/* Each finds or dials a courier for this node's own mail, and gives NULL on failure.
 * Errors: NOT_FOUND if the system is lost, UNREACHABLE if it is unknown, NO_MEMORY. */
covey_status courier_reach(covey_system *system, uint64_t peer, struct courier **courier);
covey_status courier_dial(covey_system *system, uint64_t peer, const struct address *address,
                          struct courier **dialled);

/* None of these fails: a courier that runs out of memory breaks. */
void courier_send(struct courier *courier, enum frame_kind kind, uint32_t channel,
                  const struct letter *letter);
void courier_signal(struct courier *courier, enum frame_kind kind, uint32_t channel,
                    uint32_t number);
void courier_send_refs(struct courier *courier, enum frame_kind kind, covey_ref first,
                       covey_ref second);

/* Whether so much waits for a peer that has stopped reading that even replies must be refused. */
static inline bool courier_is_overdrawn(const struct courier *courier)
{
    return courier->overdraft > courier->system->limits.mailbox.max_bytes;
}

/* Has the end of the turn call courier_flush(). */
static inline void courier_mark_due(struct courier *courier)
{
    if (list_is_empty(&courier->due)) {
        list_append(&courier->system->post.due_couriers, &courier->due);
        system_wake(courier->system);
    }
}

/* Ends it at the end of the turn. `fault` must last; NULL means that the peer has agreed. */
void courier_break(struct courier *courier, const char *fault);

/* Says that nothing more will be sent. */
void courier_say_bye(struct courier *courier);

/* Sends the record, or frees the courier if it is ending. */
void courier_flush(struct courier *courier);

struct link_handler courier_link_handler(covey_system *system);

/* receive.c. False if the record breaks the protocol. */
bool courier_receive(struct courier *courier, struct bytes record);

#endif
