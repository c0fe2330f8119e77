#include "gossip/packet.h"

#include <string.h>

#include "crdt/delta.h"
#include "gossip/node.h"
#include "gossip/packet_size.h"

enum {
    PROTOCOL_VERSION = 1
};

/* ---- Sending ---- */

size_t section_begin(struct writer *writer, uint8_t kind)
{
    write_u8(writer, kind);
    write_u8(writer, 0);
    return writer->size;
}

/* One byte was left for the size, which is enough for most sections. */
void section_end(struct writer *writer, size_t mark)
{
    const size_t size = writer->size - mark;
    write_varint(writer, size);
    if (writer->failed)
        return;
    uint8_t prefix[10];
    uint8_t *body = writer->data + mark;
    const size_t prefix_size = writer->size - mark - size;
    memcpy(prefix, body + size, prefix_size);
    if (prefix_size > 1)
        memmove(body + prefix_size - 1, body, size);
    memcpy(body - 1, prefix, prefix_size);
    writer->size--;
}

struct writer *packet_begin(struct node *node, const struct member *peer)
{
    struct writer *writer = &node->packet;
    writer_reset(writer);
    node->packet_owner = NULL;
    write_u8(writer, PROTOCOL_VERSION);
    write_u64(writer, member_id(node->self));
    write_u64(writer, node->table_digest);
    write_era_report(writer, &node->era.known);
    if (peer != node->self && (peer == NULL || peer->table_digest != node->table_digest)) {
        const size_t mark = section_begin(writer, SECTION_TABLE);
        write_seat_table(writer, &node->table);
        section_end(writer, mark);
    }
    /* Whatever else it is told, a peer that is doubted should get to defend itself. */
    if (peer != NULL && (peer->gone || peer->state != SWIM_ALIVE))
        packet_add_member(node, peer);
    return writer;
}

void packet_add_member(struct node *node, const struct member *member)
{
    const size_t mark = section_begin(&node->packet, SECTION_MEMBER);
    write_member(&node->packet, member);
    section_end(&node->packet, mark);
}

static size_t begin_owned_section(struct node *node, uint8_t kind, const struct member *owner)
{
    if (node->packet_owner != owner)
        packet_add_member(node, owner);
    node->packet_owner = owner;
    const size_t mark = section_begin(&node->packet, kind);
    write_u64(&node->packet, member_id(owner));
    return mark;
}

void packet_add_claim(struct node *node, const struct claim *claim)
{
    const size_t mark = begin_owned_section(node, SECTION_CLAIM, claim_owner(claim));
    const struct claim_record record = registry_record(&node->registry, claim);
    write_claim_record(&node->packet, &record);
    section_end(&node->packet, mark);
}

bool packet_add_delta(struct node *node, struct member *owner, uint64_t since, size_t limit,
                      bool strict)
{
    const size_t mark = begin_owned_section(node, SECTION_DELTA, owner);
    const bool complete = write_delta(&node->packet, &node->registry, &owner->log, since,
                                      (struct delta_budget){limit, strict});
    section_end(&node->packet, mark);
    return complete;
}

void packet_send(struct node *node, const struct address *to)
{
    if (node->packet.failed || node->packet.size > PACKET_MAX)
        return;
    if (address_equal(to, &node->address)) {
        write_blob(&node->own_packets, writer_bytes(&node->packet));
        node->is_dirty = true;
    } else {
        node->host.send(node->host.context, to, writer_bytes(&node->packet));
    }
}

void packet_send_notice(struct node *node, const struct address *to)
{
    packet_begin(node, NULL);
    packet_send(node, to);
}

/* ---- Receiving ---- */

static struct reader next_section(struct reader *packet, uint8_t *kind)
{
    *kind = read_u8(packet);
    return reader_of(read_blob(packet, PACKET_MAX));
}

static bool merge_delta(struct node *node, const struct inbound *inbound, struct member *owner,
                        struct reader *body)
{
    const uint64_t position = owner->log.position;
    const enum delta_outcome outcome = delta_merge(&node->registry, &owner->log, body);
    if (outcome == DELTA_GAP)
        sync_note_gap(node, inbound->sender);
    if (owner->log.position > position)
        node->sync.advances++;
    return outcome != DELTA_FAILED;
}

