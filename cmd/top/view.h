/* One screen of `covey top`. */
#ifndef CMD_TOP_VIEW_H
#define CMD_TOP_VIEW_H

#include "cmd/common/text.h"

struct sample {
    json_t *status, *members, *singletons, *metrics;
    uint64_t taken_ms;
};

struct view {
    struct sample now, before; /* rates are taken between the two */
    json_t *events;            /* oldest first */
    const char *trouble;       /* why `now` is out of date, or NULL */
    uint64_t next_search_ms;   /* for singletons */
    const struct palette *palette;
    int columns, rows;
};

/* Writes lines that fit the rows, though not yet the columns. */
void view_print(FILE *out, const struct view *view);

#endif
