#include "crdt/name.h"

#include <sodium.h>

#include "base/wire.h"

static bool is_letter_or_digit(uint8_t c)
{
    return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (c >= 'A' && c <= 'Z');
}

bool name_is_valid(struct bytes name)
{
    if (name.size == 0 || name.size > NAME_SIZE_MAX || !is_letter_or_digit(name.data[0]))
        return false;
    for (size_t i = 1; i < name.size; i++) {
        const uint8_t c = name.data[i];
        if (!is_letter_or_digit(c) && c != '-' && c != '_' && c != '.')
            return false;
    }
    return true;
}

struct name_id name_id_of(struct bytes name)
{
    static const uint8_t key[crypto_shorthash_siphashx24_KEYBYTES] = "covey name id 1";
    uint8_t hash[crypto_shorthash_siphashx24_BYTES];
    crypto_shorthash_siphashx24(hash, name.data, name.size, key);
    return (struct name_id){load_u64(hash) | NAME_ID_MARK, load_u64(hash + 8)};
}
