#include "gossip/rounds.h"

#include "gossip/node.h"
#include "gossip/packet_size.h"
#include "gossip/round_format.h"

/* What is left of a datagram for a delta, once the round itself is in. */
enum {
    SMALL_DELTA_LIMIT = PACKET_DATAGRAM_MAX - 128
};

static void forget_seat(struct rounds *rounds, size_t seat)
{
    rounds->held.asked_at[seat] = 0;
    rounds->held.whole[seat] = 0;
    rounds->pending.asked_at[seat] = 0;
    rounds->pending.whole[seat] = 0;
    rounds->read_through[seat] = 0;
    rounds->exchanges[seat] = (struct exchange){0};
}

void rounds_reset(struct node *node)
{
    struct rounds *rounds = &node->rounds;
    for (size_t seat = 0; seat < SEATS_MAX; seat++)
        forget_seat(rounds, seat);
    rounds->born_at = node->now;
    rounds->quorum_from = 0;
    rounds->succeeded_at = 0;
    rounds_canvass(node);
}

void rounds_table_changed(struct node *node, const struct seat_table *previous)
{
    struct rounds *rounds = &node->rounds;
    const struct seat *seats = node->table.seats;
    for (size_t i = 0; i < SEATS_MAX; i++) {
        if (previous->founding != node->table.founding ||
            !address_equal(&previous->seats[i].address, &seats[i].address) ||
            previous->seats[i].serial != seats[i].serial)
            forget_seat(rounds, i);
    }
    size_t sorted = 0;
    for (seat_set seated = node->electorate.seated; seated != 0; sorted++) {
        const size_t seat = seat_take(&seated);
        size_t at = sorted;
        for (; at > 0 && seat_is_older(&seats[seat], &seats[rounds->by_age[at - 1]]); at--)
            rounds->by_age[at] = rounds->by_age[at - 1];
        rounds->by_age[at] = (uint8_t)seat;
    }
    rounds->keeping_table = 0;
    rounds->has_answers = true;
    rounds_canvass(node);
}

void rounds_canvass(struct node *node)
{
    node->rounds.next_renewal = 0;
    node->rounds.wide_until = node->now + 1;
    node->is_dirty = true;
}

seat_set rounds_answered_since(const struct vouchers *vouchers, uint64_t since)
{
    seat_set set = 0;
    for (size_t seat = 0; seat < SEATS_MAX; seat++) {
        if (vouchers->asked_at[seat] >= max_u64(since, 1))
            set |= seat_bit(seat);
    }
    return set;
}

/* Each member starts at a different seat, so that the load is even. */
seat_set rounds_preferred_by(const struct node *node, const struct member *member)
{
    const size_t count = seat_count(node->electorate.seated);
    if (count == 0 || node->electorate.changing != 0)
        return node_voting_seats(node);
    const seat_set own = node_seats_of(node, member);
    size_t start = (size_t)(mix_u64(member_id(member)) % count);
    for (size_t i = 0; i < count && own != 0; i++) {
        if ((own & seat_bit(node->rounds.by_age[i])) != 0)
            start = i;
    }
    seat_set preferred = 0;
    for (size_t i = 0; i <= count / 2; i++)
        preferred |= seat_bit(node->rounds.by_age[(start + i) % count]);
    return preferred;
}

bool rounds_are_steady(const struct node *node)
{
    const struct rounds *rounds = &node->rounds;
    return rounds->succeeded_at != 0 && node->now <= rounds->succeeded_at + node->lease / 2 &&
           node->now >= rounds->steady_since + node->lease;
}

uint64_t rounds_durable_seq(const struct node *node, seat_set among)
{
    const seat_set recent =
        rounds_answered_since(&node->rounds.held, node_oldest_valid_round(node));
    return node_quorum_value(node, among & recent, node->rounds.held.whole);
}

