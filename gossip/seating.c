#include "gossip/seating.h"

#include "gossip/node.h"

enum {
    /* Losing a seat in mid-change can stall the cluster, so few change at a time. */
    CHANGES_MAX = 4
};

void seating_table_changed(struct node *node, const struct seat_table *previous)
{
    for (size_t i = 0; i < SEATS_MAX; i++) {
        const struct seat *seat = &node->table.seats[i];
        if (previous->founding != node->table.founding || previous->seats[i].phase != seat->phase ||
            previous->seats[i].serial != seat->serial)
            node->seating.carried_at[i] = 0;
    }
    node->seating.next_review = 0;
}

static void canvass_soon(struct node *node)
{
    if (!node_is_due(node, node->seating.next_canvass))
        return;
    rounds_canvass(node);
    node->seating.next_canvass = node->now + node->lease / 40;
}

/* Once a quorum keeps a change, every round that begins later is counted under it. Leases from
 * earlier rounds are over one lease after that. */
static void finish_changes(struct node *node)
{
    const bool is_carried = node_is_quorum(node, node->rounds.keeping_table);
    struct seat_table table = node->table;
    for (seat_set changing = node->electorate.changing; changing != 0;) {
        const size_t i = seat_take(&changing);
        uint64_t *carried_at = &node->seating.carried_at[i];
        if (*carried_at == 0 && is_carried)
            *carried_at = node->now;
        const uint64_t final_at = *carried_at + node->lease;
        if (*carried_at == 0 || node->rounds.quorum_from < final_at) {
            if (*carried_at == 0 || node_is_due(node, final_at))
                canvass_soon(node);
        } else if (table.seats[i].phase == SEAT_ENTERING) {
            table.seats[i].phase = SEAT_SEATED;
        } else if (node->electorate.seated != 0) {
            table.seats[i].phase = SEAT_VACATED;
        }
    }
    founding_set_table(node, &table);
}

/* ---- Proposing changes ---- */

static seat_set lasting_seats(const struct node *node)
{
    return node->electorate.seated | seats_in_phase(&node->table, SEAT_ENTERING);
}

/* Ids are random, so the lowest spreads the seats instead of favouring the oldest. */
static const struct member *best_candidate(const struct node *node, seat_set lasting)
{
    const struct member *best = NULL;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (!member->gone && member->state == SWIM_ALIVE && member->profile.rank != 0 &&
            (member->profile.flags & (MEMBER_SEATABLE | MEMBER_DRAINING)) == MEMBER_SEATABLE &&
            (best == NULL || member_id(member) < member_id(best)) &&
            seats_at(&node->table, lasting, &member->address) == 0)
            best = member;
    }
    return best;
}

static seat_set seats_without_member(const struct node *node, seat_set among)
{
    seat_set vacant = 0;
    while (among != 0) {
        const size_t i = seat_take(&among);
        if (members_live_at(node, &node->table.seats[i].address) == NULL)
            vacant |= seat_bit(i);
    }
    return vacant;
}

/* Seats that rival coordinators gave to one address twice. */
static seat_set duplicate_seats(const struct node *node)
{
    const struct seat *seats = node->table.seats;
    seat_set duplicates = 0;
    for (seat_set each = node->electorate.seated; each != 0;) {
        const size_t i = seat_take(&each);
        for (seat_set twins = seats_at(&node->table, each, &seats[i].address); twins != 0;) {
            const size_t twin = seat_take(&twins);
            duplicates |= seat_bit(seat_is_older(&seats[i], &seats[twin]) ? twin : i);
        }
    }
    return duplicates;
}

/* A change is made only on fresh word from every witness that will give it. */
static bool take_census(struct node *node, seat_set *answered)
{
    struct seating *seating = &node->seating;
    if (seating->census_at == 0 || node->now > seating->census_at + node->lease)
        seating->census_at = node->now;
    *answered =
        rounds_answered_since(&node->rounds.held, seating->census_at) & node_voting_seats(node);
    if (*answered == node_voting_seats(node) ||
        node->now >= seating->census_at +
                         (node->departure.stage == STAYING ? node->lease / 2 : node->lease / 10))
        return true;
    canvass_soon(node);
    return false;
}

static bool commit(struct node *node, const struct seat_table *table, seat_set answered)
{
    const struct electorate electorate = electorate_of(table);
    if (electorate.seated == 0 || !electorate_is_quorum(&electorate, answered))
        return false;
    node->seating.census_at = 0;
    node->seating.next_canvass = 0;
    founding_set_table(node, table);
    return true;
}

static bool vacate_one_of(struct node *node, seat_set seats, seat_set answered)
{
    struct seat_table table = node->table;
    table.seats[seat_take(&seats)].phase = SEAT_VACATING;
    return commit(node, &table, answered);
}

/* Returns whether it wants another look soon. A crash alone vacates nothing: a dead seat goes only
 * in exchange for a new one. */
