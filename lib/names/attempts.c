#include "lib/names/call.h"

/* ---- Ending ---- */

static void end_attempt(struct name_call *call)
{
    struct directory *directory = call->directory;
    bid_cancel(&call->bid);
    reads_cancel(&call->read);
    list_remove(&call->dismissal.link);
    ticket_return(&directory->placement, &call->ticket);
    if (!list_is_empty(&call->in_errands))
        table_remove(&directory->calls.by_number, &call->by_number);
    list_remove(&call->in_errands);
}

void name_call_finish(struct name_call *call, covey_status status, const char *message)
{
    struct directory *directory = call->directory;
    struct calls *calls = &directory->calls;
    end_attempt(call);
    list_remove(&call->link);
    calls->count--;
    if (call->is_admitted) {
        calls->admitted--;
        calls->admitted_bytes -= call->size;
    }
    const struct location location = directory_locate(directory, call->bid.id);
    const bool has_owner =
        location.whereabouts == NAME_HERE || location.whereabouts == NAME_ELSEWHERE;
    call->caller.done(
        call->caller.context, status, message,
        status == COVEY_OK && has_owner && call->kind != NAME_CALL_STOP ? &location.address : NULL);
    heap_free(directory->node.heap, call->message);
    heap_free(directory->node.heap, call);
}

/* ---- Outcomes ---- */

static void make_ready(struct name_call *call)
{
    list_move(&call->directory->calls.ready, &call->link);
    call->directory->node.is_dirty = true;
}

static void pause_call(struct name_call *call)
{
    struct calls *calls = &call->directory->calls;
    const struct node *node = &call->directory->node;
    if (list_is_empty(&calls->paused))
        calls->resume_at = node->now + node->lease / 200;
    list_move(&calls->paused, &call->link);
}

void name_call_take_result(struct name_call *call, enum bid_outcome outcome, uint8_t code,
                           struct bytes message)
{
    const struct heap *heap = call->directory->node.heap;
    end_attempt(call);
    call->has_result = outcome != BID_ELSEWHERE;
    call->outcome = outcome;
    call->code = code;
    if (outcome == BID_FAILED && message.size > 0 && call->message == NULL) {
        call->message = heap_zalloc(heap, message.size + 1);
        if (call->message != NULL)
            bytes_copy(call->message, message);
    }
    if (call->has_result)
        make_ready(call);
    else
        pause_call(call);
}

void name_call_on_decided(struct bid *bid, const struct bid_result *result)
{
    name_call_take_result(CONTAINER_OF(bid, struct name_call, bid), result->outcome, result->code,
                          bytes_of_text(result->message));
}

void *calls_context_of(const struct bid *bid)
{
    if (bid == NULL || bid->decided != name_call_on_decided || bid->kind != BID_SPAWN)
        return NULL;
    const char *call = (const char *)bid - offsetof(struct name_call, bid);
    return ((const struct name_call *)(const void *)call)->caller.context;
}

void calls_on_outcome(struct directory *directory, const struct inbound *inbound,
                      struct reader *body)
{
    struct table_entry *entry = table_find(&directory->calls.by_number, read_varint(body));
    const uint64_t lineage = read_u64(body);
    const enum bid_outcome outcome = (enum bid_outcome)read_bounded(body, BID_NO_MEMORY);
    const uint8_t code = read_u8(body);
    const struct bytes message = read_blob(body, COVEY_ERROR_TEXT_SIZE);
    if (body->failed || entry == NULL || inbound->is_incomplete)
        return;
    struct name_call *call = CONTAINER_OF(entry, struct name_call, by_number);
    if (call->bid.lineage == lineage)
        name_call_take_result(call, outcome, code, message);
}

static void conclude(struct name_call *call)
{
    struct node *node = &call->directory->node;
    const struct claim *head = registry_head(&node->registry, call->bid.id);
    if (call->outcome == BID_TAKEN && wants_singleton(call) && !claim_takes_name(head)) {
        call->has_result = false; /* stopped meanwhile, so this call gets its turn */
        pause_call(call);
        return;
    }
    const bool is_shared = call->outcome == BID_TAKEN && wants_singleton(call) &&
                           (head->fields.traits & CLAIM_SINGLETON) != 0;
    if (call->outcome != BID_DONE && !is_shared) {
        struct error error;
        const covey_status status = explain_result(call, &error);
        name_call_finish(call, status, error.text);
        return;
    }
    /* During a failover the handle is good already, but the caller would like to know the owner. */
    if (call->patient_until == 0)
        call->patient_until =
            min_u64(node->now + node->lease, call->caller.deadline - node->lease / 20);
    if (call->kind == NAME_CALL_SPAWN && claim_is_orphan(head) && node->now < call->patient_until)
        pause_call(call);
    else
        name_call_finish(call, COVEY_OK, "");
}

