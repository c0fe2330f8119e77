/* lib/io.h on libuv. */
#include <poll.h>

#include "lib/io.h"
#include "tests/support/rig.h"

enum {
    POOL_JOBS = 8 /* twice the pool's default size */
};

static struct rig rig;
static struct counting_heap counter;
static struct heap heap = {counting_heap_resize, &counter};
static struct io *io;

static struct {
    uint64_t next_turn;
    unsigned turns;
    unsigned jobs;
    unsigned stores;
    unsigned lookups;
    unsigned datagrams;
    bool closed;
} seen;

static uint64_t turn(void *context)
{
    (void)context;
    seen.turns++;
    return io_now(io) < seen.next_turn ? seen.next_turn : NEVER;
}

static void open_on(uv_loop_t *loop, uint32_t busy_poll_us)
{
    rig_open(&rig, NULL, 0);
    const struct io_options options = {&heap, loop, busy_poll_us, turn, NULL};
    cr_assert_eq(io_open(&options, &io), 0);
}

static void on_closed(void *context)
{
    (void)context;
    seen.closed = true;
    io_free(io);
}

static void finish_closing(void)
{
    io_run(io);
    cr_assert(seen.closed);
    cr_assert_eq(counter.live_bytes, 0);
    rig_close(&rig);
}

static void close_all(void)
{
    io_close(io, on_closed);
    finish_closing();
}

TestSuite(io, .timeout = 60);

/* As a host with a loop of its own would: a missed wake-up hangs the test. */
static void poll_as_guest(void)
{
    struct pollfd watched = {.fd = io_poll_fd(io), .events = POLLIN};
    poll(&watched, 1, io_poll_timeout_ms(io));
    io_poll(io);
}

static void on_datagram(void *context, const struct address *from, struct bytes datagram)
{
    (void)context;
    (void)from;
    cr_assert_eq(datagram.size, 2);
    seen.datagrams++;
}

static void send_to_self(void)
{
    struct address address = {.ip = {127, 0, 0, 1}};
    cr_assert_eq(io_listen(io, &address, "", &(struct io_listener){.datagram = on_datagram}), 0);
    cr_assert_eq(io_send_datagram(io, &address, bytes_of_text("hi")), 0);
}

static void wake(void *argument)
{
    io_wake(argument);
}

Test(io, a_foreign_loop_sees_every_reason_for_a_turn_and_otherwise_sleeps)
{
    open_on(NULL, 0);
    io_poll(io);
    cr_assert_eq(io_poll_timeout_ms(io), -1);

    send_to_self();
    while (seen.datagrams == 0)
        poll_as_guest();
    cr_assert_eq(seen.turns, 1);

    uv_thread_t thread;
    cr_assert_eq(uv_thread_create(&thread, wake, io), 0);
    while (seen.turns == 1)
        poll_as_guest();
    uv_thread_join(&thread);

    seen.next_turn = io_now(io) + 50 * MILLISECOND;
    io_request_turn(io);
    do
        poll_as_guest();
    while (io_poll_timeout_ms(io) != -1);
    cr_assert_geq(io_now(io), seen.next_turn);
    cr_assert_lt(seen.turns, 10);
    close_all();
}

Test(io, busy_polling_follows_traffic_and_then_stops)
{
    open_on(NULL, 1000000);
    send_to_self();
    const uint64_t start = io_now(io);
    while (seen.datagrams == 0 || io_poll_timeout_ms(io) == 0)
        io_poll(io);
    cr_assert_geq(io_now(io), start + SECOND);
    cr_assert_eq(seen.turns, 1);
    close_all();
}

Test(io, the_coarse_clock_follows_the_precise_one_with_no_turn)
{
    open_on(NULL, 0);
    for (int i = 0; i < 3; i++) {
        const uint64_t before = io_now(io);
        uv_sleep(50);
        const uint64_t coarse = io_now_coarse(io);
        cr_assert(coarse > before && coarse <= io_now(io));
    }
    close_all();
}

static void wait_for_gate(void *gate)
{
    uv_sem_wait(gate);
}

static void on_job_done(void *context)
{
    (void)context;
    seen.jobs++;
}

static void on_stored(void *context, int error)
{
    (void)context;
    cr_assert_eq(error, 0);
    seen.stores++;
}

static void on_resolved(void *context, int error, const struct address *addresses, size_t count)
{
    (void)context;
    cr_assert(error == 0 && count > 0 && addresses[0].port == 7946);
    seen.lookups++;
}

static void expect_state(const char *expected)
{
    struct writer contents = {.heap = &heap};
    bool found = false;
    cr_assert_eq(io_state_open(io, rig.directory, &contents, &found), 0);
    cr_assert_eq(found, expected != NULL);
    if (expected != NULL)
        cr_assert(contents.size == strlen(expected) &&
                  memcmp(contents.data, expected, contents.size) == 0);
    writer_free(&contents);
}

Test(io, a_full_pool_starves_neither_the_state_file_nor_dns_and_closing_waits_for_it)
{
    open_on(&rig.loop, 0);
    expect_state(NULL);
    uv_sem_t gate;
    cr_assert_eq(uv_sem_init(&gate, 0), 0);
    for (int i = 0; i < POOL_JOBS; i++)
        cr_assert_eq(io_work(io, wait_for_gate, on_job_done, &gate), 0);
    cr_assert_eq(io_state_store(io, bytes_of_text("seats"), on_stored, NULL), 0);
    cr_assert_eq(io_resolve(io, "localhost", 7946, on_resolved, NULL), 0);
    RIG_UNTIL(&rig, seen.stores == 1 && seen.lookups == 1);

    io_close(io, on_closed);
    rig_run_for(&rig, 50);
    cr_assert_not(seen.closed);
    for (int i = 0; i < POOL_JOBS; i++)
        uv_sem_post(&gate);
    finish_closing();
    cr_assert_eq(seen.jobs, POOL_JOBS);
    uv_sem_destroy(&gate);
}

Test(io, closing_finishes_a_store_drops_a_lookup_and_unlocks_the_directory)
{
    open_on(NULL, 0);
    expect_state(NULL);
    cr_assert_eq(io_state_store(io, bytes_of_text("a longer text"), on_stored, NULL), 0);
    while (seen.stores == 0)
        poll_as_guest();
    cr_assert_eq(io_state_store(io, bytes_of_text("seats"), on_stored, NULL), 0);
    cr_assert_eq(io_resolve(io, "localhost", 7946, on_resolved, NULL), 0);
    io_close(io, on_closed);
    io_run(io);
    cr_assert(seen.stores == 2 && seen.lookups == 0);

    cr_assert_eq(io_open(&(struct io_options){.heap = &heap, .turn = turn}, &io), 0);
    expect_state("seats");
    close_all();
}
