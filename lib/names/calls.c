#include "lib/names/calls.h"

#include "lib/address_text.h"
#include "lib/names/names.h"

/* Further calls wait their turn, so a burst of any size keeps rounds and resends small. */
enum {
    ADMITTED_MAX = 2048,
    ADMITTED_CHUNKS = 8
};

enum call_kind {
    CALL_SPAWN,
    CALL_STOP,
    CALL_RESOLVE,
    CALL_DOWN
};

struct call {
    struct list link;
    struct list in_errands;
    struct table_entry by_number;
    struct directory *directory;
    struct directory_call caller;
    enum call_kind kind;
    covey_strategy strategy;
    bool is_admitted;
    bool wants_read; /* before anything else */
    bool has_result;
    uint8_t code;
    enum bid_outcome outcome;
    char *message;
    uint64_t patient_until; /* for a singleton that is between owners */
    uint64_t sent_at;
    struct ticket ticket;
    struct address target;
    struct fresh_read read;
    struct dismissal dismissal;
    struct bid bid;
    size_t size;
    uint8_t bytes[]; /* the name, then the recipe */
};

static struct call *call_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct call, link);
}

static bool is_singleton(const struct call *call)
{
    return call->kind == CALL_SPAWN && (call->bid.traits & CLAIM_SINGLETON) != 0;
}

/* ---- Ending ---- */

static void end_attempt(struct call *call)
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

static void finish(struct call *call, covey_status status, const char *message)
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
    call->caller.done(call->caller.context, status, message,
                      status == COVEY_OK && has_owner && call->kind != CALL_STOP ? &location.address
                                                                                 : NULL);
    heap_free(directory->node.heap, call->message);
    heap_free(directory->node.heap, call);
}

static covey_status explain_unreadiness(const struct directory *directory, struct error *error)
{
    const struct node *node = &directory->node;
    if (directory->readiness == COVEY_NOT_READY)
        return fail(error, COVEY_NOT_READY, "this node is still joining the cluster");
    if (node_has_quorum(node))
        return fail(error, COVEY_NO_QUORUM, "fewer than the minimum of %zu members are in touch",
                    node->settings.minimum_members);
    return fail(error, COVEY_NO_QUORUM, "this node cannot reach a majority of the witnesses");
}

static void time_out(struct call *call)
{
    struct error error;
    covey_status status = COVEY_TIMEOUT;
    if (call->directory->readiness != COVEY_OK)
        status = explain_unreadiness(call->directory, &error);
    else if (!list_is_empty(&call->in_errands))
        fail(&error, status, "%s did not finish in time", address_text(&call->target).text);
    else
        fail(&error, status, "the call did not finish in time");
    finish(call, status, error.text);
}

/* ---- Outcomes ---- */

static void make_ready(struct call *call)
{
    list_move(&call->directory->calls.ready, &call->link);
    call->directory->node.is_dirty = true;
}

static void pause_call(struct call *call)
{
    struct calls *calls = &call->directory->calls;
    const struct node *node = &call->directory->node;
    if (list_is_empty(&calls->paused))
        calls->resume_at = node->now + node->lease / 200;
    list_move(&calls->paused, &call->link);
}

