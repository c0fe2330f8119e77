/* The public calls that start, find and stop actors. */
#include "lib/actors/named.h"
#include "lib/mail/courier.h"
#include "lib/mail/send.h"
#include "lib/system/call.h"
#include "lib/system/errand.h"

static struct bytes text_bytes(const char *text)
{
    return (struct bytes){(const uint8_t *)text, text == NULL ? 0 : strlen(text)};
}

static covey_status check_props(covey_system *system, const covey_props *props)
{
    struct error *error = &system->error;
    if (props->args.data == NULL && props->args.size != 0)
        return fail(error, COVEY_INVALID_ARGUMENT, "the arguments are NULL but have a size");
    if (props->args.size > COVEY_ARGS_MAX)
        return fail(error, COVEY_TOO_LARGE, "the arguments have %zu bytes; the limit is %d",
                    props->args.size, COVEY_ARGS_MAX);
    if ((unsigned)props->reentrancy > COVEY_REENTRANCY_STASH)
        return fail(error, COVEY_INVALID_ARGUMENT, "props.reentrancy is not a reentrancy mode");
    if ((unsigned)props->relocation > COVEY_NOT_RELOCATABLE)
        return fail(error, COVEY_INVALID_ARGUMENT, "props.relocation is not a relocation mode");
    const struct bytes role = text_bytes(props->role);
    if (role.size != 0 && (role.size > COVEY_ROLE_MAX || !name_is_valid(role)))
        return fail(error, COVEY_INVALID_NAME,
                    "a role must follow the rule for names, in at most %d bytes", COVEY_ROLE_MAX);
    return props->supervisor == NULL ? COVEY_OK : check_supervisor(system, props->supervisor);
}

/* Returns NULL, with `status` set, if no actor can be built from `props`. */
static const covey_class *class_for(covey_system *system, const covey_props *props,
                                    covey_status *status)
{
    if (props == NULL || props->class_name == NULL) {
        *status = fail(&system->error, COVEY_INVALID_ARGUMENT, "the props name no class");
        return NULL;
    }
    if (system->last_class == NULL || strcmp(system->last_class->name, props->class_name) != 0)
        system->last_class = class_find(system, text_bytes(props->class_name));
    const covey_class *class = system->last_class;
    *status = class != NULL ? check_props(system, props)
                            : fail(&system->error, COVEY_NOT_REGISTERED,
                                   "the class '%s' is not registered", props->class_name);
    return *status == COVEY_OK ? class : NULL;
}

static covey_status spawn_unnamed(covey_system *system, covey_actor *parent,
                                  const covey_props *props, covey_ref *ref)
{
    if (system->stage >= STAGE_STOPPING)
        return system_shutting_down(system);
    covey_status status = COVEY_OK;
    const covey_class *class = class_for(system, props, &status);
    covey_actor *actor = NULL;
    if (class != NULL)
        status = actor_create(system, class, props, &actor);
    if (actor == NULL)
        return status;
    if (parent != NULL) {
        if (actor_extras(parent) == NULL || actor_extras(actor) == NULL) {
            actor_free(actor);
            return system_no_memory(system);
        }
        actor->named = parent->named;
        actor->extras->parent = parent;
        list_append(&parent->extras->children, &actor->extras->sibling);
    }
    actor_start(actor);
    if (ref != NULL)
        *ref = actor_ref(actor);
    return COVEY_OK;
}

covey_status covey_spawn_local(covey_system *system, const covey_props *props, covey_ref *ref)
{
    return spawn_unnamed(system, NULL, props, ref);
}

covey_status covey_spawn_child(covey_actor *parent, const covey_props *props, covey_ref *ref)
{
    if (parent->phase >= PHASE_ORPHANING)
        return fail(&parent->system->error, COVEY_REFUSED, "the parent is stopping");
    return spawn_unnamed(parent->system, parent, props, ref);
}

/* ---- Names ---- */

enum placement {
    PLACE_HERE,
    PLACE_BY_STRATEGY,
    PLACE_AS_SINGLETON
};

struct spawn {
    struct bytes name;
    const covey_props *props;
    const covey_class *class;
    enum placement placement;
    covey_strategy strategy;
    covey_callback *done;
    void *context;
};

