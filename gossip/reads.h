/* Fresh reads. When one ends, the replica holds all that a quorum had acknowledged about the name
 * before it began. Reads ride on rounds, so any number of them share a packet. */
#ifndef GOSSIP_READS_H
#define GOSSIP_READS_H

#include "base/list.h"
#include "base/wire.h"
#include "crdt/name.h"

struct node;

/* The caller's, and in use until `done` or reads_cancel(). */
struct fresh_read {
    struct list link;
    uint64_t number;
    struct name_id id; /* all zero to read the rotation counter */
    void (*done)(struct fresh_read *read);
};

struct reads {
    struct list open; /* by number */
    uint64_t last_number;
    uint64_t last_rotation; /* the number of the latest read of the counter */
};

/* `read->link` must have been initialised. */
void reads_begin(struct node *node, struct fresh_read *read, struct name_id id,
                 void (*done)(struct fresh_read *read));

/* Safe on a read that is not open. */
void reads_cancel(struct fresh_read *read);

/* Whether any open read is numbered above `through`. */
bool reads_await(const struct node *node, uint64_t through);

/* Writes the open reads above `through`, at least one, until the writer holds `limit` bytes. */
void write_reads(struct writer *writer, const struct node *node, uint64_t through, size_t limit);

/* Ends the reads that a quorum has answered. */
void reads_step(struct node *node);

#endif
