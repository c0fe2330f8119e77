/* Guards against bringing back what others have forgotten.
 *
 * What has ended is kept for RETENTION_TICKS, and a tick is a lease of time with a quorum. The era
 * counts those ticks for the whole cluster. A replica is stale if anything was forgotten more than
 * half the retention after it last synced: nobody listens to it, and its node drops it. */
#ifndef GOSSIP_ERA_H
#define GOSSIP_ERA_H

#include "base/wire.h"

struct node;

/* What every packet's header says. */
struct era_report {
    uint64_t current;
    uint64_t synced; /* when the replica was last known to lack nothing */
    uint64_t forgot; /* when any node last forgot anything */
};

struct era {
    struct era_report known;
    uint64_t at_last_tick;
    uint64_t synced_at; /* 0 if the replica has never been synced under a quorum */
};

void write_era_report(struct writer *writer, const struct era_report *report);
struct era_report read_era_report(struct reader *reader);

/* Takes in a packet's report. False if the sender's replica, or this node's, is stale. */
bool era_meet(struct node *node, const struct era_report *report);

/* Claims from the sender of `report` are about to be merged. */
void era_note_source(struct node *node, const struct era_report *report);

void era_tick(struct node *node, bool has_forgotten);
void era_note_synced(struct node *node);
bool era_is_stale(const struct node *node);

#endif