static covey_status spawn_alone(covey_system *system, const struct spawn *spawn)
{
    struct call *call = NULL;
    covey_status status =
        call_open(system, system->current, CALL_PLAIN, spawn->done, spawn->context, &call);
    if (call == NULL)
        return status;
    call->ref = ref_to_name(name_id_of(spawn->name));
    if (named_find(system, call->ref) != NULL) {
        call_end(system, call, COVEY_ALREADY_EXISTS, "an actor already has that name");
        return COVEY_OK;
    }
    if (text_bytes(spawn->props->role).size != 0) {
        call_end(system, call, COVEY_NO_CANDIDATE, "a node outside a cluster has no roles");
        return COVEY_OK;
    }
    covey_actor *actor = NULL;
    status = system->names.count < system->limits.names
                 ? named_create(system, spawn->name, spawn->class, spawn->props, &actor)
                 : fail(&system->error, COVEY_LIMIT_REACHED,
                        "this node has reached its limit of %u names (limits.names)",
                        system->limits.names);
    if (actor == NULL) {
        call_discard(system, call);
        return status;
    }
    actor->named->spawn_call = call->id;
    call_set_deadline(system, call, system_deadline(system, spawn->props->timeout_ms));
    actor_start(actor);
    return COVEY_OK;
}

static struct recipe recipe_of(const covey_system *system, const struct spawn *spawn)
{
    const covey_props *props = spawn->props;
    const bool singleton = spawn->placement == PLACE_AS_SINGLETON;
    const bool relocatable = props->relocation == COVEY_RELOCATION_DEFAULT
                                 ? !system->no_relocation
                                 : props->relocation == COVEY_RELOCATABLE;
    return (struct recipe){.class_name = text_bytes(props->class_name),
                           .role = text_bytes(props->role),
                           .args_tag = props->args.tag,
                           .args = {props->args.data, props->args.size},
                           .reentrancy = props->reentrancy,
                           .max_requests = props->max_requests,
                           .passivation = props->passivation,
                           .singleton = singleton,
                           .relocatable = singleton || relocatable};
}

static covey_status spawn_in_cluster(covey_system *system, const struct spawn *spawn)
{
    const covey_props *props = spawn->props;
    const covey_ref name = ref_to_name(name_id_of(spawn->name));
    const uint32_t usual_timeout = spawn->placement == PLACE_AS_SINGLETON ? COVEY_FOREVER : 0;
    const uint64_t deadline = system_deadline(system, or_default(props->timeout_ms, usual_timeout));
    struct directory_call order;
    const covey_status status =
        errand_open(system, system->current, spawn->done, spawn->context, name, deadline, &order);
    if (status != COVEY_OK)
        return status;
    errand_note_spawn(order.context, name, props);
    const struct recipe recipe = recipe_of(system, spawn);
    return errand_launched(&order, directory_spawn(system->directory, spawn->name, &recipe,
                                                   spawn->strategy, &order, &system->error));
}

static covey_status spawn_named(covey_system *system, const char *name, struct spawn spawn)
{
    if (system->stage != STAGE_SERVING)
        return system_shutting_down(system);
    if (spawn.placement != PLACE_HERE && system->directory == NULL)
        return system_not_clustered(system);
    covey_status status = check_name(system, "a name", name, &spawn.name);
    if (status == COVEY_OK)
        spawn.class = class_for(system, spawn.props, &status);
    if (spawn.class == NULL)
        return status;
    if ((unsigned)spawn.strategy > COVEY_LEAST_LOAD)
        return fail(&system->error, COVEY_INVALID_ARGUMENT, "%u is not a strategy",
                    (unsigned)spawn.strategy);
    if (spawn.placement != PLACE_HERE &&
        (spawn.props->mailbox != NULL || spawn.props->supervisor != NULL))
        return fail(&system->error, COVEY_INVALID_ARGUMENT,
                    "a mailbox or supervisor in props does not travel; set it on the class");
    return system->directory == NULL ? spawn_alone(system, &spawn)
                                     : spawn_in_cluster(system, &spawn);
}

covey_status covey_spawn(covey_system *system, const char *name, const covey_props *props,
                         covey_callback *done, void *context)
{
    const struct spawn spawn = {
        .props = props, .strategy = COVEY_LOCAL, .done = done, .context = context};
    return spawn_named(system, name, spawn);
}

covey_status covey_spawn_on(covey_system *system, const char *name, const covey_props *props,
                            covey_strategy strategy, covey_callback *done, void *context)
{
    const struct spawn spawn = {.props = props,
                                .placement = PLACE_BY_STRATEGY,
                                .strategy = strategy,
                                .done = done,
                                .context = context};
    return spawn_named(system, name, spawn);
}

covey_status covey_spawn_singleton(covey_system *system, const char *name, const covey_props *props,
                                   covey_callback *done, void *context)
{
    const struct spawn spawn = {
        .props = props, .placement = PLACE_AS_SINGLETON, .done = done, .context = context};
    return spawn_named(system, name, spawn);
}

