/* Mail, watches and checkpoints while nodes lag, freeze, crash and leave. */
#include <string.h>
#include <sys/socket.h>

#include "tests/actors/puppet.h"

TestSuite(remote, .timeout = 120);

static struct puppet target;
static struct puppet other;
static struct puppet third;
static struct rig_node *const home = &rig.nodes[0];
static struct rig_node *const host = &rig.nodes[1];
static uint32_t sent;

static void open_with_freezable_host(covey_limits limits)
{
    rig_open(&rig, &puppet_class, 1);
    for (int i = 0; i < 3; i++)
        rig_add(&rig)->options.limits = limits;
    host->options.loop = NULL;
    rig_form(&rig, 3);
}

static covey_status send_next(void)
{
    const covey_status status = tell_number(home->system, target.ref, sent + 1);
    sent += status == COVEY_OK;
    return status;
}

static void send_some(unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        MUST(send_next());
}

/* Sends until a refusal outlasts a round of the loop. */
static void send_until_full(void)
{
    for (uint32_t before = UINT32_MAX; sent != before; rig_run_for(&rig, 20)) {
        before = sent;
        while (send_next() == COVEY_OK)
            cr_assert(sent < 100000);
    }
    EXPECT_RETURN(send_next(), COVEY_MAILBOX_FULL);
}

static void expect_every_number(void)
{
    RIG_UNTIL(&rig, target.last_number == sent);
    cr_assert(target.numbers == sent, "%u of %u arrived", target.numbers, sent);
    cr_assert(rig_count_events(home, COVEY_EVENT_MAIL_MAY_BE_LOST, NULL) == 0);
}

Test(remote, a_stuck_receiver_slows_its_sender_and_nobody_else)
{
    open_with_freezable_host((covey_limits){.route_bytes = 32 * 1024});
    puppet_spawn_named(host, "slow", &target, NULL);
    puppet_spawn(host, &third, NULL);
    puppet_block(&target, &other);
    send_until_full();
    cr_assert(sent < 2000);
    struct outcome room = {0};
    MUST(covey_when_writable(home->system, target.ref, outcome_record, &room));
    EXPECT_REPLY(rig_ask(home, third.ref, TAG_ECHO, "same link"), "same link");
    cr_assert(!room.done);

    puppet_unblock(&other);
    EXPECT_OK(awaited(&room));
    send_some(1);
    expect_every_number();
    rig_close(&rig);
}

Test(remote, a_leave_hands_back_unhandled_mail_ahead_of_newer)
{
    open_with_freezable_host((covey_limits){.route_bytes = 32 * 1024, .route_wait_ms = 4000});
    puppet_spawn_named(host, "mover", &target, NULL);
    puppet_block(&target, &other);
    struct outcome from_host;
    struct outcome from_home;
    begin_ask(host, target.ref, TAG_ECHO, "local", &from_host);
    begin_ask(home, target.ref, TAG_ECHO, "remote", &from_home);
    send_until_full();
    rig_run_for(&rig, 4100); /* waiting for a slow actor must not count against route_wait_ms */
    rig_leave(host);
    expect_every_number();
    EXPECT_REPLY(awaited(&from_home), "remote");
    cr_assert(target.received == sent + 2, "the leaver's own mail is passed on");
    rig_close(&rig);
}

static unsigned answered;

static void ask_again(covey_system *system, const covey_result *result, void *context)
{
    if (result->status == COVEY_SHUTTING_DOWN)
        return;
    if (result->status != COVEY_OK)
        cr_assert_fail("%s: %s", covey_status_name(result->status), result->message);
    answered++;
    sent++;
    (void)covey_ask(system, target.ref, TAG_NUMBER, &sent, sizeof sent, COVEY_FOREVER, ask_again,
                    context);
}

static void await_more_answers(void)
{
    const unsigned before = answered;
    RIG_UNTIL(&rig, answered > before + 100);
}

