/* Paths that half work, and links under strain. */
#include <string.h>

#include "tests/sim/scenarios/scenario.h"
#include "tests/sim/world/stream.h"

enum {
    BULK_BYTES = 64 * 1024,
    MEBIBYTE = 1024 * 1024
};

static void blocking_only_tcp_fails_sends_and_is_named(struct sim *sim)
{
    script_form(sim, 3);
    struct node *sender = &sim->nodes[0];
    struct node *peer = &sim->nodes[2];
    struct name *name = script_spawn(peer, "actor", NULL);
    if (world_chance(&sim->world, 50)) /* with a link already open */
        settle_ask(sender, name);
    network_isolate(peer->host, TCP);
    for (uint64_t end = sim->world.now + MINUTE; sim->world.now < end; sim_run_for(sim, LEASE))
        REQUIRE(sim, call_await(call_ask(sender, name, ORDER_NOTHING)) != COVEY_OK);
    REQUIRE(sim, node_complains_of(sender, world_text(&sim->world, "TCP to %s", peer->address)));
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_EVICTED) == 0 && name->starts == 1);
    script_recover(sim);
}

static void blocking_only_udp_evicts_once_and_is_named(struct sim *sim)
{
    script_form(sim, 3);
    struct node *observer = &sim->nodes[0];
    struct node *peer = &sim->nodes[2];
    struct name *name = script_spawn(peer, "actor", &(struct traits){.padding = 4000});
    unsigned joins = observer->events[COVEY_EVENT_NODE_JOINED];
    network_isolate(peer->host, UDP);
    sim_run_for(sim, 2 * MINUTE);
    REQUIRE(sim, !node_serves(peer) && node_complains_of(peer, "UDP is blocked"));
    REQUIRE(sim, node_complains_of(observer, "UDP is blocked"));
    REQUIRE(sim, observer->events[COVEY_EVENT_NODE_JOINED] == joins && name->starts == 2);
    struct name *refused = ledger_name(&sim->ledger, "refused");
    REQUIRE(sim, call_await(call_spawn(peer, refused, NULL)) != COVEY_OK);
    script_recover(sim);
}

static void a_tunnel_drops_large_datagrams_under_the_longest_names(struct sim *sim)
{
    sim_add_nodes(sim, 4, 3);
    sim->world.network.weather.datagram_max = 1150;
    for (size_t i = 0; i < 3; i++)
        node_start(&sim->nodes[i]);
    settle_converge(sim, SETTLING_TIME);
    char prefix[COVEY_NAME_MAX] = "";
    memset(prefix, 'x', COVEY_NAME_MAX - 3);
    const struct traits largest = {.padding = COVEY_ARGS_MAX - sizeof(uint64_t)};
    script_spawn_many(&sim->nodes[0], prefix, 150, &largest);
    prefix[0] = 'y';
    script_spawn_many(&sim->nodes[1], prefix, 1000, NULL);
    script_start_all(sim);
    node_crash(&sim->nodes[0], KILLED);
    settle_converge(sim, SETTLING_TIME);
}

/* Sends until it is refused, and returns how many were accepted. */
static uint64_t flood(struct node *sender, struct name *name)
{
    uint64_t accepted = 0;
    covey_status status = COVEY_OK;
    while ((status = call_tell_bulk(sender, name, BULK_BYTES)) == COVEY_OK)
        REQUIRE(sender->sim, ++accepted * BULK_BYTES < 64 * MEBIBYTE);
    REQUIRE(sender->sim, status == COVEY_MAILBOX_FULL);
    return accepted;
}

static void leases_hold_on_a_saturated_link(struct sim *sim)
{
    script_form(sim, 3);
    sim->world.network.weather.latency = 20 * MILLISECOND;
    struct node *sender = &sim->nodes[0];
    struct name *name = script_spawn(&sim->nodes[1], "sink", NULL);
    uint64_t accepted = 0;
    for (uint64_t end = sim->world.now + 5 * LEASE; sim->world.now < end;) {
        accepted += flood(sender, name);
        sim_run_for(sim, 10 * MILLISECOND);
    }
    script_spawn(sender, "meanwhile", NULL);
    AWAIT(sim, name_instance(name)->handled == accepted, SETTLING_TIME);
    REQUIRE(sim, accepted * BULK_BYTES > 20 * MEBIBYTE);
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_QUORUM_LOST) == 0);
    REQUIRE(sim, sender->host->arena.peak_bytes < 16 * MEBIBYTE);
}

