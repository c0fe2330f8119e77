#include "gossip/frames/handshake.h"

#include <string.h>

/* The body of a hello. The rest is zero, and ignored. */
enum {
    AT_PUBLIC_KEY = 0,
    AT_SYSTEM = 32,
    AT_CIPHERS = 40,
    AT_PURPOSE = 41,
    AT_IS_IPV6 = 42,
    AT_PORT = 43,
    AT_IP = 45,
    BODY_SIZE = HELLO_SIZE - SEAL_OVERHEAD
};

void hello_seal(struct hello *hello, enum seal_kind kind, const struct ring_key *key,
                const struct introduction *self, const struct ephemeral *ephemeral)
{
    uint8_t body[BODY_SIZE] = {0};
    crypto_scalarmult_base(body + AT_PUBLIC_KEY, ephemeral->secret);
    store_u64(body + AT_SYSTEM, self->system);
    body[AT_CIPHERS] = (uint8_t)self->ciphers;
    body[AT_PURPOSE] = (uint8_t)self->purpose;
    body[AT_IS_IPV6] = self->address.is_ipv6;
    body[AT_PORT] = (uint8_t)self->address.port;
    body[AT_PORT + 1] = (uint8_t)(self->address.port >> 8);
    memcpy(body + AT_IP, self->address.ip, sizeof self->address.ip);
    seal_frame(hello->frame, key, kind, ephemeral->nonce, (struct bytes){body, sizeof body});
}

enum frame_verdict hello_open(const struct hello *hello, enum seal_kind kind,
                              const struct keyring *keyring, struct opened_hello *opened)
{
    if (hello->frame[0] != kind)
        return FRAME_MALFORMED;
    uint8_t body[BODY_SIZE];
    if (!open_frame(body, (struct bytes){hello->frame, HELLO_SIZE}, keyring, &opened->key))
        return FRAME_UNOPENABLE;
    if (body[AT_PURPOSE] > LINK_FOR_PROBE || body[AT_IS_IPV6] > 1)
        return FRAME_MALFORMED;
    memcpy(opened->public_key, body + AT_PUBLIC_KEY, KEY_SIZE);
    opened->peer = (struct introduction){
        .address = {.is_ipv6 = body[AT_IS_IPV6] != 0,
                    .port = (uint16_t)(body[AT_PORT] | body[AT_PORT + 1] << 8)},
        .system = load_u64(body + AT_SYSTEM),
        .ciphers = body[AT_CIPHERS],
        .purpose = (enum link_purpose)body[AT_PURPOSE]};
    memcpy(opened->peer.address.ip, body + AT_IP, opened->peer.address.is_ipv6 ? 16 : 4);
    return FRAME_ACCEPTED;
}

/* The key and the challenge of the side that sent `first`. */
static void derive_direction(struct record_stream *stream, uint8_t challenge[KEY_SIZE],
                             const struct exchange *exchange, const uint8_t shared[KEY_SIZE],
                             const struct hello *first)
{
    const struct hello *second =
        first == exchange->own_hello ? exchange->peer_hello : exchange->own_hello;
    uint8_t derived[2 * KEY_SIZE];
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, exchange->key->link, KEY_SIZE, sizeof derived);
    crypto_generichash_update(&hash, shared, KEY_SIZE);
    crypto_generichash_update(&hash, first->frame, HELLO_SIZE);
    crypto_generichash_update(&hash, second->frame, HELLO_SIZE);
    crypto_generichash_final(&hash, derived, sizeof derived);
    const enum cipher cipher = cipher_best(exchange->ciphers & exchange->opened->peer.ciphers);
    record_stream_init(stream, cipher, derived);
    memcpy(challenge, derived + KEY_SIZE, KEY_SIZE);
    sodium_memzero(derived, sizeof derived);
    sodium_memzero(&hash, sizeof hash);
}

bool link_keys_agree(struct link_keys *keys, const struct exchange *exchange)
{
    uint8_t shared[crypto_scalarmult_BYTES];
    if (crypto_scalarmult(shared, exchange->ephemeral->secret, exchange->opened->public_key) != 0)
        return false;
    derive_direction(&keys->sending, keys->own_challenge, exchange, shared, exchange->own_hello);
    derive_direction(&keys->receiving, keys->peer_challenge, exchange, shared,
                     exchange->peer_hello);
    sodium_memzero(shared, sizeof shared);
    return true;
}

static struct proofs prove(const uint8_t challenge[KEY_SIZE], const struct keyring *keyring)
{
    struct proofs proofs = {.count = keyring->count};
    for (unsigned i = 0; i < keyring->count; i++)
        crypto_generichash(proofs.proof[i], PROOF_SIZE, challenge, KEY_SIZE, keyring->keys[i].link,
                           KEY_SIZE);
    return proofs;
}

struct proofs proofs_make(const struct link_keys *keys, const struct keyring *keyring)
{
    return prove(keys->own_challenge, keyring);
}

bool proofs_match(const struct proofs *proofs, const struct link_keys *keys,
                  const struct keyring *keyring)
{
    const struct proofs expected = prove(keys->peer_challenge, keyring);
    for (unsigned i = 0; i < proofs->count; i++) {
        for (unsigned j = 0; j < expected.count; j++) {
            if (crypto_verify_16(proofs->proof[i], expected.proof[j]) == 0)
                return true;
        }
    }
    return false;
}
