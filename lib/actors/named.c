#include "lib/actors/named.h"

#include "lib/mail/post.h"
#include "lib/mail/send.h"
#include "lib/system/call.h"
#include "lib/system/errand.h"
#include "lib/system/events.h"

covey_status named_create(covey_system *system, struct bytes name, const covey_class *class,
                          const covey_props *props, covey_actor **actor)
{
    struct named *named = heap_zalloc(&system->heap, sizeof *named + name.size + 1);
    if (named == NULL) {
        return system_no_memory(system);
    }
    const covey_status status = actor_create(system, class, props, actor);
    if (status != COVEY_OK) {
        heap_free(&system->heap, named);
        return status;
    }
    named->ref = ref_to_name(name_id_of(name));
    named->actor = *actor;
    named->eclipsed = named_find(system, named->ref) != NULL;
    list_init(&named->saves);
    memcpy(named->text, name.data, name.size);
    table_insert(&system->names, &named->entry, ref_key(named->ref));
    (*actor)->named = named;
    (*actor)->has_name = true;
    return COVEY_OK;
}

static bool keep(const struct heap *heap, struct kept *kept, struct bytes checkpoint)
{
    void *copy = checkpoint.size == 0 ? NULL : heap_copy(heap, checkpoint.data, checkpoint.size);
    if (copy == NULL && checkpoint.size != 0)
        return false;
    heap_free(heap, kept->data);
    *kept = (struct kept){copy, checkpoint.size};
    return true;
}

/* Without a cluster, the wall clock keeps tokens rising from one run to the next. */
void named_starting(struct named *named, covey_start *start)
{
    covey_system *system = named->actor->system;
    if (system->directory == NULL) {
        system->last_token = max_u64(system->last_token + 1, io_wall_clock_us(system->io));
        named->token = system->last_token;
    }
    if (named->has_saved) {
        heap_free(&system->heap, named->inherited.data);
        named->inherited = named->saved;
        named->saved = (struct kept){NULL, 0};
        named->has_saved = false;
    }
    start->checkpoint = named->inherited.data;
    start->checkpoint_size = named->inherited.size;
}

static void end_spawn_call(struct named *named, covey_status status, const char *cause)
{
    covey_system *system = named->actor->system;
    struct call *call = call_find(system, named->spawn_call);
    if (call != NULL)
        call_end(system, call, status, cause);
}

void named_started(struct named *named)
{
    end_spawn_call(named, COVEY_OK, "");
    if (named->tenure == NULL)
        return;
    (void)keep(&named->actor->system->heap, &named->inherited, (struct bytes){NULL, 0});
    if (!named->halted)
        tenure_built(named->tenure);
}

void named_rebuild(struct named *named)
{
    if (named->tenure == NULL)
        actor_start(named->actor);
    else if (named->owes_report)
        tenure_halted(named->tenure, FATE_REBUILD);
    named->owes_report = false;
}

static enum tenure_fate fate_of(covey_stop_reason reason)
{
    switch (reason) {
    case COVEY_STOP_REQUESTED:
    case COVEY_STOP_FAILED:
    case COVEY_STOP_PASSIVATED:
        return FATE_STOP;
    case COVEY_STOP_RELEASED:
        return FATE_RELEASE;
    default:
        return FATE_REBUILD;
    }
}

bool named_is_moving(const struct named *named)
{
    const covey_actor *actor = named->actor;
    if (actor->system->directory == NULL || actor->system->stage >= STAGE_CLOSING)
        return false;
    if (actor->stop_reason == COVEY_STOP_CONFLICT)
        return true;
    return named->relocatable && fate_of(actor->stop_reason) != FATE_STOP;
}

static void uncover_successor(covey_system *system, covey_ref ref)
{
    struct table_entry *entry = table_find(&system->names, ref_key(ref));
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct named *successor = CONTAINER_OF(entry, struct named, entry);
        if (ref_equal(successor->ref, ref)) {
            successor->eclipsed = false;
            actor_alert(successor->actor);
            return;
        }
    }
}

void named_end(struct named *named, const char *cause)
{
    covey_actor *actor = named->actor;
    covey_system *system = actor->system;
    if (cause != NULL)
        end_spawn_call(named, actor->outcome, cause);
    else
        end_spawn_call(named, COVEY_CANCELLED, "the actor was stopped before it had started");
    if (named->tenure != NULL) {
        tenure_set_user(named->tenure, NULL);
        if (named->owes_report && cause != NULL && !named->halted)
            tenure_build_failed(named->tenure, actor->outcome, cause);
        else if (named->owes_report)
            tenure_halted(named->tenure, fate_of(actor->stop_reason));
    }
    table_remove(&system->names, &named->entry);
    if (!named->eclipsed)
        uncover_successor(system, named->ref);
    post_name_changed(system, named->ref);
    actor->named = NULL;
    actor->has_name = false;
    heap_free(&system->heap, named->inherited.data);
    heap_free(&system->heap, named->saved.data);
    heap_free(&system->heap, named);
}

