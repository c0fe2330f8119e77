/* Non-blocking sockets under uv_poll. Unlike libuv's streams they raise no SIGPIPE and queue
 * nothing, so the layer above decides what is buffered. */
#include <errno.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/net/endpoint.h"
#include "lib/uv/loop.h"

enum {
    DATAGRAM_CAPACITY = 1280, /* longer ones arrive cut to this, which is still too long to open */
    DATAGRAM_BATCH = 16,
    BATCHES_PER_POLL = 16,
    DATAGRAM_QUEUE_BYTES = 2 * 1024 * 1024, /* the kernel caps it */
    ACCEPTS_PER_POLL = 16,
    ACCEPT_PAUSE_MS = 50,
    FREE_PORT_ATTEMPTS = 32
};

/* The two listening sockets are watched as streams too. */
struct io_stream {
    uv_poll_t poll;
    struct io *io;
    struct list entry;
    int fd;
    unsigned events;
    void (*ready)(void *context, unsigned events);
    void *context;
};

static int last_error(void)
{
    return uv_translate_sys_error(errno);
}

/* Best effort: each option here only tunes a socket that works without it. */
static void set_option(int fd, int level, int name, int value)
{
    (void)setsockopt(fd, level, name, &value, sizeof value);
}

/* ---- Addresses ---- */

static const uint8_t mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

struct address address_of_socket(const union socket_address *socket_address)
{
    struct address address = {0};
    if (socket_address->any.sa_family == AF_INET) {
        memcpy(address.ip, &socket_address->v4.sin_addr, sizeof(struct in_addr));
        address.port = ntohs(socket_address->v4.sin_port);
        return address;
    }
    const uint8_t *ip = socket_address->v6.sin6_addr.s6_addr;
    address.is_ipv6 = memcmp(ip, mapped_prefix, sizeof mapped_prefix) != 0;
    const size_t skipped = address.is_ipv6 ? 0 : sizeof mapped_prefix;
    memcpy(address.ip, ip + skipped, sizeof address.ip - skipped);
    address.port = ntohs(socket_address->v6.sin6_port);
    return address;
}

/* An IPv6 socket reaches IPv4 peers at their mapped addresses. Returns the size in use. */
static socklen_t to_socket_address(const struct sockets *sockets, const struct address *address,
                                   union socket_address *result)
{
    memset(result, 0, sizeof *result);
    if (!address->is_ipv6 && !sockets->bound.is_ipv6) {
        result->v4.sin_family = AF_INET;
        result->v4.sin_port = htons(address->port);
        memcpy(&result->v4.sin_addr, address->ip, sizeof(struct in_addr));
        return sizeof result->v4;
    }
    result->v6.sin6_family = AF_INET6;
    result->v6.sin6_port = htons(address->port);
    result->v6.sin6_scope_id = sockets->scope; /* the kernel ignores it unless link-local */
    const size_t prefix = address->is_ipv6 ? 0 : sizeof mapped_prefix;
    memcpy(result->v6.sin6_addr.s6_addr, mapped_prefix, prefix);
    memcpy(result->v6.sin6_addr.s6_addr + prefix, address->ip, sizeof address->ip - prefix);
    return sizeof result->v6;
}

/* ---- Streams ---- */

/* Takes over `fd`, even on failure. */
static int stream_open(struct io *io, int fd, struct io_stream **opened)
{
    struct io_stream *stream = heap_zalloc(&io->heap, sizeof *stream);
    const int error = stream == NULL ? UV_ENOMEM : uv_poll_init(io->loop, &stream->poll, fd);
    if (error != 0) {
        heap_free(&io->heap, stream);
        close(fd);
        return error;
    }
    stream->poll.data = stream;
    stream->io = io;
    stream->fd = fd;
    list_append(&io->sockets.streams, &stream->entry);
    io->holds++;
    *opened = stream;
    return 0;
}

static void on_stream_closed(uv_handle_t *handle)
{
    struct io_stream *stream = handle->data;
    struct io *io = stream->io;
    heap_free(&io->heap, stream);
    io_release(io);
}

void io_stream_close(struct io_stream *stream)
{
    list_remove(&stream->entry);
    uv_close((uv_handle_t *)&stream->poll, on_stream_closed);
    close(stream->fd);
}

static int poll_events(unsigned events)
{
    return ((events & IO_READABLE) != 0 ? UV_READABLE : 0) |
           ((events & IO_WRITABLE) != 0 ? UV_WRITABLE : 0);
}

