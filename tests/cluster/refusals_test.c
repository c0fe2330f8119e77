/* Each refusal names its cause and leaves no claim behind. */
#include "tests/cluster/fixture.h"

TestSuite(refusals, .timeout = TEST_TIMEOUT_S);

static void expect_all_spawns_refused(struct rig_node *node, const char *name,
                                      const covey_props *props, covey_status status,
                                      const char *cause)
{
    EXPECT_REFUSAL(rig_spawn(node, name, props), status, cause);
    EXPECT_REFUSAL(rig_spawn_on(node, name, props, COVEY_ROUND_ROBIN), status, cause);
    EXPECT_REFUSAL(rig_spawn_singleton(node, name, props), status, cause);
}

/* Nobody finds the name, and the last node can take it at once. */
static void expect_no_claim(const char *name)
{
    EXPECT_OK(rig_spawn(&nodes[rig.count - 1], name, &probe_props));
    EXPECT_OK(rig_stop(&nodes[rig.count - 1], covey_named(name)));
    expect_free(name);
}

Test(refusals, a_bad_name)
{
    form_cluster(2);
    char longest[COVEY_NAME_MAX + 2] = {0};
    memset(longest, 'n', COVEY_NAME_MAX + 1);
    const char *bad[] = {"", "-a", ".a", "_a", "a b", "a/b", "a\n", "caf\xc3\xa9", longest};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        expect_all_spawns_refused(&nodes[1], bad[i], &probe_props, COVEY_INVALID_NAME, "letter");
        EXPECT_REFUSAL(rig_resolve(&nodes[1], bad[i]), COVEY_INVALID_NAME, "letter");
        covey_ref ref;
        cr_assert_eq(covey_actor_of(nodes[1].system, bad[i], &ref), COVEY_INVALID_NAME);
    }
    cr_assert_eq(total_attempts(), 0);

    longest[COVEY_NAME_MAX] = '\0';
    const char *good[] = {"7", "Pump_1.in-let", longest};
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        EXPECT_OK(rig_spawn(&nodes[0], good[i], &probe_props));
        cr_assert_eq(host_of(&nodes[1], good[i]), &nodes[0]);
    }
    rig_close(&rig);
}

Test(refusals, a_class_that_the_caller_lacks)
{
    prepare(3);
    nodes[1].class_count = 0;
    form();
    expect_all_spawns_refused(&nodes[1], "a", &probe_props, COVEY_NOT_REGISTERED, "probe");
    cr_assert_eq(total_attempts(), 0);
    expect_no_claim("a");
    rig_close(&rig);
}

Test(refusals, a_class_that_the_owner_lacks)
{
    prepare(3);
    nodes[0].class_count = 0;
    nodes[0].cluster.roles = "bare";
    form();
    covey_props props = probe_props;
    props.role = "bare";
    EXPECT_REFUSAL(rig_spawn_on(&nodes[1], "a", &props, COVEY_RANDOM), COVEY_NOT_REGISTERED,
                   "probe");
    EXPECT_REFUSAL(rig_spawn_singleton(&nodes[1], "b", &props), COVEY_NOT_REGISTERED, "probe");
    cr_assert_eq(total_attempts(), 0);
    expect_no_claim("a");
    expect_no_claim("b");
    rig_close(&rig);
}

Test(refusals, arguments_over_the_limit)
{
    static char args[COVEY_ARGS_MAX + 1] = "large";
    form_cluster(3);
    covey_props props = probe_props;
    props.args = (covey_payload){.data = args, .size = sizeof args};
    expect_all_spawns_refused(&nodes[1], "a", &props, COVEY_TOO_LARGE, "65536");
    expect_no_claim("a");

    props.args.size = COVEY_ARGS_MAX;
    EXPECT_OK(rig_spawn_singleton(&nodes[1], "a", &props));
    rig_crash(&nodes[0]);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    EXPECT_REPLY(ask(&nodes[2], "a", GET_ARGS, ""), "0:large");
    rig_close(&rig);
}

