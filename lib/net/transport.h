/* Authenticated, encrypted, replay-proof delivery between nodes, in two lanes that never wait for
 * each other: packets for the protocol, and links for actors' mail.
 *
 * Peers are known by their advertised addresses. No callback runs inside a call, other than inside
 * transport_step(). */
#ifndef LIB_NET_TRANSPORT_H
#define LIB_NET_TRANSPORT_H

#include "base/address.h"

struct transport;
struct link;

/* ---- Packets: unreliable and unordered, delivered at most once ---- */

/* A packet of up to PACKET_DATAGRAM_MAX bytes (gossip/packet_size.h) goes over UDP. A larger one,
 * up to PACKET_MAX, goes over a stream that carries no mail; it is dropped if that stream is far
 * behind. The first packets to a peer are held while the two shake hands. */
void transport_send_packet(struct transport *transport, const struct address *to,
                           struct bytes packet);

/* ---- Links: ordered records, each delivered whole ---- */

struct link_handler {
    /* The handshake is done, on a link that this node dialled or that a peer did. */
    void (*opened)(void *context, struct link *link);

    /* `record` is aligned to 8 bytes. */
    void (*received)(void *context, struct link *link, struct bytes record);

    /* link_has_room() is true again. */
    void (*drained)(void *context, struct link *link);

    /* The link failed, could not be opened, or was closed by the peer. It is freed on return. */
    void (*closed)(void *context, struct link *link, const char *cause);
    void *context;
};

/* NULL when memory or the table of links is exhausted. Ends in `opened` or `closed`. */
struct link *transport_dial(struct transport *transport, const struct address *to);

/* One pointer for the handler's use; NULL at first. */
void link_set_user(struct link *link, void *user);
void *link_user(const struct link *link);

/* Known once the link is open. A system's id is new each time that it starts. */
const struct address *link_peer_address(const struct link *link);
uint64_t link_peer_system(const struct link *link);

/* Whether less than covey_limits.link_bytes is waiting to be written. */
bool link_has_room(const struct link *link);

/* Seals `record` with one AEAD call and writes as much as the socket takes, so batch before
 * calling. The link must be open; it need not have room. A record holds up to
 * covey_limits.message_bytes + LINK_RECORD_SLACK bytes. False if memory ran out: nothing was sent.
 */
bool link_send(struct link *link, struct bytes record);

enum {
    LINK_RECORD_SLACK = 1024
};

/* Writes what is waiting, for a short while, then closes. No callback follows. The transport never
 * closes an idle mail link: that is for the handler, which knows what is outstanding. */
void link_close(struct link *link);

/* Whether every link has written all that it was given. */
bool transport_is_flushed(const struct transport *transport);

#endif
