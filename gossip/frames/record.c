#include "gossip/frames/record.h"

#include <string.h>

#include "base/wire.h"

#ifdef crypto_aead_aegis128l_KEYBYTES /* libsodium 1.0.19 */
#define HAS_AEGIS 1
#else
#define HAS_AEGIS 0
#endif

enum {
    ALIGNMENT = 8,
    NONCE_MAX = 16,
    COST_PER_RECORD = 256
};

/* libsodium offers AES-GCM only with AES instructions, without which AEGIS too is slow. */
unsigned ciphers_available(void)
{
    unsigned ciphers = 1U << CIPHER_CHACHA20_POLY1305;
#ifndef COVEY_FORCE_CHACHA20
    if (crypto_aead_aes256gcm_is_available() != 0)
        ciphers |= 1U << CIPHER_AES_256_GCM | (HAS_AEGIS ? 1U << CIPHER_AEGIS_128L : 0);
#endif
    return ciphers;
}

enum cipher cipher_best(unsigned ciphers)
{
    unsigned best = CIPHER_COUNT - 1;
    while (best > CIPHER_CHACHA20_POLY1305 && (ciphers & 1U << best) == 0)
        best--;
    return (enum cipher)best;
}

void record_stream_init(struct record_stream *stream, enum cipher cipher,
                        const uint8_t key[KEY_SIZE])
{
    *stream = (struct record_stream){.cipher = cipher};
    memcpy(stream->key, key, KEY_SIZE);
    if (cipher == CIPHER_AES_256_GCM)
        crypto_aead_aes256gcm_beforenm(&stream->expanded, key);
}

static void advance(struct record_stream *stream, size_t body_size)
{
    stream->serial++;
    stream->spent += body_size + COST_PER_RECORD;
    if (stream->spent < RECORD_KEY_BUDGET)
        return;
    static const char label[] = "covey 1 next key";
    uint8_t key[KEY_SIZE];
    crypto_generichash(key, sizeof key, (const uint8_t *)label, sizeof label, stream->key,
                       KEY_SIZE);
    record_stream_init(stream, stream->cipher, key);
    sodium_memzero(key, sizeof key);
}

static size_t sealed_size(const struct record_stream *stream, size_t body_size)
{
    return body_size + (stream->cipher == CIPHER_AEGIS_128L ? 32 : 16);
}

static size_t padding(size_t body_size)
{
    return -body_size % ALIGNMENT;
}

size_t record_size(const struct record_stream *stream, size_t body_size)
{
    return RECORD_HEADER_SIZE + sealed_size(stream, body_size) + padding(body_size);
}

uint32_t record_body_size(const uint8_t header[RECORD_HEADER_SIZE])
{
    return load_u32(header);
}

uint32_t record_kind_of(const uint8_t header[RECORD_HEADER_SIZE])
{
    return load_u32(header + 4);
}

void record_seal(struct record_stream *stream, uint8_t *record, uint32_t kind, struct bytes body)
{
    store_u32(record, (uint32_t)body.size);
    store_u32(record + 4, kind);
    uint8_t nonce[NONCE_MAX] = {0};
    store_u64(nonce, stream->serial);
    uint8_t *sealed = record + RECORD_HEADER_SIZE;
    switch (stream->cipher) {
#if HAS_AEGIS
    case CIPHER_AEGIS_128L:
        crypto_aead_aegis128l_encrypt(sealed, NULL, body.data, body.size, record,
                                      RECORD_HEADER_SIZE, NULL, nonce, stream->key);
        break;
#endif
    case CIPHER_AES_256_GCM:
        crypto_aead_aes256gcm_encrypt_afternm(sealed, NULL, body.data, body.size, record,
                                              RECORD_HEADER_SIZE, NULL, nonce, &stream->expanded);
        break;
    default:
        crypto_aead_chacha20poly1305_ietf_encrypt(sealed, NULL, body.data, body.size, record,
                                                  RECORD_HEADER_SIZE, NULL, nonce, stream->key);
    }
    memset(sealed + sealed_size(stream, body.size), 0, padding(body.size));
    advance(stream, body.size);
}

static int decrypt(const struct record_stream *stream, uint8_t *record, size_t size)
{
    uint8_t nonce[NONCE_MAX] = {0};
    store_u64(nonce, stream->serial);
    uint8_t *body = record + RECORD_HEADER_SIZE;
    switch (stream->cipher) {
#if HAS_AEGIS
    case CIPHER_AEGIS_128L:
        return crypto_aead_aegis128l_decrypt(body, NULL, NULL, body, size, record,
                                             RECORD_HEADER_SIZE, nonce, stream->key);
#endif
    case CIPHER_AES_256_GCM:
        return crypto_aead_aes256gcm_decrypt_afternm(body, NULL, NULL, body, size, record,
                                                     RECORD_HEADER_SIZE, nonce, &stream->expanded);
    default:
        return crypto_aead_chacha20poly1305_ietf_decrypt(body, NULL, NULL, body, size, record,
                                                         RECORD_HEADER_SIZE, nonce, stream->key);
    }
}

bool record_open(struct record_stream *stream, uint8_t *record)
{
    const size_t body_size = record_body_size(record);
    const size_t size = sealed_size(stream, body_size);
    if (sodium_is_zero(record + RECORD_HEADER_SIZE + size, padding(body_size)) == 0 ||
        decrypt(stream, record, size) != 0)
        return false;
    advance(stream, body_size);
    return true;
}
