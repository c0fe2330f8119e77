#include "tests/sim/cluster/ledger.h"

#include <inttypes.h>
#include <string.h>

#include "tests/sim/cluster/sim.h"

struct last_mail {
    uint32_t process;
    uint64_t id;
};

void ledger_init(struct ledger *ledger, struct world *world)
{
    *ledger = (struct ledger){.world = world, .handled_mail.heap = &world->arena.heap};
    table_init(&ledger->names, &world->arena.heap, mix_u64(1));
    table_init(&ledger->lives, &world->arena.heap, mix_u64(2));
    list_init(&ledger->all_names);
}

uint64_t ledger_next_id(struct ledger *ledger)
{
    write_u8(&ledger->handled_mail, false);
    return ++ledger->last_id;
}

struct name *ledger_name(struct ledger *ledger, const char *text)
{
    covey_ref ref = covey_named(text);
    for (struct table_entry *entry = table_find(&ledger->names, ref.opaque[0]); entry != NULL;
         entry = table_find_next(entry)) {
        struct name *name = CONTAINER_OF(entry, struct name, entry);
        if (strcmp(name->text, text) == 0)
            return name;
    }
    struct name *name = world_alloc(ledger->world, sizeof *name);
    name->text = world_text(ledger->world, "%s", text);
    name->ref = ref;
    list_init(&name->instances);
    list_append(&ledger->all_names, &name->link);
    table_insert(&ledger->names, &name->entry, ref.opaque[0]);
    return name;
}

struct life *ledger_add_life(struct ledger *ledger, struct name *name, const struct traits *traits)
{
    struct life *life = world_alloc(ledger->world, sizeof *life);
    *life = (struct life){.name = name, .traits = *traits, .asked_at = ledger->world->now};
    table_insert(&ledger->lives, &life->entry, ledger_next_id(ledger));
    return life;
}

struct life *ledger_find_life(const struct ledger *ledger, uint64_t id)
{
    struct table_entry *entry = table_find(&ledger->lives, id);
    return entry != NULL ? CONTAINER_OF(entry, struct life, entry) : NULL;
}

bool ledger_excuses(struct ledger *ledger, uint64_t time)
{
    if (ledger->split_brain)
        return true;
    if (ledger->warned_at < time)
        return false;
    ledger->used_warning = true;
    return true;
}

static bool may_be_stopped_since(const struct name *name, uint64_t time)
{
    return name->open_stops > 0 || name->stopped_until >= time;
}

/* A constructor runs only once a quorum holds the claim, so its start counts as the promise, even
 * if the spawn's caller never hears of it. */
static uint64_t life_promised_at(const struct life *life)
{
    if (life == NULL || life->traits.pinned || life->told_to_stop ||
        may_be_stopped_since(life->name, life->asked_at))
        return 0;
    return life->born_at;
}

uint64_t name_promised_at(const struct name *name)
{
    uint64_t promised_at = life_promised_at(name->life);
    if (promised_at == 0 && !name->stop_in_doubt &&
        !may_be_stopped_since(name, name->singleton_asked_at))
        return name->singleton_granted_at;
    return promised_at;
}

struct instance *name_instance(const struct name *name)
{
    if (list_is_empty(&name->instances))
        return NULL;
    return CONTAINER_OF(name->instances.prev, struct instance, in_name);
}

size_t name_count_instances(const struct name *name)
{
    size_t count = 0;
    LIST_EACH(link, &name->instances)
        count++;
    return count;
}

static uint64_t lease_end(const struct instance *instance)
{
    return host_true_time(instance->node->host, covey_lease_end_ns(instance->actor));
}

bool instance_has_lease(const struct instance *instance)
{
    return lease_end(instance) > instance->node->host->world->now;
}

/* ---- At most one instance holds a lease ---- */

static void require_no_lease(const struct instance *instance)
{
    if (instance_has_lease(instance))
        world_fail(instance->node->host->world,
                   "two instances: the other %s is leased on %s until %.6f",
                   instance->life->name->text, instance->node->host->name,
                   (double)lease_end(instance) / SECOND);
}

