/* The mesh fails any test in which a packet arrives twice. */
#include "base/random.h"
#include "gossip/frames/window.h"
#include "tests/net/keys.h"
#include "tests/net/mesh.h"

TestSuite(channels, .init = mesh_open, .fini = mesh_close, .timeout = 120);

static struct mesh_node *const a = &mesh.nodes[0];
static struct mesh_node *const b = &mesh.nodes[1];
static struct mesh_node *const c = &mesh.nodes[2];
static struct mesh_node *const d = &mesh.nodes[3];
static const struct address elsewhere = {.ip = {192, 0, 2, 1}, .port = 1};

static void converse(uint32_t number)
{
    cr_assert(mesh_reaches(a, &b->address, number));
    cr_assert(mesh_reaches(b, &a->address, number + 1));
}

Test(channels, three_greetings_set_up_both_ways_and_idleness_costs_nothing)
{
    converse(0);
    cr_assert_eq(mesh.sent, 3 + 2);
    cr_assert_eq(mesh.log[4].size, sizeof(uint32_t) + SEAL_OVERHEAD);
    cr_assert(address_equal(&b->last_from, &a->address));
    mesh_wait(100 * MESH_LEASE);
    converse(2);
    cr_assert_eq(mesh.sent, 3 + 4);
}

Test(channels, idle_channels_are_forgotten_without_losing_a_packet)
{
    converse(0);
    const size_t busy = mesh.counter.live_bytes;
    for (uint32_t leases = 100; leases <= 700; leases += 100) {
        converse(leases);
        mesh_wait(leases * MESH_LEASE);
    }
    cr_assert_lt(mesh.counter.live_bytes, busy);
    cr_assert_eq(channels_deadline(a->channels), NEVER);
}

Test(channels, a_recording_gets_no_reply_while_its_channel_lives)
{
    converse(0);
    const size_t recorded = mesh.sent;
    for (size_t i = 0; i < recorded; i++)
        mesh_route(&mesh.log[i]);
    cr_assert_eq(a->verdicts[FRAME_REPLAYED] + b->verdicts[FRAME_REPLAYED], recorded);
    cr_assert_eq(mesh.sent, recorded);
}

Test(channels, a_recording_changes_nothing_after_restarts_or_at_another_node)
{
    for (uint32_t round = 0; round < 6; round++) {
        mesh_restart(round % 2 == 0 ? a : b);
        mesh_reaches(a, &b->address, 10 * round);
        converse(10 * round + 1);
        const size_t recorded = mesh.sent;
        for (size_t i = 0; i < recorded; i++) {
            if (address_equal(&mesh.log[i].to, &c->address))
                continue;
            mesh_route(&mesh.log[i]);
            mesh_hand(c, &mesh.log[i]);
            mesh_carry();
        }
        converse(10 * round + 3);
    }
    cr_assert_eq(c->deliveries, 0);
}

Test(channels, copies_shown_to_a_nearer_node_do_not_divert_a_channel)
{
    for (uint32_t number = 0; number < 100; number++) {
        mesh_send(a, &b->address, number);
        while (mesh.carried < mesh.sent) {
            const struct datagram *datagram = &mesh.log[mesh.carried++];
            const size_t reply = mesh.sent;
            if (address_equal(&datagram->to, &b->address))
                mesh_hand(c, datagram);
            if (mesh.sent > reply)
                mesh_route(&mesh.log[reply]);
            mesh_route(datagram);
        }
    }
    cr_assert_eq(b->deliveries, 99);
}

Test(channels, an_address_can_become_an_alias_of_another_node)
{
    converse(0);
    c->source = b->address;
    b->address = elsewhere;
    b->source = elsewhere;
    for (uint32_t number = 2; number < 20; number++) {
        mesh_reaches(a, &c->source, number);
        mesh_wait(MESH_LEASE / 4);
    }
    cr_assert(mesh_reaches(a, &c->source, 20));
}

Test(channels, any_greeting_after_a_restart_may_be_lost_when_sources_cannot_be_answered)
{
    a->source = elsewhere;
    for (uint32_t lost = 0; lost < 3; lost++) {
        mesh_restart(b);
        const size_t victim = mesh.sent + lost;
        for (uint32_t round = 0; round < 4; round++) {
            const uint32_t number = 10 * lost + 2 * round;
            mesh_send(b, &a->address, number);
            if (round > 0)
                mesh_send(a, &b->address, number + 1);
            for (; mesh.carried < mesh.sent; mesh.carried++) {
                if (mesh.carried != victim &&
                    !address_equal(&mesh.log[mesh.carried].to, &elsewhere))
                    mesh_route(&mesh.log[mesh.carried]);
            }
            mesh_wait(MESH_LEASE / 10);
        }
        cr_assert_eq(mesh.times_delivered[10 * lost + 7], 1, "after losing greeting %u", lost);
    }
}