static void on_poll(uv_poll_t *poll, int status, int polled)
{
    struct io_stream *stream = poll->data;
    if (status < 0) { /* libuv has stopped the handle */
        uv_poll_start(poll, poll_events(stream->events), on_poll);
        polled = UV_READABLE | UV_WRITABLE;
    }
    io_note_traffic(stream->io);
    stream->ready(stream->context, ((polled & UV_READABLE) != 0 ? IO_READABLE : 0U) |
                                       ((polled & UV_WRITABLE) != 0 ? IO_WRITABLE : 0U));
}

void io_stream_watch(struct io_stream *stream, unsigned events,
                     void (*ready)(void *context, unsigned events), void *context)
{
    stream->ready = ready;
    stream->context = context;
    if (events != stream->events) /* each start costs system calls */
        uv_poll_start(&stream->poll, poll_events(events), on_poll);
    stream->events = events;
}

static ptrdiff_t transferred(ssize_t result)
{
    if (result >= 0)
        return result;
    return errno == EAGAIN || errno == EINTR ? 0 : last_error();
}

ptrdiff_t io_stream_read(struct io_stream *stream, uint8_t *buffer, size_t capacity)
{
    const ssize_t result = recv(stream->fd, buffer, capacity, 0);
    return result == 0 ? UV_EOF : transferred(result);
}

ptrdiff_t io_stream_write(struct io_stream *stream, struct bytes data)
{
    return transferred(send(stream->fd, data.data, data.size, MSG_NOSIGNAL));
}

/* A socket bound to this node's IP address, or an error. */
static int open_socket(const struct sockets *sockets, int type, uint16_t port)
{
    struct address address = sockets->bound;
    address.port = port;
    union socket_address local;
    const socklen_t size = to_socket_address(sockets, &address, &local);
    const int fd = socket(local.any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return last_error();
    if (address.is_ipv6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (type == SOCK_STREAM) {
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1); /* accepted sockets inherit it */
        set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    } else {
        set_option(fd, SOL_SOCKET, SO_RCVBUF, DATAGRAM_QUEUE_BYTES);
    }
    if (bind(fd, &local.any, size) == 0)
        return fd;
    const int error = last_error();
    close(fd);
    return error;
}

int io_connect(struct io *io, const struct address *to, struct io_stream **stream)
{
    const int fd = open_socket(&io->sockets, SOCK_STREAM, 0);
    if (fd < 0)
        return fd;
    union socket_address remote;
    const socklen_t size = to_socket_address(&io->sockets, to, &remote);
    if (connect(fd, &remote.any, size) == 0 || errno == EINPROGRESS)
        return stream_open(io, fd, stream);
    const int error = last_error();
    close(fd);
    return error;
}

/* ---- Listening ---- */

static void accept_streams(void *context, unsigned events);

static void resume_accepting(uv_timer_t *timer)
{
    struct io *io = timer->data;
    io_stream_watch(io->sockets.tcp, IO_READABLE, accept_streams, io);
}

static void accept_streams(void *context, unsigned events)
{
    (void)events;
    struct io *io = context;
    struct sockets *sockets = &io->sockets;
    for (int i = 0; i < ACCEPTS_PER_POLL && !io->closing; i++) {
        union socket_address remote = {0};
        socklen_t size = sizeof remote;
        const int fd = accept4(sockets->tcp->fd, &remote.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                /* The socket stays readable, so polling it would spin. */
                io_stream_watch(sockets->tcp, 0, accept_streams, io);
                uv_timer_start(&sockets->accept_pause, resume_accepting, ACCEPT_PAUSE_MS, 0);
            }
            return;
        }
        struct io_stream *stream = NULL;
        const struct address from = address_of_socket(&remote);
        if (stream_open(io, fd, &stream) == 0)
            sockets->listener.accepted(sockets->listener.context, stream, &from);
    }
}

