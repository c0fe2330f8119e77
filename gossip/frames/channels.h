/* Datagrams that are delivered at most once, across restarts and without a wall clock.
 *
 * A channel runs one way. Its sender picks the id and numbers the datagrams. Its receiver picks a
 * random cookie, which every packet must carry, and keeps a window of numbers for exactly as long
 * as that cookie is good. A receiver that has forgotten a channel offers a new cookie, so nothing
 * that was recorded earlier is accepted. docs/wire.md has the rules.
 *
 * No I/O and no clock. The hooks may call channels_send(), and no other call of this header. */
#ifndef GOSSIP_FRAMES_CHANNELS_H
#define GOSSIP_FRAMES_CHANNELS_H

#include "base/address.h"
#include "gossip/frames/seal.h"

struct channels;

struct channel_hooks {
    void (*transmit)(void *context, const struct address *to, struct bytes datagram);

    /* `from` is the sender's advertised address. Only inside channels_receive(). */
    void (*deliver)(void *context, const struct address *from, struct bytes packet);

    /* The node at `dialled` answered a greeting, and advertises `actual`. */
    void (*answered)(void *context, const struct address *dialled, const struct address *actual);

    /* Greetings to this address have gone unanswered for a while. */
    void (*silent)(void *context, const struct address *address);
    void *context;
};

enum {
    CHANNELS_SEED_SIZE = 16
};

struct channel_options {
    const struct heap *heap;
    const struct keyring *keyring; /* borrowed; see channels_keys_changed() */
    const uint64_t *lease;         /* borrowed; every timer scales with it */
    struct channel_hooks hooks;
    struct address address;
    size_t max_channels;              /* each way; past it the least recently used is forgotten */
    size_t max_held_bytes;            /* of packets that wait for a cookie */
    uint8_t seed[CHANNELS_SEED_SIZE]; /* secret, and new at every start */
};

/* NULL when memory runs out. */
struct channels *channels_open(const struct channel_options *options);
void channels_free(struct channels *channels);

/* `packet` has at most PACKET_DATAGRAM_MAX bytes. False if it could be neither sent nor held. */
bool channels_send(struct channels *channels, uint64_t now, const struct address *to,
                   struct bytes packet);

/* Finds out whether a node is at `to`, and which, through the `answered` hook. */
void channels_greet(struct channels *channels, uint64_t now, const struct address *to);

enum frame_verdict channels_receive(struct channels *channels, uint64_t now,
                                    const struct address *source, struct bytes datagram);

/* Returns when to call it next. Sending and receiving can bring that forward. */
uint64_t channels_step(struct channels *channels, uint64_t now);
uint64_t channels_deadline(const struct channels *channels);

/* The ring's first key, unless the peer is known to hold only another. */
unsigned channels_key_for(const struct channels *channels, const struct address *peer);

/* Call it after every change to the keyring. */
void channels_keys_changed(struct channels *channels);

/* Appends `packet` as a blob, or leaves `held` as it was and returns false. */
bool hold_packet(struct writer *held, struct bytes packet);

/* Spreads an address over 64 bits, as the key of a table. */
uint64_t address_key(const struct address *address);

#endif
