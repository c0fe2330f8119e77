#include "gossip/sync.h"

#include "gossip/node.h"
#include "gossip/packet_size.h"

enum {
    FAILURES_MAX = 4,
    SMALL_REPLY_LIMIT = PACKET_DATAGRAM_MAX - 16,

    PULL_SMALL = 1,
    PULLED_MORE = 1,
    PULLED_SERVING = 2,
    PULLED_HAS_PAST = 4
};

/* ---- Summaries ---- */

void write_summary(struct writer *writer, const struct node *node)
{
    write_u64(writer, (uint64_t)node->summary.members << 32 | node->summary.logs);
}

/* Pulls run along links to or from a witness, so their number stays in proportion to the size. */
static bool may_pull_from(const struct node *node, const struct member *peer)
{
    return peer != node->self && !peer->gone &&
           (node_seats_of(node, peer) != 0 || node_seats_of(node, node->self) != 0 ||
            !node_has_quorum(node) || node->table.charter.keep_serving);
}

static bool vouches_for_freshness(const struct node *node, const struct member *peer)
{
    return peer != node->self && node_has_quorum(node) && node_seats_of(node, peer) != 0;
}

void sync_read_summary(struct node *node, const struct member *peer, struct reader *body)
{
    const uint64_t summary = read_u64(body);
    if (body->failed)
        return;
    const bool same_logs = (uint32_t)summary == node->summary.logs;
    if (same_logs && vouches_for_freshness(node, peer))
        era_note_synced(node);
    if (!same_logs || summary >> 32 != node->summary.members)
        sync_note_gap(node, peer);
    else if (node->sync.wanted == member_id(peer))
        node->sync.wanted = 0;
}

void sync_note_gap(struct node *node, const struct member *peer)
{
    /* A witness hears mostly from witnesses. Staying with the first gives others their turn. */
    if (may_pull_from(node, peer) && (node->sync.wanted == 0 || node_seats_of(node, peer) == 0))
        node->sync.wanted = member_id(peer);
}

/* Whether there is any sign that the cluster was running before this node started. */
static bool has_past(const struct node *node)
{
    return node->boot_ceiling != 0 || node->era.known.current > 1 || node->sync.has_heard_of_past ||
           seats_in_phase(&node->table, SEAT_VACATED) != 0;
}

/* ---- Answering a pull ---- */

static bool add_missing_logs(struct node *node, const struct member *asker, bool is_small)
{
    const size_t limit = is_small ? SMALL_REPLY_LIMIT : node->settings.chunk_bytes;
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *owner = node->members.all[i];
        if (owner->asked_since == NEVER || owner == asker || member_is_fading(owner))
            continue;
        const size_t size = node->packet.size;
        if (!packet_add_delta(node, owner, owner->asked_since, limit, is_small) ||
            (is_small && node->packet.size > limit)) {
            if (is_small && node->packet.size > limit)
                node->packet.size = size;
            return false;
        }
    }
    return true;
}

/* Sets each member's asked_since to where the asker's copy ends, or NEVER if it lacks nothing. */
static void compare_logs(struct node *node, struct reader *body)
{
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *owner = node->members.all[i];
        const bool is_blank = owner->log.position == 0 && list_is_empty(&owner->log.claims);
        owner->asked_since = is_blank ? NEVER : 0;
    }
    while (body->left > 0) {
        struct member *owner = members_find(node, read_u64(body));
        const uint64_t position = read_varint(body);
        const uint64_t strays = read_varint(body);
        if (owner == NULL)
            continue;
        const uint64_t own_strays = log_strays_digest(&owner->log);
        const bool has_more =
            owner->log.position > position || (own_strays != 0 && own_strays != strays);
        owner->asked_since = has_more ? position : NEVER;
    }
}

void sync_on_pull(struct node *node, const struct inbound *inbound, struct reader *body)
{
    const uint64_t number = read_varint(body);
    const bool is_small = (read_u8(body) & PULL_SMALL) != 0;
    const bool same_members = read_u64(body) >> 32 == node->summary.members;
    compare_logs(node, body);
    if (body->failed)
        return;

    struct writer *writer = packet_begin(node, inbound->sender);
    for (size_t i = 0; !same_members && i < node->members.count; i++) {
        if (!member_is_fading(node->members.all[i]))
            packet_add_member(node, node->members.all[i]);
    }
    const bool complete = add_missing_logs(node, inbound->sender, is_small);
    const size_t mark = section_begin(writer, SECTION_PULLED);
    write_varint(writer, number);
    write_u8(writer,
             (uint8_t)((complete ? 0 : PULLED_MORE) | (node->sync.is_serving ? PULLED_SERVING : 0) |
                       (has_past(node) ? PULLED_HAS_PAST : 0)));
    write_u64(writer, clock_read(&node->clock, node->now));
    section_end(writer, mark);
    packet_send(node, &inbound->sender->address);
}

