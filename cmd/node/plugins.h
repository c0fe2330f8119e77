/* Shared objects that register actor classes. cmd/share/plugin.c is an example. */
#ifndef CMD_NODE_PLUGINS_H
#define CMD_NODE_PLUGINS_H

#include "cmd/common/fault.h"

/* `paths` are separated by commas, and may be NULL. Plugins are never unloaded. */
bool plugins_load(covey_system *system, const char *paths, struct fault *fault);

#endif
