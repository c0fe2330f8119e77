#include "tests/sim/cluster/settle.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/sim/cluster/calls.h"

enum {
    RACERS_MAX = 8,
    ASK_ATTEMPTS = 6
};

/* One look at the whole cluster. */
struct survey {
    struct sim *sim;
    const struct node *node; /* the one being looked at */
    size_t nodes_up;
    size_t names_running;
    size_t names_listed;
    char objection[2304]; /* the first reason to wait longer, or "" */
};

__attribute__((format(printf, 2, 3))) static void object(struct survey *survey, const char *format,
                                                         ...)
{
    if (survey->objection[0] != '\0')
        return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(survey->objection, sizeof survey->objection, format, arguments);
    va_end(arguments);
}

static void survey_processes(struct survey *survey)
{
    EACH_NODE(node, survey->sim) {
        survey->nodes_up += node->state == NODE_UP;
        if (node->state == NODE_LEAVING)
            object(survey, "%s has not finished leaving", node->host->name);
        if (host_is_paused(node->host))
            object(survey, "%s is frozen", node->host->name);
        if (!list_is_empty(&node->calls))
            object(survey, "a call never ends: one on %s, about %s", node->host->name,
                   CONTAINER_OF(node->calls.next, struct call, link)->name->text);
    }
}

static bool have_same_witnesses(const covey_health *a, const covey_health *b)
{
    uint32_t shared = 0;
    for (uint32_t i = 0; i < a->witness_count; i++)
        for (uint32_t j = 0; j < b->witness_count; j++)
            shared += strcmp(a->witnesses[i], b->witnesses[j]) == 0;
    return shared == a->witness_count && shared == b->witness_count;
}

static void survey_health(struct survey *survey)
{
    covey_health first = {0};
    EACH_NODE(node, survey->sim) {
        if (node->state != NODE_UP)
            continue;
        const char *name = node->host->name;
        covey_health health = node_health(node);
        if (!health.ready || !health.quorum) {
            object(survey, "%s %s: %s", name, health.ready ? "has no quorum" : "is not ready",
                   health.problems);
            return;
        }
        if (!first.ready)
            first = health;
        if (strcmp(health.coordinator, first.coordinator) != 0)
            object(survey, "%s follows %s, but %s follows %s", health.address, health.coordinator,
                   first.address, first.coordinator);
        if (!have_same_witnesses(&health, &first))
            object(survey, "%s and %s count different witnesses", health.address, first.address);
    }
}

static void survey_members(struct survey *survey)
{
    EACH_NODE(node, survey->sim) {
        if (node->state != NODE_UP)
            continue;
        size_t ready = node_count_members(node, COVEY_MEMBER_READY);
        if (ready != survey->nodes_up) {
            object(survey, "%s sees %zu ready members of %zu", node->host->name, ready,
                   survey->nodes_up);
            return;
        }
    }
}

static void survey_instances(struct survey *survey)
{
    LIST_EACH(link, &survey->sim->ledger.all_names) {
        const struct name *name = CONTAINER_OF(link, struct name, link);
        const struct instance *instance = name_instance(name);
        if (instance == NULL)
            continue;
        survey->names_running++;
        if (name_count_instances(name) > 1)
            object(survey, "two instances of %s remain", name->text);
        if (instance->suspended || instance->stopping || !instance_has_lease(instance))
            object(survey, "%s is not serving on %s", name->text, instance->node->host->name);
    }
}

static void check_listing(const covey_actor_info *actor, void *context)
{
    struct survey *survey = context;
    const char *observer = survey->node->host->name;
    const struct instance *instance = name_instance(ledger_name(&survey->sim->ledger, actor->name));
    survey->names_listed++;
    if (instance == NULL)
        object(survey, "%s lists %s on \"%s\", but it runs nowhere", observer, actor->name,
               actor->node);
    else if (instance->token != actor->token || strcmp(instance->node->address, actor->node) != 0)
        object(survey, "%s lists another %s than the one on %s", observer, actor->name,
               instance->node->host->name);
}

static void survey_replicas(struct survey *survey)
{
    EACH_NODE(node, survey->sim) {
        if (node->state != NODE_UP)
            continue;
        survey->node = node;
        survey->names_listed = 0;
        uint64_t cursor = 0;
        do
            covey_each_actor(node->system, &cursor, check_listing, survey);
        while (cursor != 0);
        if (survey->names_listed != survey->names_running)
            object(survey, "%s lists %zu names, but %zu run", node->host->name,
                   survey->names_listed, survey->names_running);
    }
}

