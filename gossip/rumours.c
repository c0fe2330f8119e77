#include "gossip/rumours.h"

#include "gossip/node.h"
#include "gossip/packet_size.h"

enum {
    FANOUT = 4,
    BURST = 6,         /* pushes that may go without a pause */
    TRAILER_SIZE = 64, /* left for the section that the rumours ride with */
};

/* Enough for a rumour to reach everyone with high probability. */
static unsigned tellings(const struct node *node)
{
    unsigned count = FANOUT;
    for (size_t size = node->live_count; size > 1; size /= 2)
        count += 2;
    return count;
}

void rumours_spread(struct node *node, const struct member *member)
{
    struct rumours *rumours = &node->rumours;
    size_t slot = rumours->count;
    size_t most_told = 0;
    for (size_t i = 0; i < rumours->count; i++) {
        if (rumours->queue[i].member == member_id(member))
            slot = i;
        if (rumours->queue[i].tellings_left < rumours->queue[most_told].tellings_left)
            most_told = i;
    }
    if (slot == RUMOURS_MAX)
        slot = most_told;
    else if (slot == rumours->count)
        rumours->count++;
    rumours->queue[slot] = (struct rumour){member_id(member), tellings(node)};
    rumours->has_fresh = true;
    node->is_dirty = true;
}

void rumours_note_log(struct node *node)
{
    node->rumours.has_logs = true;
}

static void add_rumours(struct node *node, unsigned audience)
{
    struct rumours *rumours = &node->rumours;
    struct writer *writer = &node->packet;
    for (size_t i = rumours->count; i-- > 0;) {
        struct rumour *rumour = &rumours->queue[i];
        const struct member *member = members_find(node, rumour->member);
        if (member != NULL) {
            const size_t size = writer->size;
            const size_t mark = section_begin(writer, SECTION_RUMOUR);
            write_member(writer, member);
            section_end(writer, mark);
            if (writer->size > PACKET_DATAGRAM_MAX - TRAILER_SIZE) {
                writer->size = size;
                return;
            }
        }
        if (member == NULL || rumour->tellings_left <= audience)
            *rumour = rumours->queue[--rumours->count];
        else
            rumour->tellings_left -= audience;
    }
}

void rumours_piggyback(struct node *node)
{
    add_rumours(node, 1);
}

static void add_log_news(struct node *node, bool is_wanted)
{
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *member = node->members.all[i];
        const size_t size = node->packet.size;
        if (is_wanted && member->log.whole > member->pushed)
            packet_add_delta(node, member, member->pushed, PACKET_DATAGRAM_MAX, true);
        if (node->packet.size > PACKET_DATAGRAM_MAX) {
            node->packet.size = size;
            is_wanted = false;
        }
        member->pushed = member->log.whole;
    }
}

/* Witnesses get every log from its owner, so news of logs alone is not for them. */
static size_t pick_audience(struct node *node, const struct member *audience[FANOUT])
{
    const size_t count = node->members.count;
    size_t picked = 0;
    size_t at = (size_t)random_below(&node->random, count);
    /* In a small table, a stride of one visits everybody. */
    const size_t stride =
        count <= SEATS_MAX ? 1 : 1 + (size_t)random_below(&node->random, count - 1);
    for (size_t i = 0; i < count && picked < FANOUT; i++, at = (at + stride) % count) {
        const struct member *member = node->members.all[at];
        if (member != node->self && member_is_live(member) &&
            (node->rumours.count > 0 || node_seats_of(node, member) == 0))
            audience[picked++] = member;
    }
    return picked;
}

static void push(struct node *node)
{
    const struct member *audience[FANOUT];
    const size_t count = pick_audience(node, audience);
    bool all_know_table = true;
    for (size_t i = 0; i < count; i++)
        all_know_table = all_know_table && audience[i]->table_digest == node->table_digest;

    packet_begin(node, all_know_table ? node->self : NULL);
    add_rumours(node, FANOUT);
    if (node->rumours.has_logs)
        add_log_news(node, count > 0);
    for (size_t i = 0; i < count; i++)
        packet_send(node, &audience[i]->address);
    node->rumours.has_fresh = false;
    node->rumours.has_logs = false;
}

/* Fresh news goes out at once, as long as that stays within the average rate. */
void rumours_step(struct node *node)
{
    struct rumours *rumours = &node->rumours;
    const uint64_t interval = node_retry_interval(node);
    const bool is_fresh = rumours->has_fresh || rumours->has_logs;
    if (!is_fresh && rumours->count == 0)
        return;
    const bool may_hurry = is_fresh && rumours->paid_to <= node->now + BURST * interval;
    if (!may_hurry && !node_is_due(node, rumours->next_push))
        return;
    push(node);
    rumours->paid_to = max_u64(rumours->paid_to, node->now) + interval;
    rumours->next_push = node->now + interval;
    if (rumours->count > 0)
        node_wake_at(node, rumours->next_push);
}
