/* An intrusive hash table over 64-bit keys. Entries may share a key; callers tell them apart. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stdbool.h>

#include "base/heap.h"
#include "base/util.h"

struct table_entry {
    struct table_entry *next;
    uint64_t key;
};

struct table {
    const struct heap *heap;
    struct table_entry **buckets;
    uint64_t multiplier; /* odd and secret, so that nobody can choose keys that collide */
    size_t count;
    unsigned shift;
};

/* `seed` is random. Returns false when memory runs out; table_free() is safe even then. */
bool table_init(struct table *table, const struct heap *heap, uint64_t seed);
void table_free(struct table *table);

/* Never fails: without memory to grow, the table only gets slower. */
void table_insert(struct table *table, struct table_entry *entry, uint64_t key);
void table_remove(struct table *table, struct table_entry *entry);

static inline struct table_entry *table_match(struct table_entry *entry, uint64_t key)
{
    while (entry != NULL && entry->key != key)
        entry = entry->next;
    return entry;
}

static inline struct table_entry *table_find(const struct table *table, uint64_t key)
{
    return table_match(table->buckets[key * table->multiplier >> table->shift], key);
}

/* The next entry with the same key, or NULL. */
static inline struct table_entry *table_find_next(const struct table_entry *entry)
{
    return table_match(entry->next, entry->key);
}

/* Walks the table a bucket at a time: returns the chain at *cursor, which starts at 0 and is 0
 * again after the last. An entry that stays in the table is met once, even if the table grows. */
struct table_entry *table_scan(const struct table *table, uint64_t *cursor);

#endif
