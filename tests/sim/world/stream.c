#include "tests/sim/world/stream.h"

#include <string.h>
#include <uv.h>

#include "lib/address_text.h"

/* As in Linux. */
#define FIRST_RETRY (200 * MILLISECOND)
#define FIRST_CONNECT_RETRY SECOND
#define RETRY_MAX (2 * MINUTE)

enum {
    CONNECT_RETRIES = 6,
    DATA_RETRIES = 15,
    WINDOW = 256 * 1024,
    EPHEMERAL_PORT = 40000
};

enum phase {
    UNBORN, /* the accepting end, until the dialler gets through */
    CONNECTING,
    ESTABLISHED,
    RESETTING, /* its process died, and the peer is about to be told */
    DEAD       /* the kernel has forgotten it */
};

struct queue {
    struct writer bytes;
    size_t start;
};

/* One end of a connection. */
struct io_stream {
    struct connection *connection;
    struct io_stream *peer;
    struct host *host;
    struct address remote;
    enum phase phase;
    bool held; /* by a process */
    int error; /* follows the bytes in `incoming` */
    struct queue outgoing;
    struct queue incoming;
    struct alarm transmission;
    unsigned retries;

    struct list link;
    struct list stirred;
    unsigned events;
    void (*ready)(void *context, unsigned events);
    void *context;
};

struct connection {
    struct io_stream ends[2];
};

struct arrival {
    struct task task;
    struct io_stream *stream;
};

static size_t queue_size(const struct queue *queue)
{
    return queue->bytes.size - queue->start;
}

/* The result lasts until the queue is next written to. */
static const uint8_t *queue_take(struct queue *queue, size_t size)
{
    const uint8_t *data = queue->bytes.data + queue->start;
    queue->start += size;
    return data;
}

static void queue_put(struct queue *queue, const uint8_t *data, size_t size)
{
    size_t waiting = queue_size(queue);
    if (queue->start > waiting) {
        memcpy(queue->bytes.data, queue->bytes.data + queue->start, waiting);
        queue->bytes.size = waiting;
        queue->start = 0;
    }
    write_raw(&queue->bytes, data, size);
}

/* ---- Readiness ---- */

static unsigned readiness(const struct io_stream *stream)
{
    unsigned events = 0;
    if (stream->error != 0 || queue_size(&stream->incoming) > 0)
        events |= IO_READABLE;
    if (stream->phase != CONNECTING &&
        (stream->phase == DEAD || queue_size(&stream->outgoing) < WINDOW))
        events |= IO_WRITABLE;
    return events & stream->events;
}

static void stir(struct io_stream *stream)
{
    if (!stream->held || readiness(stream) == 0)
        return;
    if (list_is_empty(&stream->stirred))
        list_append(&stream->host->io.stirred, &stream->stirred);
    host_wake(stream->host);
}

void streams_poll(struct io *io)
{
    /* A callback may close any stream, so take them one at a time, up to a marker. */
    struct list marker;
    list_append(&io->stirred, &marker);
    while (io->stirred.next != &marker) {
        struct io_stream *stream = CONTAINER_OF(io->stirred.next, struct io_stream, stirred);
        list_move(&io->stirred, &stream->stirred);
        unsigned events = readiness(stream);
        if (events != 0)
            stream->ready(stream->context, events);
    }
    list_remove(&marker);
}

bool streams_have_news(struct io *io)
{
    LIST_EACH(link, &io->stirred)
        if (readiness(CONTAINER_OF(link, struct io_stream, stirred)) == 0)
            list_remove(link);
    return !list_is_empty(&io->stirred);
}

/* ---- The kernel's side ---- */

static void hold(struct io_stream *stream, struct host *host)
{
    stream->host = host;
    stream->held = true;
    list_append(&host->io.streams, &stream->link);
}

static void let_go(struct io_stream *stream)
{
    stream->held = false;
    list_remove(&stream->link);
    list_remove(&stream->stirred);
}

