#include "gossip/packet_size.h"
#include "tests/net/pair.h"

TestSuite(transport, .init = pair_open, .timeout = 120);

enum {
    BULK = PACKET_DATAGRAM_MAX + 1
};

Test(transport, packets_take_the_lane_that_fits_and_streams_close_when_idle)
{
    station_send_packet(&a, &b.address, PACKET_DATAGRAM_MAX);
    RIG_UNTIL(&rig, b.packets == 1);
    cr_assert_eq(station_metric(&a, "covey_connections"), 0);
    const size_t idle_bytes = b.counter.live_bytes;

    station_send_packet(&a, &b.address, STATION_MESSAGE_BYTES);
    RIG_UNTIL(&rig, b.packets == 2);
    cr_assert_eq(b.packet_size, STATION_MESSAGE_BYTES);
    cr_assert(address_equal(&b.packet_from, &a.address));
    station_send_packet(&b, &a.address, BULK);
    RIG_UNTIL(&rig, a.packets == 1);
    cr_assert_eq(station_metric(&a, "covey_connections_opened_total"), 1);

    RIG_UNTIL(&rig, b.counter.live_bytes <= idle_bytes);
    RIG_UNTIL(&rig, station_metric(&a, "covey_connections") == 0);
    cr_assert_eq(a.opened + b.opened + a.closed + b.closed, 0);
    pair_close();
}

Test(transport, records_arrive_whole_aligned_and_in_order)
{
    station_connect(&a, &b.address, &b);
    cr_assert(address_equal(link_peer_address(b.link), &a.address));
    cr_assert(link_peer_system(b.link) == a.system && link_peer_system(a.link) == b.system);
    for (size_t size = 0; size < STATION_MESSAGE_BYTES; size += 1 + size / 3)
        cr_assert(station_send(&a, size) && station_send(&b, size));
    cr_assert(station_send(&a, STATION_MESSAGE_BYTES + LINK_RECORD_SLACK));
    RIG_UNTIL(&rig, b.records == a.sent && a.records == b.sent);
    RIG_UNTIL(&rig, transport_is_flushed(a.transport));
    RIG_UNTIL(&rig, a.counter.live_bytes < 16384 && b.counter.live_bytes < 16384);
    pair_close();
}

Test(transport, an_oversized_record_ends_the_link_and_says_why)
{
    station_connect(&a, &b.address, &b);
    station_send(&a, STATION_MESSAGE_BYTES + LINK_RECORD_SLACK + 1);
    RIG_UNTIL(&rig, b.closed == 1 && a.closed == 1);
    cr_assert_not_null(strstr(b.cause, "limit on message size"));
    cr_assert_lt(b.counter.peak_bytes, 65536);
    pair_close();
}

static void fill_link(struct station *station)
{
    while (link_has_room(station->link))
        station_send(station, 10000);
}

Test(transport, a_full_link_says_when_it_has_room_and_its_memory_is_bounded)
{
    station_connect(&a, &b.address, &b);
    for (unsigned round = 1; round <= 5; round++) {
        fill_link(&a);
        cr_assert_not(transport_is_flushed(a.transport));
        RIG_UNTIL(&rig, a.drained == round);
    }
    RIG_UNTIL(&rig, b.records == a.sent);
    cr_assert_lt(a.counter.peak_bytes, 5 * (size_t)STATION_LINK_BYTES);
    pair_close();
}

Test(transport, closing_delivers_what_was_sent_even_while_the_peer_talks)
{
    station_connect(&a, &b.address, &b);
    fill_link(&a);
    link_close(a.link);
    RIG_UNTIL(&rig, b.link == NULL || !station_send(&b, 1));
    cr_assert_eq(b.records, a.sent);
    RIG_UNTIL(&rig, station_metric(&a, "covey_connections") == 0);
    cr_assert_eq(a.closed + a.records, 0);
    cr_assert_eq(station_metric(&b, "covey_connections_broken_total"), 0);
    pair_close();
}

Test(transport, a_crashed_peer_ends_the_link_with_no_signal_and_a_new_dial_fails)
{
    station_connect(&a, &b.address, &b);
    station_stop(&b);
    RIG_UNTIL(&rig, a.link == NULL || !station_send(&a, 100000));
    transport_dial(a.transport, &b.address);
    RIG_UNTIL(&rig, a.closed == 2);
    cr_assert_str_eq(a.cause, "connection refused");
    station_start(&b, &rig, KEY_A);
    station_connect(&a, &b.address, &b);
    pair_close();
}

Test(transport, mail_is_not_given_to_another_node_than_the_one_dialled)
{
    transport_dial(a.transport, &to_b.address);
    RIG_UNTIL(&rig, a.closed == 1);
    cr_assert_str_eq(a.cause, "another node answered at that address");
    cr_assert_eq(a.opened + b.opened, 0);
    pair_close();
}

