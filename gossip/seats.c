#include "gossip/seats.h"

#include "base/random.h"

enum {
    /* The spare room lets tables that changed apart be merged. */
    PRUNE_ABOVE = SEATS_MAX - 8,

    FLAG_FOUNDED = 1,
    FLAG_DISKLESS = 2,
    FLAG_KEEP_SERVING = 4
};

#define ALL_SEATS (seat_bit(SEATS_MAX) - 1)
#define SERIAL_MAX (UINT64_C(1) << 48)

seat_set seats_in_phase(const struct seat_table *table, enum seat_phase phase)
{
    seat_set set = 0;
    for (size_t i = 0; i < SEATS_MAX; i++) {
        if (table->seats[i].phase == phase)
            set |= seat_bit(i);
    }
    return set;
}

static seat_set used_seats(const struct seat_table *table)
{
    return ALL_SEATS & ~seats_in_phase(table, SEAT_UNUSED);
}

seat_set seats_at(const struct seat_table *table, seat_set among, const struct address *address)
{
    seat_set set = 0;
    while (among != 0) {
        const size_t i = seat_take(&among);
        const struct address *other = &table->seats[i].address;
        if (other->port == address->port && address_equal(other, address))
            set |= seat_bit(i);
    }
    return set;
}

bool seat_is_older(const struct seat *a, const struct seat *b)
{
    if (a->serial != b->serial)
        return a->serial < b->serial;
    return address_compare(&a->address, &b->address) < 0;
}

/* `among` must not be empty. */
static size_t oldest(const struct seat_table *table, seat_set among)
{
    size_t best = seat_take(&among);
    while (among != 0) {
        const size_t i = seat_take(&among);
        if (seat_is_older(&table->seats[i], &table->seats[best]))
            best = i;
    }
    return best;
}

static uint8_t flags_of(const struct seat_table *table)
{
    return (uint8_t)((table->founded ? FLAG_FOUNDED : 0) |
                     (table->charter.diskless ? FLAG_DISKLESS : 0) |
                     (table->charter.keep_serving ? FLAG_KEEP_SERVING : 0));
}

static uint64_t fold(uint64_t digest, uint64_t value)
{
    return mix_u64(digest ^ value) + 1;
}

uint64_t seats_digest(const struct seat_table *table)
{
    uint64_t sum = 0;
    for (seat_set used = used_seats(table); used != 0;) {
        const struct seat *seat = &table->seats[seat_take(&used)];
        uint64_t digest = fold(fold(0, seat->serial), seat->phase);
        digest = fold(fold(digest, load_u64(seat->address.ip)), load_u64(seat->address.ip + 8));
        sum += fold(fold(digest, seat->address.port), seat->address.is_ipv6);
    }
    sum = fold(fold(sum, table->founding), table->pruned);
    return fold(fold(sum, table->charter.lease_ms), flags_of(table)) | 1;
}

struct seat_table seats_first(struct charter charter, const struct address *founders, size_t count)
{
    struct seat_table table = {.charter = charter};
    size_t used = 0;
    for (size_t i = 0; i < count && used < SEATS_MAX; i++) {
        if (seats_at(&table, seat_bit(used) - 1, &founders[i]) == 0)
            table.seats[used++] = (struct seat){.address = founders[i], .phase = SEAT_SEATED};
    }
    for (size_t i = 0; i < used; i++)
        table.seats[i].serial = used;
    if (used > 0)
        table.founding = seats_digest(&table);
    return table;
}

static uint64_t highest_serial(const struct seat_table *table)
{
    uint64_t highest = table->pruned;
    for (seat_set used = used_seats(table); used != 0;)
        highest = max_u64(highest, table->seats[seat_take(&used)].serial);
    return highest;
}

static size_t add(struct seat_table *table, const struct seat *seat)
{
    seat_set unused = seats_in_phase(table, SEAT_UNUSED);
    if (unused == 0)
        return SEATS_MAX;
    const size_t index = seat_take(&unused);
    table->seats[index] = *seat;
    return index;
}

size_t seats_enter(struct seat_table *table, const struct address *address)
{
    const struct seat seat = {*address, highest_serial(table) + 1, SEAT_ENTERING};
    seat_set vacated = seats_in_phase(table, SEAT_VACATED);
    while (vacated != 0 && seat_count(used_seats(table)) >= PRUNE_ABOVE) {
        const size_t i = oldest(table, vacated);
        table->pruned = max_u64(table->pruned, table->seats[i].serial);
        table->seats[i] = (struct seat){0};
        vacated &= ~seat_bit(i);
    }
    return add(table, &seat);
}

