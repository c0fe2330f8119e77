/* The public calls that the simulated application makes. Each is entered in the ledger, and its
 * outcome is checked. A record lasts as long as the world. */
#ifndef SIM_CLUSTER_CALLS_H
#define SIM_CLUSTER_CALLS_H

#include "tests/sim/cluster/sim.h"
#include "tests/sim/cluster/worker.h"

struct call {
    struct list link;
    const struct call_kind *kind;
    struct node *node;
    struct name *name;
    struct life *life; /* that a spawn asks for, or that ran when any other call began */
    uint64_t id;
    uint64_t began_at;
    uint64_t ended_at;
    uint64_t promised_at; /* of the name, when the call began */
    bool has_ended;
    covey_status status;
};

/* `traits` may be NULL. With traits->singleton, these call covey_spawn_singleton(). */
struct call *call_spawn(struct node *node, struct name *name, const struct traits *traits);
struct call *call_spawn_on(struct node *node, struct name *name, const struct traits *traits,
                           covey_strategy strategy);

struct call *call_stop(struct node *node, struct name *name);
struct call *call_resolve(struct node *node, struct name *name);
struct call *call_ask(struct node *node, struct name *name, enum order order);
struct call *call_down(struct node *node, const char *address);

covey_status call_tell(struct node *node, struct name *name, enum order order);
covey_status call_tell_bulk(struct node *node, struct name *name, size_t size);
covey_status call_tell_to_stall(struct node *node, struct name *name, uint64_t duration);

/* Runs the world until the call has ended. */
covey_status call_await(struct call *call);

/* The node is about to crash. */
void calls_abandon(struct node *node);

#endif
