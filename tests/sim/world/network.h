/* The network between the hosts: which paths are open, how they treat packets, and the DNS. */
#ifndef SIM_WORLD_NETWORK_H
#define SIM_WORLD_NETWORK_H

#include "base/address.h"

struct host;
struct world;

enum protocol {
    UDP = 1,
    TCP = 2,
    ALL_PROTOCOLS = UDP | TCP
};

struct weather {
    uint64_t latency; /* each packet takes between this and twice this */
    unsigned loss_percent;
    unsigned duplicate_percent;
    unsigned straggler_percent; /* these take up to `straggle` longer */
    uint64_t straggle;
    size_t datagram_max; /* larger ones vanish */
};

/* The one name that the DNS knows. */
struct dns {
    uint64_t delay;
    int error;
    struct address records[8];
    size_t record_count;
    unsigned lookups;
};

struct network {
    uint8_t *blocked; /* the protocols, for each ordered pair of hosts */
    bool has_cuts;
    struct weather weather;
    struct dns dns;
};

extern const struct weather fair_weather;

void network_init(struct world *world);

/* Blocks one direction. */
void network_block(struct host *from, struct host *to, enum protocol protocols);

/* These block both directions. */
void network_cut(struct host *a, struct host *b, enum protocol protocols);
void network_isolate(struct host *host, enum protocol protocols);
void network_black_out(struct world *world);

/* Cuts the hosts whose bit is set in `side` off from the rest. Host i has bit i % 64. */
void network_split(struct world *world, uint64_t side);

/* Opens every path, and takes away each host's lag. */
void network_heal(struct world *world);

/* The powered host that a packet to `to` would reach, or NULL. */
struct host *network_route(const struct host *from, const struct address *to,
                           enum protocol protocol);

/* Draws the time that one packet takes. */
uint64_t network_delay(const struct host *from, const struct host *to);

#endif
