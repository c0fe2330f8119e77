/* A tenure's next move in each phase. Functions that return bool say whether it still exists. */
#include "gossip/node.h"

static void halt(struct tenure *tenure, enum halt_reason reason)
{
    if (tenure->phase == PHASE_HALTING || tenure->has_halted)
        return;
    tenure->phase = PHASE_HALTING;
    tenure->node->host.halt(tenure->node->host.context, tenure, reason);
}

static bool finish(struct tenure *tenure, enum bid_outcome outcome)
{
    tenure_drop_claims(tenure);
    tenure_finish(tenure, outcome);
    return false;
}

static bool step_evicted(struct tenure *tenure)
{
    if (!tenure_has_instance(tenure) || tenure->has_halted)
        return finish(tenure, BID_ELSEWHERE);
    tenure_decide_bids(tenure, BID_ELSEWHERE, BID_ELSEWHERE);
    halt(tenure, HALT_EVICTED);
    return true;
}

static bool step_stopping(struct tenure *tenure, const struct review *review)
{
    if (!list_is_empty(&tenure->bids) && review->durable_seq < tenure->needed_seq)
        return node_is_halting(tenure->node) && !node_has_quorum(tenure->node)
                   ? finish(tenure, BID_ELSEWHERE)
                   : true;
    tenure_decide_bids(tenure, tenure->has_failed ? BID_FAILED : BID_STOPPED, BID_DONE);
    return finish(tenure, BID_DONE);
}

/* Three owners that each know only part of a conflict could each yield to the next, and leave no
 * instance. So a loser keeps its claim until the news has had time to spread. */
static bool concede(struct tenure *tenure)
{
    struct node *node = tenure->node;
    if (tenure->concede_at == 0)
        tenure->concede_at = node->now + node->lease / 2;
    if (node->now < tenure->concede_at) {
        node->tenures.next_review = min_u64(node->tenures.next_review, tenure->concede_at);
        return true;
    }
    tenure_close_claim(node, &tenure->claim, CLAIM_STOPPED);
    return finish(tenure, BID_ELSEWHERE);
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
    if (!tenure->claim->is_head)
        return concede(tenure);
    tenure->has_halted = false;
    tenure->is_suspended = false;
    tenure->unsaved_seq = 0;
    tenure->lease_from = 0;
    tenure->concede_at = 0;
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

    tenure->phase = PHASE_STARTING;
    tenure->is_known = true;
    tenure->node->host.build(tenure->node->host.context, tenure, tenure->claim, bid);
}

/* Only full answers carry the floor, below which a witness may have forgotten higher tokens. */
static bool step_confirming(struct tenure *tenure, struct review *review,
                            const struct list *unreviewed)
{
    struct node *node = tenure->node;
    if (!tenure->claim->is_head)
        return concede(tenure);
    tenure->concede_at = 0;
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

bool tenure_step(struct tenure *tenure, struct review *review, const struct list *unreviewed)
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
