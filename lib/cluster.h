/* Joins the directory to the transport, the seeds and the state file: all of a clustered system
 * that is not about actors. */
#ifndef LIB_CLUSTER_H
#define LIB_CLUSTER_H

#include <covey.h>

#include "lib/io.h"
#include "lib/names/directory.h"
#include "lib/net/transport.h"

struct cluster;

struct cluster_setup {
    const struct heap *heap; /* outlives the cluster */
    struct io *io;
    const covey_cluster_options *options; /* as the user gave them */
    const covey_limits *limits;           /* with defaults filled in */
    covey_logger logger;
    uint64_t system;
    struct directory_actors actors;
    struct link_handler links;
};

/* Checks the options, reads the keys and the state file, and binds. Even after a failure, a
 * *opened that is not NULL must be closed and freed in the order below. */
covey_status cluster_open(const struct cluster_setup *setup, struct cluster **opened,
                          struct error *error);

/* Just before io_close(): ends the directory's calls and drops every link, with no callback. */
void cluster_close(struct cluster *cluster);

/* Once the io has closed. */
void cluster_free(struct cluster *cluster);

/* Steps the directory, the transport and the seeds. Returns when to call it next. */
uint64_t cluster_step(struct cluster *cluster, uint64_t now);

struct directory *cluster_directory(const struct cluster *cluster);
struct transport *cluster_transport(const struct cluster *cluster);
const struct address *cluster_address(const struct cluster *cluster);

/* As in covey.h. The reports add the transport's findings to the directory's. */
covey_status cluster_set_keys(struct cluster *cluster, const char *keys, struct error *error);
covey_status cluster_down(struct cluster *cluster, const char *address,
                          const struct directory_call *call, struct error *error);
void cluster_health(const struct cluster *cluster, covey_health *health);
void cluster_each_metric(const struct cluster *cluster, void (*visit)(const covey_metric *, void *),
                         void *context);

#endif
