#include "tests/sim/scenarios/scenario.h"

#include <string.h>

enum {
    SPAWNS_AT_ONCE = 500
};

struct seniority_search {
    size_t to_skip;
    char address[COVEY_ADDRESS_TEXT_SIZE];
};

const struct traits as_singleton = {.singleton = true};

const struct scenario *scenario_at(size_t index)
{
    static const struct scenario *const tables[] = {
        founding_scenarios, failover_scenarios, partition_scenarios, witness_scenarios,
        option_scenarios,   link_scenarios,     scale_scenarios,
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct scenario *scenario = tables[i]; scenario->name != NULL; scenario++)
            if (index-- == 0)
                return scenario;
    return NULL;
}

void script_start_all(struct sim *sim)
{
    sim_start_stopped_nodes(sim);
    settle_converge(sim, SETTLING_TIME);
}

void script_form(struct sim *sim, size_t count)
{
    sim_add_nodes(sim, count, count);
    script_start_all(sim);
}

void script_recover(struct sim *sim)
{
    settle_repair(sim);
    settle_converge(sim, SETTLING_TIME);
    settle_exercise(sim);
}

struct name *script_spawn(struct node *node, const char *text, const struct traits *traits)
{
    struct sim *sim = node->sim;
    struct name *name = ledger_name(&sim->ledger, text);
    REQUIRE(sim, call_await(call_spawn(node, name, traits)) == COVEY_OK);
    AWAIT(sim, name_instance(name) != NULL, LEASE);
    return name;
}

struct name **script_spawn_many(struct node *node, const char *prefix, size_t count,
                                const struct traits *traits)
{
    struct sim *sim = node->sim;
    struct name **names = world_alloc(&sim->world, count * sizeof(struct name *));
    for (size_t i = 0; i < count; i++) {
        names[i] = ledger_name(&sim->ledger, world_text(&sim->world, "%s%zu", prefix, i));
        call_spawn(node, names[i], traits);
        if ((i + 1) % SPAWNS_AT_ONCE == 0 || i + 1 == count)
            AWAIT(sim, list_is_empty(&node->calls), SETTLING_TIME);
    }
    for (size_t i = 0; i < count; i++)
        REQUIRE(sim, script_runs_on(names[i], node));
    return names;
}

struct node *script_home(const struct name *name)
{
    const struct instance *instance = name_instance(name);
    return instance != NULL ? instance->node : NULL;
}

bool script_runs_on(const struct name *name, const struct node *node)
{
    return script_home(name) == node && !name_instance(name)->suspended;
}

static void count_down_members(const covey_member_info *member, void *context)
{
    struct seniority_search *search = context;
    if (member->state == COVEY_MEMBER_READY && search->to_skip-- == 0)
        memcpy(search->address, member->address, strlen(member->address) + 1);
}

struct node *script_member(struct sim *sim, size_t seniority)
{
    struct seniority_search search = {.to_skip = seniority};
    EACH_NODE(node, sim)
        if (node->state == NODE_UP && node->ready_at != 0) {
            covey_each_member(node->system, count_down_members, &search);
            break;
        }
    EACH_NODE(node, sim)
        if (node->state == NODE_UP && strcmp(node->address, search.address) == 0)
            return node;
    world_fail(&sim->world, "the cluster has no member of seniority %zu", seniority);
}

bool script_has_witnesses(const struct sim *sim, size_t count)
{
    EACH_NODE(node, sim)
        if (node->state == NODE_UP && node_health(node).witness_count != count)
            return false;
    return true;
}

void script_save(struct name *name)
{
    struct node *home = script_home(name);
    uint64_t before = name->life->saved;
    REQUIRE(home->sim, call_tell(home, name, ORDER_SAVE) == COVEY_OK);
    AWAIT(home->sim, name->life->saved > before, LEASE);
}
