#include "gossip/tenure.h"

#include "gossip/node.h"

/* An instance that has run for this many leases starts its count of releases afresh. */
enum {
    HEALTHY_LEASES = 8
};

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
    const struct tenure *tenure = closing->tenure;
    const bool ends_name = state == CLAIM_STOPPED && closing->is_head && !tenure->is_spawn;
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
    /* Claims that lost to the head must not come forward once it has stopped, unless it never ran.
     */
    for (const struct claim *rival = registry_first(&node->registry, claim_id(closing));
         rival != NULL && ends_name; rival = registry_next(rival)) {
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

void tenure_destroy(struct tenure *tenure)
{
    struct node *node = tenure->node;
    list_remove(&tenure->link);
    node->tenures.count--;
    node->is_dirty |= node_is_halting(node);
    node->tenures.evicted_count -= tenure->is_evicted ? 1 : 0;
    heap_free(node->heap, tenure->failure);
    heap_free(node->heap, tenure);
}

void tenure_decide_bids(struct tenure *tenure, enum bid_outcome for_starts,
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
    tenure_decide_bids(tenure, outcome, outcome);
    tenure_destroy(tenure);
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

void tenure_drop_claims(struct tenure *tenure)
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
