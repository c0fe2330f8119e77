#include "gossip/frames/seal.h"

#include <sodium.h>
#include <string.h>

struct full_nonce {
    uint8_t bytes[crypto_aead_xchacha20poly1305_ietf_NPUBBYTES];
};

static struct full_nonce nonce_of(const uint8_t *frame)
{
    struct full_nonce nonce = {0};
    memcpy(nonce.bytes, frame + 1, SEAL_NONCE_SIZE);
    return nonce;
}

static const uint8_t *key_for(const uint8_t *frame, const struct ring_key *key)
{
    return frame[0] == SEALED_DIAL || frame[0] == SEALED_ANSWER ? key->hello : key->datagram;
}

void seal_frame(uint8_t *frame, const struct ring_key *key, enum seal_kind kind,
                const uint8_t nonce[SEAL_NONCE_SIZE], struct bytes body)
{
    frame[0] = (uint8_t)kind;
    memcpy(frame + 1, nonce, SEAL_NONCE_SIZE);
    const struct full_nonce full = nonce_of(frame);
    crypto_aead_xchacha20poly1305_ietf_encrypt(frame + SEAL_HEADER_SIZE, NULL, body.data, body.size,
                                               frame, 1, NULL, full.bytes, key_for(frame, key));
}

bool open_frame(uint8_t *body, struct bytes frame, const struct keyring *keyring, unsigned *key)
{
    const struct full_nonce nonce = nonce_of(frame.data);
    for (*key = 0; *key < keyring->count; ++*key) {
        if (crypto_aead_xchacha20poly1305_ietf_decrypt(
                body, NULL, NULL, frame.data + SEAL_HEADER_SIZE, frame.size - SEAL_HEADER_SIZE,
                frame.data, 1, nonce.bytes, key_for(frame.data, &keyring->keys[*key])) == 0)
            return true;
    }
    return false;
}
