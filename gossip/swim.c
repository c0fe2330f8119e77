#include "gossip/swim.h"

#include "gossip/node.h"

enum {
    INDIRECT_PROBES = 3,
    TROUBLE_MAX = 4
};

static uint64_t probe_period(const struct node *node)
{
    return node->lease / 2 * (node->swim.trouble + 1);
}

static uint64_t ack_timeout(const struct node *node)
{
    return probe_period(node) / 3;
}

static void add_trouble(struct swim *swim, unsigned amount)
{
    swim->trouble = (unsigned)min_u64(swim->trouble + amount, TROUBLE_MAX);
}

/* ---- Suspicion ---- */

/* It grows with the logarithm of the cluster's size, and falls to a third as others confirm. */
static uint64_t suspicion_timeout(const struct node *node, const struct member *member)
{
    static const uint64_t percent[ACCUSERS_MAX] = {300, 200, 141, 100};
    uint64_t shortest = node->lease;
    for (size_t size = 100; size <= node->live_count; size *= 10)
        shortest += node->lease;
    const size_t confirmations = member->accuser_count - 1U;
    const bool all_agree = confirmations + 2 >= node->live_count;
    return all_agree ? shortest : shortest / 100 * percent[confirmations];
}

static bool add_accuser(struct node *node, struct member *member, uint32_t accuser)
{
    for (size_t i = 0; i < member->accuser_count; i++) {
        if (member->accusers[i] == accuser || accuser == 0)
            return false;
    }
    if (member->accuser_count == ACCUSERS_MAX)
        return false;
    member->accusers[member->accuser_count++] = accuser;
    node->swim.suspicion_due = 0;
    return true;
}

void swim_note_healing(struct node *node)
{
    node->swim.healed_at = node->now;
}

/* A peer's verdict of death counts as a suspicion only. When a split heals, each side brings news
 * of deaths that the other side knows to be false. */
bool swim_merge(struct node *node, struct member *member, enum swim_state state,
                uint64_t incarnation, uint32_t accuser)
{
    if (incarnation < member->incarnation)
        return false;
    if (member == node->self) {
        if (state == SWIM_ALIVE)
            return false;
        member->incarnation = incarnation + 1;
        add_trouble(&node->swim, 1);
        rumours_spread(node, member);
        return true;
    }
    if (incarnation == member->incarnation && (state == SWIM_ALIVE || member->state == SWIM_DEAD))
        return false;
    if (incarnation == member->incarnation && member->state == SWIM_SUSPECT)
        return add_accuser(node, member, accuser);

    if (member->state == SWIM_DEAD && state != SWIM_DEAD)
        swim_note_healing(node);
    member->incarnation = incarnation;
    member->accuser_count = 0;
    if (state == SWIM_ALIVE) {
        member->state = SWIM_ALIVE;
    } else if (state == SWIM_SUSPECT || member->state != SWIM_DEAD) {
        member->state = SWIM_SUSPECT;
        member->suspected_at = node->now;
        add_accuser(node, member, accuser);
    }
    return true;
}

static void end_suspicions(struct node *node)
{
    node->swim.suspicion_due = NEVER;
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *member = node->members.all[i];
        if (member->state != SWIM_SUSPECT || member->gone)
            continue;
        const uint64_t due =
            max_u64(member->suspected_at, node->woke_at) + suspicion_timeout(node, member);
        if (due > node->now) {
            node->swim.suspicion_due = min_u64(node->swim.suspicion_due, due);
            continue;
        }
        member->state = SWIM_DEAD;
        member_changed(node, member);
        rumours_spread(node, member);
    }
}

/* ---- Probes ---- */

/* Pings and acks carry the clock and the summary, so any two members that meet compare notes. */
static void send_probe_packet(struct node *node, const struct address *to,
                              const struct member *peer, uint8_t kind, uint64_t seq)
{
    struct writer *writer = packet_begin(node, peer);
    if (peer == NULL || peer->profile.version == 0)
        packet_add_member(node, node->self);
    rumours_piggyback(node);
    const size_t mark = section_begin(writer, kind);
    write_varint(writer, seq);
    write_u64(writer, clock_read(&node->clock, node->now));
    write_summary(writer, node);
    section_end(writer, mark);
    packet_send(node, to);
}

static uint64_t read_probe_packet(struct node *node, const struct inbound *inbound,
                                  struct reader *body)
{
    const uint64_t seq = read_varint(body);
    node_observe_clock(node, body);
    sync_read_summary(node, inbound->sender, body);
    return seq;
}

static uint64_t ping(struct node *node, const struct member *member)
{
    send_probe_packet(node, &member->address, member, SECTION_PING, ++node->swim.last_seq);
    return node->swim.last_seq;
}

void swim_greet(struct node *node, const struct address *address, const struct member *peer)
{
    send_probe_packet(node, address, peer, SECTION_PING, 0);
}

/* Round robin bounds the time to the first probe. Each node's table has an order of its own. */
static struct member *next_target(struct node *node)
{
    for (size_t tries = node->members.count; tries > 0; tries--) {
        struct member *member = node->members.all[++node->swim.cursor % node->members.count];
        if (member != node->self && member_is_live(member))
            return member;
    }
    return NULL;
}

