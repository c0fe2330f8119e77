#include "tests/sim/world/network.h"

#include <stdio.h>
#include <string.h>
#include <uv.h>

#include "lib/address_text.h"
#include "tests/sim/world/host.h"

enum {
    SOCKET_BUFFER_DATAGRAMS = 256
};

struct datagram {
    struct task task;
    struct address from;
    size_t size;
    uint8_t data[];
};

struct lookup {
    struct task task;
    struct dns answer;
    io_resolved *done;
    void *context;
};

const struct weather fair_weather = {.latency = 200 * MICROSECOND, .datagram_max = 1472};

void network_init(struct world *world)
{
    world->network = (struct network){
        .blocked = world_alloc(world, world->host_count * world->host_count),
        .weather = fair_weather,
        .dns = {.delay = MILLISECOND},
    };
}

static uint8_t *blocked_between(const struct host *from, const struct host *to)
{
    return &from->world->network.blocked[from->index * from->world->host_count + to->index];
}

static void block(struct host *from, struct host *to, enum protocol protocols)
{
    if (from != to)
        *blocked_between(from, to) |= (uint8_t)protocols;
    from->world->network.has_cuts = true;
}

static const char *protocols_text(enum protocol protocols)
{
    static const char *const texts[] = {[UDP] = " (UDP)", [TCP] = " (TCP)", [ALL_PROTOCOLS] = ""};
    return texts[protocols];
}

void network_block(struct host *from, struct host *to, enum protocol protocols)
{
    world_note(from->world, TIMELINE, from, "CANNOT SEND to %s%s", to->name,
               protocols_text(protocols));
    block(from, to, protocols);
}

void network_cut(struct host *a, struct host *b, enum protocol protocols)
{
    world_note(a->world, TIMELINE, a, "CUT from %s%s", b->name, protocols_text(protocols));
    block(a, b, protocols);
    block(b, a, protocols);
}

void network_isolate(struct host *host, enum protocol protocols)
{
    struct world *world = host->world;
    world_note(world, TIMELINE, host, "ISOLATED%s", protocols_text(protocols));
    for (size_t i = 0; i < world->host_count; i++) {
        block(host, &world->hosts[i], protocols);
        block(&world->hosts[i], host, protocols);
    }
}

void network_black_out(struct world *world)
{
    world_note(world, TIMELINE, NULL, "BLACKOUT");
    for (size_t i = 0; i < world->host_count; i++)
        for (size_t j = 0; j < world->host_count; j++)
            block(&world->hosts[i], &world->hosts[j], ALL_PROTOCOLS);
}

static bool is_on_side(uint64_t side, size_t index)
{
    return (side >> index % 64 & 1) != 0;
}

void network_split(struct world *world, uint64_t side)
{
    char names[256] = "";
    size_t length = 0;
    for (size_t i = 0; i < world->host_count; i++) {
        if (is_on_side(side, i) && length < sizeof names)
            length += (size_t)snprintf(names + length, sizeof names - length, " %s",
                                       world->hosts[i].name);
        for (size_t j = 0; j < world->host_count; j++)
            if (is_on_side(side, i) != is_on_side(side, j))
                block(&world->hosts[i], &world->hosts[j], ALL_PROTOCOLS);
    }
    world_note(world, TIMELINE, NULL, "SPLIT:%s | the rest", names);
}

void network_heal(struct world *world)
{
    world_note(world, TIMELINE, NULL, "NETWORK HEALS");
    memset(world->network.blocked, 0, world->host_count * world->host_count);
    world->network.has_cuts = false;
    for (size_t i = 0; i < world->host_count; i++)
        world->hosts[i].lag = 0;
}

struct host *network_route(const struct host *from, const struct address *to,
                           enum protocol protocol)
{
    struct host *host = host_at(from->world, to);
    if (host == NULL || !host->powered || (*blocked_between(from, host) & protocol) != 0)
        return NULL;
    return host;
}

