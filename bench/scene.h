/* Sets up the processes of a scene. They die with this one. */
#ifndef BENCH_SCENE_H
#define BENCH_SCENE_H

#include "bench/bench.h"

/* Returns once every node is ready and every seat is taken. Files go into `directory`. */
void scene_open(struct bench *bench, const struct scene *scene, const struct options *options,
                const char *directory);

/* Starts one more served node, and waits until it has joined. Its place is its index. */
struct child *scene_add_node(struct bench *bench);

/* Has the node that was added last leave gracefully, and waits until it has. */
void scene_remove_node(struct bench *bench);

/* Waits until every `covey node` reports that it serves, with every seat taken. */
void scene_check_programs(struct bench *bench);

struct child *scene_find_child(struct bench *bench, const char *address);

/* Waits until the replica of a sink's node has at least `count` names. */
void scene_wait_for_names(struct bench *bench, covey_ref sink, uint64_t count);

uint32_t scene_lease_ms(const struct scene *scene);

#endif