/* ---- Pulling ---- */

static void request(struct node *node, const struct member *peer)
{
    struct pull *pull = &node->sync.pull;
    pull->number = ++node->sync.last_number;
    pull->advances = node->sync.advances;
    pull->retry_at = node->now + (node->lease / 16 << pull->failures);

    struct writer *writer = packet_begin(node, peer);
    const size_t mark = section_begin(writer, SECTION_PULL);
    write_varint(writer, pull->number);
    /* Every other retry asks for what fits a datagram: the stream may be what is broken. */
    write_u8(writer, pull->failures % 2 == 1 ? PULL_SMALL : 0);
    write_summary(writer, node);
    for (size_t i = 0; i < node->members.count; i++) {
        const struct log *log = &node->members.all[i]->log;
        if (log->position == 0 && list_is_empty(&log->claims))
            continue;
        write_u64(writer, log->owner);
        write_varint(writer, log->position);
        write_varint(writer, log_strays_digest(log));
    }
    section_end(writer, mark);
    packet_send(node, &peer->address);
}

static void begin_pull(struct node *node, const struct member *peer)
{
    node->sync.pull =
        (struct pull){.peer = member_id(peer), .first_number = node->sync.last_number + 1};
    request(node, peer);
}

/* Nobody can finish a partial copy whose owner and source are both lost. */
static bool rewind_abandoned_copies(struct node *node)
{
    bool any = false;
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *owner = node->members.all[i];
        if (!member_is_present(owner) && log_rewind(&owner->log)) {
            member_log_changed(node, owner);
            any = true;
        }
    }
    return any;
}

static void finish_pull(struct node *node, const struct member *peer, bool peer_is_serving)
{
    struct sync *sync = &node->sync;
    const seat_set seats = node_seats_of(node, peer);
    sync->pull.peer = 0;
    sync->visited |= seats;
    if (!peer_is_serving || seats == 0)
        return;
    sync->intact |= seats;
    sync->next_catch_up = 0;
    if (vouches_for_freshness(node, peer)) {
        sync->is_informed = true;
        era_note_synced(node);
    }
}

void sync_on_pulled(struct node *node, const struct inbound *inbound, struct reader *body)
{
    struct pull *pull = &node->sync.pull;
    const uint64_t number = read_varint(body);
    const uint8_t flags = read_u8(body);
    node_observe_clock(node, body);
    if (body->failed || pull->peer != member_id(inbound->sender) || number < pull->first_number ||
        inbound->is_incomplete)
        return;
    node->sync.has_heard_of_past |= (flags & PULLED_HAS_PAST) != 0;
    const bool has_advanced = node->sync.advances != pull->advances;
    if ((flags & PULLED_MORE) != 0) {
        if (!has_advanced)
            return;
        node->sync.progress_at = node->now;
    } else if (!rewind_abandoned_copies(node) || pull->has_rewound) {
        finish_pull(node, inbound->sender, (flags & PULLED_SERVING) != 0);
        return;
    } else {
        pull->has_rewound = true;
    }
    pull->failures = 0;
    pull->first_number = node->sync.last_number + 1;
    request(node, inbound->sender);
}

static void step_pull(struct node *node)
{
    struct pull *pull = &node->sync.pull;
    if (!node_is_due(node, pull->retry_at))
        return;
    const struct member *peer = members_find(node, pull->peer);
    /* A dead peer must not hold up a pull from a live one. */
    const bool is_heard = peer != NULL && (node_seats_of(node, peer) & node_seats_heard(node)) != 0;
    if (peer == NULL || peer->gone || ++pull->failures >= (is_heard ? FAILURES_MAX : 2))
        pull->peer = 0;
    else
        request(node, peer);
}

/* ---- Catching up ---- */

void sync_boot(struct node *node)
{
    node->sync = (struct sync){.last_number = node->sync.last_number, .booted_at = node->now};
}

void sync_catch_up_again(struct node *node)
{
    if (node->self->profile.rank != 0)
        return;
    node->sync.is_serving = false;
    node->sync.progress_at = 0;
}

