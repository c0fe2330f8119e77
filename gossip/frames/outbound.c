/* The sending half of channels.h. */
#include "gossip/frames/channel_state.h"
#include "gossip/packet_size.h"

enum {
    HELD_MAX = 16 * 1024, /* on one channel */
    GREETINGS_PER_WAIT = 3,
    GREETINGS_PER_LEASE = 20, /* the pace of a wait */
    PACKETS_BEFORE_DOUBT = 3
};

/* Short of the end, so that greetings still find numbers. */
#define SERIAL_LIMIT (UINT32_MAX / 2)

/* Packets that wait for a cookie. */
struct wait {
    struct list entry;
    struct outbound_channel *channel;
    struct writer packets;
    uint64_t due;
    uint64_t give_up_at;
    unsigned greetings;
};

struct outbound_channel {
    struct table_entry by_address;
    struct table_entry by_id;
    struct recency_entry recency;
    struct wait *wait;
    uint64_t cookie;            /* 0 until one is offered */
    uint64_t quiet_since;       /* the first packet that nothing has followed from the peer */
    uint64_t doubted_at;        /* when a greeting last asked if the peer is still there, or 0 */
    uint32_t serial;            /* the next to use */
    uint32_t fresh_from;        /* an offer that answers an earlier number is out of date */
    uint32_t direct_fresh_from; /* the same for offers from the very address that was dialled */
    bool is_silent;
    uint8_t quiet_packets;
    uint8_t key;
    struct address address;
    struct address peer; /* as it advertises itself; known with the cookie */
};

static struct outbound_channel *find(const struct channels *channels, const struct address *address)
{
    struct table_entry *entry = table_find(&channels->outbound_by_address, address_key(address));
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct outbound_channel *channel = CONTAINER_OF(entry, struct outbound_channel, by_address);
        if (address_equal(&channel->address, address))
            return channel;
    }
    return NULL;
}

static void end_wait(struct channels *channels, struct outbound_channel *channel)
{
    struct wait *wait = channel->wait;
    if (wait == NULL)
        return;
    channels->held_bytes -= wait->packets.size;
    list_remove(&wait->entry);
    writer_free(&wait->packets);
    heap_free(channels->options.heap, wait);
    channel->wait = NULL;
}

static void forget(struct channels *channels, struct recency_entry *recency)
{
    struct outbound_channel *channel = CONTAINER_OF(recency, struct outbound_channel, recency);
    end_wait(channels, channel);
    table_remove(&channels->outbound_by_address, &channel->by_address);
    table_remove(&channels->outbound_by_id, &channel->by_id);
    recency_remove(recency);
    heap_free(channels->options.heap, channel);
}

static struct outbound_channel *create(struct channels *channels, const struct address *address)
{
    if (channels->outbound.count >= channels->options.max_channels)
        forget(channels, recency_oldest(&channels->outbound));
    struct outbound_channel *channel = heap_zalloc(channels->options.heap, sizeof *channel);
    if (channel == NULL)
        return NULL;
    channel->address = *address;
    table_insert(&channels->outbound_by_address, &channel->by_address, address_key(address));
    table_insert(&channels->outbound_by_id, &channel->by_id, channels_draw(channels));
    return channel;
}

static struct outbound_channel *obtain(struct channels *channels, uint64_t now,
                                       const struct address *address)
{
    struct outbound_channel *channel = find(channels, address);
    if (channel != NULL && channel->serial >= SERIAL_LIMIT) {
        forget(channels, &channel->recency);
        channel = NULL;
    }
    if (channel == NULL)
        channel = create(channels, address);
    if (channel != NULL)
        recency_touch(&channels->outbound, &channel->recency, now);
    return channel;
}

static struct postmark next_postmark(struct outbound_channel *channel)
{
    return (struct postmark){channel->by_id.key, channel->serial++};
}

static void greet(struct channels *channels, struct outbound_channel *channel)
{
    struct greeting greeting = {.request = next_postmark(channel)};
    transmit_greeting(channels, &channel->address, channel->key, &greeting);
}

