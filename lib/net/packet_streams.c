/* Packets that are too large for a datagram travel on links of their own, one for each peer,
 * whichever side dialled it. */
#include "gossip/packet_size.h"
#include "lib/net/transport_state.h"

static const struct address *address_of(const struct link *link)
{
    return link->dialled ? &link->remote : &link->peer.address;
}

static struct link *find(const struct transport *transport, const struct address *peer)
{
    struct table_entry *entry = table_find(&transport->packet_streams, address_key(peer));
    for (; entry != NULL; entry = table_find_next(entry)) {
        struct link *link = CONTAINER_OF(entry, struct link, by_address);
        if (address_equal(address_of(link), peer))
            return link;
    }
    return NULL;
}

static void enlist(struct link *link)
{
    link->is_listed = true;
    table_insert(&link->transport->packet_streams, &link->by_address,
                 address_key(address_of(link)));
}

void packet_stream_unlist(struct link *link)
{
    if (link->is_listed)
        table_remove(&link->transport->packet_streams, &link->by_address);
    link->is_listed = false;
}

static bool hold(struct link *link, struct bytes packet)
{
    return link->held.size < link->transport->options.link_bytes &&
           hold_packet(&link->held, packet);
}

bool packet_stream_send(struct transport *transport, const struct address *to, struct bytes packet)
{
    struct link *link = find(transport, to);
    if (link == NULL) {
        link = link_dial(transport, to, LINK_FOR_PACKETS);
        if (link == NULL || link->phase == LINK_BROKEN)
            return false;
        enlist(link);
    }
    if (link->phase != LINK_OPEN)
        return hold(link, packet);
    return link_has_room(link) && link_send(link, packet);
}

void packet_stream_opened(struct link *link)
{
    /* A peer dials again when it has lost its stream, so the newest one is the one to trust. */
    if (!link->dialled) {
        struct link *older = find(link->transport, address_of(link));
        if (older != NULL)
            packet_stream_unlist(older);
        enlist(link);
    }
    struct reader held = reader_of(writer_bytes(&link->held));
    while (held.left > 0) {
        if (!link_send(link, read_blob(&held, PACKET_MAX)))
            link->transport->counts.packets_unsent++;
    }
    writer_free(&link->held);
}
