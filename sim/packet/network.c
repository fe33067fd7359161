/* network.c - sets up the ports of packet mode. */
#include "sim/packet/network.h"

#include "sim/engine/streams.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CREDITS_PER_BUFFER = 16, /* assumed */
};

/* One end of a link between a node of the block and any other. */
struct link_end {
    uint32_t slot, far_node, port;
};

static int by_nodes_then_port(const void *left, const void *right) {
    const struct link_end *a = left, *b = right;
    if (a->slot != b->slot)
        return a->slot < b->slot ? -1 : 1;
    if (a->far_node != b->far_node)
        return a->far_node < b->far_node ? -1 : 1;
    return (a->port > b->port) - (a->port < b->port);
}

static bool is_simulated(const struct block *block, uint32_t node) {
    return block_holds(block, node) && block->node_of_slot[block->slot_of_node[node]] == node;
}

/* Every link has one that leads back. Parallel links pair up in the order of their ports. */
static void pair_ports(struct engine *engine) {
    const struct fabric *fabric = engine->fabric;
    const struct block *block = &engine->block;
    struct link_end *near = allocate(engine->packets->port_count, sizeof *near);
    struct link_end *far = allocate(engine->packets->port_count, sizeof *far);
    size_t near_count = 0, far_count = 0;
    for (uint32_t node = 0; node < fabric->nodes; node++) {
        for (uint32_t port = fabric->ops->port_count(fabric, node); port-- > 0;) {
            uint32_t to = fabric->ops->link(fabric, node, port).to;
            if (to != NO_NODE && is_simulated(block, node))
                near[near_count++] = (struct link_end){block->slot_of_node[node], to, port};
            if (to != NO_NODE && is_simulated(block, to))
                far[far_count++] = (struct link_end){block->slot_of_node[to], node, port};
        }
    }
    assert(near_count == far_count);
    qsort(near, near_count, sizeof *near, by_nodes_then_port);
    qsort(far, far_count, sizeof *far, by_nodes_then_port);
    for (size_t i = 0; i < near_count; i++)
        port_at(engine, near[i].slot, near[i].port)->back_port = far[i].port;
    free(near);
    free(far);
}

static uint64_t long_haul_bytes(const struct fabric *fabric, uint32_t node, uint32_t port) {
    if (!fabric->first_long_haul_node || node < fabric->first_long_haul_node)
        return 0;
    struct link_spec link = fabric->ops->link(fabric, node, port);
    double round_trip_bytes = 2 * s_from_ps(link.latency_ps) * link.rate_Bps;
    return link.to < fabric->first_long_haul_node ? 0 : (uint64_t)fmin(round_trip_bytes, 0x1p62);
}

static void size_buffers(struct engine *engine) {
    const struct fabric *fabric = engine->fabric;
    const struct block *block = &engine->block;
    uint64_t credit_bytes = (fabric->buffer_bytes - fabric->packet_bytes) / CREDITS_PER_BUFFER;
    for (uint32_t slot = 0; slot < block->slot_count; slot++) {
        uint32_t node = block->node_of_slot[slot];
        for (uint32_t port = 0; port < block_port_count(block, node); port++) {
            uint32_t cables = fabric->ops->cable_count(fabric, node, port);
            port_at(engine, slot, port)->buffer_bytes =
                cables * fabric->buffer_bytes + long_haul_bytes(fabric, node, port);
            port_at(engine, slot, port)->credit_bytes = cables * credit_bytes;
        }
    }
}

void packets_prepare(struct engine *engine) {
    static const struct carrier carrier = {
        .handle = router_handle, .send = messages_send, .release = messages_release};
    engine->carrier = &carrier;
    struct packet_network *network = engine->packets = allocate(1, sizeof *network);
    network->port_count = block_link_count(&engine->block);
    network->ports = allocate(network->port_count, sizeof *network->ports);
    network->chip_count = engine->block.chip_slot_count;
    network->takes_turns =
        engine->fabric->nodes > engine->fabric->chips && !engine->options->traffic;
    pair_ports(engine);
    size_buffers(engine);
    streams_prepare(engine);
    if (engine->options->traffic)
        sources_prepare(engine);
}

void packets_free(struct packet_network *network) {
    if (!network)
        return;
    for (size_t i = 0; i < network->port_count; i++)
        free(network->ports[i].channels);
    free(network->ports);
    arena_free(&network->arena);
    free(network);
}

int64_t packets_window_ps(const struct fabric *fabric) {
    double rate_Bps = 1;
    for (uint32_t port = 0; port < fabric->ops->port_count(fabric, 0); port++)
        rate_Bps = fmax(rate_Bps, fabric->ops->link(fabric, 0, port).rate_Bps);
    return max_i64(ps_from_s(fabric->packet_bytes / rate_Bps), 1);
}

void port_widen(struct port *port, uint32_t channel) {
    uint32_t old_first = port->channel_count ? port->first_channel : channel;
    uint32_t first = min_u32(old_first, channel);
    uint32_t count = max_u32(old_first + port->channel_count, channel + 1) - first;
    struct channel *channels = allocate(count, sizeof *channels);
    if (port->channel_count)
        memcpy(channels + old_first - first, port->channels,
               port->channel_count * sizeof *channels);
    free(port->channels);
    port->channels = channels;
    port->first_channel = first;
    port->channel_count = count;
}
