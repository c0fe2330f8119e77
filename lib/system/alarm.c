#include "lib/system/alarm.h"

static bool is_before(const struct alarm *a, const struct alarm *b)
{
    return a->deadline != b->deadline ? a->deadline < b->deadline : a->order < b->order;
}

/* Joins two heaps, either of which may be empty. */
static struct alarm *meld(struct alarm *a, struct alarm *b)
{
    if (a == NULL || b == NULL)
        return a == NULL ? b : a;
    struct alarm *parent = is_before(a, b) ? a : b;
    struct alarm *child = parent == a ? b : a;
    child->previous = parent;
    child->next = parent->child;
    if (child->next != NULL)
        child->next->previous = child;
    parent->child = child;
    return parent;
}

/* Melds neighbours in pairs, then the pairs from last to first. */
static struct alarm *meld_siblings(struct alarm *first)
{
    struct alarm *pairs = NULL;
    while (first != NULL) {
        struct alarm *second = first->next;
        struct alarm *rest = second == NULL ? NULL : second->next;
        struct alarm *pair = meld(first, second);
        pair->next = pairs;
        pairs = pair;
        first = rest;
    }
    struct alarm *heap = NULL;
    while (pairs != NULL) {
        struct alarm *pair = pairs;
        pairs = pair->next;
        heap = meld(heap, pair);
    }
    return heap;
}

void alarm_clear(struct alarms *alarms, struct alarm *alarm)
{
    if (!alarm_is_set(alarm))
        return;
    alarm->ring = NULL;
    if (alarm == alarms->root) {
        alarms->root = meld_siblings(alarm->child);
        return;
    }
    if (alarm->previous->child == alarm)
        alarm->previous->child = alarm->next;
    else
        alarm->previous->next = alarm->next;
    if (alarm->next != NULL)
        alarm->next->previous = alarm->previous;
    alarms->root = meld(alarms->root, meld_siblings(alarm->child));
}

void alarm_set(struct alarms *alarms, struct alarm *alarm, uint64_t deadline, alarm_ring *ring)
{
    alarm_clear(alarms, alarm);
    *alarm = (struct alarm){.ring = ring, .deadline = deadline, .order = alarms->next_order++};
    alarms->root = meld(alarms->root, alarm);
}

void alarms_ring_next(struct alarms *alarms, covey_system *system)
{
    struct alarm *alarm = alarms->root;
    alarm_ring *ring = alarm->ring;
    alarm_clear(alarms, alarm);
    ring(system, alarm);
}
