/* How a link gets its keys: an X25519 exchange inside two sealed hellos.
 *
 * A hello can be replayed, so neither side trusts the other before its first record. That record
 * holds proofs: one for each key of the sender's ring, good on this link alone. They are sent
 * again when the ring changes, and the link lasts while the two rings share a key. */
#ifndef GOSSIP_FRAMES_HANDSHAKE_H
#define GOSSIP_FRAMES_HANDSHAKE_H

#include "base/address.h"
#include "gossip/frames/record.h"
#include "gossip/frames/seal.h"

enum {
    HELLO_SIZE = 128,
    PROOF_SIZE = 16
};

enum link_purpose {
    LINK_FOR_MAIL,
    LINK_FOR_PACKETS,
    LINK_FOR_PROBE /* only shows that the path works */
};

/* What one side says of itself. The dialler's purpose counts. */
struct introduction {
    struct address address;
    uint64_t system;
    unsigned ciphers;
    enum link_purpose purpose;
};

/* Fill it with random bytes for each link, and wipe it after use. */
struct ephemeral {
    uint8_t secret[KEY_SIZE];
    uint8_t nonce[SEAL_NONCE_SIZE];
};

struct hello {
    uint8_t frame[HELLO_SIZE];
};

struct opened_hello {
    struct introduction peer;
    uint8_t public_key[KEY_SIZE];
    unsigned key; /* in the ring */
};

struct proofs {
    uint8_t proof[KEYRING_MAX][PROOF_SIZE];
    unsigned count;
};

struct link_keys {
    struct record_stream sending;
    struct record_stream receiving;
    uint8_t own_challenge[KEY_SIZE];
    uint8_t peer_challenge[KEY_SIZE];
};

/* `kind` is SEALED_DIAL or SEALED_ANSWER. */
void hello_seal(struct hello *hello, enum seal_kind kind, const struct ring_key *key,
                const struct introduction *self, const struct ephemeral *ephemeral);

enum frame_verdict hello_open(const struct hello *hello, enum seal_kind kind,
                              const struct keyring *keyring, struct opened_hello *opened);

struct exchange {
    const struct hello *own_hello;
    const struct hello *peer_hello;
    const struct ephemeral *ephemeral;
    const struct opened_hello *opened; /* the peer's */
    const struct ring_key *key;        /* that opened it */
    unsigned ciphers;                  /* this side's */
};

/* False if the peer's public key is weak. */
bool link_keys_agree(struct link_keys *keys, const struct exchange *exchange);

struct proofs proofs_make(const struct link_keys *keys, const struct keyring *keyring);

/* Whether any of the peer's proofs was made with a key of this ring. */
bool proofs_match(const struct proofs *proofs, const struct link_keys *keys,
                  const struct keyring *keyring);

#endif
