#include "lib/system/call.h"

#include "lib/actors/actor.h"
#include "lib/address_text.h"
#include "lib/system/events.h"

enum {
    SPARE_CALLS_MAX = 1024
};

static struct call *first_call(struct list *list)
{
    return CONTAINER_OF(list->next, struct call, link);
}

static struct call *take_spare(covey_system *system)
{
    if (system->spare_call_count == 0)
        return heap_alloc(&system->heap, sizeof(struct call));
    struct call *call = first_call(&system->spare_calls);
    list_remove(&call->link);
    system->spare_call_count--;
    return call;
}

static void recycle(covey_system *system, struct call *call)
{
    if (system->spare_call_count == SPARE_CALLS_MAX) {
        heap_free(&system->heap, call);
        return;
    }
    list_insert_after(&system->spare_calls, &call->link);
    system->spare_call_count++;
}

void calls_free_spares(covey_system *system)
{
    while (system->spare_call_count != 0)
        heap_free(&system->heap, take_spare(system));
}

/* Keeps the owner's counts as a call is made (+1) or reported (-1). */
static void count(const struct call *call, int change)
{
    covey_actor *owner = call->owner;
    if (owner == NULL || call->kind == CALL_PLAIN)
        return;
    owner->extras->unsettled += change;
    if (call->kind == CALL_REQUEST)
        owner->extras->requests += change;
    if (call->kind == CALL_ASK ||
        (call->kind == CALL_REQUEST && owner->reentrancy == COVEY_REENTRANCY_STASH))
        owner->holds += change;
}

covey_status call_open(covey_system *system, covey_actor *owner, enum call_kind kind,
                       covey_callback *done, void *context, struct call **opened)
{
    *opened = NULL;
    if (system->stage >= STAGE_FLUSHING)
        return system_shutting_down(system);
    if (owner != NULL && owner->cancelling)
        return fail(&system->error, COVEY_REFUSED, "the calling actor is stopping");
    if (owner != NULL && actor_extras(owner) == NULL)
        return system_no_memory(system);
    struct call *call = take_spare(system);
    if (call == NULL)
        return system_no_memory(system);
    const covey_status status = slots_add(&system->calls, call, &call->id);
    if (status != COVEY_OK) {
        recycle(system, call);
        return system_slots_error(system, status, &system->calls, "calls (limits.calls)");
    }
    list_init(&call->link);
    list_init(&call->place);
    call->timeout.ring = NULL;
    call->owner = owner;
    call->done = done;
    call->context = context;
    call->kind = kind;
    call->ref = NOBODY;
    call->has_node = false;
    if (owner != NULL)
        list_append(&owner->extras->open_calls, &call->link);
    count(call, 1);
    *opened = call;
    return COVEY_OK;
}

static void time_out(covey_system *system, struct alarm *alarm)
{
    const covey_status readiness =
        system->directory == NULL ? COVEY_OK : directory_readiness(system->directory);
    const char *cause = "no answer came in time";
    if (readiness == COVEY_NOT_READY)
        cause = "no answer came in time; this node is still joining";
    else if (readiness == COVEY_NO_QUORUM)
        cause = "no answer came in time; this node has no quorum";
    system->counters.timeouts++;
    call_end(system, CONTAINER_OF(alarm, struct call, timeout), COVEY_TIMEOUT, cause);
}

void call_set_deadline(covey_system *system, struct call *call, uint64_t deadline)
{
    if (deadline != NEVER)
        system_set_alarm(system, &call->timeout, deadline, time_out);
}

static void close_call(covey_system *system, struct call *call)
{
    slots_remove(&system->calls, call->id);
    call->id = 0;
    alarm_clear(&system->alarms, &call->timeout);
    list_remove(&call->place);
    list_remove(&call->link);
}

void call_discard(covey_system *system, struct call *call)
{
    close_call(system, call);
    count(call, -1);
    recycle(system, call);
}

