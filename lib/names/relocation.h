/* Relocation. Every node keeps the list of orphans, so any can take over as coordinator. The
 * coordinator assigns each to a survivor, again until it is replaced; the survivor makes an
 * ordinary claim. Assignments are only hints: two for one orphan cost nothing but time. */
#ifndef LIB_NAMES_RELOCATION_H
#define LIB_NAMES_RELOCATION_H

#include "gossip/packet.h"

struct directory;

struct relocation {
    struct table orphans;
    struct list unassigned; /* singletons first */
    struct list deferred;   /* backing off, or without a candidate */
    struct list unsent;
    struct list assigned;
    size_t assigned_count; /* unsent ones included */
    struct table takeovers;
    uint64_t next_review;
    uint64_t view_number;
    bool needs_rescan; /* an orphan could not be noted, or the replica was dropped */
};

bool relocation_init(struct directory *directory);
void relocation_free(struct directory *directory);
void relocation_step(struct directory *directory);

void relocation_name_changed(struct directory *directory, struct name_id id,
                             const struct claim *head);
void relocation_on_assignment(struct directory *directory, struct reader *body);

#endif
