/* One table of scenes, played with the target on the sender's node, on another, and on the move. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "tests/actors/puppet.h"

TestSuite(messaging, .timeout = 120);

static struct rig_node *home; /* of the senders */
static bool moving;
static struct puppet target;
static struct puppet sender;
static struct puppet extra;

/* Whatever is sent next finds the target on its way to another node. */
static void meanwhile(void)
{
    if (moving)
        MUST(covey_release(target.self));
}

static void tells_arrive_once_and_in_order(void)
{
    for (uint32_t i = 1; i <= 30000; i++) {
        MUST(tell_number(home->system, target.ref, i));
        if (i == 10000) {
            RIG_UNTIL(&rig, target.numbers > 0);
            meanwhile();
        }
        if (i % 500 == 0)
            rig_step(&rig);
    }
    RIG_UNTIL(&rig, target.last_number == 30000);
    cr_assert(target.numbers == 30000 && covey_ref_is_nobody(target.last.sender));
}

static void asks_get_their_own_replies(void)
{
    static struct outcome outcomes[200];
    char text[16];
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        (void)snprintf(text, sizeof text, "%zu", i);
        begin_ask(home, target.ref, TAG_ECHO, text, &outcomes[i]);
    }
    meanwhile();
    for (size_t i = 0; i < COUNT_OF(outcomes); i++) {
        (void)snprintf(text, sizeof text, "%zu", i);
        EXPECT_REPLY(awaited(&outcomes[i]), text);
    }
}

static void messages_of_every_size_arrive_whole(void)
{
    static const size_t sizes[] = {0, 1, 127, 128, 4096, 65536, 300000, (size_t)8 << 20};
    char *data = memset(malloc(sizes[COUNT_OF(sizes) - 1]), 'x', sizes[COUNT_OF(sizes) - 1]);
    meanwhile();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct outcome outcome = {0};
        MUST(covey_ask(home->system, target.ref, TAG_ECHO, data, sizes[i], COVEY_FOREVER,
                       outcome_record, &outcome));
        cr_assert(EXPECT_OK(awaited(&outcome)).size == sizes[i] && outcome.tag == TAG_ECHO);
        cr_assert(strspn(outcome.text, "x") == min_u64(sizes[i], sizeof outcome.text - 1));
    }
    MUST(covey_tell_owned(home->system, target.ref, TAG_NOTE, data, 5, free));
    RIG_UNTIL(&rig, target.last.size == 5);
}

static void a_failure_reaches_the_asker_and_later_mail_the_restarted_actor(void)
{
    meanwhile();
    begin_ask(home, target.ref, TAG_FAIL, "bad input", &sender.outcome);
    EXPECT_REPLY(rig_ask(home, target.ref, TAG_ECHO, "after"), "after");
    EXPECT_REFUSAL(sender.outcome, COVEY_FAILED, "bad input");
}

static void a_reply_after_the_timeout_is_a_dead_letter(void)
{
    const size_t dead = dead_letters(home);
    meanwhile();
    MUST(covey_ask(home->system, target.ref, TAG_DEFER, NULL, 0, 30, outcome_record,
                   &sender.outcome));
    EXPECT_STATUS(awaited(&sender.outcome), COVEY_TIMEOUT);
    RIG_UNTIL(&rig, target.received == 1);
    MUST(tell_text(target.node, target.deferred, 0, "late"));
    RIG_UNTIL(&rig, dead_letters(home) == dead + 1);
}

static void a_deferred_reply_counts_once_from_any_node(void)
{
    const size_t dead = dead_letters(home);
    begin_ask(home, target.ref, TAG_DEFER, "", &sender.outcome);
    RIG_UNTIL(&rig, target.received == 1);
    meanwhile();
    uint8_t packed[COVEY_REF_PACKED_SIZE];
    covey_ref_pack(target.deferred, packed);
    const struct rig_node *last = &rig.nodes[rig.count - 1];
    MUST(tell_text(last, covey_ref_unpack(packed), 0, "first"));
    MUST(tell_text(last, target.deferred, 0, "second"));
    EXPECT_REPLY(awaited(&sender.outcome), "first");
    RIG_UNTIL(&rig, dead_letters(home) == dead + 1);
}

