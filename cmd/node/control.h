/* The node's end of the control socket; cmd/common/client.h describes what is said.
 *
 * A connection has one request at a time and gets one step a loop turn. Nothing more is read from
 * it or made for it while its output waits, so no client can hold the loop or grow its memory. */
#ifndef CMD_NODE_CONTROL_H
#define CMD_NODE_CONTROL_H

#include <limits.h>
#include <uv.h>

#include "cmd/common/buffer.h"
#include "cmd/node/request.h"

enum {
    CONNECTIONS_MAX = 256
};

enum activity {
    AWAITING_REQUEST,
    AWAITING_RESULT, /* the connection stays valid until it is answered */
    LISTING,
    FOLLOWING_EVENTS
};

struct connection {
    struct control *control;
    struct connection *next;
    uv_poll_t poll;
    int fd;
    bool closed;
    bool finished; /* close once the output has drained */
    struct buffer inbox, outbox;
    enum activity activity;
    struct request request;
    uint64_t cursor;         /* of a listing */
    uint64_t dropped_events; /* that a follower has yet to hear of */
};

/* Called with the activity AWAITING_RESULT. It must answer, now or later, or start a stream.
 * During a stream it is called again whenever the output has drained. */
typedef void request_handler(struct connection *connection);

struct control {
    request_handler *handle;
    void *context;
    char *path;
    int fd;
    uv_poll_t poll;
    uv_timer_t pause;
    struct connection *connections;
    size_t connection_count;
};

/* Set `handle` and `context` first, and leave the rest zero. */
bool control_open(struct control *control, uv_loop_t *loop, const char *path, struct fault *fault);

/* Sends what can be sent at once, and removes the socket. Harmless if it is not open. */
void control_close(struct control *control);

/* These take over their JSON, which may be NULL for want of memory. The first two end the request.
 */
void connection_answer(struct connection *connection, json_t *result);
void connection_refuse(struct connection *connection, covey_status status, const char *message);
void connection_stream(struct connection *connection, enum activity activity, json_t *items);

#endif
