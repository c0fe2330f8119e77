/* Many nodes, many names, long runs and scarce memory. */
#include "tests/sim/scenarios/scenario.h"

static bool everyone_sees_everyone(const struct sim *sim)
{
    EACH_NODE(node, sim)
        if (node->ready_at == 0 || node_count_members(node, COVEY_MEMBER_READY) != sim->node_count)
            return false;
    return true;
}

static covey_status look_up(const struct node *node, const struct name *name)
{
    covey_ref ref;
    return covey_actor_of(node->system, name->text, &ref);
}

static bool everyone_knows(const struct sim *sim, const struct name *name)
{
    EACH_NODE(node, sim)
        if (look_up(node, name) != COVEY_OK)
            return false;
    return true;
}

static void a_thousand_nodes_form_in_10_s_and_hear_of_a_claim_in_2(struct sim *sim)
{
    sim_add_nodes(sim, 1000, 3);
    sim_start_stopped_nodes(sim);
    AWAIT(sim, everyone_sees_everyone(sim), 10 * SECOND);
    world_note(&sim->world, TIMELINE, NULL, "THE CLUSTER HAS FORMED");
    struct name *name = ledger_name(&sim->ledger, "actor");
    call_spawn(&sim->nodes[sim->node_count - 1], name, NULL);
    AWAIT(sim, everyone_knows(sim, name), 2 * SECOND);
    world_note(&sim->world, TIMELINE, NULL, "EVERY NODE KNOWS THE NAME");
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_EVICTED) == 0);
}

static void an_hour_of_10_percent_loss_evicts_nobody(struct sim *sim)
{
    static const size_t sizes[] = {2, 3, 5, 9};
    script_form(sim, sizes[sim->seed % COUNT_OF(sizes)]);
    struct name *name = script_spawn(&sim->nodes[1], "actor", NULL);
    sim->world.network.weather.loss_percent = 10;
    sim_run_for(sim, 60 * MINUTE);
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_EVICTED) == 0 && name->starts == 1);
    script_recover(sim);
}

static void a_joiner_is_interrupted_while_it_syncs_100000_names(struct sim *sim)
{
    enum {
        NAMES = 100000
    };
    sim_add_nodes(sim, 4, 3);
    for (size_t i = 0; i < 3; i++)
        node_start(&sim->nodes[i]);
    settle_converge(sim, SETTLING_TIME);
    struct name **names = script_spawn_many(sim->nodes, "actor", NAMES, NULL);
    sim_run_for(sim, LEASE);

    struct node *joiner = &sim->nodes[3];
    sim->world.network.weather.latency = 5 * MILLISECOND;
    node_start(joiner);
    AWAIT(sim, joiner->host->arena.bytes > sim->nodes[1].host->arena.bytes / 3, SETTLING_TIME);
    network_isolate(joiner->host, ALL_PROTOCOLS);
    sim_run_for(sim, world_between(&sim->world, LEASE / 2, 3 * LEASE));
    REQUIRE(sim, look_up(joiner, names[NAMES - 1]) == COVEY_NOT_READY);
    network_heal(&sim->world);
    AWAIT(sim, look_up(joiner, names[NAMES - 1]) != COVEY_NOT_READY, SETTLING_TIME);
    for (size_t i = 0; i < NAMES; i++)
        REQUIRE(sim, look_up(joiner, names[i]) == COVEY_OK && names[i]->starts == 1);
}

static void restart_and_churn(struct sim *sim, unsigned restarts)
{
    struct node *node = &sim->nodes[2];
    for (unsigned i = 0; i < restarts; i++) {
        const char *prefix = world_text(&sim->world, "life%u-", node->host->process);
        struct name **names = script_spawn_many(node, prefix, 4, NULL);
        script_spawn(node, world_text(&sim->world, "%spinned", prefix),
                     &(struct traits){.pinned = true});
        for (size_t j = 0; j < 2; j++)
            REQUIRE(sim, call_await(call_stop(node, names[j])) == COVEY_OK);
        node_restart(node, world_chance(&sim->world, 50) ? KILLED : POWER_LOST);
        AWAIT(sim, node_serves(node) && script_home(names[2]) && script_home(names[3]),
              SETTLING_TIME);
        for (size_t j = 2; j < 4; j++)
            REQUIRE(sim, call_await(call_stop(node, names[j])) == COVEY_OK);
    }
    sim_run_for(sim, 25 * MINUTE); /* replay windows are kept longest: 600 leases */
    settle_converge(sim, 0);
}

