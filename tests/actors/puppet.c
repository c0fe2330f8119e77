#include "tests/actors/puppet.h"

#include <string.h>

struct rig rig;

static struct puppet *puppet_of(covey_actor *self)
{
    return *(struct puppet **)covey_state(self);
}

static covey_status run_hook(puppet_hook *hook, struct puppet *puppet)
{
    return hook == NULL ? COVEY_OK : hook(puppet);
}

static void keep_text(char *text, size_t capacity, const void *data, size_t size)
{
    memset(text, 0, capacity);
    if (size != 0)
        memcpy(text, data, size < capacity ? size : capacity - 1);
}

static covey_status pre_start(covey_actor *self, const covey_start *start)
{
    cr_assert(puppet_of(self) == NULL, "each instance starts with zeroed state");
    memcpy(covey_state(self), start->args.data, sizeof(void *));
    struct puppet *puppet = puppet_of(self);
    puppet->self = self;
    puppet->system = covey_system_of(self);
    puppet->node = covey_class_context(self);
    puppet->ref = covey_self(self);
    puppet->starts++;
    keep_text(puppet->checkpoint, sizeof puppet->checkpoint, start->checkpoint,
              start->checkpoint_size);
    return run_hook(puppet->on_start, puppet);
}

static void take_number(struct puppet *puppet, const covey_message *message)
{
    const uint32_t number = *(const uint32_t *)message->data;
    if (number <= puppet->last_number)
        cr_assert_fail("%u came after %u", number, puppet->last_number);
    puppet->last_number = number;
    puppet->numbers++;
}

static covey_status obey(struct puppet *puppet, const covey_message *message)
{
    if (message->tag == TAG_FORWARD && !covey_ref_is_nobody(puppet->next))
        return covey_forward(puppet->self, puppet->next);
    if (message->tag == TAG_NUMBER)
        take_number(puppet, message);
    else if (message->tag == TAG_DEFER)
        puppet->deferred = covey_defer_reply(puppet->self);
    else if (message->tag == COVEY_TAG_TERMINATED)
        puppet->terminations++;
    else if (message->tag == TAG_FAIL)
        return covey_fail(puppet->self, puppet->text);
    if (message->wants_reply && message->tag != TAG_NOTE && message->tag != TAG_DEFER)
        return covey_reply(puppet->self, message->tag, message->data, message->size);
    return COVEY_OK;
}

static covey_status receive(covey_actor *self, const covey_message *message)
{
    struct puppet *puppet = puppet_of(self);
    if ((uintptr_t)message->data % 8 != 0)
        cr_assert_fail("a message is not aligned");
    if (message->tag == TAG_ACT) {
        puppet->acts++;
        return (*(puppet_hook *const *)message->data)(puppet);
    }
    puppet->received++;
    puppet->last = *message;
    keep_text(puppet->text, sizeof puppet->text, message->data, message->size);
    const covey_status status = obey(puppet, message);
    return status != COVEY_OK ? status : run_hook(puppet->on_mail, puppet);
}

static covey_status post_stop(covey_actor *self, covey_stop_reason reason)
{
    static unsigned stops;
    struct puppet *puppet = puppet_of(self);
    puppet->stops++;
    puppet->stop_reason = reason;
    puppet->stopped_at = ++stops;
    return run_hook(puppet->on_stop, puppet);
}

static void suspend(covey_actor *self)
{
    puppet_of(self)->suspensions++;
    run_hook(puppet_of(self)->on_suspend, puppet_of(self));
}

static void resume(covey_actor *self)
{
    puppet_of(self)->resumptions++;
}

static covey_status hand_over(covey_actor *self)
{
    return run_hook(puppet_of(self)->on_hand_over, puppet_of(self));
}

const covey_class puppet_class = {.name = "puppet",
                                  .state_size = sizeof(void *),
                                  .pre_start = pre_start,
                                  .receive = receive,
                                  .post_stop = post_stop,
                                  .suspend = suspend,
                                  .resume = resume,
                                  .hand_over = hand_over};

struct rig_node *open_alone(void)
{
    rig_open(&rig, &puppet_class, 1);
    struct rig_node *node = rig_add(&rig);
    node->options.cluster = NULL;
    rig_start(node);
    return node;
}

void open_cluster(size_t count)
{
    rig_open(&rig, &puppet_class, 1);
    rig_form(&rig, count);
}

covey_props puppet_props(struct puppet *puppet)
{
    puppet->address = puppet;
    return (covey_props){.class_name = puppet_class.name,
                         .args = {.data = &puppet->address, .size = sizeof(void *)},
                         .timeout_ms = RIG_PATIENCE_MS};
}

