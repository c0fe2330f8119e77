/* The life of a link.
 *
 * Timeouts are counted in ticks, not read from the clock, so a stall of this node's own loop is
 * never held against a peer. Receipts show that data arrives; TCP alone would take minutes to give
 * up on a dead path, and as long to notice that it has healed. */
#include <string.h>
#include <uv.h>

#include "lib/address_text.h"
#include "lib/net/report.h"
#include "lib/net/transport_state.h"

enum {
    TICKS_PER_LEASE = 20,
    TICK_MIN_MS = 50,
    PATIENCE_TICKS = 30,
    MAIL_PATIENCE_TICKS = 100, /* giving up may lose mail, so it comes later */
    FLUSH_PATIENCE_TICKS = 10,
    SHRINK_TICKS = 10,
    IDLE_STREAM_TICKS = 100,

    LINKS_PER_MEMBER = 6,
    LOBBY_MIN = 32,
    LOBBY_MAX = 128
};

static size_t lobby_limit(const struct transport *transport)
{
    return (size_t)min_u64(max_u64(transport->options.max_members / 4, LOBBY_MIN), LOBBY_MAX);
}

static void leave_lobby(struct link *link)
{
    if (link->lobby == NULL)
        return;
    list_remove(&link->lobby_entry);
    link->lobby->count--;
    link->lobby = NULL;
}

/* The oldest from the newcomer's host, or else the oldest: a real peer passes through in one round
 * trip, and a flood pushes out only itself. */
static struct link *first_to_leave(const struct lobby *lobby, const struct link *newcomer)
{
    LIST_EACH(entry, &lobby->links) {
        struct link *link = CONTAINER_OF(entry, struct link, lobby_entry);
        if (memcmp(link->remote.ip, newcomer->remote.ip, sizeof link->remote.ip) == 0)
            return link;
    }
    return CONTAINER_OF(lobby->links.next, struct link, lobby_entry);
}

void link_enter_lobby(struct link *link, struct lobby *lobby)
{
    leave_lobby(link);
    if (lobby->count >= lobby_limit(link->transport))
        link_break(first_to_leave(lobby, link), "crowded out");
    list_append(&lobby->links, &link->lobby_entry);
    lobby->count++;
    link->lobby = lobby;
}

static void disconnect(struct link *link)
{
    if (link->stream != NULL)
        io_stream_close(link->stream);
    link->stream = NULL;
    link->phase = LINK_BROKEN;
    leave_lobby(link);
    packet_stream_unlist(link);
    list_move(&link->transport->broken, &link->entry);
}

static void end(struct link *link, const char *cause, enum dial_outcome outcome)
{
    if (link->phase == LINK_BROKEN)
        return;
    struct transport *transport = link->transport;
    if (link->phase == LINK_OPEN)
        transport->counts.links_broken++;
    else if (link->phase < LINK_OPEN && link->dialled)
        paths_dialled(&transport->paths, io_now(transport->options.io), &link->remote, outcome,
                      cause);
    else if (link->phase < LINK_OPEN)
        transport->counts.connections_refused++;
    link->cause = cause;
    disconnect(link);
    transport_step_by(transport, 0);
}

void link_break(struct link *link, const char *cause)
{
    end(link, cause, DIAL_FAILED);
}

/* uv_strerror() allocates for a code that it does not know, and the cause must be static. */
static const char *cause_of(int error)
{
    switch (error) {
    case UV_EOF:
        return "the peer closed the connection";
    case UV_ECONNREFUSED:
    case UV_ECONNRESET:
    case UV_EPIPE:
    case UV_ETIMEDOUT:
    case UV_EHOSTUNREACH:
    case UV_ENETUNREACH:
    case UV_EMFILE:
    case UV_ENOMEM:
    case UV_EPERM:
    case UV_EACCES:
        return uv_strerror(error);
    default:
        return "no usable route";
    }
}

void link_fail(struct link *link, int error)
{
    const bool hung_up = error == UV_EOF && link->input.total == 0;
    end(link, cause_of(error), hung_up ? DIAL_HUNG_UP : DIAL_FAILED);
}

