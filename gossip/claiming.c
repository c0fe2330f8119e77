#include "gossip/node.h"

/* What the replica says that a tenure should do next. */
enum verdict {
    GO_ON,
    WAIT,
    READ_FIRST,
    JOIN_OWNER, /* a stop of an actor that runs here */
    GIVE_UP
};

bool bid_place(struct node *node, struct bid *bid)
{
    struct tenure *tenure = heap_alloc(node->heap, sizeof *tenure);
    if (tenure == NULL)
        return false;
    *tenure = (struct tenure){.node = node, .id = bid->id, .is_spawn = bid->kind == BID_SPAWN};
    list_init(&tenure->bids);
    list_append(&tenure->bids, &bid->link);
    list_init(&bid->read.link);
    bid->tenure = tenure;
    bid->has_read = false;
    list_append(&node->tenures.watched, &tenure->link);
    node->tenures.count++;
    tenure_touch(tenure);
    return true;
}

static void detach(struct bid *bid)
{
    reads_cancel(&bid->read);
    list_remove(&bid->link);
    bid->tenure = NULL;
}

void bid_cancel(struct bid *bid)
{
    if (bid->tenure == NULL)
        return;
    tenure_touch(bid->tenure);
    detach(bid);
}

void bid_decide(struct bid *bid, const struct bid_result *result)
{
    detach(bid);
    bid->decided(bid, result);
}

static void on_read(struct fresh_read *read)
{
    struct bid *bid = CONTAINER_OF(read, struct bid, read);
    bid->has_read = true;
    tenure_touch(bid->tenure);
}

/* NULL for a rebuild, which needs no bid. */
static struct bid *leading_bid(const struct tenure *tenure)
{
    return tenure->previous != NULL || list_is_empty(&tenure->bids) ? NULL
                                                                    : bid_at(tenure->bids.next);
}

/* ---- Judging the name ---- */

/* An earlier attempt of the same call got as far as holding the name. Only a node that has built
 * it knows that a quorum has it. */
static enum verdict judge_retry(const struct claim *head, enum bid_outcome *outcome)
{
    const struct tenure *holder = head->tenure;
    if (head->fields.state == CLAIM_STOPPED) {
        *outcome = BID_STOPPED;
        return GIVE_UP;
    }
    if (!claim_takes_name(head))
        return GO_ON;
    if (claim_is_orphan(head) || (holder != NULL && holder->phase != PHASE_RUNNING))
        return WAIT;
    *outcome = holder != NULL ? BID_DONE : BID_ELSEWHERE;
    return GIVE_UP;
}

/* Whether a claim has come and gone since the bid's first attempt, whose outcome is unknown. It may
 * have been that attempt's, so the bid can neither run again nor be told that it never did. */
static bool may_have_run(const struct bid *bid, const struct claim *head)
{
    if (bid->has_held && claim_takes_name(head))
        return true; /* it lost a conflict */
    const uint64_t last_ended = claim_takes_name(head) ? head->fields.after : head->fields.stamp;
    return bid->retries_after != 0 && last_ended >= bid->retries_after;
}

static enum verdict judge_spawn(const struct bid *bid, const struct claim *head,
                                enum bid_outcome *outcome)
{
    if (head == NULL)
        return GO_ON;
    if (head->fields.lineage == bid->lineage)
        return judge_retry(head, outcome);
    const bool is_shared =
        claim_takes_name(head) && (head->fields.traits & bid->traits & CLAIM_SINGLETON) != 0;
    *outcome = may_have_run(bid, head) && !is_shared ? BID_STOPPED : BID_TAKEN;
    if (!claim_takes_name(head))
        return *outcome == BID_STOPPED ? GIVE_UP : GO_ON;
    /* A constructor that is under way here may yet fail and free the name. */
    const struct tenure *holder = head->tenure;
    if (holder != NULL && holder->is_spawn)
        return WAIT;
    return bid->has_read ? GIVE_UP : READ_FIRST;
}

/* Where the name looks free, a stop still claims it: the stop that the replica shows may not have
 * reached a quorum. */
static enum verdict judge_stop(const struct bid *bid, const struct claim *head,
                               enum bid_outcome *outcome)
{
    if (!claim_takes_name(head))
        return GO_ON;
    if (head->fields.lineage != bid->lineage) {
        *outcome = BID_DONE;
        return GIVE_UP;
    }
    if (claim_is_orphan(head))
        return GO_ON;
    return head->tenure != NULL ? JOIN_OWNER : GIVE_UP;
}

