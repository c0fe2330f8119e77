/* Reading a link: the peer's hello, then records, which are opened where they lie. */
#include <string.h>

#include "gossip/packet_size.h"
#include "lib/net/transport_state.h"

enum {
    HANDSHAKE_CAPACITY = 256, /* a hello and proofs; all that a stranger can make this node hold */
    FIRST_CAPACITY = 4096,
    ROOMY_CAPACITY = 256 * 1024 /* reading more at once gains nothing */
};

static void reject(struct link *link, enum frame_verdict verdict)
{
    transport_count_frame(link->transport, verdict, &link->remote);
    link_break(link, verdict == FRAME_UNOPENABLE
                         ? "a frame could not be opened: the keys or cluster names differ"
                         : "the peer sent a malformed frame");
}

/* A dialler never repeats a hello. Proofs would expose a recording too, but only after it has
 * cost a key exchange and a place in the lobby. */
static bool is_repeated(struct transport *transport, const struct hello *hello)
{
    const uint64_t mark = load_u64(hello->frame + 1);
    for (size_t i = 0; i < min_u64(transport->dial_count, RECENT_DIALS); i++) {
        if (transport->recent_dials[i] == mark)
            return true;
    }
    transport->recent_dials[transport->dial_count++ % RECENT_DIALS] = mark;
    return false;
}

/* Breaks the link unless the hello is good. */
static bool admit_hello(struct link *link, const struct hello *hello, struct opened_hello *opened)
{
    struct transport *transport = link->transport;
    enum frame_verdict verdict =
        hello_open(hello, link->dialled ? SEALED_ANSWER : SEALED_DIAL, &transport->keyring, opened);
    if (verdict == FRAME_ACCEPTED && !link->dialled && is_repeated(transport, hello))
        verdict = FRAME_REPLAYED;
    if (verdict != FRAME_ACCEPTED)
        reject(link, verdict);
    else if (link->has_user && !address_equal(&opened->peer.address, &link->remote))
        link_break(link, "another node answered at that address");
    return link->phase != LINK_BROKEN;
}

static void take_hello(struct link *link, const uint8_t *frame)
{
    struct transport *transport = link->transport;
    struct hello hello;
    memcpy(hello.frame, frame, HELLO_SIZE);
    struct opened_hello opened;
    if (!admit_hello(link, &hello, &opened))
        return;
    if (link->dialled)
        opened.peer.purpose = link->peer.purpose;
    link->peer = opened.peer;
    const struct ring_key *key = &transport->keyring.keys[opened.key];
    if (!link->dialled && !link_queue_hello(link, key)) {
        link_break(link, "out of memory");
        return;
    }
    const struct exchange exchange = {&link->hello, &hello, &link->ephemeral,
                                      &opened,      key,    transport->self.ciphers};
    const bool agreed = link_keys_agree(&link->keys, &exchange);
    sodium_memzero(&link->ephemeral, sizeof link->ephemeral);
    if (!agreed) {
        reject(link, FRAME_MALFORMED);
        return;
    }
    link->phase = LINK_AWAITS_PROOFS;
    if (!link->dialled)
        link_enter_lobby(link, &transport->unproven);
    link_send_proofs(link);
}

void link_check_proofs(struct link *link)
{
    if (!proofs_match(&link->peer_proofs, &link->keys, &link->transport->keyring))
        link_break(link, "the two nodes no longer share a key");
}

static void take_proofs(struct link *link, struct bytes body)
{
    struct proofs *proofs = &link->peer_proofs;
    proofs->count = (unsigned)min_u64(body.size / PROOF_SIZE, KEYRING_MAX);
    memcpy(proofs->proof, body.data, (size_t)proofs->count * PROOF_SIZE);
    link_check_proofs(link);
    if (link->phase == LINK_AWAITS_PROOFS)
        link_become_open(link);
}

static void take_data(struct link *link, struct bytes body)
{
    const struct link_handler *handler = &link->transport->options.links;
    link->input.receipt_due = true;
    link->idle_ticks = 0;
    if (link->has_user)
        handler->received(handler->context, link, body);
    else if (link->peer.purpose == LINK_FOR_PACKETS)
        transport_deliver(link->transport, &link->peer.address, body);
}

