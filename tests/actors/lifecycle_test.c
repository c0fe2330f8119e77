/* Starting and stopping actors on a node outside any cluster. */
#include <string.h>

#include "tests/actors/puppet.h"

TestSuite(lifecycle, .timeout = 120);

static struct puppet first;
static struct puppet second;
static struct puppet third;

Test(lifecycle, a_handle_works_before_pre_start_and_fails_after_post_stop)
{
    struct rig_node *node = open_alone();
    const covey_props props = puppet_props(&first);
    covey_ref ref;
    MUST(covey_spawn_local(node->system, &props, &ref));
    cr_assert(first.starts == 0);
    EXPECT_REPLY(rig_ask(node, ref, TAG_ECHO, "early"), "early");
    cr_assert(covey_ref_equal(ref, first.ref) && covey_name(first.self)[0] == '\0');
    cr_assert(covey_token(first.self) == 0 && covey_lease_end_ns(first.self) == UINT64_MAX);
    EXPECT_OK(rig_stop(node, ref));
    cr_assert(first.stops == 1 && first.stop_reason == COVEY_STOP_REQUESTED);

    cr_assert(!covey_ref_equal(puppet_spawn(node, &second, NULL), ref), "its slot is used again");
    EXPECT_RETURN(tell_text(node, ref, TAG_NOTE, "stale"), COVEY_NOT_FOUND);
    EXPECT_STATUS(rig_ask(node, ref, TAG_ECHO, "stale"), COVEY_NOT_FOUND);
    EXPECT_STATUS(rig_stop(node, ref), COVEY_NOT_FOUND);
    EXPECT_RETURN(tell_text(node, (covey_ref){{0}}, TAG_NOTE, "nobody"), COVEY_NOT_FOUND);
    cr_assert(second.received == 0);
    cr_assert(rig_count_events(node, COVEY_EVENT_ACTOR_STARTED, NULL) == 2);
    cr_assert(rig_count_events(node, COVEY_EVENT_ACTOR_STOPPED, NULL) == 1);
    rig_close(&rig);
}

static covey_status stop_self(struct puppet *puppet)
{
    return covey_stop(puppet->system, puppet->ref, outcome_record, &puppet->outcome);
}

Test(lifecycle, an_actor_stops_itself_and_the_rest_of_its_mail_is_dead)
{
    struct rig_node *node = open_alone();
    first.on_mail = stop_self;
    const covey_ref ref = puppet_spawn(node, &first, NULL);
    MUST(tell_text(node, ref, TAG_NOTE, "last"));
    MUST(tell_text(node, ref, TAG_NOTE, "dead"));
    EXPECT_REFUSAL(rig_ask(node, ref, TAG_ECHO, "dead"), COVEY_NOT_FOUND, "stopped");
    EXPECT_OK(awaited(&first.outcome));
    RIG_UNTIL(&rig, dead_letters(node) == 2);
    cr_assert(first.received == 1 && metric_of(node, "covey_dead_letters_total") == 2);
    rig_close(&rig);
}

Test(lifecycle, hooks_may_finish_later)
{
    struct rig_node *node = open_alone();
    first.on_start = first.on_stop = finish_later;
    const covey_ref ref = puppet_spawn(node, &first, NULL);
    MUST(tell_text(node, ref, TAG_NOTE, "waits"));
    rig_run_for(&rig, 20);
    cr_assert(first.received == 0);
    EXPECT_RETURN(covey_finish(first.self, COVEY_LATER), COVEY_INVALID_ARGUMENT);
    MUST(covey_finish(first.self, COVEY_OK));
    EXPECT_RETURN(covey_finish(first.self, COVEY_OK), COVEY_REFUSED);
    RIG_UNTIL(&rig, first.received == 1);

    MUST(stop_self(&first));
    RIG_UNTIL(&rig, first.stops == 1);
    rig_run_for(&rig, 20);
    cr_assert(!first.outcome.done);
    MUST(covey_finish(first.self, COVEY_OK));
    EXPECT_OK(awaited(&first.outcome));
    rig_close(&rig);
}

Test(lifecycle, a_stop_waits_for_a_pre_start_that_is_under_way)
{
    struct rig_node *node = open_alone();
    first.on_start = finish_later;
    puppet_spawn(node, &first, NULL);
    MUST(stop_self(&first));
    rig_run_for(&rig, 20);
    cr_assert(first.stops == 0);
    MUST(covey_finish(first.self, COVEY_OK));
    EXPECT_OK(awaited(&first.outcome));
    cr_assert(first.stops == 1);
    rig_close(&rig);
}

