/* Other threads, against a system that runs its own loop. Only the main thread asserts. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "tests/actors/puppet.h"

TestSuite(threads, .timeout = 120);

enum {
    SENDERS = 4,
    MESSAGES = 20000
};

static struct counting_heap heap;
static covey_system *shared;
static pthread_t loop_thread;
static struct puppet puppets[SENDERS];
static covey_ref refs[SENDERS];

static void *run_loop(void *unused)
{
    covey_run(shared);
    return unused;
}

static void shut_down(covey_system *system, void *context)
{
    (void)context;
    covey_shutdown(system, NULL, NULL);
}

static void create(covey_limits limits)
{
    const covey_options options = {.allocator = counting_heap_allocator(&heap), .limits = limits};
    MUST(covey_create(&options, &shared, NULL));
    MUST(covey_register(shared, &puppet_class));
    for (size_t i = 0; i < SENDERS; i++) {
        const covey_props props = puppet_props(&puppets[i]);
        MUST(covey_spawn_local(shared, &props, &refs[i]));
    }
}

static void start_loop(void)
{
    cr_assert(pthread_create(&loop_thread, NULL, run_loop, NULL) == 0);
}

static void stop_loop(void)
{
    while (covey_thread_run(shared, shut_down, NULL) == COVEY_MAILBOX_FULL)
        sched_yield();
    pthread_join(loop_thread, NULL);
}

static void destroy(void)
{
    covey_destroy(shared);
    cr_assert(heap.live_bytes == 0);
}

static void *send_numbers(void *ref)
{
    for (uint32_t number = 1; number <= MESSAGES;) {
        if (covey_thread_tell(shared, *(covey_ref *)ref, TAG_NUMBER, &number, sizeof number) ==
            COVEY_OK)
            number++;
        else
            sched_yield();
    }
    return NULL;
}

static void start_each(pthread_t *threads, void *(*run)(void *ref))
{
    for (size_t i = 0; i < SENDERS; i++)
        cr_assert(pthread_create(&threads[i], NULL, run, &refs[i]) == 0);
}

static void join_each(const pthread_t *threads)
{
    for (size_t i = 0; i < SENDERS; i++) {
        void *failure = NULL;
        pthread_join(threads[i], &failure);
        cr_assert(failure == NULL);
    }
}

Test(threads, tells_keep_their_order_and_a_small_mailbox_loses_none)
{
    pthread_t threads[SENDERS];
    create((covey_limits){.mailbox = {.max_messages = 64}, .route_bytes = 64 * 1024});
    start_loop();
    start_each(threads, send_numbers);
    join_each(threads);
    stop_loop();
    for (size_t i = 0; i < SENDERS; i++)
        cr_assert(puppets[i].numbers == MESSAGES);
    destroy();
}

static atomic_uint answers;

static void *ask_until_shutdown(void *ref)
{
    for (uint32_t number = 1;; number++) {
        uint32_t echoed = 0;
        covey_reply_buffer reply = {.data = &echoed, .capacity = sizeof echoed};
        const covey_payload message = {TAG_NUMBER, &number, sizeof number};
        const covey_status status =
            covey_thread_ask(shared, *(covey_ref *)ref, &message, COVEY_FOREVER, &reply);
        if (status == COVEY_SHUTTING_DOWN || status == COVEY_NOT_FOUND)
            return NULL;
        if (status != COVEY_OK || echoed != number)
            return ref;
        answers++;
    }
}

Test(threads, blocking_asks_get_their_own_replies_and_end_with_the_system)
{
    pthread_t threads[SENDERS];
    create((covey_limits){0});
    start_loop();
    start_each(threads, ask_until_shutdown);
    while (answers < 1000)
        uv_sleep(1);
    stop_loop();
    join_each(threads);
    destroy();
}

static void ask_on_the_loop(covey_system *system, void *status)
{
    *(covey_status *)status = covey_thread_ask(system, refs[0], NULL, 0, NULL);
}

Test(threads, a_blocking_ask_reports_each_way_to_fail)
{
    char text[4];
    covey_reply_buffer reply = {.data = text, .capacity = sizeof text};
    covey_status on_loop = COVEY_OK;
    const covey_payload five = {TAG_ECHO, "12345", 5};
    create((covey_limits){0});
    EXPECT_RETURN(covey_thread_ask(shared, refs[0], &five, 10, &reply), COVEY_TIMEOUT);
    start_loop();
    MUST(covey_thread_run(shared, ask_on_the_loop, &on_loop));
    EXPECT_RETURN(covey_thread_ask(shared, refs[0], &five, COVEY_FOREVER, &reply), COVEY_TOO_LARGE);
    cr_assert(reply.size == 5 && reply.tag == TAG_ECHO);
    EXPECT_RETURN(on_loop, COVEY_REFUSED);
    EXPECT_RETURN(covey_thread_ask(shared, refs[0], NULL, 10, &reply), COVEY_TIMEOUT);
    EXPECT_RETURN(covey_thread_ask(shared, covey_named("x"), NULL, 0, NULL), COVEY_NOT_FOUND);
    EXPECT_RETURN(covey_thread_ask(shared, refs[0], &(covey_payload){.tag = TAG_FAIL}, 0, NULL),
                  COVEY_FAILED);
    stop_loop();
    destroy();
}

static covey_status shout(covey_job *job, const covey_payload *input)
{
    (void)input;
    return covey_job_output(job, 0, "HI", 3);
}

static covey_status pipe_the_reply(struct puppet *puppet)
{
    return covey_pipe_to(puppet->system, puppet->deferred, shout, NULL);
}

Test(threads, piped_work_answers_a_blocking_ask)
{
    char text[4] = "";
    covey_reply_buffer reply = {.data = text, .capacity = sizeof text};
    create((covey_limits){0});
    puppets[0].on_mail = pipe_the_reply;
    start_loop();
    MUST(covey_thread_ask(shared, refs[0], &(covey_payload){.tag = TAG_DEFER}, COVEY_FOREVER,
                          &reply));
    cr_assert(strcmp(text, "HI") == 0);
    stop_loop();
    destroy();
}
