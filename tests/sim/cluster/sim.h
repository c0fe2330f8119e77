/* One run: a Covey node on each virtual host, and a ledger that judges what they do. */
#ifndef SIM_CLUSTER_SIM_H
#define SIM_CLUSTER_SIM_H

#include "tests/sim/cluster/ledger.h"
#include "tests/sim/cluster/node.h"

#define LEASE (2 * SECOND)     /* the default */
#define RETENTION (30 * LEASE) /* for which a cluster remembers what has ended */

/* Instants at which a fault is most likely to do harm. */
enum moment {
    MOMENT_STORING, /* a seat is changing */
    MOMENT_SEATS_CHANGED,
    MOMENT_SPAWNING,
    MOMENT_STARTED,
    MOMENT_STOPPED,
    MOMENT_SAVED,
    MOMENT_NODE_LOST,
    MOMENT_EVICTED,
    MOMENT_COUNT
};

struct sim {
    uint64_t seed;
    struct world world;
    struct node *nodes;
    size_t node_count;
    struct ledger ledger;
    bool faults_are_over; /* so workers ignore harmful orders that are still in the mail */

    /* Runs inside the library's callbacks, so it should only set alarms. May be NULL. */
    void (*on_moment)(void *context, struct node *node, enum moment moment);
    void *moment_context;
};

#define EACH_NODE(each, sim)                                                                       \
    for (struct node * (each) = (sim)->nodes; (each) < (sim)->nodes + (sim)->node_count; (each)++)

#define REQUIRE(sim, condition)                                                                    \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : world_fail(&(sim)->world, "%s is false (%s, line %d)", #condition, __func__, __LINE__))

/* Runs the world until `condition` holds, which must take no longer than `limit`. */
#define AWAIT(sim, condition, limit)                                                               \
    for (uint64_t await_start = (sim)->world.now; !(condition);)                                   \
    sim_wait_more(sim, await_start, limit, #condition)

void sim_wait_more(struct sim *sim, uint64_t start, uint64_t limit, const char *condition);

/* Once. The nodes are down, and have the first `founders` of them as their seeds. */
void sim_add_nodes(struct sim *sim, size_t count, size_t founders);

/* The addresses of `count` nodes, from the one at `first`, as a seed list. */
const char *sim_seed_list(struct sim *sim, size_t first, size_t count);

void sim_start_stopped_nodes(struct sim *sim);
void sim_run_for(struct sim *sim, uint64_t duration);
void sim_mark(struct node *node, enum moment moment);

/* A random node whose process can make a call now, or NULL. */
struct node *sim_pick_caller(struct sim *sim);

/* Over all nodes, since the run began. */
unsigned sim_count_events(const struct sim *sim, covey_event_kind kind);

#endif
