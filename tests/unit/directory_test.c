/* Directories wired straight to each other, with no transport and no actors. The simulator does the
 * hard cases; this runs the whole protocol wherever the unit tests run, 32-bit ARM included. */
#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

#include "lib/names/directory.h"

enum {
    PEERS = 5
};

TestSuite(directory, .timeout = 120);

struct peer {
    struct directory *directory;
    struct address address;
    bool is_storing;
    int instances;
    uint64_t token;
};

static struct {
    struct heap heap;
    struct peer peers[PEERS];
    struct writer in_flight;
    uint64_t now;
    unsigned outcomes[COVEY_IO_ERROR + 1];
} net;

static void on_send(void *context, const struct address *to, struct bytes packet)
{
    write_address(&net.in_flight, &((struct peer *)context)->address);
    write_varint(&net.in_flight, to->port - 1U);
    write_blob(&net.in_flight, packet);
}

static void on_store(void *context, struct bytes contents)
{
    (void)contents;
    ((struct peer *)context)->is_storing = true;
}

static bool has_class(void *context, struct bytes class_name)
{
    (void)context;
    return class_name.size > 0;
}

static void on_build(void *context, struct tenure *tenure, const struct build_order *order)
{
    struct peer *peer = context;
    peer->instances++;
    peer->token = order->token;
    tenure_built(tenure);
}

static void on_halt(void *context, struct tenure *tenure, enum halt_reason reason)
{
    (void)reason;
    ((struct peer *)context)->instances--;
    tenure_halted(tenure, FATE_REBUILD);
}

static void ignore_tenure(void *context, struct tenure *tenure)
{
    (void)context;
    (void)tenure;
}

static void ignore_name(void *context, struct name_id id)
{
    (void)context;
    (void)id;
}

static void ignore_view(void *context)
{
    (void)context;
}

static void ignore_event(void *context, const covey_event *event)
{
    (void)context;
    (void)event;
}

static void count_outcome(void *context, covey_status status, const char *message,
                          const struct address *node)
{
    (void)context;
    (void)message;
    (void)node;
    net.outcomes[status]++;
}

static void deliver(void)
{
    struct writer batch = net.in_flight;
    net.in_flight = (struct writer){.heap = &net.heap};
    for (struct reader reader = reader_of(writer_bytes(&batch)); reader.left > 0;) {
        const struct address from = read_address(&reader);
        struct directory *to = net.peers[read_varint(&reader)].directory;
        const struct bytes packet = read_blob(&reader, SIZE_MAX);
        if (to != NULL && !directory_receive(to, net.now, &from, packet))
            cr_assert_fail("a peer sent a malformed packet");
    }
    writer_free(&batch);
}

static void run_for(uint64_t duration)
{
    for (const uint64_t end = net.now + duration; net.now < end;) {
        uint64_t next = end;
        deliver();
        for (struct peer *peer = net.peers; peer < net.peers + PEERS; peer++) {
            if (peer->directory == NULL)
                continue;
            if (peer->is_storing)
                directory_stored(peer->directory, true);
            peer->is_storing = false;
            next = min_u64(next, directory_step(peer->directory, net.now));
            next = peer->is_storing ? 0 : next;
        }
        net.now = max_u64(net.in_flight.size > 0 ? 0 : next, net.now + 100 * MICROSECOND);
    }
}

static void open_peer(size_t index)
{
    struct peer *peer = &net.peers[index];
    peer->address = (struct address){.ip = {10}, .port = (uint16_t)(index + 1)};
    const struct directory_options options = {
        .heap = &net.heap,
        .actors = {has_class, on_build, on_halt, ignore_tenure, ignore_tenure, NULL, ignore_tenure,
                   ignore_name, ignore_view, ignore_event, peer},
        .world = {on_send, on_store, peer},
        .system = (uint64_t)(PEERS - index) << 16,
        .random_seed = index,
        .now = net.now,
        .address = peer->address,
        .roles = "",
        .lease_ms = 2000,
        .max_members = 64,
        .max_names = 10000,
        .max_calls = 10000,
        .chunk_bytes = 4096};
    struct error error;
    cr_assert_eq(directory_open(&options, &peer->directory, &error), COVEY_OK);
    directory_set_seeds(peer->directory, &net.peers[0].address, 1, true);
}

