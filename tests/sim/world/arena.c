#include "tests/sim/world/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

enum {
    SCRIBBLE = 0xa5,
    SCRIBBLE_MAX = 2048 /* structures are smaller; whole buffers would cost too much time */
};

struct block {
    struct list link;
    size_t size;
    alignas(max_align_t) uint8_t data[];
};

/* Makes a read of fresh or freed memory go wrong, and in the same way on every run. */
static void scribble(struct block *block, size_t from)
{
    memset(block->data + from, SCRIBBLE, (size_t)min_u64(block->size - from, SCRIBBLE_MAX));
}

static struct block *acquire(struct arena *arena, size_t size)
{
    if (++arena->requests == arena->failing_request)
        return NULL;
    struct block *block = malloc(sizeof *block + size);
    if (block == NULL)
        abort();
    block->size = size;
    list_append(&arena->blocks, &block->link);
    arena->bytes += size;
    return block;
}

static void release(struct arena *arena, struct block *block)
{
    list_remove(&block->link);
    arena->bytes -= block->size;
    scribble(block, 0);
    free(block);
}

static void *resize(void *context, void *data, size_t size)
{
    struct arena *arena = context;
    struct block *old = data != NULL ? CONTAINER_OF(data, struct block, data) : NULL;
    struct block *fresh = NULL;
    if (size > 0) {
        fresh = acquire(arena, size);
        if (fresh == NULL)
            return NULL;
        size_t kept = old != NULL ? (size_t)min_u64(old->size, size) : 0;
        if (kept > 0)
            memcpy(fresh->data, old->data, kept);
        scribble(fresh, kept);
    }
    if (old != NULL)
        release(arena, old);
    arena->peak_bytes = (size_t)max_u64(arena->peak_bytes, arena->bytes);
    return fresh != NULL ? fresh->data : NULL;
}

void arena_init(struct arena *arena)
{
    *arena = (struct arena){.heap = {resize, arena}};
    list_init(&arena->blocks);
}

void arena_clear(struct arena *arena)
{
    LIST_EACH(link, &arena->blocks)
        free(CONTAINER_OF(link, struct block, link));
    list_init(&arena->blocks);
    arena->bytes = 0;
}
