#include "gossip/frames/keyring.h"

#include <sodium.h>
#include <string.h>

#include "base/wire.h"

static void derive(uint8_t derived[KEY_SIZE], const uint8_t key[KEY_SIZE], const char *label,
                   struct bytes cluster_name)
{
    crypto_generichash_state hash;
    crypto_generichash_init(&hash, key, KEY_SIZE, KEY_SIZE);
    crypto_generichash_update(&hash, (const uint8_t *)label, strlen(label) + 1);
    crypto_generichash_update(&hash, cluster_name.data, cluster_name.size);
    crypto_generichash_final(&hash, derived, KEY_SIZE);
    sodium_memzero(&hash, sizeof hash);
}

static enum keyring_fault add_key(struct keyring *keyring, const struct ring_key *key)
{
    for (unsigned i = 0; i < keyring->count; i++) {
        if (sodium_memcmp(&keyring->keys[i], key, sizeof *key) == 0)
            return KEYRING_OK;
    }
    if (keyring->count == KEYRING_MAX)
        return KEYRING_TOO_MANY;
    keyring->keys[keyring->count++] = *key;
    return KEYRING_OK;
}

static enum keyring_fault parse_line(struct keyring *keyring, struct bytes line,
                                     struct bytes cluster_name)
{
    const uint8_t *comment = memchr(line.data, '#', line.size);
    if (comment != NULL)
        line.size = (size_t)(comment - line.data);
    uint8_t key[KEY_SIZE];
    size_t size = 0;
    const bool decoded = sodium_base642bin(key, sizeof key, (const char *)line.data, line.size,
                                           " \t", &size, NULL, sodium_base64_VARIANT_ORIGINAL) == 0;
    enum keyring_fault fault = decoded && size == 0 ? KEYRING_OK : KEYRING_BAD_KEY;
    if (decoded && size == KEY_SIZE) {
        struct ring_key derived;
        derive(derived.datagram, key, "covey 1 datagram", cluster_name);
        derive(derived.hello, key, "covey 1 hello", cluster_name);
        derive(derived.link, key, "covey 1 link", cluster_name);
        fault = add_key(keyring, &derived);
        sodium_memzero(&derived, sizeof derived);
    }
    sodium_memzero(key, sizeof key);
    return fault;
}

static bool skip_prefix(struct reader *reader, const char *prefix)
{
    const size_t size = strlen(prefix);
    if (reader->left < size || memcmp(reader->at, prefix, size) != 0)
        return false;
    read_raw(reader, size);
    return true;
}

/* A line ends in LF, CR or both. */
static struct bytes read_line(struct reader *reader)
{
    struct bytes line = {reader->at, 0};
    while (line.size < reader->left && line.data[line.size] != '\n' && line.data[line.size] != '\r')
        line.size++;
    read_raw(reader, line.size);
    skip_prefix(reader, "\r");
    skip_prefix(reader, "\n");
    return line;
}

enum keyring_fault keyring_parse(struct keyring *keyring, struct bytes text,
                                 struct bytes cluster_name, unsigned *line)
{
    *line = 0;
    struct reader reader = reader_of(text);
    if (skip_prefix(&reader, "\xff\xfe") || skip_prefix(&reader, "\xfe\xff"))
        return KEYRING_UTF16;
    struct keyring parsed = {0};
    enum keyring_fault fault = KEYRING_OK;
    while (reader.left > 0 && fault == KEYRING_OK) {
        ++*line;
        skip_prefix(&reader, "\xef\xbb\xbf"); /* on any line: key files get concatenated */
        fault = parse_line(&parsed, read_line(&reader), cluster_name);
    }
    if (fault == KEYRING_OK && parsed.count == 0)
        fault = KEYRING_EMPTY;
    if (fault == KEYRING_OK)
        *keyring = parsed;
    sodium_memzero(&parsed, sizeof parsed);
    return fault;
}
