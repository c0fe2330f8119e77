/* Opens the sockets, and joins them to the channels, the links and the diagnosis of paths. */
#include <uv.h>

#include "gossip/packet_size.h"
#include "lib/net/transport_state.h"

enum {
    HELD_BYTES_MIN = 32 * 1024,
    SPARE_CHANNELS = 2 * COVEY_SEEDS_MAX
};

static uint64_t now_of(const struct transport *transport)
{
    return io_now(transport->options.io);
}

void transport_step_by(struct transport *transport, uint64_t deadline)
{
    if (deadline < transport->promised) {
        transport->promised = deadline;
        io_request_turn(transport->options.io);
    }
}

void transport_deliver(struct transport *transport, const struct address *from, struct bytes packet)
{
    const struct packet_handler *handler = &transport->options.packets;
    if (!handler->received(handler->context, from, packet))
        transport->counts.frames[FRAME_MALFORMED]++;
}

void transport_count_frame(struct transport *transport, enum frame_verdict verdict,
                           const struct address *source)
{
    transport->counts.frames[verdict]++;
    if (verdict == FRAME_UNOPENABLE)
        paths_stranger(&transport->paths, now_of(transport), source);
}

/* ---- Hooks ---- */

static void transmit(void *context, const struct address *to, struct bytes datagram)
{
    struct transport *transport = context;
    if (io_send_datagram(transport->options.io, to, datagram) != 0) {
        transport->counts.packets_unsent++;
        return;
    }
    transport->counts.datagrams_sent++;
    transport->counts.datagram_bytes_sent += datagram.size;
}

static void note_heard(struct transport *transport, const struct address *peer)
{
    if (transport->paths.count > 0)
        paths_heard(&transport->paths, now_of(transport), peer);
}

static void deliver(void *context, const struct address *from, struct bytes packet)
{
    note_heard(context, from);
    transport_deliver(context, from, packet);
}

static void answered(void *context, const struct address *dialled, const struct address *actual)
{
    struct transport *transport = context;
    note_heard(transport, dialled);
    transport->options.packets.identified(transport->options.packets.context, dialled, actual);
}

static void silent(void *context, const struct address *address)
{
    struct transport *transport = context;
    paths_silent(&transport->paths, now_of(transport), address);
    transport_step_by(transport, 0);
}

static void probe(void *context, const struct address *address)
{
    transport_identify(context, address);
    link_dial(context, address, LINK_FOR_PROBE);
}

static void on_datagram(void *context, const struct address *from, struct bytes datagram)
{
    struct transport *transport = context;
    if (transport->closed)
        return;
    transport->counts.datagrams_received++;
    transport->counts.datagram_bytes_received += datagram.size;
    const enum frame_verdict verdict =
        channels_receive(transport->channels, now_of(transport), from, datagram);
    transport_count_frame(transport, verdict, from);
}

static void on_accepted(void *context, struct io_stream *stream, const struct address *from)
{
    link_accept(context, stream, from);
}

/* ---- Opening and closing ---- */

static int bind_sockets(struct transport *transport)
{
    const struct transport_options *options = &transport->options;
    const struct io_listener listener = {on_datagram, on_accepted, transport};
    struct address bound = options->bind;
    const int error = io_listen(options->io, &bound, options->zone, &listener);
    struct address *advertised = &transport->self.address;
    *advertised = options->advertise;
    if (advertised->port == 0)
        advertised->port = bound.port;
    return error;
}

static bool open_tables(struct transport *transport)
{
    const struct transport_options *options = &transport->options;
    struct channel_options channels = {
        .heap = options->heap,
        .keyring = &transport->keyring,
        .lease = &options->lease,
        .hooks = {transmit, deliver, answered, silent, transport},
        .address = transport->self.address,
        .max_channels =
            (size_t)min_u64(2 * (uint64_t)options->max_members + SPARE_CHANNELS, INT32_MAX),
        .max_held_bytes = (size_t)max_u64(options->link_bytes / 4, HELD_BYTES_MIN)};
    io_random(options->io, channels.seed, sizeof channels.seed);
    transport->channels = channels_open(&channels);
    sodium_memzero(channels.seed, sizeof channels.seed);
    uint64_t table_seed = 0;
    io_random(options->io, &table_seed, sizeof table_seed);
    return transport->channels != NULL &&
           table_init(&transport->packet_streams, options->heap, table_seed);
}

int transport_open(const struct transport_options *options, const struct keyring *keyring,
                   struct transport **opened)
{
    struct transport *transport = heap_alloc(options->heap, sizeof *transport);
    *opened = transport;
    if (transport == NULL)
        return UV_ENOMEM;
    const unsigned ciphers = ciphers_available();
    *transport = (struct transport){.options = *options,
                                    .keyring = *keyring,
                                    .self = {.system = options->system, .ciphers = ciphers},
                                    .paths = {.logger = &transport->options.logger,
                                              .lease = &transport->options.lease,
                                              .probe = probe,
                                              .context = transport},
                                    .packet_streams.heap = options->heap,
                                    .next_tick = NEVER,
                                    .promised = NEVER,
                                    .latest_cipher = cipher_best(ciphers)};
    list_init(&transport->links);
    list_init(&transport->broken);
    list_init(&transport->unheard.links);
    list_init(&transport->unproven.links);
    const int error = bind_sockets(transport);
    if (error != 0)
        return error;
    return open_tables(transport) ? 0 : UV_ENOMEM;
}