covey_status covey_actor_of(covey_system *system, const char *name, covey_ref *ref)
{
    struct bytes text;
    const covey_status status = check_name(system, "a name", name, &text);
    if (status != COVEY_OK)
        return status;
    if (system->stage >= STAGE_CLOSING)
        return system_shutting_down(system);
    const struct name_id id = name_id_of(text);
    const struct directory *directory = system->directory;
    const covey_status readiness = directory == NULL ? COVEY_OK : directory_readiness(directory);
    if (readiness == COVEY_NOT_READY)
        return fail(&system->error, readiness, "this node is still joining");
    if (directory != NULL ? directory_is_taken(directory, id)
                          : named_find(system, ref_to_name(id)) != NULL) {
        if (ref != NULL)
            *ref = ref_to_name(id);
        return COVEY_OK;
    }
    if (readiness != COVEY_OK)
        return fail(&system->error, readiness,
                    "this node cannot reach a majority of the witnesses");
    return fail(&system->error, COVEY_NOT_FOUND, "no actor is named '%s'", name);
}

covey_status covey_resolve(covey_system *system, const char *name, covey_callback *done,
                           void *context)
{
    struct bytes text;
    covey_status status = check_name(system, "a name", name, &text);
    if (status != COVEY_OK)
        return status;
    const covey_ref ref = ref_to_name(name_id_of(text));
    if (system->directory != NULL) {
        struct directory_call order;
        status = errand_open(system, system->current, done, context, ref,
                             system_deadline(system, 0), &order);
        if (status != COVEY_OK)
            return status;
        return errand_launched(&order, directory_resolve(system->directory, ref_name(ref), false,
                                                         &order, &system->error));
    }
    struct call *call = NULL;
    status = call_open(system, system->current, CALL_PLAIN, done, context, &call);
    if (call == NULL)
        return status;
    call->ref = ref;
    call_end(system, call, named_find(system, ref) != NULL ? COVEY_OK : COVEY_NOT_FOUND,
             "no actor has that name");
    return COVEY_OK;
}

/* ---- Stopping ---- */

/* A caller that will stop with the target could not be told of it on its own turn. */
static covey_actor *owner_of_stop(const covey_system *system, const covey_actor *target)
{
    for (const covey_actor *actor = system->current; actor != NULL; actor = actor_parent(actor)) {
        if (actor == target)
            return NULL;
    }
    return system->current;
}

static covey_status stop_here(covey_actor *actor, covey_callback *done, void *context)
{
    covey_system *system = actor->system;
    if (done != NULL) {
        if (actor_extras(actor) == NULL)
            return system_no_memory(system);
        struct call *call = NULL;
        const covey_status status =
            call_open(system, owner_of_stop(system, actor), CALL_PLAIN, done, context, &call);
        if (call == NULL)
            return status;
        list_append(&actor->extras->stoppers, &call->place);
    }
    actor_stop(actor, COVEY_STOP_REQUESTED);
    return COVEY_OK;
}

static covey_status stop_name(covey_system *system, covey_ref target, const covey_actor *actor,
                              covey_callback *done, void *context)
{
    struct directory_call order;
    const covey_status status = errand_open(system, owner_of_stop(system, actor), done, context,
                                            NOBODY, system_deadline(system, 0), &order);
    if (status != COVEY_OK)
        return status;
    /* Ending the turn lets the directory halt the actor before it takes another message. */
    if (actor != NULL && actor->mailbox.length != 0)
        system->budget = 0;
    return errand_launched(
        &order, directory_stop(system->directory, ref_name(target), &order, &system->error));
}

static covey_status stop_elsewhere(covey_system *system, covey_ref target, covey_callback *done,
                                   void *context)
{
    struct courier *courier = NULL;
    struct call *call = NULL;
    covey_status status = courier_reach(system, ref_system(target), &courier);
    if (courier != NULL)
        status = call_open(system, system->current, CALL_PLAIN, done, context, &call);
    if (call == NULL)
        return status;
    call_set_deadline(system, call, system_deadline(system, 0));
    list_append(&courier->calls, &call->place);
    courier_send_refs(courier, FRAME_STOP, target, ref_to_reply(system->id, call->id));
    return COVEY_OK;
}

covey_status covey_stop(covey_system *system, covey_ref target, covey_callback *done, void *context)
{
    if (system->stage >= STAGE_FLUSHING)
        return system_shutting_down(system);
    covey_actor *actor = actor_find(system, target);
    if (system->directory != NULL && ref_is_routed(target))
        return stop_name(system, target, actor, done, context);
    if (actor != NULL)
        return stop_here(actor, done, context);
    if (!mail_may_leave(system, target))
        return mail_no_such_actor(system);
    return stop_elsewhere(system, target, done, context);
}
