/* Cluster-wide names, and the fixed-size ids that stand for them in tables and handles. */
#ifndef CRDT_NAME_H
#define CRDT_NAME_H

#include <stdbool.h>

#include "base/util.h"

enum {
    NAME_SIZE_MAX = 255
};

/* Set in every id's `high`, so that a handle can tell a name from anything else. */
#define NAME_ID_MARK (UINT64_C(1) << 63)

/* A 127-bit hash of the name: the same on every node and in every version. */
struct name_id {
    uint64_t high;
    uint64_t low;
};

/* 1 to 255 bytes: a letter or digit, then letters, digits, '-', '_' or '.'. */
bool name_is_valid(struct bytes name);

struct name_id name_id_of(struct bytes name);

static inline bool name_id_equal(struct name_id a, struct name_id b)
{
    return a.high == b.high && a.low == b.low;
}

#endif
