#include "gossip/founding.h"

#include "gossip/node.h"

/* How far ahead of the clock the ceiling is put. The file is written when half of it is used. */
#define CEILING_LEAD_US (UINT64_C(3600) * 1000 * 1000)

void founding_set_table(struct node *node, const struct seat_table *table)
{
    const uint64_t digest = seats_digest(table);
    if (digest == node->table_digest)
        return;
    const struct seat_table previous = node->table;
    node->table = *table;
    node->table_digest = digest;
    node->electorate = electorate_of(&node->table);
    node->lease = table->charter.lease_ms * MILLISECOND;
    node->view_is_stale = true;
    node->is_dirty = true;
    rounds_table_changed(node, &previous);
    seating_table_changed(node, &previous);
    sync_table_changed(node, &previous);
}

/* What was known of peers' tables belongs to the old founding. */
static void change_founding(struct node *node, const struct seat_table *table)
{
    for (size_t i = 0; i < node->members.count; i++)
        node->members.all[i]->table_digest = 0;
    founding_set_table(node, table);
}

void founding_propose(struct node *node, const struct address *seeds, size_t count)
{
    if (node->table.founded)
        return;
    struct address founders[SEEDS_MAX + 1];
    size_t used = 0;
    for (size_t i = 0; i < count && used < SEEDS_MAX; i++)
        founders[used++] = seeds[i];
    if (node->settings.may_witness)
        founders[used++] = node->address;
    const struct seat_table table = seats_first(node->settings.charter, founders, used);
    if (table.founding != node->table.founding)
        change_founding(node, &table);
}

static void adopt(struct node *node, const struct seat_table *table)
{
    const bool is_merge = node->table.founded;
    if (is_merge)
        node->next_merge = node->now + node->lease / 4;
    change_founding(node, table);
    sync_catch_up_again(node);
    /* The new witnesses will soon expect rounds from everyone on this side. */
    for (size_t i = 0; is_merge && i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (member != node->self && member_is_live(member))
            packet_send_notice(node, &member->address);
    }
}

/* If not, a cluster that turns out to be founded was founded without this instance. */
static bool has_answered_a_peer(const struct node *node)
{
    for (size_t i = 0; i < node->members.count; i++) {
        if (node->members.all[i] != node->self && node->members.all[i]->answered_at != 0)
            return true;
    }
    return false;
}

bool founding_meet(struct node *node, const struct address *from, const struct seat_table *table)
{
    if (table->founding == 0)
        return false;
    if (table->charter.keep_serving != node->settings.charter.keep_serving) {
        node->findings.other_mode = (struct finding){*from, node->now};
        return false;
    }
    if (table->founding == node->table.founding) {
        struct seat_table merged = node->table;
        if (!seats_merge(&merged, table))
            return false;
        if (merged.founded && !node->table.founded && !has_answered_a_peer(node))
            sync_catch_up_again(node);
        founding_set_table(node, &merged);
        return true;
    }
    /* Pruning shortens a history, so old tables in flight could unseat each other for ever. */
    const bool prevails = node->now >= node->next_merge && seats_prevail(table, &node->table);
    if (table->founded && (!node->table.founded || prevails)) {
        adopt(node, table);
        return true;
    }
    if (!table->founded && !node->table.founded)
        node->findings.other_founders = (struct finding){*from, node->now};
    return false;
}

static bool ceiling_is_near(const struct node *node)
{
    return clock_read(&node->clock, node->now) + CEILING_LEAD_US / 2 > node->storage.ceiling;
}

void storage_step(struct node *node)
{
    struct storage *storage = &node->storage;
    if (!node->settings.has_storage || storage->writing_digest != 0 ||
        (storage->digest == node->table_digest && !ceiling_is_near(node)) ||
        !node_is_due(node, storage->retry_at))
        return;
    const struct state_file state = {
        .table = node->table, .ceiling = clock_read(&node->clock, node->now) + CEILING_LEAD_US};
    writer_reset(&node->packet);
    write_state_file(&node->packet, &state);
    if (node->packet.failed)
        return;
    storage->writing_digest = node->table_digest;
    storage->writing_ceiling = state.ceiling;
    node->host.store(node->host.context, writer_bytes(&node->packet));
}

void storage_done(struct node *node, bool succeeded)
{
    struct storage *storage = &node->storage;
    if (succeeded) {
        storage->digest = storage->writing_digest;
        storage->ceiling = storage->writing_ceiling;
    }
    storage->retry_at = succeeded ? 0 : node->now + node->lease / 2;
    storage->writing_digest = 0;
    node->is_dirty = true;
}

bool storage_is_current(const struct node *node)
{
    return node->table.charter.diskless || node->storage.digest == node->table_digest;
}

bool storage_covers(const struct node *node, uint64_t stamp)
{
    return !node->settings.has_storage || stamp <= node->storage.ceiling;
}