static void on_ready(void *context, unsigned events)
{
    struct link *link = context;
    if ((events & IO_READABLE) != 0)
        link_read(link);
    if ((events & IO_WRITABLE) != 0)
        link_flush(link);
    if (link->phase == LINK_OPEN && link->output.was_full && link_has_room(link)) {
        const struct link_handler *handler = &link->transport->options.links;
        link->output.was_full = false;
        if (link->has_user)
            handler->drained(handler->context, link);
    }
}

void link_watch(struct link *link)
{
    const bool writing = link_backlog(link) > 0 || link->output.was_full;
    io_stream_watch(link->stream, IO_READABLE | (writing ? IO_WRITABLE : 0U), on_ready, link);
}

static struct link *create(struct transport *transport, const struct address *remote)
{
    const struct heap *heap = transport->options.heap;
    const uint64_t limit =
        (uint64_t)LINKS_PER_MEMBER * transport->options.max_members + 4 * lobby_limit(transport);
    if (transport->closed || transport->link_count >= limit)
        return NULL;
    uint8_t *block = heap_zalloc(heap, sizeof(struct link) + _Alignof(struct link));
    if (block == NULL)
        return NULL;
    struct link *link = (void *)(block + -(uintptr_t)block % _Alignof(struct link));
    link->block = block;
    link->transport = transport;
    link->remote = *remote;
    link->output.queue.heap = heap;
    link->held.heap = heap;
    list_append(&transport->links, &link->entry);
    transport->link_count++;
    links_need_ticks(transport);
    return link;
}

static void destroy(struct link *link)
{
    struct transport *transport = link->transport;
    list_remove(&link->entry);
    transport->link_count--;
    writer_free(&link->output.queue);
    writer_free(&link->held);
    heap_free(transport->options.heap, link->input.data);
    void *block = link->block;
    sodium_memzero(link, sizeof *link);
    heap_free(transport->options.heap, block);
}

struct link *link_dial(struct transport *transport, const struct address *to,
                       enum link_purpose purpose)
{
    struct link *link = create(transport, to);
    if (link == NULL)
        return NULL;
    link->dialled = true;
    link->has_user = purpose == LINK_FOR_MAIL;
    link->peer = (struct introduction){.address = *to, .purpose = purpose};
    const unsigned key = channels_key_for(transport->channels, to);
    int error = io_connect(transport->options.io, to, &link->stream);
    if (error == 0 && !link_queue_hello(link, &transport->keyring.keys[key]))
        error = UV_ENOMEM;
    if (error == 0)
        link_watch(link);
    else
        link_fail(link, error);
    return link;
}

struct link *transport_dial(struct transport *transport, const struct address *to)
{
    return link_dial(transport, to, LINK_FOR_MAIL);
}

void link_accept(struct transport *transport, struct io_stream *stream, const struct address *from)
{
    struct link *link = create(transport, from);
    if (link == NULL) {
        transport->counts.connections_refused++;
        io_stream_close(stream);
        return;
    }
    link->stream = stream;
    link_enter_lobby(link, &transport->unheard);
    link_watch(link);
}

void link_become_open(struct link *link)
{
    struct transport *transport = link->transport;
    link->phase = LINK_OPEN;
    link->quiet_ticks = 0;
    leave_lobby(link);
    transport->counts.links_opened++;
    transport->latest_cipher = link->keys.sending.cipher;
    if (link->dialled)
        paths_dialled(&transport->paths, io_now(transport->options.io), &link->remote, DIAL_OPENED,
                      "");
    if (link->peer.purpose == LINK_FOR_MAIL) {
        link->has_user = true;
        transport->options.links.opened(transport->options.links.context, link);
    } else if (link->peer.purpose == LINK_FOR_PACKETS) {
        packet_stream_opened(link);
    } else if (link->dialled) {
        link_close(link);
    }
}

/* Closing at once would answer the peer's next receipt with a reset, and lose what is unsent. */
void link_close(struct link *link)
{
    link->has_user = false;
    if (link->phase == LINK_OPEN) {
        link->phase = LINK_CLOSING;
        link->output.was_full = false;
        packet_stream_unlist(link);
        links_need_ticks(link->transport);
        link_send_control(link, RECORD_GOODBYE, (struct bytes){0});
    } else if (link->phase < LINK_OPEN) {
        disconnect(link);
        transport_step_by(link->transport, 0);
    }
}

