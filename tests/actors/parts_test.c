/* The containers and the frame format, each against a simple model. */
#include <criterion/criterion.h>

#include "base/random.h"
#include "lib/mail/frame.h"
#include "lib/system/alarm.h"
#include "lib/system/slots.h"
#include "tests/support/counting_heap.h"

TestSuite(parts, .timeout = 120);

enum {
    STEPS = 20000,
    ITEMS = 200
};

static struct counting_heap counter;
static const struct heap heap = {counting_heap_resize, &counter};
static struct random chance = {1};
static const struct alarm *rung;

static void note_ring(covey_system *system, struct alarm *alarm)
{
    (void)system;
    rung = alarm;
}

static const struct alarm *earliest_of(const struct alarm *alarms)
{
    const struct alarm *best = NULL;
    for (const struct alarm *alarm = alarms; alarm < alarms + ITEMS; alarm++) {
        if (alarm_is_set(alarm) &&
            (best == NULL || alarm->deadline < best->deadline ||
             (alarm->deadline == best->deadline && alarm->order < best->order)))
            best = alarm;
    }
    return best;
}

Test(parts, alarms_ring_earliest_first)
{
    static struct alarm items[ITEMS];
    struct alarms alarms = {0};
    for (int step = 0; step < STEPS; step++) {
        struct alarm *alarm = &items[random_below(&chance, ITEMS)];
        const struct alarm *earliest = earliest_of(items);
        const uint64_t choice = random_below(&chance, 5);
        if (choice == 0 && earliest != NULL) {
            alarms_ring_next(&alarms, NULL);
            cr_assert(rung == earliest && !alarm_is_set(rung));
        } else if (choice == 1) {
            alarm_clear(&alarms, alarm);
        } else {
            alarm_set(&alarms, alarm, random_below(&chance, 50), note_ring);
        }
    }
}

Test(parts, an_id_never_names_a_later_item)
{
    struct slots slots = {.heap = &heap, .limit = 2};
    uint64_t kept = 0;
    uint64_t first = 0;
    uint64_t id = 0;
    cr_assert(slots_add(&slots, &kept, &kept) == COVEY_OK);
    cr_assert(slots_add(&slots, &first, &first) == COVEY_OK);
    cr_assert(slots_add(&slots, &id, &id) == COVEY_LIMIT_REACHED);
    slots_remove(&slots, first);
    cr_assert(slots_at(&slots, slot_index(first)) == NULL && slots_find(&slots, first) == NULL);
    cr_assert(slots_add(&slots, &id, &id) == COVEY_OK && slot_index(id) == slot_index(first));
    cr_assert(slots_find(&slots, first) == NULL && slots_find(&slots, id) == &id);
    cr_assert(slots_find(&slots, kept) == &kept && slots_find(&slots, 0) == NULL);
    slots_free(&slots);
}

static uint32_t size_of(uint32_t number)
{
    const uint64_t hash = mix_u64(number);
    return (uint32_t)(hash >> 8) % (hash % 256 == 0 ? 400000 : 300);
}

Test(parts, letters_come_out_as_they_went_in_and_the_pool_stays_bounded)
{
    static uint8_t data[400000 + ITEMS];
    for (size_t i = 0; i < sizeof data; i++)
        data[i] = (uint8_t)random_u64(&chance);
    struct chunk_pool pool = {.heap = &heap, .limit = 100000};
    struct letters letters = {0};
    for (uint32_t pushed = 0, popped = 0; popped < STEPS;) {
        struct letter letter = {.tag = pushed,
                                .size = size_of(pushed),
                                .flags = pushed % 2 == 0 ? 0 : LETTER_HAS_REPLY,
                                .reply = {{1, pushed}},
                                .data = data + pushed % ITEMS};
        if (pushed < STEPS && (letters.length == 0 || random_below(&chance, 2) == 0)) {
            cr_assert(letters_push(&letters, &pool, &letter));
            pushed++;
            continue;
        }
        letters_peek(&letters, &letter);
        cr_assert(letter.tag == popped && letter.size == size_of(popped) &&
                  ref_id(letter.reply) == (popped % 2 == 0 ? 0 : popped) &&
                  memcmp(letter.data, data + popped % ITEMS, letter.size) == 0);
        letters_pop(&letters, &pool, &letter);
        popped++;
    }
    cr_assert(letters.head == NULL && letters.bytes == 0 && pool.bytes <= pool.limit);
    chunk_pool_empty(&pool);
    cr_assert(counter.live_bytes == 0);
}

Test(parts, a_frame_has_its_documented_bytes_and_no_prefix_of_it_parses)
{
    static const uint8_t expected[] = {0xc5, 3,  2, 1, 7, 0, 0, 0, 2, 0, 0, 0,             //
                                       9,    0,  0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0, //
                                       1,    0,  0, 0, 0, 0, 0, 0, 6, 0, 0, 0, 0, 0, 0, 0, //
                                       'h',  'i'};
    const struct letter ask = {
        .tag = 7, .size = 2, .flags = LETTER_HAS_REPLY, .sender = {{9, 8}}, .reply = {{1, 6}}};
    uint8_t head[FRAME_OVERHEAD_MAX];
    covey_ref sender = NOBODY;
    cr_assert(frame_write_head(head, FRAME_MAIL, 0x010203, &ask, &sender) == head + sizeof head);
    cr_assert(memcmp(head, expected, sizeof head) == 0);
    cr_assert(frame_write_head(head, FRAME_MAIL, 0, &ask, &sender) == head + 28, "same sender");

    struct frame frame = {0};
    for (size_t size = 0; size < sizeof expected; size++)
        cr_assert(!frame_read(&(struct bytes){expected, size}, &frame));
    struct bytes record = {expected, sizeof expected};
    cr_assert(frame_read(&record, &frame) && record.size == 0);
    cr_assert(frame.kind == FRAME_MAIL && frame.channel == 0x010203 && frame.letter.tag == 7);
    cr_assert(ref_equal(frame.letter.sender, ask.sender) &&
              ref_equal(frame.letter.reply, ask.reply));
}
