#include "gossip/eviction.h"

#include <string.h>

#include "gossip/node.h"

void write_inquiries(struct writer *writer, const struct node *node)
{
    write_varint(writer, node->eviction.count);
    for (size_t i = 0; i < node->eviction.count; i++)
        write_u64(writer, node->eviction.suspects[i]);
}

void eviction_note_reports(struct node *node, seat_set from, uint64_t asked_at, uint64_t silent)
{
    const struct eviction *eviction = &node->eviction;
    for (size_t i = 0; i < eviction->count && asked_at >= eviction->began_at; i++) {
        struct member *member = members_find(node, eviction->suspects[i]);
        if (member == NULL || member->gone || (silent >> i & 1) == 0)
            continue;
        member->reported_silent_by |= from;
        if (node_is_quorum(node, member->reported_silent_by))
            member_declare_gone(node, member);
    }
}

static void begin_inquiry(struct node *node, const uint64_t *suspects, size_t count)
{
    struct eviction *eviction = &node->eviction;
    memcpy(eviction->suspects, suspects, count * sizeof *suspects);
    eviction->count = count;
    eviction->began_at = max_u64(node->now, node->rounds.last_asked_at + 1);
    for (size_t i = 0; i < count; i++)
        members_find(node, suspects[i])->reported_silent_by = 0;
}

void eviction_step(struct node *node)
{
    struct eviction *eviction = &node->eviction;
    if (node->table.charter.keep_serving || !node_is_due(node, eviction->next_check))
        return;
    const seat_set own = node_seats_of(node, node->self);
    uint64_t suspects[INQUIRIES_MAX];
    size_t count = 0;
    bool is_recent = false;
    eviction->next_check = node->now + node->lease / 4;
    /* A random start, so that members that are only out of this node's reach hide nobody. */
    const size_t total = own == 0 ? 0 : node->members.count;
    const size_t start = total > INQUIRIES_MAX ? (size_t)random_below(&node->random, total) : 0;
    for (size_t i = 0; i < total && count < INQUIRIES_MAX; i++) {
        const struct member *member = node->members.all[(start + i) % total];
        const uint64_t silent_at = member->heard_at + node->lease;
        if (member->gone || member == node->self || silent_at > eviction->next_check ||
            (rounds_preferred_by(node, member) & own) == 0)
            continue;
        if (silent_at > node->now) {
            eviction->next_check = silent_at;
        } else if (witness_finds_silent(node, member)) {
            suspects[count++] = member_id(member);
            is_recent = is_recent || node->now < silent_at + node->lease / 2;
        }
    }
    const bool is_same = count == eviction->count &&
                         memcmp(suspects, eviction->suspects, count * sizeof *suspects) == 0;
    if (!is_same || node->now > eviction->began_at + node->lease / 2)
        begin_inquiry(node, suspects, count);
    if (is_recent || (count > 0 && !is_same)) {
        rounds_canvass(node);
        eviction->next_check = min_u64(eviction->next_check, node->now + node_retry_interval(node));
    }
    eviction->next_check = max_u64(eviction->next_check, node->now + node->lease / 100);
    node_wake_at(node, eviction->next_check);
}
