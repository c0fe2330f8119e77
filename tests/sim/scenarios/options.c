/* Clusters that are configured away from the defaults. */
#include "tests/sim/scenarios/scenario.h"

#define NEW_KEY "Hx4dHBsaGRgXFhUUExIREA8ODQwLCgkIBwYFBAMCAQA="

static const struct instance *instance_with_lowest_token(const struct name *name)
{
    const struct instance *lowest = name_instance(name);
    LIST_EACH(link, &name->instances) {
        const struct instance *instance = CONTAINER_OF(link, struct instance, in_name);
        if (instance->token < lowest->token)
            lowest = instance;
    }
    return lowest;
}

static void keep_serving_lets_the_lowest_claim_win(struct sim *sim)
{
    size_t count = 2 + world_pick(&sim->world, 4);
    sim_add_nodes(sim, count, count);
    EACH_NODE(node, sim)
        node->cluster.keep_serving = true;
    sim->ledger.split_brain = true;
    script_start_all(sim);
    struct node *sides[] = {&sim->nodes[0], &sim->nodes[count - 1]};
    struct name *names[5] = {script_spawn(sides[0], "uplink", &as_singleton),
                             script_spawn(sides[1], "moved", NULL)};
    sim_run_for(sim, LEASE);

    network_split(&sim->world, (UINT64_C(1) << (1 + world_pick(&sim->world, count - 1))) - 1);
    sim_run_for(sim, 10 * LEASE);
    size_t first = world_pick(&sim->world, 2);
    script_spawn(sides[first], "raced", NULL);
    names[2] = script_spawn(sides[1 - first], "raced", NULL);
    names[3] = script_spawn(sides[0], "left", NULL);
    names[4] = script_spawn(sides[1], "right", NULL);
    sim_run_for(sim,
                world_between(&sim->world, 0, world_chance(&sim->world, 70) ? LEASE : 3 * MINUTE));

    const struct instance *winners[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        REQUIRE(sim, name_count_instances(names[i]) == (i < 3 ? 2 : 1));
        winners[i] = instance_with_lowest_token(names[i]);
    }
    script_recover(sim);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        REQUIRE(sim, name_instance(names[i]) == winners[i]);
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_NAME_CONFLICT) >= 3);
}

/* The worker itself requires that it never starts on a witness-only node. */
static void a_witness_only_box_lets_either_of_two_devices_fail(struct sim *sim)
{
    sim_add_nodes(sim, 3, 3);
    struct node *box = &sim->nodes[world_pick(&sim->world, 3)];
    box->cluster.duty = COVEY_DUTY_WITNESS_ONLY;
    script_start_all(sim);
    struct name *name = script_spawn(box, "uplink", &as_singleton);
    for (unsigned i = 0; i < 6; i++) {
        struct name *placed = ledger_name(&sim->ledger, world_text(&sim->world, "placed%u", i));
        REQUIRE(sim, call_await(call_spawn_on(box, placed, NULL, COVEY_ROUND_ROBIN)) == COVEY_OK);
    }
    for (unsigned failure = 0; failure < 2; failure++) {
        node_crash(script_home(name), POWER_LOST);
        settle_converge(sim, 3 * LEASE);
        script_start_all(sim);
    }
    REQUIRE(sim, name->starts == 3 && script_has_witnesses(sim, 3));
}

static void sleeping_devices_never_cost_the_quorum(struct sim *sim)
{
    sim_add_nodes(sim, 4, 1);
    struct node *base = &sim->nodes[0];
    for (size_t i = 1; i < sim->node_count; i++)
        sim->nodes[i].cluster.duty = COVEY_DUTY_NEVER_WITNESS;
    script_start_all(sim);
    struct name *name = script_spawn(&sim->nodes[1], "actor", NULL);
    sim_run_for(sim, 5 * LEASE);
    REQUIRE(sim, script_has_witnesses(sim, 1) && node_counts_as_witness(base, base));
    for (size_t i = 1; i < sim->node_count; i++)
        host_pause(sim->nodes[i].host, 5 * MINUTE);
    sim_run_for(sim, 5 * MINUTE);
    REQUIRE(sim, script_runs_on(name, base) && base->events[COVEY_EVENT_QUORUM_LOST] == 0);
    script_recover(sim);
}

static void nothing_runs_below_the_minimum_member_quorum(struct sim *sim)
{
    sim_add_nodes(sim, 4, 3);
    EACH_NODE(node, sim)
        node->cluster.minimum_member_quorum = 4;
    for (size_t i = 0; i < 3; i++)
        node_start(&sim->nodes[i]);
    struct name *singleton = ledger_name(&sim->ledger, "uplink");
    call_spawn(sim->nodes, singleton, &as_singleton);
    sim_run_for(sim, 5 * LEASE);
    REQUIRE(sim, singleton->starts == 0 && node_complains_of(sim->nodes, "minimum"));

    script_start_all(sim);
    struct name *name = script_spawn(sim->nodes, "actor", NULL);
    node_crash(&sim->nodes[3], KILLED);
    sim_run_for(sim, 3 * LEASE);
    REQUIRE(sim, name_instance(name)->suspended && name_instance(singleton) == NULL);
    struct name *refused = ledger_name(&sim->ledger, "refused");
    REQUIRE(sim, call_await(call_spawn(sim->nodes, refused, NULL)) == COVEY_NO_QUORUM);
    script_recover(sim);
    REQUIRE(sim, name->starts == 1);
}