static void form(void)
{
    net.heap = heap_system();
    net.in_flight.heap = &net.heap;
    net.now = SECOND;
    for (size_t i = 0; i < PEERS; i++)
        open_peer(i);
    run_for(5 * SECOND);
    for (size_t i = 0; i < PEERS; i++) {
        covey_health health;
        directory_health(net.peers[i].directory, &health);
        cr_assert(health.quorum && health.witness_count == PEERS, "%u witnesses; %s",
                  health.witness_count, health.problems);
        cr_assert_str_eq(health.coordinator, "10.0.0.0:1");
        cr_assert_eq(health.spare_failures, 2);
    }
}

static void crash(struct peer *peer)
{
    if (peer->directory != NULL)
        directory_close(peer->directory);
    peer->directory = NULL;
    peer->instances = 0;
}

static void dissolve(void)
{
    for (size_t i = 0; i < PEERS; i++)
        crash(&net.peers[i]);
    writer_free(&net.in_flight);
}

static void spawn(size_t from, unsigned number, covey_strategy strategy, bool is_singleton)
{
    char name[16];
    const struct bytes bytes = {(uint8_t *)name,
                                (size_t)snprintf(name, sizeof name, "n%u", number)};
    const struct recipe recipe = {
        .class_name = bytes, .singleton = is_singleton, .relocatable = true};
    const struct directory_call call = {net.now + 5 * SECOND, count_outcome, NULL};
    struct error error;
    cr_assert_eq(
        directory_spawn(net.peers[from].directory, bytes, &recipe, strategy, &call, &error),
        COVEY_OK);
}

static int instances(void)
{
    int total = 0;
    for (size_t i = 0; i < PEERS; i++)
        total += net.peers[i].instances;
    return total;
}

Test(directory, each_race_has_one_winner_and_one_instance, .init = form, .fini = dissolve)
{
    for (unsigned number = 0; number < 200; number++) {
        for (size_t i = 0; i < PEERS; i++)
            spawn(i, number, COVEY_LOCAL, false);
        run_for(20 * MILLISECOND);
        cr_assert_eq(net.outcomes[COVEY_OK], number + 1);
        cr_assert_eq(net.outcomes[COVEY_ALREADY_EXISTS], (number + 1) * (PEERS - 1));
    }
    cr_assert_eq(instances(), 200);
}

Test(directory, a_crash_moves_every_actor_within_three_seconds, .init = form, .fini = dissolve)
{
    for (unsigned number = 0; number < 1000; number++)
        spawn(1, number, COVEY_ROUND_ROBIN, false);
    run_for(SECOND);
    cr_assert_eq(net.peers[0].instances, 200);
    crash(&net.peers[0]);
    run_for(3 * SECOND);
    for (size_t i = 1; i < PEERS; i++)
        cr_assert_eq(net.peers[i].instances, 250);
}

Test(directory, a_leaver_hands_its_singleton_on_at_once, .init = form, .fini = dissolve)
{
    for (size_t i = 0; i < PEERS; i++)
        spawn(i, 0, COVEY_ROUND_ROBIN, true);
    run_for(100 * MILLISECOND);
    cr_assert_eq(net.outcomes[COVEY_OK], PEERS);
    cr_assert(instances() == 1 && net.peers[0].instances == 1);

    directory_leave(net.peers[0].directory);
    for (int ms = 0; ms < 3000 && net.peers[0].instances == 1; ms++)
        run_for(MILLISECOND);
    run_for(5 * MILLISECOND);
    cr_assert(instances() == 1 && net.peers[0].instances == 0);
    for (size_t i = 1; i < PEERS; i++)
        cr_assert(net.peers[i].instances == 0 || net.peers[i].token > net.peers[0].token);
}
