/* The INI file, as people save it. */
#ifndef CMD_NODE_CONFIG_FILE_H
#define CMD_NODE_CONFIG_FILE_H

#include "cmd/common/fault.h"

/* `key` is in lower case, with '-' for '_'. `value` has lost its quotes and its comment. */
typedef bool config_handler(void *context, const char *key, const char *value, struct fault *fault);

/* Stops at the first fault, whose message then begins with the file and the line. */
bool config_file_read(const char *path, config_handler *handle, void *context, struct fault *fault);

#endif
