/* The bounds of a mailbox and of the system's tables, and fairness between actors. */
#include <stdlib.h>
#include <string.h>

#include "tests/actors/puppet.h"

TestSuite(mailbox, .timeout = 120);

static struct puppet target;
static struct puppet other;

static struct rig_node *open_limited(covey_limits limits)
{
    rig_open(&rig, &puppet_class, 1);
    struct rig_node *node = rig_add(&rig);
    node->options.cluster = NULL;
    node->options.limits = limits;
    rig_start(node);
    return node;
}

Test(mailbox, a_full_one_refuses_and_calls_back_when_there_is_room)
{
    struct rig_node *node = open_alone();
    const covey_mailbox mailbox = {.max_messages = 4};
    const covey_ref ref = puppet_spawn(node, &target, &(covey_props){.mailbox = &mailbox});
    puppet_block(&target, &other);
    for (uint32_t i = 1; i <= 4; i++)
        MUST(tell_number(node->system, ref, i));
    EXPECT_RETURN(tell_number(node->system, ref, 5), COVEY_MAILBOX_FULL);
    EXPECT_REFUSAL(rig_ask(node, ref, TAG_ECHO, ""), COVEY_MAILBOX_FULL, "covey_when_writable");
    struct outcome room = {0};
    MUST(covey_when_writable(node->system, ref, outcome_record, &room));
    rig_run_for(&rig, 20);
    cr_assert(!room.done && target.numbers == 0);
    puppet_unblock(&other);
    EXPECT_OK(awaited(&room));
    MUST(tell_number(node->system, ref, 5));
    RIG_UNTIL(&rig, target.numbers == 5);
    cr_assert(dead_letters(node) == 0);
    rig_close(&rig);
}

Test(mailbox, bytes_are_bounded_but_one_message_always_fits)
{
    struct rig_node *node = open_limited((covey_limits){.mailbox = {.max_bytes = 8}});
    const covey_ref ref = puppet_spawn(node, &target, NULL);
    puppet_block(&target, &other);
    MUST(tell_text(node, ref, TAG_NOTE, "longer than eight"));
    EXPECT_RETURN(tell_text(node, ref, TAG_NOTE, "x"), COVEY_MAILBOX_FULL);
    struct outcome room = {0};
    MUST(covey_when_writable(node->system, ref, outcome_record, &room));
    EXPECT_OK(rig_stop(node, ref));
    EXPECT_STATUS(awaited(&room), COVEY_NOT_FOUND);
    rig_close(&rig);
}

Test(mailbox, bad_messages_and_full_tables_are_refused_with_the_limits_name)
{
    struct rig_node *node =
        open_limited((covey_limits){.actors = 2, .names = 1, .calls = 1, .message_bytes = 8});
    const covey_ref ref = puppet_spawn_named(node, "one", &target, NULL);
    EXPECT_REFUSAL(rig_ask(node, ref, TAG_ECHO, "nine byte"), COVEY_TOO_LARGE, "message_bytes");
    EXPECT_STATUS(rig_ask(node, ref, COVEY_TAG_TERMINATED, ""), COVEY_INVALID_ARGUMENT);
    EXPECT_RETURN(covey_tell(node->system, ref, TAG_NOTE, NULL, 1), COVEY_INVALID_ARGUMENT);

    const covey_props props = puppet_props(&other);
    EXPECT_REFUSAL(rig_spawn(node, "two", &props), COVEY_LIMIT_REACHED, "limits.names");
    puppet_spawn(node, &other, NULL);
    EXPECT_RETURN(covey_spawn_local(node->system, &props, NULL), COVEY_LIMIT_REACHED);
    cr_assert(strstr(covey_last_error(node->system), "limits.actors") != NULL);
    begin_ask(node, ref, TAG_NOTE, "", &target.outcome);
    EXPECT_REFUSAL(rig_ask(node, ref, TAG_ECHO, ""), COVEY_LIMIT_REACHED, "limits.calls");
    rig_close(&rig);
}

static unsigned releases;

static void release(void *data)
{
    releases++;
    free(data);
}

Test(mailbox, handed_over_data_is_not_copied_and_is_released_once)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = puppet_spawn(node, &target, NULL);
    char *data = strdup("mine");
    const uintptr_t address = (uintptr_t)data;
    MUST(covey_tell_owned(node->system, ref, TAG_NOTE, data, 4, release));
    RIG_UNTIL(&rig, releases == 1);
    cr_assert((uintptr_t)target.last.data == address);

    begin_ask(node, ref, TAG_DEFER, "", &other.outcome);
    RIG_UNTIL(&rig, target.received == 2);
    MUST(covey_tell_owned(node->system, target.deferred, 0, strdup("reply"), 5, release));
    cr_assert(releases == 1);
    EXPECT_REPLY(awaited(&other.outcome), "reply");

    MUST(covey_tell_owned(node->system, ref, TAG_NOTE, strdup("dead"), 4, release));
    EXPECT_OK(rig_stop(node, ref));
    cr_assert(releases == 3);
    EXPECT_RETURN(covey_tell_owned(node->system, ref, TAG_NOTE, &releases, 1, release),
                  COVEY_NOT_FOUND);
    rig_close(&rig);
    cr_assert(releases == 3);
}

static covey_status write_to_self(struct puppet *puppet)
{
    return covey_tell(puppet->system, puppet->ref, TAG_NOTE, NULL, 0);
}

static covey_status start_timer(struct puppet *puppet)
{
    return covey_timer_start(puppet->self, 1, 1, NULL, NULL);
}

