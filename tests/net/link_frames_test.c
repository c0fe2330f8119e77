#include <string.h>

#include "gossip/frames/handshake.h"
#include "tests/net/keys.h"

TestSuite(link_frames, .timeout = 120);

struct side {
    struct keyring keyring;
    struct introduction self;
    struct ephemeral ephemeral;
    struct hello hello;
    struct opened_hello opened;
    struct link_keys keys;
};

static void say_hello(struct side *side, enum seal_kind kind, unsigned ciphers, uint8_t seed)
{
    side->keyring = ring_of(KEY_A);
    side->self =
        (struct introduction){{.ip = {0x20, 0x01, [15] = seed}, .port = 50000, .is_ipv6 = true},
                              UINT64_C(0x1234567800000000) + seed,
                              ciphers,
                              LINK_FOR_PACKETS};
    memset(&side->ephemeral, seed, sizeof side->ephemeral);
    hello_seal(&side->hello, kind, &side->keyring.keys[0], &side->self, &side->ephemeral);
}

static bool agree(struct side *side, const struct hello *hello)
{
    const struct exchange exchange = {&side->hello,           hello,
                                      &side->ephemeral,       &side->opened,
                                      &side->keyring.keys[0], side->self.ciphers};
    return link_keys_agree(&side->keys, &exchange);
}

static void hear(struct side *side, const struct side *peer, enum seal_kind kind)
{
    cr_assert_eq(hello_open(&peer->hello, kind, &side->keyring, &side->opened), FRAME_ACCEPTED);
    cr_assert(agree(side, &peer->hello));
}

static struct side dialler;
static struct side answerer;

static void shake_hands(unsigned dialler_ciphers, unsigned answerer_ciphers)
{
    say_hello(&dialler, SEALED_DIAL, dialler_ciphers, 1);
    say_hello(&answerer, SEALED_ANSWER, answerer_ciphers, 2);
    hear(&answerer, &dialler, SEALED_DIAL);
    hear(&dialler, &answerer, SEALED_ANSWER);
}

struct sealed {
    uint8_t bytes[128];
    size_t size;
};

static struct sealed seal(struct side *side, const char *text)
{
    struct sealed record = {.size = record_size(&side->keys.sending, strlen(text))};
    record_seal(&side->keys.sending, record.bytes, RECORD_DATA, bytes_of_text(text));
    return record;
}

static bool opens_as(struct side *side, struct sealed record, const char *text)
{
    return record_body_size(record.bytes) == strlen(text) &&
           record_open(&side->keys.receiving, record.bytes) &&
           memcmp(record.bytes + RECORD_HEADER_SIZE, text, strlen(text)) == 0;
}

static void with_each_cipher(void (*check)(void))
{
    cr_assert_geq(sodium_init(), 0);
    for (unsigned cipher = 0; cipher < CIPHER_COUNT; cipher++) {
        if ((ciphers_available() & 1U << cipher) == 0)
            continue;
        shake_hands(ciphers_available(), 1U << cipher);
        cr_assert_eq(dialler.keys.sending.cipher, cipher);
        check();
    }
}

static void check_round_trips(void)
{
    static const char text[] = "the quick brown fox jumps over the dog";
    for (size_t skip = 0; skip < sizeof text; skip++) {
        const struct sealed record = seal(&dialler, text + skip);
        cr_assert_eq(record.size % 8, 0);
        cr_assert(opens_as(&answerer, record, text + skip));
        cr_assert(opens_as(&dialler, seal(&answerer, text + skip), text + skip));
    }
}

Test(link_frames, records_of_any_size_cross_both_ways)
{
    with_each_cipher(check_round_trips);
}

static void check_tampering(void)
{
    const struct sealed first = seal(&dialler, "first");
    const struct sealed second = seal(&dialler, "again");
    for (size_t bit = 0; bit < first.size * 8; bit++) {
        struct sealed damaged = first;
        damaged.bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
        cr_assert_not(opens_as(&answerer, damaged, "first"), "bit %zu", bit);
    }
    cr_assert_not(opens_as(&dialler, first, "first"), "reflected");
    cr_assert_not(opens_as(&answerer, second, "again"), "out of order");
    cr_assert(opens_as(&answerer, first, "first"));
    cr_assert_not(opens_as(&answerer, first, "first"), "repeated");
}

Test(link_frames, a_changed_reflected_reordered_or_repeated_record_does_not_open)
{
    with_each_cipher(check_tampering);
}

static void check_next_key(void)
{
    const struct record_stream before = dialler.keys.sending;
    dialler.keys.sending.spent = RECORD_KEY_BUDGET - 1000;
    answerer.keys.receiving.spent = RECORD_KEY_BUDGET - 1000;
    check_round_trips();
    cr_assert_neq(memcmp(before.key, dialler.keys.sending.key, KEY_SIZE), 0);
}

Test(link_frames, both_ends_move_to_the_next_key_together)
{
    with_each_cipher(check_next_key);
}

Test(link_frames, the_fastest_common_cipher_wins_and_unknown_ones_are_ignored)
{
    cr_assert_eq(cipher_best(0x7), CIPHER_AEGIS_128L);
    cr_assert_eq(cipher_best(0x3), CIPHER_AES_256_GCM);
    cr_assert_eq(cipher_best(0xf8), CIPHER_CHACHA20_POLY1305);
}

Test(link_frames, a_hello_introduces_its_sender_to_holders_of_the_key_alone)
{
    shake_hands(1, 1);
    cr_assert(address_equal(&answerer.opened.peer.address, &dialler.self.address));
    cr_assert_eq(answerer.opened.peer.system, dialler.self.system);
    cr_assert_eq(answerer.opened.peer.purpose, LINK_FOR_PACKETS);

    const struct keyring strangers[] = {ring_of(KEY_B), ring_in("other", KEY_A)};
    struct opened_hello opened;
    for (size_t i = 0; i < COUNT_OF(strangers); i++)
        cr_assert_eq(hello_open(&dialler.hello, SEALED_DIAL, &strangers[i], &opened),
                     FRAME_UNOPENABLE);
    dialler.hello.frame[0] = SEALED_ANSWER;
    cr_assert_eq(hello_open(&dialler.hello, SEALED_ANSWER, &dialler.keyring, &opened),
                 FRAME_UNOPENABLE);
}

Test(link_frames, a_recorded_stream_does_not_open_on_a_new_link)
{
    shake_hands(1, 1);
    const struct sealed recording = seal(&dialler, "open the door");
    say_hello(&answerer, SEALED_ANSWER, 1, 3);
    hear(&answerer, &dialler, SEALED_DIAL);
    cr_assert_not(opens_as(&answerer, recording, "open the door"));
}

Test(link_frames, a_weak_public_key_is_refused)
{
    shake_hands(1, 1);
    memset(answerer.opened.public_key, 0, KEY_SIZE);
    cr_assert_not(agree(&answerer, &dialler.hello));
}

Test(link_frames, proofs_match_only_a_shared_key_and_cannot_be_reflected)
{
    shake_hands(1, 1);
    const struct keyring both = ring_of(KEY_A "\n" KEY_B);
    const struct keyring second = ring_of(KEY_B);
    const struct keyring third = ring_of(KEY_C);
    const struct proofs proofs = proofs_make(&dialler.keys, &both);
    cr_assert(proofs_match(&proofs, &answerer.keys, &second));
    cr_assert_not(proofs_match(&proofs, &answerer.keys, &third));
    cr_assert_not(proofs_match(&proofs, &dialler.keys, &both));
}
