#include "lib/actors/watch.h"

#include "base/random.h"
#include "lib/actors/named.h"
#include "lib/mail/send.h"
#include "lib/system/errand.h"

struct watch {
    struct table_entry entry;
    struct list by_watcher; /* in the actor's `watching`, or a courier's `proxies` */
    struct list by_target;  /* in the actor's `watchers`, or a courier's `watches` */
    struct alarm retry;
    uint64_t id;
    covey_actor *watcher;    /* NULL for a proxy */
    struct courier *courier; /* towards the watcher of a proxy, or the target of a watch */
    covey_ref subject;       /* the watched handle; for a proxy, the watch that it stands for */
    covey_ref instance;      /* once another node has said which */
    uint64_t patience_ends;  /* for a node that nobody has heard of */
    bool resolved;
};

static uint64_t pair_key(uint64_t watcher, covey_ref subject)
{
    return mix_u64(watcher) ^ ref_key(subject);
}

/* Finds a proxy if `watcher` is NULL. */
static struct watch *find_watch(const covey_system *system, const covey_actor *watcher,
                                covey_ref subject)
{
    const uint64_t key = pair_key(watcher == NULL ? 0 : watcher->id, subject);
    struct table_entry *entry = table_find(&system->watches_by_pair, key);
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct watch *watch = CONTAINER_OF(entry, struct watch, entry);
        if (watch->watcher == watcher && ref_equal(watch->subject, subject))
            return watch;
    }
    return NULL;
}

static covey_status new_watch(covey_system *system, covey_actor *watcher, covey_ref subject,
                              struct watch **created)
{
    void *block = NULL;
    uint64_t id = 0;
    const covey_status status =
        system_new_item(system, &system->watches, "watches", sizeof(struct watch), &block, &id);
    if (status != COVEY_OK)
        return status;
    struct watch *watch = block;
    *watch = (struct watch){.id = id, .watcher = watcher, .subject = subject};
    list_init(&watch->by_target);
    table_insert(&system->watches_by_pair, &watch->entry,
                 pair_key(watcher == NULL ? 0 : watcher->id, subject));
    *created = watch;
    return COVEY_OK;
}

static covey_ref ref_of(const covey_system *system, const struct watch *watch)
{
    return ref_to_instance(system->id, watch->id);
}

static void free_watch(covey_system *system, struct watch *watch)
{
    if (watch->watcher != NULL && watch->courier != NULL)
        courier_send_refs(watch->courier, FRAME_UNWATCH, NOBODY, ref_of(system, watch));
    alarm_clear(&system->alarms, &watch->retry);
    list_remove(&watch->by_watcher);
    list_remove(&watch->by_target);
    table_remove(&system->watches_by_pair, &watch->entry);
    slots_remove(&system->watches, watch->id);
    heap_free(&system->heap, watch);
}

static void detach(struct watch *watch)
{
    list_remove(&watch->by_target);
    watch->courier = NULL;
}

static void post_notice(covey_system *system, struct alarm *alarm)
{
    struct watch *watch = CONTAINER_OF(alarm, struct watch, retry);
    const struct letter notice = {.tag = COVEY_TAG_TERMINATED,
                                  .flags = LETTER_NOTICE | LETTER_HAS_REPLY,
                                  .sender = watch->subject,
                                  .reply = ref_of(system, watch)};
    if (!mailbox_push(watch->watcher, &notice))
        system_set_alarm(system, alarm, io_now(system->io) + MEMORY_RETRY_DELAY, post_notice);
}

static void fire(covey_system *system, struct watch *watch)
{
    if (watch->watcher == NULL) {
        courier_send_refs(watch->courier, FRAME_TERMINATED, NOBODY, watch->subject);
        free_watch(system, watch);
        return;
    }
    detach(watch);
    post_notice(system, &watch->retry);
}

static void attach(covey_system *system, struct watch *watch);

static void attach_again(covey_system *system, struct alarm *alarm)
{
    attach(system, CONTAINER_OF(alarm, struct watch, retry));
}

static void attach_later(covey_system *system, struct watch *watch, uint64_t delay)
{
    system_set_alarm(system, &watch->retry, io_now(system->io) + delay, attach_again);
}

static void on_resolved(covey_system *system, uint64_t id, covey_status status)
{
    struct watch *watch = slots_find(&system->watches, id);
    if (watch == NULL)
        return;
    watch->resolved = status == COVEY_OK || status == COVEY_NOT_FOUND;
    attach_later(system, watch, watch->resolved ? 0 : system->lease / 8);
}

/* The replica may lag, so only a quorum can say that there is nothing to watch. */
static void resolve(covey_system *system, struct watch *watch)
{
    if (!errand_resolve(system, watch->id, watch->subject, on_resolved))
        attach_later(system, watch, system->lease / 8);
}

static void attach_to_system(covey_system *system, struct watch *watch, covey_ref target,
                             uint64_t host)
{
    struct courier *courier = NULL;
    const covey_status status = courier_reach(system, host, &courier);
    if (courier != NULL) {
        watch->courier = courier;
        list_append(&courier->watches, &watch->by_target);
        courier_send_refs(courier, FRAME_WATCH, target, ref_of(system, watch));
    } else if (status == COVEY_NOT_FOUND ||
               (status == COVEY_UNREACHABLE && io_now(system->io) >= watch->patience_ends)) {
        fire(system, watch);
    } else {
        attach_later(system, watch, system->lease / 8);
    }
}

