/* Every public call from every kind of callback, ending with a shutdown or a destroy. */
#include <stdlib.h>

#include "tests/actors/puppet.h"

TestSuite(callbacks, .timeout = 120);

enum ending {
    END_BY_SHUTDOWN,
    END_BY_DESTROY,
    END_BY_BOTH,
    ENDINGS
};

static struct rig_node *node;
static struct puppet host;
static struct puppet bystander;
static struct puppet newcomer;
static enum ending ending;
static bool armed;
static unsigned accepted;
static unsigned reported;

static void count_report(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    (void)context;
    cr_assert(result->message != NULL && result->node != NULL);
    reported++;
}

static void count_release(void *data)
{
    (void)data;
    reported++;
}

static void count_task(covey_system *system, void *context)
{
    (void)system;
    count_release(context);
}

/* A call either works or says why not. */
static covey_status tried(covey_status status)
{
    cr_assert(status == COVEY_OK || covey_last_error(node->system)[0] != '\0');
    cr_assert(status != COVEY_NO_MEMORY && status != COVEY_INVALID_NAME);
    return status;
}

static void promised(covey_status status)
{
    accepted += tried(status) == COVEY_OK;
}

static covey_status do_nothing(covey_job *job, const covey_payload *input)
{
    (void)job;
    (void)input;
    return COVEY_OK;
}

static void ignore_event(covey_system *system, const covey_event *event, void *context)
{
    (void)system;
    (void)event;
    (void)context;
}

static void ignore_member(const covey_member_info *member, void *context)
{
    (void)member;
    (void)context;
}

static void ignore_actor(const covey_actor_info *actor, void *context)
{
    (void)actor;
    (void)context;
}

static void call_the_system(covey_system *system)
{
    const covey_props props = puppet_props(&newcomer);
    const covey_ref other = bystander.ref;
    covey_class class = puppet_class;
    class.name = "another";
    covey_health health;
    uint64_t cursor = 0;
    tried(covey_register(system, &class));
    tried(covey_spawn_local(system, &props, NULL));
    promised(covey_spawn(system, "a", &props, count_report, NULL));
    promised(covey_spawn_on(system, "b", &props, COVEY_LEAST_LOAD, count_report, NULL));
    promised(covey_spawn_singleton(system, "c", &props, count_report, NULL));
    tried(covey_actor_of(system, "host", NULL));
    promised(covey_resolve(system, "host", count_report, NULL));
    tried(covey_tell(system, other, TAG_NOTE, NULL, 0));
    promised(covey_tell_owned(system, host.ref, TAG_NOTE, NULL, 0, count_release));
    promised(covey_when_writable(system, other, count_report, NULL));
    promised(covey_ask(system, other, TAG_ECHO, NULL, 0, 0, count_report, NULL));
    tried(covey_pipe_to(system, other, do_nothing, NULL));
    promised(covey_offload(system, do_nothing, NULL, count_report, NULL));
    promised(covey_stop(system, other, count_report, NULL));
    tried(covey_subscribe(system, ignore_event, NULL));
    tried(covey_unsubscribe(system, ignore_event, NULL));
    tried(covey_set_keys(system, rig.key));
    promised(covey_down(system, node->address, count_report, NULL));
    tried(covey_each_member(system, ignore_member, NULL));
    tried(covey_each_actor(system, &cursor, ignore_actor, NULL));
    tried(covey_get_health(system, &health));
    cr_assert(metric_of(node, "covey_actor_starts_total") >= 2);
    (void)covey_thread_tell(system, other, TAG_NOTE, NULL, 0);
    accepted += covey_thread_run(system, count_task, NULL) == COVEY_OK;
    cr_assert(covey_thread_ask(system, other, NULL, 1, NULL) != COVEY_OK);
    EXPECT_RETURN(covey_run(system), COVEY_REFUSED);
    (void)covey_poll(system);
}

static void call_the_actor(covey_actor *self)
{
    const covey_props props = puppet_props(&newcomer);
    covey_id id = 0;
    tried(covey_spawn_child(self, &props, NULL));
    promised(covey_request(self, bystander.ref, NULL, 0, count_report, NULL, &id));
    tried(covey_cancel_request(self, id));
    tried(covey_reply(self, 0, NULL, 0));
    (void)covey_defer_reply(self);
    tried(covey_forward(self, bystander.ref));
    tried(covey_watch(self, bystander.ref));
    tried(covey_unwatch(self, bystander.ref));
    tried(covey_watch(self, covey_named("absent")));
    tried(covey_timer_start(self, 0, 1, NULL, &id));
    tried(covey_timer_cancel(self, id));
    tried(covey_timer_start(self, 0, 1, NULL, NULL));
    promised(covey_save(self, "x", 1, count_report, NULL));
    tried(covey_finish(self, COVEY_OK));
    tried(covey_release(self));
}

/* `self` is NULL outside an actor. */
static void call_everything(covey_actor *self)
{
    if (!armed)
        return;
    armed = false;
    covey_system *system = node->system;
    if (self != NULL)
        call_the_actor(self);
    call_the_system(system);
    if (ending != END_BY_DESTROY)
        promised(covey_shutdown(system, count_report, NULL));
    if (ending != END_BY_SHUTDOWN) {
        covey_destroy(system);
        node->system = NULL;
    }
}

/* ---- The kinds of callback, and how to bring each about ---- */

static covey_status in_hook(struct puppet *puppet)
{
    call_everything(puppet->self);
    return COVEY_OK;
}

