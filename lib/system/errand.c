#include "lib/system/errand.h"

#include "lib/system/call.h"

static void free_errand(struct errand *errand)
{
    if (errand->is_spawn)
        table_remove(&errand->system->spawns, &errand->entry);
    heap_free(&errand->system->heap, errand);
}

static void end_errand(void *context, covey_status status, const char *message,
                       const struct address *node)
{
    struct errand *errand = context;
    covey_system *system = errand->system;
    struct call *call = errand->resolved == NULL ? call_find(system, errand->id) : NULL;
    if (errand->resolved != NULL)
        errand->resolved(system, errand->id, status);
    free_errand(errand);
    if (call == NULL)
        return;
    call->has_node = node != NULL;
    if (node != NULL)
        call->node = *node;
    call_end(system, call, status, message);
}

static bool prepare(const struct errand *errand, uint64_t deadline, struct directory_call *order)
{
    void *copy = heap_copy(&errand->system->heap, errand, sizeof *errand);
    *order = (struct directory_call){.deadline = deadline, .done = end_errand, .context = copy};
    return copy != NULL;
}

covey_status errand_launched(const struct directory_call *order, covey_status status)
{
    struct errand *errand = order->context;
    covey_system *system = errand->system;
    system_wake(system);
    if (status == COVEY_OK)
        return COVEY_OK;
    if (errand->resolved == NULL)
        call_discard(system, call_find(system, errand->id));
    free_errand(errand);
    return status;
}

bool errand_resolve(covey_system *system, uint64_t id, covey_ref name, errand_resolved *resolved)
{
    const struct errand errand = {.system = system, .id = id, .resolved = resolved};
    struct directory_call order;
    if (!prepare(&errand, system_deadline(system, 0), &order))
        return false;
    struct error ignored;
    const covey_status status =
        directory_resolve(system->directory, ref_name(name), true, &order, &ignored);
    return errand_launched(&order, status) == COVEY_OK;
}

covey_status errand_open(covey_system *system, covey_actor *owner, covey_callback *done,
                         void *context, covey_ref ref, uint64_t deadline,
                         struct directory_call *order)
{
    struct call *call = NULL;
    const covey_status status = call_open(system, owner, CALL_PLAIN, done, context, &call);
    if (status != COVEY_OK)
        return status;
    call->ref = ref;
    if (prepare(&(struct errand){.system = system, .id = call->id}, deadline, order))
        return COVEY_OK;
    call_discard(system, call);
    return system_no_memory(system);
}

void errand_note_spawn(struct errand *errand, covey_ref name, const covey_props *props)
{
    errand->is_spawn = true;
    table_insert(&errand->system->spawns, &errand->entry, ref_key(name));
    if (props->mailbox != NULL)
        errand->mailbox = *props->mailbox;
    errand->has_supervisor = props->supervisor != NULL;
    if (props->supervisor != NULL)
        errand->supervisor = *props->supervisor;
}
