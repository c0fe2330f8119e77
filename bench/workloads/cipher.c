/* The ceiling on large remote messages: libsodium's own rate, with no Covey and no socket. */
#include "bench/os.h"
#include "bench/workloads/workloads.h"

#include <err.h>
#include <sodium.h>
#include <stdlib.h>

enum {
    SECRET_SIZE = 32, /* enough for the key, the nonce or the tag of each cipher */
    MESSAGES_PER_ROUND = 16
};

struct cipher {
    const char *name;
    int (*seal)(unsigned char *sealed, unsigned long long *sealed_size, const unsigned char *plain,
                unsigned long long size, const unsigned char *extra, unsigned long long extra_size,
                const unsigned char *unused, const unsigned char *nonce, const unsigned char *key);
    int (*open)(unsigned char *plain, unsigned long long *size, unsigned char *unused,
                const unsigned char *sealed, unsigned long long sealed_size,
                const unsigned char *extra, unsigned long long extra_size,
                const unsigned char *nonce, const unsigned char *key);
};

/* The choice that the library makes for a link. */
static struct cipher link_cipher(void)
{
#ifndef COVEY_FORCE_CHACHA20
    if (crypto_aead_aes256gcm_is_available())
#ifdef crypto_aead_aegis128l_KEYBYTES
        return (struct cipher){"AEGIS-128L", crypto_aead_aegis128l_encrypt,
                               crypto_aead_aegis128l_decrypt};
#else
        return (struct cipher){"AES-256-GCM", crypto_aead_aes256gcm_encrypt,
                               crypto_aead_aes256gcm_decrypt};
#endif
#endif
    return (struct cipher){"ChaCha20-Poly1305", crypto_aead_chacha20poly1305_ietf_encrypt,
                           crypto_aead_chacha20poly1305_ietf_decrypt};
}

const char *link_cipher_name(void)
{
    return link_cipher().name;
}

struct trial {
    struct cipher cipher;
    unsigned char key[SECRET_SIZE];
    unsigned char nonce[SECRET_SIZE];
    unsigned char *sealed;
    unsigned long long sealed_size;
};

static uint64_t seal_round(struct bench *bench)
{
    struct trial *trial = bench->work;
    for (int i = 0; i < MESSAGES_PER_ROUND; i++)
        trial->cipher.seal(trial->sealed, &trial->sealed_size, bench->payload, bench->load.size,
                           NULL, 0, NULL, trial->nonce, trial->key);
    bench_sleep(bench, 0);
    return MESSAGES_PER_ROUND;
}

static uint64_t open_round(struct bench *bench)
{
    const struct trial *trial = bench->work;
    for (int i = 0; i < MESSAGES_PER_ROUND; i++)
        if (trial->cipher.open(bench->payload, NULL, NULL, trial->sealed, trial->sealed_size, NULL,
                               0, trial->nonce, trial->key) != 0)
            errx(EXIT_FAILURE, "%s did not open its own message", trial->cipher.name);
    bench_sleep(bench, 0);
    return MESSAGES_PER_ROUND;
}

/* The two ends of a link have a core each, so the slower of sealing and opening counts. */
void measure_cipher(struct bench *bench)
{
    struct trial trial = {.cipher = link_cipher(),
                          .sealed = allocate(bench->load.size + SECRET_SIZE, 1)};
    bench->work = &trial;
    bench_repeat(bench, seal_round);
    const struct sample sealing = bench->sample;
    bench_repeat(bench, open_round);
    if (sealing.value < bench->sample.value)
        bench->sample = sealing;
    free(trial.sealed);
}
