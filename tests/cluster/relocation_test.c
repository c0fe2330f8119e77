/* What becomes of a departed node's actors. */
#include <stdio.h>

#include "tests/cluster/fixture.h"

TestSuite(relocation, .timeout = TEST_TIMEOUT_S);

enum {
    ORPHANS = 45
};

/* Node 0 departs with 45 actors; the others hold 30, 10 and none. */
static void expect_emptiest_filled_first(void (*depart)(struct rig_node *))
{
    form_cluster(4);
    spawn_burst(&nodes[1], 1, "heavy", 30, &probe_props, COVEY_LOCAL);
    spawn_burst(&nodes[2], 1, "light", 10, &probe_props, COVEY_LOCAL);
    uint64_t tokens[ORPHANS];
    for (size_t i = 0; i < ORPHANS; i++) {
        covey_props props = probe_props;
        props.args = (covey_payload){.tag = (uint32_t)i, .data = "x", .size = 1};
        EXPECT_OK(rig_spawn(&nodes[0], numbered("a", i), &props));
        tokens[i] = token_of(&nodes[0], numbered("a", i));
    }

    depart(&nodes[0]);
    RIG_UNTIL(&rig, rig_count_events(&nodes[1], COVEY_EVENT_RELOCATION_COMPLETED, NULL) > 0 &&
                        total_running() == 85);
    cr_assert_gt(rig_count_events(&nodes[1], COVEY_EVENT_RELOCATION_STARTED, NULL), 0);
    cr_assert_eq(total_attempts(), 85 + ORPHANS);
    cr_assert_eq(tallies[1].running, 30);
    cr_assert(tallies[2].running == 27 || tallies[2].running == 28, "%zu", tallies[2].running);
    for (size_t i = 0; i < ORPHANS; i++) {
        char args[32];
        snprintf(args, sizeof args, "%zu:x", i);
        EXPECT_REPLY(ask(&nodes[3], numbered("a", i), GET_ARGS, ""), args);
        cr_assert_gt(token_of(&nodes[3], numbered("a", i)), tokens[i]);
    }
    rig_close(&rig);
}

Test(relocation, a_crash_fills_the_emptiest_survivors_first)
{
    expect_emptiest_filled_first(rig_crash);
}

Test(relocation, a_leave_fills_the_emptiest_survivors_first)
{
    expect_emptiest_filled_first(rig_leave);
}

Test(relocation, a_join_moves_nothing)
{
    form_cluster(2);
    spawn_burst(nodes, 2, "a", 20, &probe_props, COVEY_LOCAL);
    rig_form(&rig, 3);
    rig_run_for(&rig, 1000);
    cr_assert_eq(total_attempts(), 20);
    cr_assert_eq(total_running(), 20);
    rig_close(&rig);
}

Test(relocation, it_survives_the_coordinators_death)
{
    form_cluster(5);
    spawn_burst(&nodes[4], 1, "a", 600, &probe_props, COVEY_LOCAL);
    rig_crash(&nodes[4]);
    RIG_UNTIL(&rig, rig_count_events(&nodes[0], COVEY_EVENT_RELOCATION_STARTED, NULL) > 0);
    rig_crash(&nodes[0]);
    cr_assert_lt(total_running(), 600);

    RIG_UNTIL(&rig, total_running() >= 600);
    rig_run_for(&rig, 1000);
    cr_assert(each_runs(200, 200), "%zu, %zu and %zu", tallies[1].running, tallies[2].running,
              tallies[3].running);
    cr_assert_eq(tallies[1].attempts + tallies[2].attempts + tallies[3].attempts, 600);
    rig_close(&rig);
}

Test(relocation, a_failed_rebuild_is_reported_and_tried_elsewhere)
{
    form_cluster(3);
    spawn_burst(&nodes[2], 1, "a", 10, &probe_props, COVEY_LOCAL);
    tallies[0].refuses = true;
    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, tallies[1].running == 10);
    cr_assert_gt(rig_count_events(&nodes[0], COVEY_EVENT_RELOCATION_FAILED, NULL), 0);
    rig_close(&rig);
}