Test(remote, a_caller_in_a_loop_sees_no_error_through_a_rolling_leave)
{
    open_cluster(4);
    const covey_props props = puppet_props(&target);
    EXPECT_OK(rig_spawn_singleton(&rig.nodes[3], "leader", &props));
    for (int i = 0; i < 8; i++)
        ask_again(rig.nodes[3].system, &(covey_result){0}, NULL);
    for (size_t i = 0; i < 3; i++) {
        await_more_answers();
        cr_assert(target.node == &rig.nodes[i]);
        rig_leave(&rig.nodes[i]);
    }
    await_more_answers();
    cr_assert(target.numbers == target.last_number && dead_letters(&rig.nodes[3]) == 0);
    rig_close(&rig);
}

Test(remote, a_leaver_delivers_what_it_has_sent)
{
    open_cluster(3);
    puppet_spawn_named(host, "sink", &target, NULL);
    send_some(100000);
    rig_leave(home);
    expect_every_number();
    rig_close(&rig);
}

Test(remote, after_a_crash_unsent_mail_arrives_in_order_and_the_rest_is_reported)
{
    open_with_freezable_host((covey_limits){0});
    puppet_spawn_named(host, "mover", &target, NULL);
    puppet_block(&target, &other);
    begin_ask(home, target.ref, TAG_ECHO, "lost", &third.outcome);
    send_some(5000);
    RIG_UNTIL(&rig, metric_of(host, "covey_messages_received_remote_total") > 1);
    const uint64_t on_the_link = metric_of(home, "covey_messages_sent_remote_total") - 1;
    rig_crash(host);
    EXPECT_STATUS(awaited(&third.outcome), COVEY_UNREACHABLE);
    send_some(100);
    RIG_UNTIL(&rig, target.last_number == sent);
    cr_assert(target.numbers == sent - on_the_link && target.received == target.numbers);
    cr_assert(rig_count_events(home, COVEY_EVENT_MAIL_MAY_BE_LOST, host->address) == 1);
    rig_close(&rig);
}

static void watch_from_home(struct puppet *watcher, covey_ref ref)
{
    watcher->next = ref;
    watcher->on_start = watch_next;
    puppet_spawn(home, watcher, NULL);
}

/* Every TCP connection of this process is between two of the rig's nodes. */
static void cut_every_link(void)
{
    for (int fd = 0; fd < 256; fd++) {
        struct sockaddr peer = {0};
        socklen_t size = sizeof peer;
        if (getpeername(fd, &peer, &size) == 0 && peer.sa_family == AF_INET)
            shutdown(fd, SHUT_RDWR);
    }
}

Test(remote, a_broken_link_raises_no_signal_repeats_no_mail_and_ends_no_watch)
{
    open_cluster(2);
    watch_from_home(&other, puppet_spawn_named(host, "sink", &target, NULL));
    for (size_t cuts = 1; cuts <= 3; cuts++) {
        EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, ""));
        send_some(5000);
        cut_every_link();
        RIG_UNTIL(&rig, rig_count_events(home, COVEY_EVENT_MAIL_MAY_BE_LOST, NULL) == cuts);
        send_some(1);
        RIG_UNTIL(&rig, target.last_number == sent);
    }
    cr_assert(other.terminations == 0);
    EXPECT_OK(rig_stop(host, target.ref));
    RIG_UNTIL(&rig, other.terminations == 1);
    rig_close(&rig);
}

Test(remote, a_frozen_host_is_given_up_and_handles_nothing_on_waking)
{
    open_with_freezable_host((covey_limits){0});
    watch_from_home(&other, puppet_spawn_named(host, "mover", &target, NULL));
    EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, ""));
    host->frozen = true;
    MUST(tell_number(host->system, target.ref, 1));
    EXPECT_STATUS(rig_ask(home, target.ref, TAG_NOTE, "stuck"), COVEY_UNREACHABLE);
    EXPECT_REPLY(rig_ask(home, target.ref, TAG_ECHO, "moved"), "moved");
    cr_assert(target.node != host && other.terminations == 1);
    const uint64_t handled = metric_of(host, "covey_messages_handled_total");

    host->frozen = false;
    RIG_UNTIL(&rig, target.stops == 1 && target.numbers == 1);
    cr_assert(target.stop_reason == COVEY_STOP_LEASE_LOST);
    cr_assert(metric_of(host, "covey_messages_handled_total") == handled);
    cr_assert(target.received == 3, "its own mail is passed on, but none from a broken link");
    rig_close(&rig);
}

