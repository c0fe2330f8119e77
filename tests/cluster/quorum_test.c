/* What a node does when it is cut off. Freezing its peers cuts it off, and thawing them heals. */
#include "tests/cluster/fixture.h"

TestSuite(quorum, .timeout = TEST_TIMEOUT_S);

static void prepare_freezable(size_t count)
{
    prepare(count);
    for (size_t i = 0; i < count; i++)
        nodes[i].options.loop = NULL;
}

static size_t events(size_t node, covey_event_kind kind)
{
    return rig_count_events(&nodes[node], kind, NULL);
}

Test(quorum, a_minority_stops_singletons_suspends_the_rest_and_recovers_unaided)
{
    prepare_freezable(3);
    form();
    covey_ref local;
    cr_assert_eq(covey_spawn_local(nodes[0].system, &probe_props, &local), COVEY_OK);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));
    uint64_t token = token_of(&nodes[0], "s");
    EXPECT_REPLY(ask(&nodes[0], "a", GET_COUNT, ""), "1");

    nodes[1].frozen = nodes[2].frozen = true;
    RIG_UNTIL(&rig, tallies[0].suspended == 1 && tallies[0].running == 2);
    cr_assert_eq(tallies[0].last_stop_reason, COVEY_STOP_LEASE_LOST);
    send_notes(&nodes[0], "a", 0, 5);
    rig_run_for(&rig, FAILOVER_MS);
    cr_assert_eq(note_count, 0);
    cr_assert_eq(events(0, COVEY_EVENT_QUORUM_LOST), 1);
    cr_assert_eq(events(0, COVEY_EVENT_ACTOR_SUSPENDED), 1);
    EXPECT_REPLY(rig_ask(&nodes[0], local, GET_COUNT, ""), "1");

    nodes[1].frozen = nodes[2].frozen = false;
    expect_notes(5);
    EXPECT_REPLY(ask(&nodes[0], "a", GET_COUNT, ""), "7");
    cr_assert_gt(token_of(&nodes[0], "s"), token);
    cr_assert_eq(total_running(), 3);
    cr_assert_eq(events(0, COVEY_EVENT_QUORUM_REGAINED), 1);
    cr_assert_eq(events(0, COVEY_EVENT_ACTOR_RESUMED), 1);
    rig_close(&rig);
}

Test(quorum, a_host_that_wakes_after_the_failover_handles_no_more_mail)
{
    prepare_freezable(3);
    form();
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));

    nodes[0].frozen = true;
    struct outcome late = {0};
    cr_assert_eq(covey_ask(nodes[0].system, covey_named("s"), GET_HOST, NULL, 0, SPAWN_TIMEOUT_MS,
                           outcome_record, &late),
                 COVEY_OK);
    RIG_UNTIL(&rig, tallies[1].running + tallies[2].running == 2);

    nodes[0].frozen = false;
    outcome_await(&rig, &late, 1);
    cr_assert_str_neq(late.text, nodes[0].address);
    rig_settle(&rig);
    cr_assert_eq(events(0, COVEY_EVENT_EVICTED), 1);
    cr_assert_eq(tallies[0].running, 0);
    cr_assert_eq(host_of(&nodes[0], "s"), &nodes[1]);
    cr_assert_eq(total_attempts(), 4);
    rig_close(&rig);
}

Test(quorum, the_member_floor_holds_even_with_a_majority)
{
    prepare(3);
    for (size_t i = 0; i < 3; i++)
        nodes[i].cluster.minimum_member_quorum = 3;
    rig_start(&nodes[0]);
    rig_start(&nodes[1]);
    rig_run_for(&rig, FAILOVER_MS);
    cr_assert_neq(rig_spawn(&nodes[0], "a", &probe_props).status, COVEY_OK);

    rig_start(&nodes[2]);
    rig_settle(&rig);
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));

    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, tallies[0].suspended == 1 && !rig_health(&nodes[1]).quorum);
    EXPECT_STATUS(rig_spawn(&nodes[1], "b", &probe_props), COVEY_NO_QUORUM);

    rig_start(&nodes[2]);
    RIG_UNTIL(&rig, tallies[0].suspended == 0);
    cr_assert_eq(host_of(&nodes[1], "a"), &nodes[0]);
    cr_assert_eq(total_attempts(), 1);
    rig_close(&rig);
}

static void form_keeping_serving(void)
{
    prepare_freezable(3);
    for (size_t i = 0; i < 3; i++)
        nodes[i].cluster.keep_serving = true;
    form();
}

Test(quorum, keep_serving_goes_on_in_a_minority)
{
    form_keeping_serving();
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    EXPECT_OK(rig_spawn(&nodes[2], "a", &probe_props));
    rig_crash(&nodes[0]);
    rig_crash(&nodes[1]);

    RIG_UNTIL(&rig, tallies[2].running == 2);
    EXPECT_OK(rig_spawn(&nodes[2], "b", &probe_props));
    cr_assert_eq(events(2, COVEY_EVENT_ACTOR_SUSPENDED), 0);
    rig_close(&rig);
}

Test(quorum, with_keep_serving_the_older_claim_wins_on_healing)
{
    form_keeping_serving();
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    uint64_t token = token_of(&nodes[0], "s");
    nodes[0].frozen = true;
    RIG_UNTIL(&rig, total_running() == 2);

    nodes[0].frozen = false;
    RIG_UNTIL(&rig, rig_count_events(&nodes[1], COVEY_EVENT_NAME_CONFLICT, "s") == 1 &&
                        total_running() == 1);
    cr_assert_eq(tallies[1].last_stop_reason, COVEY_STOP_CONFLICT);
    rig_settle(&rig);
    for (size_t i = 0; i < 3; i++)
        cr_assert_eq(token_of(&nodes[i], "s"), token);
    rig_close(&rig);
}

Test(quorum, down_gives_a_survivor_its_quorum_back)
{
    form_cluster(2);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    struct outcome outcomes[2] = {0};
    outcome_begin(&outcomes[0], &nodes[1],
                  covey_down(nodes[1].system, nodes[0].address, outcome_record, &outcomes[0]));
    outcome_await(&rig, &outcomes[0], 1);
    EXPECT_STATUS(outcomes[0], COVEY_REFUSED);

    rig_crash(&nodes[0]);
    rig_run_for(&rig, FAILOVER_MS);
    cr_assert_eq(total_running(), 0);
    outcome_begin(&outcomes[1], &nodes[1],
                  covey_down(nodes[1].system, nodes[0].address, outcome_record, &outcomes[1]));
    outcome_await(&rig, &outcomes[1], 1);
    EXPECT_OK(outcomes[1]);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    rig_close(&rig);
}
