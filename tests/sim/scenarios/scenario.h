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
extern const struct scenario failover_scenarios[];
extern const struct scenario partition_scenarios[];
extern const struct scenario witness_scenarios[];
extern const struct scenario option_scenarios[];
extern const struct scenario link_scenarios[];
extern const struct scenario scale_scenarios[];

/* ---- Steps that scripts share ---- */

#define SETTLING_TIME (15 * LEASE)

extern const struct traits as_singleton;

/* Starts each node that is down, and waits for the cluster to converge. */
void script_start_all(struct sim *sim);

/* A converged cluster of `count` founders. */
void script_form(struct sim *sim, size_t count);

/* Heals the network, starts what is down, and requires a converged cluster that works. */
void script_recover(struct sim *sim);

/* Spawns on `node`, and waits until the actor runs. */
struct name *script_spawn(struct node *node, const char *text, const struct traits *traits);

/* Spawns PREFIX0 and so on, many at a time, and returns the names. */
struct name **script_spawn_many(struct node *node, const char *prefix, size_t count,
                                const struct traits *traits);

/* The node of the latest instance, or NULL. */
struct node *script_home(const struct name *name);
bool script_runs_on(const struct name *name, const struct node *node);

/* By age, as the first node that is ready sees it; 0 is the oldest. */
struct node *script_member(struct sim *sim, size_t seniority);

/* Whether every node that is up counts exactly `count` witnesses. */
bool script_has_witnesses(const struct sim *sim, size_t count);

/* Has the actor save a checkpoint, and waits for the acknowledgement. */
void script_save(struct name *name);

#endif
