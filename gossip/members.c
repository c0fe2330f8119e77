#include "gossip/members.h"

#include <string.h>

#include "gossip/node.h"

enum {
    SPARE_MEMBERS = 64,

    WIRE_STATE_MASK = 3,
    WIRE_GONE = 4,
    WIRE_LEFT = 8
};

struct member_record {
    uint64_t id;
    struct address address;
    struct profile profile;
    struct bytes roles;
    struct counter_share rotation;
    uint64_t incarnation;
    enum swim_state state;
    bool gone;
    bool left;
    uint32_t accuser;
    uint8_t ticks_left;
};

bool member_is_fading(const struct member *member)
{
    if (member_is_present(member) || member->ticks_left > 0)
        return false;
    return member->gone ? list_is_empty(&member->log.claims)
                        : member->log.heads + member->log.released == 0;
}

bool member_is_older(const struct member *a, const struct member *b)
{
    if (a->profile.rank != b->profile.rank)
        return a->profile.rank < b->profile.rank;
    return member_id(a) < member_id(b);
}

struct member *members_find(const struct node *node, uint64_t id)
{
    struct table_entry *entry = table_find(&node->members.by_id, id);
    return entry == NULL ? NULL : CONTAINER_OF(entry, struct member, by_id);
}

struct member *members_live_at(const struct node *node, const struct address *address)
{
    for (size_t i = node->members.count; i-- > 0;) {
        struct member *member = node->members.all[i];
        if (member_is_live(member) && address_equal(&member->address, address))
            return member;
    }
    return NULL;
}

static bool make_room(const struct heap *heap, struct members *members)
{
    if (members->count < members->capacity)
        return true;
    const size_t capacity = members->capacity * 2 + 8;
    struct member **all = heap_resize(heap, members->all, capacity * sizeof(struct member *));
    if (all == NULL)
        return false;
    members->all = all;
    members->capacity = capacity;
    return true;
}

struct member *members_add(struct node *node, uint64_t id, const struct address *address)
{
    struct members *members = &node->members;
    struct member *member =
        make_room(node->heap, members) ? heap_zalloc(node->heap, sizeof *member) : NULL;
    if (member == NULL)
        return NULL;
    log_init(&member->log, id);
    member->address = *address;
    member->heard_at = node->now;
    member->ticks_left = RETENTION_TICKS;
    table_insert(&members->by_id, &member->by_id, id);
    members->all[members->count++] = member;
    member_changed(node, member);
    return member;
}

/* The gone have room of their own, so that a node in a crash loop locks nobody out. */
struct member *members_admit(struct node *node, uint64_t id, const struct address *address,
                             bool is_gone)
{
    const struct members *members = &node->members;
    const size_t limit = node->settings.max_members;
    if ((is_gone || members->count - members->gone_count < limit) &&
        members->count / 2 < limit + SPARE_MEMBERS)
        return members_add(node, id, address);
    node->findings.members_full_at = node->now;
    return NULL;
}

/* Suspicion comes and goes too quickly to be worth a pull, so it is left out. Absent members
 * count for nothing, because peers forget them at different times. */
static void update_summary(struct node *node, struct member *member)
{
    const struct log *log = &member->log;
    const uint64_t id = mix_u64(member_id(member));
    uint32_t of_member = 0;
    if (member_is_present(member))
        of_member =
            (uint32_t)mix_u64(id + 2 * member->profile.version + (member->state == SWIM_DEAD));
    uint32_t of_log = 0;
    if (member_is_present(member) ? log->position > 0 : log->heads + log->released > 0)
        of_log = (uint32_t)mix_u64(id + log->whole);
    if (!member_is_present(member) && of_log != 0)
        of_log += (uint32_t)log_strays_digest(log);

    node->summary.members += of_member - member->digests[0];
    node->summary.logs += of_log - member->digests[1];
    member->digests[0] = of_member;
    member->digests[1] = of_log;
}

void member_log_changed(struct node *node, struct member *member)
{
    update_summary(node, member);
    if (member->log.whole > member->pushed)
        rumours_note_log(node);
}

void member_changed(struct node *node, struct member *member)
{
    enum owner_standing standing = OWNER_PRESENT;
    if (member->gone)
        standing = OWNER_GONE;
    else if (member->state == SWIM_DEAD && node->table.charter.keep_serving)
        standing = OWNER_ABSENT;
    if (standing != member->log.standing) {
        node->members.gone_count += member->gone ? 1 : 0;
        member->ticks_left = RETENTION_TICKS;
        if (!member->left)
            contacts_note_lost(node, &member->address);
        log_set_standing(&member->log, standing);
        node->members.is_unsettled |=
            registry_settle(&node->registry, &member->log, CLAIMS_AT_ONCE);
    }
    update_summary(node, member);
    node->view_is_stale = true;
    node->host.member_changed(node->host.context, member);
}

bool members_settle(struct node *node)
{
    struct members *members = &node->members;
    for (size_t i = 0; members->is_unsettled && i < members->count; i++) {
        struct member *member = members->all[i];
        if (member->log.unsettled_from != 0) {
            registry_settle(&node->registry, &member->log, CLAIMS_AT_ONCE);
            update_summary(node, member);
            return true;
        }
    }
    members->is_unsettled = false;
    return false;
}

void member_declare_gone(struct node *node, struct member *member)
{
    member->gone = true;
    member_changed(node, member);
    rumours_spread(node, member);
}

void members_publish_self(struct node *node)
{
    node->self->profile.version++;
    member_changed(node, node->self);
    rumours_spread(node, node->self);
}

