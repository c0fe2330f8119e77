#include "gossip/tenures.h"

#include "gossip/node.h"

void tenures_init(struct tenures *tenures)
{
    *tenures = (struct tenures){.oldest_lease = NEVER, .next_review = NEVER};
    list_init(&tenures->watched);
    list_init(&tenures->settled);
}

void tenure_touch(struct tenure *tenure)
{
    struct node *node = tenure->node;
    if (tenure->is_settled) {
        tenure->is_settled = false;
        tenure->lease_from = node->tenures.common_from;
        list_move(&node->tenures.watched, &tenure->link);
    }
    node->tenures.needs_review = true;
    node->is_dirty = true;
}

void tenures_wake_all(struct node *node)
{
    while (!list_is_empty(&node->tenures.settled))
        tenure_touch(tenure_at(node->tenures.settled.next));
    node->tenures.needs_review = true;
}

void tenures_note_change(struct node *node, struct name_id id)
{
    if (node->tenures.count == 0)
        return;
    const struct claim *first = registry_first(&node->registry, id);
    if (node->tenures.watches_rivals) {
        node->tenures.needs_review = true;
        node->is_dirty = true;
    }
    if (first == NULL || registry_next(first) == NULL)
        return;
    for (const struct claim *claim = first; claim != NULL; claim = registry_next(claim)) {
        if (claim->tenure != NULL && !claim->is_head)
            tenure_touch(claim->tenure);
    }
}

void tenures_evict(struct node *node)
{
    tenures_wake_all(node);
    LIST_EACH(entry, &node->tenures.watched) {
        struct tenure *tenure = tenure_at(entry);
        tenure_drop_claims(tenure);
        node->tenures.evicted_count += tenure->is_evicted ? 0 : 1;
        tenure->is_evicted = true;
    }
}

void tenures_free(struct node *node)
{
    tenures_wake_all(node);
    LIST_EACH(entry, &node->tenures.watched)
        tenure_destroy(tenure_at(entry));
}

/* ---- The review ---- */

static void watch_lease(struct node *node, uint64_t from)
{
    struct tenures *tenures = &node->tenures;
    const uint64_t until = lease_serve_until(node, from);
    if (until > node->now)
        tenures->next_review = min_u64(tenures->next_review, until);
    if (until != NEVER)
        tenures->oldest_lease = min_u64(tenures->oldest_lease, from);
}

/* Notes what a tenure that stays is waiting for. Returns whether it is still claiming. */
static bool note_needs(struct tenure *tenure)
{
    struct node *node = tenure->node;
    struct tenures *tenures = &node->tenures;
    if (tenure->is_evicted)
        return false;
    if (tenure->phase == PHASE_STOPPING && list_is_empty(&tenure->bids))
        tenure_touch(tenure);
    if (tenure->phase == PHASE_WAITING)
        tenures->watches_rivals = true;
    else if (!tenure_has_instance(tenure) || tenure->unsaved_seq != 0)
        tenures->waiting_count++;
    if (!tenure_has_instance(tenure))
        return tenure->phase != PHASE_STOPPING;

    watch_lease(node, tenure->lease_from);
    const bool has_word = tenure->has_started || tenure->has_halted;
    if (!has_word && tenure->unsaved_seq == 0 && node->now < tenure_serve_until(tenure))
        leases_settle(tenure);
    return false;
}

static void forget_citations(struct node *node)
{
    for (size_t i = 0; i < node->members.count; i++)
        node->members.all[i]->is_cited = false;
    node->tenures.cites_members = false;
}

void tenures_review(struct node *node, bool has_answers)
{
    struct tenures *tenures = &node->tenures;
    if (!has_answers && !tenures->needs_review && !node_is_due(node, tenures->next_review))
        return;
    leases_renew_common(node);
    tenures->needs_review = false;
    tenures->next_review = NEVER;
    tenures->oldest_lease = NEVER;
    tenures->waiting_count = 0;
    tenures->watches_rivals = false;

    /* Callbacks may touch any tenure, so the list is emptied first and refilled one by one. */
    struct list unreviewed;
    list_insert_after(&tenures->watched, &unreviewed);
    list_remove(&tenures->watched);
    struct review review = {.held.vouchers = &node->rounds.held,
                            .pending.vouchers = &node->rounds.pending,
                            .durable_seq = rounds_durable_seq(node, node_voting_seats(node))};
    bool is_claiming = false;
    while (!list_is_empty(&unreviewed)) {
        struct tenure *tenure = tenure_at(unreviewed.next);
        list_move(&tenures->watched, &tenure->link);
        if (tenure_step(tenure, &review, &unreviewed))
            is_claiming |= note_needs(tenure);
    }
    if (!list_is_empty(&tenures->settled))
        watch_lease(node, tenures->common_from);
    if (!is_claiming && tenures->cites_members)
        forget_citations(node);
    member_log_changed(node, node->self);
    node_wake_at(node, tenures->next_review);
}