Test(lifecycle, a_failed_pre_start_frees_the_name_and_reaches_the_caller)
{
    struct rig_node *node = open_alone();
    first.on_start = finish_later;
    const covey_props props = puppet_props(&first);
    MUST(covey_spawn(node->system, "pump", &props, outcome_record, &first.outcome));
    RIG_UNTIL(&rig, first.starts == 1);
    MUST(covey_finish(first.self, covey_fail(first.self, "no such device")));
    EXPECT_REFUSAL(awaited(&first.outcome), COVEY_FAILED, "no such device");
    cr_assert(first.stops == 0);
    puppet_spawn_named(node, "pump", &second, NULL);
    rig_close(&rig);
}

static void count_actor(const covey_actor_info *actor, void *context)
{
    *(unsigned *)context += strcmp(actor->name, "pump") == 0 && actor->token != 0;
}

Test(lifecycle, names_work_without_a_cluster)
{
    struct rig_node *node = open_alone();
    covey_ref found;
    EXPECT_RETURN(covey_actor_of(node->system, "pump", &found), COVEY_NOT_FOUND);
    EXPECT_RETURN(tell_text(node, covey_named("pump"), TAG_NOTE, ""), COVEY_NOT_FOUND);
    const covey_ref ref = puppet_spawn_named(node, "pump", &first, NULL);
    const uint64_t token = covey_token(first.self);
    MUST(covey_actor_of(node->system, "pump", &found));
    cr_assert(covey_ref_equal(ref, found) && covey_ref_equal(ref, covey_named("pump")));
    cr_assert(covey_ref_equal(ref, EXPECT_OK(rig_resolve(node, "pump")).ref));
    uint64_t cursor = 0;
    unsigned listed = 0;
    MUST(covey_each_actor(node->system, &cursor, count_actor, &listed));
    cr_assert(listed == 1 && cursor == 0);

    const covey_props props = puppet_props(&second);
    EXPECT_STATUS(rig_spawn(node, "pump", &props), COVEY_ALREADY_EXISTS);
    EXPECT_STATUS(rig_spawn_on(node, "x", &props, COVEY_RANDOM), COVEY_CLUSTERING_DISABLED);
    EXPECT_STATUS(rig_spawn_singleton(node, "x", &props), COVEY_CLUSTERING_DISABLED);
    EXPECT_RETURN(covey_release(first.self), COVEY_REFUSED);
    cr_assert(second.starts == 0);

    EXPECT_OK(rig_stop(node, ref));
    EXPECT_STATUS(rig_resolve(node, "pump"), COVEY_NOT_FOUND);
    puppet_spawn_named(node, "pump", &second, NULL);
    EXPECT_REPLY(rig_ask(node, ref, TAG_ECHO, "follows"), "follows");
    cr_assert(covey_token(second.self) > token);
    rig_close(&rig);
}

Test(lifecycle, bad_classes_and_props_are_refused_with_the_cause)
{
    struct rig_node *node = open_alone();
    covey_class class = puppet_class;
    EXPECT_RETURN(covey_register(node->system, &class), COVEY_ALREADY_EXISTS);
    class.name = "no spaces";
    EXPECT_RETURN(covey_register(node->system, &class), COVEY_INVALID_NAME);
    EXPECT_RETURN(covey_register(node->system, &(covey_class){.name = "deaf"}),
                  COVEY_INVALID_ARGUMENT);

    covey_props props = puppet_props(&first);
    EXPECT_REFUSAL(rig_spawn(node, "-x", &props), COVEY_INVALID_NAME, "letter or digit");
    EXPECT_REFUSAL(rig_spawn(node, NULL, &props), COVEY_INVALID_NAME, "1 to 255");
    EXPECT_REFUSAL(rig_spawn(node, "x", NULL), COVEY_INVALID_ARGUMENT, "class");
    props.args.size = COVEY_ARGS_MAX + 1;
    EXPECT_REFUSAL(rig_spawn(node, "x", &props), COVEY_TOO_LARGE, "65536");
    props.class_name = "absent";
    EXPECT_REFUSAL(rig_spawn(node, "x", &props), COVEY_NOT_REGISTERED, "absent");
    cr_assert(covey_ref_is_nobody(covey_named("a b")) && metric_of(node, "covey_actors") == 0);
    rig_close(&rig);
}

