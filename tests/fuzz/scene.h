/* Hosts in the simulator's world, the same on every run. */
#ifndef TESTS_FUZZ_SCENE_H
#define TESTS_FUZZ_SCENE_H

#include <covey.h>

#include "tests/sim/world/host.h"

enum {
    SCENE_HOSTS = 4
};

struct scene {
    struct world world;
    covey_system *systems[SCENE_HOSTS];
};

/* Plays `script` in a new world. Then no host may hold memory, and no loop may have spun. */
void scene_play(void (*script)(struct scene *scene, void *context), void *context);

/* Starts a node whose seed is the first host. False if it refuses to start. */
bool scene_start(struct scene *scene, size_t index);

void scene_crash(struct scene *scene, size_t index);

#endif