Test(channels, a_restarted_receiver_is_back_after_one_round_trip)
{
    converse(0);
    mesh_restart(b);
    const size_t before = mesh.sent;
    cr_assert_not(mesh_reaches(a, &b->address, 2));
    cr_assert(mesh_reaches(a, &b->address, 3));
    cr_assert_eq(mesh.sent, before + 3);
    cr_assert_eq(b->verdicts[FRAME_STALE], 1);
    cr_assert(address_equal(&b->last_from, &a->address));
}

Test(channels, a_restarted_sender_gets_its_first_reply)
{
    converse(0);
    mesh_restart(a);
    converse(2);
}

Test(channels, an_evicted_sender_is_back_after_one_round_trip_and_cannot_be_replayed)
{
    mesh.max_channels = 2;
    mesh_restart(b);
    cr_assert(mesh_reaches(a, &b->address, 0));
    const struct datagram recording = mesh.log[mesh.sent - 1];
    cr_assert(mesh_reaches(c, &b->address, 1));
    cr_assert(mesh_reaches(d, &b->address, 2));
    cr_assert_eq(mesh_hand(b, &recording), FRAME_STALE);
    cr_assert_eq(mesh_hand(b, &recording), FRAME_REPLAYED);
    mesh_reaches(a, &b->address, 3);
    cr_assert(mesh_reaches(a, &b->address, 4));
}

Test(channels, packets_are_from_the_advertised_address_whatever_their_source)
{
    a->source = elsewhere;
    converse(0);
    cr_assert(address_equal(&b->last_from, &a->address));
    mesh_restart(b);
    b->last_from = elsewhere;
    cr_assert_not(mesh_reaches(a, &b->address, 2));
    cr_assert(mesh_reaches(a, &b->address, 3));
    cr_assert(address_equal(&b->last_from, &a->address));
}

Test(channels, an_alias_and_the_real_address_work_side_by_side)
{
    b->source = elsewhere;
    for (uint32_t i = 0; i < 10; i += 2) {
        cr_assert(mesh_reaches(a, &elsewhere, i));
        cr_assert(mesh_reaches(a, &b->address, i + 1));
    }
    cr_assert(address_equal(&a->last_actual, &b->address));
}

Test(channels, a_node_recognises_an_alias_of_itself)
{
    a->source = elsewhere;
    cr_assert_not(mesh_reaches(a, &elsewhere, 0));
    cr_assert(address_equal(&a->last_actual, &a->address));
}

Test(channels, another_key_or_cluster_name_gets_no_reply_and_costs_no_memory)
{
    mesh_set_keys(c, ring_of(KEY_B));
    mesh_set_keys(d, ring_in("other", KEY_A));
    mesh_send(c, &a->address, 0);
    mesh_send(d, &a->address, 1);
    const size_t requests = mesh.counter.requests;
    mesh_carry();
    cr_assert_eq(mesh.sent, 2);
    cr_assert_eq(a->verdicts[FRAME_UNOPENABLE], 2);
    cr_assert_eq(mesh.counter.requests, requests);
    mesh_wait(MESH_LEASE);
    cr_assert_eq(c->silences, 1);
}

Test(channels, every_truncation_and_flipped_bit_is_dropped)
{
    converse(0);
    mesh_send(a, &b->address, 2);
    const struct datagram whole = mesh.log[mesh.carried++];
    for (size_t bit = 0; bit < whole.size * 8; bit++) {
        struct datagram damaged = whole;
        damaged.data[bit / 8] ^= (uint8_t)(1U << bit % 8);
        mesh_hand(b, &damaged);
        damaged = whole;
        damaged.size = bit / 8;
        mesh_hand(b, &damaged);
    }
    cr_assert_eq(b->verdicts[FRAME_MALFORMED] + b->verdicts[FRAME_UNOPENABLE], whole.size * 16);
    cr_assert_eq(mesh_hand(b, &whole), FRAME_ACCEPTED);
}

Test(channels, a_key_rotates_one_node_at_a_time_without_loss)
{
    static const char *const stages[] = {KEY_A "\n" KEY_B, KEY_B "\n" KEY_A, KEY_B};
    converse(0);
    const struct datagram under_old_key = mesh.log[mesh.sent - 1];
    for (uint32_t i = 0; i < 2 * COUNT_OF(stages); i++) {
        mesh_set_keys(i % 2 == 0 ? a : b, ring_of(stages[i / 2]));
        converse(2 + 2 * i);
    }
    cr_assert_eq(mesh_hand(a, &under_old_key), FRAME_UNOPENABLE);
}

