/* Scripted schedules. The ledger checks the promises throughout; a script adds its own demands. */
#ifndef SIM_SCENARIOS_SCENARIO_H
#define SIM_SCENARIOS_SCENARIO_H

#include "tests/sim/cluster/calls.h"
#include "tests/sim/cluster/settle.h"

struct scenario {
    const char *name;
    void (*play)(struct sim *sim);
    unsigned seeds; /* how many to play by default */
};

/* An entry in a table of scenarios. CMake makes a test of each line that starts with this. */
#define SCENARIO(function, seeds)                                                                  \
    {                                                                                              \
#function, function, seeds                                                                 \
    }

/* NULL past the last. */
const struct scenario *scenario_at(size_t index);

/* Each ends with an empty entry. */
extern const struct scenario founding_scenarios[];

#endif
