/* A bare transport on loopback, on a rig's loop, that writes down what happens to it. */
#ifndef TESTS_NET_STATION_H
#define TESTS_NET_STATION_H

#include "lib/net/transport_setup.h"
#include "tests/support/rig.h"

enum {
    STATION_LEASE_MS = 1000,
    STATION_LINK_BYTES = 256 * 1024,
    STATION_MESSAGE_BYTES = 4 * 1024 * 1024
};

struct station {
    struct rig *rig;
    struct counting_heap counter;
    struct heap heap;
    struct io *io;
    struct transport *transport;
    struct address address;
    uint16_t advertised_port; /* set it before a start; 0 for the bound one */
    uint64_t system;

    struct link *link; /* the latest to open, until it closes */
    const char *cause; /* of the latest closing */
    unsigned opened;
    unsigned closed;
    unsigned drained;
    unsigned records; /* each must be the next that station_send() makes */
    unsigned sent;
    unsigned packets;
    size_t packet_size;
    struct address packet_from;
};

/* Start it zeroed. A restart keeps its ports. */
void station_start(struct station *station, struct rig *rig, const char *keys);

/* Also checks that nothing leaked. */
void station_stop(struct station *station);

/* Dials, and waits until both ends are open. */
void station_connect(struct station *from, const struct address *address, struct station *to);

bool station_send(struct station *station, size_t size);
void station_send_packet(struct station *station, const struct address *to, size_t size);
void station_set_keys(struct station *station, const char *keys);

uint64_t station_metric(const struct station *station, const char *name);
uint64_t node_metric(const struct rig_node *node, const char *name);

/* Whether its problems mention `words`. */
bool station_says(const struct station *station, const char *words);
bool node_says(const struct rig_node *node, const char *words);

#endif
