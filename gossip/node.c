#include "gossip/node.h"

#include <string.h>

enum {
    PASSES_MAX = 16,    /* in one step, after which the host gets a turn */
    BUFFER_KEPT = 4096, /* larger buffers are freed once a lease */
};

/* ---- Quorums ---- */

seat_set node_seats_heard(const struct node *node)
{
    seat_set heard = 0;
    for (seat_set voting = node_voting_seats(node); voting != 0;) {
        const size_t seat = seat_take(&voting);
        const uint64_t heard_at = node->rounds.exchanges[seat].heard_at;
        if (heard_at != 0 && heard_at + node->lease > node->now)
            heard |= seat_bit(seat);
    }
    return heard;
}

bool node_is_quorum(const struct node *node, seat_set backers)
{
    if (!node->table.charter.keep_serving || !node->table.founded || !node->sync.is_serving)
        return electorate_is_quorum(&node->electorate, backers);
    const struct electorate in_reach = {.table = &node->table,
                                        .seated = node->electorate.seated & node->seats_in_reach,
                                        .changing =
                                            node->electorate.changing & node->seats_in_reach};
    return (in_reach.seated | in_reach.changing) == 0 || electorate_is_quorum(&in_reach, backers);
}

uint64_t node_quorum_value(const struct node *node, seat_set among,
                           const uint64_t values[SEATS_MAX])
{
    uint64_t value = NEVER;
    for (seat_set counted = 0; !node_is_quorum(node, counted);) {
        seat_set rest = among & ~counted;
        if (rest == 0)
            return 0;
        size_t best = seat_take(&rest);
        while (rest != 0) {
            const size_t seat = seat_take(&rest);
            best = values[seat] > values[best] ? seat : best;
        }
        value = values[best];
        counted |= seat_bit(best);
    }
    return value;
}

static uint64_t quorum_end(const struct node *node)
{
    if (node->rounds.quorum_from == 0 || node->self->gone)
        return 0;
    return node_serving_end(node, node->rounds.quorum_from);
}

bool node_has_quorum(const struct node *node)
{
    return node->now < quorum_end(node);
}

void node_observe_clock(struct node *node, struct reader *body)
{
    const uint64_t reading = read_u64(body);
    if (reading > STAMP_MAX)
        reader_fail(body);
    else
        clock_observe(&node->clock, node->now, reading);
}

/* ---- The view ---- */

static void refresh_view(struct node *node)
{
    const bool had_enough_members = node->has_enough_members;
    size_t ranked_count = 0;
    node->coordinator = NULL;
    node->live_count = 0;
    node->seats_in_reach = 0;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (!member_is_live(member))
            continue;
        node->live_count++;
        if (node->table.charter.keep_serving)
            node->seats_in_reach |= node_seats_of(node, member);
        if (member->profile.rank == 0)
            continue;
        ranked_count++;
        if ((member->profile.flags & MEMBER_DRAINING) == 0 &&
            (node->coordinator == NULL || member_is_older(member, node->coordinator)))
            node->coordinator = member;
    }
    node->has_enough_members = ranked_count >= node->settings.minimum_members;
    node->view_is_stale = false;
    node->view_number++;
    node->seating.next_review = 0;
    node->rounds.has_answers |= node->table.charter.keep_serving;
    node->tenures.needs_review |=
        had_enough_members != node->has_enough_members || node->tenures.watches_rivals;
}

/* ---- Identity ---- */

static bool take_identity(struct node *node, uint64_t id, const char *roles)
{
    char *copy =
        roles == NULL || *roles == '\0' ? NULL : heap_copy(node->heap, roles, strlen(roles) + 1);
    const bool has_roles = copy != NULL || roles == NULL || *roles == '\0';

    struct member *self = has_roles ? members_add(node, id, &node->address) : NULL;

    if (self == NULL) {
        heap_free(node->heap, copy);
        return false;
    }
    node->self = self;
    self->roles = copy;
    self->profile.flags = node->settings.hosts ? MEMBER_HOSTS : 0;
    members_publish_self(node);
    rounds_reset(node);
    node->rank_by = 0;
    return true;
}

