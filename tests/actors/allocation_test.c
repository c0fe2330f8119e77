/* Plays one story on a single node again and again, with each allocation failing in turn. */
#include <stdlib.h>

#include "tests/actors/puppet.h"

TestSuite(allocation, .timeout = 120);

static struct puppet lead;
static struct puppet helper;
static unsigned outstanding;

static void count_report(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    (void)result;
    (void)context;
    outstanding--;
}

static void count_release(void *data)
{
    (void)data;
    outstanding--;
}

static void count_task(covey_system *system, void *context)
{
    (void)system;
    count_release(context);
}

static void ignore_event(covey_system *system, const covey_event *event, void *context)
{
    (void)system;
    (void)event;
    (void)context;
}

static void promised(covey_status status)
{
    outstanding += status == COVEY_OK;
}

static covey_status copy_input(covey_job *job, const covey_payload *input)
{
    return covey_job_output(job, input->tag, input->data, input->size);
}

static covey_status use_every_feature(struct puppet *puppet)
{
    static char large[5000];
    const covey_payload echo = {TAG_ECHO, large, sizeof large};
    const covey_props props = puppet_props(&helper);
    covey_actor *self = puppet->self;
    covey_ref child = {{0}};
    (void)covey_spawn_child(self, &props, &child);
    (void)covey_watch(self, child);
    (void)covey_timer_start(self, 0, 0, &echo, NULL);
    (void)covey_pipe_to(puppet->system, child, copy_input, &echo);
    promised(covey_request(self, child, &echo, 0, count_report, NULL, NULL));
    promised(covey_save(self, large, sizeof large, count_report, NULL));
    promised(covey_tell_owned(puppet->system, child, TAG_NOTE, large, 1, count_release));
    promised(covey_when_writable(puppet->system, child, count_report, NULL));
    return COVEY_OK;
}

static void run_until_reported(covey_system *system)
{
    do
        cr_assert(covey_poll(system));
    while (outstanding != 0);
}

static void tell_the_story(covey_system *system)
{
    const covey_ref ref = covey_named("lead");
    covey_props props = puppet_props(&lead);
    props.reentrancy = COVEY_REENTRANCY_STASH;
    props.supervisor = &(covey_supervisor){.min_backoff_ms = 1};
    (void)covey_subscribe(system, ignore_event, NULL);
    (void)covey_register(system, &puppet_class);
    promised(covey_spawn(system, "lead", &props, count_report, NULL));
    promised(covey_resolve(system, "lead", count_report, NULL));
    promised(covey_thread_run(system, count_task, NULL));
    (void)covey_thread_tell(system, ref, TAG_NOTE, "x", 1);
    promised(covey_ask(system, ref, TAG_FAIL, "once", 4, 0, count_report, NULL));
    promised(covey_ask(system, ref, TAG_ECHO, NULL, 0, 0, count_report, NULL));
    run_until_reported(system);
    promised(covey_stop(system, helper.ref, count_report, NULL));
    run_until_reported(system);
    promised(covey_shutdown(system, count_report, NULL));
    MUST(covey_run(system));
}

/* Returns whether the failure was reached. */
static bool play_failing(size_t request)
{
    struct counting_heap heap = {.fail_request = request};
    lead = (struct puppet){.on_start = use_every_feature};
    helper = (struct puppet){0};
    covey_system *system = NULL;
    const covey_status status =
        covey_create(&(covey_options){.allocator = counting_heap_allocator(&heap)}, &system, NULL);
    cr_assert(status == COVEY_OK || (status == COVEY_NO_MEMORY && system == NULL));
    if (status == COVEY_OK)
        tell_the_story(system);
    covey_destroy(system);
    cr_assert(outstanding == 0 && heap.live_bytes == 0, "when allocation %zu fails", request);
    cr_assert(lead.starts == lead.stops && helper.starts == helper.stops);
    return heap.failures != 0;
}

Test(allocation, any_one_may_fail_and_nothing_leaks_or_goes_unreported)
{
    size_t request = 1;
    while (play_failing(request))
        request++;
    cr_assert(request > 40 && lead.starts == 2 && helper.starts == 2);
}