Test(refusals, a_failing_constructor_on_whichever_node)
{
    prepare(3);
    nodes[0].cluster.roles = "broken";
    tallies[0].refuses = true;
    form();
    covey_props props = probe_props;
    props.role = "broken";

    expect_all_spawns_refused(&nodes[0], "a", &props, COVEY_FAILED, REFUSAL);
    expect_no_claim("a");
    EXPECT_REFUSAL(rig_spawn_on(&nodes[1], "b", &props, COVEY_RANDOM), COVEY_FAILED, REFUSAL);
    expect_no_claim("b");
    EXPECT_REFUSAL(rig_spawn_singleton(&nodes[1], "c", &props), COVEY_FAILED, REFUSAL);
    expect_no_claim("c");
    cr_assert_eq(tallies[0].attempts, 5);
    rig_close(&rig);
}

Test(refusals, node_local_settings_in_a_recipe)
{
    form_cluster(2);
    covey_props with_mailbox = probe_props;
    with_mailbox.mailbox = &(covey_mailbox){.max_messages = 4};
    covey_props with_supervisor = probe_props;
    with_supervisor.supervisor = &(covey_supervisor){.directive = COVEY_STOP};

    const covey_props *cases[] = {&with_mailbox, &with_supervisor};
    const char *causes[] = {"mailbox", "supervisor"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        EXPECT_REFUSAL(rig_spawn_on(&nodes[0], "a", cases[i], COVEY_LOCAL), COVEY_INVALID_ARGUMENT,
                       causes[i]);
        EXPECT_REFUSAL(rig_spawn_singleton(&nodes[0], "a", cases[i]), COVEY_INVALID_ARGUMENT,
                       causes[i]);
        expect_no_claim("a");
        EXPECT_OK(rig_spawn(&nodes[0], causes[i], cases[i]));
    }
    rig_close(&rig);
}

Test(refusals, a_fifth_strategy)
{
    form_cluster(1);
    covey_strategy unknown = (covey_strategy)(COVEY_LEAST_LOAD + 1);
    EXPECT_REFUSAL(rig_spawn_on(&nodes[0], "a", &probe_props, unknown), COVEY_INVALID_ARGUMENT,
                   "strateg");
    expect_no_claim("a");
    rig_close(&rig);
}

Test(refusals, placement_without_a_cluster)
{
    prepare(1);
    nodes[0].options.cluster = NULL;
    form();
    EXPECT_STATUS(rig_spawn_on(&nodes[0], "a", &probe_props, COVEY_LOCAL),
                  COVEY_CLUSTERING_DISABLED);
    EXPECT_STATUS(rig_spawn_singleton(&nodes[0], "a", &probe_props), COVEY_CLUSTERING_DISABLED);
    expect_no_claim("a");
    rig_close(&rig);
}

Test(refusals, a_joining_node_is_not_ready)
{
    form_cluster(2);
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));
    struct rig_node *joiner = rig_add(&rig);
    rig_start(joiner);

    EXPECT_STATUS(rig_spawn(joiner, "b", &probe_props), COVEY_NOT_READY);
    EXPECT_STATUS(rig_spawn_on(joiner, "b", &probe_props, COVEY_RANDOM), COVEY_NOT_READY);
    EXPECT_STATUS(rig_resolve(joiner, "a"), COVEY_NOT_READY);

    /* Its first other answer is the right one. */
    covey_ref ref;
    cr_assert_eq(covey_actor_of(joiner->system, "a", &ref), COVEY_NOT_READY);
    RIG_UNTIL(&rig, covey_actor_of(joiner->system, "a", &ref) != COVEY_NOT_READY);
    cr_assert_eq(covey_actor_of(joiner->system, "a", &ref), COVEY_OK);
    rig_close(&rig);
}

Test(refusals, a_node_without_a_quorum_says_so)
{
    form_cluster(3);
    rig_crash(&nodes[0]);
    rig_crash(&nodes[1]);
    RIG_UNTIL(&rig, !rig_health(&nodes[2]).quorum);

    EXPECT_STATUS(rig_spawn(&nodes[2], "a", &probe_props), COVEY_NO_QUORUM);
    EXPECT_STATUS(rig_spawn_on(&nodes[2], "a", &probe_props, COVEY_LOCAL), COVEY_NO_QUORUM);
    EXPECT_STATUS(rig_resolve(&nodes[2], "a"), COVEY_NO_QUORUM);
    covey_ref ref;
    cr_assert_eq(covey_actor_of(nodes[2].system, "a", &ref), COVEY_NO_QUORUM);

    rig_start(&nodes[0]);
    RIG_UNTIL(&rig, rig_health(&nodes[2]).quorum);
    cr_assert_eq(total_attempts(), 0);
    expect_no_claim("a");
    rig_close(&rig);
}