static bool merge_claims(struct node *node, const struct inbound *inbound, uint8_t kind,
                         struct reader *body)
{
    struct member *owner = members_find(node, read_u64(body));
    if (owner == NULL)
        return false;
    if (owner == node->self)
        return true;
    era_note_source(node, &inbound->era);
    bool merged = false;
    if (kind == SECTION_DELTA) {
        merged = merge_delta(node, inbound, owner, body);
    } else {
        const struct claim_record record = read_claim_record(body);
        merged = !body->failed && registry_merge(&node->registry, &owner->log, &record);
    }
    clock_observe(&node->clock, node->now, node->registry.highest_stamp);
    member_log_changed(node, owner);
    return merged;
}

static void handle_section(struct node *node, struct inbound *inbound, uint8_t kind,
                           struct reader *body)
{
    switch (kind) {
    case SECTION_RUMOUR:
    case SECTION_MEMBER:
        inbound->is_incomplete |= !members_merge(node, body, kind == SECTION_RUMOUR);
        break;
    case SECTION_DELTA:
    case SECTION_CLAIM:
        inbound->is_incomplete |= !merge_claims(node, inbound, kind, body);
        break;
    case SECTION_PING:
        swim_on_ping(node, inbound, body);
        break;
    case SECTION_ACK:
        swim_on_ack(node, inbound, body);
        break;
    case SECTION_PING_FOR:
        swim_on_ping_for(node, inbound, body);
        break;
    case SECTION_NACK:
        swim_on_nack(node, body);
        break;
    case SECTION_ROUND:
        witness_on_round(node, inbound, body);
        break;
    case SECTION_ANSWER:
        rounds_on_answer(node, inbound, body);
        break;
    case SECTION_PULL:
        sync_on_pull(node, inbound, body);
        break;
    case SECTION_PULLED:
        sync_on_pulled(node, inbound, body);
        break;
    default:
        if (kind >= SECTION_HOST)
            node->host.section(node->host.context, inbound, kind, body);
    }
}

/* Whether the sender is of this node's cluster, by the table that it sent or is known to have. */
static bool shares_founding(struct node *node, const struct address *from,
                            const struct member *sender, uint64_t digest, struct reader *packet)
{
    if (packet->left == 0 || packet->at[0] != SECTION_TABLE) {
        const bool known =
            digest == node->table_digest || (sender != NULL && digest == sender->table_digest);
        if (!known)
            packet_send_notice(node, from);
        return known && node->table.founding != 0;
    }
    uint8_t kind = 0;
    struct reader body = next_section(packet, &kind);
    struct seat_table table;
    read_seat_table(&body, &table);
    if (body.failed) {
        reader_fail(packet);
        return false;
    }
    if (founding_meet(node, from, &table))
        return true;
    if (packet->left > 0) /* never answer a notice with a notice */
        packet_send_notice(node, from);
    return false;
}

bool packet_receive(struct node *node, const struct address *from, struct bytes packet)
{
    struct reader reader = reader_of(packet);
    const uint8_t version = read_u8(&reader);
    const uint64_t id = read_u64(&reader);
    const uint64_t digest = read_u64(&reader);
    const struct era_report era = read_era_report(&reader);
    if (reader.failed || version != PROTOCOL_VERSION)
        return false;

    node->is_dirty = true;
    struct member *sender = members_find(node, id);
    if (!shares_founding(node, from, sender, digest, &reader))
        return !reader.failed;
    if (!era_meet(node, &era)) {
        if (reader.left > 0)
            packet_send_notice(node, from);
        return true;
    }
    if (sender == NULL) {
        sender = members_admit(node, id, from, false);
        swim_note_healing(node);
    }
    if (sender == NULL)
        return true;
    sender->table_digest = digest;
    rounds_note_heard(node, sender);

    struct inbound inbound = {
        .sender = sender, .era = era, .has_same_table = digest == node->table_digest};
    while (reader.left > 0) {
        uint8_t kind = 0;
        struct reader body = next_section(&reader, &kind);
        if (!reader.failed)
            handle_section(node, &inbound, kind, &body);
        if (body.failed)
            return false;
    }
    return !reader.failed;
}

bool packet_receive_own(struct node *node)
{
    /* Handling a packet may add to the queue, so the two buffers take turns. */
    const struct writer queued = node->own_packets;
    node->own_packets = node->own_packets_spare;
    node->own_packets_spare = queued;
    writer_reset(&node->own_packets);

    struct reader reader = reader_of(writer_bytes(&queued));
    while (reader.left > 0)
        packet_receive(node, &node->address, read_blob(&reader, PACKET_MAX));
    return queued.size > 0;
}
