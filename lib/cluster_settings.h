/* The user's cluster options, checked, with the defaults filled in. */
#ifndef LIB_CLUSTER_SETTINGS_H
#define LIB_CLUSTER_SETTINGS_H

#include "gossip/frames/keyring.h"
#include "lib/io.h"
#include "lib/net/endpoint.h"

struct cluster_settings {
    const char *name;
    struct endpoint bind;
    struct endpoint advertise; /* the bind address, if none was given */
    const char *zone;          /* of either, or "" */
    char roles[COVEY_ROLES_MAX * (COVEY_ROLE_MAX + 1)];
    uint32_t lease_ms;
};

covey_status settings_check(struct cluster_settings *settings, const covey_cluster_options *options,
                            const covey_limits *limits, struct error *error);

/* Where a node's keys come from. */
struct key_source {
    const struct heap *heap;
    struct io *io;
    char cluster_name[COVEY_NAME_MAX + 1];
    char *file; /* or NULL */
};

/* From `keys`, or if that is NULL from the file. Wipe the keyring after use. */
covey_status keys_load(struct keyring *keyring, const struct key_source *source, const char *keys,
                       struct error *error);

/* COVEY_NO_MEMORY or COVEY_IO_ERROR, for an error from the io. */
covey_status status_of_io_error(int error);

#endif