Test(remote, handles_to_a_restarted_nodes_local_actors_fail)
{
    open_with_freezable_host((covey_limits){0});
    watch_from_home(&other, puppet_spawn(host, &target, NULL));
    EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, ""));
    rig_crash(host);
    rig_start(host);
    puppet_spawn(host, &third, NULL);
    RIG_UNTIL(&rig, other.terminations == 1);
    EXPECT_STATUS(rig_ask(home, target.ref, TAG_ECHO, ""), COVEY_NOT_FOUND);
    EXPECT_STATUS(rig_ask(host, target.ref, TAG_ECHO, ""), COVEY_NOT_FOUND);
    cr_assert(third.received == 0);
    rig_close(&rig);
}

Test(remote, mail_waits_for_a_spawn_in_flight_but_not_for_a_free_name)
{
    open_cluster(2);
    const covey_props props = puppet_props(&target);
    MUST(tell_text(home, covey_named("free"), TAG_NOTE, ""));
    RIG_UNTIL(&rig, dead_letters(home) == 1);
    MUST(covey_spawn_on(home->system, "soon", &props, COVEY_ROUND_ROBIN, NULL, NULL));
    EXPECT_REPLY(rig_ask(home, covey_named("soon"), TAG_ECHO, "early"), "early");
    rig_close(&rig);
}

Test(remote, mail_for_a_name_that_cannot_run_expires)
{
    rig_open(&rig, &puppet_class, 1);
    rig_add(&rig)->options.limits.route_wait_ms = 100;
    rig_add(&rig)->cluster.roles = "gpu";
    rig_form(&rig, 2);
    puppet_spawn_named(host, "render", &target, &(covey_props){.role = "gpu"});
    rig_leave(host);
    EXPECT_REFUSAL(rig_ask(home, target.ref, TAG_ECHO, ""), COVEY_TIMEOUT, "route_wait_ms");
    rig_close(&rig);
}

Test(remote, an_idle_link_closes_quietly_and_opens_again)
{
    rig_open(&rig, &puppet_class, 1);
    rig_add(&rig)->cluster.lease_ms = 1000;
    rig_form(&rig, 2);
    puppet_spawn(host, &target, NULL);
    send_some(10);
    RIG_UNTIL(&rig, target.numbers == sent);
    cr_assert(metric_of(host, "covey_mail_links") == 1);
    RIG_UNTIL(&rig, metric_of(home, "covey_mail_links") + metric_of(host, "covey_mail_links") == 0);
    cr_assert(metric_of(home, "covey_routes") == 0);
    send_some(10);
    expect_every_number();
    rig_close(&rig);
}

static covey_status work_slowly(covey_job *job, const covey_payload *input)
{
    (void)input;
    uv_sleep(300);
    return covey_job_output(job, 0, "done", 4);
}

static covey_status pipe_slowly(struct puppet *puppet)
{
    return covey_pipe_to(puppet->system, puppet->deferred, work_slowly, NULL);
}

Test(remote, a_leaver_sends_the_replies_that_piped_work_owes)
{
    open_cluster(3);
    puppet_spawn_named(host, "worker", &target, NULL);
    begin_ask(home, target.ref, TAG_DEFER, "", &other.outcome);
    RIG_UNTIL(&rig, target.received == 1);
    target.on_stop = pipe_slowly;
    rig_leave(host);
    EXPECT_REPLY(awaited(&other.outcome), "done");
    target.on_stop = NULL;
    rig_close(&rig);
}

Test(remote, children_are_suspended_with_their_parent_and_keep_their_mail)
{
    open_with_freezable_host((covey_limits){0});
    puppet_spawn_named(&rig.nodes[2], "parent", &target, NULL);
    puppet_spawn_child(&target, &other, NULL);
    puppet_spawn(target.node, &third, NULL);
    host->frozen = true;
    rig_crash(home);
    RIG_UNTIL(&rig, target.suspensions == 1 && other.suspensions == 1);
    MUST(tell_text(target.node, target.ref, TAG_NOTE, "waits"));
    MUST(tell_text(target.node, other.ref, TAG_NOTE, "waits"));
    EXPECT_RETURN(covey_save(target.self, "x", 1, NULL, NULL), COVEY_NO_QUORUM);
    EXPECT_REPLY(rig_ask(target.node, third.ref, TAG_ECHO, "runs on"), "runs on");
    cr_assert(target.received == 0 && other.received == 0);

    host->frozen = false;
    RIG_UNTIL(&rig, target.received == 1 && other.received == 1);
    cr_assert(target.resumptions == 1 && other.resumptions == 1 && target.starts == 1);
    rig_close(&rig);
}

