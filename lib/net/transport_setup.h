/* The transport as its owner sees it. transport.h is for its users. */
#ifndef LIB_NET_TRANSPORT_SETUP_H
#define LIB_NET_TRANSPORT_SETUP_H

#include <covey.h>

#include "gossip/frames/keyring.h"
#include "lib/io.h"
#include "lib/net/transport.h"

struct packet_handler {
    /* `from` is the sender's advertised address. False if the packet is malformed. */
    bool (*received)(void *context, const struct address *from, struct bytes packet);

    /* The node at `dialled` advertises `actual`, which may be the same. */
    void (*identified)(void *context, const struct address *dialled, const struct address *actual);
    void *context;
};

struct transport_options {
    const struct heap *heap; /* outlives the transport */
    struct io *io;
    covey_logger logger;
    struct address bind;
    const char *zone;
    struct address advertise; /* port 0 means the bound port */
    uint64_t system;
    uint64_t lease;
    uint32_t max_members;
    uint32_t message_bytes;
    uint32_t link_bytes;
    struct packet_handler packets;
    struct link_handler links;
};

/* Binds, and returns 0 or a libuv error. Even after a failure, a *opened that is not NULL must
 * be closed and freed. */
int transport_open(const struct transport_options *options, const struct keyring *keyring,
                   struct transport **opened);

/* Just before io_close(). No callback follows. */
void transport_close(struct transport *transport);

/* Once the io has closed. */
void transport_free(struct transport *transport);

/* Returns when to call it next. Cheap when nothing is due. */
uint64_t transport_step(struct transport *transport, uint64_t now);

const struct address *transport_address(const struct transport *transport);

/* Asks who is at `to`. The answer comes through `identified`. */
void transport_identify(struct transport *transport, const struct address *to);

/* Every timeout scales with the lease. */
void transport_set_lease(struct transport *transport, uint64_t lease);

/* Links to peers that hold none of these keys end. */
void transport_set_keys(struct transport *transport, const struct keyring *keyring);

/* Adds to health->problems. */
void transport_health(const struct transport *transport, covey_health *health);
void transport_each_metric(const struct transport *transport,
                           void (*visit)(const covey_metric *, void *), void *context);

#endif