static void ask_others_to_probe(struct node *node, const struct member *target)
{
    const size_t count = node->members.count;
    const size_t start = (size_t)random_below(&node->random, count);
    for (size_t i = 0; i < count && node->swim.nacks_missing < INDIRECT_PROBES; i++) {
        const struct member *helper = node->members.all[(start + i) % count];
        if (helper == node->self || helper == target || helper->gone || helper->state != SWIM_ALIVE)
            continue;
        struct writer *writer = packet_begin(node, helper);
        const size_t mark = section_begin(writer, SECTION_PING_FOR);
        write_varint(writer, node->swim.probe_seq);
        write_u64(writer, member_id(target));
        section_end(writer, mark);
        packet_send(node, &helper->address);
        node->swim.nacks_missing++;
    }
    send_probe_packet(node, &target->address, target, SECTION_PING, node->swim.probe_seq);
}

static void accuse(struct node *node, struct member *target)
{
    /* Helpers that did not even say "no answer" point to trouble at this end. */
    add_trouble(&node->swim, node->swim.nacks_missing > 0 ? 1 : 0);
    const uint32_t accuser = (uint32_t)mix_u64(member_id(node->self));
    if (swim_merge(node, target, SWIM_SUSPECT, node->swim.target_incarnation, accuser)) {
        member_changed(node, target);
        rumours_spread(node, target);
    }
}

static void begin_probe(struct node *node)
{
    struct swim *swim = &node->swim;
    const struct member *target = next_target(node);
    swim->target = target == NULL ? 0 : member_id(target);
    swim->period_end = node->now + probe_period(node);
    swim->indirect_at = node->now + ack_timeout(node);
    swim->nacks_missing = 0;
    if (target != NULL) {
        swim->target_incarnation = target->incarnation;
        swim->probe_seq = ping(node, target);
    }
}

static void step_probe(struct node *node)
{
    struct swim *swim = &node->swim;
    struct member *target = swim->target == 0 ? NULL : members_find(node, swim->target);
    /* After a stall, the ack may be waiting in the socket. */
    if (target != NULL && (target->gone || node->woke_at == node->now)) {
        target = NULL;
        swim->target = 0;
    }
    if (node_is_due(node, swim->period_end)) {
        if (target != NULL)
            accuse(node, target);
        begin_probe(node);
        node_wake_at(node, swim->indirect_at);
    } else if (target != NULL && node_is_due(node, swim->indirect_at)) {
        swim->indirect_at = NEVER;
        ask_others_to_probe(node, target);
    }
}

static void step_relays(struct node *node)
{
    for (size_t i = 0; i < RELAYS_MAX; i++) {
        struct relay *relay = &node->swim.relays[i];
        if (relay->asker == 0 || !node_is_due(node, relay->nack_at))
            continue;
        relay->nack_at = NEVER;
        const struct member *asker = members_find(node, relay->asker);
        if (asker == NULL)
            continue;
        struct writer *writer = packet_begin(node, asker);
        const size_t mark = section_begin(writer, SECTION_NACK);
        write_varint(writer, relay->asker_seq);
        section_end(writer, mark);
        packet_send(node, &asker->address);
    }
}

void swim_step(struct node *node)
{
    step_probe(node);
    step_relays(node);
    if (node->now >= node->swim.suspicion_due)
        end_suspicions(node);
    node_wake_at(node, node->swim.suspicion_due);
}

void swim_on_ping(struct node *node, const struct inbound *inbound, struct reader *body)
{
    const uint64_t seq = read_probe_packet(node, inbound, body);
    if (!body->failed && !node->self->gone)
        send_probe_packet(node, &inbound->sender->address, inbound->sender, SECTION_ACK, seq);
}

void swim_on_ack(struct node *node, const struct inbound *inbound, struct reader *body)
{
    struct swim *swim = &node->swim;
    const uint64_t seq = read_probe_packet(node, inbound, body);
    if (body->failed || seq == 0)
        return;
    if (seq == swim->probe_seq && swim->target != 0) {
        const struct member *target = members_find(node, swim->target);
        /* A new instance at the target's address does not vouch for the old one. */
        if (target != NULL && target != inbound->sender &&
            address_equal(&target->address, &inbound->sender->address))
            return;
        swim->target = 0;
        swim->trouble -= swim->trouble > 0 ? 1 : 0;
        return;
    }
    for (size_t i = 0; i < RELAYS_MAX; i++) {
        struct relay *relay = &swim->relays[i];
        const struct member *asker = relay->seq == seq ? members_find(node, relay->asker) : NULL;
        if (asker != NULL) {
            relay->asker = 0;
            send_probe_packet(node, &asker->address, asker, SECTION_ACK, relay->asker_seq);
        }
    }
}

void swim_on_ping_for(struct node *node, const struct inbound *inbound, struct reader *body)
{
    const uint64_t asker_seq = read_varint(body);
    const struct member *target = members_find(node, read_u64(body));
    if (body->failed || target == NULL || target == node->self)
        return;
    const uint64_t seq = ping(node, target);
    node->swim.relays[seq % RELAYS_MAX] = (struct relay){.asker = member_id(inbound->sender),
                                                         .asker_seq = asker_seq,
                                                         .seq = seq,
                                                         .nack_at = node->now + node->lease / 6};
}

void swim_on_nack(struct node *node, struct reader *body)
{
    if (read_varint(body) == node->swim.probe_seq && node->swim.nacks_missing > 0)
        node->swim.nacks_missing--;
}
