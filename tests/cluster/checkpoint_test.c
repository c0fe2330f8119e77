/* A successor starts from what its predecessor saved. */
#include "tests/cluster/fixture.h"

TestSuite(checkpoint, .timeout = TEST_TIMEOUT_S);

Test(checkpoint, the_latest_acknowledged_one_survives_crashes)
{
    form_cluster(5);
    EXPECT_OK(rig_spawn_singleton(&nodes[4], "s", &probe_props));
    EXPECT_REPLY(ask(&nodes[4], "s", GET_CHECKPOINT, ""), "0:");
    EXPECT_REPLY(ask(&nodes[4], "s", SAVE, "old"), "ok");
    EXPECT_REPLY(ask(&nodes[4], "s", SAVE, "newer"), "ok");

    /* The first successor saves nothing, and must still pass it on. */
    for (size_t i = 0; i < 2; i++) {
        rig_crash(&nodes[i]);
        RIG_UNTIL(&rig, tallies[i + 1].running == 1);
        EXPECT_REPLY(ask(&nodes[4], "s", GET_CHECKPOINT, ""), "5:newer");
    }
    rig_close(&rig);
}

Test(checkpoint, a_leaver_gets_a_last_chance_to_save)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn(&nodes[1], "a", &probe_props));
    EXPECT_REPLY(ask(&nodes[2], "a", SAVE, "old"), "ok");
    ask(&nodes[2], "a", SAVE_ON_LEAVE, "last");
    rig_leave(&nodes[1]);
    EXPECT_REPLY(ask(&nodes[2], "a", GET_CHECKPOINT, ""), "4:last");
    rig_close(&rig);
}

Test(checkpoint, it_outlives_a_restart_but_not_a_stop)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn(&nodes[1], "a", &probe_props));
    EXPECT_REPLY(ask(&nodes[2], "a", SAVE, "kept"), "ok");
    EXPECT_STATUS(rig_ask(&nodes[2], covey_named("a"), FAIL, ""), COVEY_FAILED);
    EXPECT_REPLY(ask(&nodes[2], "a", GET_CHECKPOINT, ""), "4:kept");

    EXPECT_OK(rig_stop(&nodes[2], covey_named("a")));
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));
    EXPECT_REPLY(ask(&nodes[2], "a", GET_CHECKPOINT, ""), "0:");
    rig_close(&rig);
}

Test(checkpoint, its_size_is_limited)
{
    static char blob[COVEY_CHECKPOINT_MAX + 2];
    memset(blob, 'x', COVEY_CHECKPOINT_MAX + 1);
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[2], "s", &probe_props));
    EXPECT_REPLY(ask(&nodes[2], "s", SAVE, blob + 1), "ok");
    EXPECT_REPLY(ask(&nodes[2], "s", SAVE, blob), "too_large");

    rig_crash(&nodes[0]);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    struct outcome reply = ask(&nodes[2], "s", GET_CHECKPOINT, "");
    cr_assert_not_null(strstr(reply.text, "65536:xxx"));
    rig_close(&rig);
}

Test(checkpoint, a_save_without_a_quorum_is_not_acknowledged)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    rig_crash(&nodes[1]);
    rig_crash(&nodes[2]);
    EXPECT_REPLY(ask(&nodes[0], "s", SAVE, "lonely"), "cancelled");
    cr_assert_eq(tallies[0].last_stop_reason, COVEY_STOP_LEASE_LOST);
    rig_close(&rig);
}