static void take_result(struct call *call, enum bid_outcome outcome, uint8_t code,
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

static void on_decided(struct bid *bid, const struct bid_result *result)
{
    take_result(CONTAINER_OF(bid, struct call, bid), result->outcome, result->code,
                bytes_of_text(result->message));
}

void *calls_context_of(const struct bid *bid)
{
    if (bid == NULL || bid->decided != on_decided || bid->kind != BID_SPAWN)
        return NULL;
    const char *call = (const char *)bid - offsetof(struct call, bid);
    return ((const struct call *)(const void *)call)->caller.context;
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
    struct call *call = CONTAINER_OF(entry, struct call, by_number);
    if (call->bid.lineage == lineage)
        take_result(call, outcome, code, message);
}

static covey_status explain_failure(const struct call *call, struct error *error)
{
    const struct address_text owner = address_text(&call->target);
    const bool is_known = call->code > COVEY_LATER && call->code <= COVEY_IO_ERROR;
    const covey_status status = is_known ? (covey_status)call->code : COVEY_FAILED;
    if (call->message != NULL)
        return fail(error, status, "%s", call->message);
    const struct name_text class_name =
        name_text(recipe_parse(call->bid.recipe, call->bid.traits).class_name);
    if (status == COVEY_NOT_REGISTERED)
        return fail(error, status, "class '%s' is not registered on %s", class_name.text,
                    owner.text);
    return fail(error, status, "class '%s' failed to start on %s", class_name.text, owner.text);
}

static covey_status explain_result(const struct call *call, struct error *error)
{
    const struct name_text name = name_text(call->bid.name);
    switch (call->outcome) {
    case BID_TAKEN:
        return fail(error, COVEY_ALREADY_EXISTS, "the name '%s' is taken", name.text);
    case BID_FAILED:
        return explain_failure(call, error);
    case BID_STOPPED:
        return fail(error, COVEY_CANCELLED, "'%s' ended before its spawn had returned", name.text);
    case BID_NO_ROOM:
        return fail(error, COVEY_LIMIT_REACHED,
                    "the cluster is at its limit of names (limits.names), which also bounds how "
                    "many may be stopped within 30 leases");
    default:
        return fail(error, COVEY_NO_MEMORY, "out of memory on %s",
                    address_text(&call->target).text);
    }
}

static void conclude(struct call *call)
{
    struct node *node = &call->directory->node;
    const struct claim *head = registry_head(&node->registry, call->bid.id);
    if (call->outcome == BID_TAKEN && is_singleton(call) && !claim_takes_name(head)) {
        call->has_result = false; /* stopped meanwhile, so this call gets its turn */
        pause_call(call);
        return;
    }
    const bool is_shared = call->outcome == BID_TAKEN && is_singleton(call) &&
                           (head->fields.traits & CLAIM_SINGLETON) != 0;
    if (call->outcome != BID_DONE && !is_shared) {
        struct error error;
        const covey_status status = explain_result(call, &error);
        finish(call, status, error.text);
        return;
    }
    /* During a failover the handle is good already, but the caller would like to know the owner. */
    if (call->patient_until == 0)
        call->patient_until =
            min_u64(node->now + node->lease, call->caller.deadline - node->lease / 20);
    if (call->kind == CALL_SPAWN && claim_is_orphan(head) && node->now < call->patient_until)
        pause_call(call);
    else
        finish(call, COVEY_OK, "");
}

/* ---- Attempts ---- */

static void attempt(struct call *call, const struct member *target)
{
    struct directory *directory = call->directory;
    struct calls *calls = &directory->calls;
    call->target = target->address;
    call->ticket = call->kind == CALL_SPAWN
                       ? ticket_take(&directory->placement, target, call->bid.rotation)
                       : (struct ticket){.member = member_id(target)};
    if (target != directory->node.self) {
        table_insert(&calls->by_number, &call->by_number, ++calls->last_number);
        list_append(&calls->errands, &call->in_errands);
        list_move(&calls->unsent, &call->link);
        return;
    }
    list_move(&calls->busy, &call->link);
    if (!bid_place(&directory->node, &call->bid))
        take_result(call, BID_NO_MEMORY, 0, (struct bytes){NULL, 0});
}

static const struct member *owner_of(const struct claim *head)
{
    return claim_takes_name(head) && !claim_is_orphan(head) ? claim_owner(head) : NULL;
}

static void refuse_for_no_candidate(struct call *call, struct bytes role)
{
    struct error error;
    const bool is_local = call->strategy == COVEY_LOCAL && !is_singleton(call);
    const char *who = is_local ? "this node does not host" : "no ready member hosts";
    if (role.size > 0)
        fail(&error, COVEY_NO_CANDIDATE, "%s actors of the role '%s'", who, name_text(role).text);
    else
        fail(&error, COVEY_NO_CANDIDATE, "%s named actors", who);
    finish(call, COVEY_NO_CANDIDATE, error.text);
}

static void advance_spawn(struct call *call)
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
    const struct member *target = NULL;
    if (is_singleton(call))
        target = placement_next_oldest(node, role, NULL);
    else
        target = placement_pick(&directory->placement, node, call->strategy, role);

    if (target != NULL) {
        const bool takes_turn = call->strategy == COVEY_ROUND_ROBIN && !is_singleton(call);
        call->bid.rotation = takes_turn ? (uint8_t)(roles_rotation(target, role) + 1) : 0;
        attempt(call, target);
    } else if (claim_takes_name(head) && is_singleton(call) &&
               (head->fields.traits & CLAIM_SINGLETON)) {
        take_result(call, BID_TAKEN, 0, (struct bytes){NULL, 0});
    } else {
        refuse_for_no_candidate(call, role);
    }
}

