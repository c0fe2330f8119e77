#include "lib/address_text.h"
#include "lib/names/call.h"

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

    struct name_call *call = NULL;
    const covey_status status =
        name_call_open(directory, NAME_CALL_SPAWN, name.size + encoded->size, caller, &call, error);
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
    struct name_call *call = NULL;
    const covey_status status =
        name_call_open(directory, NAME_CALL_RESOLVE, 0, caller, &call, error);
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
    struct name_call *call = NULL;
    const covey_status status =
        name_call_open(directory, NAME_CALL_STOP, NAME_SIZE_MAX, caller, &call, error);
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
    name_call_finish(CONTAINER_OF(dismissal, struct name_call, dismissal),
                     is_dismissed ? COVEY_OK : COVEY_REFUSED, is_dismissed ? "" : error.text);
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
    struct name_call *call = NULL;
    covey_status status = vet_dismissal(&directory->node, address, error);
    /* It takes one lease by its nature, so it needs no deadline. */
    const struct directory_call patient = {NEVER, caller->done, caller->context};
    if (status == COVEY_OK)
        status = name_call_open(directory, NAME_CALL_DOWN, 0, &patient, &call, error);
    if (call == NULL)
        return status;
    list_move(&directory->calls.busy, &call->link);
    call->dismissal = (struct dismissal){.address = *address, .done = on_dismissal};
    seating_dismiss(&directory->node, &call->dismissal);
    return COVEY_OK;
}
