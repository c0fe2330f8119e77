#include "tests/net/station.h"

#include <string.h>

#include "tests/net/keys.h"

static uint8_t payload[STATION_MESSAGE_BYTES + 2 * LINK_RECORD_SLACK];

static struct bytes numbered(unsigned number, size_t size)
{
    memset(payload, (uint8_t)number, size);
    return (struct bytes){payload, size};
}

static void on_opened(void *context, struct link *link)
{
    struct station *station = context;
    station->link = link;
    station->opened++;
}

static void on_received(void *context, struct link *link, struct bytes record)
{
    (void)link;
    struct station *station = context;
    const struct bytes expected = numbered(station->records++, record.size);
    if ((uintptr_t)record.data % 8 != 0 || memcmp(record.data, expected.data, record.size) != 0)
        cr_assert_fail("record %u is misaligned, changed or out of order", station->records);
}

static void on_drained(void *context, struct link *link)
{
    cr_assert(link_has_room(link));
    ((struct station *)context)->drained++;
}

static void on_closed(void *context, struct link *link, const char *cause)
{
    struct station *station = context;
    if (station->link == link)
        station->link = NULL;
    station->cause = cause;
    station->closed++;
}

static bool on_packet(void *context, const struct address *from, struct bytes packet)
{
    struct station *station = context;
    station->packets++;
    station->packet_size = packet.size;
    station->packet_from = *from;
    return true;
}

static void on_identified(void *context, const struct address *dialled,
                          const struct address *actual)
{
    (void)context;
    (void)dialled;
    (void)actual;
}

static uint64_t turn(void *context)
{
    const struct station *station = context;
    return transport_step(station->transport, io_now(station->io));
}

void station_start(struct station *station, struct rig *rig, const char *keys)
{
    const struct address loopback = {.ip = {127, 0, 0, 1}, .port = station->address.port};
    struct address advertised = loopback;
    advertised.port = station->advertised_port;
    *station = (struct station){.rig = rig,
                                .address = loopback,
                                .advertised_port = advertised.port,
                                .heap = {counting_heap_resize, &station->counter}};
    const struct io_options io = {
        .heap = &station->heap, .loop = &rig->loop, .turn = turn, .context = station};
    cr_assert_eq(io_open(&io, &station->io), 0);
    io_random(station->io, &station->system, sizeof station->system);
    const struct transport_options options = {
        .heap = &station->heap,
        .io = station->io,
        .bind = loopback,
        .zone = "",
        .advertise = advertised,
        .system = station->system,
        .lease = STATION_LEASE_MS * MILLISECOND,
        .max_members = 8,
        .message_bytes = STATION_MESSAGE_BYTES,
        .link_bytes = STATION_LINK_BYTES,
        .packets = {on_packet, on_identified, station},
        .links = {on_opened, on_received, on_drained, on_closed, station}};
    const struct keyring keyring = ring_of(keys);
    cr_assert_eq(transport_open(&options, &keyring, &station->transport), 0);
    if (loopback.port == 0)
        station->address = *transport_address(station->transport);
}

static void on_io_closed(void *context)
{
    struct station *station = context;
    transport_free(station->transport);
    io_free(station->io);
    station->io = NULL;
}

void station_stop(struct station *station)
{
    transport_close(station->transport);
    io_close(station->io, on_io_closed);
    RIG_UNTIL(station->rig, station->io == NULL);
    cr_assert_eq(station->counter.live_bytes, 0);
}

void station_connect(struct station *from, const struct address *address, struct station *to)
{
    const unsigned opened = from->opened + to->opened;
    cr_assert_not_null(transport_dial(from->transport, address));
    RIG_UNTIL(from->rig, from->opened + to->opened == opened + 2);
}

bool station_send(struct station *station, size_t size)
{
    return link_send(station->link, numbered(station->sent++, size));
}

void station_send_packet(struct station *station, const struct address *to, size_t size)
{
    transport_send_packet(station->transport, to, numbered(0, size));
}

void station_set_keys(struct station *station, const char *keys)
{
    const struct keyring keyring = ring_of(keys);
    transport_set_keys(station->transport, &keyring);
}

static void match_metric(const covey_metric *metric, void *context)
{
    covey_metric *wanted = context;
    if (strcmp(metric->name, wanted->name) == 0)
        *wanted = *metric;
}

static uint64_t value_of(covey_metric found)
{
    if (found.help == NULL)
        cr_assert_fail("there is no metric %s", found.name);
    return found.value;
}

uint64_t station_metric(const struct station *station, const char *name)
{
    covey_metric wanted = {.name = name};
    transport_each_metric(station->transport, match_metric, &wanted);
    return value_of(wanted);
}

uint64_t node_metric(const struct rig_node *node, const char *name)
{
    covey_metric wanted = {.name = name};
    covey_each_metric(node->system, match_metric, &wanted);
    return value_of(wanted);
}

bool station_says(const struct station *station, const char *words)
{
    covey_health health = {0};
    transport_health(station->transport, &health);
    return strstr(health.problems, words) != NULL;
}

bool node_says(const struct rig_node *node, const char *words)
{
    const covey_health health = rig_health(node);
    return strstr(health.problems, words) != NULL;
}
