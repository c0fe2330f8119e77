#include "gossip/departure.h"

#include "gossip/node.h"

enum {
    VACATING_LEASES = 4,
    ANNOUNCEMENTS = 3
};

static bool someone_stays(const struct node *node)
{
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (member_is_live(member) && member->profile.rank != 0 &&
            (member->profile.flags & MEMBER_DRAINING) == 0)
            return true;
    }
    return false;
}

/* Whether waiting could still do any good. */
static bool can_wait(struct node *node)
{
    return node->self->profile.rank != 0 && !node->self->gone && someone_stays(node) &&
           !node_is_due(node, node->rounds.succeeded_at + node->lease) &&
           !node_is_due(node, node->departure.deadline);
}

static bool has_vacated(struct node *node)
{
    if (node->table.charter.diskless)
        return true;
    if (node_seats_of(node, node->self) != 0)
        return false;
    if (node_is_quorum(node, node->rounds.keeping_table))
        return true;
    if (node_is_due(node, node->departure.next_canvass)) {
        rounds_canvass(node);
        node->departure.next_canvass = node->now + node->lease / 200;
    }
    return false;
}

static void announce(struct node *node)
{
    node->self->left = true;
    member_declare_gone(node, node->self);
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (!member_is_live(member) ||
            (node_seats_of(node, member) == 0 && member != node->coordinator &&
             node->live_count > SEATS_MAX))
            continue;
        packet_begin(node, member);
        packet_add_member(node, node->self);
        packet_send(node, &member->address);
    }
}

static void enter(struct node *node, enum departure_stage stage, uint64_t duration)
{
    node->departure.stage = stage;
    node->departure.deadline = node->now + duration;
    node->seating.next_review = 0;
    node->is_dirty = true;
}

void departure_step(struct node *node)
{
    struct departure *departure = &node->departure;
    switch (departure->stage) {
    case LEAVE_WANTED:
        node->self->profile.flags |= MEMBER_DRAINING;
        members_publish_self(node);
        enter(node, DRAINING, node_retry_interval(node));
        break;
    case DRAINING:
        if (!can_wait(node))
            enter(node, VACATING, VACATING_LEASES * node->lease);
        break;
    case VACATING:
        if (!can_wait(node) || has_vacated(node)) {
            enter(node, HALTING, 0);
            tenures_wake_all(node);
        }
        break;
    case HALTING:
        if (node->tenures.count == 0)
            enter(node, FLUSHING, node->lease);
        break;
    case FLUSHING:
        if (rounds_durable_seq(node, node_voting_seats(node)) >= node->self->log.position ||
            !can_wait(node))
            enter(node, ANNOUNCING, 0);
        break;
    case ANNOUNCING:
        if (node_is_due(node, departure->deadline)) {
            announce(node);
            const bool is_last =
                ++departure->announcements == ANNOUNCEMENTS || node->live_count == 0;
            enter(node, is_last ? LEFT : ANNOUNCING, node->lease / 200);
        }
        break;
    case STAYING:
    case LEFT:
        break;
    }
}