static covey_status let_go_through_other(struct puppet *puppet)
{
    MUST(covey_ask(puppet->system, other.ref, TAG_ECHO, NULL, 0, COVEY_FOREVER, finish_with_result,
                   puppet));
    return COVEY_LATER;
}

Test(remote, post_stop_finishes_without_a_lease_even_if_a_callback_was_waiting_for_one)
{
    open_with_freezable_host((covey_limits){0});
    rig_add(&rig);
    rig_form(&rig, 4);
    rig_leave(home);
    rig_settle(&rig);
    const covey_props props = puppet_props(&target);
    EXPECT_OK(rig_spawn_singleton(host, "leader", &props));
    puppet_spawn(host, &other, NULL);
    puppet_block(&target, &third);
    target.on_stop = let_go_through_other;
    host->frozen = true;
    rig_crash(&rig.nodes[2]);
    rig_crash(&rig.nodes[3]);
    puppet_unblock(&third);
    rig_run_for(&rig, 2500);
    host->frozen = false;
    RIG_UNTIL(&rig, rig_count_events(host, COVEY_EVENT_ACTOR_STOPPED, "leader") == 1);
    cr_assert(target.stop_reason == COVEY_STOP_LEASE_LOST && other.received == 1);
    rig_close(&rig);
}

Test(remote, an_actor_that_cannot_move_is_restarted_until_pre_start_succeeds)
{
    open_cluster(1);
    target.on_start = fail_second_start;
    puppet_spawn_named(home, "device", &target,
                       &(covey_props){.relocation = COVEY_NOT_RELOCATABLE});
    MUST(tell_text(home, target.ref, TAG_FAIL, "unplugged"));
    EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, ""));
    cr_assert(target.starts == 3);
    rig_close(&rig);
}

static covey_status save_text(struct puppet *puppet)
{
    puppet->outcome = (struct outcome){0};
    return covey_save(puppet->self, puppet->text, strlen(puppet->text), outcome_record,
                      &puppet->outcome);
}

Test(remote, checkpoints_survive_a_leave_and_a_crash)
{
    open_cluster(4);
    target.on_hand_over = save_text;
    puppet_spawn_named(&rig.nodes[3], "counter", &target, NULL);
    EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, "last words"));
    rig_leave(target.node);
    EXPECT_OK(target.outcome);
    RIG_UNTIL(&rig, target.starts == 2);
    cr_assert(strcmp(target.checkpoint, "last words") == 0);

    rig_settle(&rig);
    EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, "saved"));
    puppet_act(&target, save_text);
    EXPECT_OK(awaited(&target.outcome));
    rig_crash(target.node);
    RIG_UNTIL(&rig, target.starts == 3);
    cr_assert(strcmp(target.checkpoint, "saved") == 0);
    rig_close(&rig);
}

Test(remote, a_singleton_outlasts_its_restart_budget_and_never_passivates)
{
    covey_class fragile = puppet_class;
    fragile.supervisor = (covey_supervisor){.max_restarts = 1, .min_backoff_ms = 1};
    rig_open(&rig, &fragile, 1);
    rig_form(&rig, 2);
    covey_props props = puppet_props(&target);
    props.passivation.after_messages = 1;
    const covey_ref ref = EXPECT_OK(rig_spawn_singleton(host, "leader", &props)).ref;
    const uint64_t token = covey_token(target.self);
    for (int i = 0; i < 3; i++)
        MUST(tell_text(host, ref, TAG_FAIL, "again"));
    EXPECT_OK(rig_ask(host, ref, TAG_ECHO, ""));
    EXPECT_OK(rig_ask(host, ref, TAG_ECHO, ""));
    cr_assert(target.starts == 4 && covey_token(target.self) > token);
    rig_close(&rig);
}