static void survey_promises(struct survey *survey)
{
    struct ledger *ledger = &survey->sim->ledger;
    LIST_EACH(link, &ledger->all_names) {
        const struct name *name = CONTAINER_OF(link, struct name, link);
        uint64_t promised_at = name_promised_at(name);
        if (promised_at == 0 || name_instance(name) != NULL)
            continue;
        /* A split brain must not end with no instance, unless one side stopped the name, or the
         * winner could not move and was evicted. */
        if (ledger->split_brain && (name->stopped_until != 0 || name->was_pinned))
            continue;
        if (ledger->warned_at < promised_at || !ledger_excuses(ledger, promised_at))
            object(survey, "an actor is lost: %s runs nowhere", name->text);
    }
}

static bool has_converged(struct survey *survey)
{
    static void (*const parts[])(struct survey *) = {
        survey_processes, survey_instances, survey_health,
        survey_members,   survey_replicas,  survey_promises,
    };
    *survey = (struct survey){.sim = survey->sim};
    for (size_t i = 0; i < COUNT_OF(parts) && survey->objection[0] == '\0'; i++)
        parts[i](survey);
    return survey->objection[0] == '\0';
}

void settle_converge(struct sim *sim, uint64_t limit)
{
    struct survey survey = {.sim = sim};
    uint64_t start = sim->world.now;
    while (!has_converged(&survey)) {
        uint64_t waited = sim->world.now - start;
        if (waited >= limit)
            world_fail(&sim->world, "no convergence: %s", survey.objection);
        sim_run_for(sim, min_u64(100 * MILLISECOND + waited / 8, limit - waited));
    }
    world_note(&sim->world, TIMELINE, NULL, "the cluster has converged");
}

static bool nobody_is_leaving(const struct sim *sim)
{
    EACH_NODE(node, sim)
        if (node->state == NODE_LEAVING)
            return false;
    return true;
}

void settle_repair(struct sim *sim)
{
    sim->faults_are_over = true;
    network_heal(&sim->world);
    sim->world.network.weather = fair_weather;
    EACH_NODE(node, sim)
        node->host->disk.failure_percent = 0;
    sim_start_stopped_nodes(sim);
    AWAIT(sim, nobody_is_leaving(sim), MINUTE);
    sim_start_stopped_nodes(sim);
}

static struct node *await_caller(struct sim *sim)
{
    struct node *caller = NULL;
    AWAIT(sim, (caller = sim_pick_caller(sim)) != NULL, MINUTE);
    return caller;
}

/* A link can outlive a fault unnoticed, and its next use then fails. So allow a few attempts. */
void settle_ask(struct node *caller, struct name *name)
{
    struct sim *sim = caller->sim;
    for (unsigned attempt = 1; call_await(call_ask(caller, name, ORDER_NOTHING)) != COVEY_OK;
         attempt++) {
        if (name->stop_in_doubt && name_instance(name) == NULL)
            return; /* a stop that had timed out took effect after all */
        if (attempt == ASK_ATTEMPTS)
            world_fail(&sim->world, "%s does not answer %s", name->text, caller->host->name);
        sim_run_for(sim, attempt * LEASE / 2);
    }
}

void settle_race(struct sim *sim, struct name *name, size_t racers)
{
    struct call *calls[RACERS_MAX];
    REQUIRE(sim, racers <= RACERS_MAX);
    const uint64_t began_at = sim->world.now;
    unsigned starts = name->starts;
    for (size_t i = 0; i < racers; i++) {
        struct node *racer = await_caller(sim);
        covey_strategy strategy = (covey_strategy)world_pick(&sim->world, COVEY_LEAST_LOAD + 1);
        if (strategy == COVEY_LOCAL && racer->cluster.duty == COVEY_DUTY_WITNESS_ONLY)
            strategy = COVEY_RANDOM;
        calls[i] = call_spawn_on(racer, name, NULL, strategy);
    }
    unsigned winners = 0;
    for (size_t i = 0; i < racers; i++) {
        covey_status status = call_await(calls[i]);
        if (status != COVEY_OK && status != COVEY_ALREADY_EXISTS)
            world_fail(&sim->world, "a healthy cluster fails a spawn of %s: %s", name->text,
                       covey_status_name(status));
        winners += status == COVEY_OK;
    }
    /* An errand whose caller has turned elsewhere, or died, can still join the race. */
    if (name->starts != starts && name->life->asked_at < began_at && winners == 0)
        winners = 1;
    if (winners != 1 || name->starts != starts + 1)
        world_fail(&sim->world, "a race for %s has %u winners and %u constructors", name->text,
                   winners, name->starts - starts);
}

void settle_exercise(struct sim *sim)
{
    LIST_EACH(link, &sim->ledger.all_names) {
        struct name *name = CONTAINER_OF(link, struct name, link);
        /* The winner of a conflict can lose its lease for a moment, until the loser has conceded.
         */
        if (name_instance(name) == NULL && sim->ledger.split_brain)
            settle_converge(sim, MINUTE);
        if (name_instance(name) == NULL)
            settle_race(sim, name, 2);
        settle_ask(await_caller(sim), name);
    }
}
