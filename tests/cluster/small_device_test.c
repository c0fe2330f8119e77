/* The small-device configuration of docs/embedding.md, taken to each of its limits. */
#include "tests/cluster/fixture.h"

TestSuite(small_device, .timeout = TEST_TIMEOUT_S);

enum {
    HEAP_BUDGET = 1024 * 1024
};

static const covey_limits small = {
    .actors = 32,
    .members = 8,
    .names = 64,
    .calls = 32,
    .message_bytes = 1024,
    .link_bytes = 16 * 1024,
    .route_bytes = 4 * 1024,
    .mailbox = {.max_messages = 32, .max_bytes = 4 * 1024},
};

static const char message[1024 + 1];

static void prepare_small(size_t count)
{
    prepare(count);
    for (size_t i = 0; i < count; i++)
        nodes[i].options.limits = small;
}

static void form_small(size_t count)
{
    prepare_small(count);
    form();
}

static covey_props props_with_args(void)
{
    covey_props props = probe_props;
    props.args = (covey_payload){.data = message, .size = 256};
    return props;
}

static void close_within_budget(void)
{
    for (size_t i = 0; i < rig.count; i++) {
        size_t peak = nodes[i].heap.peak_bytes;
        cr_log_info("node %zu peaked at %zu bytes", i, peak);
        cr_assert_leq(peak, HEAP_BUDGET, "node %zu peaked at %zu bytes", i, peak);
    }
    rig_close(&rig);
}

static void fill_names(void)
{
    covey_props props = props_with_args();
    for (size_t i = 0; i < small.names; i++)
        EXPECT_OK(rig_spawn_on(&nodes[0], numbered("a", i), &props, COVEY_ROUND_ROBIN));
    covey_ref ref;
    for (size_t i = 0; i < rig.count * small.names; i++)
        RIG_UNTIL(&rig, covey_actor_of(nodes[i % rig.count].system, numbered("a", i / rig.count),
                                       &ref) == COVEY_OK);
}

/* Tells until it is refused, and returns how many were accepted. */
static size_t flood(const struct rig_node *from, covey_ref target, size_t size)
{
    size_t accepted = 0;
    covey_status status;
    while ((status = covey_tell(from->system, target, NOTE, message, size)) == COVEY_OK)
        cr_assert_lt(++accepted, 1000);
    cr_assert_eq(status, COVEY_MAILBOX_FULL, "%s", covey_last_error(from->system));
    return accepted;
}

Test(small_device, every_queue_full_at_once_fits_the_budget_and_loses_nothing)
{
    form_small(3);
    fill_names();
    for (size_t round = 0; round < 5; round++) {
        note_count = 0;
        size_t accepted = 0;
        for (size_t i = 0; i < 3 * small.names; i++)
            accepted += flood(&nodes[i % 3], covey_named(numbered("a", i / 3)), 1024 >> round % 3);
        RIG_UNTIL(&rig, note_count == accepted);
    }

    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, total_running() == small.names);
    close_within_budget();
}

/* A stopped name is remembered for 30 leases, which a shorter lease makes quicker to wait for. */
Test(small_device, name_churn_is_refused_until_stopped_names_are_forgotten)
{
    prepare_small(3);
    nodes[0].cluster.lease_ms = 1000;
    form();
    covey_props props = props_with_args();
    size_t stopped = 0;
    struct outcome spawned;
    while ((spawned = rig_spawn(&nodes[0], numbered("a", stopped), &props)).status == COVEY_OK) {
        EXPECT_OK(rig_stop(&nodes[1], spawned.ref));
        cr_assert_lt(++stopped, 100000);
    }
    EXPECT_REFUSAL(spawned, COVEY_LIMIT_REACHED, "stopped");
    cr_assert_geq(stopped, small.names + 512);

    rig_run_for(&rig, 20000);
    RIG_UNTIL(&rig, rig_spawn(&nodes[0], "later", &props).status == COVEY_OK);
    close_within_budget();
}

Test(small_device, the_limit_on_names)
{
    form_small(3);
    fill_names();
    for (size_t i = 0; i < 3; i++)
        EXPECT_REFUSAL(rig_spawn(&nodes[i], "extra", &probe_props), COVEY_LIMIT_REACHED, "names");
    EXPECT_OK(rig_stop(&nodes[1], covey_named("a-0")));
    expect_free("a-0");
    EXPECT_OK(rig_spawn(&nodes[1], "extra", &probe_props));
    close_within_budget();
}

Test(small_device, the_limit_on_actors)
{
    form_small(3);
    covey_ref ref = {0};
    for (size_t i = 0; i < small.actors; i++)
        cr_assert_eq(covey_spawn_local(nodes[0].system, &probe_props, &ref), COVEY_OK);
    cr_assert_eq(covey_spawn_local(nodes[0].system, &probe_props, NULL), COVEY_LIMIT_REACHED);
    EXPECT_REFUSAL(rig_spawn(&nodes[0], "a", &probe_props), COVEY_LIMIT_REACHED, "actors");
    expect_free("a");

    EXPECT_OK(rig_stop(&nodes[0], ref));
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));
    close_within_budget();
}

Test(small_device, the_limits_on_calls_messages_and_mailboxes)
{
    form_small(3);
    covey_system *system = nodes[0].system;
    covey_ref remote = EXPECT_OK(rig_spawn(&nodes[1], "remote", &probe_props)).ref;
    covey_ref near = EXPECT_OK(rig_spawn(&nodes[0], "near", &probe_props)).ref;
    cr_assert_eq(covey_tell(system, remote, NOTE, message, sizeof message), COVEY_TOO_LARGE);
    cr_assert_eq(flood(&nodes[0], near, sizeof(uint32_t)), small.mailbox.max_messages);

    struct outcome outcomes[32 + 1] = {0};
    for (size_t i = 0; i <= small.calls; i++)
        outcome_begin(&outcomes[i], &nodes[0],
                      covey_ask(system, remote, GET_COUNT, NULL, 0, SPAWN_TIMEOUT_MS,
                                outcome_record, &outcomes[i]));
    outcome_await(&rig, outcomes, COUNT_OF(outcomes));
    EXPECT_REPLY(outcomes[small.calls - 1], "32");
    EXPECT_REFUSAL(outcomes[small.calls], COVEY_LIMIT_REACHED, "calls");
    close_within_budget();
}

Test(small_device, the_limit_on_members)
{
    form_small(small.members);
    struct rig_node *extra = rig_add(&rig);
    extra->options.limits = small;
    rig_start(extra);
    rig_run_for(&rig, FAILOVER_MS);
    covey_health health = rig_health(extra);
    cr_assert_not(health.ready);
    cr_assert_not_null(strstr(health.problems, "members"), "it says: %s", health.problems);
    EXPECT_OK(rig_spawn(&nodes[0], "a", &probe_props));

    rig_leave(&nodes[1]);
    RIG_UNTIL(&rig, rig_health(extra).ready);
    close_within_budget();
}

Test(small_device, restarts_do_not_use_up_the_members)
{
    form_small(3);
    for (size_t i = 0; i < small.members; i++) {
        rig_crash(&nodes[2]);
        rig_start(&nodes[2]);
        rig_settle(&rig);
    }
    close_within_budget();
}
