#include "crdt/clock.h"

uint64_t clock_read(const struct hybrid_clock *clock, uint64_t now)
{
    return clock->base + (now - clock->base_time) / MICROSECOND;
}

void clock_observe(struct hybrid_clock *clock, uint64_t now, uint64_t stamp)
{
    if (stamp > clock_read(clock, now))
        *clock = clock_start(now, stamp);
}

uint64_t clock_issue(struct hybrid_clock *clock, uint64_t now)
{
    *clock = clock_start(now, clock_read(clock, now) + 1);
    return clock->base;
}
