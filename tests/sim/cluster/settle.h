/* What must hold once the faults are over. */
#ifndef SIM_CLUSTER_SETTLE_H
#define SIM_CLUSTER_SETTLE_H

#include "tests/sim/cluster/sim.h"

/* Ends every fault of the network and the disks, and starts every node that is down. */
void settle_repair(struct sim *sim);

/* Waits until every call has ended, the nodes that are up agree on members, coordinator, witnesses
 * and names, and each name that the cluster promised to keep has exactly one running instance. */
void settle_converge(struct sim *sim, uint64_t limit);

/* Shows that a converged cluster works: each actor answers, and each free name can be won. */
void settle_exercise(struct sim *sim);

/* Requires the actor to answer. */
void settle_ask(struct node *caller, struct name *name);

/* Has `racers` nodes spawn a free name at once, and requires exactly one winner. */
void settle_race(struct sim *sim, struct name *name, size_t racers);

#endif
