/* The cluster's keys, and what is derived from each for one cluster name. */
#ifndef GOSSIP_FRAMES_KEYRING_H
#define GOSSIP_FRAMES_KEYRING_H

#include <stdbool.h>

#include "base/util.h"

enum {
    KEY_SIZE = 32,
    KEYRING_MAX = 4
};

struct ring_key {
    uint8_t datagram[KEY_SIZE];
    uint8_t hello[KEY_SIZE];
    uint8_t link[KEY_SIZE];
};

/* The first key seals, and any opens. */
struct keyring {
    struct ring_key keys[KEYRING_MAX];
    unsigned count;
};

enum keyring_fault {
    KEYRING_OK,
    KEYRING_EMPTY,
    KEYRING_BAD_KEY,
    KEYRING_TOO_MANY,
    KEYRING_UTF16
};

/* `text` holds base64 keys, one a line. Blank space, a byte-order mark, comments from '#' and
 * repeated keys are skipped. After a fault *line says where, and `keyring` is unchanged. */
enum keyring_fault keyring_parse(struct keyring *keyring, struct bytes text,
                                 struct bytes cluster_name, unsigned *line);

#endif
