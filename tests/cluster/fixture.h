/* What the cluster tests share: one rig, and a class whose instances report on themselves. */
#ifndef TESTS_CLUSTER_FIXTURE_H
#define TESTS_CLUSTER_FIXTURE_H

#include <string.h>

#include "base/util.h"
#include "tests/support/outcome.h"

enum {
    TEST_TIMEOUT_S = 180,
    SPAWN_TIMEOUT_MS = 20000, /* the default is too short for a loaded machine */
    FAILOVER_MS = 5000,       /* longer than any failover takes */
    NOTES_MAX = 4096
};

/* What a probe can be sent. Replies are text. */
enum probe_tag {
    GET_HOST,       /* its node's address */
    GET_ARGS,       /* its arguments' tag, a colon, and their text */
    GET_TOKEN,      /* in decimal */
    GET_CHECKPOINT, /* the size of the one that it started from, a colon, and its text */
    GET_COUNT,      /* how many messages this instance has had, this one included */
    TRY_REQUEST,    /* the name of the status with which covey_request() returns */
    SAVE,           /* saves the message, and replies with the name of the outcome */
    SAVE_ON_LEAVE,  /* keeps the message for hand_over to save */
    RELEASE,        /* replies with the name of covey_release()'s status */
    FAIL,
    NOTE /* appends a uint32_t to `notes` */
};

/* The probes of one node. */
struct tally {
    size_t attempts; /* calls of pre_start */
    size_t running;
    size_t suspended;
    covey_stop_reason last_stop_reason;
    bool refuses; /* set it to make pre_start fail */
};

#define REFUSAL "the probe has no device"

extern struct rig rig;
extern struct rig_node *const nodes;
extern struct tally tallies[RIG_NODES_MAX];
extern uint32_t notes[NOTES_MAX];
extern size_t note_count;
extern const covey_props probe_props;

/* Opens the rig and adds `count` nodes. Change their options, if need be, before form(). */
void prepare(size_t count);
void form(void);
void form_cluster(size_t count); /* both */

struct tally *tally_of(const struct rig_node *node);
size_t total_attempts(void);
size_t total_running(void);

/* Whether each running node has `low` or `high` probes, or a number between. */
bool each_runs(size_t low, size_t high);

/* A name such as "worker-7". Valid until the next call. */
const char *numbered(const char *prefix, size_t number);

/* Each asks the probe that has `name`, and fails the test unless it answers. */
struct outcome ask(struct rig_node *from, const char *name, enum probe_tag tag, const char *text);
struct rig_node *host_of(struct rig_node *from, const char *name);
uint64_t token_of(struct rig_node *from, const char *name);

/* Fails the test if any running node still finds the name, or lists it. */
void expect_free(const char *name);

/* Spawns "PREFIX-0" and on, all at once, each from the next of `callers`, and expects success. */
void spawn_burst(struct rig_node *callers, size_t caller_count, const char *prefix, size_t count,
                 const covey_props *props, covey_strategy strategy);

/* Sends NOTEs numbered from `first`. */
void send_notes(struct rig_node *from, const char *name, uint32_t first, uint32_t count);

/* Waits for `count` notes, and expects them to be numbered from 0, in order. */
void expect_notes(size_t count);

/* The member at `subject`'s address, as `observer` sees it. */
struct sighting {
    bool known;
    covey_member_state state;
    size_t position; /* 0 for the oldest */
    uint32_t actors;
    bool witness;
    char roles[128];
};
struct sighting sight(const struct rig_node *observer, const struct rig_node *subject);

bool sees_coordinator(const struct rig_node *observer, const struct rig_node *coordinator);

#endif