Test(lifecycle, children_stop_before_their_parent)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &first, NULL);
    puppet_spawn_child(&first, &second, NULL);
    third.on_stop = finish_later;
    puppet_spawn_child(&second, &third, NULL);
    cr_assert(covey_ref_equal(covey_parent(second.self), first.ref));
    cr_assert(covey_ref_is_nobody(covey_parent(first.self)));

    MUST(stop_self(&first));
    RIG_UNTIL(&rig, third.stops == 1);
    cr_assert(second.stops == 0 && first.stops == 0);
    const covey_props props = puppet_props(&third);
    EXPECT_RETURN(covey_spawn_child(first.self, &props, NULL), COVEY_REFUSED);
    MUST(covey_finish(third.self, COVEY_OK));
    EXPECT_OK(awaited(&first.outcome));
    cr_assert(second.stop_reason == COVEY_STOP_PARENT && second.stopped_at < first.stopped_at);
    rig_close(&rig);
}

static covey_status expect_cancellation(struct puppet *puppet)
{
    cr_assert(puppet->outcome.done && puppet->outcome.status == COVEY_CANCELLED);
    return COVEY_OK;
}

Test(lifecycle, calls_are_cancelled_before_post_stop)
{
    struct rig_node *node = open_alone();
    first.on_stop = expect_cancellation;
    puppet_spawn(node, &first, NULL);
    puppet_block(&first, &second);
    EXPECT_OK(rig_stop(node, first.ref));
    cr_assert(first.stops == 1);
    rig_close(&rig);
}

Test(lifecycle, passivation_by_count_frees_the_name)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = puppet_spawn_named(node, "cache", &first,
                                             &(covey_props){.passivation = {.after_messages = 3}});
    for (uint32_t i = 1; i <= 5; i++)
        MUST(tell_number(node->system, ref, i));
    RIG_UNTIL(&rig, dead_letters(node) == 2);
    cr_assert(first.numbers == 3 && first.stop_reason == COVEY_STOP_PASSIVATED);
    cr_assert(rig_count_events(node, COVEY_EVENT_ACTOR_PASSIVATED, "cache") == 1);
    EXPECT_STATUS(rig_resolve(node, "cache"), COVEY_NOT_FOUND);
    rig_close(&rig);
}

Test(lifecycle, the_systems_idle_time_spares_actors_that_opt_out_or_wait)
{
    rig_open(&rig, &puppet_class, 1);
    struct rig_node *node = rig_add(&rig);
    node->options.cluster = NULL;
    node->options.passivation.idle_ms = 50;
    rig_start(node);
    puppet_spawn(node, &second, &(covey_props){.passivation = {.idle_ms = COVEY_FOREVER}});
    const uint64_t began = rig_now_ms();
    puppet_spawn(node, &first, NULL);
    RIG_UNTIL(&rig, first.stops == 1);
    cr_assert(first.stop_reason == COVEY_STOP_PASSIVATED && rig_now_ms() - began >= 49);
    cr_assert(second.stops == 0);
    rig_close(&rig);
}

Test(lifecycle, shutdown_lets_actors_handle_the_mail_that_they_have)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = puppet_spawn(node, &first, NULL);
    for (uint32_t i = 1; i <= 1000; i++)
        MUST(tell_number(node->system, ref, i));
    begin_ask(node, ref, TAG_NOTE, "never answered", &first.outcome);
    rig_leave(node);
    cr_assert(first.numbers == 1000 && first.stop_reason == COVEY_STOP_SHUTDOWN);
    EXPECT_STATUS(first.outcome, COVEY_SHUTTING_DOWN);
    rig_close(&rig);
}

Test(lifecycle, destroy_waits_for_no_hook)
{
    struct rig_node *node = open_alone();
    first.on_start = second.on_stop = finish_later;
    puppet_spawn(node, &first, NULL);
    puppet_spawn(node, &second, NULL);
    puppet_block(&second, &third);
    rig_crash(node);
    cr_assert(first.stops == 0 && second.stops == 1 && third.stops == 1);
    EXPECT_STATUS(second.outcome, COVEY_SHUTTING_DOWN);
    rig_close(&rig);
}
