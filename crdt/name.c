#include "crdt/name.h"

#include <sodium.h>

#include "base/wire.h"

enum {
    INSIDE = 1,
    ANYWHERE = 3
};

/* Where each byte may stand. A table, since every lookup checks its name. */
#define TEN(first)                                                                                 \
    [(first)] = ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE,    \
    ANYWHERE, ANYWHERE
#define ALPHABET(first)                                                                            \
    TEN(first), TEN((first) + 10), ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE, ANYWHERE
static const uint8_t places[UINT8_MAX + 1] = {['-'] = INSIDE, ['.'] = INSIDE, ['_'] = INSIDE,
                                              TEN('0'),       ALPHABET('A'),  ALPHABET('a')};

bool name_is_valid(struct bytes name)
{
    if (name.size == 0 || name.size > NAME_SIZE_MAX || places[name.data[0]] != ANYWHERE)
        return false;
    uint8_t allowed = INSIDE;
    for (size_t i = 1; i < name.size; i++)
        allowed &= places[name.data[i]];
    return allowed != 0;
}

struct name_id name_id_of(struct bytes name)
{
    static const uint8_t key[crypto_shorthash_siphashx24_KEYBYTES] = "covey name id 1";
    uint8_t hash[crypto_shorthash_siphashx24_BYTES];
    crypto_shorthash_siphashx24(hash, name.data, name.size, key);
    return (struct name_id){load_u64(hash) | NAME_ID_MARK, load_u64(hash + 8)};
}
