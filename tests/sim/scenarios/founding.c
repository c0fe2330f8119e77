/* How clusters come to be, and how nodes find them. */
#include <uv.h>

#include "tests/sim/scenarios/scenario.h"

static struct node *pick_stopped_node(struct sim *sim)
{
    struct node *node = NULL;
    do
        node = &sim->nodes[world_pick(&sim->world, sim->node_count)];
    while (node->state != NODE_DOWN);
    return node;
}

static void five_nodes_started_at_once_form_one_cluster(struct sim *sim)
{
    sim_add_nodes(sim, 5, 5);
    struct name *name = ledger_name(&sim->ledger, "uplink");
    struct call *calls[5];
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        node_start(&sim->nodes[i]);
        calls[i] = call_spawn(&sim->nodes[i], name, &as_singleton);
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        REQUIRE(sim, call_await(calls[i]) == COVEY_OK);
    settle_converge(sim, 2 * LEASE);
    REQUIRE(sim, name->starts == 1);
    settle_exercise(sim);
}

static void founders_boot_in_any_order(struct sim *sim)
{
    size_t count = 2 + world_pick(&sim->world, 5);
    sim_add_nodes(sim, count, count);
    struct name *name = ledger_name(&sim->ledger, "uplink");
    for (size_t started = 1; started <= count; started++) {
        struct node *node = pick_stopped_node(sim);
        node_start(node);
        call_spawn(node, name, &as_singleton);
        sim_run_for(sim, world_between(&sim->world, 0, 3 * LEASE));
        if (2 * started > count)
            AWAIT(sim, node_serves(node), SETTLING_TIME);
        else
            REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_READY) == 0);
    }
    script_recover(sim);
    REQUIRE(sim, name->starts == 1);
}

/* Three founders; the fourth node knows only the third, and the fifth only the fourth. */
static void nodes_join_through_any_member_whatever_their_seeds(struct sim *sim)
{
    sim_add_nodes(sim, 5, 3);
    sim->nodes[3].cluster.seeds = sim_seed_list(sim, 2, 1);
    sim->nodes[4].cluster.seeds = sim_seed_list(sim, 3, 1);
    struct name *name = ledger_name(&sim->ledger, "uplink");
    for (size_t i = 0; i < sim->node_count; i++) {
        struct node *node = pick_stopped_node(sim);
        node_start(node);
        call_spawn(node, name, &as_singleton);
        sim_run_for(sim, world_between(&sim->world, 0, 2 * LEASE));
    }
    script_recover(sim);
    REQUIRE(sim, name->starts == 1);
}

static void seed_lists_that_can_never_found_say_so(struct sim *sim)
{
    sim_add_nodes(sim, 3, 0);
    EACH_NODE(node, sim) {
        node->cluster.seeds = sim_seed_list(sim, (node->host->index + 1) % 3, 1);
        node_start(node);
    }
    sim_run_for(sim, MINUTE);
    EACH_NODE(node, sim)
        REQUIRE(sim, !node_health(node).ready && node_complains_of(node, "can never found"));

    sim->nodes[0].cluster.seeds = NULL; /* as the message advises */
    node_restart(&sim->nodes[0], KILLED);
    script_recover(sim);
}

/* The first node founds alone, and the others join it. Returns a singleton on the founder. */
static struct name *grow_from_one(struct sim *sim)
{
    sim_add_nodes(sim, 3, 1);
    sim->nodes[0].cluster.seeds = NULL;
    node_start(&sim->nodes[0]);
    struct name *name = script_spawn(&sim->nodes[0], "uplink", &as_singleton);
    script_start_all(sim);
    AWAIT(sim, script_has_witnesses(sim, 3), SETTLING_TIME);
    return name;
}

static void the_cluster_outlives_its_only_founder(struct sim *sim)
{
    struct name *name = grow_from_one(sim);
    struct node *founder = &sim->nodes[0];
    node_crash(founder, KILLED);
    settle_converge(sim, 2 * LEASE);
    script_spawn(&sim->nodes[1], "newcomer", NULL);
    script_recover(sim);
    REQUIRE(sim, script_member(sim, 2) == founder && name->starts == 2);
}

static void the_only_seed_restarts_while_cut_off(struct sim *sim)
{
    struct name *name = grow_from_one(sim);
    struct node *seed = &sim->nodes[0];
    network_isolate(seed->host, ALL_PROTOCOLS);
    node_restart(seed, POWER_LOST);
    call_spawn(seed, name, &as_singleton);
    sim_run_for(sim, MINUTE);
    REQUIRE(sim, !node_serves(seed) && name->starts == 2 && script_home(name) != seed);
    script_recover(sim);
    REQUIRE(sim, name->starts == 2);
}

