/* Everything that is yet to happen, soonest first. Ties go to the alarm that was set first. */
#ifndef SIM_WORLD_AGENDA_H
#define SIM_WORLD_AGENDA_H

#include "base/heap.h"
#include "base/util.h"

/* Start it as {.ring = function}. */
struct alarm {
    void (*ring)(struct alarm *alarm);
    uint64_t time;
    uint64_t order;
    size_t slot; /* 0 unless it is set */
};

/* Start it as {.heap = heap}, with a heap that never fails. */
struct agenda {
    const struct heap *heap;
    struct alarm **slots; /* a binary heap, from index 1 */
    size_t count;
    size_t capacity;
    uint64_t next_order;
};

/* Moves the alarm if it is already set. */
void agenda_set(struct agenda *agenda, struct alarm *alarm, uint64_t time);

/* Safe on an alarm that is not set. */
void agenda_cancel(struct agenda *agenda, struct alarm *alarm);

/* Removes and returns the soonest alarm, or NULL if none is due by `limit`. */
struct alarm *agenda_take(struct agenda *agenda, uint64_t limit);

#endif
