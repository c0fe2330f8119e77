/* A Covey system on a virtual host, driven through the public API alone. */
#ifndef SIM_CLUSTER_NODE_H
#define SIM_CLUSTER_NODE_H

#include <covey.h>

#include "tests/sim/world/host.h"

#define CLUSTER_KEY "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

enum {
    EVENT_KINDS = 64
};

enum node_state {
    NODE_DOWN,
    NODE_UP,
    NODE_LEAVING
};

struct node {
    struct sim *sim;
    struct host *host;

    /* Read at each start. */
    covey_cluster_options cluster;
    covey_limits limits;
    bool has_rare_class;

    enum node_state state;
    covey_system *system;
    char address[COVEY_ADDRESS_TEXT_SIZE];
    uint64_t ready_at; /* 0 until this process has joined */
    unsigned events[EVENT_KINDS];
    struct list calls;     /* that have not ended */
    struct list instances; /* that have not ended */
    struct list outranked; /* those of them that have a successor */
};

void node_prepare(struct node *node, struct sim *sim, struct host *host, const char *seeds);

/* The node must be down. It is left down or leaving if an allocation was set to fail, and did. */
void node_start(struct node *node);

void node_crash(struct node *node, enum death death);
void node_restart(struct node *node, enum death death);

/* Shuts down gracefully. The node goes down a while later, and must then hold no memory. */
void node_leave(struct node *node);

void node_wipe_disk(struct node *node);

/* How often it has gone down or been evicted. */
unsigned node_count_lapses(const struct node *node);

bool node_can_call(const struct node *node);
covey_health node_health(const struct node *node);
bool node_serves(const struct node *node);
bool node_counts_as_witness(const struct node *observer, const struct node *node);

/* Whether its health report contains `words`. */
bool node_complains_of(const struct node *node, const char *words);

size_t node_count_members(const struct node *node, covey_member_state state);

#endif