bool rounds_count(struct node *node)
{
    struct rounds *rounds = &node->rounds;
    const bool had_answers = rounds->has_answers;
    rounds->has_answers = false;
    if (!had_answers)
        return false;
    const uint64_t from =
        min_u64(node_quorum_value(node, node_voting_seats(node), rounds->held.asked_at), node->now);
    if (from <= rounds->quorum_from || from < node_oldest_valid_round(node))
        return true;
    if (rounds->succeeded_at == 0 || node->now > rounds->succeeded_at + node->lease / 2)
        rounds->steady_since = node->now;
    const bool was_cut_off =
        node->now >= max_u64(rounds->succeeded_at, rounds->born_at) + node->lease;
    rounds->quorum_from = from;
    rounds->succeeded_at = node->now;
    if (was_cut_off)
        rounds_canvass(node);
    if (!node->table.founded) {
        struct seat_table founded = node->table;
        founded.founded = true;
        founding_set_table(node, &founded);
    }
    return true;
}

/* ---- Sending ---- */

/* The nonce is the round's start, disguised so that it is void under any other identity. Starts
 * never repeat, which puts answers in order. */
static uint64_t next_start(struct node *node)
{
    node->rounds.last_asked_at = max_u64(node->now, node->rounds.last_asked_at + 1);
    return node->rounds.last_asked_at;
}

static uint64_t nonce_mask(const struct node *node)
{
    return mix_u64(member_id(node->self));
}

static size_t begin_round(struct node *node, uint64_t start, unsigned flags)
{
    const struct rounds *rounds = &node->rounds;
    if (node->now >= max_u64(rounds->succeeded_at, rounds->born_at) + node->lease)
        flags |= ROUND_CUT_OFF;
    const size_t mark = section_begin(&node->packet, SECTION_ROUND);
    write_u64(&node->packet, start ^ nonce_mask(node));
    write_u8(&node->packet, (uint8_t)flags);
    return mark;
}

static const struct member *member_on_seat(const struct node *node, size_t seat)
{
    const struct member *member = members_find(node, node->seat_members[seat]);
    return member != NULL && !member->gone ? member : NULL;
}

static void send_renewal(struct node *node, seat_set to)
{
    const uint64_t start = next_start(node);
    while (to != 0) {
        const size_t seat = seat_take(&to);
        struct writer *writer = packet_begin(node, member_on_seat(node, seat));
        const size_t mark = begin_round(node, start, 0);
        write_inquiries(writer, node);
        section_end(writer, mark);
        packet_send(node, &node->table.seats[seat].address);
    }
}

static void step_renewal(struct node *node)
{
    struct rounds *rounds = &node->rounds;
    const seat_set voting = node_voting_seats(node);
    const seat_set answered = rounds_answered_since(&rounds->held, rounds->renewal_at);
    if (node_is_due(node, rounds->next_renewal)) {
        const seat_set preferred = rounds_preferred_by(node, node->self);
        const bool is_wide = node->now < rounds->wide_until || node->eviction.count > 0 ||
                             (preferred & ~answered) != 0 || !node_has_quorum(node);
        send_renewal(node, is_wide ? voting : preferred);
        rounds->renewal_at = rounds->last_asked_at;
        rounds->next_renewal = node->now + node->lease / 4;
    } else if (min_u64(rounds->quorum_from, node->tenures.oldest_lease) >= rounds->renewal_at ||
               !node_is_due(node, rounds->retry_at)) {
        return;
    } else {
        send_renewal(node, voting & ~answered);
    }
    rounds->retry_at = node->now + node_retry_interval(node);
    node_wake_at(node, rounds->retry_at);
}

/* Rises with anything that a witness should be told. */
static uint64_t news_count(const struct node *node)
{
    return node->self->log.position + node->self->profile.version + node->reads.last_number;
}

/* A claim that replaces a gone owner's brings the word of that with it. Otherwise a witness could
 * back the new claim and still acknowledge the old owner's writes. */
