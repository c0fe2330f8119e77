#include "tests/support/outcome.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void outcome_record(covey_system *system, const covey_result *result, void *context)
{
    (void)system;
    struct outcome *outcome = context;
    if (outcome->done) {
        fputs("a call ended twice\n", stderr);
        abort();
    }
    *outcome = (struct outcome){.done = true,
                                .status = result->status,
                                .ref = result->ref,
                                .tag = result->reply.tag,
                                .size = result->reply.size};
    snprintf(outcome->message, sizeof outcome->message, "%s", result->message);
    snprintf(outcome->node, sizeof outcome->node, "%s", result->node);
    size_t room = sizeof outcome->text - 1;
    size_t kept = result->reply.size < room ? result->reply.size : room;
    if (kept > 0)
        memcpy(outcome->text, result->reply.data, kept);
}

void outcome_begin(struct outcome *outcome, const struct rig_node *node, covey_status returned)
{
    if (outcome->done)
        cr_assert_fail("a callback ran inside the call that registered it");
    if (returned == COVEY_OK)
        return;
    covey_result result = {
        .status = returned, .message = covey_last_error(node->system), .node = ""};
    outcome_record(node->system, &result, outcome);
}

void outcome_await(struct rig *rig, const struct outcome *outcomes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        RIG_UNTIL(rig, outcomes[i].done);
}

struct outcome outcome_expect(struct outcome outcome, covey_status status, const char *file,
                              int line)
{
    if (!outcome.done)
        cr_assert_fail("%s:%d: the call has not ended", file, line);
    if (outcome.status != status)
        cr_assert_fail("%s:%d: expected %s, got %s: %s", file, line, covey_status_name(status),
                       covey_status_name(outcome.status), outcome.message);
    return outcome;
}

void outcome_expect_reply(struct outcome outcome, const char *text, const char *file, int line)
{
    outcome_expect(outcome, COVEY_OK, file, line);
    if (strcmp(outcome.text, text) != 0)
        cr_assert_fail("%s:%d: the reply is '%s', not '%s'", file, line, outcome.text, text);
}

void outcome_expect_refusal(struct outcome outcome, covey_status status, const char *cause,
                            const char *file, int line)
{
    outcome_expect(outcome, status, file, line);
    if (strstr(outcome.message, cause) == NULL)
        cr_assert_fail("%s:%d: '%s' does not mention '%s'", file, line, outcome.message, cause);
}

static struct outcome finish(struct rig_node *node, struct outcome *outcome, covey_status returned)
{
    outcome_begin(outcome, node, returned);
    outcome_await(node->rig, outcome, 1);
    return *outcome;
}

struct outcome rig_spawn(struct rig_node *node, const char *name, const covey_props *props)
{
    struct outcome outcome = {0};
    return finish(node, &outcome, covey_spawn(node->system, name, props, outcome_record, &outcome));
}

struct outcome rig_spawn_on(struct rig_node *node, const char *name, const covey_props *props,
                            covey_strategy strategy)
{
    struct outcome outcome = {0};
    return finish(node, &outcome,
                  covey_spawn_on(node->system, name, props, strategy, outcome_record, &outcome));
}

struct outcome rig_spawn_singleton(struct rig_node *node, const char *name,
                                   const covey_props *props)
{
    struct outcome outcome = {0};
    return finish(node, &outcome,
                  covey_spawn_singleton(node->system, name, props, outcome_record, &outcome));
}

struct outcome rig_resolve(struct rig_node *node, const char *name)
{
    struct outcome outcome = {0};
    return finish(node, &outcome, covey_resolve(node->system, name, outcome_record, &outcome));
}

struct outcome rig_stop(struct rig_node *node, covey_ref target)
{
    struct outcome outcome = {0};
    return finish(node, &outcome, covey_stop(node->system, target, outcome_record, &outcome));
}

struct outcome rig_ask(struct rig_node *node, covey_ref target, uint32_t tag, const char *text)
{
    struct outcome outcome = {0};
    return finish(node, &outcome,
                  covey_ask(node->system, target, tag, text, strlen(text), RIG_PATIENCE_MS / 2,
                            outcome_record, &outcome));
}
