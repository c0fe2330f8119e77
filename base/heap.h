/* The allocator that every layer is handed, so that hosts can count or limit memory. */
#ifndef BASE_HEAP_H
#define BASE_HEAP_H

#include <stddef.h>

struct heap {
    void *(*resize)(void *context, void *block, size_t size);
    void *context;
};

/* The C library's allocator. */
struct heap heap_system(void);

/* Each returns NULL when memory runs out. `size` must not be 0. */
static inline void *heap_alloc(const struct heap *heap, size_t size)
{
    return heap->resize(heap->context, NULL, size);
}

void *heap_zalloc(const struct heap *heap, size_t size);
void *heap_copy(const struct heap *heap, const void *data, size_t size);

static inline void *heap_resize(const struct heap *heap, void *block, size_t size)
{
    return heap->resize(heap->context, block, size);
}

static inline void heap_free(const struct heap *heap, void *block)
{
    if (block != NULL)
        heap->resize(heap->context, block, 0);
}

#endif
