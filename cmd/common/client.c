#include "cmd/common/client.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "cmd/common/sockets.h"
#include "cmd/common/text.h"

const struct flag control_flag = {"control", "SOCKET",
                                  "the node's socket; not needed if only one runs here"};

bool client_open(struct client *client, const char *path, struct fault *fault)
{
    *client = (struct client){.fd = -1, .patience_ms = CLIENT_PATIENCE_MS};
    char found[PATH_MAX];
    if (!path)
        path = environment_value("COVEY_CONTROL");
    if (!path && !socket_find(found, fault))
        return false;
    if (!path)
        path = found;
    client->fd = socket_connect(path);
    return client->fd >= 0 ||
           fault_set(fault, COVEY_UNREACHABLE, "no node answers at %s: %s", path, strerror(errno));
}

void client_close(struct client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    buffer_clear(&client->inbox);
}

static bool wait_until_ready(const struct client *client, short events, struct fault *fault)
{
    struct pollfd wanted = {.fd = client->fd, .events = events};
    int ready;
    do
        ready = poll(&wanted, 1, client->patience_ms);
    while (ready < 0 && errno == EINTR);
    if (ready < 0)
        return fault_from_errno(fault, "cannot wait for the node");
    return ready > 0 ||
           fault_set(fault, COVEY_TIMEOUT, "the node has not answered for %d ms; is it frozen?",
                     client->patience_ms);
}

bool client_send(struct client *client, json_t *request, struct fault *fault)
{
    struct buffer outbox = {0};
    bool ok = buffer_append_json_line(&outbox, request) || fault_no_memory(fault);
    json_decref(request);
    while (ok && buffer_size(&outbox) > 0) {
        if (buffer_send(&outbox, client->fd) >= 0)
            continue;
        if (errno != EAGAIN)
            break; /* A node that hangs up says why first, and the next read finds that. */
        ok = wait_until_ready(client, POLLOUT, fault);
    }
    buffer_clear(&outbox);
    return ok;
}

static bool receive_line(struct client *client, struct fault *fault)
{
    while (buffer_line_size(&client->inbox) == 0) {
        if (!wait_until_ready(client, POLLIN, fault))
            return false;
        const ssize_t size = buffer_read(&client->inbox, client->fd);
        if (size == 0 || (size < 0 && errno == ECONNRESET))
            return fault_set(fault, COVEY_UNREACHABLE, "the node closed the connection");
        if (size < 0 && errno != EAGAIN)
            return fault_from_errno(fault, "cannot read from the node");
    }
    return true;
}

json_t *client_next_line(struct client *client, struct fault *fault)
{
    if (!receive_line(client, fault))
        return NULL;
    const size_t size = buffer_line_size(&client->inbox);
    json_error_t error;
    json_t *line = json_loadb(buffer_data(&client->inbox), size, JSON_ALLOW_NUL, &error);
    buffer_consume(&client->inbox, size);
    if (json_object_get(line, "items") || json_object_get(line, "result"))
        return line;

    if (json_object_get(line, "error")) {
        snprintf(fault->code, sizeof fault->code, "%s", text_at(line, "error"));
        snprintf(fault->message, sizeof fault->message, "%s", text_at(line, "message"));
    } else {
        fault_set(fault, COVEY_IO_ERROR, "the answer is not that of a Covey node");
    }
    json_decref(line);
    return NULL;
}

json_t *client_result(struct client *client, struct fault *fault)
{
    json_t *items = json_array();
    json_t *result = NULL;
    bool ok = items || fault_no_memory(fault);
    while (ok && !result) {
        json_t *line = client_next_line(client, fault);
        result = json_incref(json_object_get(line, "result"));
        ok = result || (line && (json_array_extend(items, json_object_get(line, "items")) == 0 ||
                                 fault_no_memory(fault)));
        json_decref(line);
    }
    if (result && json_array_size(items) > 0) {
        json_decref(result);
        return items;
    }
    json_decref(items);
    return result;
}

json_t *client_call(struct client *client, json_t *request, struct fault *fault)
{
    return client_send(client, request, fault) ? client_result(client, fault) : NULL;
}

json_t *client_get(struct client *client, const char *verb, struct fault *fault)
{
    return client_call(client, json_pack("{ss}", "verb", verb), fault);
}
