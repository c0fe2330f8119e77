/* spawn, actor_of, resolve and stop: one name, one owner, seen alike from every node. */
#include "tests/cluster/fixture.h"

TestSuite(names, .timeout = TEST_TIMEOUT_S);

enum {
    RACERS = 5
};

struct racer {
    struct rig_node *node;
    const char *name;
    struct outcome spawn;
    struct outcome reply;
};

static void ask_the_winner(covey_system *system, const covey_result *result, void *context)
{
    struct racer *racer = context;
    outcome_record(system, result, &racer->spawn);
    outcome_begin(&racer->reply, racer->node,
                  covey_ask(system, covey_named(racer->name), GET_HOST, NULL, 0, SPAWN_TIMEOUT_MS,
                            outcome_record, &racer->reply));
}

static void enter(struct racer *racer, bool placed)
{
    covey_system *system = racer->node->system;
    cr_assert_eq(placed ? covey_spawn_on(system, racer->name, &probe_props, COVEY_RANDOM,
                                         ask_the_winner, racer)
                        : covey_spawn(system, racer->name, &probe_props, ask_the_winner, racer),
                 COVEY_OK);
}

/* The first `placed` racers call covey_spawn_on(), the others covey_spawn(). */
static void race(const char *name, size_t placed)
{
    struct racer racers[RACERS];
    size_t attempts = total_attempts();
    for (size_t i = 0; i < RACERS; i++) {
        racers[i] = (struct racer){.node = &nodes[i], .name = name};
        enter(&racers[i], i < placed);
    }

    size_t winners = 0;
    const char *owner = "";
    for (size_t i = 0; i < RACERS; i++) {
        outcome_await(&rig, &racers[i].reply, 1);
        if (racers[i].spawn.status == COVEY_OK) {
            winners++;
            owner = racers[i].spawn.node;
        } else {
            EXPECT_STATUS(racers[i].spawn, COVEY_ALREADY_EXISTS);
            cr_assert(covey_ref_is_nobody(racers[i].spawn.ref));
        }
    }
    cr_assert_eq(winners, 1, "%s had %zu winners", name, winners);
    cr_assert_eq(total_attempts(), attempts + 1);
    for (size_t i = 0; i < RACERS; i++)
        EXPECT_REPLY(racers[i].reply, owner);
}

Test(names, one_racer_wins_and_all_can_ask_it_at_once)
{
    form_cluster(RACERS);
    for (size_t i = 0; i < 300; i++)
        race(numbered("prize", i), 0);
    rig_close(&rig);
}

Test(names, placed_spawns_lose_a_race_as_plain_ones_do)
{
    form_cluster(RACERS);
    for (size_t i = 0; i < 300; i++)
        race(numbered("prize", i), 1 + i % RACERS);
    rig_close(&rig);
}

Test(names, spawn_builds_on_the_caller_with_its_arguments)
{
    form_cluster(3);
    covey_props props = probe_props;
    props.args = (covey_payload){.tag = 7, .data = "pump", .size = 4};
    struct outcome spawned = EXPECT_OK(rig_spawn(&nodes[1], "a", &props));

    cr_assert_str_eq(spawned.node, nodes[1].address);
    cr_assert_eq(tallies[1].running, 1);
    cr_assert_eq(rig_count_events(&nodes[1], COVEY_EVENT_ACTOR_STARTED, "a"), 1);
    for (size_t i = 0; i < 3; i++) {
        EXPECT_REPLY(rig_ask(&nodes[i], spawned.ref, GET_ARGS, ""), "7:pump");
        EXPECT_REFUSAL(rig_spawn(&nodes[i], "a", &props), COVEY_ALREADY_EXISTS, "a");
    }
    cr_assert_eq(total_attempts(), 1);
    rig_close(&rig);
}

Test(names, actor_of_answers_from_the_replica)
{
    form_cluster(3);
    covey_ref ref;
    cr_assert_eq(covey_actor_of(nodes[2].system, "a", &ref), COVEY_NOT_FOUND);
    covey_ref spawned = EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props)).ref;

    cr_assert_eq(covey_actor_of(nodes[0].system, "a", &ref), COVEY_OK);
    for (size_t i = 0; i < 3; i++) {
        RIG_UNTIL(&rig, covey_actor_of(nodes[i].system, "a", &ref) == COVEY_OK);
        cr_assert(covey_ref_equal(ref, spawned));
    }
    cr_assert_eq(covey_actor_of(nodes[2].system, "A", &ref), COVEY_NOT_FOUND);
    rig_close(&rig);
}

/* The node that is never a witness takes no part in a claim, so its replica lags the most. */
Test(names, resolve_finds_a_name_once_its_spawn_has_returned)
{
    prepare(4);
    nodes[3].cluster.duty = COVEY_DUTY_NEVER_WITNESS;
    form();
    EXPECT_STATUS(rig_resolve(&nodes[3], "nobody"), COVEY_NOT_FOUND);
    for (size_t i = 0; i < 100; i++) {
        const char *name = numbered("a", i);
        struct outcome spawned = EXPECT_OK(rig_spawn(&nodes[i % 3], name, &probe_props));
        struct outcome found = EXPECT_OK(rig_resolve(&nodes[3], name));
        cr_assert(covey_ref_equal(found.ref, spawned.ref));
        cr_assert_str_eq(found.node, spawned.node);
    }
    rig_close(&rig);
}

Test(names, a_stop_from_any_node_frees_the_name_for_any_other)
{
    form_cluster(3);
    uint64_t last_token = 0;
    for (size_t i = 0; i < 27; i++) {
        covey_ref ref = EXPECT_OK(rig_spawn(&nodes[i % 3], "a", &probe_props)).ref;
        uint64_t token = token_of(&nodes[i / 9], "a");
        cr_assert_gt(token, last_token);
        last_token = token;

        EXPECT_OK(rig_stop(&nodes[i / 3 % 3], ref));
        cr_assert_eq(total_running(), 0);
    }
    expect_free("a");
    EXPECT_STATUS(rig_stop(&nodes[0], covey_named("a")), COVEY_NOT_FOUND);
    rig_close(&rig);
}

Test(names, a_stopped_actor_stays_stopped_when_its_node_dies)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn(&nodes[0], "kept", &probe_props));
    EXPECT_OK(rig_spawn(&nodes[0], "stopped", &probe_props));
    EXPECT_OK(rig_stop(&nodes[0], covey_named("stopped")));
    rig_crash(&nodes[0]);

    RIG_UNTIL(&rig, total_running() > 0);
    rig_run_for(&rig, 1000);
    cr_assert_not_null(host_of(&nodes[1], "kept"));
    cr_assert_eq(total_running(), 1);
    expect_free("stopped");
    rig_close(&rig);
}

Test(names, passivation_frees_the_name_everywhere)
{
    form_cluster(3);
    covey_props props = probe_props;
    props.passivation.idle_ms = 200;
    EXPECT_OK(rig_spawn(&nodes[1], "a", &props));

    RIG_UNTIL(&rig, rig_count_events(&nodes[1], COVEY_EVENT_ACTOR_PASSIVATED, "a") == 1);
    expect_free("a");
    EXPECT_OK(rig_spawn(&nodes[2], "a", &probe_props));
    rig_close(&rig);
}