static void add_cited_members(struct node *node)
{
    for (size_t i = 0; node->tenures.cites_members && i < node->members.count; i++) {
        if (node->members.all[i]->is_cited)
            packet_add_member(node, node->members.all[i]);
    }
}

static void send_full_round(struct node *node, size_t seat)
{
    struct exchange *exchange = &node->rounds.exchanges[seat];
    const bool is_own = address_equal(&node->table.seats[seat].address, &node->address);
    struct writer *writer = packet_begin(node, member_on_seat(node, seat));
    add_cited_members(node);
    /* After a silence, try what fits a datagram: the stream may be what is broken. */
    const size_t limit = exchange->is_silent ? SMALL_DELTA_LIMIT : node->settings.chunk_bytes;
    if (!is_own && exchange->position < node->self->log.position)
        packet_add_delta(node, node->self, exchange->position, limit, exchange->is_silent);
    else if (!is_own)
        packet_add_member(node, node->self);

    exchange->sent_at = next_start(node);
    exchange->sent_news = news_count(node);
    const uint64_t read_through = node->rounds.read_through[seat];
    const bool wants_rotation = node->reads.last_rotation > read_through && !is_own;
    const size_t mark = begin_round(node, exchange->sent_at,
                                    ROUND_FULL | (wants_rotation ? ROUND_WANTS_ROTATION : 0U));
    write_varint(writer, 0); /* no inquiries */
    write_reads(writer, node, read_through, limit);
    if (wants_rotation)
        write_u64(writer, roles_rotations_digest(node));
    section_end(writer, mark);
    exchange->next_at =
        node->now +
        (writer->size > PACKET_DATAGRAM_MAX ? node->lease / 4 : node_retry_interval(node));
    packet_send(node, &node->table.seats[seat].address);
}

static bool is_behind(const struct node *node, size_t seat)
{
    const struct rounds *rounds = &node->rounds;
    const struct exchange *exchange = &rounds->exchanges[seat];
    if (rounds->pending.whole[seat] < node->self->log.position && node->tenures.waiting_count > 0)
        return true;
    if (exchange->position < node->self->log.position ||
        exchange->version < node->self->profile.version ||
        reads_await(node, rounds->read_through[seat]))
        return true;
    return node->tenures.waiting_count > 0 &&
           (exchange->has_refused || node->now > rounds->pending.asked_at[seat] + node->lease / 4);
}

static void step_exchange(struct node *node, size_t seat)
{
    struct exchange *exchange = &node->rounds.exchanges[seat];
    if (exchange->sent_at != 0) {
        if (!node_is_due(node, exchange->next_at))
            return;
        exchange->sent_at = 0;
        exchange->is_silent = true;
    }
    const bool has_news = exchange->sent_news != news_count(node);
    if (!(exchange->has_refused || is_behind(node, seat)) ||
        (!has_news && !node_is_due(node, exchange->next_at)))
        return;
    send_full_round(node, seat);
    /* A seat that has long said nothing is tried no more often than by renewals. */
    if (exchange->is_silent && node->now > exchange->heard_at + node->lease)
        exchange->next_at = node->now + node->lease / 4;
    node_wake_at(node, exchange->next_at);
}

void rounds_send(struct node *node)
{
    step_renewal(node);
    for (seat_set voting = node_voting_seats(node); voting != 0;)
        step_exchange(node, seat_take(&voting));
}

/* ---- Answers ---- */

struct answer {
    uint64_t asked_at;
    uint8_t flags;
    uint64_t position;
    uint64_t whole;
    uint64_t version;
    uint64_t silent;
    uint64_t read_through;
    uint64_t stamp_floor;
    struct bytes refused;
};

