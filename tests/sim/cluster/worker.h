/* The actor that every simulated name runs. It reports each of its steps to the ledger. */
#ifndef SIM_CLUSTER_WORKER_H
#define SIM_CLUSTER_WORKER_H

#include "tests/sim/cluster/ledger.h"

#define WORKER_CLASS "worker"
#define RARE_CLASS "rare-worker" /* the same, but registered only on nodes that have it */

/* The tag of a message. */
enum order {
    ORDER_NOTHING,
    ORDER_SAVE,
    ORDER_FAIL,
    ORDER_RELEASE,
    ORDER_STALL, /* freeze the whole process, inside this handler */
    ORDER_TICK   /* from its own timer; the only one that carries no letter */
};

/* The start of a message. An ask gets its `id` back. */
struct letter {
    uint64_t id;
    uint64_t stall;
    uint32_t sender;
    uint32_t process;
};

covey_status worker_register(struct node *node);

/* Arguments and checkpoints: `id`, then `padding` bytes that follow from it. Discard `data`. */
covey_payload worker_blob(struct world *world, uint64_t id, size_t padding, void **data);

#endif
