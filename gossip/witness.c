#include "gossip/witness.h"

#include "gossip/node.h"
#include "gossip/round_format.h"

/* The lease that this witness helped to grant has surely ended. */
static bool has_lapsed(const struct node *node, const struct member *owner)
{
    if (owner->left || owner->log.standing == OWNER_ABSENT)
        return true;
    return owner->gone &&
           (owner->answered_at == 0 || node->now >= owner->answered_at + node->lease);
}

/* An owner may have two backed claims to one name, since it runs only one instance. */
static bool try_to_back(struct node *node, struct claim *claim)
{
    if (claim->is_backed)
        return true;
    if (claim->is_superseded ||
        (claim->fields.state == CLAIM_PENDING && !storage_covers(node, claim->fields.stamp)))
        return false;
    for (struct claim *rival = registry_first(&node->registry, claim_id(claim)); rival != NULL;
         rival = registry_next(rival)) {
        if (rival->log == claim->log || !rival->is_backed || !claim_is_active(rival))
            continue;
        if (!has_lapsed(node, claim_owner(rival)))
            return false;
        rival->is_backed = false;
        claim_owner(rival)->backed_through = 0;
    }
    claim->is_backed = true;
    return true;
}

/* A claimant already has the head that it replaces, unless that was stopped or saved since. */
static bool is_news_to(const struct claim *claim, const struct claim *rival)
{
    if (rival->log == claim->log || rival->is_superseded)
        return false;
    return claim->fields.state != CLAIM_PENDING || rival->fields.stamp != claim->fields.after ||
           !state_has_actor(rival->fields.state) || (rival->fields.traits & CLAIM_SAVED) != 0;
}

static bool packet_is_full(const struct node *node)
{
    return node->packet.size > node->settings.chunk_bytes;
}

static void add_rivals(struct node *node, const struct claim *claim)
{
    for (const struct claim *rival = registry_first(&node->registry, claim_id(claim));
         rival != NULL; rival = registry_next(rival)) {
        if (is_news_to(claim, rival))
            packet_add_claim(node, rival);
    }
}

/* Backs what it can, adds rivals to the packet, and lists the rest in `refused`. Whatever is not
 * listed counts as backed, so the list is never cut short. Returns its length. */
static size_t judge_claims(struct node *node, struct member *owner, bool is_full,
                           struct writer *refused)
{
    struct log *log = &owner->log;
    uint64_t settled_through = log->whole;
    size_t count = 0;
    for (struct list *entry = log_seek(log, owner->backed_through)->next; entry != &log->claims;
         entry = entry->next) {
        struct claim *claim = claim_in_log(entry);
        const bool is_pending = claim->fields.state == CLAIM_PENDING;
        if (!claim_is_active(claim) || (!is_pending && try_to_back(node, claim)))
            continue;
        settled_through = min_u64(settled_through, claim->fields.seq - 1);
        if (is_pending && !is_full)
            continue;
        const bool has_room = !packet_is_full(node);
        if (has_room && is_full)
            add_rivals(node, claim);
        if (is_pending && has_room && try_to_back(node, claim))
            continue;
        write_u64(refused, claim_id(claim).high);
        write_u64(refused, claim_id(claim).low);
        write_u64(refused, claim->fields.stamp);
        count++;
    }
    owner->backed_through = settled_through;
    return count;
}

/* Adds every claim to the names asked about. Returns the number of the last read served. */
static uint64_t serve_reads(struct node *node, struct reader *body)
{
    uint64_t served_through = read_varint(body);
    bool is_first = true;
    for (uint64_t count = read_varint(body); count > 0 && !body->failed; count--) {
        const uint64_t number = read_varint(body);
        struct name_id id = {.high = read_u64(body)};
        id.low = read_u64(body);
        if (packet_is_full(node) && !is_first) {
            served_through = min_u64(served_through, number - 1);
            continue;
        }
        is_first = false;
        for (const struct claim *claim = registry_first(&node->registry, id); claim != NULL;
             claim = registry_next(claim))
            packet_add_claim(node, claim);
    }
    return served_through;
}

static void add_rotation(struct node *node)
{
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (!member->gone && counter_digest(&member->rotation, member_id(member)) != 0)
            packet_add_member(node, member);
    }
}

bool witness_finds_silent(const struct node *node, const struct member *member)
{
    return rounds_are_steady(node) && node->now >= member->heard_at + node->lease;
}

/* Bit i stands for the i-th member that the round asked about. */
static uint64_t answer_inquiries(const struct node *node, struct reader *body)
{
    uint64_t silent = 0;
    const uint64_t count = read_bounded(body, INQUIRIES_MAX);
    for (uint64_t i = 0; i < count; i++) {
        const struct member *member = members_find(node, read_u64(body));
        if (member != NULL && witness_finds_silent(node, member))
            silent |= UINT64_C(1) << i;
    }
    return silent;
}

static bool may_answer(const struct node *node)
{
    return node->sync.is_serving && (node->settings.has_storage || node->table.charter.diskless);
}

void witness_on_round(struct node *node, const struct inbound *inbound, struct reader *body)
{
    struct member *sender = inbound->sender;
    const uint64_t nonce = read_u64(body);
    const uint8_t flags = read_u8(body);
    const bool is_full = (flags & ROUND_FULL) != 0;
    if ((flags & ROUND_CUT_OFF) == 0)
        sender->heard_at = node->now;
    const uint64_t silent = answer_inquiries(node, body);
    if (body->failed || !may_answer(node))
        return;

    struct writer *writer = packet_begin(node, sender);
    if (sender->gone) { /* which the packet now says */
        packet_send(node, &sender->address);
        return;
    }
    const uint64_t read_through = is_full ? serve_reads(node, body) : 0;
    const bool lacks_turns =
        (flags & ROUND_WANTS_ROTATION) != 0 && read_u64(body) != roles_rotations_digest(node);
    struct writer *refused = &node->scratch;
    writer_reset(refused);
    const size_t refused_count = judge_claims(node, sender, is_full, refused);
    if (lacks_turns)
        add_rotation(node);
    if (body->failed || refused->failed)
        return;
    sender->answered_at = node->now;

    const bool keeps_table = storage_is_current(node) && sync_is_caught_up(node);
    const size_t mark = section_begin(writer, SECTION_ANSWER);
    write_u64(writer, nonce);
    write_u8(writer,
             (uint8_t)((is_full ? ANSWER_FULL : 0) | (keeps_table ? ANSWER_KEEPS_TABLE : 0)));
    write_varint(writer, sender->log.position);
    write_varint(writer, sender->log.position - sender->log.whole);
    write_varint(writer, sender->profile.version);
    write_varint(writer, silent);
    if (is_full) {
        write_varint(writer, read_through);
        write_u64(writer, max_u64(node->boot_ceiling, node->registry.forgotten_stamp));
    }
    write_varint(writer, refused_count);
    write_raw(writer, refused->data, refused->size);
    write_summary(writer, node);
    section_end(writer, mark);
    packet_send(node, &sender->address);
}