static void take_record(struct link *link, uint8_t *record)
{
    const uint32_t kind = record_kind_of(record);
    if (!record_open(&link->keys.receiving, record)) {
        /* After a good hello, it is what a recorded stream looks like. */
        reject(link, link->phase == LINK_AWAITS_PROOFS ? FRAME_REPLAYED : FRAME_UNOPENABLE);
        return;
    }
    const struct bytes body = {record + RECORD_HEADER_SIZE, record_body_size(record)};
    if (kind == RECORD_PROOFS) {
        take_proofs(link, body);
    } else if (link->phase == LINK_AWAITS_PROOFS) {
        reject(link, FRAME_MALFORMED);
    } else if (kind == RECORD_DATA) {
        take_data(link, body);
    } else if (kind == RECORD_RECEIPT && body.size >= sizeof(uint64_t)) {
        link->output.confirmed = load_u64(body.data);
    } else if (kind == RECORD_GOODBYE) {
        link->phase = LINK_CLOSING;
        link_break(link, "the peer closed the link");
    }
}

static uint64_t body_limit(const struct link *link)
{
    if (link->phase < LINK_OPEN || link->peer.purpose == LINK_FOR_PROBE)
        return sizeof link->peer_proofs.proof;
    if (link->peer.purpose == LINK_FOR_PACKETS)
        return PACKET_MAX;
    return min_u64((uint64_t)link->transport->options.message_bytes + LINK_RECORD_SLACK, INT32_MAX);
}

/* How long the frame at `offset` is, as far as is known; 0 if it is too long. */
static size_t frame_size(const struct link *link, size_t offset)
{
    if (link->phase == LINK_AWAITS_HELLO)
        return HELLO_SIZE;
    if (link->input.size - offset < RECORD_HEADER_SIZE)
        return RECORD_HEADER_SIZE;
    const uint32_t body_size = record_body_size(link->input.data + offset);
    return body_size > body_limit(link) ? 0 : record_size(&link->keys.receiving, body_size);
}

/* Every frame is a multiple of 8 bytes long, so each body is aligned. */
static void take_frames(struct link *link)
{
    struct link_input *input = &link->input;
    size_t offset = 0;
    while (link->phase != LINK_BROKEN) {
        const size_t size = frame_size(link, offset);
        if (size == 0) {
            transport_count_frame(link->transport, FRAME_MALFORMED, &link->remote);
            link_break(link, "a record is over this node's limit on message size");
        }
        if (size == 0 || size > input->size - offset)
            break;
        if (link->phase == LINK_AWAITS_HELLO)
            take_hello(link, input->data + offset);
        else
            take_record(link, input->data + offset);
        offset += size;
    }
    input->size -= offset;
    if (offset > 0 && input->size > 0)
        memmove(input->data, input->data + offset, input->size);
}

/* It grows with what has arrived, never with what a header claims. */
static size_t wanted_capacity(const struct link *link)
{
    const struct link_input *input = &link->input;
    if (link->phase < LINK_OPEN)
        return HANDSHAKE_CAPACITY;
    if (input->capacity < FIRST_CAPACITY)
        return FIRST_CAPACITY;
    if (!input->filled)
        return input->capacity;
    const uint64_t roomy = min_u64(ROOMY_CAPACITY, link->transport->options.link_bytes / 2);
    const uint64_t useful = max_u64(max_u64(roomy, frame_size(link, 0)), input->capacity);
    return (size_t)min_u64(useful, (uint64_t)input->capacity * 4);
}

static bool make_room(struct link *link)
{
    struct link_input *input = &link->input;
    const size_t capacity = wanted_capacity(link);
    uint8_t *grown = capacity > input->capacity
                         ? heap_resize(link->transport->options.heap, input->data, capacity)
                         : NULL;
    if (grown != NULL) {
        input->data = grown;
        input->capacity = capacity;
    }
    return input->size < input->capacity;
}

/* One read for each poll, so that a busy link starves neither the others nor the leases. */
void link_read(struct link *link)
{
    struct link_input *input = &link->input;
    if (!make_room(link)) {
        link_break(link, "out of memory");
        return;
    }
    const ptrdiff_t size =
        io_stream_read(link->stream, input->data + input->size, input->capacity - input->size);
    if (size < 0)
        link_fail(link, (int)size);
    if (size <= 0)
        return;
    input->size += (size_t)size;
    input->total += (uint64_t)size;
    input->filled = input->size == input->capacity;
    link->transport->counts.stream_bytes_received += (uint64_t)size;
    if (link->phase >= LINK_OPEN) /* a handshake cannot be kept alive a byte at a time */
        link->quiet_ticks = 0;
    take_frames(link);
    if (link->phase >= LINK_OPEN && input->size > 0) /* a long record on a slow path */
        input->receipt_due = true;
    links_need_ticks(link->transport);
}
