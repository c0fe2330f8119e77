#include "tests/net/mesh.h"

#include "tests/net/keys.h"

struct mesh mesh;

static void transmit(void *context, const struct address *to, struct bytes bytes)
{
    const struct mesh_node *node = context;
    if (mesh.sent == MESH_LOG_MAX || bytes.size > sizeof mesh.log[0].data)
        cr_assert_fail("the log has no room for a datagram");
    struct datagram *datagram = &mesh.log[mesh.sent++];
    *datagram = (struct datagram){.source = node->source, .to = *to, .size = bytes.size};
    bytes_copy(datagram->data, bytes);
}

static void deliver(void *context, const struct address *from, struct bytes packet)
{
    struct mesh_node *node = context;
    node->deliveries++;
    node->last_from = *from;
    if (packet.size != sizeof(uint32_t) || ++mesh.times_delivered[load_u32(packet.data)] > 1)
        cr_assert_fail("a packet arrived changed, or twice");
}

static void answered(void *context, const struct address *dialled, const struct address *actual)
{
    (void)dialled;
    ((struct mesh_node *)context)->last_actual = *actual;
}

static void silent(void *context, const struct address *address)
{
    (void)address;
    ((struct mesh_node *)context)->silences++;
}

void mesh_restart(struct mesh_node *node)
{
    channels_free(node->channels);
    struct channel_options options = {.heap = &mesh.heap,
                                      .keyring = &node->keyring,
                                      .lease = &mesh.lease,
                                      .hooks = {transmit, deliver, answered, silent, node},
                                      .address = node->address,
                                      .max_channels = mesh.max_channels,
                                      .max_held_bytes = 1000};
    store_u32(options.seed, ++mesh.starts);
    node->channels = channels_open(&options);
}

void mesh_open(void)
{
    mesh.heap = (struct heap){counting_heap_resize, &mesh.counter};
    mesh.now = SECOND;
    mesh.lease = MESH_LEASE;
    mesh.max_channels = 64;
    for (size_t i = 0; i < MESH_NODES; i++) {
        struct mesh_node *node = &mesh.nodes[i];
        node->address = (struct address){.ip = {10, 0, 0, (uint8_t)i}, .port = 7946};
        node->source = node->address;
        node->keyring = ring_of(KEY_A);
        mesh_restart(node);
    }
}

void mesh_close(void)
{
    for (size_t i = 0; i < MESH_NODES; i++)
        channels_free(mesh.nodes[i].channels);
}

void mesh_set_keys(struct mesh_node *node, struct keyring keyring)
{
    node->keyring = keyring;
    channels_keys_changed(node->channels);
}

bool mesh_send(struct mesh_node *from, const struct address *to, uint32_t number)
{
    uint8_t packet[sizeof number];
    store_u32(packet, number);
    return channels_send(from->channels, mesh.now, to, (struct bytes){packet, sizeof packet});
}

enum frame_verdict mesh_hand(struct mesh_node *node, const struct datagram *datagram)
{
    const enum frame_verdict verdict =
        channels_receive(node->channels, mesh.now, &datagram->source,
                         (struct bytes){datagram->data, datagram->size});
    node->verdicts[verdict]++;
    return verdict;
}

void mesh_route(const struct datagram *datagram)
{
    for (struct mesh_node *node = mesh.nodes; node < mesh.nodes + MESH_NODES; node++) {
        if (address_equal(&node->address, &datagram->to) ||
            address_equal(&node->source, &datagram->to))
            mesh_hand(node, datagram);
    }
}

void mesh_carry(void)
{
    while (mesh.carried < mesh.sent)
        mesh_route(&mesh.log[mesh.carried++]);
}

bool mesh_reaches(struct mesh_node *from, const struct address *to, uint32_t number)
{
    mesh_send(from, to, number);
    mesh_carry();
    return mesh.times_delivered[number] == 1;
}

void mesh_wait(uint64_t duration)
{
    for (const uint64_t end = mesh.now + duration; mesh.now < end;) {
        uint64_t next = end;
        for (size_t i = 0; i < MESH_NODES; i++)
            next = min_u64(next, channels_step(mesh.nodes[i].channels, mesh.now));
        mesh.now = next;
    }
}
