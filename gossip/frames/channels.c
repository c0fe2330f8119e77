#include <sodium.h>
#include <string.h>

#include "base/random.h"
#include "gossip/frames/channel_state.h"
#include "gossip/packet_size.h"

_Static_assert((int)SEAL_OVERHEAD <= (int)DATAGRAM_OVERHEAD, "a sealed packet fits a datagram");

uint64_t address_key(const struct address *address)
{
    return mix_u64(mix_u64(load_u64(address->ip)) ^ load_u64(address->ip + 8)) ^ address->port;
}

bool hold_packet(struct writer *held, struct bytes packet)
{
    const size_t before = held->size;
    write_blob(held, packet);
    if (!held->failed)
        return true;
    held->failed = false;
    held->size = before;
    return false;
}

void recency_remove(struct recency_entry *entry)
{
    list_remove(&entry->entry);
    entry->list->count--;
}

void recency_touch(struct recency *list, struct recency_entry *entry, uint64_t now)
{
    if (entry->list != NULL)
        recency_remove(entry);
    list_append(&list->entries, &entry->entry);
    list->count++;
    entry->list = list;
    entry->used_at = now;
}

struct recency_entry *recency_oldest(const struct recency *list)
{
    return CONTAINER_OF(list->entries.next, struct recency_entry, entry);
}

uint64_t recency_expiry(const struct recency *list, uint64_t idle)
{
    return list->count == 0 ? NEVER : recency_oldest(list)->used_at + idle;
}

/* SipHash of a counter: ids, cookies and nonces then cost no system call. */
uint64_t channels_draw(struct channels *channels)
{
    uint8_t counter[sizeof channels->draws];
    uint8_t drawn[crypto_shorthash_BYTES];
    store_u64(counter, channels->draws++);
    crypto_shorthash(drawn, counter, sizeof counter, channels->options.seed);
    return max_u64(load_u64(drawn), 1);
}

void transmit_greeting(struct channels *channels, const struct address *to, unsigned key,
                       struct greeting *greeting)
{
    const struct channel_options *options = &channels->options;
    struct writer *body = &channels->greeting;
    greeting->sender = options->address;
    writer_reset(body);
    write_greeting(body, greeting);
    if (body->failed)
        return;

    uint8_t nonce[3 * sizeof(uint64_t)];
    for (size_t at = 0; at < sizeof nonce; at += sizeof(uint64_t))
        store_u64(nonce + at, channels_draw(channels));
    uint8_t datagram[DATAGRAM_MAX];
    seal_frame(datagram, &options->keyring->keys[key], SEALED_GREETING, nonce, writer_bytes(body));
    options->hooks.transmit(options->hooks.context, to,
                            (struct bytes){datagram, SEAL_OVERHEAD + body->size});
}

struct channels *channels_open(const struct channel_options *options)
{
    const struct heap *heap = options->heap;
    struct channels *channels = heap_alloc(heap, sizeof *channels);
    if (channels == NULL)
        return NULL;
    *channels = (struct channels){.options = *options, .greeting.heap = heap};
    list_init(&channels->outbound.entries);
    list_init(&channels->waiting);
    list_init(&channels->offered.entries);
    list_init(&channels->inbound.entries);
    if (table_init(&channels->outbound_by_address, heap, channels_draw(channels)) &&
        table_init(&channels->outbound_by_id, heap, channels_draw(channels)) &&
        table_init(&channels->inbound_by_id, heap, channels_draw(channels)))
        return channels;
    channels_free(channels);
    return NULL;
}

void channels_free(struct channels *channels)
{
    if (channels == NULL)
        return;
    outbound_expire(channels, NEVER);
    inbound_expire(channels, NEVER);
    table_free(&channels->outbound_by_address);
    table_free(&channels->outbound_by_id);
    table_free(&channels->inbound_by_id);
    writer_free(&channels->greeting);
    sodium_memzero(channels->options.seed, sizeof channels->options.seed);
    heap_free(channels->options.heap, channels);
}

uint64_t channels_deadline(const struct channels *channels)
{
    const uint64_t idle = INBOUND_IDLE_LEASES * *channels->options.lease;
    return min_u64(outbound_deadline(channels), min_u64(recency_expiry(&channels->offered, idle),
                                                        recency_expiry(&channels->inbound, idle)));
}

uint64_t channels_step(struct channels *channels, uint64_t now)
{
    const uint64_t deadline = channels_deadline(channels);
    if (now < deadline)
        return deadline;
    outbound_step(channels, now);
    outbound_expire(channels, now);
    inbound_expire(channels, now);
    return channels_deadline(channels);
}
