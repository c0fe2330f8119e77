#include "tests/net/relay.h"

#include <errno.h>
#include <unistd.h>

static struct sockaddr_in on_loopback(uint16_t port)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int socket_to(const struct address *to, int type)
{
    const struct sockaddr_in remote = on_loopback(to->port);
    const int fd = socket(AF_INET, type, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&remote, sizeof remote) != 0)
        cr_assert_fail("cannot connect: errno %d", errno);
    return fd;
}

/* Negative if the port is taken. */
static int bound_socket(int type, uint16_t *port)
{
    struct sockaddr_in local = on_loopback(*port);
    socklen_t size = sizeof local;
    const int fd = socket(AF_INET, type | SOCK_NONBLOCK, 0);
    cr_assert_geq(fd, 0);
    if (bind(fd, (struct sockaddr *)&local, size) != 0) {
        close(fd);
        return -1;
    }
    cr_assert_eq(getsockname(fd, (struct sockaddr *)&local, &size), 0);
    *port = ntohs(local.sin_port);
    return fd;
}

/* One way is enough: greetings are answered at the advertised address. */
static void pass_datagrams(const struct relay *relay)
{
    const struct sockaddr_in target = on_loopback(relay->target.port);
    uint8_t data[2048];
    for (ssize_t size = 0; (size = recv(relay->udp, data, sizeof data, 0)) >= 0;) {
        if (!relay->blocks_udp)
            sendto(relay->udp, data, (size_t)size, 0, (const struct sockaddr *)&target,
                   sizeof target);
    }
}

static void pass_bytes(struct relay *relay, size_t from)
{
    uint8_t data[2048];
    const ssize_t size = recv(relay->streams[from], data, sizeof data, MSG_DONTWAIT);
    if (size == 0)
        shutdown(relay->streams[from ^ 1], SHUT_WR);
    if (size <= 0)
        return;
    send(relay->streams[from ^ 1], data, (size_t)size, MSG_NOSIGNAL);
    if (from % 2 == 0 && relay->recorded + (size_t)size <= sizeof relay->recording) {
        memcpy(relay->recording + relay->recorded, data, (size_t)size);
        relay->recorded += (size_t)size;
    }
}

static void pump(uv_timer_t *timer)
{
    struct relay *relay = timer->data;
    pass_datagrams(relay);
    if (relay->blocks_tcp)
        return;
    const bool has_room = relay->stream_count < COUNT_OF(relay->streams);
    const int accepted = has_room ? accept(relay->tcp, NULL, NULL) : -1;
    if (accepted >= 0) {
        relay->streams[relay->stream_count++] = accepted;
        relay->streams[relay->stream_count++] = socket_to(&relay->target, SOCK_STREAM);
    }
    for (size_t i = 0; i < relay->stream_count; i++)
        pass_bytes(relay, i);
}

void relay_open(struct relay *relay, struct rig *rig, const struct address *target)
{
    *relay = (struct relay){.address = *target, .target = *target, .udp = -1};
    while (relay->udp < 0) {
        relay->address.port = 0;
        relay->tcp = bound_socket(SOCK_STREAM, &relay->address.port);
        cr_assert_geq(relay->tcp, 0);
        relay->udp = bound_socket(SOCK_DGRAM, &relay->address.port);
        if (relay->udp < 0)
            close(relay->tcp);
    }
    cr_assert_eq(listen(relay->tcp, RELAY_STREAMS_MAX), 0);
    uv_timer_init(&rig->loop, &relay->pump);
    relay->pump.data = relay;
    uv_timer_start(&relay->pump, pump, 1, 1);
}

void relay_close(struct relay *relay)
{
    uv_close((uv_handle_t *)&relay->pump, NULL);
    close(relay->udp);
    close(relay->tcp);
    for (size_t i = 0; i < relay->stream_count; i++)
        close(relay->streams[i]);
}