static void transmit_packet(struct channels *channels, struct outbound_channel *channel,
                            struct bytes packet)
{
    const struct channel_options *options = &channels->options;
    uint8_t nonce[SEAL_NONCE_SIZE];
    store_u64(nonce + NONCE_CHANNEL, channel->by_id.key);
    store_u64(nonce + NONCE_COOKIE, channel->cookie);
    store_u32(nonce + NONCE_SERIAL, channel->serial++);
    uint8_t datagram[DATAGRAM_MAX];
    seal_frame(datagram, &options->keyring->keys[channel->key],
               options->keyring->count == 1 ? SEALED_PACKET_SOLE_KEY : SEALED_PACKET, nonce,
               packet);
    options->hooks.transmit(options->hooks.context, &channel->address,
                            (struct bytes){datagram, SEAL_OVERHEAD + packet.size});
}

static void report_silence(const struct channels *channels, struct outbound_channel *channel)
{
    channel->is_silent = true;
    channels->options.hooks.silent(channels->options.hooks.context, &channel->address);
}

/* ---- Waiting for a cookie ---- */

static void continue_wait(struct channels *channels, struct wait *wait, uint64_t now)
{
    if (wait->greetings < GREETINGS_PER_WAIT) {
        wait->greetings++;
        greet(channels, wait->channel);
    }
    wait->due = now + *channels->options.lease / GREETINGS_PER_LEASE;
    list_move(&channels->waiting, &wait->entry);
}

static bool begin_wait(struct channels *channels, struct outbound_channel *channel, uint64_t now)
{
    struct wait *wait = heap_alloc(channels->options.heap, sizeof *wait);
    if (wait == NULL)
        return false;
    *wait = (struct wait){.channel = channel,
                          .packets.heap = channels->options.heap,
                          .give_up_at = now + *channels->options.lease / 2};
    list_init(&wait->entry);
    channel->wait = wait;
    continue_wait(channels, wait, now);
    return true;
}

static bool hold(struct channels *channels, struct outbound_channel *channel, uint64_t now,
                 struct bytes packet)
{
    if (channel->wait == NULL && !begin_wait(channels, channel, now))
        return false;
    struct wait *wait = channel->wait;
    wait->greetings = (unsigned)min_u64(wait->greetings, GREETINGS_PER_WAIT - 1);
    const size_t before = wait->packets.size;
    if (before + packet.size > HELD_MAX ||
        channels->held_bytes + packet.size > channels->options.max_held_bytes)
        return false;
    const bool held = hold_packet(&wait->packets, packet);
    channels->held_bytes += wait->packets.size - before;
    return held;
}

static void release_held(struct channels *channels, struct outbound_channel *channel)
{
    if (channel->wait != NULL) {
        struct reader held = reader_of(writer_bytes(&channel->wait->packets));
        while (held.left > 0)
            transmit_packet(channels, channel, read_blob(&held, PACKET_DATAGRAM_MAX));
    }
    end_wait(channels, channel);
}

static struct wait *first_wait(const struct channels *channels)
{
    const struct list *waiting = &channels->waiting;
    return list_is_empty(waiting) ? NULL : CONTAINER_OF(waiting->next, struct wait, entry);
}

void outbound_step(struct channels *channels, uint64_t now)
{
    struct wait *wait = NULL;
    while ((wait = first_wait(channels)) != NULL && wait->due <= now) {
        if (now < wait->give_up_at) {
            continue_wait(channels, wait, now);
        } else {
            struct outbound_channel *channel = wait->channel;
            end_wait(channels, channel);
            report_silence(channels, channel);
        }
    }
}

/* ---- Sending ---- */

/* Many packets need no reply, so a peer counts as silent only once it ignores a greeting too. */
static void watch_for_silence(struct channels *channels, struct outbound_channel *channel,
                              uint64_t now)
{
    if (channel->quiet_packets == 0)
        channel->quiet_since = now;
    if (channel->quiet_packets < PACKETS_BEFORE_DOUBT) {
        channel->quiet_packets++;
        return;
    }
    if (now < max_u64(channel->quiet_since, channel->doubted_at) + *channels->options.lease)
        return;
    const bool was_doubted = channel->doubted_at != 0;
    channel->doubted_at = now;
    greet(channels, channel);
    if (was_doubted)
        report_silence(channels, channel);
}

static void note_contact(struct outbound_channel *channel)
{
    channel->quiet_packets = 0;
    channel->doubted_at = 0;
    channel->is_silent = false;
}

