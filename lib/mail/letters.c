#include "lib/mail/letters.h"

/* A queue starts with the smallest chunk, so that a message to each of many actors costs little,
 * and goes on with larger ones as it fills. The largest grades are only for large messages. */
enum {
    ROOMY_GRADE = 3
};

static uint32_t grade_capacity(uint32_t grade)
{
    return (uint32_t)SMALLEST_CHUNK << 2 * grade;
}

struct chunk *chunk_pool_take(struct chunk_pool *pool, const struct chunk *tail, uint32_t size)
{
    uint32_t grade = tail == NULL ? 0 : (uint32_t)min_u64(tail->grade + 1, ROOMY_GRADE);
    while (grade < CHUNK_GRADES && grade_capacity(grade) < size)
        grade++;
    if (grade < CHUNK_GRADES && pool->spare[grade] != NULL)
        return chunk_pool_pop(pool, grade);
    /* A size that the pool would not keep is not worth rounding up to. */
    if (grade >= ROOMY_GRADE && grade_capacity(grade) > pool->limit / 4 &&
        size > grade_capacity(ROOMY_GRADE) / 2)
        grade = CHUNK_GRADES;
    while (grade == CHUNK_GRADES && pool->spare[grade] != NULL) {
        struct chunk *spare = chunk_pool_pop(pool, grade);
        if (spare->capacity >= size && spare->capacity / 2 <= size)
            return spare;
        heap_free(pool->heap, spare);
    }
    const uint32_t capacity = grade < CHUNK_GRADES ? grade_capacity(grade) : size;
    struct chunk *chunk = heap_alloc(pool->heap, sizeof *chunk + capacity);
    if (chunk != NULL)
        *chunk = (struct chunk){.capacity = capacity, .grade = grade};
    return chunk;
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
    for (uint32_t grade = 0; grade <= CHUNK_GRADES; grade++) {
        while (pool->spare[grade] != NULL)
            heap_free(pool->heap, chunk_pool_pop(pool, grade));
    }
}
