#include "tests/sim/world/agenda.h"

#include <stdbool.h>

static bool precedes(const struct alarm *a, const struct alarm *b)
{
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void place(struct agenda *agenda, struct alarm *alarm, size_t slot)
{
    agenda->slots[slot] = alarm;
    alarm->slot = slot;
}

/* Puts `alarm` where it belongs, starting from the hole at `slot`. */
static void sift(struct agenda *agenda, struct alarm *alarm, size_t slot)
{
    struct alarm **slots = agenda->slots;
    for (; slot > 1 && precedes(alarm, slots[slot / 2]); slot /= 2)
        place(agenda, slots[slot / 2], slot);
    for (size_t child = 2 * slot; child <= agenda->count; slot = child, child *= 2) {
        if (child < agenda->count && precedes(slots[child + 1], slots[child]))
            child++;
        if (!precedes(slots[child], alarm))
            break;
        place(agenda, slots[child], slot);
    }
    place(agenda, alarm, slot);
}

void agenda_set(struct agenda *agenda, struct alarm *alarm, uint64_t time)
{
    if (agenda->count + 1 >= agenda->capacity) {
        agenda->capacity = 2 * agenda->capacity + 64;
        agenda->slots =
            heap_resize(agenda->heap, agenda->slots, agenda->capacity * sizeof(struct alarm *));
    }
    alarm->time = time;
    alarm->order = agenda->next_order++;
    sift(agenda, alarm, alarm->slot != 0 ? alarm->slot : ++agenda->count);
}

void agenda_cancel(struct agenda *agenda, struct alarm *alarm)
{
    if (alarm->slot == 0)
        return;
    struct alarm *last = agenda->slots[agenda->count--];
    if (last != alarm)
        sift(agenda, last, alarm->slot);
    alarm->slot = 0;
}

struct alarm *agenda_take(struct agenda *agenda, uint64_t limit)
{
    if (agenda->count == 0 || agenda->slots[1]->time > limit)
        return NULL;
    struct alarm *alarm = agenda->slots[1];
    agenda_cancel(agenda, alarm);
    return alarm;
}
