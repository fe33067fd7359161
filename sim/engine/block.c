#include "sim/engine/block.h"

#include "base/memory.h"
#include "sim/time.h"

#include <assert.h>
#include <stdlib.h>

static uint32_t representative(const struct block *block, uint32_t node) {
    const struct fabric *fabric = block->fabric;
    if (!block->folded.count)
        return node;
    return node < fabric->chips ? coordinates_with_index(&block->folded, node, 0)
                                : fabric->ops->fold_node(fabric, &block->folded, node);
}

static uint32_t owner(const struct fabric *fabric, uint32_t node, const struct ranks *ranks) {
    return ranks_count(ranks) > 1 ? fabric->ops->owner(fabric, node, ranks_count(ranks)) : 0;
}

static void give_slots(struct block *block, const struct ranks *ranks) {
    const struct fabric *fabric = block->fabric;
    size_t capacity = 0;
    block->slot_of_node = allocate(fabric->nodes, sizeof *block->slot_of_node);
    for (uint32_t node = 0; node < fabric->nodes; node++) {
        if (owner(fabric, node, ranks) != ranks_self(ranks))
            continue;
        uint32_t simulated = representative(block, node);
        assert(simulated <= node);
        if (simulated != node) {
            block->slot_of_node[node] = block->slot_of_node[simulated];
            continue;
        }
        block->node_of_slot =
            reserve(block->node_of_slot, &capacity, (size_t)block->slot_count + 1, sizeof node);
        block->node_of_slot[block->slot_count] = node;
        block->slot_of_node[node] = block->slot_count++;
        block->chip_slot_count += node < fabric->chips;
    }
}

static uint16_t neighbour_number(struct block *block, uint32_t rank) {
    uint32_t index = 0;
    while (index < block->neighbour_count && block->neighbours[index] != rank)
        index++;
    if (index == block->neighbour_count)
        block->neighbours[block->neighbour_count++] = rank;
    assert(index < UINT16_MAX);
    return (uint16_t)(index + 1);
}

static struct link new_link(struct block *block, struct link_spec spec, const struct ranks *ranks) {
    struct link link = {.to = spec.to, .latency_ps = min_i64(spec.latency_ps, TIME_LIMIT_PS)};
    if (spec.to == NO_NODE)
        return link;
    assert(spec.latency_ps >= block->fabric->min_latency_ps);
    link.ps_per_byte = spec.rate_Bps > 0 ? PS_PER_S / spec.rate_Bps : 0;
    uint32_t rank = owner(block->fabric, spec.to, ranks);
    if (rank != ranks_self(ranks)) {
        link.neighbour = neighbour_number(block, rank);
        block->border_latency_ps = min_i64(block->border_latency_ps, link.latency_ps);
    }
    return link;
}

static void map_switch_ports(struct block *block) {
    const struct fabric *fabric = block->fabric;
    uint32_t switches = fabric->nodes - fabric->chips;
    size_t *first = block->first_switch_port = allocate((size_t)switches + 1, sizeof *first);
    for (uint32_t i = 0; i < switches; i++)
        first[i + 1] = first[i] + block_port_count(block, fabric->chips + i);
    struct switch_port *real = block->switch_ports = allocate(first[switches], sizeof *real);
    for (uint32_t node = fabric->chips; node < fabric->nodes; node++)
        for (uint32_t port = 0; port < block_port_count(block, node); port++) {
            size_t link = block->first_link[block->slot_of_node[node]] +
                          fabric->ops->fold_port(fabric, &block->folded, node, port);
            *real++ =
                (struct switch_port){fabric->ops->link(fabric, node, port).to, (uint32_t)link};
        }
}

static void lay_links(struct block *block, const struct ranks *ranks) {
    const struct fabric *fabric = block->fabric;
    block->neighbours = allocate(ranks_count(ranks), sizeof *block->neighbours);
    block->first_link = allocate((size_t)block->slot_count + 1, sizeof *block->first_link);
    for (uint32_t slot = 0; slot < block->slot_count; slot++)
        block->first_link[slot + 1] =
            block->first_link[slot] + fabric->ops->port_count(fabric, block->node_of_slot[slot]);
    if (block->folded.count)
        map_switch_ports(block);
    block->links = allocate_aligned(block_link_count(block), sizeof *block->links);
    for (uint32_t slot = 0; slot < block->slot_count; slot++) {
        uint32_t node = block->node_of_slot[slot];
        for (size_t i = block->first_link[slot]; i < block->first_link[slot + 1]; i++) {
            uint32_t port = (uint32_t)(i - block->first_link[slot]);
            block->links[i] = block_link_index(block, node, port) == i
                                  ? new_link(block, fabric->ops->link(fabric, node, port), ranks)
                                  : (struct link){.to = NO_NODE};
        }
    }
}

/* A chunk stands for class_size chunks, spread evenly over the real links of its link's class. */
static void weigh_links(struct block *block) {
    const struct fabric *fabric = block->fabric;
    size_t link_count = block_link_count(block);
    uint32_t *real_links = allocate(link_count, sizeof *real_links);
    for (size_t i = 0; i < block->first_switch_port[fabric->nodes - fabric->chips]; i++)
        real_links[block->switch_ports[i].link]++;
    block->link_weights = allocate(link_count, sizeof *block->link_weights);
    for (size_t i = 0; i < link_count; i++) {
        assert(!real_links[i] || block->class_size % real_links[i] == 0);
        block->link_weights[i] = real_links[i] ? block->class_size / real_links[i] : 1;
    }
    free(real_links);
}

void block_build(struct block *block, const struct fabric *fabric, const struct coordinates *folded,
                 struct ranks *ranks) {
    assert(!folded->count || !ranks);
    *block = (struct block){.fabric = fabric,
                            .folded = *folded,
                            .class_size = coordinates_size(folded),
                            .border_latency_ps = TIME_LIMIT_PS};
    give_slots(block, ranks);
    lay_links(block, ranks);
    ranks_min(ranks, &block->border_latency_ps, 1);
    if (folded->count)
        weigh_links(block);
}

void block_free(struct block *block) {
    free(block->node_of_slot);
    free(block->slot_of_node);
    free(block->first_link);
    free(block->links);
    free(block->link_weights);
    free(block->switch_ports);
    free(block->first_switch_port);
    free(block->neighbours);
}
