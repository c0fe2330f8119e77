/* Datagrams, sealed and not. The input is a series of steps: a byte that picks one, and a blob. */
#include <sodium.h>
#include <stdlib.h>

#include "gossip/frames/channels.h"
#include "gossip/packet_size.h"
#include "tests/fuzz/fuzz.h"

enum step {
    STEP_RAW,
    STEP_SEALED, /* the blob is a header and a body */
    STEP_SEND,
    STEP_WAIT,
    STEPS
};

struct end {
    struct channels *channels;
    struct address address;
    struct writer sent; /* blobs */
};

static struct heap heap;
static struct keyring keyring;
static const uint64_t lease = 2 * SECOND;

static void transmit(void *context, const struct address *to, struct bytes datagram)
{
    (void)to;
    fuzz_require(datagram.size <= DATAGRAM_MAX, "datagrams are small");
    write_blob(&((struct end *)context)->sent, datagram);
}

static void deliver(void *context, const struct address *from, struct bytes packet)
{
    channels_send(((struct end *)context)->channels, 0, from,
                  (struct bytes){packet.data, packet.size / 2});
}

static void answered(void *context, const struct address *dialled, const struct address *actual)
{
    (void)context;
    (void)dialled;
    (void)actual;
}

static void silent(void *context, const struct address *address)
{
    (void)context;
    (void)address;
}

static struct address address_of(size_t number)
{
    return (struct address){.ip = {10}, .port = (uint16_t)(number % 8)};
}

static void open_end(struct end *end, uint8_t number)
{
    unsigned line = 0;
    heap = heap_system();
    keyring_parse(&keyring, bytes_of_text(FUZZ_KEY), bytes_of_text("covey"), &line);
    *end = (struct end){.address = address_of(number), .sent.heap = &heap};
    end->channels =
        channels_open(&(struct channel_options){.heap = &heap,
                                                .keyring = &keyring,
                                                .lease = &lease,
                                                .hooks = {transmit, deliver, answered, silent, end},
                                                .address = end->address,
                                                .max_channels = 3,
                                                .max_held_bytes = 2000,
                                                .seed = {number}});
}

static void close_end(struct end *end)
{
    channels_free(end->channels);
    writer_free(&end->sent);
}

static void receive_sealed(struct end *end, uint64_t now, struct bytes plain)
{
    if (plain.size < SEAL_HEADER_SIZE)
        return;
    const struct bytes body = {plain.data + SEAL_HEADER_SIZE, plain.size - SEAL_HEADER_SIZE};
    uint8_t frame[DATAGRAM_MAX];
    seal_frame(frame, &keyring.keys[0], (enum seal_kind)plain.data[0], plain.data + 1, body);
    const struct bytes datagram = {frame, SEAL_OVERHEAD + body.size};
    const struct address source = address_of(1);
    channels_receive(end->channels, now, &source, datagram);
    if (frame[0] != SEALED_GREETING) /* an offer may be taken once its request has been made */
        fuzz_require(channels_receive(end->channels, now, &source, datagram) != FRAME_ACCEPTED,
                     "no packet is accepted twice");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct end end;
    open_end(&end, 0);
    uint64_t now = 1;
    for (struct reader input = reader_of((struct bytes){data, size}); input.left > 0;) {
        const uint8_t step = read_u8(&input);
        const struct bytes blob = read_blob(&input, PACKET_DATAGRAM_MAX);
        const struct address peer = address_of(step / STEPS);
        if (step % STEPS == STEP_RAW)
            channels_receive(end.channels, now, &peer, blob);
        else if (step % STEPS == STEP_SEALED)
            receive_sealed(&end, now, blob);
        else if (step % STEPS == STEP_SEND)
            channels_send(end.channels, now, &peer, blob);
        else
            now += MILLISECOND << step / STEPS % 24;
        fuzz_require(channels_step(end.channels, now) > now, "a step does all that is due");
    }
    close_end(&end);
    return 0;
}

/* Passes on what `from` has sent, and writes it to `seed`, opened, unless that is NULL. */
static void carry(struct end *from, struct end *to, struct writer *seed)
{
    for (struct reader sent = reader_of(writer_bytes(&from->sent)); sent.left > 0;) {
        const struct bytes datagram = read_blob(&sent, DATAGRAM_MAX);
        channels_receive(to->channels, 1, &from->address, datagram);
        uint8_t plain[DATAGRAM_MAX];
        unsigned key = 0;
        bytes_copy(plain, datagram);
        if (seed != NULL && open_frame(plain + SEAL_HEADER_SIZE, datagram, &keyring, &key)) {
            write_u8(seed, STEP_SEALED);
            write_blob(seed,
                       (struct bytes){plain, datagram.size - SEAL_OVERHEAD + SEAL_HEADER_SIZE});
        }
    }
    writer_reset(&from->sent);
}

/* One exchange that each end begins. */
void fuzz_make_seeds(void)
{
    for (size_t first = 0; first < 2; first++) {
        struct end ends[2];
        open_end(&ends[0], 0);
        open_end(&ends[1], 1);
        struct writer seed = {.heap = &heap};
        const struct bytes packet = bytes_of_text("a packet");
        channels_send(ends[first].channels, 1, &ends[1 - first].address, packet);
        if (first == 0) {
            write_u8(&seed, STEP_SEND + STEPS);
            write_blob(&seed, packet);
        }
        for (int round = 0; round < 4; round++) {
            carry(&ends[0], &ends[1], NULL);
            carry(&ends[1], &ends[0], &seed);
        }
        fuzz_add_seed(seed.data, seed.size);
        writer_free(&seed);
        close_end(&ends[0]);
        close_end(&ends[1]);
    }
}
