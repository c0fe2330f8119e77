/* The process between a node and the command of `covey run`. It holds the deadline, so that the
 * command is dead before the lease ends whatever becomes of the node.
 *
 *   The node stops sending   SIGTERM at term_ns, then SIGKILL at kill_ns, to every descendant.
 *   The node dies            The same, but SIGTERM comes at once.
 *   The watchdog dies        The kernel kills the command's process group.
 *   The watchdog freezes     The kernel kills it at backstop_ns, and with it the group.
 *
 * It exits once no descendant is left, with the command's status as a shell would give it. */
#ifndef CMD_RUN_WATCHDOG_H
#define CMD_RUN_WATCHDOG_H

#include <stdint.h>

/* Run as `covey WATCHDOG_VERB COMMAND...`, with a packet socket that already holds an order. */
#define WATCHDOG_VERB "--watchdog"

enum {
    WATCHDOG_FD = 3,
    WATCHDOG_FAILED = 125 /* the exit status if the command was never started */
};

/* In CLOCK_BOOTTIME, and never 0. Each order replaces the one before. */
struct watchdog_order {
    uint64_t term_ns;
    uint64_t kill_ns;
    uint64_t backstop_ns;
};

int watchdog_main(char **command);

#endif