static covey_status reply_again(struct puppet *puppet)
{
    EXPECT_RETURN(covey_reply(puppet->self, 0, "twice", 5), COVEY_REFUSED);
    return COVEY_OK;
}

static void a_second_reply_is_refused(void)
{
    target.on_mail = reply_again;
    meanwhile();
    EXPECT_REPLY(rig_ask(home, target.ref, TAG_ECHO, "once"), "once");
}

static covey_status ask_through_target(struct puppet *puppet)
{
    return covey_ask(puppet->system, target.ref, TAG_FORWARD, "far", 3, COVEY_FOREVER,
                     outcome_record, &puppet->outcome);
}

static void forwarding_keeps_the_sender_and_the_reply(void)
{
    static struct puppet last;
    extra.next = puppet_spawn(&rig.nodes[rig.count - 1], &last, NULL);
    target.next = puppet_spawn(home, &extra, NULL);
    puppet_spawn(home, &sender, NULL);
    meanwhile();
    puppet_act(&sender, ask_through_target);
    EXPECT_REPLY(awaited(&sender.outcome), "far");
    cr_assert(covey_ref_equal(last.last.sender, sender.ref) && extra.received == 1);
    EXPECT_OK(rig_stop(home, last.ref));
    cr_assert(last.stops == 1);
}

static covey_status request(struct puppet *puppet)
{
    return covey_request(puppet->self, target.ref, &(covey_payload){.tag = TAG_DEFER},
                         COVEY_FOREVER, outcome_record, &puppet->outcome, &puppet->id);
}

static void request_and_tell(covey_reentrancy mode)
{
    puppet_spawn(home, &sender, &(covey_props){.reentrancy = mode, .max_requests = 1});
    meanwhile();
    puppet_act(&sender, request);
    EXPECT_RETURN(request(&sender), COVEY_LIMIT_REACHED);
    MUST(tell_text(home, sender.ref, TAG_NOTE, "other mail"));
    RIG_UNTIL(&rig, target.received == 1);
    cr_assert(covey_ref_equal(target.last.sender, sender.ref));
}

static void allow_all_lets_other_mail_by(void)
{
    puppet_spawn(home, &extra, NULL);
    EXPECT_RETURN(request(&extra), COVEY_NOT_REENTRANT);
    request_and_tell(COVEY_REENTRANCY_ALLOW_ALL);
    RIG_UNTIL(&rig, sender.received == 1);
    cr_assert(!sender.outcome.done);
    MUST(tell_text(target.node, target.deferred, 0, "done"));
    EXPECT_REPLY(awaited(&sender.outcome), "done");
}

static void stash_holds_other_mail_until_the_request_is_cancelled(void)
{
    request_and_tell(COVEY_REENTRANCY_STASH);
    rig_run_for(&rig, 20);
    cr_assert(sender.received == 0);
    MUST(covey_cancel_request(sender.self, sender.id));
    EXPECT_RETURN(covey_cancel_request(sender.self, sender.id), COVEY_NOT_FOUND);
    RIG_UNTIL(&rig, sender.received == 1);
    EXPECT_STATUS(sender.outcome, COVEY_CANCELLED);
}

static covey_status work(covey_job *job, const covey_payload *input)
{
    if (input->tag == TAG_FAIL)
        return covey_job_fail(job, "disk on fire");
    return covey_job_output(job, input->tag, input->data, input->size);
}

static void piped_work_arrives_as_mail_or_as_the_reply(void)
{
    const covey_payload failing = {.tag = TAG_FAIL};
    meanwhile();
    MUST(covey_pipe_to(home->system, target.ref, work, &(covey_payload){TAG_NOTE, "piped", 5}));
    RIG_UNTIL(&rig, strcmp(target.text, "piped") == 0);
    MUST(covey_pipe_to(home->system, target.ref, work, &failing));
    RIG_UNTIL(&rig, target.last.tag == COVEY_TAG_PIPE_FAILED);
    cr_assert(strcmp(target.text, "disk on fire") == 0);

    begin_ask(home, target.ref, TAG_DEFER, "", &sender.outcome);
    RIG_UNTIL(&rig, target.received == 3);
    MUST(covey_pipe_to(target.system, target.deferred, work, &failing));
    EXPECT_REFUSAL(awaited(&sender.outcome), COVEY_FAILED, "disk on fire");
}

