#include "gossip/tenures.h"

#include <string.h>

#include "gossip/node.h"

/* An instance that has run for this many leases starts its count of releases afresh. */
enum {
    HEALTHY_LEASES = 8
};

struct review {
    struct tally held;
    struct tally pending;
    uint64_t durable_seq;
};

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

/* ---- The runner's calls ---- */

void tenure_set_user(struct tenure *tenure, void *user)
{
    tenure->user = user;
}

void *tenure_user(const struct tenure *tenure)
{
    return tenure->user;
}

void tenure_built(struct tenure *tenure)
{
    tenure->has_started = true;
    tenure_touch(tenure);
}

void tenure_build_failed(struct tenure *tenure, uint8_t code, const char *message)
{
    heap_free(tenure->node->heap, tenure->failure);
    tenure->failure = heap_copy(tenure->node->heap, message, strlen(message) + 1);
    tenure->failure_code = code;
    tenure->has_failed = true;
    tenure_halted(tenure, tenure->is_spawn ? FATE_STOP : FATE_RELEASE);
}

void tenure_halted(struct tenure *tenure, enum tenure_fate fate)
{
    if (tenure->fate != FATE_STOP)
        tenure->fate = fate;
    tenure->has_halted = true;
    tenure_touch(tenure);
}

uint64_t tenure_save(struct tenure *tenure, struct bytes checkpoint)
{
    struct registry *registry = &tenure->node->registry;
    if (tenure->claim == NULL || tenure->claim->fields.state != CLAIM_HELD)
        return NEVER; /* evicted: it fails when the instance has halted */
    struct claim_record record = registry_record(registry, tenure->claim);
    record.checkpoint = checkpoint;
    record.fields.traits |= CLAIM_SAVED;
    if (!registry_rewrite(registry, tenure->claim, &record))
        return 0;
    tenure->unsaved_seq = tenure->claim->fields.seq;
    tenure_touch(tenure);
    return tenure->unsaved_seq;
}

/* ---- Ending ---- */

void tenure_close_claim(struct node *node, struct claim **claim, enum claim_state state)
{
    struct claim *closing = *claim;
    *claim = NULL;
    closing->tenure = NULL;
    struct claim_record record = registry_record(&node->registry, closing);
    record.fields.state = (uint8_t)state;
    if (state == CLAIM_RELEASED) {
        const uint64_t age = clock_read(&node->clock, node->now) - record.fields.stamp;
        if (age > HEALTHY_LEASES * node->lease / MICROSECOND)
            record.fields.releases = 0;
        record.fields.releases = (uint8_t)min_u64(record.fields.releases + 1U, UINT8_MAX);
    }
    /* Claims that lost to the head must not come forward once it has stopped. */
    for (const struct claim *rival = registry_first(&node->registry, claim_id(closing));
         rival != NULL && state == CLAIM_STOPPED && closing->is_head;
         rival = registry_next(rival)) {
        if (rival != closing && state_has_actor(rival->fields.state))
            record.fields.after = max_u64(record.fields.after, rival->fields.stamp);
    }
    registry_rewrite(&node->registry, closing, &record);
}

static void dismiss_runner(struct tenure *tenure)
{
    if (tenure->is_known)
        tenure->node->host.ended(tenure->node->host.context, tenure);
    tenure->is_known = false;
}

static void destroy(struct tenure *tenure)
{
    struct node *node = tenure->node;
    list_remove(&tenure->link);
    node->tenures.count--;
    node->is_dirty |= node_is_halting(node);
    node->tenures.evicted_count -= tenure->is_evicted ? 1 : 0;
    heap_free(node->heap, tenure->failure);
    heap_free(node->heap, tenure);
}

static void decide_bids(struct tenure *tenure, enum bid_outcome for_starts,
                        enum bid_outcome for_stops)
{
    while (!list_is_empty(&tenure->bids)) {
        struct bid *bid = bid_at(tenure->bids.next);
        const struct bid_result result = {.outcome = bid->kind == BID_STOP ? for_stops : for_starts,
                                          .code = tenure->failure_code,
                                          .message = tenure->failure ? tenure->failure : ""};
        bid_decide(bid, &result);
    }
}

void tenure_finish(struct tenure *tenure, enum bid_outcome outcome)
{
    dismiss_runner(tenure);
    decide_bids(tenure, outcome, outcome);
    destroy(tenure);
}

void tenure_stop(struct tenure *tenure)
{
    struct node *node = tenure->node;
    if (tenure->previous != NULL && tenure->claim != NULL)
        tenure_close_claim(node, &tenure->claim, CLAIM_WITHDRAWN);
    tenure_close_claim(node, tenure->previous != NULL ? &tenure->previous : &tenure->claim,
                       CLAIM_STOPPED);
    tenure->needed_seq = node->self->log.position;
    tenure->phase = PHASE_STOPPING;
    dismiss_runner(tenure);
}

