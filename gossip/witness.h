/* A witness's side of a round: it backs one claim per name, and reports who has gone silent. */
#ifndef GOSSIP_WITNESS_H
#define GOSSIP_WITNESS_H

#include "gossip/packet.h"

void witness_on_round(struct node *node, const struct inbound *inbound, struct reader *body);

/* Whether this node may report the member as silent. A witness that was itself cut off, or paused,
 * within the last lease reports nobody. */
bool witness_finds_silent(const struct node *node, const struct member *member);

#endif
