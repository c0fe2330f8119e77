/* Channels wired to each other through a queue that the test controls. */
#ifndef TESTS_NET_MESH_H
#define TESTS_NET_MESH_H

#include "gossip/frames/channels.h"
#include "gossip/packet_size.h"
#include "tests/support/counting_heap.h"

enum {
    MESH_NODES = 4,
    MESH_LOG_MAX = 32768,
    MESH_NUMBERS = 4096
};

#define MESH_LEASE (2 * SECOND)

struct datagram {
    struct address source;
    struct address to;
    size_t size;
    uint8_t data[128];
};

struct mesh_node {
    struct channels *channels;
    struct keyring keyring;
    struct address address;
    struct address source; /* what its datagrams seem to come from; it listens there too */
    struct address last_from;
    struct address last_actual;
    unsigned deliveries;
    unsigned silences;
    unsigned verdicts[FRAME_VERDICTS];
};

struct mesh {
    struct counting_heap counter;
    struct heap heap;
    uint64_t now;
    uint64_t lease;
    size_t max_channels;
    uint32_t starts;
    struct mesh_node nodes[MESH_NODES];
    struct datagram log[MESH_LOG_MAX]; /* all that was ever sent */
    size_t sent;
    size_t carried;
    uint8_t times_delivered[MESH_NUMBERS];
};

extern struct mesh mesh;

/* Starts every node with KEY_A. */
void mesh_open(void);
void mesh_close(void);
void mesh_restart(struct mesh_node *node);
void mesh_set_keys(struct mesh_node *node, struct keyring keyring);

/* The packet is the number. */
bool mesh_send(struct mesh_node *from, const struct address *to, uint32_t number);

enum frame_verdict mesh_hand(struct mesh_node *node, const struct datagram *datagram);

/* Hands a datagram to whichever node is at its destination. */
void mesh_route(const struct datagram *datagram);

/* Routes datagrams, in order, until none is left. */
void mesh_carry(void);

/* Sends, carries, and returns whether the packet arrived. */
bool mesh_reaches(struct mesh_node *from, const struct address *to, uint32_t number);

void mesh_wait(uint64_t duration);

#endif
