/* Seeds and keys, on whole nodes. */
#include <stdio.h>
#include <unistd.h>

#include "lib/net/endpoint.h"
#include "tests/net/keys.h"
#include "tests/net/relay.h"
#include "tests/net/station.h"

static struct rig rig;

static void open_rig(void)
{
    rig_open(&rig, NULL, 0);
}

TestSuite(joining, .init = open_rig, .timeout = 120);

static struct rig_node *add_with_keys(const char *keys)
{
    struct rig_node *node = rig_add(&rig);
    node->cluster.keys = keys;
    return node;
}

static const char *port_of(const struct rig_node *node)
{
    return strrchr(node->address, ':');
}

static void expect_turned_away(struct rig_node *joiner, const struct rig_node *member)
{
    RIG_UNTIL(&rig, node_says(joiner, "key or cluster name probably does not match"));
    cr_assert(node_says(joiner, member->address));
    cr_assert_not(rig_health(joiner).quorum);
    cr_assert(node_says(member, "frames from 127.0.0.1"));
    cr_assert_neq(node_metric(member, "covey_frames_unopenable_total"), 0);
}

Test(joining, a_node_with_another_key_says_so)
{
    rig_form(&rig, 1);
    rig_start(add_with_keys(KEY_B));
    expect_turned_away(&rig.nodes[1], &rig.nodes[0]);
    rig_close(&rig);
}

Test(joining, a_node_with_another_cluster_name_says_so)
{
    rig_form(&rig, 1);
    rig_add(&rig)->cluster.name = "other";
    rig_start(&rig.nodes[1]);
    expect_turned_away(&rig.nodes[1], &rig.nodes[0]);
    rig_close(&rig);
}

static void rotate(const char *keys)
{
    for (size_t i = 0; i < 2; i++) {
        cr_assert_eq(covey_set_keys(rig.nodes[i].system, keys), COVEY_OK);
        rig_run_for(&rig, 300);
    }
}

Test(joining, a_node_that_misses_a_rotation_rejoins_until_its_key_is_retired)
{
    for (size_t i = 0; i < 3; i++)
        add_with_keys(KEY_A);
    for (size_t i = 0; i < 3; i++)
        rig_start(&rig.nodes[i]);
    rig_settle(&rig);
    struct rig_node *laggard = &rig.nodes[2];
    rig_crash(laggard);
    rotate(KEY_A "\n" KEY_B);
    rotate(KEY_B "\n" KEY_A);
    rig_start(laggard);
    rig_settle(&rig);

    rig_crash(laggard);
    rotate(KEY_B);
    rig_start(laggard);
    RIG_UNTIL(&rig, node_says(laggard, "key or cluster name probably does not match"));
    cr_assert_not(rig_health(laggard).quorum);
    cr_assert_eq(covey_set_keys(rig.nodes[0].system, "rubbish"), COVEY_INVALID_ARGUMENT);
    cr_assert_eq(covey_set_keys(rig.nodes[0].system, NULL), COVEY_INVALID_ARGUMENT);
    cr_assert_eq(covey_set_keys(laggard->system, KEY_B), COVEY_OK);
    rig_settle(&rig);
    cr_assert_eq(rig_count_events(&rig.nodes[0], COVEY_EVENT_QUORUM_LOST, NULL), 0);
    rig_close(&rig);
}

Test(joining, a_seed_may_be_a_dns_name)
{
    rig_form(&rig, 1);
    char seeds[64];
    (void)snprintf(seeds, sizeof seeds, " localhost%s, ", port_of(&rig.nodes[0]));
    rig_add(&rig)->cluster.seeds = seeds;
    rig_start(&rig.nodes[1]);
    rig_settle(&rig);
    rig_close(&rig);
}

/* A node on the wildcard answers at every loopback address, but advertises one. */
Test(joining, founders_may_know_each_other_and_themselves_by_aliases)
{
    char binds[2][COVEY_ADDRESS_TEXT_SIZE];
    char seeds[128];
    rig_form(&rig, 2);
    (void)snprintf(seeds, sizeof seeds, "127.0.0.8%s,127.0.0.9%s", port_of(&rig.nodes[0]),
                   port_of(&rig.nodes[1]));
    for (size_t i = 0; i < 2; i++) {
        (void)snprintf(binds[i], sizeof binds[i], "0.0.0.0%s", port_of(&rig.nodes[i]));
        rig_crash(&rig.nodes[i]);
        rig.nodes[i].address[0] = '\0'; /* a new node takes the port */
    }
    for (size_t i = 0; i < 2; i++) {
        struct rig_node *founder = rig_add(&rig);
        founder->cluster.bind = binds[i];
        founder->cluster.advertise = "127.0.0.1:0";
        founder->cluster.seeds = seeds;
        rig_start(founder);
    }
    rig_settle(&rig);
    cr_assert_eq(rig_health(&rig.nodes[2]).witness_count, 2);
    rig_close(&rig);
}