Test(mailbox, an_actor_that_writes_to_itself_starves_nobody_and_delays_no_shutdown)
{
    struct rig_node *node = open_alone();
    target.on_start = target.on_mail = write_to_self;
    other.on_start = start_timer;
    puppet_spawn(node, &target, NULL);
    puppet_spawn(node, &other, NULL);
    RIG_UNTIL(&rig, other.received >= 5);
    cr_assert(target.received > 0);
    rig_leave(node);
    rig_close(&rig);
}

static void dawdle_for_ever(covey_system *system, const covey_result *result, void *context)
{
    if (result->status != COVEY_OK)
        return;
    uv_sleep(12);
    (void)covey_when_writable(system, target.ref, dawdle_for_ever, context);
}

Test(mailbox, a_chain_of_slow_callbacks_starves_no_actor)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &target, NULL);
    dawdle_for_ever(node->system, &(covey_result){0}, NULL);
    EXPECT_OK(rig_ask(node, target.ref, TAG_ECHO, ""));
    rig_close(&rig);
}

static covey_status ask_self(struct puppet *puppet)
{
    EXPECT_RETURN(covey_ask(puppet->system, puppet->ref, TAG_ECHO, NULL, 0, 0, NULL, NULL),
                  COVEY_REFUSED);
    EXPECT_RETURN(covey_reply(puppet->self, 0, NULL, 0), COVEY_REFUSED);
    cr_assert(covey_ref_is_nobody(covey_defer_reply(puppet->self)));
    return COVEY_OK;
}

Test(mailbox, calls_that_make_no_sense_for_the_current_message_are_refused)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &target, NULL);
    puppet_act(&target, ask_self);
    EXPECT_RETURN(covey_forward(target.self, target.ref), COVEY_REFUSED);
    EXPECT_REPLY(rig_ask(node, target.ref, TAG_ECHO, "not held"), "not held");
    rig_close(&rig);
}

static covey_status ignore(covey_actor *self, const covey_message *message)
{
    (void)self;
    (void)message;
    return COVEY_OK;
}

Test(mailbox, an_idle_actor_is_small_and_steady_mail_allocates_nothing)
{
    enum {
        ACTORS = 100000
    };
    struct rig_node *node = open_alone();
    MUST(covey_register(node->system, &(covey_class){.name = "idle", .receive = ignore}));
    covey_ref ref;
    for (int i = 0; i < ACTORS; i++)
        MUST(covey_spawn_local(node->system, &(covey_props){.class_name = "idle"}, &ref));
    RIG_UNTIL(&rig, node->event_count == ACTORS);
    cr_assert(node->heap.live_bytes / ACTORS <= 256 - 32, "with room for the allocator's own");

    puppet_spawn(node, &target, NULL);
    size_t requests = 0;
    for (int round = 0; round < 3; round++) {
        requests = node->heap.requests;
        for (int i = 0; i < 1000; i++)
            MUST(tell_text(node, target.ref, TAG_NOTE, "steady"));
        EXPECT_OK(rig_ask(node, target.ref, TAG_ECHO, "steady"));
    }
    cr_assert(node->heap.requests == requests);
    rig_close(&rig);
}

static covey_status do_nothing(covey_job *job, const covey_payload *input)
{
    (void)job;
    (void)input;
    return COVEY_OK;
}

Test(mailbox, one_that_a_cancelled_tick_had_filled_refuses_piped_work_and_then_has_room)
{
    struct rig_node *node = open_limited((covey_limits){.mailbox = {.max_messages = 1}});
    const covey_ref ref = puppet_spawn(node, &target, NULL);
    puppet_block(&target, &other);
    MUST(covey_timer_start(target.self, 0, 0, NULL, &target.id));
    rig_run_for(&rig, 20);
    rig_step(&rig);
    EXPECT_RETURN(covey_pipe_to(node->system, ref, do_nothing, NULL), COVEY_MAILBOX_FULL);
    struct outcome room = {0};
    MUST(covey_when_writable(node->system, ref, outcome_record, &room));
    MUST(covey_timer_cancel(target.self, target.id));
    puppet_unblock(&other);
    EXPECT_OK(awaited(&room));
    rig_close(&rig);
}

static covey_status start_off_the_loop(struct puppet *puppet)
{
    MUST(covey_offload(puppet->system, do_nothing, NULL, finish_with_result, puppet));
    return COVEY_LATER;
}

Test(mailbox, pre_start_can_wait_for_offloaded_work_but_receive_cannot_finish_later)
{
    struct rig_node *node = open_alone();
    target.on_start = start_off_the_loop;
    target.on_mail = finish_later;
    puppet_spawn(node, &target, NULL);
    EXPECT_REFUSAL(rig_ask(node, target.ref, TAG_DEFER, ""), COVEY_FAILED, "covey_defer_reply");
    rig_close(&rig);
}

Test(mailbox, events_that_listeners_have_not_taken_are_bounded)
{
    struct rig_node *node = open_limited((covey_limits){.mailbox = {.max_bytes = 1024}});
    const covey_ref ref = puppet_spawn(node, &target, NULL);
    for (int i = 0; i < 10000; i++)
        MUST(tell_text(node, ref, TAG_NOTE, ""));
    EXPECT_OK(rig_stop(node, ref));
    const uint64_t dropped = metric_of(node, "covey_events_dropped_total");
    cr_assert(dropped > 9000 && metric_of(node, "covey_dead_letters_total") == 10000);
    RIG_UNTIL(&rig, dead_letters(node) + dropped == 10000);
    rig_close(&rig);
}
