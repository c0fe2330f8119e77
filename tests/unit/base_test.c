#include <criterion/criterion.h>
#include <string.h>

#include "base/address.h"
#include "base/random.h"
#include "base/table.h"

TestSuite(base, .timeout = 60);

Test(base, the_wire_is_little_endian_with_leb128_varints)
{
    const struct heap heap = heap_system();
    struct writer writer = {.heap = &heap};
    write_u64(&writer, UINT64_C(0x0807060504030201));
    write_varint(&writer, 300);
    write_address(&writer, &(struct address){.ip = {10, 0, 0, 1}, .port = 80});
    const uint8_t expected[] = {1, 2, 3, 4, 5, 6, 7, 8, 0xac, 0x02, 4, 10, 0, 0, 1, 80};
    cr_assert_eq(writer.size, sizeof expected);
    cr_assert_arr_eq(writer.data, expected, sizeof expected);
    writer_free(&writer);
}

Test(base, a_varint_survives_the_wire_and_any_truncation_fails)
{
    const struct heap heap = heap_system();
    struct writer writer = {.heap = &heap};
    for (unsigned shift = 0; shift < 64; shift++) {
        writer_reset(&writer);
        write_varint(&writer, UINT64_MAX >> shift);
        struct reader whole = reader_of(writer_bytes(&writer));
        cr_assert_eq(read_varint(&whole), UINT64_MAX >> shift);
        cr_assert(!whole.failed && whole.left == 0);
        struct reader cut = {writer.data, writer.size - 1, false};
        cr_assert_eq(read_varint(&cut), 0);
        cr_assert(cut.failed);
    }
    writer_free(&writer);
}

Test(base, a_scan_meets_each_entry_once_while_the_table_grows)
{
    enum {
        FIRST = 100,
        ALL = 5000
    };
    static struct table_entry entries[ALL];
    unsigned met[FIRST] = {0};
    const struct heap heap = heap_system();
    struct table table;
    cr_assert(table_init(&table, &heap, 1));
    size_t count = 0;
    for (; count < FIRST; count++)
        table_insert(&table, &entries[count], mix_u64(count));

    uint64_t cursor = 0;
    do {
        for (struct table_entry *entry = table_scan(&table, &cursor); entry; entry = entry->next) {
            if (entry < entries + FIRST)
                met[entry - entries]++;
        }
        for (size_t i = 0; i < 10 && count < ALL; i++, count++)
            table_insert(&table, &entries[count], mix_u64(count));
    } while (cursor != 0);

    for (size_t i = 0; i < FIRST; i++)
        cr_assert_eq(met[i], 1);
    for (size_t i = 0; i < count; i++)
        cr_assert_eq(table_find(&table, mix_u64(i)), &entries[i]);
    table_free(&table);
}