/* The name is about to be served by an instance that is not on its list. */
static void outrank_instances(struct ledger *ledger, struct name *name)
{
    if (name->buried_lease_end > ledger->world->now)
        world_fail(ledger->world,
                   "two instances: %s starts, yet its crashed holder was leased until %.6f",
                   name->text, (double)name->buried_lease_end / SECOND);
    LIST_EACH(link, &name->instances) {
        struct instance *earlier = CONTAINER_OF(link, struct instance, in_name);
        require_no_lease(earlier);
        list_move(&earlier->node->outranked, &earlier->in_outranked);
    }
}

/* A cluster that has forgotten the successor may lease the earlier instance again. Even so, it must
 * be the only one with a lease. */
static void check_comeback(struct instance *instance)
{
    struct ledger *ledger = &instance->node->sim->ledger;
    struct name *name = instance->life->name;
    if (list_is_empty(&instance->in_outranked) || !instance_has_lease(instance))
        return;
    list_remove(&instance->in_name);
    outrank_instances(ledger, name);
    if (!ledger_excuses(ledger, instance->started_at))
        world_fail(ledger->world, "a replaced instance returns: %s is leased again on %s",
                   name->text, instance->node->host->name);
    list_append(&name->instances, &instance->in_name);
    list_remove(&instance->in_outranked);
    name->life = instance->life;
    name->life->restored_at = 0;
}

void ledger_audit(struct node *node)
{
    LIST_EACH(link, &node->outranked)
        check_comeback(CONTAINER_OF(link, struct instance, in_outranked));
}

void ledger_handle(struct instance *instance)
{
    if (!instance_has_lease(instance))
        world_fail(instance->node->host->world, "no lease: a handler of %s starts on %s",
                   instance->life->name->text, instance->node->host->name);
    check_comeback(instance);
}

/* ---- Tokens rise ---- */

static void check_token(struct ledger *ledger, struct name *name, uint64_t token)
{
    bool is_excusable = ledger->split_brain || ledger->disks_failed;
    if (token <= name->top_token && !(is_excusable && ledger_excuses(ledger, name->top_token_at)))
        world_fail(ledger->world, "a token falls: %s gets %" PRIu64 " after %" PRIu64, name->text,
                   token, name->top_token);
    if (token > name->top_token) {
        name->top_token = token;
        name->top_token_at = ledger->world->now;
    }
}

/* ---- What was acknowledged stays so ---- */

static void check_succession(struct ledger *ledger, const struct life *life)
{
    const struct name *name = life->name;
    if (life->refused && life->born_at == 0 && !ledger->split_brain)
        world_fail(ledger->world, "a loser is built: the spawn of %s was refused", name->text);
    if (life->stop_acknowledged_at != 0 && !ledger_excuses(ledger, life->stop_acknowledged_at))
        world_fail(ledger->world, "a stopped actor returns: %s", name->text);
    if (life == name->life)
        return;
    if (life->born_at != 0 && !ledger_excuses(ledger, life->born_at))
        world_fail(ledger->world, "a stopped actor returns: %s, after its name was reused",
                   name->text);
    uint64_t promised_at = life_promised_at(name->life);
    /* A life that the cluster forgot can come back, and its lower stamp then wins. */
    if (life->born_at == 0 && promised_at != 0 && !ledger_excuses(ledger, promised_at))
        world_fail(ledger->world, "an actor is lost: another spawn wins the name %s", name->text);
}

/* If the node that built the actor was lost, nobody may be left to tell the caller so. */
void ledger_refuse(struct ledger *ledger, struct life *life)
{
    life->refused = true;
    life->name->contenders -= life->born_at == 0;
    if (life->born_at != 0 && !ledger->split_brain &&
        life->birthplace_lapses == node_count_lapses(life->birthplace))
        world_fail(ledger->world, "a loser is built: the spawn of %s is refused", life->name->text);
}

static void check_checkpoint(struct ledger *ledger, const struct life *life)
{
    if (life->restored < life->saved && !ledger_excuses(ledger, life->saved_at))
        world_fail(ledger->world,
                   "a checkpoint is lost: %s starts from %" PRIu64 ", yet %" PRIu64
                   " was acknowledged",
                   life->name->text, life->restored, life->saved);
}

void ledger_acknowledge_save(struct instance *instance, uint64_t checkpoint)
{
    struct ledger *ledger = &instance->node->sim->ledger;
    struct life *life = instance->life;
    if (instance->actor != NULL)
        check_comeback(instance);
    if (checkpoint < life->saved)
        return;
    life->saved = checkpoint;
    life->saved_at = ledger->world->now;
    if (life->restored_at > checkpoint) /* the successor was quicker than the acknowledgement */
        check_checkpoint(ledger, life);
}

