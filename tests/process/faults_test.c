/* A ticker singleton under partitions, loss and pauses, on real sockets in network namespaces. */
#include <inttypes.h>
#include <string.h>

#include "tests/process/network.h"
#include "tests/process/timeline.h"

TestSuite(faults, .init = site_open, .fini = site_close, .timeout = TEST_TIMEOUT_S);

enum {
    LEASE_MS = 2000
};

static struct device *start_ticker(int count)
{
    network_build(count);
    site_form(count);
    EXPECT_EXIT(AT(&devices[0], "spawn", "clock", "ticker", "--singleton"), 0, "");
    return timeline_await_reign(0).device;
}

/* After the faults, every node is back and reaches the one instance. */
static void heal_and_check(int count)
{
    network_heal();
    UNTIL(site_settled(count));
    for (int i = 0; i < count; i++)
        device_insist(&devices[i], "clock", "");
    timeline_await_reign(0);
    timeline_check();
}

Test(faults, the_host_is_cut_off_twice)
{
    struct device *host = start_ticker(3);
    for (int round = 0; round < 2; round++) {
        const size_t reigns = timeline_read()->count;
        network_isolate(host);
        struct device *successor = timeline_await_reign(reigns).device;
        cr_expect(successor != host);
        cr_expect(!device_serves(host));
        heal_and_check(3);
        host = successor;
    }
    const uint64_t gap_ms = timeline_check();
    cr_expect(gap_ms <= FAILOVER_MS, "a gap of %" PRIu64 " ms", gap_ms);
}

Test(faults, the_host_is_in_a_minority_of_two)
{
    struct device *host = start_ticker(5);
    struct device *friend = site_other(host);
    for (struct device *each = devices; each < devices + 5; each++) {
        if (each != host && each != friend) {
            network_cut(each, host);
            network_cut(each, friend);
        }
    }
    const struct device *successor = timeline_await_reign(1).device;
    cr_expect(successor != host && successor != friend);
    UNTIL(!device_serves(friend));
    EXPECT_EXIT(AT(friend, "spawn", "other", "echo"), 1, "no_quorum");
    heal_and_check(5);
}

Test(faults, the_host_can_send_but_not_hear)
{
    struct device *host = start_ticker(3);
    network_drop(host, "");
    cr_expect(timeline_await_reign(1).device != host);
    heal_and_check(3);
}

Test(faults, the_host_is_frozen_past_the_failover)
{
    struct device *host = start_ticker(3);
    kill(host->pid, SIGSTOP);
    cr_expect(timeline_await_reign(1).device != host);
    kill(host->pid, SIGCONT);
    heal_and_check(3);
    cr_expect(timeline_read()->count == 2, "the woken node disturbed nobody");
}

Test(faults, every_link_is_cut)
{
    const struct device *host = start_ticker(3);
    for (int i = 0; i < 3; i++)
        network_isolate(&devices[i]);
    for (int i = 0; i < 3; i++)
        UNTIL(!device_serves(&devices[i]));
    clock_sleep_ms(2 * LEASE_MS);
    cr_expect(timeline_read()->count == 1);
    heal_and_check(3);
    cr_expect(timeline_await_reign(1).device == host, "nothing moved");
}

Test(faults, packets_are_lost_and_nodes_pause)
{
    start_ticker(5);
    for (int i = 0; i < 5; i++)
        network_drop(&devices[i], "numgen random mod 100 < 30");
    /* Pauses on either side of the lease's end are where an overlap would be. */
    for (uint32_t pause_ms = 1200; pause_ms <= 2400; pause_ms += 400) {
        const struct device *host = timeline_await_reign(0).device;
        kill(host->pid, SIGSTOP);
        clock_sleep_ms(pause_ms);
        kill(host->pid, SIGCONT);
    }
    heal_and_check(5);
}

Test(faults, keep_serving_runs_two_until_the_network_heals)
{
    char **keep_serving = WORDS("--keep-serving");
    for (int i = 0; i < 3; i++)
        devices[i].extra = keep_serving;
    const struct device *host = start_ticker(3);
    network_isolate(host);
    const struct reign rival = timeline_await_reign(1);
    UNTIL(timeline_read()->reigns[0].last_ns > rival.last_ns);

    network_heal();
    UNTIL(file_has(rival.device->err, "name_conflict"));
    UNTIL(timeline_read()->reigns[0].last_ns > timeline_read()->reigns[1].last_ns + NS_PER_S);
    cr_expect(timeline_read()->count == 2);
}

static void block_only(const char *protocol)
{
    network_build(3);
    site_form(3);
    struct device *blocked = &devices[2];
    struct device *peer = &devices[0];
    EXPECT_EXIT(AT(blocked, "spawn", "e", "echo"), 0, "");
    const pid_t follower = process_start((struct launch){
        WORDS("covey", "events", "--recent", "--control", peer->control), "events", "events", 0});
    UNTIL(file_has("events", "ready"));
    const size_t earlier = strlen(file_text("events"));
    network_drop(blocked, format("meta l4proto %s", protocol));

    if (strcmp(protocol, "tcp") == 0) {
        EXPECT_EXIT(AT(peer, "ask", "e", "hello"), 1, "");
        UNTIL(strstr(device_problems(peer), "TCP") &&
              strstr(device_problems(peer), blocked->address));
        cr_expect_str_eq(device_view_of(peer, blocked), "ready");
    } else {
        UNTIL(strstr(device_problems(blocked), "UDP"));
        EXPECT_EXIT(AT(blocked, "spawn", "f", "echo"), 1, "no_quorum");
        clock_sleep_ms(4 * LEASE_MS);
    }
    cr_expect(device_serves(peer));
    const char *events = file_text("events") + earlier;
    cr_expect(!strstr(events, "node_joined"), "it joins and fails in a cycle:\n%s", events);
    kill(follower, SIGINT);
    process_wait(follower);

    network_heal();
    UNTIL(site_settled(3));
    cr_expect_str_eq(device_insist(peer, "e", "hello"), "hello");
}

Test(faults, only_tcp_is_blocked)
{
    block_only("tcp");
}

Test(faults, only_udp_is_blocked)
{
    block_only("udp");
}