static void record(covey_system *system, struct call *call, covey_status status,
                   const covey_payload *body)
{
    call->status = status;
    call->tag = body->tag;
    call->size = (uint32_t)body->size;
    call->data = body->size < CALL_INLINE_BYTES ? call->inline_data
                                                : heap_alloc(&system->heap, body->size + 1);
    if (call->data == NULL) {
        call->status = status == COVEY_OK ? COVEY_NO_MEMORY : status;
        call->data = call->inline_data;
        call->size = 0;
    }
    if (call->size != 0)
        memcpy(call->data, body->data, call->size);
    ((char *)call->data)[call->size] = '\0';
}

void call_end_with(covey_system *system, struct call *call, covey_status status,
                   const covey_payload *body)
{
    close_call(system, call);
    record(system, call, status, body);
    if (call->owner == NULL) {
        list_append(&system->due_calls, &call->link);
        system_wake(system);
    } else {
        list_append(&call->owner->extras->due_calls, &call->link);
        actor_schedule(call->owner);
    }
}

void call_end(covey_system *system, struct call *call, covey_status status, const char *cause)
{
    const covey_payload body = {.data = cause, .size = status == COVEY_OK ? 0 : strlen(cause)};
    call_end_with(system, call, status, &body);
}

void calls_end_at(covey_system *system, struct list *places, covey_status status, const char *cause)
{
    while (!list_is_empty(places))
        call_end(system, call_at_place(places->next), status, cause);
}

void calls_end_all(covey_system *system)
{
    for (uint32_t i = 0; i < system->calls.used; i++) {
        struct call *call = slots_at(&system->calls, i);
        if (call != NULL)
            call_end(system, call, COVEY_SHUTTING_DOWN, "the system is shutting down");
    }
}

static void report(covey_system *system, const struct call *call, covey_status status,
                   const char *cause)
{
    covey_result result = {.status = status, .message = "", .node = ""};
    struct address_text node;
    if (status != COVEY_OK) {
        result.message = cause[0] != '\0' ? cause : covey_status_name(status);
    } else {
        result.reply = (covey_payload){call->tag, call->data, call->size};
        result.ref = call->ref;
    }
    if (call->has_node) {
        node = address_text(&call->node);
        result.node = node.text;
    }
    if (call->done != NULL)
        call->done(system, &result, call->context);
    else if (status != COVEY_OK && status != COVEY_CANCELLED && status != COVEY_SHUTTING_DOWN)
        system_log(system, COVEY_LOG_WARNING, "a call with no callback failed with %s: %s",
                   covey_status_name(status), result.message);
}

static const char cancelled[] = "the calling actor stopped";

static void run_first(covey_system *system, struct list *due, bool keep_result)
{
    struct call *call = first_call(due);
    list_remove(&call->link);
    count(call, -1);
    if (keep_result || call->status != COVEY_OK)
        report(system, call, call->status, call->data);
    else
        report(system, call, COVEY_CANCELLED, cancelled);
    if (call->data != call->inline_data)
        heap_free(&system->heap, call->data);
    recycle(system, call);
    system_spend(system);
}

void calls_run_due(covey_system *system, struct list *due, uint64_t until)
{
    /* Calls that end meanwhile wait for the next round, so that a chain of them starves nobody. */
    const struct list *last = due->prev;
    bool more = !list_is_empty(due);
    while (more && system->clock < until) {
        more = due->next != last;
        run_first(system, due, true);
        more = more && system->budget != 0;
    }
}

void calls_cancel_owned(covey_actor *owner, bool keep_results)
{
    struct extras *extras = owner->extras;
    if (extras == NULL)
        return;
    while (!list_is_empty(&extras->open_calls))
        call_end(owner->system, first_call(&extras->open_calls), COVEY_CANCELLED, cancelled);
    owner->cancelling = true;
    while (!list_is_empty(&extras->due_calls))
        run_first(owner->system, &extras->due_calls, keep_results);
    owner->cancelling = false;
}