/* The witness's backings outlive the identity, as does the replica. */
static void rejoin(struct node *node)
{
    const uint64_t old_id = member_id(node->self);
    uint64_t id = old_id;
    do
        id = (old_id & ~MEMBER_REJOINS_MASK) | ((id + 1) & MEMBER_REJOINS_MASK);
    while (members_find(node, id) != NULL && id != old_id);
    if (id == old_id || !take_identity(node, id, node->self->roles)) {
        node_wake_at(node, node->now + node_retry_interval(node));
        return;
    }
    node->findings.evictions++;
    node->sync.is_informed = false;
    node->sync.intact = 0;
}

/* As good as a restart, boot wait included, since the backings go with the claims. */
static void drop_replica(struct node *node)
{
    member_declare_gone(node, node->self);
    tenures_evict(node);
    registry_clear(&node->registry);
    for (size_t i = 0; i < node->members.count; i++) {
        if (member_is_live(node->members.all[i]))
            contacts_note_lost(node, &node->members.all[i]->address);
    }
    members_clear(node);
    log_init(&node->self->log, member_id(node->self));
    node->self->log.standing = OWNER_GONE;
    node->boot_ceiling = max_u64(node->boot_ceiling, clock_read(&node->clock, node->now));

    node->findings.replica_drops++;
    node->era.known.synced = node->era.known.current;
    node->era.synced_at = 0;
    sync_boot(node);
}

static void step_identity(struct node *node)
{
    if (era_is_stale(node))
        drop_replica(node);
    if (!node->self->gone || node->self->left)
        return;
    if (node->tenures.count > node->tenures.evicted_count)
        tenures_evict(node);
    if (node->departure.stage == STAYING)
        rejoin(node);
}

/* Founders that ranked themselves at once would tie, and differ on the coordinator for a moment. */
static bool should_let_founder_go_first(struct node *node)
{
    if (node->rank_by == 0)
        node->rank_by = node->now + node->lease / 4;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (member != node->self && member_is_live(member) && node_seats_of(node, member) != 0 &&
            (member->profile.flags & MEMBER_SEATABLE) != 0 &&
            (member_id(member) < member_id(node->self) || node_seats_of(node, node->self) == 0))
            return !node_is_due(node, node->rank_by);
    }
    return false;
}

static void take_rank(struct node *node)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < node->members.count; i++)
        highest = max_u64(highest, node->members.all[i]->profile.rank);
    if (node->coordinator == NULL && should_let_founder_go_first(node))
        return;
    roles_join_rotations(node);
    node->self->profile.rank = highest + 1;
    members_publish_self(node);
    node->tenures.needs_review = true;
}

static void step_profile(struct node *node)
{
    struct profile *profile = &node->self->profile;
    if (node->self->gone || node->departure.stage != STAYING)
        return;
    if ((profile->flags & MEMBER_SEATABLE) == 0 && node->sync.is_serving &&
        node->settings.may_witness &&
        (node->settings.has_storage || node->table.charter.diskless)) {
        profile->flags |= MEMBER_SEATABLE;
        members_publish_self(node);
    }
    if (profile->rank == 0 && node_has_quorum(node) && sync_is_complete(node))
        take_rank(node);
}

/* ---- The step ---- */

/* Time without a quorum does not count, so a blackout makes nobody forget. */
static void step_retention(struct node *node)
{
    if (node->now < node->next_tick)
        return;
    node->next_tick = node->now + node->lease;
    if (node_has_quorum(node)) {
        const size_t members = node->members.count;
        registry_tick(&node->registry);
        members_tick(node);
        era_tick(node, node->registry.expired != NULL || node->members.count < members);
    } else {
        members_shed(node);
    }
    struct writer *buffers[] = {&node->packet, &node->own_packets_spare, &node->scratch};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i]->capacity > BUFFER_KEPT)
            writer_free(buffers[i]);
    }
}