Test(transport, a_dead_path_is_noticed_once_data_waits_on_it)
{
    pair_advertise_relay();
    station_connect(&a, &to_b.address, &b);
    station_send(&a, 10);
    RIG_UNTIL(&rig, b.records == 1);
    rig_run_for(&rig, STATION_LEASE_MS);
    const uint64_t sent = station_metric(&b, "covey_stream_bytes_sent_total");
    rig_run_for(&rig, 6 * STATION_LEASE_MS);
    cr_assert_eq(station_metric(&b, "covey_stream_bytes_sent_total"), sent, "it was not idle");
    cr_assert_eq(a.closed, 0);

    to_b.blocks_tcp = true;
    station_send(&a, 10);
    RIG_UNTIL(&rig, a.closed == 1);
    cr_assert_str_eq(a.cause, "no answer in time");
    pair_close();
}

Test(transport, blocked_tcp_is_named_and_packets_flow_again_when_it_heals)
{
    to_b.blocks_tcp = true;
    transport_dial(a.transport, &to_b.address);
    RIG_UNTIL(&rig, a.closed == 1);
    RIG_UNTIL(&rig, (transport_identify(a.transport, &to_b.address), rig_run_for(&rig, 20),
                     station_says(&a, "TCP to 127.0.0.1")));
    to_b.blocks_tcp = false;
    SEND_UNTIL(&to_b.address, BULK, b.packets > 0);
    cr_assert_not(station_says(&a, "TCP"));
    pair_close();
}

Test(transport, blocked_udp_is_named_until_it_heals)
{
    SEND_UNTIL(&to_b.address, 1, b.packets > 0);
    to_b.blocks_udp = true;
    SEND_UNTIL(&to_b.address, 1, station_says(&a, "UDP is blocked"));
    to_b.blocks_udp = false;
    SEND_UNTIL(&to_b.address, 1, !station_says(&a, "127.0.0.1"));
    pair_close();
}

Test(transport, a_node_that_is_down_is_not_blamed_on_a_firewall_or_a_key)
{
    station_stop(&b);
    SEND_UNTIL(&b.address, 1, station_says(&a, "answers neither UDP nor TCP (connection refused)"));
    station_start(&b, &rig, KEY_A);
    SEND_UNTIL(&b.address, 1, b.packets > 0);
    cr_assert_not(station_says(&a, "127.0.0.1"));
    pair_close();
}

Test(transport, a_link_outlives_a_rotation_but_not_the_last_shared_key)
{
    static const char *const stages[] = {KEY_A "\n" KEY_B, KEY_B "\n" KEY_A, KEY_B};
    station_connect(&a, &b.address, &b);
    for (size_t i = 0; i < 2 * COUNT_OF(stages); i++) {
        station_set_keys(i % 2 == 0 ? &a : &b, stages[i / 2]);
        station_send(&a, 10);
        station_send(&b, 10);
        RIG_UNTIL(&rig, a.records == b.sent && b.records == a.sent);
    }
    station_set_keys(&b, KEY_C);
    station_send(&a, 10);
    RIG_UNTIL(&rig, a.closed == 1 && b.closed == 1);
    cr_assert_eq(b.records, a.sent - 1);
    cr_assert_not_null(strstr(b.cause, "no longer share a key"));
    pair_close();
}

Test(transport, a_peer_with_only_the_old_key_can_be_dialled_during_the_overlap)
{
    station_set_keys(&b, KEY_B "\n" KEY_A);
    SEND_UNTIL(&b.address, 1, b.packets > 0);
    station_connect(&b, &a.address, &a);
    station_connect(&a, &b.address, &b);
    pair_close();
}

static bool link_works(void)
{
    const unsigned closed = a.closed;
    const unsigned records = b.records;
    if (transport_dial(a.transport, &b.address) == NULL)
        return false;
    RIG_UNTIL(&rig, a.link != NULL || a.closed > closed);
    a.sent = b.records;
    if (a.link != NULL && station_send(&a, 10000))
        RIG_UNTIL(&rig, b.records > records || a.closed > closed);
    if (a.link != NULL)
        link_close(a.link);
    a.link = NULL;
    return b.records > records;
}

Test(transport, each_allocation_of_a_link_may_fail)
{
    struct counting_heap *const heaps[] = {&a.counter, &b.counter};
    for (size_t side = 0; side < COUNT_OF(heaps); side++) {
        for (size_t nth = 1; heaps[side]->failures == nth - 1; nth++) {
            heaps[side]->fail_request = heaps[side]->requests + nth;
            link_works();
            heaps[side]->fail_request = 0;
            cr_assert(link_works());
        }
        cr_assert_gt(heaps[side]->failures, 3);
    }
    pair_close();
}
