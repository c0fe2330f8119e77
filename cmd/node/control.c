#include "cmd/node/control.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/sockets.h"
#include "cmd/common/text.h"

enum {
    ACCEPT_PAUSE_MS = 100
};

static void on_connection_ready(uv_poll_t *poll, int status, int events);

static void free_if_unused(struct connection *connection)
{
    if (!connection->closed || connection->activity == AWAITING_RESULT)
        return;
    request_free(&connection->request);
    buffer_clear(&connection->inbox);
    buffer_clear(&connection->outbox);
    free(connection);
}

static void on_connection_closed(uv_handle_t *poll)
{
    struct connection *connection = poll->data;
    close(connection->fd);
    connection->closed = true;
    free_if_unused(connection);
}

static void drop(struct connection *connection)
{
    struct connection **link = &connection->control->connections;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    connection->control->connection_count--;
    uv_close((uv_handle_t *)&connection->poll, on_connection_closed);
}

static bool has_request(const struct connection *connection)
{
    return buffer_line_size(&connection->inbox) > 0 ||
           buffer_size(&connection->inbox) > REQUEST_BYTES_MAX;
}

/* A socket that has room is always writable, so asking for that also means "next turn". */
static int wanted_events(const struct connection *connection)
{
    if (buffer_size(&connection->outbox) > 0 || connection->activity == LISTING)
        return UV_WRITABLE;
    if (connection->activity == AWAITING_RESULT)
        return 0;
    if (connection->finished)
        return UV_WRITABLE;
    if (connection->activity == FOLLOWING_EVENTS)
        return UV_DISCONNECT;
    return has_request(connection) ? UV_WRITABLE : UV_READABLE;
}

static void watch(struct connection *connection)
{
    if (!uv_is_closing((uv_handle_t *)&connection->poll))
        uv_poll_start(&connection->poll, wanted_events(connection), on_connection_ready);
}

static void queue(struct connection *connection, json_t *line)
{
    if (!connection->finished && !buffer_append_json_line(&connection->outbox, line))
        connection->finished = true;
    json_decref(line);
}

static void end_request(struct connection *connection, json_t *line)
{
    queue(connection, line);
    request_free(&connection->request);
    connection->cursor = 0;
    connection->activity = AWAITING_REQUEST;
    watch(connection);
}

static json_t *error_line(const char *code, const char *message)
{
    return json_pack("{ss so}", "error", code, "message", string_to_json(message));
}

static json_t *no_memory_line(void)
{
    return error_line(covey_status_name(COVEY_NO_MEMORY), "the node is out of memory");
}

void connection_refuse(struct connection *connection, covey_status status, const char *message)
{
    end_request(connection, error_line(covey_status_name(status), message));
    free_if_unused(connection);
}

void connection_answer(struct connection *connection, json_t *result)
{
    end_request(connection, result ? json_pack("{so}", "result", result) : no_memory_line());
    free_if_unused(connection);
}

void connection_stream(struct connection *connection, enum activity activity, json_t *items)
{
    const bool was_waiting = buffer_size(&connection->outbox) > 0;
    queue(connection, json_pack("{so}", "items", items));
    connection->activity = activity;
    if (!was_waiting)
        watch(connection);
}

static void begin_request(struct connection *connection)
{
    const size_t line_size = buffer_line_size(&connection->inbox);
    const size_t size = line_size > 0 ? line_size : buffer_size(&connection->inbox);
    struct fault fault;
    const bool parsed =
        request_parse(buffer_data(&connection->inbox), size, &connection->request, &fault);
    buffer_consume(&connection->inbox, size);
    if (parsed) {
        connection->activity = AWAITING_RESULT;
        connection->control->handle(connection);
        return;
    }
    end_request(connection, error_line(fault.code, fault.message));
    connection->finished |= line_size == 0; /* What follows is the rest of an overlong line. */
}

/* Returns false if the connection is of no more use. */
static bool transfer(struct connection *connection, int events)
{
    if (events & UV_READABLE) {
        const ssize_t size = buffer_read(&connection->inbox, connection->fd);
        return size > 0 || (size < 0 && errno == EAGAIN);
    }
    if (buffer_size(&connection->outbox) > 0)
        return buffer_send(&connection->outbox, connection->fd) >= 0 || errno == EAGAIN;
    return !connection->finished && !(events & UV_DISCONNECT);
}

static void on_connection_ready(uv_poll_t *poll, int status, int events)
{
    struct connection *connection = poll->data;
    if (status < 0 || !transfer(connection, events)) {
        drop(connection);
        return;
    }
    if (buffer_size(&connection->outbox) == 0 && !connection->finished) {
        if (connection->activity == LISTING || connection->activity == FOLLOWING_EVENTS)
            connection->control->handle(connection);
        else if (connection->activity == AWAITING_REQUEST && has_request(connection))
            begin_request(connection);
    }
    watch(connection);
}

static void turn_away(int fd, json_t *line)
{
    struct buffer outbox = {0};
    if (buffer_append_json_line(&outbox, line))
        buffer_send(&outbox, fd);
    json_decref(line);
    buffer_clear(&outbox);
    close(fd);
}

static void admit(struct control *control, int fd)
{
    _Static_assert(CONNECTIONS_MAX == 256, "the message states the limit");
    if (control->connection_count == CONNECTIONS_MAX) {
        turn_away(fd, error_line(covey_status_name(COVEY_LIMIT_REACHED),
                                 "the control socket already has 256 clients"));
        return;
    }
    struct connection *connection = malloc(sizeof *connection);
    if (connection)
        *connection =
            (struct connection){.control = control, .next = control->connections, .fd = fd};
    if (!connection || uv_poll_init(control->poll.loop, &connection->poll, fd) != 0) {
        free(connection);
        turn_away(fd, no_memory_line());
        return;
    }
    connection->poll.data = connection;
    control->connections = connection;
    control->connection_count++;
    watch(connection);
}

static void on_caller(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *pause)
{
    struct control *control = pause->data;
    uv_poll_start(&control->poll, UV_READABLE, on_caller);
}

static void on_caller(uv_poll_t *poll, int status, int events)
{
    (void)events;
    struct control *control = poll->data;
    const int fd = accept4(control->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0)
        admit(control, fd);
    if (status < 0 || (fd < 0 && errno != EAGAIN)) {
        /* Out of descriptors, the caller stays in the backlog and would spin the loop. */
        uv_poll_stop(poll);
        uv_timer_start(&control->pause, on_pause_over, ACCEPT_PAUSE_MS, 0);
    }
}

bool control_open(struct control *control, uv_loop_t *loop, const char *path, struct fault *fault)
{
    control->fd = socket_listen(path, fault);
    if (control->fd < 0)
        return false;
    char *copy = strdup(path);
    if (!copy || uv_poll_init(loop, &control->poll, control->fd) != 0) {
        free(copy);
        unlink(path);
        close(control->fd);
        return fault_no_memory(fault);
    }
    control->path = copy;
    uv_timer_init(loop, &control->pause);
    control->poll.data = control;
    control->pause.data = control;
    uv_poll_start(&control->poll, UV_READABLE, on_caller);
    return true;
}

void control_close(struct control *control)
{
    if (!control->path)
        return;
    unlink(control->path);
    free(control->path);
    control->path = NULL;
    uv_close((uv_handle_t *)&control->poll, NULL);
    uv_close((uv_handle_t *)&control->pause, NULL);
    close(control->fd);
    while (control->connections) {
        struct connection *connection = control->connections;
        if (buffer_size(&connection->outbox) > 0)
            buffer_send(&connection->outbox, connection->fd);
        drop(connection);
    }
}
