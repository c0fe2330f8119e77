/* A role narrows the candidates of every strategy, of singletons and of relocation. */
#include "tests/cluster/fixture.h"

TestSuite(roles, .timeout = TEST_TIMEOUT_S);

static covey_props needing(const char *role)
{
    covey_props props = probe_props;
    props.role = role;
    return props;
}

/* Nodes 1 and 3 have a GPU. */
static void form_with_roles(void)
{
    prepare(4);
    nodes[1].cluster.roles = "gpu";
    nodes[2].cluster.roles = "gpu2,modem";
    nodes[3].cluster.roles = "modem,gpu";
    form();
}

Test(roles, every_strategy_picks_among_those_who_have_it)
{
    form_with_roles();
    struct sighting seen = sight(&nodes[0], &nodes[3]);
    cr_assert_str_eq(seen.roles, "modem,gpu");
    covey_props props = needing("gpu");

    for (size_t i = 0; i < 20; i++)
        EXPECT_OK(rig_spawn_on(&nodes[i % 4], numbered("a", i), &props, COVEY_ROUND_ROBIN));
    cr_assert(tallies[1].running == 10 && tallies[3].running == 10);

    RIG_UNTIL(&rig,
              sight(&nodes[0], &nodes[1]).actors == 10 && sight(&nodes[0], &nodes[3]).actors == 10);
    spawn_burst(nodes, 1, "b", 20, &props, COVEY_LEAST_LOAD);
    cr_assert(tallies[1].running == 20 && tallies[3].running == 20);

    spawn_burst(nodes, 4, "c", 60, &props, COVEY_RANDOM);
    cr_assert(tallies[1].running > 20 && tallies[3].running > 20);

    EXPECT_OK(rig_spawn_on(&nodes[1], "d", &props, COVEY_LOCAL));
    EXPECT_STATUS(rig_spawn_on(&nodes[0], "e", &props, COVEY_LOCAL), COVEY_NO_CANDIDATE);
    EXPECT_STATUS(rig_spawn(&nodes[0], "e", &props), COVEY_NO_CANDIDATE);
    cr_assert_eq(tallies[0].attempts + tallies[2].attempts, 0);
    rig_close(&rig);
}

Test(roles, with_no_candidate_a_spawn_is_refused)
{
    form_with_roles();
    covey_props props = needing("camera");
    for (covey_strategy strategy = 0; strategy <= COVEY_LEAST_LOAD; strategy++)
        EXPECT_REFUSAL(rig_spawn_on(&nodes[1], "a", &props, strategy), COVEY_NO_CANDIDATE,
                       "camera");
    EXPECT_REFUSAL(rig_spawn_singleton(&nodes[1], "a", &props), COVEY_NO_CANDIDATE, "camera");
    props.role = "gpu,modem";
    EXPECT_REFUSAL(rig_spawn_on(&nodes[1], "a", &props, COVEY_RANDOM), COVEY_INVALID_NAME, "role");
    expect_free("a");
    rig_close(&rig);
}

Test(roles, a_singleton_runs_on_the_oldest_that_has_it)
{
    form_with_roles();
    covey_props props = needing("gpu");
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "s", &props));
    cr_assert_eq(host_of(&nodes[0], "s"), &nodes[1]);
    rig_leave(&nodes[1]);
    cr_assert_eq(host_of(&nodes[0], "s"), &nodes[3]);
    rig_close(&rig);
}

Test(roles, relocation_keeps_to_it)
{
    form_with_roles();
    covey_props props = needing("gpu");
    spawn_burst(&nodes[1], 1, "a", 12, &props, COVEY_LOCAL);
    rig_crash(&nodes[1]);
    RIG_UNTIL(&rig, total_running() == 12);
    cr_assert_eq(tallies[3].running, 12);
    rig_close(&rig);
}

Test(roles, an_orphan_is_reported_and_waits_for_a_candidate)
{
    prepare(3);
    nodes[2].cluster.roles = "gpu";
    form();
    covey_props props = needing("gpu");
    EXPECT_OK(rig_spawn(&nodes[2], "a", &props));
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "s", &props));

    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, rig_count_events(&nodes[0], COVEY_EVENT_RELOCATION_FAILED, "a") > 0 &&
                        rig_count_events(&nodes[0], COVEY_EVENT_RELOCATION_FAILED, "s") > 0);
    cr_assert_eq(total_running(), 0);
    EXPECT_STATUS(rig_spawn(&nodes[1], "a", &probe_props), COVEY_ALREADY_EXISTS);

    struct rig_node *newcomer = rig_add(&rig);
    newcomer->cluster.roles = "gpu";
    rig_start(newcomer);
    RIG_UNTIL(&rig, tally_of(newcomer)->running == 2);
    rig_close(&rig);
}
