/* What the transport's files share.
 *
 * A link goes from hello to proofs to open. Whatever ends it only marks it broken and closes its
 * stream; the next step tells its user and frees it. So nothing is freed under a caller. */
#ifndef LIB_NET_TRANSPORT_STATE_H
#define LIB_NET_TRANSPORT_STATE_H

#include "base/list.h"
#include "base/table.h"
#include "gossip/frames/channels.h"
#include "gossip/frames/handshake.h"
#include "lib/net/paths.h"
#include "lib/net/transport_setup.h"

enum {
    RECENT_DIALS = 256
};

enum link_phase {
    LINK_AWAITS_HELLO,
    LINK_AWAITS_PROOFS,
    LINK_OPEN,
    LINK_CLOSING, /* has said goodbye, and waits for the peer to hang up */
    LINK_BROKEN
};

/* Accepted links that have proved nothing yet, oldest first. */
struct lobby {
    struct list links;
    size_t count;
};

struct link_output {
    struct writer queue;
    size_t written;     /* of the queue */
    uint64_t total;     /* bytes ever queued */
    uint64_t owed;      /* `total` after the last data, which a receipt must reach */
    uint64_t confirmed; /* by the latest receipt */
    bool was_full;
};

struct link_input {
    uint8_t *data;
    size_t size;
    size_t capacity;
    uint64_t total; /* bytes ever read */
    bool filled;    /* the last read took all the room, so more room would save system calls */
    bool receipt_due;
};

struct link {
    struct link_keys keys;
    void *block; /* from the heap, which need not align it as the cipher wants */
    struct transport *transport;
    struct io_stream *stream;
    struct list entry; /* in transport.links or transport.broken */
    enum link_phase phase;
    bool dialled;
    bool has_user; /* the link handler is owed `closed` */
    void *user;
    const char *cause; /* of its breaking */

    struct link_output output;
    struct link_input input;
    unsigned quiet_ticks; /* waiting for the peer, with nothing heard */
    unsigned idle_ticks;  /* with no data either way */

    struct address remote;    /* as dialled, or the connection's source */
    struct introduction peer; /* only the purpose is known before its hello */
    struct ephemeral ephemeral;
    struct hello hello;
    struct proofs peer_proofs;
    struct lobby *lobby;
    struct list lobby_entry;

    /* A packet stream */
    struct table_entry by_address;
    bool is_listed;
    struct writer held; /* packets that wait for the handshake */
};

struct transport_counts {
    uint64_t datagrams_sent;
    uint64_t datagrams_received;
    uint64_t datagram_bytes_sent;
    uint64_t datagram_bytes_received;
    uint64_t stream_bytes_sent;
    uint64_t stream_bytes_received;
    uint64_t packets_unsent;
    uint64_t links_opened;
    uint64_t links_broken;
    uint64_t connections_refused;
    uint64_t frames[FRAME_VERDICTS];
};

struct transport {
    struct transport_options options;
    struct keyring keyring;
    struct introduction self;
    struct channels *channels;
    struct paths paths;

    struct list links;
    struct list broken;
    size_t link_count;
    struct lobby unheard;  /* no hello yet: anyone can be here */
    struct lobby unproven; /* a good hello, which may be a recording */
    struct table packet_streams;
    uint64_t recent_dials[RECENT_DIALS]; /* the start of each hello's nonce */
    size_t dial_count;

    uint64_t next_tick;
    uint64_t promised; /* what transport_step() last returned */
    enum cipher latest_cipher;
    bool closed;
    struct transport_counts counts;
};

/* Makes sure of a step by `deadline`. */
void transport_step_by(struct transport *transport, uint64_t deadline);

/* Hands a packet to the owner. */
void transport_deliver(struct transport *transport, const struct address *from,
                       struct bytes packet);

/* Counts a frame by its verdict, and notes where unopenable ones come from. */
void transport_count_frame(struct transport *transport, enum frame_verdict verdict,
                           const struct address *source);

/* ---- link.c ---- */

struct link *link_dial(struct transport *transport, const struct address *to,
                       enum link_purpose purpose);
void link_accept(struct transport *transport, struct io_stream *stream, const struct address *from);

/* `cause` is kept. */
void link_break(struct link *link, const char *cause);

/* Breaks the link for an error from the io. */
void link_fail(struct link *link, int error);

void link_enter_lobby(struct link *link, struct lobby *lobby);
void link_become_open(struct link *link);
void link_watch(struct link *link);

/* Starts the ticks, which stop whenever no link has anything outstanding. */
void links_need_ticks(struct transport *transport);

void links_step(struct transport *transport, uint64_t now);
void links_drop_all(struct transport *transport);
void links_free_all(struct transport *transport);

/* ---- link_output.c ---- */

/* Each is false if memory ran out. */
bool link_queue_hello(struct link *link, const struct ring_key *key);
bool link_queue_record(struct link *link, enum record_kind kind, struct bytes body);

/* A record that the link cannot do without: it breaks if memory runs out. */
void link_send_control(struct link *link, enum record_kind kind, struct bytes body);
void link_send_proofs(struct link *link);
void link_flush(struct link *link);
size_t link_backlog(const struct link *link);

/* ---- link_input.c ---- */

void link_read(struct link *link);

/* Breaks the link unless the peer has proved that it holds a key of the ring. */
void link_check_proofs(struct link *link);

/* ---- packet_streams.c ---- */

bool packet_stream_send(struct transport *transport, const struct address *to, struct bytes packet);
void packet_stream_opened(struct link *link);
void packet_stream_unlist(struct link *link);

#endif