bool channels_send(struct channels *channels, uint64_t now, const struct address *to,
                   struct bytes packet)
{
    struct outbound_channel *channel = obtain(channels, now, to);
    if (channel == NULL)
        return false;
    if (channel->cookie == 0)
        return hold(channels, channel, now, packet);
    transmit_packet(channels, channel, packet);
    watch_for_silence(channels, channel, now);
    return true;
}

void channels_greet(struct channels *channels, uint64_t now, const struct address *to)
{
    struct outbound_channel *channel = obtain(channels, now, to);
    if (channel != NULL)
        greet(channels, channel);
}

struct postmark outbound_request(struct channels *channels, uint64_t now,
                                 const struct address *peer)
{
    struct outbound_channel *channel = obtain(channels, now, peer);
    return channel == NULL ? (struct postmark){0} : next_postmark(channel);
}

/* An offer from another node may mean an alias, or that somebody showed that node a copy of our
 * datagram. So it never displaces the node that was dialled, unless that one has gone silent. */
static bool admit_offer(struct outbound_channel *channel, const struct greeting *greeting)
{
    const uint32_t serial = greeting->answered.serial;
    const bool is_direct = address_equal(&greeting->sender, &channel->address);
    const bool is_pinned = address_equal(&channel->peer, &channel->address) && !channel->is_silent;
    if (serial >= channel->serial || (is_direct ? serial < channel->direct_fresh_from
                                                : is_pinned || serial < channel->fresh_from))
        return false;
    channel->fresh_from = channel->serial;
    if (is_direct)
        channel->direct_fresh_from = channel->serial;
    return true;
}

/* The peer has guessed this node's address wrongly, or an alias seems to have changed hands. */
static bool needs_own_greeting(const struct channels *channels,
                               const struct outbound_channel *channel,
                               const struct greeting *greeting)
{
    return !address_equal(&greeting->recipient, &channels->options.address) ||
           (channel->cookie != 0 && !address_equal(&greeting->sender, &channel->peer) &&
            !address_equal(&greeting->sender, &channel->address));
}

bool outbound_take_offer(struct channels *channels, uint64_t now, const struct greeting *greeting)
{
    struct table_entry *entry = table_find(&channels->outbound_by_id, greeting->answered.channel);
    struct outbound_channel *channel =
        entry == NULL ? NULL : CONTAINER_OF(entry, struct outbound_channel, by_id);
    if (channel == NULL || !admit_offer(channel, greeting))
        return false;
    if (needs_own_greeting(channels, channel, greeting)) {
        channel->cookie = 0;
        if (channel->wait == NULL)
            begin_wait(channels, channel, now);
        return true;
    }
    const struct address *self = &channels->options.address;
    const struct address dialled = channel->address; /* the hook may evict the channel */
    if (address_equal(&greeting->sender, self) && !address_equal(&dialled, self)) {
        end_wait(channels, channel); /* what was meant for a peer is not for this node */
    } else {
        channel->cookie = greeting->cookie;
        channel->peer = greeting->sender;
        note_contact(channel);
        release_held(channels, channel);
    }
    channels->options.hooks.answered(channels->options.hooks.context, &dialled, &greeting->sender);
    return true;
}

void outbound_heard(struct channels *channels, const struct address *peer, unsigned key)
{
    struct outbound_channel *channel = find(channels, peer);
    if (channel != NULL) {
        note_contact(channel);
        channel->key = (uint8_t)key;
    }
}

unsigned channels_key_for(const struct channels *channels, const struct address *peer)
{
    const struct outbound_channel *channel = find(channels, peer);
    return channel == NULL ? 0 : channel->key;
}

void channels_keys_changed(struct channels *channels)
{
    LIST_EACH(entry, &channels->outbound.entries)
        CONTAINER_OF(entry, struct outbound_channel, recency.entry)->key = 0;
}

static uint64_t expiry(const struct channels *channels)
{
    return recency_expiry(&channels->outbound, OUTBOUND_IDLE_LEASES * *channels->options.lease);
}

uint64_t outbound_deadline(const struct channels *channels)
{
    const struct wait *wait = first_wait(channels);
    return min_u64(wait == NULL ? NEVER : wait->due, expiry(channels));
}

void outbound_expire(struct channels *channels, uint64_t now)
{
    while (channels->outbound.count > 0 && expiry(channels) <= now)
        forget(channels, recency_oldest(&channels->outbound));
}
