/* The caller's end of a control socket. Its calls block.
 *
 * A request is one line of JSON. The node answers with any number of {"items": [...]} lines, then
 * with {"result": ...} or {"error": code, "message": text}, and then takes the next request. */
#ifndef CMD_COMMON_CLIENT_H
#define CMD_COMMON_CLIENT_H

#include "cmd/common/buffer.h"
#include "cmd/common/flags.h"

enum {
    CLIENT_PATIENCE_MS = 10000 /* twice the node's own default timeout */
};

struct client {
    int fd;
    int patience_ms; /* for each line of an answer; negative waits for ever */
    struct buffer inbox;
};

extern const struct flag control_flag;

/* A NULL `path` means COVEY_CONTROL, or else the one node that runs here. A client can be closed
 * even if it failed to open. */
bool client_open(struct client *client, const char *path, struct fault *fault);
void client_close(struct client *client);

/* Takes over `request`, which may be NULL from a failed json_pack(). */
bool client_send(struct client *client, json_t *request, struct fault *fault);

/* The next line of an answer. An error line becomes the fault. */
json_t *client_next_line(struct client *client, struct fault *fault);

/* The result of the request sent last. Streamed items are gathered into it. */
json_t *client_result(struct client *client, struct fault *fault);

json_t *client_call(struct client *client, json_t *request, struct fault *fault);

/* Calls a verb that takes no arguments. */
json_t *client_get(struct client *client, const char *verb, struct fault *fault);

#endif