static void die(struct io_stream *stream, int error)
{
    if (stream->phase == UNBORN || stream->phase == DEAD)
        return;
    world_note(stream->host->world, PACKETS, stream->host, "its stream to %s ends: %s",
               address_text(&stream->remote).text, uv_strerror(error));
    stream->phase = DEAD;
    stream->error = error;
    agenda_cancel(&stream->host->world->agenda, &stream->transmission);
    stir(stream);
}

static bool is_finished(const struct io_stream *stream)
{
    return !stream->held && (stream->phase == UNBORN || stream->phase == DEAD);
}

static void free_if_finished(struct io_stream *stream)
{
    if (!is_finished(stream) || !is_finished(stream->peer))
        return;
    struct connection *connection = stream->connection;
    for (size_t i = 0; i < COUNT_OF(connection->ends); i++) {
        writer_free(&connection->ends[i].outgoing.bytes);
        writer_free(&connection->ends[i].incoming.bytes);
    }
    world_discard(stream->host->world, connection);
}

static void transmit_soon(struct io_stream *stream)
{
    if (stream->phase != DEAD && stream->transmission.slot == 0)
        world_set_alarm(stream->host->world, &stream->transmission,
                        network_delay(stream->host, stream->peer->host));
}

static void retry(struct io_stream *stream)
{
    bool connecting = stream->phase == CONNECTING;
    if (stream->retries == (connecting ? CONNECT_RETRIES : DATA_RETRIES)) {
        die(stream, UV_ETIMEDOUT);
        return;
    }
    uint64_t delay = (connecting ? FIRST_CONNECT_RETRY : FIRST_RETRY) << stream->retries++;
    world_set_alarm(stream->host->world, &stream->transmission, min_u64(delay, RETRY_MAX));
}

static void accept_arrival(struct task *task)
{
    const struct io *io = &task->host->io;
    if (!io->listening)
        return;
    struct io_stream *stream = CONTAINER_OF(task, struct arrival, task)->stream;
    struct address from = stream->remote;
    from.port = EPHEMERAL_PORT;
    io->listener.accepted(io->listener.context, stream, &from);
}

static void establish(struct io_stream *stream, struct host *target)
{
    struct io_stream *peer = stream->peer;
    stream->phase = ESTABLISHED;
    stream->retries = 0;
    peer->phase = ESTABLISHED;
    hold(peer, target);
    struct arrival *arrival = world_alloc(target->world, sizeof *arrival);
    arrival->stream = peer;
    host_schedule(target, &arrival->task, accept_arrival, 0);
    stir(stream);
}

static void deliver(struct io_stream *stream)
{
    struct world *world = stream->host->world;
    struct io_stream *peer = stream->peer;
    size_t size =
        (size_t)min_u64(queue_size(&stream->outgoing), WINDOW - queue_size(&peer->incoming));
    if (size > 0) {
        if (world_chance(world, 10)) /* a read can end anywhere in a record */
            size = 1 + world_pick(world, size);
        queue_put(&peer->incoming, queue_take(&stream->outgoing, size), size);
    }
    stream->retries = 0;
    if (queue_size(&stream->outgoing) == 0 && !stream->held) {
        peer->error = UV_EOF;
        die(stream, UV_EOF);
    } else if (queue_size(&stream->outgoing) > 0 && queue_size(&peer->incoming) < WINDOW) {
        transmit_soon(stream);
    }
    stir(stream);
    stir(peer);
}

static void transmit(struct alarm *alarm)
{
    struct io_stream *stream = CONTAINER_OF(alarm, struct io_stream, transmission);
    struct world *world = stream->host->world;
    struct host *target = network_route(stream->host, &stream->remote, TCP);
    bool arrives = target != NULL && !world_chance(world, world->network.weather.loss_percent);
    bool is_answered = arrives && network_route(target, &stream->peer->remote, TCP) != NULL;

    if (stream->phase == RESETTING) {
        if (arrives)
            die(stream->peer, UV_ECONNRESET);
        die(stream, UV_ECONNRESET);
    } else if (stream->phase == CONNECTING && is_answered) {
        if (target->io.listening)
            establish(stream, target);
        else
            die(stream, UV_ECONNREFUSED);
    } else if (arrives && stream->peer->held && stream->peer->phase == ESTABLISHED) {
        deliver(stream);
    } else if (is_answered) {
        die(stream, UV_ECONNRESET);
    } else {
        retry(stream);
    }
    free_if_finished(stream);
}

