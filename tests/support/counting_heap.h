/* An allocator that counts, and fails on demand. Thread-safe. Start it zeroed. */
#ifndef TESTS_SUPPORT_COUNTING_HEAP_H
#define TESTS_SUPPORT_COUNTING_HEAP_H

#include <covey.h>
#include <stdatomic.h>

struct counting_heap {
    atomic_size_t live_bytes;
    atomic_size_t peak_bytes;
    atomic_size_t requests; /* to allocate or resize, so far */
    atomic_size_t failures; /* of those, how many were refused */

    size_t fail_request; /* refuse the request that brings `requests` to this; 0 for none */
    bool fail_all;
};

/* Fits covey_allocator and struct heap, with a struct counting_heap as the context. */
void *counting_heap_resize(void *context, void *block, size_t size);

static inline covey_allocator counting_heap_allocator(struct counting_heap *heap)
{
    return (covey_allocator){.resize = counting_heap_resize, .context = heap};
}

#endif