/* ---- Attempts ---- */

static void attempt(struct name_call *call, const struct member *target)
{
    struct directory *directory = call->directory;
    struct calls *calls = &directory->calls;
    const struct claim *head = registry_head(&directory->node.registry, call->bid.id);
    call->bid.retries_after = is_in_doubt(call) ? call->first_head : 0;
    if (!is_in_doubt(call)) {
        call->first_head = head == NULL ? 1 : head->fields.stamp + 1;
        call->first_era = directory->node.era.known.current;
    }
    call->target = target->address;
    call->ticket = call->kind == NAME_CALL_SPAWN
                       ? ticket_take(&directory->placement, target, call->bid.rotation)
                       : (struct ticket){.member = member_id(target)};
    if (target != directory->node.self) {
        call->has_sent_errand = true;
        table_insert(&calls->by_number, &call->by_number, ++calls->last_number);
        list_append(&calls->errands, &call->in_errands);
        list_move(&calls->unsent, &call->link);
        return;
    }
    list_move(&calls->busy, &call->link);
    if (!bid_place(&directory->node, &call->bid))
        name_call_take_result(call, BID_NO_MEMORY, 0, (struct bytes){NULL, 0});
}

static void advance_spawn(struct name_call *call)
{
    struct directory *directory = call->directory;
    struct node *node = &directory->node;
    const struct claim *head = registry_head(&node->registry, call->bid.id);
    const struct bytes role = recipe_parse(call->bid.recipe, call->bid.traits).role;
    if (owner_of(head) != NULL && head->fields.lineage == call->bid.lineage) {
        call->bid.rotation = 0;
        attempt(call, owner_of(head));
        return;
    }
    /* It may have run and been stopped so long ago that nobody remembers. */
    if (head == NULL && is_in_doubt(call) &&
        node->era.known.forgot > call->first_era + STALE_TICKS) {
        name_call_take_result(call, BID_STOPPED, 0, (struct bytes){NULL, 0});
        return;
    }
    const struct member *target = NULL;
    if (wants_singleton(call))
        target = placement_next_oldest(node, role, NULL);
    else
        target = placement_pick(&directory->placement, node, call->strategy, role);

    if (target != NULL) {
        const bool takes_turn = call->strategy == COVEY_ROUND_ROBIN && !wants_singleton(call);
        call->bid.rotation = takes_turn ? (uint8_t)(roles_rotation(target, role) + 1) : 0;
        attempt(call, target);
    } else if (head != NULL && claim_takes_name(head) && wants_singleton(call) &&
               (head->fields.traits & CLAIM_SINGLETON)) {
        name_call_take_result(call, BID_TAKEN, 0, (struct bytes){NULL, 0});
    } else if ((call->strategy != COVEY_LOCAL || wants_singleton(call)) &&
               placement_expects_candidate(node, role)) {
        pause_call(call);
    } else {
        name_call_refuse_placement(call, role);
    }
}

/* A stop is aimed at the lineage that has the name now, so that no retry can hit a later one. */
static void advance_stop(struct name_call *call)
{
    const struct node *node = &call->directory->node;
    const struct claim *head = registry_head(&node->registry, call->bid.id);
    if (call->bid.name.size == 0) {
        if (!claim_takes_name(head)) {
            name_call_finish(call, COVEY_NOT_FOUND, "no actor has that name");
            return;
        }
        call->bid.lineage = head->fields.lineage;
        call->bid.name = bytes_copy(call->bytes, claim_name(head));
    }
    const struct member *owner = owner_of(head);
    attempt(call, owner != NULL && head->fields.lineage == call->bid.lineage ? owner : node->self);
}

static void on_read(struct fresh_read *read)
{
    make_ready(CONTAINER_OF(read, struct name_call, read));
}

void name_call_advance(struct name_call *call)
{
    struct directory *directory = call->directory;
    if (call->has_result) {
        conclude(call);
    } else if (directory->node.self->left) {
        name_call_finish(call, COVEY_SHUTTING_DOWN, "this node has left the cluster");
    } else if (directory->readiness != COVEY_OK) {
        pause_call(call);
    } else if (call->wants_read) {
        call->wants_read = false;
        list_move(&directory->calls.busy, &call->link);
        reads_begin(&directory->node, &call->read,
                    call->kind == NAME_CALL_SPAWN ? (struct name_id){0} : call->bid.id, on_read);
    } else if (call->kind == NAME_CALL_SPAWN) {
        advance_spawn(call);
    } else if (call->kind == NAME_CALL_STOP) {
        advance_stop(call);
    } else if (directory_is_taken(directory, call->bid.id)) {
        name_call_finish(call, COVEY_OK, "");
    } else {
        name_call_finish(call, COVEY_NOT_FOUND, "no actor has that name");
    }
}
