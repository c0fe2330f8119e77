/* One instance, on the oldest member, whoever asks for it and whenever. */
#include "tests/cluster/fixture.h"

TestSuite(singleton, .timeout = TEST_TIMEOUT_S);

/* Every running node calls at once, each with arguments of its own. */
static void spawn_everywhere(void)
{
    struct outcome outcomes[RIG_NODES_MAX] = {0};
    size_t count = 0;
    for (size_t i = 0; i < rig.count; i++) {
        if (nodes[i].system == NULL)
            continue;
        covey_props props = probe_props;
        props.args.tag = (uint32_t)i;
        struct outcome *outcome = &outcomes[count++];
        outcome_begin(outcome, &nodes[i],
                      covey_spawn_singleton(nodes[i].system, "s", &props, outcome_record, outcome));
    }
    outcome_await(&rig, outcomes, count);
    for (size_t i = 0; i < count; i++)
        cr_assert(covey_ref_equal(EXPECT_OK(outcomes[i]).ref, covey_named("s")));
}

Test(singleton, every_caller_gets_the_one_instance_on_the_coordinator)
{
    form_cluster(5);
    spawn_everywhere();
    cr_assert_eq(total_attempts(), 1);
    for (size_t i = 0; i < 5; i++)
        cr_assert_eq(host_of(&nodes[i], "s"), &nodes[0]);
    rig_close(&rig);
}

Test(singleton, a_call_before_joining_waits)
{
    prepare(3);
    for (size_t i = 0; i < 3; i++)
        rig_start(&nodes[i]);
    spawn_everywhere();
    cr_assert_eq(total_attempts(), 1);
    rig_close(&rig);
}

Test(singleton, the_first_props_win_also_during_a_failover)
{
    form_cluster(3);
    covey_props props = probe_props;
    props.args = (covey_payload){.tag = 9, .data = "first", .size = 5};
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "s", &props));
    spawn_everywhere();
    EXPECT_REPLY(ask(&nodes[1], "s", GET_ARGS, ""), "9:first");

    rig_crash(&nodes[0]);
    while (tallies[1].running == 0) {
        spawn_everywhere();
        rig_run_for(&rig, 50);
    }
    EXPECT_REPLY(ask(&nodes[2], "s", GET_ARGS, ""), "9:first");
    cr_assert_eq(total_attempts(), 2);
    rig_close(&rig);
}

Test(singleton, a_first_call_just_after_the_coordinator_died_succeeds)
{
    form_cluster(3);
    rig_crash(&nodes[0]);
    spawn_everywhere();
    cr_assert_eq(host_of(&nodes[2], "s"), &nodes[1]);
    cr_assert_eq(total_attempts(), 1);
    rig_close(&rig);
}

Test(singleton, it_shares_the_namespace_with_ordinary_actors)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn(&nodes[1], "ordinary", &probe_props));
    EXPECT_OK(rig_spawn_singleton(&nodes[1], "s", &probe_props));
    for (size_t i = 0; i < 3; i++) {
        EXPECT_STATUS(rig_spawn_singleton(&nodes[i], "ordinary", &probe_props),
                      COVEY_ALREADY_EXISTS);
        EXPECT_STATUS(rig_spawn(&nodes[i], "s", &probe_props), COVEY_ALREADY_EXISTS);
        EXPECT_STATUS(rig_spawn_on(&nodes[i], "s", &probe_props, COVEY_ROUND_ROBIN),
                      COVEY_ALREADY_EXISTS);
    }
    cr_assert_eq(total_attempts(), 2);

    EXPECT_OK(rig_stop(&nodes[2], covey_named("s")));
    EXPECT_OK(rig_spawn(&nodes[2], "s", &probe_props));
    rig_close(&rig);
}

Test(singleton, it_relocates_and_stays_awake_whatever_the_options_say)
{
    prepare(3);
    for (size_t i = 0; i < 3; i++) {
        nodes[i].cluster.no_relocation = true;
        nodes[i].options.passivation.idle_ms = 50;
    }
    form();
    covey_props props = probe_props;
    props.relocation = COVEY_NOT_RELOCATABLE;
    props.passivation.after_messages = 1;
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &props));
    EXPECT_REPLY(ask(&nodes[1], "s", GET_COUNT, ""), "1");
    rig_run_for(&rig, 500);
    EXPECT_REPLY(ask(&nodes[1], "s", GET_COUNT, ""), "2");

    rig_crash(&nodes[0]);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    rig_close(&rig);
}

Test(singleton, it_moves_only_when_its_host_departs_and_its_token_rises)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    uint64_t first = token_of(&nodes[2], "s");

    rig_crash(&nodes[0]);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    uint64_t second = token_of(&nodes[2], "s");
    cr_assert_gt(second, first);

    rig_start(&nodes[0]);
    rig_form(&rig, 4);
    cr_assert_eq(token_of(&nodes[0], "s"), second);

    rig_leave(&nodes[1]);
    cr_assert_eq(tallies[1].last_stop_reason, COVEY_STOP_SHUTDOWN);
    cr_assert_eq(host_of(&nodes[3], "s"), &nodes[2]);
    cr_assert_gt(token_of(&nodes[3], "s"), second);
    cr_assert_eq(total_attempts(), 3);
    rig_close(&rig);
}

Test(singleton, it_passes_over_a_member_that_cannot_run_it)
{
    form_cluster(4);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    tallies[1].refuses = true;
    rig_crash(&nodes[0]);
    RIG_UNTIL(&rig, total_running() == 1);
    cr_assert_gt(tallies[1].attempts, 0);
    cr_assert_eq(host_of(&nodes[1], "s"), &nodes[2]);
    rig_close(&rig);
}

Test(singleton, a_release_hands_it_to_the_next_member)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    EXPECT_REPLY(ask(&nodes[2], "s", RELEASE, ""), "ok");
    cr_assert_eq(host_of(&nodes[2], "s"), &nodes[1]);
    cr_assert_eq(tallies[0].last_stop_reason, COVEY_STOP_RELEASED);
    cr_assert_eq(total_running(), 1);
    rig_close(&rig);
}

Test(singleton, a_restart_takes_a_higher_token)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    uint64_t before = token_of(&nodes[1], "s");
    EXPECT_STATUS(rig_ask(&nodes[1], covey_named("s"), FAIL, ""), COVEY_FAILED);
    cr_assert_gt(token_of(&nodes[1], "s"), before);
    cr_assert_eq(rig_count_events(&nodes[0], COVEY_EVENT_ACTOR_RESTARTED, "s"), 1);
    rig_close(&rig);
}