/* ---- The process's side ---- */

int io_connect(struct io *io, const struct address *to, struct io_stream **stream)
{
    struct world *world = io->host->world;
    if (world->verbosity >= PACKETS)
        world_note(world, PACKETS, io->host, "dials %s", address_text(to).text);
    struct connection *connection = world_alloc(world, sizeof *connection);
    for (size_t i = 0; i < COUNT_OF(connection->ends); i++) {
        struct io_stream *end = &connection->ends[i];
        *end = (struct io_stream){
            .connection = connection,
            .peer = &connection->ends[1 - i],
            .remote = i == 0 ? *to : io->host->address,
            .outgoing.bytes.heap = &world->arena.heap,
            .incoming.bytes.heap = &world->arena.heap,
            .transmission.ring = transmit,
        };
        list_init(&end->stirred);
    }
    *stream = &connection->ends[0];
    (*stream)->phase = CONNECTING;
    hold(*stream, io->host);
    transmit_soon(*stream);
    return 0;
}

void io_stream_watch(struct io_stream *stream, unsigned events,
                     void (*ready)(void *context, unsigned events), void *context)
{
    stream->events = events;
    stream->ready = ready;
    stream->context = context;
    stir(stream);
}

ptrdiff_t io_stream_read(struct io_stream *stream, uint8_t *buffer, size_t capacity)
{
    size_t size = (size_t)min_u64(queue_size(&stream->incoming), capacity);
    if (size == 0)
        return stream->error;
    memcpy(buffer, queue_take(&stream->incoming, size), size);
    if (queue_size(&stream->peer->outgoing) > 0)
        transmit_soon(stream->peer);
    return (ptrdiff_t)size;
}

ptrdiff_t io_stream_write(struct io_stream *stream, struct bytes data)
{
    if (stream->phase == DEAD)
        return stream->error;
    size_t size = (size_t)min_u64(data.size, WINDOW - queue_size(&stream->outgoing));
    if (stream->phase == CONNECTING || size == 0)
        return 0;
    queue_put(&stream->outgoing, data.data, size);
    world_absorb(stream->host->world, size);
    transmit_soon(stream);
    return (ptrdiff_t)size;
}

/* A peer that waits for the window to open has to find out that it never will. */
static void unblock_peer(struct io_stream *stream)
{
    if (queue_size(&stream->peer->outgoing) > 0)
        transmit_soon(stream->peer);
}

void io_stream_close(struct io_stream *stream)
{
    let_go(stream);
    if (stream->phase == CONNECTING)
        die(stream, UV_ECANCELED);
    transmit_soon(stream);
    unblock_peer(stream);
    free_if_finished(stream);
}

void streams_close_all(struct io *io)
{
    LIST_EACH(link, &io->streams)
        io_stream_close(CONTAINER_OF(link, struct io_stream, link));
}

void streams_abandon(struct io *io, enum death death)
{
    LIST_EACH(link, &io->streams) {
        struct io_stream *stream = CONTAINER_OF(link, struct io_stream, link);
        if (death == KILLED && stream->phase == ESTABLISHED)
            stream->phase = RESETTING;
        else
            die(stream, UV_ECONNRESET);
        io_stream_close(stream);
    }
}

void streams_reset(struct host *host)
{
    world_note(host->world, TIMELINE, host, "CONNECTIONS RESET");
    LIST_EACH(link, &host->io.streams) {
        struct io_stream *stream = CONTAINER_OF(link, struct io_stream, link);
        die(stream, UV_ECONNRESET);
        die(stream->peer, UV_ECONNRESET);
    }
}
