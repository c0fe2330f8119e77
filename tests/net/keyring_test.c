#include <covey.h>
#include <string.h>

#include "tests/net/keys.h"

TestSuite(keyring, .timeout = 60);

static bool same_rings(struct keyring a, struct keyring b)
{
    return a.count == b.count && memcmp(a.keys, b.keys, a.count * sizeof a.keys[0]) == 0;
}

Test(keyring, a_file_gives_the_same_keys_however_it_was_saved)
{
    static const char *const variants[] = {
        KEY_A "\n" KEY_B "\n",
        KEY_A "\r\n" KEY_B "\r\n",
        KEY_A "\r" KEY_B,
        "\xef\xbb\xbf" KEY_A "\n\xef\xbb\xbf" KEY_B,
        "\n\n  " KEY_A " \t\n\n\t" KEY_B "  \n\n",
        "# current\n" KEY_A " # since May\n#" KEY_C "\n" KEY_B,
        KEY_A "\n" KEY_B "\n" KEY_A,
    };
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        cr_assert(same_rings(ring_of(variants[i]), ring_of(KEY_A "\n" KEY_B)), "variant %zu", i);
}

Test(keyring, a_fault_names_its_line_and_leaves_the_ring_alone)
{
    static const struct {
        const char *text;
        enum keyring_fault fault;
        unsigned line;
    } cases[] = {
        {"", KEYRING_EMPTY, 0},
        {"# none\n", KEYRING_EMPTY, 1},
        {"hunter2", KEYRING_BAD_KEY, 1},
        {KEY_A "\r\n\r\nAAAA\r\n", KEYRING_BAD_KEY, 3},
        {KEY_A " " KEY_B, KEYRING_BAD_KEY, 1},
        {"AAAA" KEY_A, KEYRING_BAD_KEY, 1},
        {"\xff\xfe"
         "A",
         KEYRING_UTF16, 0},
        {KEY_A "\n" KEY_B "\n" KEY_C "\nDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDDA=\n"
               "EEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEEA=",
         KEYRING_TOO_MANY, 5},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct keyring keyring = ring_of(KEY_C);
        unsigned line = 0;
        const enum keyring_fault fault =
            keyring_parse(&keyring, bytes_of_text(cases[i].text), bytes_of_text("covey"), &line);
        cr_assert(fault == cases[i].fault && line == cases[i].line, "case %zu: %d at %u", i, fault,
                  line);
        cr_assert(same_rings(keyring, ring_of(KEY_C)));
    }
}

/* The values of docs/wire.md, computed with another BLAKE2b. */
Test(keyring, derived_keys_match_the_specification)
{
    const struct ring_key key = ring_of(KEY_A).keys[0];
    char hex[2 * KEY_SIZE + 1];
    cr_assert_str_eq(sodium_bin2hex(hex, sizeof hex, key.datagram, KEY_SIZE),
                     "85cb17f7fc0a51b13e55475044aae9300220bf14619718c0a13c6fc34c678ba3");
    cr_assert_str_eq(sodium_bin2hex(hex, sizeof hex, key.hello, KEY_SIZE),
                     "2709c0e35941a60d9cb23206194f4c9008d17ab3fb34fbeeddcff43631192bbc");
    cr_assert_str_eq(sodium_bin2hex(hex, sizeof hex, key.link, KEY_SIZE),
                     "e63a25df7c78901fc769116ea2a9d390c897b1dbf45de572e4c01677c94f74a6");
    cr_assert_not(same_rings(ring_in("other", KEY_A), ring_of(KEY_A)));
}

Test(keyring, generated_keys_parse_and_differ)
{
    char first[COVEY_KEY_TEXT_SIZE];
    char second[COVEY_KEY_TEXT_SIZE];
    covey_keygen(first);
    covey_keygen(second);
    cr_assert_not(same_rings(ring_of(first), ring_of(second)));
}
