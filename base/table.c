#include "base/table.h"

#include "base/random.h"

enum {
    FIRST_SHIFT = 64 - 4
};

static size_t bucket_count(unsigned shift)
{
    return (size_t)1 << (64 - shift);
}

static struct table_entry **bucket_of(const struct table *table, uint64_t key)
{
    return &table->buckets[key * table->multiplier >> table->shift];
}

static struct table_entry **new_buckets(const struct heap *heap, unsigned shift)
{
    return heap_zalloc(heap, bucket_count(shift) * sizeof(struct table_entry *));
}

static void push(struct table *table, struct table_entry *entry)
{
    struct table_entry **bucket = bucket_of(table, entry->key);
    entry->next = *bucket;
    *bucket = entry;
}

bool table_init(struct table *table, const struct heap *heap, uint64_t seed)
{
    *table = (struct table){.heap = heap,
                            .buckets = new_buckets(heap, FIRST_SHIFT),
                            .multiplier = mix_u64(~seed) | 1,
                            .shift = FIRST_SHIFT};
    return table->buckets != NULL;
}

void table_free(struct table *table)
{
    heap_free(table->heap, table->buckets);
    table->buckets = NULL;
}

static void grow(struct table *table)
{
    struct table_entry **buckets = new_buckets(table->heap, table->shift - 1);
    if (buckets == NULL)
        return;
    struct table_entry **old = table->buckets;
    const size_t old_count = bucket_count(table->shift);
    table->buckets = buckets;
    table->shift--;
    for (size_t i = 0; i < old_count; i++) {
        while (old[i] != NULL) {
            struct table_entry *entry = old[i];
            old[i] = entry->next;
            push(table, entry);
        }
    }
    heap_free(table->heap, old);
}

void table_insert(struct table *table, struct table_entry *entry, uint64_t key)
{
    if (++table->count > bucket_count(table->shift))
        grow(table);
    entry->key = key;
    push(table, entry);
}

void table_remove(struct table *table, struct table_entry *entry)
{
    struct table_entry **link = bucket_of(table, entry->key);
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    table->count--;
}

/* Buckets are chosen by the hash's top bits, so growth splits each bucket in place. */
struct table_entry *table_scan(const struct table *table, uint64_t *cursor)
{
    struct table_entry *chain = table->buckets[*cursor >> table->shift];
    *cursor += UINT64_C(1) << table->shift;
    return chain;
}
