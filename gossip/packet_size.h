/* How large the protocol's packets get, before they are sealed. */
#ifndef GOSSIP_PACKET_SIZE_H
#define GOSSIP_PACKET_SIZE_H

enum {
    DATAGRAM_MAX = 1100,    /* sealed; crosses tunnels without fragmenting */
    DATAGRAM_OVERHEAD = 49, /* room for the seal */
    PACKET_DATAGRAM_MAX = DATAGRAM_MAX - DATAGRAM_OVERHEAD,
    PACKET_MAX = 64 * 1024 * 1024
};

#endif