Test(joining, seeds_that_send_greetings_back_do_not_let_a_node_found_alone)
{
    struct relay mirrors[2];
    for (size_t i = 0; i < 2; i++)
        relay_open(&mirrors[i], &rig, &(struct address){.ip = {127, 0, 0, 1}});
    char seeds[64];
    (void)snprintf(seeds, sizeof seeds, "127.0.0.1:%u,127.0.0.1:%u", mirrors[0].address.port,
                   mirrors[1].address.port);
    struct rig_node *node = rig_add(&rig);
    node->cluster.seeds = seeds;
    rig_start(node);
    struct endpoint own;
    struct error error;
    cr_assert_eq(endpoint_parse_ip(&own, node->address, "", &error), COVEY_OK);
    for (size_t i = 0; i < 2; i++)
        mirrors[i].target = own.address;
    RIG_UNTIL(&rig, node_says(node, "List each node once"));
    rig_run_for(&rig, 4000);
    cr_assert_not(rig_health(node).quorum);
    for (size_t i = 0; i < 2; i++)
        relay_close(&mirrors[i]);
    rig_close(&rig);
}

static size_t give_seed(void *context, const char **seeds, size_t capacity)
{
    cr_assert_gt(capacity, 0);
    seeds[0] = *(const char **)context;
    return seeds[0] == NULL ? 0 : 1;
}

Test(joining, a_seed_callback_is_asked_until_it_is_right_and_never_founds_by_silence)
{
    rig_form(&rig, 1);
    const char *answer = NULL;
    struct rig_node *joiner = rig_add(&rig);
    joiner->cluster.seeds = "";
    joiner->cluster.seed_source = give_seed;
    joiner->cluster.seed_context = (void *)&answer;
    rig_start(joiner);
    RIG_UNTIL(&rig, node_says(joiner, "has given no address yet"));
    answer = "no\x1b port";
    RIG_UNTIL(&rig, node_says(joiner, "the seed \"no? port\" is not valid"));
    rig_run_for(&rig, 2500);
    cr_assert_not(rig_health(joiner).ready);
    answer = rig.nodes[0].address;
    rig_settle(&rig);
    rig_close(&rig);
}

static bool has_ipv6_loopback(void)
{
    const struct sockaddr_in6 local = {.sin6_family = AF_INET6, .sin6_addr = in6addr_loopback};
    const int fd = socket(AF_INET6, SOCK_DGRAM, 0);
    if (fd < 0)
        return false;
    const bool works = bind(fd, (const struct sockaddr *)&local, sizeof local) == 0;
    close(fd);
    return works;
}

Test(joining, ipv6_and_dual_stack_nodes_form_a_cluster)
{
    if (!has_ipv6_loopback()) {
        rig_close(&rig);
        cr_skip_test("this machine has no IPv6 on loopback");
    }
    rig_add(&rig)->cluster.bind = "[::1%lo]:0";
    rig_add(&rig)->cluster.bind = "[::]:0";
    rig.nodes[1].cluster.advertise = "[::1]:0";
    rig_start(&rig.nodes[0]);
    rig_start(&rig.nodes[1]);
    rig_settle(&rig);
    cr_assert_eq(strncmp(rig.nodes[1].address, "[::1]:", 6), 0);
    rig_close(&rig);
}

Test(joining, a_dual_stack_node_joins_over_ipv4)
{
    if (!has_ipv6_loopback()) {
        rig_close(&rig);
        cr_skip_test("this machine has no IPv6 on loopback");
    }
    rig_form(&rig, 1);
    rig_add(&rig)->cluster.bind = "[::]:0";
    rig.nodes[1].cluster.advertise = "127.0.0.1:0";
    rig_start(&rig.nodes[1]);
    rig_settle(&rig);
    rig_close(&rig);
}
