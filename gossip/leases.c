#include "gossip/node.h"

/* A witness waits a whole lease from its answer. Counting 0.9 of one from the question leaves room
 * for clocks that run 5 % apart either way; stopping at 0.7 leaves time for post_stop. */
uint64_t lease_serve_until(const struct node *node, uint64_t from)
{
    if (from == 0 || !node->has_enough_members)
        return 0;
    return node_serving_end(node, from);
}

static uint64_t lease_from(const struct tenure *tenure)
{
    return tenure->is_settled ? tenure->node->tenures.common_from : tenure->lease_from;
}

uint64_t tenure_serve_until(const struct tenure *tenure)
{
    return tenure->is_evicted ? 0 : lease_serve_until(tenure->node, lease_from(tenure));
}

uint64_t tenure_lease_end(const struct tenure *tenure)
{
    const struct node *node = tenure->node;
    if (lease_from(tenure) == 0)
        return 0;
    return node->table.charter.keep_serving ? NEVER : lease_from(tenure) + node_lease_span(node);
}

static uint64_t count_backing(const struct node *node, struct tally *tally, uint64_t needed_seq,
                              seat_set refused_by)
{
    seat_set backers = 0;
    for (seat_set each = node_voting_seats(node) & ~refused_by; each != 0;) {
        const size_t seat = seat_take(&each);
        if (tally->vouchers->whole[seat] >= needed_seq)
            backers |= seat_bit(seat);
    }
    if (!tally->is_counted || tally->backers != backers) {
        const uint64_t round = node_quorum_value(node, backers, tally->vouchers->asked_at);
        tally->round = round < node_oldest_valid_round(node) ? 0 : min_u64(round, node->now);
        tally->backers = backers;
        tally->is_counted = true;
    }
    return tally->round;
}

uint64_t tally_backing(struct tally *tally, const struct tenure *tenure)
{
    return count_backing(tenure->node, tally, tenure->needed_seq, tenure->refused_by);
}

static bool is_spoken_for(const struct tenure *tenure, bool for_held, bool for_pending)
{
    return tenure->phase == PHASE_PENDING ? for_pending : for_held;
}

void tenures_note_refusals(struct node *node, size_t seat, struct bytes refused, bool for_held,
                           bool for_pending)
{
    LIST_EACH(entry, &node->tenures.watched) {
        if (is_spoken_for(tenure_at(entry), for_held, for_pending))
            tenure_at(entry)->refused_by &= ~seat_bit(seat);
    }
    for (struct reader reader = reader_of(refused); reader.left > 0;) {
        struct name_id id = {.high = read_u64(&reader)};
        id.low = read_u64(&reader);
        const struct claim *claim =
            registry_find(&node->registry, id, &node->self->log, read_u64(&reader));
        struct tenure *tenure = claim == NULL ? NULL : claim->tenure;
        if (tenure != NULL && tenure->claim == claim &&
            is_spoken_for(tenure, for_held, for_pending)) {
            tenure_touch(tenure);
            tenure->refused_by |= seat_bit(seat);
        }
    }
}

void leases_renew_common(struct node *node)
{
    struct tenures *tenures = &node->tenures;
    if (list_is_empty(&tenures->settled))
        return;
    struct tally tally = {.vouchers = &node->rounds.held};
    tenures->common_from =
        max_u64(tenures->common_from, count_backing(node, &tally, tenures->common_seq, 0));
    if (node->now >= lease_serve_until(node, tenures->common_from))
        tenures_wake_all(node);
}

void leases_settle(struct tenure *tenure)
{
    struct tenures *tenures = &tenure->node->tenures;
    if (tenure->refused_by != 0)
        return;
    if (list_is_empty(&tenures->settled)) {
        tenures->common_from = tenure->lease_from;
        tenures->common_seq = 0;
    }
    if (tenure->lease_from != tenures->common_from && !tenure->node->table.charter.keep_serving)
        return;
    tenures->common_seq = max_u64(tenures->common_seq, tenure->needed_seq);
    tenure->is_settled = true;
    list_move(&tenures->settled, &tenure->link);
}