static void a_peer_that_stops_reading_costs_bounded_memory(struct sim *sim)
{
    script_form(sim, 3);
    struct node *sender = &sim->nodes[0];
    struct name *clogged = script_spawn(&sim->nodes[1], "clogged", NULL);
    struct name *healthy = script_spawn(&sim->nodes[2], "healthy", NULL);
    settle_ask(sender, clogged);
    network_block(sender->host, sim->nodes[1].host, TCP);
    for (uint64_t end = sim->world.now + 3 * MINUTE; sim->world.now < end;) {
        flood(sender, clogged);
        struct call *call = call_ask(sender, healthy, ORDER_NOTHING);
        sim_run_for(sim, LEASE / 10);
        REQUIRE(sim, call->has_ended && call->status == COVEY_OK);
    }
    REQUIRE(sim, sim_count_events(sim, COVEY_EVENT_QUORUM_LOST) == 0);
    REQUIRE(sim, sender->host->arena.peak_bytes < 16 * MEBIBYTE);
    REQUIRE(sim, sender->events[COVEY_EVENT_DEAD_LETTER] > 0);
    script_recover(sim);
}

/* The ledger checks order and duplicates. */
static void a_reset_in_a_numbered_stream_is_signalled(struct sim *sim)
{
    enum {
        LETTERS = 2000
    };
    script_form(sim, 3);
    struct node *sender = &sim->nodes[0];
    struct node *receiver = &sim->nodes[1];
    struct name *name = script_spawn(receiver, "sink", NULL);
    const struct instance *sink = name_instance(name);
    size_t reset_at = LETTERS / 4 + world_pick(&sim->world, LETTERS / 2);
    for (size_t i = 0; i < LETTERS; i++) {
        REQUIRE(sim, call_tell(sender, name, ORDER_NOTHING) == COVEY_OK);
        sim_run_for(sim, 30 * MICROSECOND);
        if (i == reset_at)
            streams_reset(world_chance(&sim->world, 50) ? sender->host : receiver->host);
    }
    sim_run_for(sim, 2 * LEASE);
    REQUIRE(sim, sink->handled < LETTERS && sink->handled > LETTERS - 100);
    REQUIRE(sim, sender->events[COVEY_EVENT_MAIL_MAY_BE_LOST] > 0);
}

static void a_graceful_leave_drops_no_mail(struct sim *sim)
{
    script_form(sim, 3);
    struct name *name = script_spawn(sim->nodes, "uplink", &as_singleton);
    const struct instance *first = name_instance(name);
    struct node *sender = script_member(sim, 1 + world_pick(&sim->world, 2));
    uint64_t sent = 0;
    node_leave(first->node);
    for (; first->node->state != NODE_DOWN; sent++) {
        REQUIRE(sim, sent < 100000 && call_tell(sender, name, ORDER_NOTHING) == COVEY_OK);
        sim_run_for(sim, 200 * MICROSECOND);
    }
    settle_converge(sim, SETTLING_TIME);
    AWAIT(sim, first->handled + name_instance(name)->handled == sent, LEASE);
}

const struct scenario link_scenarios[] = {
    SCENARIO(blocking_only_tcp_fails_sends_and_is_named, 10),
    SCENARIO(blocking_only_udp_evicts_once_and_is_named, 10),
    SCENARIO(a_tunnel_drops_large_datagrams_under_the_longest_names, 2),
    SCENARIO(leases_hold_on_a_saturated_link, 2),
    SCENARIO(a_peer_that_stops_reading_costs_bounded_memory, 2),
    SCENARIO(a_reset_in_a_numbered_stream_is_signalled, 30),
    SCENARIO(a_graceful_leave_drops_no_mail, 30),
    {0},
};
