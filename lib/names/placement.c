#include "lib/names/placement.h"

#include "gossip/node.h"

bool placement_init(struct placement *placement, struct node *node)
{
    return table_init(&placement->loads, node->heap, random_u64(&node->random));
}

void placement_free(struct placement *placement)
{
    table_free(&placement->loads);
}

static struct inbound_load *load_on(const struct placement *placement, uint64_t member)
{
    struct table_entry *entry = table_find(&placement->loads, member);
    return entry == NULL ? NULL : CONTAINER_OF(entry, struct inbound_load, by_member);
}

struct ticket ticket_take(struct placement *placement, const struct member *member,
                          uint8_t rotation)
{
    struct ticket ticket = {.member = member_id(member), .rotation = rotation};
    struct inbound_load *load = load_on(placement, ticket.member);
    if (load == NULL) {
        load = heap_zalloc(placement->loads.heap, sizeof *load);
        if (load == NULL)
            return ticket;
        table_insert(&placement->loads, &load->by_member, ticket.member);
    }
    load->actors++;
    if (rotation != 0)
        load->turns[rotation - 1]++;
    ticket.is_counted = true;
    return ticket;
}

void ticket_return(struct placement *placement, struct ticket *ticket)
{
    struct inbound_load *load = ticket->is_counted ? load_on(placement, ticket->member) : NULL;
    if (load != NULL && ticket->rotation != 0)
        load->turns[ticket->rotation - 1]--;
    if (load != NULL && --load->actors == 0) {
        table_remove(&placement->loads, &load->by_member);
        heap_free(placement->loads.heap, load);
    }
    *ticket = (struct ticket){0};
}

static bool is_candidate(const struct member *member, struct bytes role)
{
    return member_can_host(member) && roles_rotation(member, role) != ROTATIONS;
}

/* The lowest score wins. */
static uint64_t score(const struct placement *placement, struct node *node,
                      const struct member *member, covey_strategy strategy, struct bytes role)
{
    if (strategy == COVEY_RANDOM)
        return random_u64(&node->random);
    const struct inbound_load *load = load_on(placement, member_id(member));
    if (strategy == COVEY_LEAST_LOAD)
        return (uint64_t)member->log.heads + (load == NULL ? 0 : load->actors);
    const size_t rotation = roles_rotation(member, role);
    return member->rotation.turns[rotation] + (load == NULL ? 0 : load->turns[rotation]);
}

const struct member *placement_pick(const struct placement *placement, struct node *node,
                                    covey_strategy strategy, struct bytes role)
{
    if (strategy == COVEY_LOCAL)
        return is_candidate(node->self, role) ? node->self : NULL;
    const struct member *best = NULL;
    uint64_t best_score = 0;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (!is_candidate(member, role))
            continue;
        const uint64_t own_score = score(placement, node, member, strategy, role);
        /* A suspect is picked only if nobody else can be. */
        if (best == NULL || member->state < best->state ||
            (member->state == best->state &&
             (own_score < best_score ||
              (own_score == best_score && member_is_older(member, best))))) {
            best = member;
            best_score = own_score;
        }
    }
    return best;
}

const struct member *placement_next_oldest(const struct node *node, struct bytes role,
                                           const struct member *after)
{
    const struct member *oldest = NULL;
    const struct member *next = NULL;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (!is_candidate(member, role))
            continue;
        if (oldest == NULL || member_is_older(member, oldest))
            oldest = member;
        if (after != NULL && member_is_older(after, member) &&
            (next == NULL || member_is_older(member, next)))
            next = member;
    }
    return next != NULL ? next : oldest;
}

bool placement_expects_candidate(const struct node *node, struct bytes role)
{
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (member_is_live(member) && member->profile.rank == 0 &&
            (member->profile.flags & (MEMBER_HOSTS | MEMBER_DRAINING)) == MEMBER_HOSTS &&
            roles_rotation(member, role) != ROTATIONS)
            return true;
    }
    return false;
}