/* A stop is aimed at the lineage that has the name now, so that no retry can hit a later one. */
static void advance_stop(struct call *call)
{
    const struct node *node = &call->directory->node;
    const struct claim *head = registry_head(&node->registry, call->bid.id);
    if (call->bid.name.size == 0) {
        if (!claim_takes_name(head)) {
            finish(call, COVEY_NOT_FOUND, "no actor has that name");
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
    make_ready(CONTAINER_OF(read, struct call, read));
}

static void advance(struct call *call)
{
    struct directory *directory = call->directory;
    if (call->has_result) {
        conclude(call);
    } else if (directory->node.self->left) {
        finish(call, COVEY_SHUTTING_DOWN, "this node has left the cluster");
    } else if (directory->readiness != COVEY_OK) {
        pause_call(call);
    } else if (call->wants_read) {
        call->wants_read = false;
        list_move(&directory->calls.busy, &call->link);
        reads_begin(&directory->node, &call->read,
                    call->kind == CALL_SPAWN ? (struct name_id){0} : call->bid.id, on_read);
    } else if (call->kind == CALL_SPAWN) {
        advance_spawn(call);
    } else if (call->kind == CALL_STOP) {
        advance_stop(call);
    } else if (directory_is_taken(directory, call->bid.id)) {
        finish(call, COVEY_OK, "");
    } else {
        finish(call, COVEY_NOT_FOUND, "no actor has that name");
    }
}

/* ---- The step ---- */

static void send_errands_to(struct directory *directory, uint64_t member)
{
    struct calls *calls = &directory->calls;
    struct node *node = &directory->node;
    const struct address to = call_at(calls->unsent.next)->target;
    const uint64_t floor =
        CONTAINER_OF(calls->errands.next, struct call, in_errands)->by_number.key;
    packet_begin(node, members_find(node, member));
    LIST_EACH(entry, &calls->unsent) {
        struct call *call = call_at(entry);
        if (call->ticket.member != member)
            continue;
        const uint64_t left_ms =
            (max_u64(call->caller.deadline, node->now) - node->now) / MILLISECOND;
        const struct errand_header header = {member, call->by_number.key, floor,
                                             min_u64(left_ms, COVEY_FOREVER)};
        packet_add_errand(node, &header, &call->bid);
        call->sent_at = node->now;
        list_move(&calls->busy, entry);
        if (node->packet.size >= node->settings.chunk_bytes)
            break;
    }
    packet_send(node, &to);
}

static void review_errands(struct directory *directory)
{
    struct calls *calls = &directory->calls;
    const struct node *node = &directory->node;
    LIST_EACH(entry, &calls->errands) {
        struct call *call = CONTAINER_OF(entry, struct call, in_errands);
        const struct member *target = members_find(node, call->ticket.member);
        if (target == NULL || !member_is_present(target))
            take_result(call, BID_ELSEWHERE, 0, (struct bytes){NULL, 0});
        else if (node->now >= call->sent_at + node_retry_interval(node) * 2)
            list_move(&calls->unsent, &call->link);
    }
    calls->view_number = node->view_number;
    calls->resend_at = node->now + node_retry_interval(node);
}

static void expire(struct directory *directory)
{
    struct calls *calls = &directory->calls;
    const struct node *node = &directory->node;
    struct list *lists[] = {&calls->queued, &calls->paused, &calls->unsent, &calls->busy};
    uint64_t earliest = NEVER;
    calls->earliest_deadline = NEVER;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        LIST_EACH(entry, lists[i]) {
            if (call_at(entry)->caller.deadline <= node->now && !call_at(entry)->has_result)
                time_out(call_at(entry));
            else
                earliest = min_u64(earliest, call_at(entry)->caller.deadline);
        }
    }
    /* Each scan is linear, so long queues are not scanned for every single deadline. */
    earliest = max_u64(earliest, node->now + MILLISECOND + calls->count * MICROSECOND);
    calls->earliest_deadline = min_u64(calls->earliest_deadline, earliest);
}

static bool admit_next(struct directory *directory)
{
    struct calls *calls = &directory->calls;
    const struct node *node = &directory->node;
    if (list_is_empty(&calls->queued) || (directory->readiness != COVEY_OK && !node->self->left) ||
        calls->admitted >= ADMITTED_MAX ||
        calls->admitted_bytes >= ADMITTED_CHUNKS * node->settings.chunk_bytes)
        return false;
    struct call *call = call_at(calls->queued.next);
    call->is_admitted = true;
    calls->admitted++;
    calls->admitted_bytes += call->size;
    list_move(&calls->ready, &call->link);
    return true;
}

void calls_step(struct directory *directory)
{
    struct calls *calls = &directory->calls;
    struct node *node = &directory->node;
    if (calls->count == 0)
        return;
    if (!list_is_empty(&calls->errands) &&
        (node->now >= calls->resend_at || calls->view_number != node->view_number))
        review_errands(directory);
    while (!list_is_empty(&calls->paused) && node->now >= calls->resume_at)
        list_move(&calls->ready, calls->paused.next);
    while (!list_is_empty(&calls->ready) || admit_next(directory))
        advance(call_at(calls->ready.next));
    if (node->now >= calls->earliest_deadline)
        expire(directory);
    while (!list_is_empty(&calls->unsent))
        send_errands_to(directory, call_at(calls->unsent.next)->ticket.member);

    node_wake_at(node, calls->earliest_deadline);
    if (!list_is_empty(&calls->paused))
        node_wake_at(node, calls->resume_at);
    if (!list_is_empty(&calls->errands))
        node_wake_at(node, calls->resend_at);
}

bool calls_init(struct directory *directory)
{
    struct calls *calls = &directory->calls;
    struct list *lists[] = {&calls->queued, &calls->paused, &calls->unsent,
                            &calls->busy,   &calls->ready,  &calls->errands};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    calls->earliest_deadline = NEVER;
    calls->recipe.heap = directory->node.heap;
    return table_init(&calls->by_number, directory->node.heap, random_u64(&directory->node.random));
}

void calls_free(struct directory *directory)
{
    struct calls *calls = &directory->calls;
    struct list *lists[] = {&calls->ready, &calls->paused, &calls->unsent, &calls->busy,
                            &calls->queued};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        while (!list_is_empty(lists[i]))
            finish(call_at(lists[i]->next), COVEY_SHUTTING_DOWN, "the system is shutting down");
    }
    table_free(&calls->by_number);
    writer_free(&calls->recipe);
}

