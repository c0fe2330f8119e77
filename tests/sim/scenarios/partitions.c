/* Networks that split, and nodes that are out of touch for long. */
#include "tests/sim/scenarios/scenario.h"

static void a_split_outlasts_every_retention_time(struct sim *sim)
{
    /* All three seeds are on one side, which the seed makes the larger or the smaller. */
    size_t count = world_chance(&sim->world, 50) ? 5 : 7;
    sim_add_nodes(sim, count, 3);
    script_start_all(sim);
    AWAIT(sim, script_has_witnesses(sim, count), SETTLING_TIME);
    struct node *winner = &sim->nodes[count == 5 ? 0 : 4];
    struct node *loser = &sim->nodes[count == 5 ? 4 : 0];
    struct name *stopped[] = {script_spawn(winner, "near", NULL), script_spawn(loser, "far", NULL)};
    struct name *kept = script_spawn(loser, "kept", NULL);
    script_save(kept);

    network_split(&sim->world, 7);
    sim_run_for(sim, 3 * LEASE);
    for (size_t i = 0; i < COUNT_OF(stopped); i++)
        REQUIRE(sim, call_await(call_stop(winner, stopped[i])) == COVEY_OK);
    sim_run_for(sim, 4 * RETENTION);
    network_heal(&sim->world);
    settle_converge(sim, SETTLING_TIME);
    sim_run_for(sim, 2 * RETENTION);
    settle_converge(sim, 0);
    for (size_t i = 0; i < COUNT_OF(stopped); i++)
        REQUIRE(sim, name_instance(stopped[i]) == NULL);
    REQUIRE(sim, kept->starts == 2 && sim->ledger.warned_at == 0);
    settle_exercise(sim);
}

/* The absence ranges from below half the retention, past which the node drops its replica, to above
 * the whole, past which nobody remembers the stop. */
static void a_long_absence_brings_no_stopped_actor_back(struct sim *sim)
{
    script_form(sim, 3);
    struct node *absent = &sim->nodes[world_pick(&sim->world, 2)];
    struct node *present = &sim->nodes[2];
    struct name *stopped[] = {script_spawn(absent, "own", NULL),
                              script_spawn(present, "other", NULL)};
    struct name *kept = script_spawn(present, "kept", NULL);
    sim_run_for(sim, LEASE);

    uint64_t absence = world_between(&sim->world, RETENTION / 3, 3 * RETENTION / 2);
    if (world_chance(&sim->world, 50))
        host_pause(absent->host, absence);
    else
        network_isolate(absent->host, ALL_PROTOCOLS);
    sim_run_for(sim, 2 * LEASE);
    for (size_t i = 0; i < COUNT_OF(stopped); i++)
        REQUIRE(sim, call_await(call_stop(present, stopped[i])) == COVEY_OK);
    sim_run_for(sim, absence - 2 * LEASE);
    network_heal(&sim->world);
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, script_member(sim, 2) == absent && kept->starts == 1);

    node_crash(present, KILLED); /* whatever the absent node remembers now counts */
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, name_instance(stopped[0]) == NULL && name_instance(stopped[1]) == NULL);
}

static void a_switch_reboots_and_nothing_moves(struct sim *sim)
{
    script_form(sim, 3 + world_pick(&sim->world, 5));
    struct name *singleton = script_spawn(sim->nodes, "uplink", &as_singleton);
    struct node *coordinator = script_home(singleton);
    struct name **names = script_spawn_many(&sim->nodes[1], "actor", 3, NULL);
    sim_run_for(sim, world_between(&sim->world, LEASE, 2 * LEASE));

    network_black_out(&sim->world);
    sim_run_for(sim, world_chance(&sim->world, 50) ? 30 * SECOND : 2 * RETENTION);
    const struct instance *instance = name_instance(names[0]);
    REQUIRE(sim, instance->suspended && name_instance(singleton) == NULL);
    REQUIRE(sim, call_tell(instance->node, names[0], ORDER_NOTHING) == COVEY_OK);
    network_heal(&sim->world);
    settle_converge(sim, SETTLING_TIME);

    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_EVICTED) == 0);
    REQUIRE(sim, script_runs_on(singleton, coordinator) && instance->handled == 1);
    for (size_t i = 0; i < 3; i++)
        REQUIRE(sim, names[i]->starts == 1);
    settle_exercise(sim);
}

