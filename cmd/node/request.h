/* A line from the control socket, checked and taken apart. */
#ifndef CMD_NODE_REQUEST_H
#define CMD_NODE_REQUEST_H

#include <jansson.h>

#include "cmd/common/fault.h"

/* In the order of covey_strategy. */
#define STRATEGY_CHOICES "round-robin|random|local|least-load"

enum {
    REQUEST_BYTES_MAX = 1024 * 1024,
    REQUEST_TIMEOUT_MS = 5000,
    REQUEST_TIMEOUT_MAX_MS = 3600 * 1000
};

enum verb {
    VERB_STATUS,
    VERB_MEMBERS,
    VERB_ACTORS,
    VERB_METRICS,
    VERB_EVENTS,
    VERB_HISTORY,
    VERB_SPAWN,
    VERB_TELL,
    VERB_ASK,
    VERB_STOP,
    VERB_LEAVE,
    VERB_DOWN,
    VERB_RELOAD_KEYS,
    VERB_COUNT
};

/* The strings belong to `document`. Those that the verb needs are never NULL. */
struct request {
    json_t *document;
    enum verb verb;
    const char *name;
    const char *class_name;
    const char *role;
    const char *address;
    covey_payload text; /* a message, or a constructor's argument */
    uint32_t timeout_ms;
    covey_strategy strategy;
    bool singleton; /* spawn one, or list only those */
    bool no_relocate;
    bool recent; /* begin with the latest cluster events */
};

/* A pure function of any bytes. On failure there is nothing to free. */
bool request_parse(const char *line, size_t size, struct request *request, struct fault *fault);

void request_free(struct request *request);

#endif
