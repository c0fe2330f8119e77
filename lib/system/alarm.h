/* Deadlines, in an intrusive pairing heap: setting one takes constant time and cannot fail, and
 * clearing one takes amortised logarithmic time. Equal deadlines ring in the order they were set.
 */
#ifndef LIB_SYSTEM_ALARM_H
#define LIB_SYSTEM_ALARM_H

#include <covey.h>

#include "base/util.h"

struct alarm;
typedef void alarm_ring(covey_system *system, struct alarm *alarm);

/* Start it as zeros. */
struct alarm {
    alarm_ring *ring; /* NULL unless it is set */
    uint64_t deadline;
    uint64_t order;
    struct alarm *child;
    struct alarm *next;
    struct alarm *previous; /* the parent, for a first child */
};

struct alarms {
    struct alarm *root;
    uint64_t next_order;
};

/* Both are safe whether or not the alarm is set. */
void alarm_set(struct alarms *alarms, struct alarm *alarm, uint64_t deadline, alarm_ring *ring);
void alarm_clear(struct alarms *alarms, struct alarm *alarm);

static inline bool alarm_is_set(const struct alarm *alarm)
{
    return alarm->ring != NULL;
}

static inline uint64_t alarms_next(const struct alarms *alarms)
{
    return alarms->root == NULL ? NEVER : alarms->root->deadline;
}

/* Clears the earliest alarm, which must exist, and rings it. */
void alarms_ring_next(struct alarms *alarms, covey_system *system);

#endif
