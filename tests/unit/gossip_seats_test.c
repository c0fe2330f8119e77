#include <criterion/criterion.h>

#include "base/random.h"
#include "gossip/state_file.h"

TestSuite(seats, .timeout = 120);

static struct address address_of(size_t number)
{
    return (struct address){.ip = {10, 0, 0, (uint8_t)(number + 1)}, .port = 7946};
}

static struct seat_table founded_by(size_t count)
{
    struct address founders[SEATS_MAX];
    for (size_t i = 0; i < count; i++)
        founders[i] = address_of(i);
    struct seat_table table = seats_first((struct charter){.lease_ms = 2000}, founders, count);
    table.founded = true;
    return table;
}

static bool is_quorum(const struct seat_table *table, seat_set backers)
{
    const struct electorate electorate = electorate_of(table);
    return electorate_is_quorum(&electorate, backers);
}

Test(seats, founders_agree_whatever_the_order_of_their_lists)
{
    const struct charter charter = {.lease_ms = 2000};
    const struct address one[] = {address_of(0), address_of(1), address_of(2)};
    const struct address other[] = {address_of(2), address_of(0), address_of(1), address_of(0)};
    cr_assert_eq(seats_first(charter, one, 3).founding, seats_first(charter, other, 4).founding);
    cr_assert_neq(seats_first(charter, one, 3).founding, seats_first(charter, one, 2).founding);
}

Test(seats, half_is_a_quorum_only_with_the_oldest_and_only_once_founded)
{
    struct seat_table table = founded_by(4);
    cr_assert(is_quorum(&table, 0x3));
    cr_assert_not(is_quorum(&table, 0x6));
    cr_assert(is_quorum(&table, 0xe));
    table.founded = false;
    cr_assert_not(is_quorum(&table, 0x3));
}

/* Every table of five seats, against every way in which its open changes could have ended. */
Test(seats, a_quorum_meets_every_quorum_from_before_and_after_the_open_changes)
{
    enum {
        COUNT = 5,
        SETS = 1 << COUNT
    };
    for (seat_set changing = 0; changing < SETS; changing++) {
        struct seat_table during = founded_by(COUNT);
        for (seat_set each = changing; each != 0;)
            during.seats[seat_take(&each)].phase = SEAT_VACATING;
        for (seat_set out = 0; out < SETS; out++) {
            struct seat_table settled = founded_by(COUNT);
            for (seat_set each = out & changing; each != 0;)
                settled.seats[seat_take(&each)].phase = SEAT_VACATED;
            for (seat_set backers = 0; backers < SETS; backers++) {
                if (is_quorum(&during, backers) && is_quorum(&settled, ~backers))
                    cr_assert_fail("changing %x, out %x, backers %x", (unsigned)changing,
                                   (unsigned)out, (unsigned)backers);
            }
        }
    }
    const struct seat_table table = founded_by(COUNT);
    cr_assert(is_quorum(&table, 0x1c));
}

static struct seat_table changed_at_random(struct seat_table table, struct random *random,
                                           unsigned changes)
{
    for (; changes > 0; changes--) {
        struct seat *seat = &table.seats[random_below(random, SEATS_MAX)];
        const struct address address = address_of((size_t)random_below(random, 6));
        if (seat->phase != SEAT_UNUSED && seat->phase != SEAT_VACATED)
            seat->phase = (enum seat_phase)(seat->phase + 1);
        else if (seat_count(seats_in_phase(&table, SEAT_ENTERING)) < 2)
            seats_enter(&table, &address);
    }
    return table;
}

static struct seat_table merged(struct seat_table a, struct seat_table b)
{
    cr_assert(seats_merge(&a, &b));
    return a;
}

static bool same(struct seat_table a, struct seat_table b)
{
    return seats_digest(&a) == seats_digest(&b);
}

Test(seats, merging_is_commutative_associative_and_idempotent_across_pruning)
{
    size_t pruned_tables = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        struct random random = {seed};
        const struct seat_table base =
            changed_at_random(founded_by(3), &random, (unsigned)random_below(&random, 2000));
        const struct seat_table a = changed_at_random(base, &random, 10);
        const struct seat_table b = changed_at_random(base, &random, 10);
        const struct seat_table c = changed_at_random(base, &random, 10);
        cr_assert(same(merged(a, b), merged(b, a)));
        cr_assert(same(merged(merged(a, b), c), merged(a, merged(b, c))));
        cr_assert(same(merged(a, a), a));
        cr_assert(same(merged(a, founded_by(3)), a), "an old table must bring no seat back");
        pruned_tables += base.pruned > 0 ? 1 : 0;
    }
    cr_assert_lt(50, pruned_tables);
}

Test(seats, both_sides_of_a_merge_keep_the_table_with_the_longer_history)
{
    const struct seat_table alone = founded_by(1);
    const struct seat_table cluster = founded_by(3);
    cr_assert(seats_prevail(&cluster, &alone));
    cr_assert_not(seats_prevail(&alone, &cluster));
}

/* Two founders and a third seat that is entering, as version 1 wrote them. It must always open. */
static const uint8_t version_1_file[] = {
    0x43, 0x4f, 0x56, 0x45, 0x59, 0x01, 0x00, 0x80, 0x98, 0x28, 0x17, 0x65, 0x06, 0x00,
    0x15, 0x4a, 0xc5, 0x6a, 0x9d, 0xe5, 0x6a, 0xb5, 0x01, 0xd0, 0x0f, 0x00, 0x03, 0x04,
    0x0a, 0x00, 0x00, 0x01, 0x8a, 0x3e, 0x02, 0x02, 0x04, 0x0a, 0x00, 0x00, 0x02, 0x8a,
    0x3e, 0x02, 0x02, 0x04, 0x0a, 0x00, 0x00, 0x03, 0x8a, 0x3e, 0x03, 0x01, 0x0e, 0xf4,
    0xa8, 0xaa, 0xc9, 0x7b, 0xe0, 0x34, 0x0c, 0x90, 0xa2, 0x4e, 0xb7, 0xc2, 0xa6, 0x43};

Test(seats, a_version_1_state_file_opens_whole)
{
    struct seat_table expected = founded_by(2);
    const struct address third = address_of(2);
    seats_enter(&expected, &third);
    struct state_file state;
    cr_assert_eq(parse_state_file((struct bytes){version_1_file, sizeof version_1_file}, &state),
                 STATE_FILE_SOUND);
    cr_assert_eq(state.ceiling, UINT64_C(1800000000000000));
    cr_assert(same(state.table, expected));
}

Test(seats, any_truncation_or_flipped_bit_in_the_state_file_is_found)
{
    const struct heap heap = heap_system();
    struct writer file = {.heap = &heap};
    struct state_file state = {.table = founded_by(3), .ceiling = 12345};
    write_state_file(&file, &state);
    cr_assert_eq(parse_state_file(writer_bytes(&file), &state), STATE_FILE_SOUND);
    for (size_t i = 0; i < file.size; i++) {
        cr_assert_eq(parse_state_file((struct bytes){file.data, i}, &state), STATE_FILE_DAMAGED);
        file.data[i] ^= 0x10;
        cr_assert_eq(parse_state_file(writer_bytes(&file), &state), STATE_FILE_DAMAGED);
        file.data[i] ^= 0x10;
    }
    writer_free(&file);
}