/* ---- Starting calls ---- */

static covey_status open_call(struct directory *directory, enum call_kind kind, size_t size,
                              const struct directory_call *caller, struct call **opened,
                              struct error *error)
{
    struct calls *calls = &directory->calls;
    if (calls->count >= directory->max_calls)
        return fail(error, COVEY_LIMIT_REACHED, "%zu calls are in flight already (limits.calls)",
                    calls->count);
    struct call *call = heap_alloc(directory->node.heap, sizeof *call + size);
    if (call == NULL)
        return fail(error, COVEY_NO_MEMORY, "out of memory");
    *call = (struct call){.directory = directory,
                          .caller = *caller,
                          .kind = kind,
                          .size = size,
                          .bid.decided = on_decided};
    list_init(&call->in_errands);
    list_init(&call->read.link);
    list_init(&call->dismissal.link);
    list_append(&calls->queued, &call->link);
    calls->count++;
    calls->earliest_deadline = min_u64(calls->earliest_deadline, caller->deadline);
    directory->node.is_dirty = true;
    *opened = call;
    return COVEY_OK;
}

covey_status directory_spawn(struct directory *directory, struct bytes name,
                             const struct recipe *recipe, covey_strategy strategy,
                             const struct directory_call *caller, struct error *error)
{
    struct node *node = &directory->node;
    if (node->departure.stage != STAYING && strategy == COVEY_LOCAL && !recipe->singleton)
        return fail(error, COVEY_SHUTTING_DOWN, "this node is leaving the cluster");
    if (directory->readiness != COVEY_OK && !recipe->singleton)
        return explain_unreadiness(directory, error);
    struct writer *encoded = &directory->calls.recipe;
    writer_reset(encoded);
    write_recipe(encoded, recipe);
    if (encoded->failed)
        return fail(error, COVEY_NO_MEMORY, "out of memory");

    struct call *call = NULL;
    const covey_status status =
        open_call(directory, CALL_SPAWN, name.size + encoded->size, caller, &call, error);
    if (call == NULL)
        return status;
    call->strategy = strategy;
    call->wants_read = strategy == COVEY_ROUND_ROBIN && !recipe->singleton;
    call->bid.kind = BID_SPAWN;
    call->bid.id = name_id_of(name);
    call->bid.name = bytes_copy(call->bytes, name);
    call->bid.recipe = bytes_copy(call->bytes + name.size, writer_bytes(encoded));
    call->bid.traits = recipe_traits(recipe);
    call->bid.lineage = random_u64(&node->random);
    return COVEY_OK;
}

