/* A random schedule: a cluster, a workload and a stream of faults, all drawn from the seed. */
#ifndef SIM_RANDOM_SCHEDULE_H
#define SIM_RANDOM_SCHEDULE_H

#include "tests/sim/cluster/sim.h"

#define SCARCE_ROLE "gpu"

enum {
    FOUNDERS_MAX = 5
};

enum fault {
    FAULT_HEAL,
    FAULT_SPLIT,
    FAULT_ISOLATE,
    FAULT_CUT,
    FAULT_ONE_WAY,
    FAULT_ONE_PROTOCOL,
    FAULT_BLACKOUT,
    FAULT_LAG,
    FAULT_WEATHER,
    FAULT_RESET,
    FAULT_PAUSE,
    FAULT_STALL,
    FAULT_CLOCK_STEP,
    FAULT_CRASH,
    FAULT_POWER_CUT,
    FAULT_WIPE,
    FAULT_BAD_DISK,
    FAULT_NO_MEMORY,
    FAULT_JOIN,
    FAULT_LEAVE,
    FAULT_AMBUSH,
    FAULT_COUNT
};

enum deed {
    DEED_SPAWN,
    DEED_RACE,
    DEED_SINGLETON,
    DEED_STOP,
    DEED_RESOLVE,
    DEED_MAIL,
    DEED_ASK,
    DEED_SAVE,
    DEED_FAIL,
    DEED_RELEASE,
    DEED_COUNT
};

struct schedule {
    struct sim *sim;
    size_t founders;
    struct name *names[6];
    size_t name_count;

    /* The relative odds of each. */
    uint8_t faults[FAULT_COUNT];
    uint8_t deeds[DEED_COUNT];

    /* Restarts wait until the node can sync, so that no loss has an excuse. */
    bool careful;

    uint64_t fault_gap; /* the longest time between two faults */
    uint64_t deed_gap;
    struct alarm next_fault;
    struct alarm next_deed;
    bool is_running;

    unsigned ambush_moments; /* a bit for each moment that may spring the ambush */
    enum moment ambush;
    bool ambush_is_set;
};

struct family {
    const char *name;
    uint8_t odds;
    void (*play)(struct schedule *schedule, size_t nodes);
};

/* Draws a family of schedules and plays one of them. `nodes` may be 0, to draw that too. */
void schedule_play(struct sim *sim, size_t nodes);

/* ---- The parts that families are made of ---- */

/* An index, drawn by `odds`; `count` if they are all 0. */
size_t schedule_draw(struct schedule *schedule, const uint8_t *odds, size_t count);
struct name *schedule_pick_name(struct schedule *schedule);

/* A schedule that lacks some kinds of step digs deeper into the rest. The first kind is kept. */
void schedule_thin_out(struct world *world, uint8_t *odds, size_t count);

size_t schedule_draw_founders(struct schedule *schedule, size_t nodes);
void schedule_draw_nodes(struct schedule *schedule, size_t count, size_t founders);

/* Starts the first `count` nodes. It mostly waits for them to form a cluster, but sometimes lets
 * the faults hit the founding. */
void schedule_boot(struct schedule *schedule, size_t count);

/* Start and end the faults and the workload; schedule_run() does both, some leases apart. */
void schedule_begin(struct schedule *schedule);
void schedule_halt(struct schedule *schedule);
void schedule_run(struct schedule *schedule);

/* Repairs everything, and requires a converged cluster that works. */
void schedule_conclude(struct schedule *schedule);

const struct family *families_draw(struct schedule *schedule);
void faults_begin(struct schedule *schedule);
void workload_begin(struct schedule *schedule);

#endif
