/* Parties without the key, against nodes that the tests start on loopback. */
#include <errno.h>
#include <unistd.h>

#include "gossip/frames/handshake.h"
#include "lib/net/endpoint.h"
#include "tests/net/pair.h"

TestSuite(strangers, .timeout = 120);

enum {
    CROWD = 400
};

/* It starts as a sealed frame does, so it costs a full attempt to open it. */
static void send_junk(int fd, enum seal_kind kind, size_t size)
{
    uint8_t junk[2000];
    randombytes_buf(junk, size);
    junk[0] = (uint8_t)kind;
    send(fd, junk, size, MSG_NOSIGNAL);
}

/* Whether the node has hung up. It must not have said a word. */
static bool was_hung_up_on(int fd)
{
    uint8_t byte = 0;
    const ssize_t size = recv(fd, &byte, 1, MSG_DONTWAIT);
    if (size > 0)
        cr_assert_fail("a stranger got a reply");
    return size == 0 || errno != EAGAIN;
}

Test(strangers, junk_is_counted_by_cause_and_gets_no_reply, .init = pair_open)
{
    const int udp = socket_to(&b.address, SOCK_DGRAM);
    const int tcp = socket_to(&b.address, SOCK_STREAM);
    static const size_t bad_sizes[] = {0, 1, SEAL_OVERHEAD - 1, 1101, 2000};
    for (size_t i = 0; i < COUNT_OF(bad_sizes); i++)
        send_junk(udp, SEALED_PACKET, bad_sizes[i]);
    send_junk(udp, SEALED_DIAL, 100);
    send_junk(udp, SEALED_PACKET, 100);
    send_junk(udp, SEALED_GREETING, 100);
    send_junk(tcp, SEALED_DIAL, HELLO_SIZE);
    RIG_UNTIL(&rig, station_metric(&b, "covey_frames_unopenable_total") == 3);
    RIG_UNTIL(&rig, was_hung_up_on(tcp));
    cr_assert_eq(station_metric(&b, "covey_frames_malformed_total"), COUNT_OF(bad_sizes) + 1);
    cr_assert_eq(station_metric(&b, "covey_datagrams_sent_total"), 0);
    cr_assert(station_says(&b, "frames from 127.0.0.1"));
    close(udp);
    close(tcp);
    pair_close();
}

Test(strangers, a_handshake_cannot_be_kept_open_a_byte_at_a_time, .init = pair_open)
{
    const int fd = socket_to(&b.address, SOCK_STREAM);
    size_t dripped = 0;
    for (; !was_hung_up_on(fd); dripped++) {
        send_junk(fd, SEALED_DIAL, 1);
        rig_run_for(&rig, STATION_LEASE_MS / 5);
    }
    cr_assert_lt(dripped, HELLO_SIZE / 2);
    close(fd);
    pair_close();
}

Test(strangers, a_recorded_stream_opens_nothing_even_after_a_restart, .init = pair_open)
{
    pair_advertise_relay();
    station_connect(&a, &to_b.address, &b);
    station_send(&a, 100);
    RIG_UNTIL(&rig, b.records == 1);
    for (int run = 0; run < 2; run++) {
        const int fd = socket_to(&b.address, SOCK_STREAM);
        send(fd, to_b.recording, to_b.recorded, MSG_NOSIGNAL);
        RIG_UNTIL(&rig, station_metric(&b, "covey_frames_replayed_total") == 1);
        cr_assert_eq(b.opened + b.records, run == 0 ? 2 : 0);
        close(fd);
        station_stop(&b);
        station_start(&b, &rig, KEY_A);
    }
    pair_close();
}

/* Half of them say nothing, and half repeat a recorded hello. */
Test(strangers, half_open_connections_cost_bounded_memory_and_lock_nobody_out, .init = pair_open)
{
    pair_advertise_relay();
    station_connect(&a, &to_b.address, &b);
    int crowd[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        crowd[i] = socket_to(&b.address, SOCK_STREAM);
        if (i % 2 == 1)
            send(crowd[i], to_b.recording, HELLO_SIZE, MSG_NOSIGNAL);
        if (i % 16 == 0)
            rig_step(&rig);
        if (i % 100 == 99)
            station_connect(&a, &to_b.address, &b);
    }
    RIG_UNTIL(&rig, station_metric(&b, "covey_connections_refused_total") == CROWD);
    cr_assert_neq(station_metric(&b, "covey_frames_replayed_total"), 0);
    cr_assert_lt(b.counter.peak_bytes, (size_t)256 * 1024);
    cr_assert_eq(a.closed + b.closed, 0);
    for (size_t i = 0; i < CROWD; i++)
        close(crowd[i]);
    pair_close();
}

Test(strangers, a_flood_costs_no_lease_and_bounded_memory)
{
    rig_open(&rig, NULL, 0);
    rig_form(&rig, 3);
    struct rig_node *victim = &rig.nodes[0];
    struct endpoint target;
    struct error error;
    cr_assert_eq(endpoint_parse_ip(&target, victim->address, "", &error), COVEY_OK);
    const size_t quiet_bytes = victim->heap.peak_bytes;
    const int udp = socket_to(&target.address, SOCK_DGRAM);
    int crowd[CROWD];
    size_t rounds = 0;
    for (const uint64_t end = rig_now_ms() + 5000; rig_now_ms() < end || rounds < CROWD; rounds++) {
        for (size_t i = 0; i < 64; i++)
            send_junk(udp, SEALED_PACKET, 40 + 16 * i);
        if (rounds < CROWD)
            crowd[rounds] = socket_to(&target.address, SOCK_STREAM);
        rig_step(&rig);
    }
    cr_assert_gt(node_metric(victim, "covey_frames_unopenable_total"), 32 * rounds);
    cr_assert_lt(victim->heap.peak_bytes, quiet_bytes + (size_t)512 * 1024);
    for (size_t i = 0; i < rig.count; i++)
        cr_assert_eq(rig_count_events(&rig.nodes[i], COVEY_EVENT_QUORUM_LOST, NULL), 0);
    close(udp);
    for (size_t i = 0; i < CROWD; i++)
        close(crowd[i]);
    rig_close(&rig);
}