/* Leaves a held claim in place, for whoever takes over from this node. */
static void drop_claims(struct tenure *tenure)
{
    if (tenure->claim != NULL && tenure->phase == PHASE_PENDING && !tenure->node->self->gone)
        tenure_close_claim(tenure->node, &tenure->claim, CLAIM_WITHDRAWN);
    if (tenure->claim != NULL)
        tenure->claim->tenure = NULL;
    if (tenure->previous != NULL)
        tenure->previous->tenure = NULL;
    tenure->claim = NULL;
    tenure->previous = NULL;
}

static bool has_instance(const struct tenure *tenure)
{
    return tenure->phase == PHASE_STARTING || tenure->phase == PHASE_RUNNING ||
           tenure->phase == PHASE_HALTING;
}

static void halt(struct tenure *tenure, enum halt_reason reason)
{
    if (tenure->phase == PHASE_HALTING || tenure->has_halted)
        return;
    tenure->phase = PHASE_HALTING;
    tenure->node->host.halt(tenure->node->host.context, tenure, reason);
}

void tenures_evict(struct node *node)
{
    tenures_wake_all(node);
    LIST_EACH(entry, &node->tenures.watched) {
        struct tenure *tenure = tenure_at(entry);
        drop_claims(tenure);
        node->tenures.evicted_count += tenure->is_evicted ? 0 : 1;
        tenure->is_evicted = true;
    }
}

void tenures_free(struct node *node)
{
    tenures_wake_all(node);
    LIST_EACH(entry, &node->tenures.watched)
        destroy(tenure_at(entry));
}

/* ---- Each tenure's next move. Each returns false if it freed the tenure. ---- */

static bool finish(struct tenure *tenure, enum bid_outcome outcome)
{
    drop_claims(tenure);
    tenure_finish(tenure, outcome);
    return false;
}

static bool step_evicted(struct tenure *tenure)
{
    if (!has_instance(tenure) || tenure->has_halted)
        return finish(tenure, BID_ELSEWHERE);
    decide_bids(tenure, BID_ELSEWHERE, BID_ELSEWHERE);
    halt(tenure, HALT_EVICTED);
    return true;
}

static bool step_stopping(struct tenure *tenure, const struct review *review)
{
    if (!list_is_empty(&tenure->bids) && review->durable_seq < tenure->needed_seq)
        return node_is_halting(tenure->node) && !node_has_quorum(tenure->node)
                   ? finish(tenure, BID_ELSEWHERE)
                   : true;
    decide_bids(tenure, tenure->has_failed ? BID_FAILED : BID_STOPPED, BID_DONE);
    return finish(tenure, BID_DONE);
}

static bool rebuild(struct tenure *tenure)
{
    tenure->previous = tenure->claim;
    tenure->claim = NULL;
    tenure->phase = PHASE_WAITING;
    return claiming_step(tenure, false);
}

static bool after_halt(struct tenure *tenure)
{
    struct node *node = tenure->node;
    const bool is_relocatable = (tenure->claim->fields.traits & CLAIM_RELOCATABLE) != 0;
    tenure->has_halted = false;
    tenure->is_suspended = false;
    tenure->unsaved_seq = 0;
    tenure->lease_from = 0;
    if (!tenure->claim->is_head) {
        tenure_close_claim(node, &tenure->claim, CLAIM_STOPPED);
        return finish(tenure, BID_ELSEWHERE);
    }
    if (tenure->fate == FATE_STOP || (tenure->fate == FATE_RELEASE && !is_relocatable)) {
        tenure_stop(tenure);
        return true;
    }
    if (node_is_halting(node))
        return finish(tenure, BID_ELSEWHERE);
    if (tenure->fate == FATE_RELEASE) {
        tenure_close_claim(node, &tenure->claim, CLAIM_RELEASED);
        return finish(tenure, tenure->has_failed ? BID_FAILED : BID_ELSEWHERE);
    }
    return rebuild(tenure);
}

static void note_started(struct tenure *tenure)
{
    static const struct bid_result done = {.outcome = BID_DONE, .message = ""};
    tenure->has_started = false;
    tenure->is_spawn = false;
    if (tenure->phase == PHASE_STARTING)
        tenure->phase = PHASE_RUNNING;
    if (!list_is_empty(&tenure->bids) && bid_at(tenure->bids.next)->kind != BID_STOP)
        bid_decide(bid_at(tenure->bids.next), &done);
    if (tenure->node->tenures.watches_rivals)
        tenure_touch(tenure);
}

static void acknowledge_saves(struct tenure *tenure, const struct review *review)
{
    struct node *node = tenure->node;
    const uint64_t durable = tenure->refused_by == 0
                                 ? review->durable_seq
                                 : rounds_durable_seq(node, ~tenure->refused_by);
    if (durable < tenure->needed_seq)
        return;
    const uint64_t serial = min_u64(durable, tenure->unsaved_seq);
    if (serial == tenure->unsaved_seq)
        tenure->unsaved_seq = 0;
    node->host.saved(node->host.context, tenure, serial);
}

