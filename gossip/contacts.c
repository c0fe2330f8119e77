#include "gossip/contacts.h"

#include <string.h>

#include "gossip/node.h"

void contacts_set_seeds(struct node *node, const struct address *seeds, size_t count)
{
    struct contacts *contacts = &node->contacts;
    contacts->seed_count = 0;
    for (size_t i = 0; i < count && contacts->seed_count < SEEDS_MAX; i++) {
        if (!address_equal(&seeds[i], &node->address))
            contacts->seeds[contacts->seed_count++] = seeds[i];
    }
    contacts->pause = 0;
    contacts->next_call = 0;
}

static void drop_lost(struct contacts *contacts, size_t index)
{
    memmove(&contacts->lost[index], &contacts->lost[index + 1],
            (--contacts->lost_count - index) * sizeof contacts->lost[0]);
}

void contacts_note_lost(struct node *node, const struct address *address)
{
    struct contacts *contacts = &node->contacts;
    for (size_t i = 0; i < contacts->lost_count; i++) {
        if (address_equal(&contacts->lost[i], address))
            return;
    }
    if (contacts->lost_count == LOST_MAX)
        drop_lost(contacts, 0);
    contacts->lost[contacts->lost_count++] = *address;
}

static bool call_if_vacant(struct node *node, const struct address *address)
{
    const bool is_vacant = members_live_at(node, address) == NULL;
    if (is_vacant)
        swim_greet(node, address, NULL);
    return is_vacant;
}

static bool call_if_dead(struct node *node, const struct member *member)
{
    const bool is_dead = member->state == SWIM_DEAD && !member->gone;
    if (is_dead)
        swim_greet(node, &member->address, member);
    return is_dead;
}

/* One call a lease, so that idle load does not grow with the number of the lost. */
static void call_next(struct node *node)
{
    struct contacts *contacts = &node->contacts;
    for (size_t i = contacts->lost_count; i-- > 0;) {
        if (members_live_at(node, &contacts->lost[i]) != NULL)
            drop_lost(contacts, i);
    }
    const size_t addresses = contacts->seed_count + contacts->lost_count;
    const size_t total = addresses + node->members.count;
    bool called = false;
    for (size_t tries = total; tries > 0 && !called; tries--) {
        const size_t i = contacts->cursor++ % total;
        if (i < contacts->seed_count)
            called = call_if_vacant(node, &contacts->seeds[i]);
        else if (i < addresses)
            called = call_if_vacant(node, &contacts->lost[i - contacts->seed_count]);
        else
            called = call_if_dead(node, node->members.all[i - addresses]);
    }
}

void contacts_step(struct node *node)
{
    struct contacts *contacts = &node->contacts;
    /* Where one of the dead is back, the others probably are too. */
    if (node->swim.healed_at > contacts->healing_seen + node->lease / 4) {
        contacts->healing_seen = node->swim.healed_at;
        for (size_t i = 0; i < node->members.count; i++)
            call_if_dead(node, node->members.all[i]);
    }
    if (!node_is_due(node, contacts->next_call))
        return;
    if (node_has_quorum(node)) {
        contacts->pause = 0;
        contacts->next_call = node->now + node->lease;
    } else {
        for (size_t i = 0; i < contacts->seed_count; i++)
            call_if_vacant(node, &contacts->seeds[i]);
        contacts->pause = min_u64(contacts->pause + node_retry_interval(node), node->lease / 2);
        contacts->next_call = node->now + contacts->pause;
    }
    call_next(node);
    node_wake_at(node, contacts->next_call);
}
