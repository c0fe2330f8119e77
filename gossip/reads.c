#include "gossip/reads.h"

#include "gossip/node.h"

enum {
    READ_WIRE_SIZE = 26
};

static struct fresh_read *read_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct fresh_read, link);
}

void reads_begin(struct node *node, struct fresh_read *read, struct name_id id,
                 void (*done)(struct fresh_read *read))
{
    read->number = ++node->reads.last_number;
    read->id = id;
    read->done = done;
    if (id.high == 0)
        node->reads.last_rotation = read->number;
    list_move(&node->reads.open, &read->link);
    node->is_dirty = true;
}

void reads_cancel(struct fresh_read *read)
{
    list_remove(&read->link);
}

bool reads_await(const struct node *node, uint64_t through)
{
    return !list_is_empty(&node->reads.open) && read_at(node->reads.open.prev)->number > through;
}

void write_reads(struct writer *writer, const struct node *node, uint64_t through, size_t limit)
{
    const struct list *open = &node->reads.open;
    struct list *first = open->next;
    while (first != open && read_at(first)->number <= through)
        first = first->next;

    size_t count = 0;
    struct list *end = first;
    for (; end != open && (count == 0 || writer->size + count * READ_WIRE_SIZE < limit);
         end = end->next)
        count += read_at(end)->id.high != 0 ? 1 : 0;

    write_varint(writer, end == open ? node->reads.last_number : read_at(end)->number - 1);
    write_varint(writer, count);
    for (struct list *entry = first; entry != end; entry = entry->next) {
        const struct fresh_read *read = read_at(entry);
        if (read->id.high == 0)
            continue;
        write_varint(writer, read->number);
        write_u64(writer, read->id.high);
        write_u64(writer, read->id.low);
    }
}

void reads_step(struct node *node)
{
    struct list *open = &node->reads.open;
    if (list_is_empty(open))
        return;
    const uint64_t through =
        min_u64(node_quorum_value(node, node_voting_seats(node), node->rounds.read_through),
                node->reads.last_number);
    while (!list_is_empty(open) && read_at(open->next)->number <= through) {
        struct fresh_read *read = read_at(open->next);
        list_remove(&read->link);
        read->done(read);
    }
}
