/* Real clustered systems in one process: one libuv loop, loopback sockets on free ports, and state
 * directories of their own. Whatever goes wrong in here fails the running Criterion test.
 *
 *     static struct rig rig;
 *     rig_open(&rig, classes, COUNT_OF(classes));
 *     rig_form(&rig, 3);
 *     rig_crash(&rig.nodes[0]);
 *     RIG_UNTIL(&rig, rig_count_events(&rig.nodes[1], COVEY_EVENT_NODE_DEAD, NULL) == 1);
 *     rig_close(&rig);
 *
 * Forming takes a few leases, nearly all of it idle, so run such suites with many jobs. With
 * COVEY_TEST_LOG set in the environment, the nodes' logs and events go to standard error. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include <covey.h>
#include <criterion/criterion.h>
#include <uv.h>

#include "tests/support/counting_heap.h"

enum {
    RIG_NODES_MAX = 10,
    RIG_PATH_SIZE = 256,
    RIG_PATIENCE_MS = 40000 /* how long RIG_UNTIL waits */
};

/* A copy of a covey_event. */
struct rig_event {
    covey_event_kind kind;
    covey_status reason;
    covey_ref ref;
    uint64_t token;
    char node[COVEY_ADDRESS_TEXT_SIZE];
    char name[COVEY_NAME_MAX + 1];
};

struct rig_node {
    struct rig *rig;
    covey_system *system;                  /* NULL unless it is running */
    char address[COVEY_ADDRESS_TEXT_SIZE]; /* known once it has started; kept by a restart */

    /* Change these between rig_add() and rig_start(). Set options.cluster to NULL for a node with
     * no cluster. While cluster.seeds is NULL, the node joins those that are running. */
    covey_options options;
    covey_cluster_options cluster;
    const covey_class *classes; /* a class's context, if NULL, becomes this rig_node */
    size_t class_count;

    /* A node whose options.loop is NULL has a loop of its own, and so can be frozen. */
    bool frozen;

    struct counting_heap heap;
    struct rig_event *events; /* since its latest start */
    size_t event_count;
    char state_dir[RIG_PATH_SIZE];
};

struct rig {
    uv_loop_t loop;
    struct rig_node nodes[RIG_NODES_MAX];
    size_t count;

    const covey_class *classes;
    size_t class_count;
    char key[COVEY_KEY_TEXT_SIZE];
    char directory[RIG_PATH_SIZE / 2]; /* removed with all that it holds by rig_close() */
    uv_timer_t tick;
};

/* `classes` must outlive the rig. */
void rig_open(struct rig *rig, const covey_class *classes, size_t class_count);

/* Destroys what still runs, and checks that the loop closes and that no node leaked. Call it in
 * the test's body: Criterion ignores failures in a `.fini`. */
void rig_close(struct rig *rig);

/* The next node, with default options and not yet started. */
struct rig_node *rig_add(struct rig *rig);

/* Starts or restarts a node, without running the loop. */
void rig_start(struct rig_node *node);

/* Waits until the running nodes all have a quorum, see exactly each other as ready, agree on the
 * coordinator, and have seated all who may be witnesses. */
void rig_settle(struct rig *rig);

/* Adds nodes until there are `count`, starts the new ones so that nodes[0] is the oldest and
 * nodes[count - 1] the youngest, and settles. */
void rig_form(struct rig *rig, size_t count);

/* Peers see a crash. The node's post_stop hooks do run. */
void rig_crash(struct rig_node *node);

/* Shuts the node down gracefully, waits for that, and destroys it. */
void rig_leave(struct rig_node *node);

/* The node with this address, or NULL. */
struct rig_node *rig_node_at(struct rig *rig, const char *address);

covey_health rig_health(const struct rig_node *node);

/* `subject` is an actor's name, a node's address, or NULL for any. */
size_t rig_count_events(const struct rig_node *node, covey_event_kind kind, const char *subject);

uint64_t rig_now_ms(void);

/* Runs the loop once, waiting a few milliseconds at most. */
void rig_step(struct rig *rig);

/* For showing that something does not happen. To wait for something, use RIG_UNTIL. */
void rig_run_for(struct rig *rig, uint32_t duration_ms);

/* Runs the loop until `condition` holds. */
#define RIG_UNTIL(rig, condition)                                                                  \
    do {                                                                                           \
        const uint64_t rig_deadline = rig_now_ms() + RIG_PATIENCE_MS;                              \
        while (!(condition))                                                                       \
            rig_step_before(rig, rig_deadline, #condition, __FILE__, __LINE__);                    \
    } while (0)

void rig_step_before(struct rig *rig, uint64_t deadline_ms, const char *awaited, const char *file,
                     int line);

#endif
