#include "tests/support/counting_heap.h"

#include <stdlib.h>

/* Precedes each block, and keeps malloc's alignment. */
struct header {
    _Alignas(max_align_t) size_t size;
};

static void account(struct counting_heap *heap, size_t old_size, size_t new_size)
{
    size_t live = atomic_fetch_add(&heap->live_bytes, new_size - old_size) - old_size + new_size;
    size_t peak = heap->peak_bytes;
    while (peak < live && !atomic_compare_exchange_weak(&heap->peak_bytes, &peak, live)) {
    }
}

void *counting_heap_resize(void *context, void *block, size_t size)
{
    struct counting_heap *heap = context;
    struct header *header = block == NULL ? NULL : (struct header *)block - 1;
    size_t old_size = header == NULL ? 0 : header->size;

    if (size == 0) {
        account(heap, old_size, 0);
        free(header);
        return NULL;
    }
    if (atomic_fetch_add(&heap->requests, 1) + 1 == heap->fail_request || heap->fail_all) {
        heap->failures++;
        return NULL;
    }
    header = size > SIZE_MAX - sizeof *header ? NULL : realloc(header, sizeof *header + size);
    if (header == NULL)
        return NULL;
    header->size = size;
    account(heap, old_size, size);
    return header + 1;
}
