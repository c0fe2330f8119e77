#include <covey.h>
#include <sodium.h>

#include "gossip/frames/keyring.h"

_Static_assert(sodium_base64_ENCODED_LEN(KEY_SIZE, sodium_base64_VARIANT_ORIGINAL) ==
                   COVEY_KEY_TEXT_SIZE,
               "a key's text fits");
_Static_assert((int)KEYRING_MAX == (int)COVEY_KEYS_MAX, "the limit is the documented one");

void covey_keygen(char key[COVEY_KEY_TEXT_SIZE])
{
    key[0] = '\0'; /* which no node accepts */
    if (sodium_init() < 0)
        return;
    uint8_t secret[KEY_SIZE];
    randombytes_buf(secret, sizeof secret);
    sodium_bin2base64(key, COVEY_KEY_TEXT_SIZE, secret, sizeof secret,
                      sodium_base64_VARIANT_ORIGINAL);
    sodium_memzero(secret, sizeof secret);
}
