/* Records are sealed straight from the caller's bytes into the queue that the socket reads. */
#include <string.h>

#include "lib/net/transport_state.h"

size_t link_backlog(const struct link *link)
{
    return link->output.queue.size - link->output.written;
}

bool link_has_room(const struct link *link)
{
    return link_backlog(link) < link->transport->options.link_bytes;
}

/* Reuses the written part once that is the larger, so no byte is moved twice on average. */
static uint8_t *reserve(struct link *link, size_t size)
{
    struct link_output *output = &link->output;
    struct writer *queue = &output->queue;
    const size_t backlog = link_backlog(link);
    if (size > queue->capacity - queue->size && output->written > backlog) {
        memmove(queue->data, queue->data + output->written, backlog);
        queue->size = backlog;
        output->written = 0;
    }
    uint8_t *space = write_space(queue, size);
    queue->failed = false;
    if (space != NULL)
        output->total += size;
    return space;
}

void link_flush(struct link *link)
{
    if (link->phase == LINK_BROKEN)
        return;
    struct link_output *output = &link->output;
    if (link_backlog(link) > 0) {
        const struct bytes rest = {output->queue.data + output->written, link_backlog(link)};
        const ptrdiff_t written = io_stream_write(link->stream, rest);
        if (written < 0) {
            link_fail(link, (int)written);
            return;
        }
        link->transport->counts.stream_bytes_sent += (uint64_t)written;
        output->written += (size_t)written;
    }
    if (link_backlog(link) == 0) {
        writer_reset(&output->queue);
        output->written = 0;
    }
    link_watch(link);
}

bool link_queue_hello(struct link *link, const struct ring_key *key)
{
    struct introduction self = link->transport->self;
    self.purpose = link->peer.purpose;
    io_random(link->transport->options.io, &link->ephemeral, sizeof link->ephemeral);
    hello_seal(&link->hello, link->dialled ? SEALED_DIAL : SEALED_ANSWER, key, &self,
               &link->ephemeral);
    uint8_t *space = reserve(link, HELLO_SIZE);
    if (space != NULL)
        memcpy(space, link->hello.frame, HELLO_SIZE);
    return space != NULL;
}

bool link_queue_record(struct link *link, enum record_kind kind, struct bytes body)
{
    uint8_t *space = reserve(link, record_size(&link->keys.sending, body.size));
    if (space != NULL)
        record_seal(&link->keys.sending, space, kind, body);
    return space != NULL;
}

void link_send_control(struct link *link, enum record_kind kind, struct bytes body)
{
    if (link_queue_record(link, kind, body))
        link_flush(link);
    else
        link_break(link, "out of memory");
}

void link_send_proofs(struct link *link)
{
    const struct proofs proofs = proofs_make(&link->keys, &link->transport->keyring);
    const struct bytes body = {(const uint8_t *)proofs.proof, (size_t)proofs.count * PROOF_SIZE};
    link_send_control(link, RECORD_PROOFS, body);
}

/* A link that has just broken takes the record: its user is about to hear of the loss. */
bool link_send(struct link *link, struct bytes record)
{
    if (link->phase != LINK_OPEN)
        return true;
    const bool socket_is_full = link_backlog(link) > 0;
    if (!link_queue_record(link, RECORD_DATA, record))
        return false;
    link->output.owed = link->output.total;
    link->idle_ticks = 0;
    links_need_ticks(link->transport);
    if (!socket_is_full)
        link_flush(link);
    link->output.was_full |= !link_has_room(link);
    return true;
}
