/* The hybrid logical clock that stamps claims, in microseconds.
 *
 * It starts from the wall clock and from then on runs at the monotonic rate, so a step of the wall
 * clock changes nothing. Seeing a later stamp pulls it forward. */
#ifndef CRDT_CLOCK_H
#define CRDT_CLOCK_H

#include "base/util.h"

/* Stamps above this are malformed, which keeps arithmetic on them from wrapping. */
#define STAMP_MAX (UINT64_C(1) << 62)

struct hybrid_clock {
    uint64_t base; /* its reading at `base_time` */
    uint64_t base_time;
};

static inline struct hybrid_clock clock_start(uint64_t now, uint64_t reading)
{
    return (struct hybrid_clock){.base = reading, .base_time = now};
}

/* `now` must never go back. */
uint64_t clock_read(const struct hybrid_clock *clock, uint64_t now);

void clock_observe(struct hybrid_clock *clock, uint64_t now, uint64_t stamp);

/* A stamp above every one that this clock has issued or observed. */
uint64_t clock_issue(struct hybrid_clock *clock, uint64_t now);

#endif
