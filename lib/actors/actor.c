#include "lib/actors/actor.h"

#include <stdio.h>

#include "lib/actors/named.h"
#include "lib/system/events.h"

static size_t args_offset(const covey_class *class)
{
    return (class->state_size + 7) & ~(size_t)7;
}

covey_payload actor_args(const covey_actor *actor)
{
    const uint8_t *data = (const uint8_t *)actor->state + args_offset(actor->class);
    return (covey_payload){actor->args_tag, data, actor->args_size};
}

struct extras *actor_extras(covey_actor *actor)
{
    if (actor->extras != NULL)
        return actor->extras;
    struct extras *extras = heap_alloc(&actor->system->heap, sizeof *extras);
    if (extras == NULL)
        return NULL;
    *extras = (struct extras){.actor = actor, .supervisor = actor->class->supervisor};
    struct list *const lists[] = {&extras->sibling,   &extras->children, &extras->open_calls,
                                  &extras->due_calls, &extras->writers,  &extras->stoppers,
                                  &extras->timers,    &extras->watching, &extras->watchers};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        list_init(lists[i]);
    actor->extras = extras;
    return extras;
}

static uint32_t passivation_bound(uint32_t own, uint32_t system_default)
{
    const uint32_t bound = or_default(own, system_default);
    return bound == COVEY_FOREVER ? 0 : bound;
}

static bool take_options(covey_actor *actor, const covey_props *props)
{
    const covey_passivation *usual = &actor->system->passivation;
    const covey_passivation passivation = {
        passivation_bound(props->passivation.idle_ms, usual->idle_ms),
        passivation_bound(props->passivation.after_messages, usual->after_messages)};
    if (passivation.idle_ms == 0 && passivation.after_messages == 0 && props->max_requests == 0 &&
        props->supervisor == NULL)
        return true;
    struct extras *extras = actor_extras(actor);
    if (extras == NULL)
        return false;
    extras->passivation = passivation;
    extras->max_requests = props->max_requests;
    if (props->supervisor != NULL)
        extras->supervisor = *props->supervisor;
    return true;
}

static covey_mailbox mailbox_or(const covey_mailbox *mailbox, covey_mailbox fallback)
{
    if (mailbox == NULL)
        return fallback;
    return (covey_mailbox){or_default(mailbox->max_messages, fallback.max_messages),
                           or_default(mailbox->max_bytes, fallback.max_bytes)};
}

covey_status actor_create(covey_system *system, const covey_class *class, const covey_props *props,
                          covey_actor **created)
{
    const size_t size = sizeof(covey_actor) + args_offset(class) + props->args.size;
    void *block = NULL;
    uint64_t id = 0;
    const covey_status status =
        system_new_item(system, &system->actors, "actors (limits.actors)", size, &block, &id);
    if (status != COVEY_OK)
        return status;
    covey_actor *actor = memset(block, 0, sizeof *actor + class->state_size);
    actor->system = system;
    actor->class = class;
    actor->id = id;
    actor->limit = mailbox_or(props->mailbox, mailbox_or(&class->mailbox, system->limits.mailbox));
    actor->args_tag = props->args.tag;
    actor->args_size = (uint32_t)props->args.size;
    actor->reentrancy = (uint8_t)props->reentrancy;
    list_init(&actor->link);
    if (props->args.size != 0)
        memcpy((uint8_t *)actor->state + args_offset(class), props->args.data, props->args.size);
    if (!take_options(actor, props)) {
        actor_free(actor);
        return system_no_memory(system);
    }
    *created = actor;
    return COVEY_OK;
}

void actor_free(covey_actor *actor)
{
    covey_system *system = actor->system;
    if (system->current == actor) {
        system->current = NULL;
        system->sender = NOBODY;
    }
    if (actor->extras != NULL) {
        list_remove(&actor->extras->sibling);
        alarm_clear(&system->alarms, &actor->extras->alarm);
        heap_free(&system->heap, actor->extras->failure);
        heap_free(&system->heap, actor->extras);
    }
    list_remove(&actor->link);
    slots_remove(&system->actors, actor->id);
    heap_free(&system->heap, actor);
}

struct actor_label actor_label(const covey_actor *actor)
{
    struct actor_label label;
    if (actor->has_name)
        (void)snprintf(label.text, sizeof label.text, "actor '%s' of class '%s'", covey_name(actor),
                       actor->class->name);
    else
        (void)snprintf(label.text, sizeof label.text, "a local actor of class '%s'",
                       actor->class->name);
    return label;
}

void actor_emit(const covey_actor *actor, covey_event_kind kind, covey_status reason,
                const char *cause)
{
    if (!events_are_wanted(actor->system))
        return;
    events_emit(actor->system, &(covey_event){.kind = kind,
                                              .name = covey_name(actor),
                                              .ref = covey_self(actor),
                                              .token = covey_token(actor),
                                              .reason = reason,
                                              .message = cause});
}

covey_system *covey_system_of(const covey_actor *self)
{
    return self->system;
}

void *covey_state(covey_actor *self)
{
    return self->state;
}

void *covey_class_context(const covey_actor *self)
{
    return self->class->context;
}

covey_ref covey_self(const covey_actor *self)
{
    return actor_ref(self);
}

covey_ref covey_parent(const covey_actor *self)
{
    const covey_actor *parent = actor_parent(self);
    return parent == NULL ? NOBODY : actor_ref(parent);
}

const char *covey_name(const covey_actor *self)
{
    return self->has_name ? self->named->text : "";
}

uint64_t covey_token(const covey_actor *self)
{
    return self->has_name ? self->named->token : 0;
}

uint64_t covey_lease_end_ns(const covey_actor *self)
{
    const struct named *named = self->named;
    return named == NULL || named->tenure == NULL ? NEVER : tenure_lease_end(named->tenure);
}

covey_status covey_fail(covey_actor *self, const char *message)
{
    return fail(&self->system->failure, COVEY_FAILED, "%s", message == NULL ? "" : message);
}