uint64_t network_delay(const struct host *from, const struct host *to)
{
    struct world *world = from->world;
    const struct weather *weather = &world->network.weather;
    uint64_t delay = world_between(world, weather->latency, 2 * weather->latency);
    if (world_chance(world, weather->straggler_percent))
        delay += world_between(world, 0, weather->straggle);
    return delay + (to != NULL ? to->lag : 0);
}

/* ---- Datagrams ---- */

static void receive_datagram(struct task *task)
{
    const struct datagram *datagram = CONTAINER_OF(task, struct datagram, task);
    struct io *io = &task->host->io;
    io->unread_datagrams--;
    if (io->listening)
        io->listener.datagram(io->listener.context, &datagram->from,
                              (struct bytes){datagram->data, datagram->size});
}

/* It goes to whichever process listens now, even one that started after it was sent. */
static void land_datagram(struct alarm *alarm)
{
    struct task *task = CONTAINER_OF(alarm, struct task, alarm);
    struct io *io = &task->host->io;
    if (!io->listening || io->unread_datagrams == SOCKET_BUFFER_DATAGRAMS) {
        world_discard(task->host->world, task);
        return;
    }
    io->unread_datagrams++;
    host_enqueue(task);
}

static void launch_datagram(struct host *from, struct host *to, struct bytes bytes)
{
    struct datagram *datagram = heap_alloc(&from->world->arena.heap, sizeof *datagram + bytes.size);
    datagram->task =
        (struct task){.alarm.ring = land_datagram, .host = to, .run = receive_datagram};
    datagram->from = from->address;
    datagram->size = bytes.size;
    memcpy(datagram->data, bytes.data, bytes.size);
    world_set_alarm(from->world, &datagram->task.alarm, network_delay(from, to));
}

int io_listen(struct io *io, struct address *address, const char *zone,
              const struct io_listener *listener)
{
    (void)zone;
    if (!address_equal(address, &io->host->address))
        return UV_EADDRNOTAVAIL;
    io->listener = *listener;
    io->listening = true;
    return 0;
}

bool io_listens_at(struct io *io, const struct address *address)
{
    return address_equal(&io->host->address, address);
}

int io_send_datagram(struct io *io, const struct address *to, struct bytes datagram)
{
    struct host *from = io->host;
    struct world *world = from->world;
    const struct weather *weather = &world->network.weather;
    if (datagram.size >= sizeof(uint64_t))
        world_absorb(world, load_u64(datagram.data + datagram.size - sizeof(uint64_t)));

    struct host *target = network_route(from, to, UDP);
    bool lost = target == NULL || datagram.size > weather->datagram_max ||
                world_chance(world, weather->loss_percent);
    if (world->verbosity >= PACKETS)
        world_note(world, PACKETS, from, "sends %zu bytes to %s%s", datagram.size,
                   address_text(to).text, lost ? ", lost" : "");
    if (lost)
        return 0;
    launch_datagram(from, target, datagram);
    if (world_chance(world, weather->duplicate_percent))
        launch_datagram(from, target, datagram);
    return 0;
}

/* ---- DNS ---- */

static void answer_lookup(struct task *task)
{
    const struct lookup *lookup = CONTAINER_OF(task, struct lookup, task);
    const struct dns *answer = &lookup->answer;
    if (task->host->io.state == IO_OPEN)
        lookup->done(lookup->context, answer->error, answer->records,
                     answer->error == 0 ? answer->record_count : 0);
}

int io_resolve(struct io *io, const char *host, uint16_t port, io_resolved *done, void *context)
{
    struct world *world = io->host->world;
    world_note(world, DETAIL, io->host, "looks up %s", host);
    world->network.dns.lookups++;
    struct lookup *lookup = world_alloc(world, sizeof *lookup);
    *lookup = (struct lookup){.answer = world->network.dns, .done = done, .context = context};
    for (size_t i = 0; i < lookup->answer.record_count; i++)
        lookup->answer.records[i].port = port;
    host_schedule(io->host, &lookup->task, answer_lookup, lookup->answer.delay);
    return 0;
}
