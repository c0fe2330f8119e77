/* Control sockets: where they live, and who can reach them. */
#ifndef CMD_COMMON_SOCKETS_H
#define CMD_COMMON_SOCKETS_H

#include <limits.h>

#include "cmd/common/fault.h"

/* Listens, without blocking, on a socket that only its owner can open. It replaces one that a dead
 * node left behind, and nothing else. Returns the descriptor, or -1. */
int socket_listen(const char *path, struct fault *fault);

/* Returns a descriptor that does not block, or -1 with errno set. */
int socket_connect(const char *path);

/* Where the node at `address` listens by default. Makes the directory. */
bool socket_default_path(const char *address, char path[PATH_MAX], struct fault *fault);

/* Finds the one node that listens in the default directory. */
bool socket_find(char path[PATH_MAX], struct fault *fault);

/* Formats a path, refusing to cut it short. */
bool path_format(char path[PATH_MAX], struct fault *fault, const char *format, ...) PRINTF_LIKE(3);

/* The variable's value; NULL if it is unset or empty. */
const char *environment_value(const char *name);

#endif