static enum verdict judge_head(const struct tenure *tenure, const struct claim *head,
                               enum bid_outcome *outcome)
{
    const struct bid *bid = leading_bid(tenure);
    if (bid == NULL)
        return tenure->previous != NULL && head == tenure->previous ? GO_ON : GIVE_UP;
    if (bid->kind == BID_SPAWN)
        return judge_spawn(bid, head, outcome);
    if (bid->kind == BID_STOP)
        return judge_stop(bid, head, outcome);
    *outcome = BID_TAKEN;
    return claim_is_orphan(head) && head->fields.stamp == bid->replaces ? GO_ON : GIVE_UP;
}

static bool is_contender(const struct claim *claim)
{
    return claim->fields.state == CLAIM_PENDING && claim->log->standing == OWNER_PRESENT;
}

/* Of pending rivals that see each other, the lowest stamp stays. */
static bool must_yield(const struct tenure *tenure, const struct claim *rivals)
{
    for (const struct claim *rival = rivals; rival != NULL; rival = registry_next(rival)) {
        if (rival != tenure->claim && is_contender(rival) && !rival->is_superseded &&
            (tenure->claim == NULL || claim_is_lower(rival, tenure->claim)))
            return true;
    }
    return false;
}

/* The stamp becomes the token, so it must be above that of anything that ran, or may have. */
static bool must_restamp(const struct node *node, const struct claim *claim,
                         const struct claim *rivals)
{
    for (const struct claim *rival = rivals; rival != NULL; rival = registry_next(rival)) {
        if (rival != claim && !is_contender(rival) && rival->fields.stamp >= claim->fields.stamp)
            return true;
    }
    return claim->is_superseded || claim->fields.stamp <= node->rounds.stamp_floor;
}

/* ---- Writing claims ---- */

static void withdraw(struct tenure *tenure)
{
    if (tenure->claim != NULL)
        tenure_close_claim(tenure->node, &tenure->claim, CLAIM_WITHDRAWN);
    tenure->phase = PHASE_WAITING;
}

static bool give_up(struct tenure *tenure, enum bid_outcome outcome)
{
    withdraw(tenure);
    if (tenure->previous != NULL)
        tenure_close_claim(tenure->node, &tenure->previous, CLAIM_STOPPED);
    tenure_finish(tenure, outcome);
    return false;
}

/* Only a spawn has a caller who would rather hear of it than wait. */
static bool handle_shortage(struct tenure *tenure, enum bid_outcome outcome)
{
    const struct bid *bid = leading_bid(tenure);
    if (bid != NULL && bid->kind == BID_SPAWN)
        return give_up(tenure, outcome);
    struct node *node = tenure->node;
    node->tenures.next_review =
        min_u64(node->tenures.next_review, node->now + node_retry_interval(node));
    return true;
}

/* Spawns stop short of the registry's own limit, which leaves room to move and stop actors. */
static bool lacks_room(const struct tenure *tenure)
{
    const struct node *node = tenure->node;
    return tenure->is_spawn && tenure->previous == NULL &&
           (node->registry.actor_count >= node->settings.max_names ||
            node->registry.claim_count > 2 * (node->settings.max_names + SPARE_CLAIMS));
}

static bool write_pending(struct tenure *tenure, const struct claim *head)
{
    struct node *node = tenure->node;
    if (lacks_room(tenure))
        return handle_shortage(tenure, BID_NO_ROOM);
    const struct claim_record record = {.fields = {.stamp = clock_issue(&node->clock, node->now),
                                                   .after = head == NULL ? 0 : head->fields.stamp,
                                                   .state = CLAIM_PENDING},
                                        .name = head == NULL ? leading_bid(tenure)->name
                                                             : claim_name(head)};
    tenure->claim = registry_append(&node->registry, &node->self->log, &record);
    if (tenure->claim == NULL)
        return handle_shortage(tenure, BID_NO_MEMORY);
    tenure->claim->tenure = tenure;
    tenure->needed_seq = tenure->claim->fields.seq;
    tenure->refused_by = 0;
    tenure->phase = PHASE_PENDING;
    return true;
}

static void cite_gone_owners(struct node *node, const struct claim *rivals)
{
    for (const struct claim *rival = rivals; rival != NULL; rival = registry_next(rival)) {
        if (claim_is_active(rival) && claim_owner(rival)->gone) {
            claim_owner(rival)->is_cited = true;
            node->tenures.cites_members = true;
        }
    }
}

