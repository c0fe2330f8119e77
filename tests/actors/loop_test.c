/* The ways to drive a system. Every other test also shows that a host's loop is left closable. */
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "tests/actors/puppet.h"

TestSuite(loop, .timeout = 120);

static struct counting_heap heap;
static struct puppet ticker;

static covey_status start_ticking(struct puppet *puppet)
{
    return covey_timer_start(puppet->self, 5, 5, NULL, NULL);
}

static covey_status shut_down_after_three(struct puppet *puppet)
{
    if (puppet->received == 3)
        MUST(covey_shutdown(puppet->system, outcome_record, &puppet->outcome));
    return COVEY_OK;
}

static covey_status destroy_system(struct puppet *puppet)
{
    covey_destroy(puppet->system);
    return COVEY_OK;
}

static covey_system *create_ticking(uv_loop_t *loop, puppet_hook *on_tick)
{
    covey_system *system = NULL;
    const covey_options options = {.loop = loop, .allocator = counting_heap_allocator(&heap)};
    MUST(covey_create(&options, &system, NULL));
    MUST(covey_register(system, &puppet_class));
    ticker.on_start = start_ticking;
    ticker.on_mail = on_tick;
    const covey_props props = puppet_props(&ticker);
    MUST(covey_spawn_local(system, &props, NULL));
    return system;
}

static void expect_a_clean_end(covey_system *system)
{
    EXPECT_OK(ticker.outcome);
    EXPECT_RETURN(covey_shutdown(system, NULL, NULL), COVEY_SHUTTING_DOWN);
    EXPECT_RETURN(covey_tell(system, ticker.ref, 0, NULL, 0), COVEY_SHUTTING_DOWN);
    EXPECT_RETURN(covey_thread_tell(system, ticker.ref, 0, NULL, 0), COVEY_SHUTTING_DOWN);
    cr_assert(!covey_poll(system));
    covey_destroy(system);
    cr_assert(ticker.stops == 1 && heap.live_bytes == 0);
}

Test(loop, run_returns_after_shutdown_and_leaves_signals_alone)
{
    struct sigaction before;
    struct sigaction after;
    sigaction(SIGPIPE, NULL, &before);
    covey_system *system = create_ticking(NULL, shut_down_after_three);
    MUST(covey_run(system));
    sigaction(SIGPIPE, NULL, &after);
    cr_assert(before.sa_handler == after.sa_handler);
    expect_a_clean_end(system);
}

Test(loop, run_returns_after_a_destroy_from_a_handler)
{
    MUST(covey_run(create_ticking(NULL, destroy_system)));
    cr_assert(ticker.received == 1 && ticker.stops == 1 && heap.live_bytes == 0);
}

Test(loop, a_system_that_never_ran_can_be_destroyed)
{
    covey_destroy(create_ticking(NULL, NULL));
    cr_assert(ticker.starts == 0 && heap.live_bytes == 0);
    covey_destroy(NULL);
}

Test(loop, a_hosts_loop_ends_by_itself_after_shutdown)
{
    uv_loop_t loop;
    cr_assert(uv_loop_init(&loop) == 0);
    covey_system *system = create_ticking(&loop, shut_down_after_three);
    cr_assert(uv_run(&loop, UV_RUN_DEFAULT) == 0 && uv_loop_close(&loop) == 0);
    expect_a_clean_end(system);
}

Test(loop, one_descriptor_and_a_timeout_drive_it_without_spinning)
{
    covey_system *system = create_ticking(NULL, shut_down_after_three);
    unsigned polls = 0;
    do {
        struct pollfd wanted = {.fd = covey_poll_fd(system), .events = POLLIN};
        poll(&wanted, 1, covey_poll_timeout_ms(system));
        polls++;
    } while (covey_poll(system));
    cr_assert(polls < 50, "%u polls", polls);
    expect_a_clean_end(system);
}

Test(loop, bad_limits_are_refused_with_their_name)
{
    covey_system *system = NULL;
    char error[COVEY_ERROR_TEXT_SIZE];
    EXPECT_RETURN(covey_create(&(covey_options){.limits.actors = UINT32_MAX}, &system, error),
                  COVEY_INVALID_ARGUMENT);
    cr_assert(system == NULL && strstr(error, "limits.actors") != NULL);
}
