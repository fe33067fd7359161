/* tier_maps.c - the load on a switched network: for each tier, a cell for each device at the lower
 * end of its links, or for each block of them in a large system. */

#include "web/report/pictures/pictures.h"

#include "base/json.h"

#include <stdlib.h>

/* A link belongs to whichever of its ends comes first here. */
static const char *const device_types[] = {"chip", "nic",  "nvswitch", "pcie",   "host",
                                           "cpu",  "leaf", "spine",    "router", "site"};

enum {
    DEVICE_TYPES = COUNT_OF(device_types)
};

/* The links of one tier that belong to one type of device. */
struct tier_map {
    uint32_t devices, block; /* both 0 until it has a link */
    struct heat heat;
};

struct mapped_tier {
    json_t *tier;
    struct tier_map maps[DEVICE_TYPES];
};

struct tier_maps {
    LIST_OF(struct mapped_tier) tiers; /* from the chips outwards */
    uint32_t src_type, dst_type;       /* of the last link, and most likely of the next */
};

/* DEVICE_TYPES for any other. */
static uint32_t type_of(const struct stored_device *device, uint32_t guess) {
    if (guess < DEVICE_TYPES && device_is_of_type(device, device_types[guess]))
        return guess;
    uint32_t type = 0;
    while (type < DEVICE_TYPES && !device_is_of_type(device, device_types[type]))
        type++;
    return type;
}

static bool start_tier(void *context, json_t *tier) {
    struct tier_maps *maps = context;
    if (is_torus_axis(member_text(tier, "tier")))
        return false;
    LIST_ADD(maps->tiers, ((struct mapped_tier){json_incref(tier)}));
    return true;
}

static void add_link(void *context, const struct stored_link *link) {
    struct tier_maps *maps = context;
    maps->src_type = type_of(&link->src, maps->src_type);
    maps->dst_type = type_of(&link->dst, maps->dst_type);
    uint32_t type = min_u32(maps->src_type, maps->dst_type);
    uint32_t index = type == maps->src_type ? link->src.index : link->dst.index;
    if (type == DEVICE_TYPES)
        return;
    struct tier_map *map = &maps->tiers.at[maps->tiers.count - 1].maps[type];
    if (map->block == 0)
        *map = (struct tier_map){.block = 1, .heat = heat_new(MAX_DRAWN_DEVICES)};
    map->devices = max_u32(map->devices, index + 1);
    for (; index / map->block >= MAX_DRAWN_DEVICES; map->block *= 2)
        heat_halve(&map->heat);
    heat_add(&map->heat, index / map->block, link);
}

struct link_visitor tier_maps_start(void) {
    return (struct link_visitor){allocate(1, sizeof(struct tier_maps)), start_tier, add_link};
}

static json_t *finish_map(struct tier_map *map, const json_t *tier, uint32_t type) {
    json_t *object =
        json_pack("{sO sO ss sI sI}", "kind", json_object_get(tier, "kind"), "tier",
                  json_object_get(tier, "tier"), "device", device_types[type], "devices",
                  (json_int_t)map->devices, "block", (json_int_t)map->block);
    map->heat.count = divide_up(map->devices, map->block);
    heat_finish(&map->heat, object);
    return object;
}

void tier_maps_finish(struct link_visitor visitor, json_t *detail) {
    struct tier_maps *maps = visitor.context;
    struct mapped_tier *tiers = maps->tiers.at;
    json_t *list = json_array();
    for (uint32_t type = 0; type < DEVICE_TYPES; type++)
        for (size_t i = 0; i < maps->tiers.count; i++)
            if (tiers[i].maps[type].block > 0)
                json_array_append_new(list, finish_map(&tiers[i].maps[type], tiers[i].tier, type));
    json_object_set_new(detail, "tier_maps", list);
    for (size_t i = 0; i < maps->tiers.count; i++)
        json_decref(tiers[i].tier);
    free(tiers);
    free(maps);
}
