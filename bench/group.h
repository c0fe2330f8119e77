/* A number of actors that are started, asked and stopped together. Each call blocks. */
#ifndef BENCH_GROUP_H
#define BENCH_GROUP_H

#include "bench/bench.h"

/* Where a group runs. From 0 up: under names, on the served node with that index. */
enum {
    PLACE_LOCAL = -1, /* here, without names */
    PLACE_HERE = -2,  /* here, under names */
    PLACE_FAR = 0
};

struct group {
    struct bench *bench;
    covey_ref *refs;
    uint32_t count;
};

/* Named actors that die with their node, or local ones. */
struct group group_start(struct bench *bench, const char *class_name, uint32_t count, int place);

/* What a group of sinks has received in all. */
struct receipt group_receipt(const struct group *group);

/* Stops the actors, and frees the group. */
void group_stop(struct group *group);

/* Frees the group, and leaves the actors running. */
void group_abandon(struct group *group);

/* The actors that have `count` names from the serial number `first`. */
struct group group_of_names(struct bench *bench, uint32_t first, uint32_t count);

/* Asks with an empty message. The reply must have exactly `size` bytes. */
void ask_for(struct bench *bench, covey_ref target, uint32_t tag, void *reply, size_t size);

/* Copies a reply, which must have exactly `size` bytes. */
void copy_reply(const covey_result *result, void *reply, size_t size);

/* Calls in flight while a scene is set up or cleared away. */
enum {
    SETUP_WIDTH = 1024
};

#endif
