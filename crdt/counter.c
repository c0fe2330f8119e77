#include "crdt/counter.h"

#include "base/random.h"

void counter_merge(struct counter_share *into, const struct counter_share *from)
{
    for (size_t i = 0; i < ROTATIONS; i++)
        into->turns[i] = max_u64(into->turns[i], from->turns[i]);
}

uint64_t counter_digest(const struct counter_share *share, uint64_t member)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < ROTATIONS; i++)
        digest += share->turns[i] == 0 ? 0 : mix_u64(mix_u64(member + i) + share->turns[i]);
    return digest;
}

void write_counter_share(struct writer *writer, const struct counter_share *share)
{
    size_t used = ROTATIONS;
    while (used > 0 && share->turns[used - 1] == 0)
        used--;
    write_varint(writer, used);
    for (size_t i = 0; i < used; i++)
        write_varint(writer, share->turns[i]);
}

struct counter_share read_counter_share(struct reader *reader)
{
    struct counter_share share = {0};
    const uint64_t used = read_bounded(reader, ROTATIONS);
    for (size_t i = 0; i < used; i++)
        share.turns[i] = read_varint(reader);
    return share;
}
