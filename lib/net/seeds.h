/* Turns the seeds that the user gave (addresses, DNS names, a callback) into the advertised
 * addresses of nodes, and keeps them current while the node lacks contact. It never blocks. */
#ifndef LIB_NET_SEEDS_H
#define LIB_NET_SEEDS_H

#include "lib/error.h"
#include "lib/io.h"

struct seeds;

struct seed_hooks {
    /* `complete` once every seed has an address. Only inside seeds_step(). */
    void (*changed)(void *context, const struct address *addresses, size_t count, bool complete);
    bool (*lacks_contact)(void *context);

    /* Ask again who is at this alias, and call seeds_identified(). */
    void (*identify)(void *context, const struct address *alias);
    void *context;
};

struct seed_options {
    const struct heap *heap;
    struct io *io;
    covey_logger logger;
    const uint64_t *lease; /* borrowed */
    struct seed_hooks hooks;
    const char *list; /* may be NULL */
    covey_seed_source *source;
    void *source_context;
    bool is_ipv6;    /* the family of this node's advertised address */
    bool dual_stack; /* its sockets reach the other family too */
    bool has_zone;
};

/* Checks the list. Even after a failure, a *opened that is not NULL must be freed. */
covey_status seeds_open(const struct seed_options *options, struct seeds **opened,
                        struct error *error);

/* Once the io has closed. */
void seeds_free(struct seeds *seeds);

uint64_t seeds_step(struct seeds *seeds, uint64_t now);

/* The node at `dialled` advertises `actual`. Founders must agree on each other's addresses, so a
 * seed that is an alias is replaced by the real thing. `self` is this node's. */
void seeds_identified(struct seeds *seeds, const struct address *self,
                      const struct address *dialled, const struct address *actual);

void seeds_health(const struct seeds *seeds, covey_health *health);

#endif
