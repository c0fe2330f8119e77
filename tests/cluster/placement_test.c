/* The four strategies, and who they may pick. */
#include "tests/cluster/fixture.h"

TestSuite(placement, .timeout = TEST_TIMEOUT_S);

static const covey_strategy spreading[] = {COVEY_ROUND_ROBIN, COVEY_RANDOM, COVEY_LEAST_LOAD};

static struct rig_node *place(struct rig_node *caller, const char *name, covey_strategy strategy)
{
    struct outcome spawned = EXPECT_OK(rig_spawn_on(caller, name, &probe_props, strategy));
    return rig_node_at(&rig, spawned.node);
}

Test(placement, the_owner_builds_and_the_caller_gets_a_routed_handle)
{
    form_cluster(3);
    covey_props props = probe_props;
    props.args = (covey_payload){.tag = 3, .data = "valve", .size = 5};
    for (size_t i = 0; i < 3; i++) {
        const char *name = numbered("a", i);
        struct outcome spawned = EXPECT_OK(rig_spawn_on(&nodes[0], name, &props, 0));
        cr_assert(covey_ref_equal(spawned.ref, covey_named(name)));
        EXPECT_REPLY(rig_ask(&nodes[0], spawned.ref, GET_HOST, ""), spawned.node);
        EXPECT_REPLY(rig_ask(&nodes[0], spawned.ref, GET_ARGS, ""), "3:valve");
    }
    cr_assert(each_runs(1, 1));
    cr_assert_eq(total_attempts(), 3);
    rig_close(&rig);
}

Test(placement, round_robin_is_one_rotation_whoever_calls)
{
    prepare(5);
    nodes[4].cluster.duty = COVEY_DUTY_NEVER_WITNESS;
    form();
    for (size_t i = 0; i < 200; i++) {
        size_t caller = (i * i / 3 + i / 7) % 5;
        place(&nodes[caller], numbered("a", i), COVEY_ROUND_ROBIN);
        size_t share = (i + 1) / 5;
        cr_assert(each_runs(share, share + 1), "unbalanced after %zu spawns", i + 1);
    }
    rig_close(&rig);
}

Test(placement, round_robin_bursts_stay_within_five_percent)
{
    form_cluster(5);
    spawn_burst(nodes, 5, "a", 1003, &probe_props, COVEY_ROUND_ROBIN);
    cr_assert(each_runs(191, 210));
    rig_close(&rig);
}

Test(placement, round_robin_needs_no_coordinator)
{
    form_cluster(4);
    rig_crash(&nodes[0]);
    for (size_t i = 1; i < 4; i++)
        RIG_UNTIL(&rig, sight(&nodes[i], &nodes[0]).state == COVEY_MEMBER_DEAD);
    for (size_t i = 0; i < 30; i++)
        place(&nodes[1 + i / 10], numbered("a", i), COVEY_ROUND_ROBIN);
    cr_assert(each_runs(10, 10));
    rig_close(&rig);
}

Test(placement, random_is_uniform_and_no_rotation)
{
    form_cluster(3);
    /* Six standard deviations either way. */
    spawn_burst(nodes, 1, "a", 1800, &probe_props, COVEY_RANDOM);
    cr_assert(each_runs(480, 720));

    size_t repeats = 0;
    const struct rig_node *last = NULL;
    for (size_t i = 0; i < 60; i++) {
        const struct rig_node *owner = place(&nodes[0], numbered("b", i), COVEY_RANDOM);
        repeats += owner == last;
        last = owner;
    }
    cr_assert_gt(repeats, 0);
    rig_close(&rig);
}

Test(placement, local_picks_the_caller)
{
    form_cluster(3);
    for (size_t i = 0; i < 9; i++)
        cr_assert_eq(place(&nodes[i / 3], numbered("a", i), COVEY_LOCAL), &nodes[i / 3]);
    rig_close(&rig);
}

static void load_unevenly(void)
{
    form_cluster(3);
    spawn_burst(&nodes[0], 1, "heavy", 30, &probe_props, COVEY_LOCAL);
    spawn_burst(&nodes[1], 1, "light", 10, &probe_props, COVEY_LOCAL);
    RIG_UNTIL(&rig, sight(&nodes[0], &nodes[1]).actors == 10);
}

Test(placement, least_load_picks_the_emptiest)
{
    load_unevenly();
    for (size_t i = 0; i < 10; i++)
        cr_assert_eq(place(&nodes[0], numbered("a", i), COVEY_LEAST_LOAD), &nodes[2]);
    for (size_t i = 0; i < 40; i++)
        place(&nodes[0], numbered("b", i), COVEY_LEAST_LOAD);
    cr_assert(each_runs(30, 30));

    EXPECT_OK(rig_stop(&nodes[0], covey_named("light-0")));
    RIG_UNTIL(&rig, sight(&nodes[0], &nodes[1]).actors == 29);
    cr_assert_eq(place(&nodes[0], "c", COVEY_LEAST_LOAD), &nodes[1]);
    rig_close(&rig);
}

Test(placement, a_least_load_burst_does_not_pile_up)
{
    load_unevenly();
    spawn_burst(&nodes[0], 1, "a", 110, &probe_props, COVEY_LEAST_LOAD);
    cr_assert(each_runs(50, 50));
    rig_close(&rig);
}

static void expect_never_picked(struct rig_node *caller, const struct rig_node *shunned)
{
    size_t attempts = tally_of(shunned)->attempts;
    for (size_t i = 0; i < COUNT_OF(spreading); i++) {
        char prefix[] = {(char)('a' + i), '\0'};
        spawn_burst(caller, 1, prefix, 40, &probe_props, spreading[i]);
    }
    cr_assert_eq(tally_of(shunned)->attempts, attempts);
}

Test(placement, a_dead_member_is_not_picked)
{
    form_cluster(3);
    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, sight(&nodes[0], &nodes[2]).state != COVEY_MEMBER_READY);
    expect_never_picked(&nodes[0], &nodes[2]);
    rig_close(&rig);
}

Test(placement, a_draining_member_is_not_picked)
{
    form_cluster(3);
    cr_assert_eq(covey_shutdown(nodes[2].system, NULL, NULL), COVEY_OK);
    RIG_UNTIL(&rig, sight(&nodes[0], &nodes[2]).state == COVEY_MEMBER_DRAINING);
    expect_never_picked(&nodes[0], &nodes[2]);
    rig_close(&rig);
}

Test(placement, a_joining_member_is_not_picked)
{
    form_cluster(3);
    struct rig_node *joiner = rig_add(&rig);
    joiner->options.loop = NULL;
    rig_start(joiner);
    while (!sight(&nodes[0], joiner).known) {
        /* One step at a time, lest it become ready before it is frozen. */
        joiner->frozen = false;
        rig_step(&rig);
        joiner->frozen = true;
        rig_run_for(&rig, 20);
    }
    cr_assert_eq(sight(&nodes[0], joiner).state, COVEY_MEMBER_JOINING);
    expect_never_picked(&nodes[0], joiner);
    rig_close(&rig);
}

Test(placement, a_witness_only_member_is_not_picked)
{
    prepare(3);
    nodes[0].cluster.duty = COVEY_DUTY_WITNESS_ONLY;
    form();
    expect_never_picked(&nodes[0], &nodes[0]);
    EXPECT_STATUS(rig_spawn(&nodes[0], "x", &probe_props), COVEY_NO_CANDIDATE);
    EXPECT_STATUS(rig_spawn_on(&nodes[0], "x", &probe_props, COVEY_LOCAL), COVEY_NO_CANDIDATE);
    expect_free("x");
    rig_close(&rig);
}
