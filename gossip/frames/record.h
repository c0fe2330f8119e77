/* The records of a link: a header in the clear, a sealed body, and padding to 8 bytes. */
#ifndef GOSSIP_FRAMES_RECORD_H
#define GOSSIP_FRAMES_RECORD_H

#include <sodium.h>

#include "gossip/frames/keyring.h"

/* Slowest first. The numbers cross the wire. */
enum cipher {
    CIPHER_CHACHA20_POLY1305,
    CIPHER_AES_256_GCM,
    CIPHER_AEGIS_128L,
    CIPHER_COUNT
};

/* One bit for each cipher that is worth using on this machine. */
unsigned ciphers_available(void);

/* The fastest in a set. ChaCha20-Poly1305 belongs to every set. */
enum cipher cipher_best(unsigned ciphers);

enum record_kind {
    RECORD_DATA,
    RECORD_PROOFS,
    RECORD_RECEIPT,
    RECORD_GOODBYE
};

enum {
    RECORD_HEADER_SIZE = 8
};

/* A key gives way to the next after this much use: far inside each cipher's limits. */
#define RECORD_KEY_BUDGET (UINT64_C(1) << 32)

/* One direction of a link. Wipe it after use. */
struct record_stream {
    crypto_aead_aes256gcm_state expanded;
    uint8_t key[KEY_SIZE];
    uint64_t serial;
    uint64_t spent;
    enum cipher cipher;
};

void record_stream_init(struct record_stream *stream, enum cipher cipher,
                        const uint8_t key[KEY_SIZE]);

/* `body_size` is under 2^31. */
size_t record_size(const struct record_stream *stream, size_t body_size);

/* What a header claims. Neither is authentic until the record has opened. */
uint32_t record_body_size(const uint8_t header[RECORD_HEADER_SIZE]);
uint32_t record_kind_of(const uint8_t header[RECORD_HEADER_SIZE]);

/* Writes record_size() bytes. */
void record_seal(struct record_stream *stream, uint8_t *record, uint32_t kind, struct bytes body);

/* Decrypts a whole record where it lies. After a failure the stream is useless. */
bool record_open(struct record_stream *stream, uint8_t *record);

#endif
