/* boardfly.c - TPU 8i's network, as a graph. A *tray* is 4 chips in a full mesh. A *group* is 8
 * trays, with a copper cable between each two. Every chip has one fibre, and the optical switches
 * deal those evenly over the other groups. So a route is at most 3 + 1 + 3 links.
 *
 * Which chip holds which cable is not published: they are dealt in turn. */
#include "topology/graph/graphs.h"

enum {
    TRAY_CHIPS = 4,
    GROUP_TRAYS = 8,
    GROUP_CHIPS = TRAY_CHIPS * GROUP_TRAYS,
    MAX_GROUPS = GROUP_CHIPS + 1,
    COPPER_LINKS = 2,   /* of a chip */
    CABLES_PER_CHIP = 3 /* its six links have two ends each */
};

struct boardfly {
    uint32_t tray_chips, trays, groups; /* that are in use */
    struct listed_cable *cables;
    size_t count;
};

static void join(struct boardfly *fly, uint32_t chip, uint32_t other) {
    fly->cables[fly->count++] = (struct listed_cable){
        {{ENDPOINT_KIND, chip}, {ENDPOINT_KIND, other}}, .count = 1, .latency_s = USUAL_LATENCY};
}

/* Between two of `parts` parts that have `ports` each. */
static uint32_t cables_per_pair(uint32_t ports, uint32_t parts) {
    return parts > 1 ? ports / (parts - 1) : 0;
}

/* Join each two of `parts` runs of `size` chips from `first`. A part's ports go round its chips. */
static void join_parts(struct boardfly *fly, uint32_t first, uint32_t parts, uint32_t size,
                       uint32_t ports) {
    uint32_t cables = cables_per_pair(ports, parts);
    for (uint32_t a = 0; a < parts; a++)
        for (uint32_t b = a + 1; b < parts; b++)
            for (uint32_t i = 0; i < cables; i++)
                join(fly, first + a * size + ((b - a - 1) * cables + i) % size,
                     first + b * size + ((parts + a - b - 1) * cables + i) % size);
}

static const struct cabling *list_cables(struct boardfly *fly, struct arena *arena,
                                         const struct system *system, uint32_t chips) {
    fly->cables = arena_allocate(arena, (size_t)CABLES_PER_CHIP * chips, sizeof *fly->cables);
    for (uint32_t tray = 0; tray < chips; tray += TRAY_CHIPS)
        join_parts(fly, tray, fly->tray_chips, 1, fly->tray_chips - 1);
    for (uint32_t group = 0; group < chips; group += GROUP_CHIPS)
        join_parts(fly, group, fly->trays, TRAY_CHIPS, TRAY_CHIPS * COPPER_LINKS);
    join_parts(fly, 0, fly->groups, GROUP_CHIPS, GROUP_CHIPS);
    struct cabling *cabling = arena_allocate(arena, 1, sizeof *cabling);
    *cabling = (struct cabling){system->name, .kind_count = 1, .kinds = {{"chip", chips}},
                                .cables = fly->cables, .cable_count = fly->count};
    return cabling;
}

/* A chip's share of the cables that leave its part, whose farthest peer is `hops` away. */
static void add_level(struct wiring *wiring, const struct system *system, const char *name,
                      struct coordinate parts, uint32_t ports, uint32_t hops) {
    double links = (double)cables_per_pair(ports, parts.size) * (parts.size - 1) / parts.stride;
    wiring_add_dimension(wiring, (struct dimension){name, parts, DIMENSION_DIRECT,
                                                    links * payload_Bps(&system->link),
                                                    hops * system->link.latency_s});
}

struct wiring *boardfly_wire(struct arena *arena, const struct system *system, uint32_t chips,
                             uint64_t seed, struct error *err) {
    uint32_t unit = chips > GROUP_CHIPS ? GROUP_CHIPS : min_u32(chips, TRAY_CHIPS);
    if (chips % unit || chips > MAX_GROUPS * GROUP_CHIPS) {
        error_set(err, ERROR_INPUT,
                  "a Boardfly is part of a tray of %d chips, up to %d whole trays, or up to %d "
                  "whole groups of %d; try %u",
                  TRAY_CHIPS, GROUP_TRAYS, MAX_GROUPS, GROUP_CHIPS,
                  min_u32(chips - chips % unit, MAX_GROUPS * GROUP_CHIPS));
        return NULL;
    }
    struct boardfly fly = {min_u32(chips, TRAY_CHIPS),
                           min_u32((uint32_t)divide_up(chips, TRAY_CHIPS), GROUP_TRAYS),
                           (uint32_t)divide_up(chips, GROUP_CHIPS)};
    struct system *cabled = arena_copy(arena, system, 1, sizeof *system);
    cabled->graph = list_cables(&fly, arena, system, chips);
    struct wiring *wiring = graph_wire_chips(arena, cabled, chips, seed, err);
    if (!wiring || wiring->fabric.symmetry_count)
        return wiring;
    const uint32_t in_group_hops = 3;
    wiring->dimension_count = 0;
    add_level(wiring, system, "chip", (struct coordinate){1, fly.tray_chips}, fly.tray_chips - 1,
              1);
    add_level(wiring, system, "tray", (struct coordinate){TRAY_CHIPS, fly.trays},
              TRAY_CHIPS * COPPER_LINKS, in_group_hops);
    add_level(wiring, system, "group", (struct coordinate){GROUP_CHIPS, fly.groups}, GROUP_CHIPS,
              2 * in_group_hops + 1);
    return wiring;
}
