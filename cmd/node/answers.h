/* What the node does for each verb. */
#ifndef CMD_NODE_ANSWERS_H
#define CMD_NODE_ANSWERS_H

#include "cmd/node/node.h"

/* A request_handler, for a control whose context is the node. */
void answer_request(struct connection *connection);

/* Tells those who asked the node to leave that it has. */
void answer_leavers(struct node *node);

#endif