/* A dormant actor that is not in a restart is a singleton that has been torn down. */
static bool has_instance(const covey_actor *actor)
{
    return actor != NULL && (actor->phase != PHASE_DORMANT || actor->restarted);
}

static void attach(covey_system *system, struct watch *watch)
{
    const covey_ref target = ref_is_nobody(watch->instance) ? watch->subject : watch->instance;
    covey_actor *actor = actor_find(system, target);
    if (has_instance(actor)) {
        if (actor_extras(actor) == NULL)
            attach_later(system, watch, MEMORY_RETRY_DELAY);
        else
            list_append(&actor->extras->watchers, &watch->by_target);
    } else if (!mail_may_leave(system, target)) {
        fire(system, watch);
    } else if (!ref_is_routed(target)) {
        attach_to_system(system, watch, target, ref_system(target));
    } else {
        const struct location location = directory_locate(system->directory, ref_name(target));
        if (location.whereabouts == NAME_ELSEWHERE)
            attach_to_system(system, watch, target, location.system);
        else if (location.whereabouts == NAME_UNKNOWN && !watch->resolved)
            resolve(system, watch);
        else
            fire(system, watch);
    }
}

covey_status covey_watch(covey_actor *self, covey_ref target)
{
    covey_system *system = self->system;
    if (find_watch(system, self, target) != NULL)
        return COVEY_OK;
    if (system->stage >= STAGE_CLOSING)
        return system_shutting_down(system);
    if (actor_extras(self) == NULL)
        return system_no_memory(system);
    struct watch *watch = NULL;
    const covey_status status = new_watch(system, self, target, &watch);
    if (watch == NULL)
        return status;
    list_append(&self->extras->watching, &watch->by_watcher);
    watch->patience_ends = io_now_coarse(system->io) + system->lease;
    attach(system, watch);
    return COVEY_OK;
}

covey_status covey_unwatch(covey_actor *self, covey_ref target)
{
    struct watch *watch = find_watch(self->system, self, target);
    if (watch != NULL)
        free_watch(self->system, watch);
    return COVEY_OK;
}

bool watch_redeem(covey_system *system, uint64_t id)
{
    struct watch *watch = slots_find(&system->watches, id);
    if (watch != NULL)
        free_watch(system, watch);
    return watch != NULL;
}

void watchers_notify(covey_actor *actor)
{
    if (actor->extras == NULL)
        return;
    LIST_EACH(link, &actor->extras->watchers)
        fire(actor->system, CONTAINER_OF(link, struct watch, by_target));
}

void watches_cancel_owned(covey_actor *actor)
{
    LIST_EACH(link, &actor->extras->watching)
        free_watch(actor->system, CONTAINER_OF(link, struct watch, by_watcher));
}

static void add_proxy(struct courier *courier, covey_ref target, covey_ref watch_ref)
{
    covey_system *system = courier->system;
    covey_actor *actor = actor_find(system, target);
    struct watch *proxy = NULL;
    if (!has_instance(actor)) {
        courier_send_refs(courier, FRAME_TERMINATED, NOBODY, watch_ref);
    } else if (actor_extras(actor) == NULL ||
               new_watch(system, NULL, watch_ref, &proxy) != COVEY_OK) {
        courier_break(courier, "out of memory");
    } else {
        proxy->courier = courier;
        list_append(&courier->proxies, &proxy->by_watcher);
        list_append(&actor->extras->watchers, &proxy->by_target);
        courier_send_refs(courier, FRAME_WATCHING, ref_to_instance(system->id, actor->id),
                          watch_ref);
    }
}

void watch_receive(struct courier *courier, enum frame_kind kind, covey_ref target,
                   covey_ref watch_ref)
{
    covey_system *system = courier->system;
    if (kind == FRAME_WATCH || kind == FRAME_UNWATCH) {
        struct watch *proxy = find_watch(system, NULL, watch_ref);
        if (proxy != NULL)
            free_watch(system, proxy);
        if (kind == FRAME_WATCH)
            add_proxy(courier, target, watch_ref);
        return;
    }
    struct watch *watch = slots_find(&system->watches, ref_id(watch_ref));
    if (watch == NULL || watch->watcher == NULL || watch->courier != courier)
        return;
    if (kind == FRAME_WATCHING)
        watch->instance = target;
    else
        fire(system, watch);
}

void watches_lose_courier(struct courier *courier)
{
    covey_system *system = courier->system;
    LIST_EACH(link, &courier->proxies)
        free_watch(system, CONTAINER_OF(link, struct watch, by_watcher));
    LIST_EACH(link, &courier->watches) {
        struct watch *watch = CONTAINER_OF(link, struct watch, by_target);
        detach(watch);
        if (courier->replaced)
            fire(system, watch);
        else
            attach_later(system, watch, courier->welcomed ? 0 : system->lease / 8);
    }
}