/* Returns whether more may be waiting. */
static bool receive_batch(struct io *io)
{
    uint8_t data[DATAGRAM_BATCH][DATAGRAM_CAPACITY];
    union socket_address senders[DATAGRAM_BATCH];
    struct iovec vectors[DATAGRAM_BATCH];
    struct mmsghdr messages[DATAGRAM_BATCH];
    for (int i = 0; i < DATAGRAM_BATCH; i++) {
        vectors[i] = (struct iovec){data[i], sizeof data[i]};
        messages[i].msg_hdr = (struct msghdr){.msg_name = &senders[i],
                                              .msg_namelen = sizeof senders[i],
                                              .msg_iov = &vectors[i],
                                              .msg_iovlen = 1};
    }
    const struct io_listener *listener = &io->sockets.listener;
    const int count = recvmmsg(io->sockets.udp->fd, messages, DATAGRAM_BATCH, 0, NULL);
    for (int i = 0; i < count && !io->closing; i++) {
        const struct address from = address_of_socket(&senders[i]);
        listener->datagram(listener->context, &from, (struct bytes){data[i], messages[i].msg_len});
    }
    return count == DATAGRAM_BATCH && !io->closing;
}

static void receive_datagrams(void *context, unsigned events)
{
    (void)events;
    int batches = 0;
    while (batches < BATCHES_PER_POLL && receive_batch(context))
        batches++;
}

int io_send_datagram(struct io *io, const struct address *to, struct bytes datagram)
{
    if (io->closing)
        return UV_ECANCELED;
    union socket_address remote;
    const socklen_t size = to_socket_address(&io->sockets, to, &remote);
    const int fd = io->sockets.udp->fd;
    return sendto(fd, datagram.data, datagram.size, 0, &remote.any, size) < 0 ? last_error() : 0;
}

static int listen_on(struct io *io, int type, uint16_t port, struct io_stream **stream)
{
    const int fd = open_socket(&io->sockets, type, port);
    if (fd < 0)
        return fd;
    union socket_address local = {0};
    socklen_t size = sizeof local;
    if (getsockname(fd, &local.any, &size) != 0 ||
        (type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)) {
        const int error = last_error();
        close(fd);
        return error;
    }
    io->sockets.bound.port = address_of_socket(&local).port;
    return stream_open(io, fd, stream);
}

static int listen_on_both(struct io *io, uint16_t port)
{
    struct sockets *sockets = &io->sockets;
    int error = listen_on(io, SOCK_DGRAM, port, &sockets->udp);
    if (error != 0)
        return error;
    error = listen_on(io, SOCK_STREAM, sockets->bound.port, &sockets->tcp);
    if (error != 0)
        io_stream_close(sockets->udp);
    return error;
}

int io_listen(struct io *io, struct address *address, const char *zone,
              const struct io_listener *listener)
{
    struct sockets *sockets = &io->sockets;
    sockets->listener = *listener;
    sockets->bound = *address;
    if (zone[0] != '\0') {
        char name[IF_NAMESIZE];
        const uint32_t number = (uint32_t)strtoul(zone, NULL, 10);
        sockets->scope = if_indextoname(number, name) != NULL ? number : if_nametoindex(zone);
        if (sockets->scope == 0)
            return UV_ENODEV;
    }
    int error = listen_on_both(io, address->port);
    /* A port that is free for UDP may be taken for TCP. */
    for (int i = 0; i < FREE_PORT_ATTEMPTS && error == UV_EADDRINUSE && address->port == 0; i++)
        error = listen_on_both(io, 0);
    if (error != 0)
        return error;
    *address = sockets->bound;
    io_stream_watch(sockets->udp, IO_READABLE, receive_datagrams, io);
    io_stream_watch(sockets->tcp, IO_READABLE, accept_streams, io);
    return 0;
}

/* The kernel gives a local destination as its own source. Connecting sends nothing. */
static bool is_local(const struct sockets *sockets, const struct address *address)
{
    if (!address->is_ipv6 && address->ip[0] == IN_LOOPBACKNET)
        return true;
    const int fd = open_socket(sockets, SOCK_DGRAM, 0);
    if (fd < 0)
        return false;
    union socket_address end;
    socklen_t size = to_socket_address(sockets, address, &end);
    const bool is_routed =
        connect(fd, &end.any, size) == 0 && getsockname(fd, &end.any, &size) == 0;
    close(fd);
    struct address source = address_of_socket(&end);
    source.port = address->port;
    return is_routed && address_equal(&source, address);
}

bool io_listens_at(struct io *io, const struct address *address)
{
    const struct address *bound = &io->sockets.bound;
    if (!address_is_wildcard(bound))
        return address_equal(bound, address);
    return bound->port == address->port && is_local(&io->sockets, address);
}

void sockets_close(struct io *io)
{
    LIST_EACH(entry, &io->sockets.streams)
        io_stream_close(CONTAINER_OF(entry, struct io_stream, entry));
}
