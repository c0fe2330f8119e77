/* Witnesses that come and go at the worst moment. Random schedules seldom line these steps up. */
#include "tests/sim/scenarios/scenario.h"

/* Three founders, of which the first has the oldest seat and so is a quorum once another has left.
 */
struct trio {
    struct node *oldest;
    struct node *bridge;
    struct node *owner;
};

/* The owner's quorum is itself and the bridge; the oldest never hears from it. */
static struct trio form_with_a_bridge(struct sim *sim)
{
    script_form(sim, 3);
    struct trio trio = {&sim->nodes[0], &sim->nodes[1], &sim->nodes[2]};
    network_cut(trio.oldest->host, trio.owner->host, ALL_PROTOCOLS);
    sim_run_for(sim, world_between(&sim->world, 2 * LEASE, 3 * LEASE));
    return trio;
}

static void a_lease_outlives_the_seat_that_granted_it(struct sim *sim)
{
    struct trio trio = form_with_a_bridge(sim);
    struct name *name = script_spawn(trio.owner, "actor", NULL);
    sim_run_for(sim, world_between(&sim->world, LEASE, 2 * LEASE));
    network_isolate(trio.owner->host, ALL_PROTOCOLS);
    node_leave(trio.bridge);
    AWAIT(sim, script_runs_on(name, trio.oldest), SETTLING_TIME);
    script_recover(sim);
}

/* The claim is too large for a datagram, so it cannot pass from the bridge to the oldest. */
static void a_witness_leaves_with_the_only_copy_in_reach(struct sim *sim)
{
    struct trio trio = form_with_a_bridge(sim);
    network_cut(trio.oldest->host, trio.bridge->host, TCP);
    struct name *name = script_spawn(trio.owner, "actor", &(struct traits){.padding = 4000});
    network_isolate(trio.owner->host, ALL_PROTOCOLS);
    node_leave(trio.bridge);
    sim_run_for(sim, 8 * LEASE);
    call_await(call_resolve(trio.oldest, name)); /* the ledger allows anything but "not found" */
    network_heal(&sim->world);
    settle_converge(sim, SETTLING_TIME);
    REQUIRE(sim, name_instance(name) != NULL);
}

/* Two nodes are evicted behind a partition, and regain a quorum with a third that has restarted and
 * knows nothing of it. Then one of them changes sides, and learns that it was evicted. */
static void an_evicted_witness_honours_the_leases_that_it_gave(struct sim *sim)
{
    enum {
        OWNER = 1,
        TURNCOAT = 2,
        RESTARTED = 4
    }; /* the first three nodes, as sides */
    script_form(sim, 5);
    struct name *name = script_spawn(&sim->nodes[0], "actor", &(struct traits){.pinned = true});
    network_split(&sim->world, OWNER | TURNCOAT);
    sim_run_for(sim, 3 * LEASE);

    network_heal(&sim->world);
    network_split(&sim->world, OWNER | TURNCOAT | RESTARTED);
    node_restart(&sim->nodes[2], POWER_LOST);
    AWAIT(sim, script_runs_on(name, &sim->nodes[0]), SETTLING_TIME);
    sim_run_for(sim, world_between(&sim->world, 0, LEASE));

    network_heal(&sim->world);
    network_split(&sim->world, OWNER | RESTARTED);
    AWAIT(sim, node_serves(&sim->nodes[4]), SETTLING_TIME);
    script_spawn(&sim->nodes[4], name->text, NULL);
    script_recover(sim);
}

const struct scenario witness_scenarios[] = {
    SCENARIO(a_lease_outlives_the_seat_that_granted_it, 50),
    SCENARIO(a_witness_leaves_with_the_only_copy_in_reach, 50),
    SCENARIO(an_evicted_witness_honours_the_leases_that_it_gave, 50),
    {0},
};