Test(relocation, a_rebuild_that_fails_everywhere_backs_off_and_keeps_its_name)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn(&nodes[2], "a", &probe_props));
    tallies[0].refuses = tallies[1].refuses = true;
    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, tallies[0].attempts > 0 && tallies[1].attempts > 0);
    rig_run_for(&rig, 3000);
    cr_assert_lt(total_attempts(), 30);
    EXPECT_STATUS(rig_spawn(&nodes[0], "a", &probe_props), COVEY_ALREADY_EXISTS);

    tallies[1].refuses = false;
    RIG_UNTIL(&rig, tallies[1].running == 1);
    rig_close(&rig);
}

static covey_status ignore(covey_actor *self, const covey_message *message)
{
    (void)self;
    (void)message;
    return COVEY_OK;
}

Test(relocation, a_class_that_no_survivor_has_holds_up_no_other_actor)
{
    form_cluster(3);
    covey_class rare = {.name = "rare", .receive = ignore};
    cr_assert_eq(covey_register(nodes[2].system, &rare), COVEY_OK);
    EXPECT_OK(rig_spawn(&nodes[2], "odd", &(covey_props){.class_name = "rare"}));
    spawn_burst(&nodes[2], 1, "a", 20, &probe_props, COVEY_LOCAL);

    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, total_running() == 20);
    RIG_UNTIL(&rig, rig_count_events(&nodes[0], COVEY_EVENT_RELOCATION_FAILED, "odd") > 0);

    EXPECT_OK(rig_stop(&nodes[1], covey_named("odd")));
    expect_free("odd");
    rig_close(&rig);
}

static void expect_only_to_return(bool system_default, covey_relocation returns,
                                  covey_relocation dies)
{
    prepare(3);
    for (size_t i = 0; i < 3; i++)
        nodes[i].cluster.no_relocation = !system_default;
    form();
    covey_props props = probe_props;
    props.relocation = returns;
    EXPECT_OK(rig_spawn(&nodes[2], "returns", &props));
    props.relocation = dies;
    EXPECT_OK(rig_spawn(&nodes[2], "dies", &props));

    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, total_running() > 0);
    expect_free("dies");
    cr_assert_not_null(host_of(&nodes[0], "returns"));
    cr_assert_eq(total_running(), 1);
    EXPECT_OK(rig_spawn(&nodes[1], "dies", &props));
    rig_close(&rig);
}

Test(relocation, an_actor_can_opt_out)
{
    expect_only_to_return(true, COVEY_RELOCATION_DEFAULT, COVEY_NOT_RELOCATABLE);
}

Test(relocation, an_actor_can_opt_in)
{
    expect_only_to_return(false, COVEY_RELOCATABLE, COVEY_RELOCATION_DEFAULT);
}

Test(relocation, reentrancy_and_passivation_travel_with_the_recipe)
{
    form_cluster(3);
    covey_props props = probe_props;
    props.reentrancy = COVEY_REENTRANCY_ALLOW_ALL;
    spawn_burst(nodes, 1, "reentrant", 3, &props, COVEY_ROUND_ROBIN);
    props = probe_props;
    props.passivation.after_messages = 1;
    spawn_burst(nodes, 1, "brief", 3, &props, COVEY_ROUND_ROBIN);

    rig_leave(&nodes[2]);
    for (size_t i = 0; i < 3; i++) {
        EXPECT_REPLY(ask(&nodes[0], numbered("reentrant", i), TRY_REQUEST, ""), "ok");
        EXPECT_REPLY(ask(&nodes[0], numbered("brief", i), TRY_REQUEST, ""), "not_reentrant");
        expect_free(numbered("brief", i));
    }
    rig_close(&rig);
}
