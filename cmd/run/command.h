/* The node's hold on one run of the command, by way of its watchdog. */
#ifndef CMD_RUN_COMMAND_H
#define CMD_RUN_COMMAND_H

#include <uv.h>

#include "cmd/common/fault.h"
#include "cmd/run/watchdog.h"

struct command_run;

/* Once every process of the run is dead, or has been sent SIGKILL. `status` is as a shell's. */
typedef void command_ended(void *context, int status);

/* `argv` is the watchdog's, and `ended` runs once unless this returns NULL. */
struct command_run *command_start(uv_loop_t *loop, char **argv, char **environment,
                                  const struct watchdog_order *order, command_ended *ended,
                                  void *context, struct fault *fault);

/* Never blocks. An order that a frozen watchdog has no room for is dropped. */
void command_order(const struct command_run *run, const struct watchdog_order *order);

/* Checks that execvp() would find `program`. */
bool command_check(const char *program, struct fault *fault);

#endif