static void pass(struct node *node)
{
    step_identity(node);
    step_retention(node);
    if (node->view_is_stale)
        refresh_view(node);
    const bool has_answers = rounds_count(node);
    reads_step(node);
    sync_step(node);
    step_profile(node);
    departure_step(node);
    if (node->view_is_stale)
        refresh_view(node);
    node->host.step(node->host.context);
    tenures_review(node, has_answers);
    if (!node->self->gone) {
        swim_step(node);
        contacts_step(node);
        eviction_step(node);
        seating_step(node);
        rounds_send(node);
    }
    rumours_step(node);
    storage_step(node);
    (void)node_is_due(node, quorum_end(node));
}

uint64_t node_step(struct node *node, uint64_t now)
{
    if (!node->is_dirty && now < node->next_step)
        return node->next_step;
    node->now = max_u64(node->now, now);
    if (node->now > node->next_step + node->lease / 4)
        node->woke_at = node->now;
    const bool has_backlog =
        members_settle(node) || registry_forget(&node->registry, CLAIMS_AT_ONCE);
    size_t passes = 0;
    do {
        node->is_dirty = false;
        node->next_step = node->now + node->lease;
        pass(node);
        packet_receive_own(node);
        node->is_dirty |= node->view_is_stale;
    } while (node->is_dirty && ++passes < PASSES_MAX);
    node->is_dirty |= has_backlog || node->members.is_unsettled || node->registry.expired != NULL;
    return node->is_dirty ? now : node->next_step;
}

bool node_receive(struct node *node, uint64_t now, const struct address *from, struct bytes packet)
{
    node->now = max_u64(node->now, now);
    return address_equal(from, &node->address) || packet_receive(node, from, packet);
}

/* ---- Life ---- */

static void on_name_changed(void *context, struct name_id id, const struct claim *head)
{
    struct node *node = context;
    tenures_note_change(node, id);
    node->host.name_changed(node->host.context, id, head);
}

bool node_init(struct node *node, const struct node_setup *setup)
{
    const struct writer empty = {.heap = setup->heap};
    const uint64_t ceiling = setup->stored == NULL ? 0 : setup->stored->ceiling;
    const uint64_t reading = min_u64(max_u64(setup->wall_clock_us, ceiling), STAMP_MAX / 2);
    *node = (struct node){.heap = setup->heap,
                          .host = setup->host,
                          .settings = setup->settings,
                          .address = setup->address,
                          .random = {setup->random_seed},
                          .clock = clock_start(setup->now, reading),
                          .boot_ceiling = ceiling,

                          .now = setup->now,
                          .next_step = setup->now,
                          .packet = empty,
                          .own_packets = empty,
                          .own_packets_spare = empty,
                          .scratch = empty};
    tenures_init(&node->tenures);
    list_init(&node->reads.open);
    list_init(&node->seating.dismissals);
    node->swim.cursor = (size_t)random_below(&node->random, UINT16_MAX);
    const bool has_registry = registry_init(&node->registry, node->heap, random_u64(&node->random),
                                            3 * (setup->settings.max_names + SPARE_CLAIMS));
    node->registry.changed = on_name_changed;
    node->registry.context = node;
    if (!has_registry || !table_init(&node->members.by_id, node->heap, random_u64(&node->random)))
        return false;

    const struct seat_table none = seats_first(setup->settings.charter, NULL, 0);
    const bool is_restart = setup->stored != NULL && setup->stored->table.founded;
    founding_set_table(node, is_restart ? &setup->stored->table : &none);
    sync_boot(node);
    return take_identity(node, setup->id, setup->roles);
}

void node_free(struct node *node)
{
    tenures_free(node);
    registry_free(&node->registry);
    members_free(node);
    writer_free(&node->packet);
    writer_free(&node->own_packets);
    writer_free(&node->own_packets_spare);
    writer_free(&node->scratch);
}
