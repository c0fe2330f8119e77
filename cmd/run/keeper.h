/* The singleton of `covey run`: while it lives on this node, the command runs here. */
#ifndef CMD_RUN_KEEPER_H
#define CMD_RUN_KEEPER_H

#include "cmd/node/node.h"
#include "cmd/run/command.h"

#define KEEPER_CLASS "covey.run"

struct keeper {
    /* The caller sets these, and leaves the rest zero. */
    const char *name;
    char **watchdog_argv;
    uint32_t stop_timeout_ms;

    struct node *node;
    uv_timer_t tick;
    uint64_t lease_ns;
    covey_actor *self;       /* NULL while the singleton is elsewhere */
    struct command_run *run; /* NULL between runs */
    uint64_t started_ns;
    uint64_t next_start_ns;
    uint64_t stop_by_ns; /* 0 unless the singleton is stopping */
    unsigned failures;   /* in a row, on this node */
};

bool keeper_register(struct keeper *keeper, struct node *node, struct fault *fault);

#endif