void write_member(struct writer *writer, const struct member *member)
{
    write_u64(writer, member_id(member));
    write_address(writer, &member->address);
    write_varint(writer, member->profile.version);
    write_varint(writer, member->profile.rank);
    write_u8(writer, member->profile.flags);
    write_blob(writer, roles_of(member));
    write_counter_share(writer, &member->rotation);
    write_varint(writer, member->incarnation);
    write_u8(writer, (uint8_t)((unsigned)member->state | (member->gone ? WIRE_GONE : 0U) |
                               (member->left ? WIRE_LEFT : 0U)));
    write_varint(writer, member->state == SWIM_SUSPECT && member->accuser_count > 0
                             ? member->accusers[member->accuser_count - 1]
                             : 0);
    write_u8(writer, member->ticks_left);
}

static struct member_record read_member(struct reader *reader)
{
    struct member_record record = {.id = read_u64(reader)};
    record.address = read_address(reader);
    record.profile.version = read_varint(reader);
    record.profile.rank = read_bounded(reader, INT64_MAX);
    record.profile.flags = read_u8(reader);
    record.roles = read_blob(reader, ROLES_SIZE_MAX);
    record.rotation = read_counter_share(reader);
    record.incarnation = read_bounded(reader, INT64_MAX);
    const uint8_t health = read_u8(reader);
    record.state = (enum swim_state)(health & WIRE_STATE_MASK);
    record.left = (health & WIRE_LEFT) != 0;
    record.gone = (health & WIRE_GONE) != 0 || record.left;
    record.accuser = (uint32_t)read_bounded(reader, UINT32_MAX);
    record.ticks_left = (uint8_t)read_bounded(reader, RETENTION_TICKS);
    if (record.state > SWIM_DEAD || !roles_are_valid(record.roles))
        reader_fail(reader);
    return record;
}

/* A member's roles never change, so they are copied once. */
static bool copy_roles(const struct heap *heap, struct member *member, struct bytes roles)
{
    if (member->roles != NULL || roles.size == 0)
        return true;
    member->roles = heap_zalloc(heap, roles.size + 1);
    if (member->roles != NULL)
        memcpy(member->roles, roles.data, roles.size);
    return member->roles != NULL;
}

static bool merge_final_flags(struct member *member, const struct member_record *record)
{
    const bool is_news = (record->gone && !member->gone) || (record->left && !member->left);
    member->gone = member->gone || record->gone;
    member->left = member->left || record->left;
    return is_news;
}

bool members_merge(struct node *node, struct reader *reader, bool spread)
{
    const struct member_record record = read_member(reader);
    if (reader->failed)
        return false;
    struct member *member = members_find(node, record.id);
    const bool is_stranger = member == NULL;
    if (is_stranger)
        member = members_admit(node, record.id, &record.address, record.gone);
    if (member == NULL || !copy_roles(node->heap, member, record.roles))
        return false;

    bool is_news = merge_final_flags(member, &record);
    if (member != node->self) {
        counter_merge(&member->rotation, &record.rotation);
        if (record.profile.version > member->profile.version) {
            member->profile = record.profile;
            is_news = true;
        }
    }
    if (is_stranger && record.state == SWIM_DEAD) {
        member->state = SWIM_DEAD;
        member->incarnation = record.incarnation;
    }
    if (!member->gone)
        is_news |= swim_merge(node, member, record.state, record.incarnation, record.accuser);
    if (is_news || is_stranger)
        member_changed(node, member);
    if (is_stranger && !member_is_present(member))
        member->ticks_left = record.ticks_left;
    if (is_news && spread)
        rumours_spread(node, member);

    /* This node holds the port, so any other instance at its address is over. */
    if (member != node->self && !member->gone && address_equal(&member->address, &node->address))
        member_declare_gone(node, member);
    return true;
}

static void destroy(struct node *node, struct member *member)
{
    node->summary.members -= member->digests[0];
    node->summary.logs -= member->digests[1];
    node->view_is_stale = true;
    node->coordinator = NULL;
    node->members.gone_count -= member->gone ? 1 : 0;
    table_remove(&node->members.by_id, &member->by_id);
    heap_free(node->heap, member->roles);
    heap_free(node->heap, member);
}

/* Frees the members that `should_drop` picks. It may also change them. */
static void filter(struct node *node, bool (*should_drop)(struct node *node, struct member *member))
{
    struct members *members = &node->members;
    size_t kept = 0;
    for (size_t i = 0; i < members->count; i++) {
        struct member *member = members->all[i];
        if (member != node->self && should_drop(node, member))
            destroy(node, member);
        else
            members->all[kept++] = member;
    }
    members->count = kept;
}

static bool has_faded(struct node *node, struct member *member)
{

    if (!member_is_fading(member))
        return false;
    registry_abandon(&node->registry, &member->log);
    return list_is_empty(&member->log.claims);
}

void members_age(struct node *node, uint8_t ticks)
{
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *member = node->members.all[i];
        if (!member_is_present(member))
            member->ticks_left =
                member->ticks_left > ticks ? (uint8_t)(member->ticks_left - ticks) : 0;
    }
}

void members_tick(struct node *node)
{
    members_age(node, 1);
    filter(node, has_faded);
}

static bool never_mattered(struct node *node, struct member *member)
{
    (void)node;
    return member->gone && member->profile.rank == 0 && list_is_empty(&member->log.claims);
}

void members_shed(struct node *node)
{
    if (node->members.gone_count >= SPARE_MEMBERS)
        filter(node, never_mattered);
}

static bool is_anyone(struct node *node, struct member *member)
{
    (void)node;
    (void)member;
    return true;
}

void members_clear(struct node *node)
{
    filter(node, is_anyone);
}

void members_free(struct node *node)
{
    node->self = NULL;
    members_clear(node);
    table_free(&node->members.by_id);
    heap_free(node->heap, node->members.all);
}