static void in_callback(covey_system *system, const covey_result *result, void *self)
{
    (void)system;
    (void)result;
    call_everything(self);
}

static void in_listener(covey_system *system, const covey_event *event, void *context)
{
    (void)event;
    MUST(covey_unsubscribe(system, in_listener, context));
    call_everything(NULL);
}

static void in_task(covey_system *system, void *context)
{
    (void)system;
    call_everything(context);
}

static void in_release(void *data)
{
    call_everything(data);
}

static void in_logger(void *context, covey_log_level level, const char *line)
{
    (void)context;
    (void)line;
    if (level == COVEY_LOG_WARNING)
        call_everything(NULL);
}

static void in_metric_visitor(const covey_metric *metric, void *context)
{
    (void)metric;
    call_everything(context);
}

static void in_actor_visitor(const covey_actor_info *actor, void *context)
{
    (void)actor;
    call_everything(context);
}

static void from_pre_start(void)
{
    host.on_start = in_hook;
    MUST(tell_text(node, host.ref, TAG_FAIL, "restart"));
}

static void from_receive(void)
{
    host.on_mail = in_hook;
    MUST(tell_text(node, host.ref, TAG_NOTE, ""));
}

static void from_post_stop(void)
{
    host.on_stop = in_hook;
    MUST(covey_stop(node->system, host.ref, NULL, NULL));
}

static void from_a_hook_of_shutdown(void)
{
    host.on_hand_over = host.on_stop = in_hook;
    MUST(covey_shutdown(node->system, NULL, NULL));
}

static void from_the_end_of_shutdown(void)
{
    MUST(covey_shutdown(node->system, in_callback, NULL));
}

static void from_an_ask(void)
{
    MUST(covey_ask(node->system, host.ref, TAG_ECHO, NULL, 0, 0, in_callback, NULL));
}

static void from_a_request(void)
{
    MUST(covey_request(host.self, bystander.ref, &(covey_payload){.tag = TAG_ECHO}, 0, in_callback,
                       host.self, NULL));
}

static void from_a_cancellation(void)
{
    MUST(covey_request(host.self, bystander.ref, NULL, 0, in_callback, host.self, NULL));
    MUST(covey_stop(node->system, host.ref, NULL, NULL));
}

static void from_a_listener(void)
{
    MUST(covey_subscribe(node->system, in_listener, NULL));
    MUST(covey_stop(node->system, host.ref, NULL, NULL));
}

static void from_a_task(void)
{
    MUST(covey_thread_run(node->system, in_task, NULL));
}

static void from_a_release(void)
{
    MUST(covey_tell_owned(node->system, host.ref, TAG_NOTE, NULL, 0, in_release));
}

static void from_the_logger(void)
{
    MUST(tell_text(node, host.ref, TAG_FAIL, "logged"));
}

static void from_a_metric_visitor(void)
{
    covey_each_metric(node->system, in_metric_visitor, NULL);
}

static void from_an_actor_visitor(void)
{
    uint64_t cursor = 0;
    MUST(covey_each_actor(node->system, &cursor, in_actor_visitor, NULL));
}

static bool has_ended(void)
{
    if (node->system == NULL)
        return node->heap.live_bytes == 0;
    return !armed && covey_actor_of(node->system, "host", NULL) == COVEY_SHUTTING_DOWN;
}

static void play(void (*bring_about)(void), bool clustered, bool private_loop)
{
    host = bystander = newcomer = (struct puppet){0};
    accepted = reported = 0;
    rig_open(&rig, &puppet_class, 1);
    node = rig_add(&rig);
    node->options.logger.write = in_logger;
    node->options.cluster = clustered ? &node->cluster : NULL;
    node->options.loop = private_loop ? NULL : &rig.loop;
    node->cluster.lease_ms = 1000;
    rig_form(&rig, 1);
    puppet_spawn(node, &bystander, NULL);
    puppet_spawn_named(node, "host", &host,
                       &(covey_props){.reentrancy = COVEY_REENTRANCY_ALLOW_ALL});
    armed = true;
    bring_about();
    RIG_UNTIL(&rig, has_ended());
    rig_close(&rig);
    cr_assert(reported == accepted, "%u calls were accepted and %u reported", accepted, reported);
    cr_assert(host.starts == host.stops && newcomer.starts == newcomer.stops);
}

static void play_all(enum ending how, bool clustered, bool private_loop)
{
    static void (*const kinds[])(void) = {from_pre_start,        from_receive,
                                          from_post_stop,        from_a_hook_of_shutdown,
                                          from_an_ask,           from_the_end_of_shutdown,
                                          from_a_request,        from_a_cancellation,
                                          from_a_listener,       from_a_task,
                                          from_a_release,        from_the_logger,
                                          from_a_metric_visitor, from_an_actor_visitor};
    ending = how;
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++)
        play(kinds[i], clustered, private_loop);
}

Test(callbacks, on_a_single_node)
{
    for (enum ending how = 0; how < ENDINGS; how++) {
        play_all(how, false, false);
        play_all(how, false, true);
    }
}

Test(callbacks, in_a_cluster_then_shutdown)
{
    play_all(END_BY_SHUTDOWN, true, false);
}

Test(callbacks, in_a_cluster_then_destroy)
{
    play_all(END_BY_DESTROY, true, true);
}

Test(callbacks, in_a_cluster_then_both)
{
    play_all(END_BY_BOTH, true, false);
}
