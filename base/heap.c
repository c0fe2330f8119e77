#include "base/heap.h"

#include <stdlib.h>
#include <string.h>

static void *system_resize(void *context, void *block, size_t size)
{
    (void)context;
    if (size == 0) {
        free(block);
        return NULL;
    }
    return block == NULL ? malloc(size) : realloc(block, size);
}

struct heap heap_system(void)
{
    return (struct heap){.resize = system_resize};
}

void *heap_zalloc(const struct heap *heap, size_t size)
{
    void *block = heap_alloc(heap, size);
    return block == NULL ? NULL : memset(block, 0, size);
}

void *heap_copy(const struct heap *heap, const void *data, size_t size)
{
    void *block = heap_alloc(heap, size);
    return block == NULL ? NULL : memcpy(block, data, size);
}
