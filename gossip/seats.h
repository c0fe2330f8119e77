/* The seat table: which addresses are witnesses, and what counts as a quorum of them. A CRDT.
 *
 * A seat only moves forward through its phases; a member that returns gets a new seat. */
#ifndef GOSSIP_SEATS_H
#define GOSSIP_SEATS_H

#include "base/address.h"

enum {
    SEATS_WANTED = 15,
    SEATS_MAX = 40, /* changing and vacated ones included */
    LEASE_MS_MIN = 50,
    LEASE_MS_MAX = 3600 * 1000
};

enum seat_phase {
    SEAT_UNUSED,
    SEAT_ENTERING,
    SEAT_SEATED,
    SEAT_VACATING,
    SEAT_VACATED
};

struct seat {
    struct address address;
    uint64_t serial; /* how many seats there had been, with it; founders tie by address */
    enum seat_phase phase;
};

/* What the founders agreed on, and every joiner adopts. */
struct charter {
    uint32_t lease_ms;
    bool diskless;
    bool keep_serving;
};

/* A seat keeps its index for as long as it is in this copy of the table. */
struct seat_table {
    uint64_t founding; /* a hash of the first table; 0 if there is no table yet */
    struct charter charter;
    bool founded;    /* a strict majority of the first table has agreed */
    uint64_t pruned; /* a missing seat with a serial up to this was vacated */
    struct seat seats[SEATS_MAX];
};

/* Bit i stands for seats[i]. */
typedef uint64_t seat_set;

static inline seat_set seat_bit(size_t index)
{
    return UINT64_C(1) << index;
}

static inline unsigned seat_count(seat_set set)
{
    return (unsigned)__builtin_popcountll(set);
}

/* Removes and returns the lowest index of a set that is not empty. */
static inline size_t seat_take(seat_set *set)
{
    const size_t index = (size_t)__builtin_ctzll(*set);
    *set &= *set - 1;
    return index;
}

/* The table that a node would found. Repeated addresses count once; at most SEATS_MAX. */
struct seat_table seats_first(struct charter charter, const struct address *founders, size_t count);

seat_set seats_in_phase(const struct seat_table *table, enum seat_phase phase);
seat_set seats_at(const struct seat_table *table, seat_set among, const struct address *address);
bool seat_is_older(const struct seat *a, const struct seat *b);

/* Equal for tables with the same contents, whatever the indexes. Never 0. */
uint64_t seats_digest(const struct seat_table *table);

/* Adds an entering seat and returns its index, or SEATS_MAX if the table is full. */
size_t seats_enter(struct seat_table *table, const struct address *address);

/* Merges a table of the same founding. False, with no change, if the result would not fit. */
bool seats_merge(struct seat_table *into, const struct seat_table *from);

/* Of two founded tables of different foundings, whether `a` is the one that both sides keep. */
bool seats_prevail(const struct seat_table *a, const struct seat_table *b);

/* A table's sets, worked out once for counting votes. */
struct electorate {
    const struct seat_table *table;
    seat_set seated;
    seat_set changing;
};

struct electorate electorate_of(const struct seat_table *table);

/* More than half, or exactly half with the oldest seat. A changing seat counts only against: so a
 * quorum is one both before and after any of the open changes. */
bool electorate_is_quorum(const struct electorate *electorate, seat_set backers);

void write_seat_table(struct writer *writer, const struct seat_table *table);
void read_seat_table(struct reader *reader, struct seat_table *table);

#endif
