/* A queue of messages, packed end to end in pooled chunks. An empty queue holds no memory, and a
 * letter stays where it is until it is popped. */
#ifndef LIB_MAIL_LETTERS_H
#define LIB_MAIL_LETTERS_H

#include <string.h>

#include "lib/system/ref.h"

enum letter_flag {
    LETTER_HAS_REPLY =
        1 << 0,             /* `reply` is set; unless a flag below says otherwise, it is an ask */
    LETTER_OWNED = 1 << 1,  /* `data` is not copied, and goes to `release` in the end */
    LETTER_REMOTE = 1 << 2, /* `note` is the index of the inlet that it came through */
    LETTER_TICK = 1 << 3,   /* `reply` holds the id of a timer */
    LETTER_NOTICE = 1 << 4  /* `reply` holds the id of a watch */
};

/* A message on its way. It borrows its data. */
struct letter {
    uint32_t tag;
    uint32_t size;
    uint32_t flags;
    uint32_t note; /* for the queue's owner */
    covey_ref sender;
    covey_ref reply;
    const void *data;
    void (*release)(void *data);
};

/* In a chunk, an envelope is followed by the reply handle if there is one, and then by the data or
 * a struct parcel. */
struct envelope {
    uint32_t tag;
    uint32_t size;
    uint32_t flags;
    uint32_t note;
    covey_ref sender;
};

struct parcel {
    const void *data;
    void (*release)(void *data);
};

struct chunk {
    struct chunk *next;
    uint32_t read;
    uint32_t write;
    uint32_t capacity;
    uint32_t grade; /* which of the pool's sizes it has; CHUNK_GRADES if none */
    _Alignas(8) uint8_t data[];
};

enum {
    SMALLEST_CHUNK = 256, /* and each grade is four times the last */
    CHUNK_GRADES = 6
};

/* Start it as {.heap = heap, .limit = bytes to keep at most}. */
struct chunk_pool {
    const struct heap *heap;
    size_t limit;
    size_t bytes;
    struct chunk *spare[CHUNK_GRADES + 1];
};

/* Start it as zeros. */
struct letters {
    struct chunk *head;
    size_t length;
    struct chunk *tail;
    size_t bytes; /* of data */
};

void chunk_pool_empty(struct chunk_pool *pool);

/* A chunk for a queue whose last is `tail`, with room for `size` bytes; or NULL. */
struct chunk *chunk_pool_take(struct chunk_pool *pool, const struct chunk *tail, uint32_t size);

static inline struct chunk *chunk_pool_pop(struct chunk_pool *pool, uint32_t grade)
{
    struct chunk *chunk = pool->spare[grade];
    pool->spare[grade] = chunk->next;
    pool->bytes -= chunk->capacity;
    return chunk;
}

static inline void chunk_pool_give(struct chunk_pool *pool, struct chunk *chunk)
{
    if (pool->bytes + chunk->capacity > pool->limit) {
        heap_free(pool->heap, chunk);
        return;
    }
    chunk->next = pool->spare[chunk->grade];
    pool->spare[chunk->grade] = chunk;
    pool->bytes += chunk->capacity;
}

/* Appends a chunk with room for `size` bytes, or returns NULL. */
static inline struct chunk *letters_extend(struct letters *letters, struct chunk_pool *pool,
                                           uint32_t size)
{
    struct chunk *tail = letters->tail;
    struct chunk *chunk = tail == NULL && size <= SMALLEST_CHUNK && pool->spare[0] != NULL
                              ? chunk_pool_pop(pool, 0)
                              : chunk_pool_take(pool, tail, size);
    if (chunk == NULL)
        return NULL;
    chunk->next = NULL;
    chunk->read = 0;
    chunk->write = 0;
    *(tail == NULL ? &letters->head : &tail->next) = chunk;
    letters->tail = chunk;
    return chunk;
}

/* Moves all of `from` to the end of `to`. */
void letters_splice(struct letters *to, struct letters *from);

static inline bool letter_is_ask(const struct letter *letter)
{
    return (letter->flags & (LETTER_HAS_REPLY | LETTER_TICK | LETTER_NOTICE)) == LETTER_HAS_REPLY;
}

static inline uint32_t letter_footprint(const struct letter *letter)
{
    const uint32_t body = letter->flags & LETTER_OWNED ? sizeof(struct parcel) : letter->size;
    const uint32_t reply = letter->flags & LETTER_HAS_REPLY ? sizeof(covey_ref) : 0;
    return (uint32_t)sizeof(struct envelope) + reply + ((body + 7) & ~7U);
}

/* Runs user code if the letter was handed over. */
static inline void letter_release(const struct letter *letter)
{
    if (letter->flags & LETTER_OWNED)
        letter->release((void *)(uintptr_t)letter->data); // NOLINT(performance-no-int-to-ptr)
}

/* False if memory ran out. */
__attribute__((always_inline)) static inline bool
letters_push(struct letters *letters, struct chunk_pool *pool, const struct letter *letter)
{
    const uint32_t footprint = letter_footprint(letter);
    struct chunk *chunk = letters->tail;
    if (chunk == NULL || chunk->capacity - chunk->write < footprint) {
        chunk = letters_extend(letters, pool, footprint);
        if (chunk == NULL)
            return false;
    }
    struct envelope *envelope = (void *)(chunk->data + chunk->write);
    chunk->write += footprint;
    letters->length++;
    letters->bytes += letter->size;
    *envelope =
        (struct envelope){letter->tag, letter->size, letter->flags, letter->note, letter->sender};
    covey_ref *rest = (void *)(envelope + 1);
    if (letter->flags & LETTER_HAS_REPLY)
        *rest++ = letter->reply;
    if (letter->flags & LETTER_OWNED)
        *(struct parcel *)(void *)rest = (struct parcel){letter->data, letter->release};
    else if (letter->size != 0)
        memcpy(rest, letter->data, letter->size);
    return true;
}

/* For these, the queue must not be empty. */
static inline const struct envelope *letters_first(const struct letters *letters)
{
    return (const void *)(letters->head->data + letters->head->read);
}

static inline void letters_peek(const struct letters *letters, struct letter *letter)
{
    const struct envelope *envelope = letters_first(letters);
    const covey_ref *rest = (const void *)(envelope + 1);
    letter->tag = envelope->tag;
    letter->size = envelope->size;
    letter->flags = envelope->flags;
    letter->note = envelope->note;
    letter->sender = envelope->sender;
    letter->reply = envelope->flags & LETTER_HAS_REPLY ? *rest++ : NOBODY;
    const struct parcel parcel = envelope->flags & LETTER_OWNED
                                     ? *(const struct parcel *)(const void *)rest
                                     : (struct parcel){rest, NULL};
    letter->data = parcel.data;
    letter->release = parcel.release;
}

/* `first` is what letters_peek() gave. It is not released. */
static inline void letters_pop(struct letters *letters, struct chunk_pool *pool,
                               const struct letter *first)
{
    struct chunk *chunk = letters->head;
    chunk->read += letter_footprint(first);
    letters->length--;
    letters->bytes -= first->size;
    if (chunk->read != chunk->write)
        return;
    letters->head = chunk->next;
    if (chunk->next == NULL)
        letters->tail = NULL;
    chunk_pool_give(pool, chunk);
}

#endif
