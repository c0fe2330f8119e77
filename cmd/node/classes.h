/* The classes built into every node: echo, counter, sequencer and ticker. */
#ifndef CMD_NODE_CLASSES_H
#define CMD_NODE_CLASSES_H

#include "cmd/node/node.h"

bool classes_register(struct node *node, struct fault *fault);

#endif
