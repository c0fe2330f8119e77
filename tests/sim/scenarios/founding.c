/* How clusters come to be. */
#include "tests/sim/scenarios/scenario.h"

static void five_nodes_started_at_once_form_one_cluster(struct sim *sim)
{
    sim_add_nodes(sim, 5, 5);
    struct name *name = ledger_name(&sim->ledger, "uplink");
    struct call *calls[5];
    EACH_NODE(node, sim) {
        node_start(node);
        calls[node->host->index] = call_spawn(node, name, &(struct traits){.singleton = true});
    }
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        REQUIRE(sim, call_await(calls[i]) == COVEY_OK);
    settle_converge(sim, 5 * LEASE);
    REQUIRE(sim, name->starts == 1);
    settle_exercise(sim);
}

const struct scenario founding_scenarios[] = {
    SCENARIO(five_nodes_started_at_once_form_one_cluster, 300),
    {0},
};
