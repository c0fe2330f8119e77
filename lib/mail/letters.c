#include "lib/mail/letters.h"

/* A queue starts with the smallest chunk, so that a message to each of many actors costs little,
 * and goes on with larger ones as it fills. The largest grades are only for large messages. */
enum {
    SMALLEST_CHUNK = 256,
    ROOMY_GRADE = 3
};

static uint32_t grade_capacity(uint32_t grade)
{
    return (uint32_t)SMALLEST_CHUNK << 2 * grade;
}

static struct chunk *take_chunk(struct chunk_pool *pool, uint32_t grade, uint32_t size)
{
    if (grade < CHUNK_GRADES && pool->spare[grade] != NULL) {
        struct chunk *chunk = pool->spare[grade];
        pool->spare[grade] = chunk->next;
        pool->bytes -= chunk->capacity;
        return chunk;
    }
    /* A size that the pool would not keep is not worth rounding up to. */
    if (grade >= ROOMY_GRADE && grade_capacity(grade) > pool->limit / 4 &&
        size > grade_capacity(ROOMY_GRADE) / 2)
        grade = CHUNK_GRADES;
    const uint32_t capacity = grade < CHUNK_GRADES ? grade_capacity(grade) : size;
    struct chunk *chunk = heap_alloc(pool->heap, sizeof *chunk + capacity);
    if (chunk != NULL)
        *chunk = (struct chunk){.capacity = capacity, .grade = grade};
    return chunk;
}

struct chunk *letters_extend(struct letters *letters, struct chunk_pool *pool, uint32_t size)
{
    struct chunk *tail = letters->tail;
    uint32_t grade = tail == NULL ? 0 : (uint32_t)min_u64(tail->grade + 1, ROOMY_GRADE);
    while (grade < CHUNK_GRADES && grade_capacity(grade) < size)
        grade++;
    struct chunk *chunk = take_chunk(pool, grade, size);
    if (chunk == NULL)
        return NULL;
    chunk->next = NULL;
    chunk->read = 0;
    chunk->write = 0;
    *(tail == NULL ? &letters->head : &tail->next) = chunk;
    letters->tail = chunk;
    return chunk;
}

void letters_drop_chunk(struct letters *letters, struct chunk_pool *pool)
{
    struct chunk *chunk = letters->head;
    letters->head = chunk->next;
    if (letters->head == NULL)
        letters->tail = NULL;
    if (chunk->grade == CHUNK_GRADES || pool->bytes + chunk->capacity > pool->limit) {
        heap_free(pool->heap, chunk);
        return;
    }
    chunk->next = pool->spare[chunk->grade];
    pool->spare[chunk->grade] = chunk;
    pool->bytes += chunk->capacity;
}

void letters_splice(struct letters *to, struct letters *from)
{
    if (from->head == NULL)
        return;
    *(to->tail == NULL ? &to->head : &to->tail->next) = from->head;
    to->tail = from->tail;
    to->length += from->length;
    to->bytes += from->bytes;
    *from = (struct letters){0};
}

void chunk_pool_empty(struct chunk_pool *pool)
{
    for (size_t grade = 0; grade < CHUNK_GRADES; grade++) {
        while (pool->spare[grade] != NULL) {
            struct chunk *chunk = pool->spare[grade];
            pool->spare[grade] = chunk->next;
            heap_free(pool->heap, chunk);
        }
    }
    pool->bytes = 0;
}
