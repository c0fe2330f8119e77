/* The system's events, passed on to the log and to those who follow them. */
#ifndef CMD_NODE_EVENTS_H
#define CMD_NODE_EVENTS_H

#include "cmd/node/node.h"

bool events_subscribe(struct node *node, struct fault *fault);

/* Tells a follower that was too slow how many events it missed, if any. */
void events_own_up(struct connection *follower);

#endif
