/* The process behind `covey node` and `covey run`: a system, a control socket and signals. */
#ifndef CMD_NODE_NODE_H
#define CMD_NODE_NODE_H

#include "cmd/node/control.h"
#include "cmd/node/log.h"
#include "cmd/node/settings.h"

struct node {
    uv_loop_t loop;
    covey_system *system;
    struct log log;
    struct output *ticks; /* standard output, from the first ticker on */
    struct control control;
    json_t *recent_events;
    uv_signal_t signals[3];
    bool signalled;
    bool leaving;
    int exit_status;
};

/* Adds to a node before its loop first runs. Its idle handles must be unreferenced, and are
 * closed for it. */
typedef bool node_extension(struct node *node, void *context, struct fault *fault);

/* Runs a node until it has left, and returns the exit status. `extend` may be NULL. */
int node_run(const struct settings *settings, node_extension *extend, void *context);

/* Starts a graceful leave, unless one is under way. */
void node_leave(struct node *node);

covey_status node_reload_keys(struct node *node);

int node_main(int argc, char **argv);

#endif