static bool coordinate(struct node *node)
{
    struct seating *seating = &node->seating;
    const seat_set lasting = lasting_seats(node);
    const bool is_full = seat_count(lasting) >= SEATS_WANTED;
    const seat_set vacant = seats_without_member(node, lasting);
    const struct member *candidate = best_candidate(node, lasting);
    seat_set surplus = duplicate_seats(node);
    if (seat_count(lasting) > SEATS_WANTED)
        surplus |= vacant != 0 ? vacant : lasting & ~node_seats_of(node, node->self);
    if (is_full && vacant == 0)
        candidate = NULL;
    if (candidate == NULL && surplus == 0 && seating->swaps_owed == 0)
        return false;

    seat_set answered = 0;
    if (!take_census(node, &answered))
        return true;
    seat_set dead = lasting & ~answered;
    for (seat_set each = dead; each != 0;) {
        const size_t i = seat_take(&each);
        if (node->rounds.exchanges[i].heard_at + node->lease / 2 > node->now)
            dead &= ~seat_bit(i);
    }
    seating->swaps_owed = (unsigned)min_u64(seating->swaps_owed, seat_count(dead));
    if (seating->swaps_owed > 0 && vacate_one_of(node, dead, answered)) {
        seating->swaps_owed--;
        return true;
    }
    if (surplus != 0)
        return vacate_one_of(node, surplus, answered);
    struct seat_table table = node->table;
    if (candidate == NULL || seats_enter(&table, &candidate->address) == SEATS_MAX)
        return false;
    if (!commit(node, &table, answered))
        /* A silent newcomer would tip the balance, so the dead seat must go first. */
        return dead != 0 && vacate_one_of(node, dead, answered);
    seating->swaps_owed += dead != 0 ? 1 : 0;
    return true;
}

static bool resign(struct node *node, seat_set own)
{
    seat_set answered = 0;
    return !take_census(node, &answered) || vacate_one_of(node, own, answered);
}

static void propose_changes(struct node *node)
{
    struct seating *seating = &node->seating;
    const seat_set own = seats_at(&node->table, lasting_seats(node), &node->address);
    const bool resigns =
        own != 0 && (node->departure.stage == VACATING || !node->settings.may_witness);
    const bool coordinates =
        node->coordinator == node->self && seat_count(node->electorate.changing) < CHANGES_MAX;
    if ((!resigns && !coordinates) || !node_is_due(node, seating->next_review))
        return;
    const bool is_busy = resigns ? resign(node, own) : coordinate(node);
    seating->next_review = is_busy ? 0 : node->now + node->lease / 4;
    node_wake_at(node, is_busy ? node->now + node->lease / 40 : seating->next_review);
}

/* ---- The operator's word ---- */

static struct dismissal *dismissal_at(struct list *entry)
{
    return CONTAINER_OF(entry, struct dismissal, link);
}

void seating_dismiss(struct node *node, struct dismissal *dismissal)
{
    list_append(&node->seating.dismissals, &dismissal->link);
    node->is_dirty = true;
}

void seating_note_heard(struct node *node, const struct address *address)
{
    LIST_EACH(entry, &node->seating.dismissals) {
        if (address_equal(&dismissal_at(entry)->address, address))
            dismissal_at(entry)->has_answered = true;
    }
}

static void dismiss(struct node *node, const struct address *address)
{
    struct seat_table table = node->table;
    for (seat_set seats = seats_at(&table, node_voting_seats(node), address); seats != 0;)
        table.seats[seat_take(&seats)].phase = SEAT_VACATED;

    founding_set_table(node, &table);
    for (size_t i = 0; i < node->members.count; i++) {
        struct member *member = node->members.all[i];
        if (!member->gone && address_equal(&member->address, address))
            member_declare_gone(node, member);
    }
}

static void step_dismissals(struct node *node)
{
    LIST_EACH(entry, &node->seating.dismissals) {
        struct dismissal *dismissal = dismissal_at(entry);
        if (dismissal->began_at == 0 || node->woke_at == node->now) {
            dismissal->began_at = node->now;
            dismissal->next_call = node->now;
        }
        if (!dismissal->has_answered && !node_is_due(node, dismissal->began_at + node->lease)) {
            if (node->now >= dismissal->next_call) {
                swim_greet(node, &dismissal->address, NULL);
                dismissal->next_call = node->now + node_retry_interval(node);
            }
            node_wake_at(node, dismissal->next_call);
            continue;
        }
        if (!dismissal->has_answered)
            dismiss(node, &dismissal->address);
        list_remove(entry);
        dismissal->done(dismissal, !dismissal->has_answered);
    }
}

/* Dismissals can leave no seat at all. Then the member that would be seated next seats itself. */
static void reseat(struct node *node)
{
    if (!node->table.founded || (node->self->profile.flags & MEMBER_SEATABLE) == 0)
        return;
    for (size_t i = 0; i < node->members.count; i++) {
        const struct member *member = node->members.all[i];
        if (member_is_live(member) && (member->profile.flags & MEMBER_SEATABLE) != 0 &&
            member_id(member) < member_id(node->self))
            return;
    }
    struct seat_table table = node->table;
    seats_enter(&table, &node->address);
    founding_set_table(node, &table);
}

void seating_step(struct node *node)
{
    step_dismissals(node);
    if (node_voting_seats(node) == 0)
        reseat(node);
    if (node->table.charter.diskless || !node_has_quorum(node))
        return;
    if (node->electorate.changing != 0 && node_seats_of(node, node->self) != 0)
        finish_changes(node);
    propose_changes(node);
}