covey_status directory_resolve(struct directory *directory, struct name_id id, bool fresh,
                               const struct directory_call *caller, struct error *error)
{
    if (directory->readiness != COVEY_OK)
        return explain_unreadiness(directory, error);
    struct call *call = NULL;
    const covey_status status = open_call(directory, CALL_RESOLVE, 0, caller, &call, error);
    if (call == NULL)
        return status;
    call->bid.id = id;
    call->wants_read = fresh || !directory_is_taken(directory, id);
    return COVEY_OK;
}

covey_status directory_stop(struct directory *directory, struct name_id id,
                            const struct directory_call *caller, struct error *error)
{
    if (directory->readiness != COVEY_OK)
        return explain_unreadiness(directory, error);
    struct call *call = NULL;
    const covey_status status =
        open_call(directory, CALL_STOP, NAME_SIZE_MAX, caller, &call, error);
    if (call == NULL)
        return status;
    call->bid.kind = BID_STOP;
    call->bid.id = id;
    call->wants_read =
        owner_of(registry_head(&directory->node.registry, id)) != directory->node.self;
    return COVEY_OK;
}

static void on_dismissal(struct dismissal *dismissal, bool is_dismissed)
{
    struct error error;
    fail(&error, COVEY_REFUSED, "%s is running: it answered",
         address_text(&dismissal->address).text);
    finish(CONTAINER_OF(dismissal, struct call, dismissal), is_dismissed ? COVEY_OK : COVEY_REFUSED,
           is_dismissed ? "" : error.text);
}

static covey_status vet_dismissal(const struct node *node, const struct address *address,
                                  struct error *error)
{
    const struct address_text text = address_text(address);
    const bool has_seat = seats_at(&node->table, node_voting_seats(node), address) != 0;
    bool is_known = has_seat;
    for (size_t i = 0; i < node->members.count; i++)
        is_known = is_known || address_equal(&node->members.all[i]->address, address);
    if (address_equal(address, &node->address))
        return fail(error, COVEY_REFUSED, "%s is this node; use leave instead", text.text);
    if (!node->table.founded)
        return fail(error, COVEY_NOT_READY, "this node has not joined a cluster yet");
    if (!is_known)
        return fail(error, COVEY_NOT_FOUND, "%s is neither a witness nor a member", text.text);
    if (has_seat && node->table.charter.diskless)
        return fail(error, COVEY_REFUSED, "the witnesses of a diskless cluster cannot change");
    return COVEY_OK;
}

covey_status directory_down(struct directory *directory, const struct address *address,
                            const struct directory_call *caller, struct error *error)
{
    struct call *call = NULL;
    covey_status status = vet_dismissal(&directory->node, address, error);
    /* It takes one lease by its nature, so it needs no deadline. */
    const struct directory_call patient = {NEVER, caller->done, caller->context};
    if (status == COVEY_OK)
        status = open_call(directory, CALL_DOWN, 0, &patient, &call, error);
    if (call == NULL)
        return status;
    list_move(&directory->calls.busy, &call->link);
    call->dismissal = (struct dismissal){.address = *address, .done = on_dismissal};
    seating_dismiss(&directory->node, &call->dismissal);
    return COVEY_OK;
}
