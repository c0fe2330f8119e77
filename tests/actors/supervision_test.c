/* What follows when a handler fails. */
#include <string.h>

#include "tests/actors/puppet.h"

TestSuite(supervision, .timeout = 120);

static struct puppet parent;
static struct puppet child;
static struct puppet watcher;

static covey_ref spawn_supervised(struct rig_node *node, covey_supervisor supervisor)
{
    return puppet_spawn(node, &parent, &(covey_props){.supervisor = &supervisor});
}

static void watch(struct rig_node *node, covey_ref target)
{
    puppet_spawn(node, &watcher, NULL);
    watcher.next = target;
    puppet_act(&watcher, watch_next);
}

Test(supervision, a_restart_keeps_the_mailbox_the_handle_and_the_watchers)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = puppet_spawn(node, &parent, NULL);
    puppet_spawn_child(&parent, &child, NULL);
    watch(node, ref);
    begin_ask(node, ref, TAG_FAIL, "bad input", &parent.outcome);
    EXPECT_REPLY(rig_ask(node, ref, TAG_ECHO, "kept"), "kept");
    EXPECT_REFUSAL(parent.outcome, COVEY_FAILED, "bad input");
    cr_assert(parent.starts == 2 && parent.stop_reason == COVEY_STOP_RESTARTING);
    cr_assert(child.stops == 1 && watcher.terminations == 0);
    RIG_UNTIL(&rig, rig_count_events(node, COVEY_EVENT_ACTOR_RESTARTED, NULL) == 1);
    EXPECT_OK(rig_stop(node, ref));
    RIG_UNTIL(&rig, watcher.terminations == 1);
    rig_close(&rig);
}

Test(supervision, restarts_back_off_and_end_with_the_budget)
{
    struct rig_node *node = open_alone();
    const covey_ref ref =
        spawn_supervised(node, (covey_supervisor){.max_restarts = 3, .min_backoff_ms = 20});
    const uint64_t began = rig_now_ms();
    for (int i = 0; i < 5; i++)
        MUST(tell_text(node, ref, TAG_FAIL, "again"));
    RIG_UNTIL(&rig, dead_letters(node) == 1);
    cr_assert(parent.starts == 4 && parent.stop_reason == COVEY_STOP_FAILED);
    cr_assert(rig_now_ms() - began >= 20 + 40 + 80 - 1);
    rig_close(&rig);
}

Test(supervision, the_budget_is_renewed_after_the_window)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = spawn_supervised(
        node, (covey_supervisor){.max_restarts = 1, .window_ms = 5, .min_backoff_ms = 10});
    for (int i = 0; i < 3; i++)
        MUST(tell_text(node, ref, TAG_FAIL, "again"));
    EXPECT_REPLY(rig_ask(node, ref, TAG_ECHO, "alive"), "alive");
    cr_assert(parent.starts == 4);
    rig_close(&rig);
}

Test(supervision, a_restart_that_fails_to_start_is_tried_again)
{
    struct rig_node *node = open_alone();
    parent.on_start = fail_second_start;
    const covey_ref ref = puppet_spawn(node, &parent, NULL);
    MUST(tell_text(node, ref, TAG_FAIL, "once"));
    EXPECT_REPLY(rig_ask(node, ref, TAG_ECHO, "alive"), "alive");
    cr_assert(parent.starts == 3 && parent.stops == 1);
    rig_close(&rig);
}

Test(supervision, a_stop_during_the_back_off_is_final)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = spawn_supervised(node, (covey_supervisor){.min_backoff_ms = 100000});
    MUST(tell_text(node, ref, TAG_FAIL, "once"));
    RIG_UNTIL(&rig, parent.stops == 1);
    EXPECT_OK(rig_stop(node, ref));
    cr_assert(parent.starts == 1 && parent.stops == 1);
    rig_close(&rig);
}

Test(supervision, resume_keeps_the_instance)
{
    struct rig_node *node = open_alone();
    const covey_ref ref = spawn_supervised(node, (covey_supervisor){.directive = COVEY_RESUME});
    EXPECT_REFUSAL(rig_ask(node, ref, TAG_FAIL, "shrug"), COVEY_FAILED, "shrug");
    EXPECT_REPLY(rig_ask(node, ref, TAG_ECHO, "same"), "same");
    cr_assert(parent.starts == 1 && parent.stops == 0);
    rig_close(&rig);
}

Test(supervision, escalation_applies_the_parents_supervisor)
{
    struct rig_node *node = open_alone();
    watch(node, spawn_supervised(node, (covey_supervisor){.directive = COVEY_STOP}));
    const covey_supervisor escalating = {.directive = COVEY_ESCALATE};
    puppet_spawn_child(&parent, &child, &(covey_props){.supervisor = &escalating});
    MUST(tell_text(node, child.ref, TAG_FAIL, "too hot"));
    RIG_UNTIL(&rig, watcher.terminations == 1);
    cr_assert(child.stop_reason == COVEY_STOP_FAILED && parent.stop_reason == COVEY_STOP_FAILED);
    cr_assert(parent.starts == 1);
    rig_close(&rig);
}

static covey_status save(struct puppet *puppet)
{
    return covey_save(puppet->self, "41", 2, outcome_record, &puppet->outcome);
}

Test(supervision, a_named_actor_restarts_with_its_checkpoint_and_a_higher_token)
{
    struct rig_node *node = open_alone();
    puppet_spawn(node, &child, NULL);
    EXPECT_RETURN(save(&child), COVEY_REFUSED);
    const covey_ref ref = puppet_spawn_named(node, "counter", &parent, NULL);
    const uint64_t token = covey_token(parent.self);
    EXPECT_RETURN(covey_save(parent.self, "", COVEY_CHECKPOINT_MAX + 1, NULL, NULL),
                  COVEY_TOO_LARGE);
    puppet_act(&parent, save);
    EXPECT_OK(awaited(&parent.outcome));
    MUST(tell_text(node, ref, TAG_FAIL, "once"));
    RIG_UNTIL(&rig, parent.starts == 2);
    cr_assert(strcmp(parent.checkpoint, "41") == 0 && covey_token(parent.self) > token);
    rig_close(&rig);
}

static char logged[1024];

static void keep_line(void *context, covey_log_level level, const char *line)
{
    (void)context;
    if (level == COVEY_LOG_WARNING)
        strncat(logged, line, sizeof logged - strlen(logged) - 1);
}

static covey_status dawdle(struct puppet *puppet)
{
    (void)puppet;
    uv_sleep(300);
    return COVEY_OK;
}

Test(supervision, failures_and_slow_handlers_are_logged_by_name_as_plain_text)
{
    rig_open(&rig, &puppet_class, 1);
    struct rig_node *node = rig_add(&rig);
    node->options.cluster = NULL;
    node->options.logger.write = keep_line;
    rig_start(node);
    const covey_ref ref = puppet_spawn_named(node, "sloth", &parent, NULL);
    puppet_act(&parent, dawdle);
    cr_assert(strstr(logged, "actor 'sloth' of class 'puppet' held the loop") != NULL);
    EXPECT_STATUS(rig_ask(node, ref, TAG_FAIL, "two\nlines\033[2J"), COVEY_FAILED);
    cr_assert(strstr(logged, "failed in receive: two?lines?[2J") != NULL, "%s", logged);
    rig_close(&rig);
}
