#include "gossip/era.h"

#include "gossip/node.h"

void write_era_report(struct writer *writer, const struct era_report *report)
{
    write_varint(writer, report->current);
    write_varint(writer, report->current - report->synced);
    write_varint(writer, report->current - report->forgot);
}

struct era_report read_era_report(struct reader *reader)
{
    struct era_report report = {.current = read_bounded(reader, INT64_MAX)};
    report.synced = report.current - read_bounded(reader, report.current);
    report.forgot = report.current - read_bounded(reader, report.current);
    return report;
}

static bool has_missed(uint64_t synced, uint64_t forgot)
{
    return forgot > synced + STALE_TICKS;
}

/* By this node's own clock, nothing that it lacks can have been forgotten yet. */
static bool is_surely_fresh(const struct node *node)
{
    return node->era.synced_at != 0 &&
           node->now <= node->era.synced_at + STALE_TICKS * node_lease_span(node);
}

bool era_is_stale(const struct node *node)
{
    return has_missed(node->era.known.synced, node->era.known.forgot) && !is_surely_fresh(node);
}

void era_note_synced(struct node *node)
{
    node->era.known.synced = node->era.known.current;
    node->era.synced_at = node->now;
}

/* A node that was without a quorum must forget along with the others, or it would hand them a
 * superseded claim whose superseder they no longer accept. What it has only just learned is left
 * a lease at least. */
static void make_up_missed_ticks(struct node *node)
{
    struct era *era = &node->era;
    if (era->known.current <= era->at_last_tick + 1)
        return;
    const uint64_t missed =
        min_u64(era->known.current - era->at_last_tick - 1, RETENTION_TICKS - 2);
    era->at_last_tick = era->known.current - 1;
    members_age(node, (uint8_t)missed);
    for (uint64_t i = 0; i < missed; i++) {
        registry_tick(&node->registry);
        if (node->registry.expired != NULL)
            era->known.forgot = era->known.current;
    }
}

bool era_meet(struct node *node, const struct era_report *report)
{
    struct era_report *known = &node->era.known;
    /* The era leaps when clusters merge, or when one that restarted meets a survivor. */
    const bool is_leap = report->current > known->current + STALE_TICKS;

    known->current = max_u64(known->current, report->current);
    known->forgot = max_u64(known->forgot, report->forgot);
    if (node->registry.claim_count == 0 || (is_leap && is_surely_fresh(node))) {
        known->synced = known->current;
        node->era.at_last_tick = is_leap ? known->current : node->era.at_last_tick;
    }
    make_up_missed_ticks(node);
    return !has_missed(report->synced, known->forgot) && !era_is_stale(node);
}

/* A replica that has only ever copied from others is as old as its oldest source. */
void era_note_source(struct node *node, const struct era_report *report)
{
    if (node->era.synced_at == 0)
        node->era.known.synced = min_u64(node->era.known.synced, report->synced);
}

void era_tick(struct node *node, bool has_forgotten)
{
    struct era *era = &node->era;
    if (era->known.current == era->at_last_tick)
        era->known.current++;
    era->at_last_tick = era->known.current;
    if (has_forgotten)
        era->known.forgot = era->known.current;
    if (node_is_quorum(node, node_seats_of(node, node->self)))
        era_note_synced(node);
}
