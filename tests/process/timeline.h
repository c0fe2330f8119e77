/* Who ran when, from the lines that a ticker or a stamper wrote on each device. */
#ifndef TESTS_PROCESS_TIMELINE_H
#define TESTS_PROCESS_TIMELINE_H

#include "tests/process/site.h"

enum {
    REIGNS_MAX = 1024
};

/* All the lines with one token from one device. */
struct reign {
    struct device *device;
    uint64_t token;
    uint64_t first_ns, last_ns;
    pid_t pid, parent; /* of the latest line, if a stamper wrote it */
};

struct timeline {
    size_t count;
    struct reign reigns[REIGNS_MAX]; /* in order of their beginning */
};

/* Takes in the lines written since the last call. */
const struct timeline *timeline_read(void);

/* Waits for a line from now on, in a reign after the first `count`. Returns that reign. */
struct reign timeline_await_reign(size_t count);

/* Expects that no two reigns overlap and that tokens rise. Returns the longest gap, in ms. */
uint64_t timeline_check(void);

#endif