void link_set_user(struct link *link, void *user)
{
    link->user = user;
}

void *link_user(const struct link *link)
{
    return link->user;
}

const struct address *link_peer_address(const struct link *link)
{
    return &link->peer.address;
}

uint64_t link_peer_system(const struct link *link)
{
    return link->peer.system;
}

/* ---- Ticks ---- */

static bool awaits_receipt(const struct link *link)
{
    return link->output.confirmed < link->output.owed;
}

bool transport_is_flushed(const struct transport *transport)
{
    LIST_EACH(entry, &transport->links) {
        const struct link *link = CONTAINER_OF(entry, struct link, entry);
        if (awaits_receipt(link) &&
            (link_backlog(link) > 0 || link->quiet_ticks < FLUSH_PATIENCE_TICKS))
            return false;
    }
    return true;
}

static void send_receipt(struct link *link)
{
    uint8_t total[sizeof link->input.total];
    store_u64(total, link->input.total);
    link->input.receipt_due = false;
    link_send_control(link, RECORD_RECEIPT, (struct bytes){total, sizeof total});
}

static void free_empty_buffers(struct link *link)
{
    if (link_backlog(link) == 0)
        writer_free(&link->output.queue);
    if (link->input.size == 0) {
        heap_free(link->transport->options.heap, link->input.data);
        link->input = (struct link_input){.total = link->input.total};
    }
}

/* Returns whether the link needs another tick. */
static bool tick(struct link *link)
{
    const bool carries_mail = link->peer.purpose == LINK_FOR_MAIL;
    const bool waits = link->phase != LINK_OPEN || awaits_receipt(link);
    const unsigned patience =
        carries_mail && link->phase >= LINK_OPEN ? MAIL_PATIENCE_TICKS : PATIENCE_TICKS;
    if (waits && ++link->quiet_ticks > patience) {
        link_break(link, "no answer in time");
        return false;
    }
    /* Behind a backlog a receipt would add nothing: any byte that arrives is a sign of life. */
    if (link->phase >= LINK_OPEN && link->input.receipt_due && link_backlog(link) == 0)
        send_receipt(link);
    if (waits || link->input.receipt_due)
        return true;
    if (++link->idle_ticks >= SHRINK_TICKS)
        free_empty_buffers(link);
    if (carries_mail)
        return link->idle_ticks < SHRINK_TICKS;
    if (link->idle_ticks >= IDLE_STREAM_TICKS)
        link_close(link);
    return true;
}

void links_need_ticks(struct transport *transport)
{
    if (transport->next_tick != NEVER)
        return;
    const uint64_t interval =
        max_u64(transport->options.lease / TICKS_PER_LEASE, TICK_MIN_MS * MILLISECOND);
    transport->next_tick = io_now(transport->options.io) + interval;
    transport_step_by(transport, transport->next_tick);
}

static void report_closed(struct link *link)
{
    const struct transport_options *options = &link->transport->options;
    report_line(&options->logger, COVEY_LOG_DEBUG, "the link to %s ended: %s",
                address_text(&link->peer.address).text, link->cause);
    options->links.closed(options->links.context, link, link->cause);
}

/* Links that break meanwhile wait for the next step: a handler may dial again and again. */
static void reap(struct transport *transport)
{
    const struct list *last = transport->broken.prev;
    for (bool more = !list_is_empty(&transport->broken); more;) {
        struct link *link = CONTAINER_OF(transport->broken.next, struct link, entry);
        more = &link->entry != last;
        if (link->has_user && !transport->closed)
            report_closed(link);
        destroy(link);
    }
}

void links_step(struct transport *transport, uint64_t now)
{
    if (now >= transport->next_tick) {
        bool needed = false;
        LIST_EACH(entry, &transport->links)
            needed |= tick(CONTAINER_OF(entry, struct link, entry));
        transport->next_tick = NEVER;
        if (needed)
            links_need_ticks(transport);
    }
    reap(transport);
}

void links_drop_all(struct transport *transport)
{
    LIST_EACH(entry, &transport->links)
        disconnect(CONTAINER_OF(entry, struct link, entry));
}

void links_free_all(struct transport *transport)
{
    reap(transport);
}