void ledger_acknowledge_stop(struct ledger *ledger, struct life *life)
{
    if (life->stop_acknowledged_at == 0)
        life->stop_acknowledged_at = ledger->world->now;
    LIST_EACH(link, &life->name->instances) {
        const struct instance *instance = CONTAINER_OF(link, struct instance, in_name);
        /* After names were lost, the stop may be of a life that came back and beat this one. */
        if (instance->stopping && ledger->warned_at != 0)
            continue;
        if (instance->life == life && instance_has_lease(instance) && !ledger->split_brain)
            world_fail(ledger->world, "a stop is acknowledged, yet %s runs on %s", life->name->text,
                       instance->node->host->name);
    }
}

/* ---- Mail arrives in order, and at most once ---- */

void ledger_receive(struct instance *instance, size_t sender, uint32_t process, uint64_t mail)
{
    struct ledger *ledger = &instance->node->sim->ledger;
    struct world *world = ledger->world;
    struct name *name = instance->life->name;
    if (ledger->handled_mail.data[mail - 1])
        world_fail(world, "mail is repeated: %s gets %" PRIu64 " again", name->text, mail);
    ledger->handled_mail.data[mail - 1] = true;
    instance->handled++;

    if (name->last_mail == NULL)
        name->last_mail = world_alloc(world, world->host_count * sizeof *name->last_mail);
    struct last_mail *last = &name->last_mail[sender];
    /* An instance that comes back after names were lost still has its old mail. */
    const bool has_come_back = ledger->warned_at != 0 && instance->token < name->top_token;
    if (process == last->process && mail < last->id && !ledger->split_brain && !has_come_back)
        world_fail(world, "mail is out of order: %s gets %" PRIu64 " after %" PRIu64 " from %s",
                   name->text, mail, last->id, world->hosts[sender].name);
    if (process >= last->process)
        *last = (struct last_mail){process, mail};
}

/* ---- Instances come and go ---- */

struct instance *ledger_start(struct node *node, struct life *life, covey_actor *actor,
                              uint64_t checkpoint)
{
    struct ledger *ledger = &node->sim->ledger;
    struct world *world = ledger->world;
    struct name *name = life->name;
    uint64_t token = covey_token(actor);
    world_note(world, TIMELINE, node->host,
               "+ %s runs: spawn %" PRIu64 ", token %" PRIu64 ", checkpoint %" PRIu64, name->text,
               life->entry.key, token, checkpoint);
    world_absorb(world, token);

    if (!ledger->split_brain)
        outrank_instances(ledger, name);
    check_succession(ledger, life);
    check_token(ledger, name, token);
    life->restored = checkpoint;
    life->restored_at = ledger_next_id(ledger);
    check_checkpoint(ledger, life);

    if (life->born_at == 0) {
        life->born_at = world->now;
        life->birthplace = node;
        life->birthplace_lapses = node_count_lapses(node);
    }
    name->life = life;
    name->starts++;
    name->was_pinned |= life->traits.pinned;
    name->overlaps += !list_is_empty(&name->instances);

    struct instance *instance = world_alloc(world, sizeof *instance);
    *instance = (struct instance){
        .life = life, .node = node, .actor = actor, .token = token, .started_at = world->now};
    list_append(&name->instances, &instance->in_name);
    list_append(&node->instances, &instance->in_node);
    list_init(&instance->in_outranked);
    ledger_handle(instance);
    return instance;
}

void ledger_end(struct instance *instance)
{
    instance->actor = NULL;
    list_remove(&instance->in_name);
    list_remove(&instance->in_node);
    list_remove(&instance->in_outranked);
}

/* A lease outlives its process: a child that the actor started may rely on it. */
void ledger_bury(struct node *node)
{
    LIST_EACH(link, &node->instances) {
        struct instance *instance = CONTAINER_OF(link, struct instance, in_node);
        struct name *name = instance->life->name;
        if (!node->sim->ledger.split_brain)
            name->buried_lease_end = max_u64(name->buried_lease_end, lease_end(instance));
        ledger_end(instance);
    }
}