static covey_props completed(struct puppet *puppet, const covey_props *props)
{
    const covey_props plain = puppet_props(puppet);
    covey_props complete = props == NULL ? plain : *props;
    complete.class_name = plain.class_name;
    complete.args = plain.args;
    complete.timeout_ms = plain.timeout_ms;
    return complete;
}

static covey_ref await_start(const struct puppet *puppet)
{
    const unsigned before = puppet->starts;
    RIG_UNTIL(&rig, puppet->starts > before);
    return puppet->ref;
}

covey_ref puppet_spawn(struct rig_node *node, struct puppet *puppet, const covey_props *props)
{
    const covey_props complete = completed(puppet, props);
    MUST(covey_spawn_local(node->system, &complete, NULL));
    return await_start(puppet);
}

covey_ref puppet_spawn_named(struct rig_node *node, const char *name, struct puppet *puppet,
                             const covey_props *props)
{
    const covey_props complete = completed(puppet, props);
    return EXPECT_OK(rig_spawn(node, name, &complete)).ref;
}

covey_ref puppet_spawn_child(struct puppet *parent, struct puppet *child, const covey_props *props)
{
    const covey_props complete = completed(child, props);
    MUST(covey_spawn_child(parent->self, &complete, NULL));
    return await_start(child);
}

void puppet_act(struct puppet *puppet, puppet_hook *act)
{
    const unsigned before = puppet->acts;
    MUST(covey_tell(puppet->system, puppet->ref, TAG_ACT, (const void *)&act, sizeof act));
    RIG_UNTIL(&rig, puppet->acts > before);
}

static covey_status ask_other(struct puppet *puppet)
{
    return covey_ask(puppet->system, puppet->other->ref, TAG_DEFER, NULL, 0, COVEY_FOREVER,
                     outcome_record, &puppet->outcome);
}

void puppet_block(struct puppet *puppet, struct puppet *blocker)
{
    puppet_spawn(puppet->node, blocker, NULL);
    puppet->other = blocker;
    puppet_act(puppet, ask_other);
    RIG_UNTIL(&rig, blocker->received == 1);
}

void puppet_unblock(const struct puppet *blocker)
{
    MUST(covey_tell(blocker->system, blocker->deferred, TAG_NOTE, NULL, 0));
}

covey_status finish_later(struct puppet *puppet)
{
    (void)puppet;
    return COVEY_LATER;
}

void finish_with_result(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    const struct puppet *puppet = context;
    MUST(covey_finish(puppet->self, result->status));
}

covey_status fail_second_start(struct puppet *puppet)
{
    return puppet->starts == 2 ? COVEY_IO_ERROR : COVEY_OK;
}

covey_status watch_next(struct puppet *puppet)
{
    return covey_watch(puppet->self, puppet->next);
}

covey_status tell_text(const struct rig_node *node, covey_ref target, uint32_t tag,
                       const char *text)
{
    return covey_tell(node->system, target, tag, text, strlen(text));
}

covey_status tell_number(covey_system *system, covey_ref target, uint32_t number)
{
    return covey_tell(system, target, TAG_NUMBER, &number, sizeof number);
}

void begin_ask(struct rig_node *node, covey_ref target, uint32_t tag, const char *text,
               struct outcome *outcome)
{
    *outcome = (struct outcome){0};
    MUST(covey_ask(node->system, target, tag, text, strlen(text), COVEY_FOREVER, outcome_record,
                   outcome));
}

struct outcome awaited(const struct outcome *outcome)
{
    outcome_await(&rig, outcome, 1);
    return *outcome;
}

static void match_metric(const covey_metric *metric, void *context)
{
    covey_metric *wanted = context;
    if (strcmp(metric->name, wanted->name) == 0)
        *wanted = (covey_metric){wanted->name, metric->help, metric->is_counter, metric->value};
}

uint64_t metric_of(const struct rig_node *node, const char *name)
{
    covey_metric wanted = {.name = name};
    covey_each_metric(node->system, match_metric, &wanted);
    if (wanted.help == NULL)
        cr_assert_fail("there is no metric %s", name);
    return wanted.value;
}

size_t dead_letters(const struct rig_node *node)
{
    return rig_count_events(node, COVEY_EVENT_DEAD_LETTER, NULL);
}

void expect_return(covey_status returned, covey_status expected, const char *call, const char *file,
                   int line)
{
    if (returned != expected)
        cr_assert_fail("%s:%d: %s gave %s, not %s", file, line, call, covey_status_name(returned),
                       covey_status_name(expected));
}