/* A visitor may spawn, which can grow the table, so each bucket is listed before it is visited. */
static void visit_bucket(covey_system *system, uint64_t *cursor,
                         void (*visit)(const covey_actor_info *actor, void *context), void *context)
{
    struct named *first = NULL;
    for (struct table_entry *entry = table_scan(&system->names, cursor); entry != NULL;
         entry = entry->next) {
        struct named *named = CONTAINER_OF(entry, struct named, entry);
        named->next_listed = first;
        first = named;
    }
    for (const struct named *named = first; named != NULL; named = named->next_listed) {
        const covey_actor_info info = {.name = named->text,
                                       .class_name = named->actor->class->name,
                                       .node = "",
                                       .role = "",
                                       .token = named->token};
        visit(&info, context);
    }
}

void named_each(covey_system *system, uint64_t *cursor,
                void (*visit)(const covey_actor_info *actor, void *context), void *context)
{
    enum {
        BUCKETS_AT_ONCE = 256
    };
    unsigned buckets = 0;
    do
        visit_bucket(system, cursor, visit, context);
    while (*cursor != 0 && ++buckets < BUCKETS_AT_ONCE);
}

/* ---- Checkpoints and release ---- */

static covey_status check_save(covey_actor *self, const void *data, size_t size)
{
    struct error *error = &self->system->error;
    if (!self->has_name)
        return fail(error, COVEY_REFUSED, "only a named actor can save a checkpoint");
    if (data == NULL && size != 0)
        return fail(error, COVEY_INVALID_ARGUMENT, "the checkpoint is NULL but has a size");
    if (size > COVEY_CHECKPOINT_MAX)
        return fail(error, COVEY_TOO_LARGE, "the checkpoint has %zu bytes; the limit is %d", size,
                    COVEY_CHECKPOINT_MAX);
    if (io_now_coarse(self->system->io) >= actor_serve_until(self))
        return fail(error, COVEY_NO_QUORUM, "the actor has no lease");
    return COVEY_OK;
}

covey_status covey_save(covey_actor *self, const void *data, size_t size, covey_callback *done,
                        void *context)
{
    covey_system *system = self->system;
    struct call *call = NULL;
    covey_status status = check_save(self, data, size);
    if (status == COVEY_OK)
        status = call_open(system, self, CALL_SAVE, done, context, &call);
    if (call == NULL)
        return status;
    struct named *named = self->named;
    const struct bytes checkpoint = {data, size};
    if (named->tenure == NULL && keep(&system->heap, &named->saved, checkpoint)) {
        named->has_saved = true;
        call_end(system, call, COVEY_OK, "");
        return COVEY_OK;
    }
    call->serial = named->tenure == NULL ? 0 : tenure_save(named->tenure, checkpoint);
    if (call->serial == 0) {
        call_discard(system, call);
        return system_no_memory(system);
    }
    list_append(&named->saves, &call->place);
    /* Nothing else would end it if post_stop waited for it while the quorum was away. */
    if (self->phase == PHASE_STOPPING)
        call_set_deadline(system, call, io_now(system->io) + system->lease);
    system_wake(system);
    return COVEY_OK;
}

covey_status covey_release(covey_actor *self)
{
    if (!self->has_name || !self->named->relocatable)
        return fail(&self->system->error, COVEY_REFUSED,
                    "only a relocatable actor in a cluster can be released");
    actor_stop(self, COVEY_STOP_RELEASED);
    return COVEY_OK;
}

/* ---- The directory's orders ---- */

static bool on_has_class(void *context, struct bytes class_name)
{
    return class_find(context, class_name) != NULL;
}

