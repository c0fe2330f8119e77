/* An allocator that knows every block it gave out, so that a process can be weighed, starved or
 * killed. Blocks come from malloc, which keeps the sanitizers useful. */
#ifndef SIM_WORLD_ARENA_H
#define SIM_WORLD_ARENA_H

#include "base/heap.h"
#include "base/list.h"

struct arena {
    struct heap heap;
    struct list blocks;
    size_t bytes;
    size_t peak_bytes;
    uint64_t requests;
    uint64_t failing_request; /* the request with this number is refused; 0 for none */
};

void arena_init(struct arena *arena);

/* Frees every block. */
void arena_clear(struct arena *arena);

#endif
