/* Keys for tests, and rings of them. */
#ifndef TESTS_NET_KEYS_H
#define TESTS_NET_KEYS_H

#include <criterion/criterion.h>
#include <sodium.h>

#include "gossip/frames/keyring.h"

#define KEY_A "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA="
#define KEY_B "BBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBBA="
#define KEY_C "CCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCCA="

static inline struct keyring ring_in(const char *cluster, const char *keys)
{
    struct keyring keyring;
    unsigned line = 0;
    cr_assert_geq(sodium_init(), 0);
    cr_assert_eq(keyring_parse(&keyring, bytes_of_text(keys), bytes_of_text(cluster), &line),
                 KEYRING_OK);
    return keyring;
}

static inline struct keyring ring_of(const char *keys)
{
    return ring_in("covey", keys);
}

#endif
