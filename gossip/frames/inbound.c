/* The receiving half of channels.h. */
#include "gossip/frames/channel_state.h"
#include "gossip/frames/window.h"
#include "gossip/packet_size.h"

struct inbound_channel {
    struct table_entry by_id;
    struct recency_entry recency;
    uint64_t cookie;
    struct window window;
    struct address peer;
    bool is_named; /* by a request; until then `peer` is a guess */
};

/* An opened datagram. */
struct arrival {
    uint64_t now;
    const struct address *source;
    unsigned key;
    struct bytes body;
};

static struct inbound_channel *find(const struct channels *channels, uint64_t id)
{
    struct table_entry *entry = table_find(&channels->inbound_by_id, id);
    return entry == NULL ? NULL : CONTAINER_OF(entry, struct inbound_channel, by_id);
}

static void forget_oldest(struct channels *channels, struct recency *list)
{
    struct inbound_channel *channel =
        CONTAINER_OF(recency_oldest(list), struct inbound_channel, recency);
    table_remove(&channels->inbound_by_id, &channel->by_id);
    recency_remove(&channel->recency);
    heap_free(channels->options.heap, channel);
}

static void touch(struct channels *channels, struct recency *list, struct inbound_channel *channel,
                  uint64_t now)
{
    recency_touch(list, &channel->recency, now);
    if (list->count > channels->options.max_channels)
        forget_oldest(channels, list);
}

static struct inbound_channel *create(struct channels *channels, uint64_t now, uint64_t id,
                                      const struct address *peer)
{
    struct inbound_channel *channel = heap_alloc(channels->options.heap, sizeof *channel);
    if (channel == NULL)
        return NULL;
    *channel = (struct inbound_channel){.cookie = channels_draw(channels), .peer = *peer};
    table_insert(&channels->inbound_by_id, &channel->by_id, id);
    touch(channels, &channels->offered, channel, now);
    return channel;
}

static struct greeting offer_for(const struct inbound_channel *channel, uint32_t serial)
{
    return (struct greeting){.answered = {channel->by_id.key, serial},
                             .cookie = channel->cookie,
                             .recipient = channel->peer};
}

static enum frame_verdict answer_request(struct channels *channels, const struct arrival *arrival,
                                         const struct greeting *greeting)
{
    const struct postmark request = greeting->request;
    struct inbound_channel *channel = find(channels, request.channel);
    if (channel == NULL)
        channel = create(channels, arrival->now, request.channel, &greeting->sender);
    if (channel == NULL)
        return FRAME_NO_MEMORY;
    if (!window_admit(&channel->window, request.serial))
        return FRAME_REPLAYED;
    touch(channels, channel->recency.list, channel, arrival->now);
    channel->peer = greeting->sender;
    channel->is_named = true;

    /* The way back is set up in the same breath. The peer may have restarted. */
    struct greeting reply = offer_for(channel, request.serial);
    if (greeting->answered.channel == 0)
        reply.request = outbound_request(channels, arrival->now, &greeting->sender);
    transmit_greeting(channels, &greeting->sender, arrival->key, &reply);
    return FRAME_ACCEPTED;
}

/* The request is answered first, so that the peer can reply to the packets that an offer frees. */
static enum frame_verdict receive_greeting(struct channels *channels, const struct arrival *arrival)
{
    struct greeting greeting;
    if (!read_greeting(arrival->body, &greeting))
        return FRAME_MALFORMED;
    enum frame_verdict verdict = FRAME_REPLAYED;
    if (greeting.request.channel != 0)
        verdict = answer_request(channels, arrival, &greeting);
    if (greeting.answered.channel != 0 && outbound_take_offer(channels, arrival->now, &greeting))
        verdict = FRAME_ACCEPTED;
    return verdict;
}

static enum frame_verdict receive_packet(struct channels *channels, const struct arrival *arrival,
                                         const uint8_t *header)
{
    const uint8_t *nonce = header + 1;
    const uint64_t id = load_u64(nonce + NONCE_CHANNEL);
    const uint32_t serial = load_u32(nonce + NONCE_SERIAL);

    /* A packet does not name its sender. The source is a guess, which the sender checks. */
    struct inbound_channel *channel = find(channels, id);
    if (channel == NULL)
        channel = create(channels, arrival->now, id, arrival->source);
    if (channel == NULL)
        return FRAME_NO_MEMORY;
    if (!window_admit(&channel->window, serial))
        return FRAME_REPLAYED;
    if (load_u64(nonce + NONCE_COOKIE) != channel->cookie) {
        struct greeting offer = offer_for(channel, serial);
        transmit_greeting(channels, channel->is_named ? &channel->peer : arrival->source,
                          arrival->key, &offer);
        return FRAME_STALE;
    }
    touch(channels, &channels->inbound, channel, arrival->now);
    outbound_heard(channels, &channel->peer,
                   header[0] == SEALED_PACKET_SOLE_KEY ? arrival->key : 0);
    channels->options.hooks.deliver(channels->options.hooks.context, &channel->peer, arrival->body);
    return FRAME_ACCEPTED;
}

enum frame_verdict channels_receive(struct channels *channels, uint64_t now,
                                    const struct address *source, struct bytes datagram)
{
    if (datagram.size < SEAL_OVERHEAD || datagram.size > DATAGRAM_MAX ||
        datagram.data[0] < SEALED_PACKET || datagram.data[0] > SEALED_GREETING)
        return FRAME_MALFORMED;
    uint8_t body[DATAGRAM_MAX];
    struct arrival arrival = {now, source, 0, {body, datagram.size - SEAL_OVERHEAD}};
    if (!open_frame(body, datagram, channels->options.keyring, &arrival.key))
        return FRAME_UNOPENABLE;
    return datagram.data[0] == SEALED_GREETING ? receive_greeting(channels, &arrival)
                                               : receive_packet(channels, &arrival, datagram.data);
}

static void expire(struct channels *channels, struct recency *list, uint64_t now)
{
    const uint64_t idle = INBOUND_IDLE_LEASES * *channels->options.lease;
    while (list->count > 0 && recency_expiry(list, idle) <= now)
        forget_oldest(channels, list);
}

void inbound_expire(struct channels *channels, uint64_t now)
{
    expire(channels, &channels->offered, now);
    expire(channels, &channels->inbound, now);
}
