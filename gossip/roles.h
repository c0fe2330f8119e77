/* A member's roles: names separated by commas, each with a rotation of its own. */
#ifndef GOSSIP_ROLES_H
#define GOSSIP_ROLES_H

#include "gossip/members.h"

struct bytes roles_of(const struct member *member);
bool roles_are_valid(struct bytes roles);

/* The member's rotation for a role: 0 for the empty role, ROTATIONS if it lacks the role. */
size_t roles_rotation(const struct member *member, struct bytes role);

/* Equal on nodes that know of the same turns. */
uint64_t roles_rotations_digest(const struct node *node);

/* Starts this node level with the others in each rotation, so that it is owed no turns. */
void roles_join_rotations(struct node *node);

#endif