void sync_table_changed(struct node *node, const struct seat_table *previous)
{
    struct sync *sync = &node->sync;
    if (previous->founding != node->table.founding)
        sync->visited = 0;
    /* Only a peer that knew of the change when it answered has acknowledged nothing since. */
    sync->intact = 0;
    if (sync->is_serving)
        sync->pull.first_number = sync->last_number + 1;
    if (sync->is_serving && sync->pull.failures == 0)
        sync->pull.peer = 0;
    sync->next_catch_up = 0;
}

static bool has_pulled_quorum(const struct node *node)
{
    return node->sync.is_serving &&
           node_is_quorum(node, node->sync.intact | node_seats_of(node, node->self));
}

bool sync_is_caught_up(const struct node *node)
{
    return node->electorate.changing == 0 || has_pulled_quorum(node);
}

bool sync_is_complete(const struct node *node)
{
    return node_seats_of(node, node->self) == 0 && node_voting_seats(node) != 0 &&
                   !node_is_quorum(node, 0)
               ? node->sync.is_informed
               : has_pulled_quorum(node);
}

static bool pull_from_one_of(struct node *node, seat_set seats)
{
    for (size_t skip = seats == 0 ? 0 : (size_t)random_below(&node->random, seat_count(seats));
         skip > 0; skip--)
        seat_take(&seats);
    const struct member *peer =
        seats == 0 ? NULL : members_find(node, node->seat_members[seat_take(&seats)]);
    if (peer != NULL)
        begin_pull(node, peer);
    return peer != NULL;
}

/* A witness that restarts has forgotten what it backed, so it answers nobody until those leases
 * are over. Then it pulls from every seat in reach, to learn again what it had acknowledged. */
static void step_boot(struct node *node, seat_set others)
{
    struct sync *sync = &node->sync;
    if (!node_is_due(node, sync->booted_at + node->lease))
        return;
    if (sync->progress_at < sync->booted_at + node->lease) {
        sync->progress_at = node->now;
        sync->visited = 0;
        sync->intact = 0;
        sync->pull.peer = 0;
    }
    const bool is_witness = node_seats_of(node, node->self) != 0;
    const seat_set unvisited = is_witness ? others & ~sync->visited : 0;
    if (unvisited != 0 && !node_is_due(node, sync->progress_at + 2 * node->lease) &&
        (sync->pull.peer != 0 || pull_from_one_of(node, unvisited)))
        return;
    sync->is_serving = true;
    node->is_dirty = true;
    rounds_canvass(node);
    /* A quorum of witnesses that kept running has, between them, all that was ever acknowledged. */
    if (is_witness && ((node->table.founded && has_past(node)) || node->table.charter.diskless) &&
        !electorate_is_quorum(&node->electorate, sync->intact))
        node->findings.doubtful_restarts++;
}

static seat_set seats_to_catch_up_with(const struct node *node, seat_set others)
{
    const bool is_joining = node->self->profile.rank == 0 && node_has_quorum(node);
    if (node_seats_of(node, node->self) == 0)
        return is_joining && !node->sync.is_informed
                   ? others &
                         rounds_answered_since(&node->rounds.held, node_oldest_valid_round(node))
                   : 0;
    const bool is_needed = is_joining || node->electorate.changing != 0;
    return is_needed && node->sync.is_serving && !has_pulled_quorum(node)
               ? others & ~node->sync.intact
               : 0;
}

static void choose_pull(struct node *node, seat_set others)
{
    struct sync *sync = &node->sync;
    const seat_set needed = seats_to_catch_up_with(node, others);
    if (needed != 0 && node_is_due(node, sync->next_catch_up) && pull_from_one_of(node, needed)) {
        sync->next_catch_up = node->now + node_retry_interval(node);
        return;
    }
    /* A node that has left gets no rounds answered, but must learn where its names went. */
    if (node->self->left && node_is_due(node, sync->next_pull)) {
        sync->next_pull = node->now + node->lease / 100;
        pull_from_one_of(node, others != 0 ? others : node_voting_seats(node));
        return;
    }
    if (sync->wanted == 0 || !node_is_due(node, sync->next_pull))
        return;
    const struct member *peer = members_find(node, sync->wanted);
    sync->wanted = 0;
    if (peer != NULL) {
        sync->next_pull = node->now + node->lease / 4;
        begin_pull(node, peer);
    }
}

void sync_step(struct node *node)
{
    struct sync *sync = &node->sync;
    const seat_set others = node_seats_heard(node) & ~node_seats_of(node, node->self);
    if (sync->pull.peer != 0)
        step_pull(node);
    if (!sync->is_serving)
        step_boot(node, others);
    if (sync->pull.peer == 0)
        choose_pull(node, others);
    if (sync->pull.peer != 0)
        node_wake_at(node, sync->pull.retry_at);
}