static void follow_lease(struct tenure *tenure)
{
    struct node *node = tenure->node;
    const bool has_lease = node->now < tenure_serve_until(tenure);
    if (has_lease == !tenure->is_suspended)
        return;
    if ((tenure->claim->fields.traits & CLAIM_SINGLETON) != 0) {
        halt(tenure, HALT_LEASE_LOST);
        return;
    }
    tenure->is_suspended = !has_lease;
    (has_lease ? node->host.resume : node->host.suspend)(node->host.context, tenure);
}

static bool step_instance(struct tenure *tenure, const struct review *review)
{
    if (tenure->has_started)
        note_started(tenure);
    if (tenure->unsaved_seq != 0 && !tenure->has_halted)
        acknowledge_saves(tenure, review);
    if (tenure->has_halted)
        return after_halt(tenure);
    if (!tenure->claim->is_head)
        halt(tenure, HALT_CONFLICT);
    else if (tenure->fate == FATE_STOP)
        halt(tenure, HALT_STOPPED);
    else if (node_is_halting(tenure->node))
        halt(tenure, HALT_LEAVING);
    if (tenure->phase != PHASE_HALTING)
        follow_lease(tenure);
    return true;
}

/* An instance from before an eviction may still be in its post_stop. */
static bool has_lingering_twin(const struct tenure *tenure, const struct list *unreviewed)
{
    const struct tenures *tenures = &tenure->node->tenures;
    const struct list *lists[] = {&tenures->watched, unreviewed};
    for (size_t i = 0; i < COUNT_OF(lists) && tenures->evicted_count > 0; i++) {
        LIST_EACH(entry, lists[i]) {
            if (tenure_at(entry)->is_evicted && name_id_equal(tenure_at(entry)->id, tenure->id))
                return true;
        }
    }
    return false;
}

static void build(struct tenure *tenure)
{
    struct bid *bid = list_is_empty(&tenure->bids) ? NULL : bid_at(tenure->bids.next);
    if (bid != NULL)
        bid->was_built = true;
    tenure->phase = PHASE_STARTING;
    tenure->is_known = true;
    tenure->node->host.build(tenure->node->host.context, tenure, tenure->claim, bid);
}

/* Only full answers carry the floor, below which a witness may have forgotten higher tokens. */
static bool step_confirming(struct tenure *tenure, struct review *review,
                            const struct list *unreviewed)
{
    struct node *node = tenure->node;
    if (!tenure->claim->is_head) {
        tenure_close_claim(node, &tenure->claim, CLAIM_STOPPED);
        return finish(tenure, BID_ELSEWHERE);
    }
    const bool is_abandoned = tenure->is_spawn && !tenure->is_known && list_is_empty(&tenure->bids);
    if (tenure->fate == FATE_STOP || is_abandoned) {
        tenure_stop(tenure);
    } else if (node_is_halting(node)) {
        return finish(tenure, BID_ELSEWHERE);
    } else if (tenure->claim->fields.stamp <= node->rounds.stamp_floor) {
        return rebuild(tenure);
    } else if (node->now < tenure_serve_until(tenure) &&
               tally_backing(&review->pending, tenure) != 0 &&
               !has_lingering_twin(tenure, unreviewed)) {
        build(tenure);
    }
    return true;
}

static bool step_claiming(struct tenure *tenure, struct review *review)
{
    if (tenure->previous != NULL && tenure->fate == FATE_STOP) {
        tenure_stop(tenure);
        return true;
    }
    if (node_is_halting(tenure->node))
        return finish(tenure, BID_ELSEWHERE);
    return claiming_step(tenure, tenure->phase == PHASE_PENDING &&
                                     tally_backing(&review->pending, tenure) != 0);
}

static bool step(struct tenure *tenure, struct review *review, const struct list *unreviewed)
{
    if (tenure->is_evicted)
        return step_evicted(tenure);
    if (tenure->phase == PHASE_WAITING || tenure->phase == PHASE_PENDING)
        return step_claiming(tenure, review);
    if (tenure->phase == PHASE_STOPPING)
        return step_stopping(tenure, review);
    tenure->lease_from = max_u64(tenure->lease_from, tally_backing(&review->held, tenure));
    return tenure->phase == PHASE_CONFIRMING ? step_confirming(tenure, review, unreviewed)
                                             : step_instance(tenure, review);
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
    else if (!has_instance(tenure) || tenure->unsaved_seq != 0)
        tenures->waiting_count++;
    if (!has_instance(tenure))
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
        if (step(tenure, &review, &unreviewed))
            is_claiming |= note_needs(tenure);
    }
    if (!list_is_empty(&tenures->settled))
        watch_lease(node, tenures->common_from);
    if (!is_claiming && tenures->cites_members)
        forget_citations(node);
    member_log_changed(node, node->self);
    node_wake_at(node, tenures->next_review);
}
