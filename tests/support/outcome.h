/* Covey's asynchronous calls as blocking ones. Each runs the rig's loop until the call has ended,
 * and reports a failure alike whether it came by return value or by callback. */
#ifndef TESTS_SUPPORT_OUTCOME_H
#define TESTS_SUPPORT_OUTCOME_H

#include "tests/support/rig.h"

/* A copy of a covey_result. */
struct outcome {
    bool done;
    covey_status status;
    char message[COVEY_ERROR_TEXT_SIZE];
    covey_ref ref;
    char node[COVEY_ADDRESS_TEXT_SIZE];
    uint32_t tag;
    size_t size;                /* of the whole reply */
    _Alignas(8) char text[256]; /* as much of the reply as fits, then a NUL */
};

/* A covey_callback whose context is a zeroed outcome. Aborts if it is called twice. */
void outcome_record(covey_system *system, const covey_result *result, void *context);

/* For calls in flight together: hand over what the call returned, and later wait for them all. */
void outcome_begin(struct outcome *outcome, const struct rig_node *node, covey_status returned);
void outcome_await(struct rig *rig, const struct outcome *outcomes, size_t count);

/* Fails the test, with the cause, unless the call ended as expected. Gives the outcome back. */
#define EXPECT_STATUS(outcome, status) outcome_expect(outcome, status, __FILE__, __LINE__)
#define EXPECT_OK(outcome) EXPECT_STATUS(outcome, COVEY_OK)
struct outcome outcome_expect(struct outcome outcome, covey_status status, const char *file,
                              int line);

/* The same, and the reply must be `text`, or the error's message must hold `cause`. */
#define EXPECT_REPLY(outcome, text) outcome_expect_reply(outcome, text, __FILE__, __LINE__)
#define EXPECT_REFUSAL(outcome, status, cause)                                                     \
    outcome_expect_refusal(outcome, status, cause, __FILE__, __LINE__)
void outcome_expect_reply(struct outcome outcome, const char *text, const char *file, int line);
void outcome_expect_refusal(struct outcome outcome, covey_status status, const char *cause,
                            const char *file, int line);

struct outcome rig_spawn(struct rig_node *node, const char *name, const covey_props *props);
struct outcome rig_spawn_on(struct rig_node *node, const char *name, const covey_props *props,
                            covey_strategy strategy);
struct outcome rig_spawn_singleton(struct rig_node *node, const char *name,
                                   const covey_props *props);
struct outcome rig_resolve(struct rig_node *node, const char *name);
struct outcome rig_stop(struct rig_node *node, covey_ref target);

/* Sends `text` without its NUL, and waits up to half of RIG_PATIENCE_MS for the reply. */
struct outcome rig_ask(struct rig_node *node, covey_ref target, uint32_t tag, const char *text);

#endif