static covey_status create_for(covey_system *system, const struct build_order *order,
                               covey_actor **actor)
{
    const struct recipe *recipe = &order->recipe;
    const covey_class *class = class_find(system, recipe->class_name);
    if (class == NULL)
        return fail(&system->error, COVEY_NOT_REGISTERED,
                    "the class '%.*s' is not registered on the owner", (int)recipe->class_name.size,
                    (const char *)recipe->class_name.data);
    if (system->stage >= STAGE_STOPPING)
        return system_shutting_down(system);
    const struct errand *errand = order->call_context;
    const covey_passivation never = {COVEY_FOREVER, COVEY_FOREVER};
    const covey_props props = {
        .args = {recipe->args_tag, recipe->args.data, recipe->args.size},
        .reentrancy = recipe->reentrancy,
        .max_requests = recipe->max_requests,
        .passivation = recipe->singleton ? never : recipe->passivation,
        .mailbox = errand != NULL ? &errand->mailbox : NULL,
        .supervisor = errand != NULL && errand->has_supervisor ? &errand->supervisor : NULL};
    return named_create(system, order->name, class, &props, actor);
}

static void on_build(void *context, struct tenure *tenure, const struct build_order *order)
{
    covey_system *system = context;
    struct named *named = tenure_user(tenure);
    if (named == NULL) {
        covey_actor *actor = NULL;
        const covey_status status = create_for(system, order, &actor);
        if (actor == NULL) {
            tenure_build_failed(tenure, (uint8_t)status, system->error.text);
            return;
        }
        named = actor->named;
        named->tenure = tenure;
        named->first_token = order->token;
        named->singleton = order->recipe.singleton;
        named->relocatable = order->recipe.relocatable;
        tenure_set_user(tenure, named);
    }
    named->token = order->token;
    named->owes_report = true;
    named->halted = false;
    named->suspended = false;
    if (keep(&system->heap, &named->inherited, order->checkpoint))
        actor_start(named->actor);
    else
        actor_fail_start(named->actor, COVEY_NO_MEMORY);
    post_name_changed(system, named->ref);
}

static void on_halt(void *context, struct tenure *tenure, enum halt_reason reason)
{
    static const covey_stop_reason reasons[] = {[HALT_STOPPED] = COVEY_STOP_REQUESTED,
                                                [HALT_LEAVING] = COVEY_STOP_SHUTDOWN,
                                                [HALT_LEASE_LOST] = COVEY_STOP_LEASE_LOST,
                                                [HALT_EVICTED] = COVEY_STOP_LEASE_LOST,
                                                [HALT_CONFLICT] = COVEY_STOP_CONFLICT};
    (void)context;
    struct named *named = tenure_user(tenure);
    if (named == NULL)
        return;
    named->halted = true;
    named->dismissed |= reason != HALT_LEASE_LOST;
    actor_stop(named->actor, reasons[reason]);
}

static void set_suspended(struct tenure *tenure, bool suspended)
{
    struct named *named = tenure_user(tenure);
    if (named != NULL) {
        named->suspended = suspended;
        actor_alert(named->actor);
    }
}

static void on_suspend(void *context, struct tenure *tenure)
{
    (void)context;
    set_suspended(tenure, true);
}

static void on_resume(void *context, struct tenure *tenure)
{
    (void)context;
    set_suspended(tenure, false);
}

static void on_saved(void *context, struct tenure *tenure, uint64_t serial)
{
    struct named *named = tenure_user(tenure);
    while (named != NULL && !list_is_empty(&named->saves)) {
        struct call *call = call_at_place(named->saves.next);
        if (call->serial > serial)
            break;
        call_end(context, call, COVEY_OK, "");
    }
}

/* Only a dormant actor is still attached by now. */
static void on_ended(void *context, struct tenure *tenure)
{
    (void)context;
    struct named *named = tenure_user(tenure);
    if (named == NULL)
        return;
    named->tenure = NULL;
    named->suspended = true;
    named->dismissed = true;
    actor_stop(named->actor, COVEY_STOP_LEASE_LOST);
}

static void on_name_changed(void *context, struct name_id id)
{
    post_name_changed(context, ref_to_name(id));
}

static void on_view_changed(void *context)
{
    post_review(context);
}

static void on_event(void *context, const covey_event *event)
{
    covey_system *system = context;
    if (event->kind == COVEY_EVENT_READY && system->directory != NULL) {
        covey_health health = {0};
        directory_health(system->directory, &health);
        system->lease = health.lease_ms * MILLISECOND;
    }
    events_announce(system, event);
}

struct directory_actors named_directory_actors(covey_system *system)
{
    return (struct directory_actors){.has_class = on_has_class,
                                     .build = on_build,
                                     .halt = on_halt,
                                     .suspend = on_suspend,
                                     .resume = on_resume,
                                     .saved = on_saved,
                                     .ended = on_ended,
                                     .name_changed = on_name_changed,
                                     .view_changed = on_view_changed,
                                     .event = on_event,
                                     .context = system};
}