void transport_close(struct transport *transport)
{
    transport->closed = true;
    links_drop_all(transport);
}

void transport_free(struct transport *transport)
{
    links_free_all(transport);
    channels_free(transport->channels);
    table_free(&transport->packet_streams);
    sodium_memzero(&transport->keyring, sizeof transport->keyring);
    heap_free(transport->options.heap, transport);
}

/* ---- Running ---- */

uint64_t transport_step(struct transport *transport, uint64_t now)
{
    transport->promised = 0;
    links_step(transport, now);
    if (transport->closed)
        return NEVER;
    channels_step(transport->channels, now);
    uint64_t next = paths_step(&transport->paths, now);
    next = min_u64(next, min_u64(channels_deadline(transport->channels), transport->next_tick));
    transport->promised = list_is_empty(&transport->broken) ? next : 0;
    return transport->promised;
}

void transport_send_packet(struct transport *transport, const struct address *to,
                           struct bytes packet)
{
    if (transport->closed)
        return;
    bool sent = false;
    if (packet.size <= PACKET_DATAGRAM_MAX) {
        sent = channels_send(transport->channels, now_of(transport), to, packet);
        transport_step_by(transport, channels_deadline(transport->channels));
    } else if (packet.size <= PACKET_MAX) {
        sent = packet_stream_send(transport, to, packet);
    }
    if (!sent)
        transport->counts.packets_unsent++;
}

void transport_identify(struct transport *transport, const struct address *to)
{
    channels_greet(transport->channels, now_of(transport), to);
}

const struct address *transport_address(const struct transport *transport)
{
    return &transport->self.address;
}

void transport_set_lease(struct transport *transport, uint64_t lease)
{
    transport->options.lease = lease;
}

void transport_set_keys(struct transport *transport, const struct keyring *keyring)
{
    transport->keyring = *keyring;
    channels_keys_changed(transport->channels);
    LIST_EACH(entry, &transport->links) {
        struct link *link = CONTAINER_OF(entry, struct link, entry);
        if (link->phase >= LINK_OPEN)
            link_check_proofs(link);
        if (link->phase == LINK_AWAITS_PROOFS || link->phase == LINK_OPEN)
            link_send_proofs(link);
    }
}

/* ---- Reports ---- */

void transport_health(const struct transport *transport, covey_health *health)
{
    paths_health(&transport->paths, now_of(transport), health);
}

void transport_each_metric(const struct transport *transport,
                           void (*visit)(const covey_metric *, void *), void *context)
{
    const struct transport_counts *counts = &transport->counts;
    const covey_metric metrics[] = {
        {"covey_datagrams_sent_total", "Datagrams sent.", true, counts->datagrams_sent},
        {"covey_datagrams_received_total", "Datagrams received, good or not.", true,
         counts->datagrams_received},
        {"covey_datagram_bytes_sent_total", "UDP payload sent.", true, counts->datagram_bytes_sent},
        {"covey_datagram_bytes_received_total", "UDP payload received.", true,
         counts->datagram_bytes_received},
        {"covey_stream_bytes_sent_total", "TCP payload sent.", true, counts->stream_bytes_sent},
        {"covey_stream_bytes_received_total", "TCP payload received.", true,
         counts->stream_bytes_received},
        {"covey_packets_unsent_total", "Protocol packets that a queue or the kernel refused.", true,
         counts->packets_unsent},
        {"covey_frames_malformed_total", "Frames dropped for their size or form.", true,
         counts->frames[FRAME_MALFORMED]},
        {"covey_frames_unopenable_total",
         "Frames dropped for a wrong key or cluster name, or for damage.", true,
         counts->frames[FRAME_UNOPENABLE]},
        {"covey_frames_replayed_total", "Frames dropped as duplicates or recordings.", true,
         counts->frames[FRAME_REPLAYED]},
        {"covey_frames_stale_total", "Frames dropped because they were meant for an earlier run.",
         true, counts->frames[FRAME_STALE]},
        {"covey_frames_no_memory_total", "Frames dropped because memory ran out.", true,
         counts->frames[FRAME_NO_MEMORY]},
        {"covey_connections", "TCP connections, in any state.", false, transport->link_count},
        {"covey_connections_opened_total", "TCP connections that completed the handshake.", true,
         counts->links_opened},
        {"covey_connections_broken_total", "Open TCP connections that ended without a goodbye.",
         true, counts->links_broken},
        {"covey_connections_refused_total", "Incoming TCP connections that never proved a key.",
         true, counts->connections_refused},
        {"covey_link_cipher",
         "Cipher of the latest link: 0 ChaCha20-Poly1305, 1 AES-256-GCM, 2 AEGIS-128L.", false,
         transport->latest_cipher},
        {"covey_keys", "Keys in the keyring.", false, transport->keyring.count},
    };
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        visit(&metrics[i], context);
}