static void clusters_founded_apart_merge(struct sim *sim)
{
    struct name *shared = grow_from_one(sim);
    struct node *founder = &sim->nodes[0];
    sim->ledger.split_brain = true;
    network_isolate(founder->host, ALL_PROTOCOLS);
    node_crash(founder, POWER_LOST);
    node_wipe_disk(founder);
    node_start(founder);
    script_spawn(founder, "uplink", &as_singleton);
    struct name *ours = script_spawn(founder, "ours", NULL);
    struct name *theirs = script_spawn(&sim->nodes[1], "theirs", NULL);
    sim_run_for(sim, world_between(&sim->world, 2 * LEASE, 2 * MINUTE));
    REQUIRE(sim, name_count_instances(shared) == 2);

    network_heal(&sim->world);
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, name_count_instances(shared) == 1);
    REQUIRE(sim, name_count_instances(ours) == 1 && name_count_instances(theirs) == 1);
    settle_exercise(sim);
    sim->ledger.split_brain = false;
    settle_race(sim, ledger_name(&sim->ledger, "afterwards"), 3);
}

static void a_seed_name_hangs_fails_is_stale_and_then_right(struct sim *sim)
{
    sim_add_nodes(sim, 3, 1);
    struct node *seed = &sim->nodes[0];
    struct node *joiner = &sim->nodes[1];
    struct dns *dns = &sim->world.network.dns;
    node_start(seed);
    joiner->cluster.seeds = "seed.example:7000";
    *dns = (struct dns){.delay = 30 * SECOND, .error = UV_EAI_AGAIN};
    node_start(joiner);
    sim_run_for(sim, 20 * SECOND);
    REQUIRE(sim, dns->lookups == 1 && node_complains_of(joiner, "seed.example"));

    *dns = (struct dns){.delay = MILLISECOND, .error = UV_EAI_NONAME};
    sim_run_for(sim, MINUTE);
    REQUIRE(sim, dns->lookups > 0 && node_complains_of(joiner, "seed.example"));

    *dns = (struct dns){MILLISECOND, .records = {sim->nodes[2].host->address}, .record_count = 1};
    sim_run_for(sim, MINUTE);
    REQUIRE(sim, !node_health(joiner).ready);

    dns->records[0] = seed->host->address;
    AWAIT(sim, node_serves(joiner), MINUTE);
    script_recover(sim);
}

static void move_to_new_address(struct node *node, const struct node *guide)
{
    struct sim *sim = node->sim;
    const struct node before = *node;
    node_crash(node, POWER_LOST);
    host_change_address(node->host);
    node_start(node);
    AWAIT(sim, node_counts_as_witness(guide, node) && !node_counts_as_witness(guide, &before),
          SETTLING_TIME);
    settle_converge(sim, SETTLING_TIME);
    AWAIT(sim, node_health(guide).spare_failures == 1, SETTLING_TIME);
    REQUIRE(sim, script_member(sim, 2) == node && script_has_witnesses(sim, 3));
}

static void a_node_on_a_new_address_replaces_its_old_seat(struct sim *sim)
{
    struct name *name = grow_from_one(sim);
    move_to_new_address(&sim->nodes[2], &sim->nodes[1]);
    move_to_new_address(&sim->nodes[0], &sim->nodes[1]);
    node_crash(&sim->nodes[1], KILLED); /* the two new seats now carry the cluster */
    settle_converge(sim, SETTLING_TIME);
    settle_ask(&sim->nodes[0], name);
}

const struct scenario founding_scenarios[] = {
    SCENARIO(five_nodes_started_at_once_form_one_cluster, 300),
    SCENARIO(founders_boot_in_any_order, 100),
    SCENARIO(nodes_join_through_any_member_whatever_their_seeds, 100),
    SCENARIO(seed_lists_that_can_never_found_say_so, 10),
    SCENARIO(the_cluster_outlives_its_only_founder, 30),
    SCENARIO(the_only_seed_restarts_while_cut_off, 20),
    SCENARIO(clusters_founded_apart_merge, 30),
    SCENARIO(a_seed_name_hangs_fails_is_stale_and_then_right, 10),
    SCENARIO(a_node_on_a_new_address_replaces_its_old_seat, 30),
    {0},
};
