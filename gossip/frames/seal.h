/* The envelope of datagrams and link hellos: a kind, a nonce, then XChaCha20-Poly1305 under a key
 * of the ring. It proves who may have written a frame, but not when. */
#ifndef GOSSIP_FRAMES_SEAL_H
#define GOSSIP_FRAMES_SEAL_H

#include "gossip/frames/keyring.h"

enum {
    SEAL_NONCE_SIZE = 20,
    SEAL_HEADER_SIZE = 1 + SEAL_NONCE_SIZE,
    SEAL_OVERHEAD = SEAL_HEADER_SIZE + 16
};

/* A frame's first byte. The high half is the wire's version. */
enum seal_kind {
    SEALED_PACKET = 0x10,
    SEALED_PACKET_SOLE_KEY = 0x11, /* from a node whose ring holds one key */
    SEALED_GREETING = 0x12,
    SEALED_DIAL = 0x13,
    SEALED_ANSWER = 0x14
};

enum frame_verdict {
    FRAME_ACCEPTED,
    FRAME_MALFORMED,
    FRAME_UNOPENABLE, /* another key or cluster name, or changed on the way */
    FRAME_REPLAYED,
    FRAME_STALE, /* meant for a channel that has ended; the sender is offered a new one */
    FRAME_NO_MEMORY,
    FRAME_VERDICTS
};

/* Writes SEAL_OVERHEAD + body.size bytes. The nonce must never repeat under one key. */
void seal_frame(uint8_t *frame, const struct ring_key *key, enum seal_kind kind,
                const uint8_t nonce[SEAL_NONCE_SIZE], struct bytes body);

/* `frame` has at least SEAL_OVERHEAD bytes, and `body` gets that many fewer. Sets *key to the
 * position of the key that opened it. */
bool open_frame(uint8_t *body, struct bytes frame, const struct keyring *keyring, unsigned *key);

#endif