static void watch_target(struct puppet *watcher)
{
    watcher->next = target.ref;
    puppet_act(watcher, watch_next);
}

static void a_watch_gives_one_notice_unless_it_is_withdrawn(void)
{
    puppet_spawn(home, &sender, NULL);
    puppet_spawn(home, &extra, NULL);
    watch_target(&sender);
    watch_target(&sender);
    watch_target(&extra);
    MUST(covey_unwatch(extra.self, target.ref));
    EXPECT_OK(rig_ask(home, target.ref, TAG_ECHO, ""));
    cr_assert(sender.terminations == 0);
    meanwhile();
    if (moving)
        RIG_UNTIL(&rig, sender.terminations == 1 && target.starts == 2);
    EXPECT_OK(rig_stop(home, target.ref));
    RIG_UNTIL(&rig, sender.terminations == 1);
    cr_assert(covey_ref_equal(sender.last.sender, target.ref));
    rig_run_for(&rig, 50);
    cr_assert(sender.terminations == 1 && extra.terminations == 0);
    watch_target(&extra);
    RIG_UNTIL(&rig, extra.terminations == 1);
}

static void mail_for_a_stopped_actor_is_not_found(void)
{
    meanwhile();
    EXPECT_OK(rig_stop(home, target.ref));
    cr_assert(target.stops == target.starts);
    EXPECT_STATUS(rig_ask(home, target.ref, TAG_ECHO, ""), COVEY_NOT_FOUND);
}

static void play_every_scene(struct rig_node *host)
{
    static void (*const scenes[])(void) = {
        tells_arrive_once_and_in_order,
        asks_get_their_own_replies,
        messages_of_every_size_arrive_whole,
        a_failure_reaches_the_asker_and_later_mail_the_restarted_actor,
        a_reply_after_the_timeout_is_a_dead_letter,
        a_deferred_reply_counts_once_from_any_node,
        a_second_reply_is_refused,
        forwarding_keeps_the_sender_and_the_reply,
        allow_all_lets_other_mail_by,
        stash_holds_other_mail_until_the_request_is_cancelled,
        piped_work_arrives_as_mail_or_as_the_reply,
        a_watch_gives_one_notice_unless_it_is_withdrawn,
        mail_for_a_stopped_actor_is_not_found,
    };
    home = &rig.nodes[0];
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "scene-%zu", i);
        target = sender = extra = (struct puppet){0};
        puppet_spawn_named(host, name, &target, NULL);
        scenes[i]();
        if (moving && target.stop_reason == COVEY_STOP_RELEASED)
            RIG_UNTIL(&rig, target.starts > target.stops && target.node != host);
        struct puppet *const cast[] = {&target, &sender, &extra};
        for (size_t j = 0; j < COUNT_OF(cast); j++) {
            if (cast[j]->starts > cast[j]->stops)
                EXPECT_OK(rig_stop(home, cast[j]->ref));
        }
    }
    rig_close(&rig);
}

Test(messaging, without_a_cluster)
{
    play_every_scene(open_alone());
}

Test(messaging, with_the_target_here)
{
    open_cluster(2);
    play_every_scene(&rig.nodes[0]);
}

Test(messaging, with_the_target_elsewhere)
{
    open_cluster(3);
    play_every_scene(&rig.nodes[1]);
}

static void play_on_the_move(size_t nodes, size_t host)
{
    moving = true;
    open_cluster(nodes);
    play_every_scene(&rig.nodes[host]);
}

Test(messaging, with_the_target_moving_away)
{
    play_on_the_move(2, 0);
}

Test(messaging, with_the_target_moving_here)
{
    play_on_the_move(2, 1);
}

Test(messaging, with_the_target_moving_between_other_nodes)
{
    play_on_the_move(3, 1);
}
