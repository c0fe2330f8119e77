#include "tests/sim/stand_ins.h"

#include <sodium.h>
#include <string.h>

#include "base/random.h"
#include "base/wire.h"

enum {
    KEY_BYTES = 32,
    TAG_BYTES = 16
};

/* Declares the linker's two names for a function, with libsodium's own type. */
#define WRAP(function, name)                                                                       \
    __typeof__(function) real_##name __asm__("__real_" #function);                                 \
    __typeof__(function) wrapped_##name __asm__("__wrap_" #function)

static bool is_enabled;

void stand_ins_enable(bool enabled)
{
    is_enabled = enabled;
}

static uint64_t absorb(uint64_t hash, struct bytes bytes)
{
    size_t at = 0;
    for (; at + sizeof hash <= bytes.size; at += sizeof hash)
        hash = (hash << 23 | hash >> 41) * 5 + load_u64(bytes.data + at);
    for (; at < bytes.size; at++)
        hash = hash * 257 + bytes.data[at];
    return mix_u64(hash + bytes.size);
}

static uint64_t digest_context(const uint8_t *key, struct bytes nonce, struct bytes header)
{
    return absorb(absorb(absorb(0, (struct bytes){key, KEY_BYTES}), nonce), header);
}

static int seal(uint8_t *sealed, struct bytes body, uint64_t context)
{
    uint64_t tag = absorb(context, body);
    if (body.size > 0)
        memmove(sealed, body.data, body.size);
    store_u64(sealed + body.size, context);
    store_u64(sealed + body.size + sizeof context, tag);
    return 0;
}

static int unseal(uint8_t *body, struct bytes sealed, uint64_t context)
{
    if (sealed.size < TAG_BYTES)
        return -1;
    struct bytes content = {sealed.data, sealed.size - TAG_BYTES};
    const uint8_t *tag = content.data + content.size;
    if (load_u64(tag) != context || load_u64(tag + sizeof context) != absorb(context, content))
        return -1;
    memmove(body, content.data, content.size);
    return 0;
}

/* The library never asks for the output's length, so the stand-ins do not set it. */
#define WRAP_AEAD(aead)                                                                            \
    WRAP(crypto_aead_##aead##_encrypt, aead##_encrypt);                                            \
    int wrapped_##aead##_encrypt(                                                                  \
        unsigned char *out, unsigned long long *out_size, const unsigned char *in,                 \
        unsigned long long size, const unsigned char *header, unsigned long long header_size,      \
        const unsigned char *unused, const unsigned char *nonce, const unsigned char *key)         \
    {                                                                                              \
        if (!is_enabled)                                                                           \
            return real_##aead##_encrypt(out, out_size, in, size, header, header_size, unused,     \
                                         nonce, key);                                              \
        return seal(out, (struct bytes){in, (size_t)size}, CONTEXT(aead));                         \
    }                                                                                              \
    int wrapped_##aead##_decrypt(                                                                  \
        unsigned char *out, unsigned long long *out_size, unsigned char *unused,                   \
        const unsigned char *in, unsigned long long size, const unsigned char *header,             \
        unsigned long long header_size, const unsigned char *nonce, const unsigned char *key)      \
    {                                                                                              \
        if (!is_enabled)                                                                           \
            return real_##aead##_decrypt(out, out_size, unused, in, size, header, header_size,     \
                                         nonce, key);                                              \
        return unseal(out, (struct bytes){in, (size_t)size}, CONTEXT(aead));                       \
    }

#define CONTEXT(aead)                                                                              \
    digest_context(key, (struct bytes){nonce, crypto_aead_##aead##_NPUBBYTES},                     \
                   (struct bytes){header, (size_t)header_size})

WRAP(crypto_aead_xchacha20poly1305_ietf_decrypt, xchacha20poly1305_ietf_decrypt);
WRAP(crypto_aead_chacha20poly1305_ietf_decrypt, chacha20poly1305_ietf_decrypt);
WRAP_AEAD(xchacha20poly1305_ietf)
WRAP_AEAD(chacha20poly1305_ietf)

/* Links always use ChaCha20, so that a seed replays alike on every processor. */
WRAP(crypto_aead_aes256gcm_is_available, has_aes);
int wrapped_has_aes(void)
{
    return 0;
}

WRAP(crypto_scalarmult_base, public_key);
int wrapped_public_key(unsigned char *public_key, const unsigned char *secret)
{
    if (!is_enabled)
        return real_public_key(public_key, secret);
    memcpy(public_key, secret, KEY_BYTES);
    return 0;
}

WRAP(crypto_scalarmult, shared_key);
int wrapped_shared_key(unsigned char *shared, const unsigned char *secret,
                       const unsigned char *public_key)
{
    if (!is_enabled)
        return real_shared_key(shared, secret, public_key);
    for (size_t i = 0; i < KEY_BYTES; i++)
        shared[i] = secret[i] ^ public_key[i];
    return 0;
}