static size_t find(const struct seat_table *table, const struct seat *seat)
{
    for (size_t i = 0; i < SEATS_MAX; i++) {
        const struct seat *other = &table->seats[i];
        if (other->phase != SEAT_UNUSED && other->serial == seat->serial &&
            address_equal(&other->address, &seat->address))
            return i;
    }
    return SEATS_MAX;
}

bool seats_merge(struct seat_table *into, const struct seat_table *from)
{
    struct seat_table merged = *into;
    for (seat_set used = used_seats(into); used != 0;) {
        struct seat *seat = &merged.seats[seat_take(&used)];
        if (seat->serial <= from->pruned && find(from, seat) == SEATS_MAX)
            *seat = (struct seat){0};
    }
    for (seat_set used = used_seats(from); used != 0;) {
        const struct seat *seat = &from->seats[seat_take(&used)];
        const size_t i = find(&merged, seat);
        if (i == SEATS_MAX && seat->serial > into->pruned && add(&merged, seat) == SEATS_MAX)
            return false;
        if (i != SEATS_MAX && seat->phase > merged.seats[i].phase)
            merged.seats[i].phase = seat->phase;
    }
    merged.pruned = max_u64(into->pruned, from->pruned);
    merged.founded = into->founded || from->founded;
    *into = merged;
    return true;
}

/* The longer history wins, so that a node that founded alone does not unseat a whole cluster. */
bool seats_prevail(const struct seat_table *a, const struct seat_table *b)
{
    const uint64_t history_a = highest_serial(a);
    const uint64_t history_b = highest_serial(b);
    return history_a != history_b ? history_a > history_b : a->founding < b->founding;
}

struct electorate electorate_of(const struct seat_table *table)
{
    return (struct electorate){.table = table,
                               .seated = seats_in_phase(table, SEAT_SEATED),
                               .changing = seats_in_phase(table, SEAT_ENTERING) |
                                           seats_in_phase(table, SEAT_VACATING)};
}

bool electorate_is_quorum(const struct electorate *electorate, seat_set backers)
{
    const seat_set silent_changing = electorate->changing & ~backers;
    if (electorate->seated == 0)
        return electorate->changing != 0 && silent_changing == 0;
    const seat_set counted = electorate->seated | silent_changing;
    const unsigned votes = seat_count(counted & backers);
    if (2 * votes != seat_count(counted))
        return 2 * votes > seat_count(counted);
    return electorate->table->founded &&
           (backers & seat_bit(oldest(electorate->table, counted))) != 0;
}

void write_seat_table(struct writer *writer, const struct seat_table *table)
{
    seat_set used = used_seats(table);
    write_u64(writer, table->founding);
    write_u8(writer, flags_of(table));
    write_varint(writer, table->charter.lease_ms);
    write_varint(writer, table->pruned);
    write_varint(writer, seat_count(used));
    while (used != 0) {
        const struct seat *seat = &table->seats[seat_take(&used)];
        write_address(writer, &seat->address);
        write_varint(writer, seat->serial);
        write_u8(writer, (uint8_t)seat->phase);
    }
}

void read_seat_table(struct reader *reader, struct seat_table *table)
{
    *table = (struct seat_table){.founding = read_u64(reader)};
    const uint8_t flags = read_u8(reader);
    table->founded = (flags & FLAG_FOUNDED) != 0;
    table->charter.diskless = (flags & FLAG_DISKLESS) != 0;
    table->charter.keep_serving = (flags & FLAG_KEEP_SERVING) != 0;
    table->charter.lease_ms = (uint32_t)read_bounded(reader, LEASE_MS_MAX);
    table->pruned = read_bounded(reader, SERIAL_MAX);
    const uint64_t count = read_bounded(reader, SEATS_MAX);
    for (size_t i = 0; i < count; i++) {
        struct seat seat = {.address = read_address(reader)};
        seat.serial = read_bounded(reader, SERIAL_MAX);
        seat.phase = (enum seat_phase)read_bounded(reader, SEAT_VACATED);
        if (seat.phase == SEAT_UNUSED || find(table, &seat) != SEATS_MAX)
            reader_fail(reader);
        table->seats[i] = seat;
    }
    if (table->charter.lease_ms < LEASE_MS_MIN || (table->founded && table->founding == 0))
        reader_fail(reader);
}
