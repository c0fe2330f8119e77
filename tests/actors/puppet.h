/* An actor that a test directs and observes. Its arguments are the address of its struct puppet,
 * which every node of a rig can use, so the record follows it from instance to instance. */
#ifndef TESTS_ACTORS_PUPPET_H
#define TESTS_ACTORS_PUPPET_H

#include "tests/support/outcome.h"

enum puppet_tag {
    TAG_NOTE,    /* is only recorded, even if it wants a reply */
    TAG_ECHO,    /* gets its data back */
    TAG_NUMBER,  /* holds a uint32_t, which must be higher than the one before */
    TAG_FAIL,    /* fails, with its data as the cause */
    TAG_DEFER,   /* its reply handle is kept in `deferred` */
    TAG_FORWARD, /* goes on to `next`, or is echoed if that is nobody */
    TAG_ACT      /* see puppet_act() */
};

struct puppet;
typedef covey_status puppet_hook(struct puppet *puppet);

struct puppet {
    /* Set by the test. The hooks run after the event has been recorded. */
    puppet_hook *on_start;
    puppet_hook *on_mail; /* for all but TAG_ACT */
    puppet_hook *on_stop;
    puppet_hook *on_hand_over;
    puppet_hook *on_suspend;
    struct puppet *other;
    covey_ref next;
    covey_id id;
    struct outcome outcome;

    /* The latest instance. */
    covey_actor *self;
    covey_system *system;
    struct rig_node *node;
    covey_ref ref;
    char checkpoint[32];

    /* The record. */
    unsigned starts;
    unsigned stops;
    unsigned suspensions;
    unsigned resumptions;
    unsigned acts;
    unsigned received;
    unsigned numbers;
    unsigned terminations;
    uint32_t last_number;
    covey_stop_reason stop_reason;
    unsigned stopped_at; /* counts every puppet's stops */
    covey_message last;  /* its data is in `text` */
    char text[64];
    covey_ref deferred;
    struct puppet *address;
};

extern const covey_class puppet_class;
extern struct rig rig;

/* Opens the rig with one node outside any cluster, or with a settled cluster. */
struct rig_node *open_alone(void);
void open_cluster(size_t count);

covey_props puppet_props(struct puppet *puppet);

/* Each waits until pre_start has been called. `props` may be NULL. */
covey_ref puppet_spawn(struct rig_node *node, struct puppet *puppet, const covey_props *props);
covey_ref puppet_spawn_named(struct rig_node *node, const char *name, struct puppet *puppet,
                             const covey_props *props);
covey_ref puppet_spawn_child(struct puppet *parent, struct puppet *child, const covey_props *props);

/* Runs `act` in the puppet's `receive`, behind the mail that it has, and waits for that. */
void puppet_act(struct puppet *puppet, puppet_hook *act);

/* Has it take no mail, by asking an actor that does not answer until puppet_unblock(). */
void puppet_block(struct puppet *puppet, struct puppet *blocker);
void puppet_unblock(const struct puppet *blocker);

/* Hooks. */
covey_status finish_later(struct puppet *puppet);
covey_status fail_second_start(struct puppet *puppet);
covey_status watch_next(struct puppet *puppet);

/* A covey_callback that finishes the hook of the puppet that is its context. */
void finish_with_result(covey_system *system, const covey_result *result, void *context);

covey_status tell_text(const struct rig_node *node, covey_ref target, uint32_t tag,
                       const char *text);
covey_status tell_number(covey_system *system, covey_ref target, uint32_t number);

/* Starts an ask that never times out. */
void begin_ask(struct rig_node *node, covey_ref target, uint32_t tag, const char *text,
               struct outcome *outcome);

/* Waits for a call, and gives its outcome. */
struct outcome awaited(const struct outcome *outcome);

uint64_t metric_of(const struct rig_node *node, const char *name);
size_t dead_letters(const struct rig_node *node);

#define MUST(call) EXPECT_RETURN(call, COVEY_OK)
#define EXPECT_RETURN(call, status) expect_return(call, status, #call, __FILE__, __LINE__)
void expect_return(covey_status returned, covey_status expected, const char *call, const char *file,
                   int line);

#endif
