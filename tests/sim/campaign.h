/* Playing a range of seeds in child processes, so that even a crash names its seed. */
#ifndef SIM_CAMPAIGN_H
#define SIM_CAMPAIGN_H

#include "tests/sim/trial.h"

enum {
    JOBS_MAX = 256
};

struct campaign {
    struct trial trial; /* with the first seed */
    uint64_t last_seed;
    unsigned jobs;
    bool keep_going; /* list every failure in a line, in place of the first one's timeline */
    bool twice;      /* play each seed twice, and require the same course of events */
};

/* Prints the outcome. True if every seed passed. */
bool campaign_run(const struct campaign *campaign);

#endif
