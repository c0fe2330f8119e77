#include "lib/names/calls.h"

#include "lib/names/call.h"

/* Further calls wait their turn, so a burst of any size keeps rounds and resends small. */
enum {
    ADMITTED_MAX = 2048,
    ADMITTED_CHUNKS = 8
};

static struct name_call *call_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct name_call, link);
}

covey_status name_call_open(struct directory *directory, enum name_call_kind kind, size_t size,
                            const struct directory_call *caller, struct name_call **opened,
                            struct error *error)
{
    struct calls *calls = &directory->calls;
    if (calls->count >= directory->max_calls)
        return fail(error, COVEY_LIMIT_REACHED, "%zu calls are in flight already (limits.calls)",
                    calls->count);
    struct name_call *call = heap_alloc(directory->node.heap, sizeof *call + size);
    if (call == NULL)
        return fail(error, COVEY_NO_MEMORY, "out of memory");
    *call = (struct name_call){.directory = directory,
                               .caller = *caller,
                               .kind = kind,
                               .size = size,
                               .bid.decided = name_call_on_decided};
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

static void send_errands_to(struct directory *directory, uint64_t member)
{
    struct calls *calls = &directory->calls;
    struct node *node = &directory->node;
    const struct address to = call_at(calls->unsent.next)->target;
    const uint64_t floor =
        CONTAINER_OF(calls->errands.next, struct name_call, in_errands)->by_number.key;
    packet_begin(node, members_find(node, member));
    LIST_EACH(entry, &calls->unsent) {
        struct name_call *call = call_at(entry);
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
        struct name_call *call = CONTAINER_OF(entry, struct name_call, in_errands);
        const struct member *target = members_find(node, call->ticket.member);
        if (target == NULL || !member_is_present(target))
            name_call_take_result(call, BID_ELSEWHERE, 0, (struct bytes){NULL, 0});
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
                name_call_time_out(call_at(entry));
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
    struct name_call *call = call_at(calls->queued.next);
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
        name_call_advance(call_at(calls->ready.next));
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
            name_call_finish(call_at(lists[i]->next), COVEY_SHUTTING_DOWN,
                             "the system is shutting down");
    }
    table_free(&calls->by_number);
    writer_free(&calls->recipe);
}
