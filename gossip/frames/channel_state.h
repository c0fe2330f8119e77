/* What the two halves of channels.h share. */
#ifndef GOSSIP_FRAMES_CHANNEL_STATE_H
#define GOSSIP_FRAMES_CHANNEL_STATE_H

#include "base/list.h"
#include "base/table.h"
#include "gossip/frames/channels.h"
#include "gossip/frames/greeting.h"

enum {
    /* A packet's nonce */
    NONCE_CHANNEL = 0,
    NONCE_COOKIE = 8,
    NONCE_SERIAL = 16,

    /* A sender forgets an idle channel long before its receiver does, so no packet is lost. */
    OUTBOUND_IDLE_LEASES = 300,
    INBOUND_IDLE_LEASES = 2 * OUTBOUND_IDLE_LEASES
};

/* Channels in order of last use. */
struct recency {
    struct list entries;
    size_t count;
};

struct recency_entry {
    struct list entry;
    struct recency *list;
    uint64_t used_at;
};

struct channels {
    struct channel_options options;
    uint64_t draws;
    struct writer greeting;

    struct table outbound_by_address;
    struct table outbound_by_id;
    struct recency outbound;
    struct list waiting; /* outbound channels that hold packets, the soonest to greet first */
    size_t held_bytes;

    /* Anyone with a recording can fill `offered`, so it never pushes out a channel in use. */
    struct table inbound_by_id;
    struct recency offered;
    struct recency inbound;
};

void recency_touch(struct recency *list, struct recency_entry *entry, uint64_t now);
void recency_remove(struct recency_entry *entry);
struct recency_entry *recency_oldest(const struct recency *list);

/* When the oldest entry will have been idle for `idle`, or NEVER. */
uint64_t recency_expiry(const struct recency *list, uint64_t idle);

/* Unpredictable, and never 0. */
uint64_t channels_draw(struct channels *channels);

/* Fills in the sender. */
void transmit_greeting(struct channels *channels, const struct address *to, unsigned key,
                       struct greeting *greeting);

/* A request to add to a reply to `peer`; none if memory ran out. */
struct postmark outbound_request(struct channels *channels, uint64_t now,
                                 const struct address *peer);

/* False if the offer answers nothing recent. */
bool outbound_take_offer(struct channels *channels, uint64_t now, const struct greeting *greeting);

/* A packet came from `peer`, so it is not silent, and can open what is sealed under `key`. */
void outbound_heard(struct channels *channels, const struct address *peer, unsigned key);

void outbound_step(struct channels *channels, uint64_t now);
uint64_t outbound_deadline(const struct channels *channels);

/* Forgets the channels that have been idle for too long by `now`; with NEVER, all of them. */
void outbound_expire(struct channels *channels, uint64_t now);
void inbound_expire(struct channels *channels, uint64_t now);

#endif