Test(channels, a_node_that_missed_the_new_key_is_answered_until_the_old_one_retires)
{
    mesh_set_keys(b, ring_of(KEY_B "\n" KEY_A));
    converse(0);
    mesh_set_keys(b, ring_of(KEY_B));
    cr_assert_not(mesh_reaches(a, &b->address, 2));
    cr_assert_not(mesh_reaches(b, &a->address, 3));
}

Test(channels, a_peer_that_never_replies_is_silent_only_if_it_ignores_greetings)
{
    for (uint32_t i = 0; i < 40; i++) {
        cr_assert(mesh_reaches(a, &b->address, i));
        mesh_wait(MESH_LEASE / 4);
    }
    cr_assert_eq(a->silences, 0);
    for (uint32_t i = 40; i < 56; i++) {
        mesh_send(a, &b->address, i);
        mesh_wait(MESH_LEASE / 4);
    }
    cr_assert_neq(a->silences, 0);
}

Test(channels, held_packets_are_bounded_in_size_and_time)
{
    uint32_t held = 0;
    while (mesh_send(a, &b->address, held))
        held++;
    cr_assert(held > 100 && held <= 1000 / sizeof held);
    mesh_wait(MESH_LEASE);
    mesh.carried = mesh.sent;
    cr_assert(mesh_reaches(a, &b->address, 1000));
    cr_assert_eq(b->deliveries, 1);
}

Test(channels, each_allocation_may_fail)
{
    for (uint32_t nth = 1; nth < 12; nth++) {
        mesh_restart(a);
        mesh_restart(b);
        mesh.counter.fail_request = mesh.counter.requests + nth;
        mesh_reaches(a, &b->address, 10 * nth);
        mesh.counter.fail_request = 0;
        mesh_wait(MESH_LEASE);
        mesh_carry();
        converse(10 * nth + 1);
    }
    cr_assert_gt(mesh.counter.failures, 6);
}

static void make_mischief(struct random *random, uint32_t number)
{
    struct mesh_node *node = &mesh.nodes[random_below(random, MESH_NODES)];
    struct mesh_node *other = &mesh.nodes[random_below(random, MESH_NODES)];
    mesh_send(node, &other->address, number);
    if (random_below(random, 100) == 0)
        mesh_restart(other);
    for (int i = 0; i < 3; i++) {
        const size_t recent = (size_t)random_below(random, min_u64(mesh.sent, 8));
        mesh_route(&mesh.log[mesh.sent - 1 - recent]);
    }
    mesh_hand(other, &mesh.log[random_below(random, mesh.sent)]);
    mesh_wait(random_below(random, MESH_LEASE / 50));
}

Test(channels, loss_repeats_reordering_and_restarts_leave_no_lasting_harm)
{
    struct random random = {1};
    d->source = elsewhere;
    for (uint32_t number = 0; number < MESH_NUMBERS - 32;) {
        for (int i = 0; i < 200 && number < MESH_NUMBERS - 32; i++)
            make_mischief(&random, number++);
        mesh_wait(MESH_LEASE);
        mesh.carried = mesh.sent;
        for (size_t i = 1; i < MESH_NODES; i++) {
            mesh_reaches(&mesh.nodes[i], &a->address, number++);
            cr_assert(mesh_reaches(&mesh.nodes[i], &a->address, number++), "at %u", number);
            cr_assert(address_equal(&a->last_from, &mesh.nodes[i].address));
        }
    }
}

Test(channels, the_window_admits_each_recent_number_exactly_once)
{
    static bool seen[1 << 16];
    struct random random = {2};
    struct window window = {0};
    uint32_t highest = 0;
    for (uint32_t base = 0; base < COUNT_OF(seen) - 1000; base++) {
        const uint32_t spread = random_below(&random, 500) == 0 ? 1000 : 300;
        const uint32_t serial = base + (uint32_t)random_below(&random, spread);
        const bool admitted = window_admit(&window, serial);
        if (seen[serial] ? admitted : !admitted && serial + WINDOW_REACH >= highest)
            cr_assert_fail("%u with %u the highest", serial, highest);
        seen[serial] |= admitted;
        highest = (uint32_t)max_u64(highest, serial);
    }
    cr_assert(window_admit(&window, UINT32_MAX));
    cr_assert_not(window_admit(&window, highest + 1));
}
