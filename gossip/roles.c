#include "gossip/roles.h"

#include <string.h>

#include "gossip/node.h"

struct bytes roles_of(const struct member *member)
{
    return bytes_of_text(member->roles == NULL ? "" : member->roles);
}

/* `rest` must not be empty. */
static struct bytes take_role(struct bytes *rest)
{
    const uint8_t *comma = memchr(rest->data, ',', rest->size);
    const struct bytes role = {rest->data,
                               comma == NULL ? rest->size : (size_t)(comma - rest->data)};
    const size_t used = role.size + (comma == NULL ? 0 : 1);
    *rest = (struct bytes){rest->data + used, rest->size - used};
    return role;
}

bool roles_are_valid(struct bytes roles)
{
    for (size_t rotation = 1; roles.size > 0; rotation++) {
        if (rotation == ROTATIONS || !name_is_valid(take_role(&roles)))
            return false;
    }
    return true;
}

size_t roles_rotation(const struct member *member, struct bytes role)
{
    if (role.size == 0)
        return 0;
    struct bytes rest = roles_of(member);
    for (size_t rotation = 1; rest.size > 0; rotation++) {
        const struct bytes own = take_role(&rest);
        if (own.size == role.size && memcmp(own.data, role.data, role.size) == 0)
            return rotation;
    }
    return ROTATIONS;
}

uint64_t roles_rotations_digest(const struct node *node)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        digest += member->gone ? 0 : counter_digest(&member->rotation, member_id(member));
    }
    return digest;
}

static uint64_t fewest_turns(const struct node *node, struct bytes role)
{
    uint64_t fewest = NEVER;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        const size_t rotation = roles_rotation(member, role);
        if (rotation != ROTATIONS && member_can_host(member))
            fewest = min_u64(fewest, member->rotation.turns[rotation]);
    }
    return fewest == NEVER ? 0 : fewest;
}

void roles_join_rotations(struct node *node)
{
    uint64_t *turns = node->self->rotation.turns;
    *turns++ = fewest_turns(node, (struct bytes){NULL, 0});
    for (struct bytes rest = roles_of(node->self); rest.size > 0;)
        *turns++ = fewest_turns(node, take_role(&rest));
}