static void a_minority_stops_before_the_majority_takes_over(struct sim *sim)
{
    script_form(sim, 5);
    struct name *singleton = script_spawn(sim->nodes, "uplink", &as_singleton);
    struct node *home = script_home(singleton);
    struct name *pinned = script_spawn(home, "pinned", &(struct traits){.pinned = true});
    struct node *second = script_member(sim, 1);
    uint64_t one = 1;
    network_split(&sim->world,
                  one << home->host->index | one << script_member(sim, 4)->host->index);
    AWAIT(sim, script_runs_on(singleton, second), 3 * LEASE);
    REQUIRE(sim, singleton->overlaps == 0 && name_instance(pinned)->suspended);
    struct name *fresh = ledger_name(&sim->ledger, "fresh");
    REQUIRE(sim, call_await(call_spawn(home, fresh, NULL)) == COVEY_NO_QUORUM);
    script_spawn(second, pinned->text, NULL); /* its name is free */
    script_recover(sim);
}

static void orphans_start_though_the_coordinator_cannot_reach_a_survivor(struct sim *sim)
{
    enum {
        ACTORS = 20
    };
    script_form(sim, 5);
    struct node *owner = script_member(sim, 4);
    struct name **names = script_spawn_many(owner, "actor", ACTORS, NULL);
    network_cut(script_member(sim, 0)->host, script_member(sim, 1)->host, ALL_PROTOCOLS);
    sim_run_for(sim, world_between(&sim->world, 0, 2 * LEASE));
    node_crash(owner, POWER_LOST);
    sim_run_for(sim, 6 * LEASE);
    for (size_t i = 0; i < ACTORS; i++)
        REQUIRE(sim, names[i]->starts == 2);
}

/* Of two seats the older breaks the tie, and founders tie by address. */
static void of_two_nodes_only_the_first_serves_alone(struct sim *sim)
{
    script_form(sim, 2);
    struct node *first = &sim->nodes[0];
    struct node *second = &sim->nodes[1];
    REQUIRE(sim, node_health(first).spare_failures == 0);
    struct name *name = script_spawn(second, "actor", NULL);
    network_cut(first->host, second->host, ALL_PROTOCOLS);
    AWAIT(sim, script_runs_on(name, first), 2 * LEASE);
    REQUIRE(sim, !node_serves(second));
    network_heal(&sim->world);
    settle_converge(sim, SETTLING_TIME);

    node_crash(first, POWER_LOST);
    sim_run_for(sim, MINUTE);
    REQUIRE(sim, name_instance(name) == NULL && node_complains_of(second, first->address));
    script_recover(sim);
    REQUIRE(sim, name->starts == 3 && !sim->ledger.used_warning);
}

static void down_restores_a_cluster_that_lost_its_majority(struct sim *sim)
{
    script_form(sim, 3);
    struct node *survivor = &sim->nodes[world_pick(&sim->world, 3)];
    struct name *name = script_spawn(survivor, "uplink", &as_singleton);
    sim_run_for(sim, LEASE);
    EACH_NODE(node, sim)
        if (node != survivor)
            node_crash(node, POWER_LOST);
    sim_run_for(sim, 5 * LEASE);
    REQUIRE(sim, !node_serves(survivor) && node_complains_of(survivor, "covey down"));
    EACH_NODE(node, sim)
        if (node != survivor)
            REQUIRE(sim, call_await(call_down(survivor, node->address)) == COVEY_OK);
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, script_runs_on(name, survivor) && script_has_witnesses(sim, 1));

    script_recover(sim); /* they return after all, with their old state files */
    AWAIT(sim, script_has_witnesses(sim, 3), SETTLING_TIME);
}

static void down_is_refused_if_the_node_answers(struct sim *sim)
{
    script_form(sim, 3);
    struct name *name = script_spawn(&sim->nodes[1], "actor", NULL);
    sim->world.network.weather.loss_percent = 10;
    REQUIRE(sim, call_await(call_down(sim->nodes, sim->nodes[1].address)) == COVEY_REFUSED);
    sim_run_for(sim, 3 * LEASE);
    REQUIRE(sim, script_has_witnesses(sim, 3) && name->starts == 1);
}

const struct scenario partition_scenarios[] = {
    SCENARIO(a_split_outlasts_every_retention_time, 10),
    SCENARIO(a_long_absence_brings_no_stopped_actor_back, 50),
    SCENARIO(a_switch_reboots_and_nothing_moves, 40),
    SCENARIO(a_minority_stops_before_the_majority_takes_over, 30),
    SCENARIO(orphans_start_though_the_coordinator_cannot_reach_a_survivor, 30),
    SCENARIO(of_two_nodes_only_the_first_serves_alone, 20),
    SCENARIO(down_restores_a_cluster_that_lost_its_majority, 30),
    SCENARIO(down_is_refused_if_the_node_answers, 20),
    {0},
};