/* In a cluster that keeps serving, an absent owner's claim is left standing: if it turns out to
 * be running, the lowest stamp wins. */
static uint64_t superseded_stamp(const struct claim *claim, const struct claim *rivals,
                                 bool is_stop)
{
    uint64_t after = 0;
    for (const struct claim *rival = rivals; rival != NULL; rival = registry_next(rival)) {
        const bool may_run = claim_is_active(rival) && rival->log->standing == OWNER_ABSENT;
        if (rival->fields.stamp >= claim->fields.stamp || (may_run && !is_stop))
            continue;
        after = max_u64(after, rival->fields.stamp);
        if (rival->fields.state != CLAIM_PENDING)
            after = max_u64(after, rival->fields.after);
    }
    return after;
}

static struct claim_record held_record(const struct tenure *tenure, const struct claim *head)
{
    const struct node *node = tenure->node;
    const struct bid *bid = leading_bid(tenure);
    struct claim_record record = {0};
    if (bid != NULL && bid->kind == BID_SPAWN) {
        record.fields.lineage = bid->lineage;
        record.fields.traits = bid->traits;
        record.recipe = bid->recipe;
    } else {
        record = registry_record(&node->registry, head);
        if (head->fields.state == CLAIM_HELD && head != tenure->previous)
            record.fields.releases = 0;
    }
    record.fields.state = CLAIM_HELD;
    record.fields.stamp = tenure->claim->fields.stamp;
    return record;
}

static bool hold(struct tenure *tenure, const struct claim *rivals, const struct claim *head)
{
    struct node *node = tenure->node;
    struct claim *claim = tenure->claim;
    struct bid *bid = leading_bid(tenure);
    const bool is_stop = bid != NULL && bid->kind == BID_STOP;
    const uint64_t after = superseded_stamp(claim, rivals, is_stop);
    if (is_stop) {
        claim->fields.after = after;
        claim->fields.lineage = bid->lineage;
        tenure_stop(tenure);
        return true;
    }
    if (lacks_room(tenure))
        return handle_shortage(tenure, BID_NO_ROOM);
    struct claim_record record = held_record(tenure, head);
    record.fields.after = after;
    if (!registry_rewrite(&node->registry, claim, &record))
        return handle_shortage(tenure, BID_NO_MEMORY);
    tenure->needed_seq = claim->fields.seq;
    tenure->lease_from = 0;
    tenure->phase = PHASE_CONFIRMING;
    if (tenure->previous != NULL)
        tenure_close_claim(node, &tenure->previous, CLAIM_STOPPED);
    if (bid != NULL)
        bid->has_held = true;
    if (bid != NULL && bid->rotation != 0)
        node->self->rotation.turns[bid->rotation - 1]++;
    return true;
}

static bool join_owner(struct tenure *tenure, struct tenure *owner)
{
    struct bid *bid = leading_bid(tenure);
    list_move(&owner->bids, &bid->link);
    bid->tenure = owner;
    owner->fate = FATE_STOP;
    tenure_touch(owner);
    return give_up(tenure, BID_ELSEWHERE);
}

bool claiming_step(struct tenure *tenure, bool is_backed)
{
    struct node *node = tenure->node;
    const struct claim *head = registry_head(&node->registry, tenure->id);
    enum bid_outcome outcome = BID_ELSEWHERE;
    const enum verdict verdict = judge_head(tenure, head, &outcome);
    if (verdict == GIVE_UP)
        return give_up(tenure, outcome);
    if (verdict == JOIN_OWNER)
        return join_owner(tenure, head->tenure);
    if (tenure->previous == NULL && node->departure.stage != STAYING)
        return give_up(tenure, BID_ELSEWHERE);

    struct bid *bid = leading_bid(tenure);
    if (verdict == READ_FIRST && list_is_empty(&bid->read.link))
        reads_begin(node, &bid->read, tenure->id, on_read);
    const struct claim *rivals = registry_first(&node->registry, tenure->id);
    if (verdict != GO_ON || must_yield(tenure, rivals)) {
        withdraw(tenure);
        return true;
    }
    cite_gone_owners(node, rivals);
    if (tenure->claim != NULL && must_restamp(node, tenure->claim, rivals))
        withdraw(tenure);
    if (tenure->claim == NULL)
        return !node_may_claim(node) || write_pending(tenure, head);
    return !is_backed || hold(tenure, rivals, head);
}
