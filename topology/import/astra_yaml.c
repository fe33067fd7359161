/* astra_yaml.c - the network of ASTRA-sim's analytical backend: four lists with an entry for each
 * dimension, of which the first varies fastest in the rank. */
#include "base/document/document.h"
#include "base/suggest.h"
#include "sim/coordinate.h"
#include "topology/import/draft.h"
#include "topology/wiring/dimension.h"

#include <string.h>

#define ASTRA_GB_BYTES 0x1p30 /* what that backend computes with */
#define NS_PER_S 1e9

enum astra_list {
    ASTRA_TOPOLOGY,
    ASTRA_COUNT,
    ASTRA_BANDWIDTH,
    ASTRA_LATENCY,
    ASTRA_LISTS
};

enum astra_block {
    ASTRA_RING,
    ASTRA_FULLY_CONNECTED,
    ASTRA_SWITCH
};

struct astra_dimension {
    enum astra_block block;
    struct coordinate coordinate;
    struct draft_cable cable; /* but for its ends */
};

static bool find_lists(const struct item *root, const struct item *lists[ASTRA_LISTS],
                       struct error *err) {
    static const char *const keys[ASTRA_LISTS] = {"topology", "npus_count", "bandwidth", "latency"};
    if (!item_expect(root, ITEM_MAP, err))
        return false;
    for (size_t i = 0; i < ASTRA_LISTS; i++) {
        lists[i] = item_require(root, keys[i], err);
        if (!lists[i] || !item_expect(lists[i], ITEM_LIST, err))
            return false;
        if (lists[i]->count != lists[0]->count)
            return FAIL_AT(lists[i], err,
                           "it has %zu entries and topology has %zu; give one for each dimension",
                           lists[i]->count, lists[0]->count);
    }
    return (lists[0]->count && lists[0]->count <= MAX_DIMENSIONS) ||
           FAIL_AT(lists[0], err, "give 1 to %d dimensions", MAX_DIMENSIONS);
}

static bool read_dimension(const struct item *const lists[ASTRA_LISTS], size_t index,
                           uint32_t stride, struct astra_dimension *dimension, struct error *err) {
    static const char *const blocks[] = {"Ring", "FullyConnected", "Switch"};
    const struct item *topology = &lists[ASTRA_TOPOLOGY]->children[index],
                      *count = &lists[ASTRA_COUNT]->children[index];
    const struct item *bandwidth = &lists[ASTRA_BANDWIDTH]->children[index],
                      *latency = &lists[ASTRA_LATENCY]->children[index];
    size_t block;
    uint64_t size;
    double rate, delay_ns;
    if (!find_name("topology", topology->text, blocks, COUNT_OF(blocks), &block, err))
        return FAIL_WITHIN_ITEM(topology, err);
    if (!item_whole(count, UNIT_COUNT, &size, err) ||
        !item_quantity(bandwidth, UNIT_NUMBER, &rate, err) ||
        !item_quantity(latency, UNIT_NUMBER, &delay_ns, err))
        return false;
    if (!size || size > MAX_GRAPH_ENDPOINTS / stride)
        return FAIL_AT(count, err, "a graph has 1 to %s chips",
                       format_count(MAX_GRAPH_ENDPOINTS).text);
    *dimension = (struct astra_dimension){(enum astra_block)block,
                                          {stride, (uint32_t)size},
                                          {.count = 1,
                                           .line = topology->line,
                                           .bandwidth_Bps = rate * ASTRA_GB_BYTES,
                                           .latency_s = delay_ns / NS_PER_S}};
    if (dimension->cable.bandwidth_Bps < 1 || dimension->cable.bandwidth_Bps > MAX_CABLE_BPS)
        return FAIL_AT(bandwidth, err, "'%s' is out of range for a bandwidth in GB/s",
                       bandwidth->text);
    return dimension->cable.latency_s <= MAX_CABLE_LATENCY_S ||
           FAIL_AT(latency, err, "'%s' is out of range for a latency in ns", latency->text);
}

static void add_cable(struct network_draft *draft, const struct astra_dimension *dimension,
                      uint32_t a, uint32_t b) {
    struct draft_cable cable = dimension->cable;
    cable.ends[0] = a;
    cable.ends[1] = b;
    LIST_ADD(draft->cables, cable);
}

/* Join the chips that differ from `first` in this dimension alone. */
static void join_line(struct network_draft *draft, const struct astra_dimension *dimension,
                      uint32_t first) {
    struct coordinate line = dimension->coordinate;
    uint32_t hub = dimension->block == ASTRA_SWITCH ? draft_add_device(draft, NULL, true) : 0;
    for (uint32_t i = 0, chip = first; i < line.size; i++, chip += line.stride)
        if (dimension->block == ASTRA_FULLY_CONNECTED)
            for (uint32_t other = first; other < chip; other += line.stride)
                add_cable(draft, dimension, other, chip);
        else
            add_cable(draft, dimension, chip,
                      dimension->block == ASTRA_SWITCH ? hub : coordinate_shift(line, chip, 1));
}

bool read_astra_yaml(struct network_draft *draft, char *text, struct error *err) {
    const struct item *root = document_parse(draft->arena, draft->path, text, strlen(text), err),
                      *lists[ASTRA_LISTS];
    if (!root || !find_lists(root, lists, err))
        return false;
    struct astra_dimension dimensions[MAX_DIMENSIONS];
    uint32_t chips = 1;
    uint64_t ends_per_chip = 0;
    for (size_t i = 0; i < lists[0]->count; i++) {
        if (!read_dimension(lists, i, chips, &dimensions[i], err))
            return false;
        chips = coordinate_end(dimensions[i].coordinate);
        ends_per_chip +=
            dimensions[i].block == ASTRA_FULLY_CONNECTED ? dimensions[i].coordinate.size - 1 : 2;
    }
    if (chips * ends_per_chip / 2 > MAX_GRAPH_CABLES)
        return FAIL_AT(lists[ASTRA_COUNT], err, "a graph has at most %s cables",
                       format_count(MAX_GRAPH_CABLES).text);
    for (uint32_t chip = 0; chip < chips; chip++)
        LIST_ADD(draft->endpoints, draft_add_device(draft, NULL, false));
    for (size_t i = 0; i < lists[0]->count; i++)
        for (uint32_t chip = 0; dimensions[i].coordinate.size > 1 && chip < chips; chip++)
            if (!coordinate_value(dimensions[i].coordinate, chip))
                join_line(draft, &dimensions[i], chip);
    draft->format = "ASTRA-sim";
    draft_assume(draft,
                 "its GB are assumed to be 2^30 bytes, as ASTRA-sim computes; the chips, the "
                 "collectives' overheads and a link's efficiency (%s) are those of %s",
                 format_percent(draft->base->link.efficiency).text, draft->base->name);
    return true;
}
