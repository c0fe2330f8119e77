/* Stands in front of a node on loopback, passes its traffic on, records it, and can block it. */
#ifndef TESTS_NET_RELAY_H
#define TESTS_NET_RELAY_H

#include "base/address.h"
#include "tests/support/rig.h"

enum {
    RELAY_STREAMS_MAX = 64
};

struct relay {
    struct address address;
    struct address target;
    bool blocks_udp;
    bool blocks_tcp; /* connections stay up, and nothing moves */

    uint8_t recording[4096]; /* the start of what streams carried to the target */
    size_t recorded;

    uv_timer_t pump;
    int udp;
    int tcp;
    int streams[2 * RELAY_STREAMS_MAX]; /* in pairs: the accepted end, then the target's */
    size_t stream_count;
};

void relay_open(struct relay *relay, struct rig *rig, const struct address *target);
void relay_close(struct relay *relay);

/* A plain socket, connected to `to` on loopback. `type` is SOCK_STREAM or SOCK_DGRAM. */
int socket_to(const struct address *to, int type);

#endif
