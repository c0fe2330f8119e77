#include "lib/system/slots.h"

enum {
    FIRST_CAPACITY = 16
};

static bool grow(struct slots *slots)
{
    const uint32_t capacity = slots->capacity == 0 ? FIRST_CAPACITY : slots->capacity * 2;
    struct slot *array = heap_resize(slots->heap, slots->array, capacity * sizeof *array);
    if (array == NULL)
        return false;
    slots->array = array;
    slots->capacity = capacity;
    return true;
}

covey_status slots_add(struct slots *slots, void *item, uint64_t *id)
{
    struct slot *slot = NULL;
    if (slots->count >= slots->limit)
        return COVEY_LIMIT_REACHED;
    if (slots->count < slots->used) {
        slot = &slots->array[slots->first_vacant];
        slots->first_vacant = slot->next_vacant;
        slot->id ^= SLOTS_MAX - 1;
    } else {
        if (slots->used == slots->capacity && !grow(slots))
            return COVEY_NO_MEMORY;
        slot = &slots->array[slots->used];
        slot->id = slots->used++;
    }
    slot->id += SLOTS_MAX;
    slot->item = item;
    slots->count++;
    *id = slot->id;
    return COVEY_OK;
}

void slots_remove(struct slots *slots, uint64_t id)
{
    struct slot *slot = &slots->array[slot_index(id)];
    slot->id ^= SLOTS_MAX - 1;
    slot->next_vacant = slots->first_vacant;
    slots->first_vacant = slot_index(id);
    slots->count--;
}

void slots_free(struct slots *slots)
{
    heap_free(slots->heap, slots->array);
    *slots = (struct slots){.heap = slots->heap};
}