static struct answer read_answer(const struct node *node, struct reader *body)
{
    struct answer answer = {.asked_at = read_u64(body) ^ nonce_mask(node)};
    answer.flags = read_u8(body);
    answer.position = read_varint(body);
    answer.whole = answer.position - read_bounded(body, answer.position);
    answer.version = read_varint(body);
    answer.silent = read_varint(body);
    if ((answer.flags & ANSWER_FULL) != 0) {
        answer.read_through = read_varint(body);
        answer.stamp_floor = read_u64(body);
    }
    const uint64_t refusals = read_bounded(body, body->left / REFUSAL_SIZE);
    answer.refused = read_raw(body, (size_t)refusals * REFUSAL_SIZE);
    if (answer.stamp_floor > STAMP_MAX)
        reader_fail(body);
    return answer;
}

/* Asking again is quick at first, since a rival usually withdraws within a round trip. */
static void end_exchange(struct node *node, struct exchange *exchange, bool made_progress)
{
    const uint64_t doubled = max_u64(exchange->pause * 2, node->lease / 2000);
    exchange->pause = made_progress ? 0 : min_u64(doubled, node_retry_interval(node));
    exchange->next_at = node->now + exchange->pause;
    exchange->sent_at = 0;
    exchange->is_silent = false;
}

static void take_answer(struct node *node, size_t seat, const struct answer *answer)
{
    struct rounds *rounds = &node->rounds;
    struct exchange *exchange = &rounds->exchanges[seat];
    const bool for_held = answer->asked_at > rounds->held.asked_at[seat];
    const bool for_pending =
        (answer->flags & ANSWER_FULL) != 0 && answer->asked_at > rounds->pending.asked_at[seat];
    const bool made_progress =
        answer->position > exchange->position || answer->read_through > rounds->read_through[seat];
    if (answer->asked_at == exchange->sent_at)
        end_exchange(node, exchange, made_progress && answer->refused.size == 0);
    if (for_held) {
        rounds->held.asked_at[seat] = answer->asked_at;
        rounds->held.whole[seat] = answer->whole;
    }
    if (for_pending) {
        rounds->pending.asked_at[seat] = answer->asked_at;
        rounds->pending.whole[seat] = answer->whole;
        rounds->read_through[seat] = max_u64(rounds->read_through[seat], answer->read_through);
    }
    if (for_held || made_progress) {
        exchange->position = answer->position;
        exchange->version = answer->version;
    }
    if (for_pending || (for_held && answer->refused.size > 0))
        exchange->has_refused = answer->refused.size > 0;
    tenures_note_refusals(node, seat, answer->refused, for_held, for_pending);
}

void rounds_on_answer(struct node *node, const struct inbound *inbound, struct reader *body)
{
    struct rounds *rounds = &node->rounds;
    const struct answer answer = read_answer(node, body);
    const seat_set seats = node_seats_of(node, inbound->sender);
    /* An answer counts only if the rivals that came with it were merged. */
    if (body->failed || inbound->is_incomplete || answer.asked_at < rounds->born_at ||
        answer.asked_at > rounds->last_asked_at || answer.position > node->self->log.position ||
        answer.read_through > node->reads.last_number)
        return;
    for (seat_set each = seats; each != 0;)
        take_answer(node, seat_take(&each), &answer);
    if ((answer.flags & ANSWER_KEEPS_TABLE) != 0 && inbound->has_same_table)
        rounds->keeping_table |= seats;
    rounds->stamp_floor = max_u64(rounds->stamp_floor, answer.stamp_floor);
    clock_observe(&node->clock, node->now, answer.stamp_floor);
    eviction_note_reports(node, seats, answer.asked_at, answer.silent);
    rounds->has_answers = true;
    sync_read_summary(node, inbound->sender, body);
}

void rounds_note_heard(struct node *node, const struct member *sender)
{
    for (seat_set seats = node_seats_of(node, sender); seats != 0 && !sender->gone;) {
        const size_t seat = seat_take(&seats);
        node->rounds.exchanges[seat].heard_at = node->now;
        node->seat_members[seat] = member_id(sender);
    }
    seating_note_heard(node, &sender->address);
}
