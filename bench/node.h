/* A Covey system with the benchmark's actors, which every process of a case runs. */
#ifndef BENCH_NODE_H
#define BENCH_NODE_H

#include "bench/case.h"

#include <covey.h>
#include <uv.h>

/* The classes: a sink answers the tags below, and an idler only counts itself in the tally. */
#define SINK "sink"
#define IDLER "idler"

/* Every served node has a role of its own: this and its index. */
#define NODE_ROLE "node"

enum {
    TAG_DATA,    /* counted */
    TAG_RECEIPT, /* replies with a struct receipt */
    TAG_ECHO,    /* replies with the message */
    TAG_PIPE,    /* the same, by way of the thread pool */
    TAG_SPAWN,   /* starts a relocatable idler on its node, with the message as its name */
    TAG_STATUS,  /* replies with a struct status */
    TAG_NAMES    /* replies with the uint64_t number of names in its node's replica */
};

/* Little-endian, since it may cross between devices. */
struct receipt {
    uint64_t messages;
    uint64_t bytes;
};

/* What has happened on one node. Times are uv_hrtime(), or 0 for never. */
struct tally {
    uint64_t idlers_started;
    uint64_t idler_started_ns; /* the latest */
    uint64_t relocation_started_ns;
    uint64_t suspensions;
};

struct status {
    struct tally tally;
    uint64_t token;
    int64_t lease_left_ns;
};

struct node {
    uv_loop_t loop;
    covey_system *system;
    struct tally tally;
};

/* Makes the system on the node's loop; with `cluster` NULL, one that opens no socket. */
void node_open(struct node *node, const covey_cluster_options *cluster, uint32_t busy_poll_us,
               bool verbose);

/* Ends the process, naming `what` and the cause, unless the call or its result was a success. */
void must(covey_system *system, covey_status status, const char *what);
void must_succeed(const covey_result *result, const char *what);
void must_uv(int result);

#endif