static void an_orphan_waits_for_a_member_with_its_role(struct sim *sim)
{
    sim_add_nodes(sim, 4, 3);
    sim->nodes[2].cluster.roles = "gpu";
    sim->nodes[3].cluster.roles = "camera,gpu";
    for (size_t i = 0; i < 3; i++)
        node_start(&sim->nodes[i]);
    settle_converge(sim, SETTLING_TIME);
    struct name *name =
        script_spawn(sim->nodes, "model", &(struct traits){.singleton = true, .role = "gpu"});
    struct name *lens = ledger_name(&sim->ledger, "lens");
    struct call *call =
        call_spawn_on(sim->nodes, lens, &(struct traits){.role = "camera"}, COVEY_RANDOM);
    REQUIRE(sim, call_await(call) == COVEY_NO_CANDIDATE);

    node_crash(&sim->nodes[2], KILLED);
    sim_run_for(sim, 5 * MINUTE);
    REQUIRE(sim, name->starts == 1 && sim_count_events(sim, COVEY_EVENT_RELOCATION_FAILED) > 0);
    node_start(&sim->nodes[3]);
    AWAIT(sim, script_runs_on(name, &sim->nodes[3]), 2 * LEASE);
}

/* Only the founders are given the lease; the joiners adopt it. */
static void the_slow_link_profile_rides_out_a_bad_radio(struct sim *sim)
{
    const uint64_t lease = COVEY_SLOW_LINK_LEASE_MS * MILLISECOND;
    sim_add_nodes(sim, 5, 3);
    sim->world.network.weather.latency = 400 * MILLISECOND;
    sim->world.network.weather.loss_percent = 5;
    for (size_t i = 0; i < 3; i++)
        sim->nodes[i].cluster.lease_ms = COVEY_SLOW_LINK_LEASE_MS;
    sim_start_stopped_nodes(sim);
    settle_converge(sim, 10 * lease);
    struct name *name = script_spawn(&sim->nodes[4], "uplink", &as_singleton);
    EACH_NODE(node, sim)
        REQUIRE(sim, node_health(node).lease_ms == COVEY_SLOW_LINK_LEASE_MS);

    for (unsigned outage = 0; outage < 10; outage++) {
        sim_run_for(sim, world_between(&sim->world, lease, 3 * lease));
        network_isolate(script_home(name)->host, ALL_PROTOCOLS);
        sim_run_for(sim, 2 * LEASE); /* which would end a default lease */
        network_heal(&sim->world);
    }
    REQUIRE(sim, name->starts == 1 && sim_count_events(sim, COVEY_EVENT_EVICTED) == 0);
    node_crash(script_home(name), POWER_LOST);
    AWAIT(sim, name->starts == 2, 2 * lease);
}

static void set_keys_on_running_nodes(struct sim *sim, const char *keys)
{
    EACH_NODE(node, sim)
        if (node->state == NODE_UP) {
            node->cluster.keys = keys;
            REQUIRE(sim, covey_set_keys(node->system, keys) == COVEY_OK);
            sim_run_for(sim, world_between(&sim->world, 0, LEASE));
        }
}

static void the_key_rotates_while_one_node_is_off(struct sim *sim)
{
    script_form(sim, 3);
    struct name *name = script_spawn(sim->nodes, "uplink", &as_singleton);
    struct node *laggard = script_member(sim, 2);
    node_crash(laggard, POWER_LOST);
    set_keys_on_running_nodes(sim, CLUSTER_KEY "\n" NEW_KEY);
    set_keys_on_running_nodes(sim, NEW_KEY "\n" CLUSTER_KEY);
    script_start_all(sim); /* with the old key alone */
    settle_ask(laggard, name);

    node_crash(laggard, POWER_LOST);
    set_keys_on_running_nodes(sim, NEW_KEY);
    node_start(laggard);
    call_spawn(laggard, name, &as_singleton);
    sim_run_for(sim, MINUTE);
    REQUIRE(sim, !node_serves(laggard) && node_complains_of(laggard, "key"));
    REQUIRE(sim, name->starts == 1);

    REQUIRE(sim, covey_set_keys(laggard->system, NEW_KEY) == COVEY_OK);
    script_recover(sim);
}

const struct scenario option_scenarios[] = {
    SCENARIO(keep_serving_lets_the_lowest_claim_win, 40),
    SCENARIO(a_witness_only_box_lets_either_of_two_devices_fail, 20),
    SCENARIO(sleeping_devices_never_cost_the_quorum, 10),
    SCENARIO(nothing_runs_below_the_minimum_member_quorum, 20),
    SCENARIO(an_orphan_waits_for_a_member_with_its_role, 10),
    SCENARIO(the_slow_link_profile_rides_out_a_bad_radio, 16),
    SCENARIO(the_key_rotates_while_one_node_is_off, 16),
    {0},
};
