/* The clock, the counter and names. */
#include <criterion/criterion.h>
#include <string.h>

#include "base/random.h"
#include "crdt/clock.h"
#include "crdt/counter.h"
#include "crdt/name.h"

TestSuite(values, .timeout = 60);

Test(values, stamps_rise_above_all_that_the_clock_has_seen)
{
    struct random random = {1};
    uint64_t now = SECOND;
    struct hybrid_clock clock = clock_start(now, 5000);
    uint64_t highest = 0;
    for (int i = 0; i < 10000; i++) {
        now += random_below(&random, 3 * MICROSECOND);
        if (random_below(&random, 10) == 0) {
            const uint64_t seen = highest + random_below(&random, 200) - min_u64(highest, 100);
            clock_observe(&clock, now, seen);
            highest = max_u64(highest, seen);
        }
        const uint64_t stamp = clock_issue(&clock, now);
        cr_assert_lt(highest, stamp);
        highest = stamp;
    }
}

Test(values, a_clock_that_was_pulled_forward_runs_on_at_the_monotonic_rate)
{
    struct hybrid_clock clock = clock_start(SECOND, 100);
    clock_observe(&clock, 2 * SECOND, 9000000);
    cr_assert_eq(clock_read(&clock, 3 * SECOND), 10000000);
    clock_observe(&clock, 3 * SECOND, 5);
    cr_assert_eq(clock_read(&clock, 4 * SECOND), 11000000);
}

static struct counter_share any_share(struct random *random)
{
    struct counter_share share;
    for (size_t i = 0; i < ROTATIONS; i++)
        share.turns[i] = random_below(random, 4);
    return share;
}

static struct counter_share merged(struct counter_share a, struct counter_share b)
{
    counter_merge(&a, &b);
    return a;
}

static bool same(struct counter_share a, struct counter_share b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

Test(values, merging_counters_is_commutative_associative_and_idempotent)
{
    struct random random = {2};
    const struct heap heap = heap_system();
    struct writer writer = {.heap = &heap};
    for (int i = 0; i < 2000; i++) {
        const struct counter_share a = any_share(&random);
        const struct counter_share b = any_share(&random);
        const struct counter_share c = any_share(&random);
        cr_assert(same(merged(a, b), merged(b, a)));
        cr_assert(same(merged(merged(a, b), c), merged(a, merged(b, c))));
        cr_assert(same(merged(a, a), a));
        cr_assert_eq(merged(a, b).turns[0], max_u64(a.turns[0], b.turns[0]));

        writer_reset(&writer);
        write_counter_share(&writer, &a);
        struct reader reader = reader_of(writer_bytes(&writer));
        cr_assert(same(read_counter_share(&reader), a));
    }
    writer_free(&writer);
}

Test(values, names_follow_the_rule)
{
    cr_assert(name_is_valid(bytes_of_text("9a.B_c-d")));
    const char *invalid[] = {"", "-a", ".a", "_a", "a b", "a/b", "a\n", "caf\xc3\xa9"};
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        cr_assert_not(name_is_valid(bytes_of_text(invalid[i])), "%s", invalid[i]);
    uint8_t longest[NAME_SIZE_MAX + 1];
    memset(longest, 'a', sizeof longest);
    cr_assert(name_is_valid((struct bytes){longest, NAME_SIZE_MAX}));
    cr_assert_not(name_is_valid((struct bytes){longest, sizeof longest}));
}

/* Ids cross the wire, so they must be the same on every architecture and in every version. */
Test(values, a_name_has_a_fixed_id)
{
    const struct name_id id = name_id_of(bytes_of_text("uplink"));
    cr_assert(id.high == UINT64_C(0xf5075b565a9b3684) && id.low == UINT64_C(0xf2b0f1c5b83a4d9f));
}
