/* A delta: the part of one log that another replica lacks. Its cost follows its size, not the
 * size of the log. */
#ifndef CRDT_DELTA_H
#define CRDT_DELTA_H

#include "crdt/registry.h"

struct delta_budget {
    size_t limit; /* stop before the writer holds more than this */
    bool strict;  /* even if that leaves the delta empty */
};

/* Writes the claims after `since`. Returns false if the budget cut it short. */
bool write_delta(struct writer *writer, const struct registry *registry, struct log *log,
                 uint64_t since, struct delta_budget budget);

enum delta_outcome {
    DELTA_MERGED,
    DELTA_GAP,   /* it starts beyond this copy, so nothing was merged */
    DELTA_FAILED /* malformed, as the reader then says, or out of memory or room */
};

/* Consumes the rest of the reader. */
enum delta_outcome delta_merge(struct registry *registry, struct log *log, struct reader *reader);

#endif
