/* A tenure is this node's hold on one name: from the first claim, through every instance that is
 * built under it, until the name is stopped, released or lost.
 *
 * These are the calls of whoever runs the instance. They only take note; the node acts on its next
 * step, so they are safe inside its callbacks. */
#ifndef GOSSIP_TENURE_H
#define GOSSIP_TENURE_H

#include <stdbool.h>

#include "base/util.h"

struct tenure;

enum halt_reason {
    HALT_STOPPED,    /* somebody asked */
    HALT_LEAVING,    /* the name will move; the lease holds, so the instance may still save */
    HALT_LEASE_LOST, /* a singleton without a quorum; it is built again if the quorum returns */
    HALT_EVICTED,    /* the name may already run elsewhere */
    HALT_CONFLICT    /* another claim won */
};

/* What becomes of the name when an instance ends of its own accord. A halt overrides it, except
 * that FATE_STOP always holds. */
enum tenure_fate {
    FATE_REBUILD, /* build again here, under a fresh token */
    FATE_RELEASE, /* let another member try */
    FATE_STOP     /* free the name */
};

/* One pointer for the runner's use; NULL at first. */
void tenure_set_user(struct tenure *tenure, void *user);
void *tenure_user(const struct tenure *tenure);

void tenure_built(struct tenure *tenure);

/* In place of tenure_built() and tenure_halted(). `code` and `message` reach the spawn's caller,
 * and the name is freed. If this was a relocation or a rebuild, the name is released instead; a
 * non-relocatable one is freed. */
void tenure_build_failed(struct tenure *tenure, uint8_t code, const char *message);

/* The instance is gone, post_stop included. After a halt, pass FATE_REBUILD unless the instance
 * had asked to stop. */
void tenure_halted(struct tenure *tenure, enum tenure_fate fate);

/* No handler may start at or after this time. It changes only inside the node's steps. */
uint64_t tenure_serve_until(const struct tenure *tenure);

/* No other instance can start before this time, which is somewhat later. */
uint64_t tenure_lease_end(const struct tenure *tenure);

/* Replaces the checkpoint. Returns a rising serial number, or 0 if memory ran out. The caller
 * checks the lease and the size. */
uint64_t tenure_save(struct tenure *tenure, struct bytes checkpoint);

#endif
