/* Gives things ids that are quick to look up and safe to keep: an id is never 0 and never names a
 * later occupant of its slot. */
#ifndef LIB_SYSTEM_SLOTS_H
#define LIB_SYSTEM_SLOTS_H

#include <covey.h>

#include "base/heap.h"

enum {
    SLOT_INDEX_BITS = 24,
    SLOTS_MAX = 1 << SLOT_INDEX_BITS
};

struct slot {
    uint64_t id; /* generation and index; the index bits are inverted while the slot is vacant */
    union {
        void *item;
        uint32_t next_vacant;
    };
};

/* Start it as {.heap = heap, .limit = limit}, with a limit of at most SLOTS_MAX. */
struct slots {
    const struct heap *heap;
    struct slot *array;
    uint32_t limit;
    uint32_t capacity;
    uint32_t used; /* slots that have ever been occupied */
    uint32_t count;
    uint32_t first_vacant; /* if count < used */
};

/* Errors: LIMIT_REACHED, NO_MEMORY. */
covey_status slots_add(struct slots *slots, void *item, uint64_t *id);
void slots_remove(struct slots *slots, uint64_t id);
void slots_free(struct slots *slots);

static inline uint32_t slot_index(uint64_t id)
{
    return (uint32_t)id & (SLOTS_MAX - 1);
}

/* Each returns NULL if there is no such item. */
static inline void *slots_find(const struct slots *slots, uint64_t id)
{
    const uint32_t index = slot_index(id);
    return index < slots->used && slots->array[index].id == id ? slots->array[index].item : NULL;
}

static inline void *slots_at(const struct slots *slots, uint32_t index)
{
    const bool occupied = index < slots->used && slot_index(slots->array[index].id) == index;
    return occupied ? slots->array[index].item : NULL;
}

#endif
