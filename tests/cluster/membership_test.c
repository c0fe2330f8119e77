/* Member states, age, the coordinator, duties and seeds. */
#include <stdio.h>

#include "tests/cluster/fixture.h"

TestSuite(membership, .timeout = TEST_TIMEOUT_S);

static void await_event(struct rig_node *observer, covey_event_kind kind,
                        const struct rig_node *subject)
{
    RIG_UNTIL(&rig, rig_count_events(observer, kind, subject->address) > 0);
}

Test(membership, age_is_the_order_of_joining)
{
    form_cluster(4);
    for (size_t i = 0; i < 4; i++) {
        cr_assert(sees_coordinator(&nodes[i], &nodes[0]));
        cr_assert_eq(rig_count_events(&nodes[i], COVEY_EVENT_READY, NULL), 1);
        cr_assert_eq(rig_health(&nodes[i]).witness_count, 4);
        for (size_t j = 0; j < 4; j++)
            cr_assert_eq(sight(&nodes[i], &nodes[j]).position, j);
    }
    for (size_t i = 1; i < 4; i++)
        cr_assert_eq(rig_count_events(&nodes[0], COVEY_EVENT_NODE_JOINED, nodes[i].address), 1);
    rig_close(&rig);
}

Test(membership, a_crashed_coordinator_is_replaced_and_returns_as_the_youngest)
{
    form_cluster(3);
    rig_crash(&nodes[0]);
    for (size_t i = 1; i < 3; i++) {
        await_event(&nodes[i], COVEY_EVENT_NODE_DEAD, &nodes[0]);
        await_event(&nodes[i], COVEY_EVENT_COORDINATOR_CHANGED, &nodes[1]);
        cr_assert_eq(sight(&nodes[i], &nodes[0]).state, COVEY_MEMBER_DEAD);
        cr_assert(sees_coordinator(&nodes[i], &nodes[1]));
    }

    rig_start(&nodes[0]);
    rig_settle(&rig);
    cr_assert(sees_coordinator(&nodes[0], &nodes[1]));
    cr_assert_eq(sight(&nodes[2], &nodes[0]).position, 2);
    rig_close(&rig);
}

Test(membership, a_restart_that_nobody_noticed_still_makes_it_the_youngest)
{
    form_cluster(3);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    rig_crash(&nodes[0]);
    rig_start(&nodes[0]);
    rig_settle(&rig);
    cr_assert(sees_coordinator(&nodes[0], &nodes[1]));
    cr_assert_eq(host_of(&nodes[0], "s"), &nodes[1]);
    rig_close(&rig);
}

/* Without a quorum nobody can be evicted, so suspicion is all that there is. */
Test(membership, a_silent_member_is_suspected_and_can_refute_that)
{
    prepare(2);
    nodes[0].options.loop = NULL;
    form();
    nodes[0].frozen = true;
    await_event(&nodes[1], COVEY_EVENT_NODE_SUSPECT, &nodes[0]);
    cr_assert_eq(sight(&nodes[1], &nodes[0]).state, COVEY_MEMBER_SUSPECT);

    nodes[0].frozen = false;
    rig_settle(&rig);
    cr_assert(sees_coordinator(&nodes[1], &nodes[0]));
    rig_close(&rig);
}

Test(membership, leavers_give_up_their_seats_down_to_the_last_node)
{
    form_cluster(3);
    for (size_t i = 0; i < 2; i++) {
        rig_leave(&nodes[i]);
        await_event(&nodes[2], COVEY_EVENT_NODE_LEFT, &nodes[i]);
        cr_assert_eq(sight(&nodes[2], &nodes[i]).state, COVEY_MEMBER_LEFT);
        cr_assert(sees_coordinator(&nodes[2], &nodes[i + 1]));
    }
    cr_assert_eq(rig_count_events(&nodes[2], COVEY_EVENT_NODE_DEAD, NULL), 0);
    cr_assert_eq(rig_health(&nodes[2]).witness_count, 1);
    EXPECT_OK(rig_spawn(&nodes[2], "a", &probe_props));
    rig_leave(&nodes[2]);
    rig_close(&rig);
}

Test(membership, a_third_box_lets_either_of_two_devices_fail)
{
    prepare(3);
    nodes[0].cluster.duty = COVEY_DUTY_WITNESS_ONLY;
    form();
    cr_assert_eq(rig_health(&nodes[0]).spare_failures, 1);
    EXPECT_OK(rig_spawn_singleton(&nodes[0], "s", &probe_props));
    cr_assert_eq(tallies[1].running, 1);

    rig_crash(&nodes[1]);
    RIG_UNTIL(&rig, tallies[2].running == 1);
    rig_start(&nodes[1]);
    rig_settle(&rig);
    rig_run_for(&rig, rig_health(&nodes[1]).lease_ms);
    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, tallies[1].running == 1);
    cr_assert_eq(tallies[0].attempts, 0);
    rig_close(&rig);
}

Test(membership, devices_that_sleep_host_actors_but_cost_no_quorum)
{
    prepare(3);
    nodes[1].cluster.duty = COVEY_DUTY_NEVER_WITNESS;
    nodes[2].cluster.duty = COVEY_DUTY_NEVER_WITNESS;
    form();
    EXPECT_OK(rig_spawn(&nodes[1], "a", &probe_props));
    rig_run_for(&rig, FAILOVER_MS);
    cr_assert_eq(rig_health(&nodes[0]).witness_count, 1);
    cr_assert_not(sight(&nodes[0], &nodes[1]).witness);

    rig_crash(&nodes[1]);
    rig_crash(&nodes[2]);
    RIG_UNTIL(&rig, tallies[0].running == 1);
    cr_assert_eq(rig_count_events(&nodes[0], COVEY_EVENT_QUORUM_LOST, NULL), 0);
    rig_close(&rig);
}

static size_t first_node_as_seed(void *context, const char **seeds, size_t capacity)
{
    (void)context;
    (void)capacity;
    seeds[0] = nodes[0].address;
    return 1;
}

Test(membership, seeds_come_from_an_address_a_dns_name_or_a_callback)
{
    form_cluster(2);
    char by_name[COVEY_ADDRESS_TEXT_SIZE];
    snprintf(by_name, sizeof by_name, "localhost%s", strchr(nodes[1].address, ':'));
    rig_add(&rig)->cluster.seeds = by_name;
    struct rig_node *by_callback = rig_add(&rig);
    by_callback->cluster.seeds = "";
    by_callback->cluster.seed_source = first_node_as_seed;
    form();
    cr_assert(sees_coordinator(by_callback, &nodes[0]));
    rig_close(&rig);
}
