/* An intrusive, circular, doubly linked list. The head and the entries have the same type. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stdbool.h>

#include "base/util.h"

struct list {
    struct list *next;
    struct list *prev;
};

/* The body may remove `entry`, but no other. */
#define LIST_EACH(entry, head)                                                                     \
    for (struct list * (entry) = (head)->next, *entry##_next = (entry)->next; (entry) != (head);   \
         (entry) = entry##_next, entry##_next = (entry)->next)

static inline void list_init(struct list *list)
{
    list->next = list;
    list->prev = list;
}

/* For an entry: whether it is on no list. */
static inline bool list_is_empty(const struct list *list)
{
    return list->next == list;
}

static inline void list_insert_after(struct list *position, struct list *entry)
{
    entry->prev = position;
    entry->next = position->next;
    position->next->prev = entry;
    position->next = entry;
}

static inline void list_append(struct list *head, struct list *entry)
{
    list_insert_after(head->prev, entry);
}

/* Safe on an initialised entry that is on no list. */
static inline void list_remove(struct list *entry)
{
    entry->prev->next = entry->next;
    entry->next->prev = entry->prev;
    list_init(entry);
}

/* Takes `entry` off its list, if any, and appends it to `head`. */
static inline void list_move(struct list *head, struct list *entry)
{
    list_remove(entry);
    list_append(head, entry);
}

#endif