static void memory_is_bounded_over_a_thousand_restarts(struct sim *sim)
{
    enum {
        SLACK_BYTES = 8000 /* room for a hash table to double, and 16 bytes a restart */
    };
    script_form(sim, 3);
    restart_and_churn(sim, 500);
    const struct arena early[] = {sim->nodes[0].host->arena, sim->nodes[1].host->arena};
    restart_and_churn(sim, 500);
    for (size_t i = 0; i < COUNT_OF(early); i++) {
        const struct node *node = &sim->nodes[i];
        const struct arena *late = &node->host->arena;
        world_note(&sim->world, TIMELINE, node->host, "HEAP %zu, then %zu; peak %zu, then %zu",
                   early[i].bytes, late->bytes, early[i].peak_bytes, late->peak_bytes);
        REQUIRE(sim, late->bytes <= early[i].bytes + SLACK_BYTES);
        REQUIRE(sim, late->peak_bytes <= early[i].peak_bytes * 5 / 4);
        REQUIRE(sim, node_count_members(node, COVEY_MEMBER_DEAD) == 0);
    }
}

/* ---- Each allocation fails in turn ---- */

enum {
    STARVED_NODES = 3,
    REQUESTS_MAX = 400 /* more than any node makes in this script */
};

/* Calls may fail, but the ledger holds the cluster to whatever they acknowledge. */
static void work_through_a_name(struct sim *sim, const char *text, const struct traits *traits)
{
    struct name *name = ledger_name(&sim->ledger, text);
    EACH_NODE(node, sim)
        call_spawn_on(node, name, traits, COVEY_ROUND_ROBIN);
    settle_converge(sim, SETTLING_TIME);
    call_tell(sim->nodes, name, ORDER_FAIL);
    sim_run_for(sim, LEASE / 10);
    EACH_NODE(node, sim) {
        call_resolve(node, name);
        call_tell_bulk(node, name, 2000);
        call_ask(node, name, ORDER_SAVE);
    }
    sim_run_for(sim, LEASE / 10);
    settle_converge(sim, SETTLING_TIME);
}

static void start_until_it_works(struct sim *sim)
{
    sim_start_stopped_nodes(sim);
    sim_run_for(sim, LEASE / 10);
    script_start_all(sim);
}

/* The seed names the node and the allocation; the world changes only once all were tried. */
static void each_allocation_fails_in_turn(struct sim *sim)
{
    sim->world.random = (struct random){(sim->seed - 1) / ((uint64_t)STARVED_NODES * REQUESTS_MAX)};
    sim_add_nodes(sim, STARVED_NODES, STARVED_NODES);
    struct arena *arena = &sim->nodes[sim->seed % STARVED_NODES].host->arena;
    arena->failing_request = (sim->seed - 1) / STARVED_NODES % REQUESTS_MAX + 1;
    start_until_it_works(sim);
    work_through_a_name(sim, "stopped", NULL);
    work_through_a_name(sim, "large", &(struct traits){.padding = 2000, .saves_on_leave = true});
    work_through_a_name(sim, "uplink", &(struct traits){.singleton = true, .tick_ms = 500});
    call_await(call_stop(&sim->nodes[1], ledger_name(&sim->ledger, "stopped")));
    node_crash(&sim->nodes[(sim->seed + 1) % STARVED_NODES], KILLED);
    settle_converge(sim, SETTLING_TIME);
    start_until_it_works(sim);
    EACH_NODE(node, sim) {
        node_leave(node); /* which ends with a check for leaks */
        AWAIT(sim, node->state == NODE_DOWN, SETTLING_TIME);
    }
    world_note(&sim->world, TIMELINE, NULL, "%u ALLOCATIONS", (unsigned)arena->requests);
    if (arena->failing_request == REQUESTS_MAX && arena->requests >= REQUESTS_MAX)
        world_fail(&sim->world, "later allocations go untested: raise REQUESTS_MAX");
}

const struct scenario scale_scenarios[] = {
    SCENARIO(a_thousand_nodes_form_in_10_s_and_hear_of_a_claim_in_2, 1),
    SCENARIO(an_hour_of_10_percent_loss_evicts_nobody, 4),
    SCENARIO(a_joiner_is_interrupted_while_it_syncs_100000_names, 1),
    SCENARIO(memory_is_bounded_over_a_thousand_restarts, 1),
    SCENARIO(each_allocation_fails_in_turn, STARVED_NODES *REQUESTS_MAX),
    {0},
};
