/* Says in plain words what keeps a node from serving, and what to do about it. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/address_text.h"
#include "lib/names/names.h"

enum {
    ADDRESSES_NAMED = 6,
    FINDING_LEASES = 5 /* for how long a finding is news */
};

_Static_assert((size_t)COVEY_WITNESSES_MAX >= SEATS_MAX, "a report must hold every seat");

__attribute__((format(printf, 2, 3))) static void say(covey_health *health, const char *format, ...)
{
    const size_t used = strlen(health->problems);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(health->problems + used, sizeof health->problems - used, format, arguments);
    va_end(arguments);
}

static void say_address(covey_health *health, size_t index, const struct address *address)
{
    if (index < ADDRESSES_NAMED)
        say(health, "%s%s", index == 0 ? "" : ", ", address_text(address).text);
    else if (index == ADDRESSES_NAMED)
        say(health, " and others");
}

static void say_seats(covey_health *health, const struct node *node, seat_set seats)
{
    for (size_t i = 0; seats != 0; i++)
        say_address(health, i, &node->table.seats[seat_take(&seats)].address);
}

static bool is_news(const struct node *node, uint64_t at)
{
    return at != 0 && node->now < at + FINDING_LEASES * node->lease;
}

/* Without a quorum every seat is being asked, so silence tells. With one, most are not asked. */
static seat_set missing_seats(const struct node *node)
{
    if (!node_has_quorum(node))
        return node_voting_seats(node) & ~node_seats_of(node, node->self) &
               ~rounds_answered_since(&node->rounds.held,
                                      max_u64(node->now, node->lease / 2) - node->lease / 2);
    seat_set missing = 0;
    for (seat_set each = node_voting_seats(node); each != 0;) {
        const size_t seat = seat_take(&each);
        const struct member *member = members_live_at(node, &node->table.seats[seat].address);
        if (member == NULL || member->state != SWIM_ALIVE)
            missing |= seat_bit(seat);
    }
    return missing;
}

/* The worst case: the oldest seats fail first, and take the tie-break with them. */
static uint32_t count_spare_failures(const struct node *node, seat_set missing)
{
    seat_set up = node_voting_seats(node) & ~missing;
    uint32_t spare = 0;
    for (size_t i = 0; i < seat_count(node->electorate.seated); i++) {
        const seat_set oldest = seat_bit(node->rounds.by_age[i]) & up;
        up &= ~oldest;
        if (!electorate_is_quorum(&node->electorate, up))
            break;
        spare += oldest != 0 ? 1 : 0;
    }
    return spare;
}

static void say_why_unfounded(covey_health *health, const struct node *node, seat_set missing)
{
    if (node->table.founding == 0 && !node->settings.may_witness &&
        node->contacts.seed_count == 0) {
        say(health, "A node that is never a witness cannot found a cluster. Give it a seed.\n");
    } else if (node->table.founding == 0) {
        say(health, "Waiting for the addresses of the seeds.\n");
    } else if (missing != 0) {
        say(health,
            "Waiting to join a running cluster, or to found one with a majority of %u "
            "founders. No answer yet from ",
            seat_count(node_voting_seats(node)));
        say_seats(health, node, missing);
        say(health, ".\n");
    }
    if (is_news(node, node->findings.other_founders.at))
        say(health,
            "%s is also waiting to found a cluster, but with other founders or settings, so the "
            "two can never found one together. Give every node the same seeds, lease and storage "
            "mode, or start one node with no seeds.\n",
            address_text(&node->findings.other_founders.peer).text);
}

static void say_why_no_quorum(covey_health *health, const struct node *node, seat_set missing)
{
    say(health, "No quorum: a majority of the %u witnesses must answer. Missing: ",
        seat_count(node_voting_seats(node)));
    say_seats(health, node, missing);
    say(health, node->table.charter.diskless
                    ? ". Start them, or mend the network.\n"
                    : ". Start them or mend the network; for one that will never return, use "
                      "`covey down ADDRESS`.\n");
}

static void say_state(covey_health *health, const struct node *node, seat_set missing)
{
    const bool has_quorum = node_has_quorum(node);
    if (node->self->left)
        return;
    if (!has_quorum && !node->sync.is_serving && node_seats_of(node, node->self) != 0)
        say(health, "Just started: a witness waits one lease (%u ms) before it answers.\n",
            (unsigned)node->table.charter.lease_ms);
    if (!node->table.founded) {
        say_why_unfounded(health, node, missing);
    } else if (!has_quorum && missing != 0) {
        say_why_no_quorum(health, node, missing);
    } else if (has_quorum && node->self->profile.rank == 0) {
        say(health, "Joining: copying the names from the witnesses (%zu so far).\n",
            node->registry.actor_count);
    } else if (has_quorum && !node->has_enough_members) {
        say(health, "Only %zu members are in touch, and the minimum is set to %zu. Start more.\n",
            node->live_count, node->settings.minimum_members);
    } else if (missing != 0) {
        say(health, "Witnesses out of reach: ");
        say_seats(health, node, missing);
        say(health, ". The cluster is serving, but can take fewer failures until they return or "
                    "new members replace them.\n");
    }
}

static void say_findings(covey_health *health, const struct directory *directory)
{
    const struct node *node = &directory->node;
    if (is_news(node, node->findings.other_mode.at))
        say(health, "%s disagrees on keep_serving, so it is ignored. Set it alike on every node.\n",
            address_text(&node->findings.other_mode.peer).text);
    if (is_news(node, node->findings.members_full_at))
        say(health,
            "The member table is full at %zu, so new members are ignored. Raise "
            "limits.members.\n",
            node->settings.max_members);
    if (node->registry.claim_count >= node->registry.max_claims)
        say(health, "The registry is full, so this node is falling behind. Raise limits.names to "
                    "that of the other nodes.\n");
    if (directory->relocation.orphans.count > 0 && health->ready)
        say(health,
            "Actors waiting for a member that can run them: %zu. If this lasts, check "
            "that a member has their class and role.\n",
            directory->relocation.orphans.count);
}

void directory_health(const struct directory *directory, covey_health *health)
{
    const struct node *node = &directory->node;
    const seat_set missing = missing_seats(node);
    *health = (covey_health){.ready = directory->readiness != COVEY_NOT_READY,
                             .quorum = directory->readiness == COVEY_OK,
                             .lease_ms = node->table.charter.lease_ms};
    memcpy(health->address, address_text(&node->address).text, sizeof health->address);
    if (health->ready && node->coordinator != NULL)
        memcpy(health->coordinator, address_text(&node->coordinator->address).text,
               sizeof health->coordinator);
    for (size_t i = 0; node->table.founded && i < seat_count(node->electorate.seated); i++)
        memcpy(health->witnesses[health->witness_count++],
               address_text(&node->table.seats[node->rounds.by_age[i]].address).text,
               sizeof health->witnesses[0]);
    if (health->quorum)
        health->spare_failures = count_spare_failures(node, missing);
    say_state(health, node, missing);
    say_findings(health, directory);
}
