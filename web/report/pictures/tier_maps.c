/* tier_maps.c - the load on a switched network: for each tier, a cell for each device at the lower
 * end of its links, or for each block of them in a large system. */

#include "web/report/pictures/pictures.h"

#include "base/json.h"
#include "base/numbering.h"

#include <stdlib.h>
#include <string.h>

/* A link belongs to whichever of its ends comes first here. */
static const char *const device_types[] = {"chip", "nic",  "nvswitch", "pcie",   "host",
                                           "cpu",  "leaf", "spine",    "router", "site"};

enum {
    DEVICE_TYPES = COUNT_OF(device_types),
    MAX_DEVICES = 1 << 26, /* bounds a name that SQL has changed */
};

struct end {
    uint32_t type, index; /* the type is DEVICE_TYPES for any other */
};

/* The links of one tier that belong to one type of device. */
struct tier_map {
    const char *kind, *tier;
    uint32_t type, devices, block;
    struct heat heat;
};

struct tier_maps {
    struct numbering keys;
    struct tier_map *at;
    size_t capacity;
    struct arena arena;
};

struct named_device device_named(const unsigned char *column) {
    const char *name = column ? (const char *)column : "";
    size_t letters = strcspn(name, DIGITS);
    struct named_device device = {.index =
                                      (uint32_t)(strtoul(name + letters, NULL, 10) % MAX_DEVICES)};
    memcpy(device.type.text, name, letters < sizeof device.type.text ? letters : 0);
    return device;
}

static struct end end_named(const unsigned char *column) {
    struct named_device device = device_named(column);
    struct end end = {.index = device.index};
    while (end.type < DEVICE_TYPES && strcmp(device.type.text, device_types[end.type]) != 0)
        end.type++;
    return end;
}

static struct tier_map *map_for(struct tier_maps *maps, const char *kind, const char *tier,
                                uint32_t type) {
    struct short_text key = short_printf("%u %s %s", type, kind, tier);
    uint32_t known = maps->keys.count, number = numbering_add_text(&maps->keys, key.text);
    if (number == known) {
        maps->at = reserve(maps->at, &maps->capacity, known + 1, sizeof *maps->at);
        maps->at[number] = (struct tier_map){.kind = arena_format(&maps->arena, "%s", kind),
                                             .tier = arena_format(&maps->arena, "%s", tier),
                                             .type = type};
    }
    return &maps->at[number];
}

/* Until a map has its cells, this only counts its devices. */
static void add_link(void *maps, sqlite3_stmt *row) {
    const char *kind = (const char *)sqlite3_column_text(row, 0);
    const char *tier = (const char *)sqlite3_column_text(row, 1);
    struct end src = end_named(sqlite3_column_text(row, 2)),
               dst = end_named(sqlite3_column_text(row, 3));
    struct end lower = dst.type < src.type ? dst : src;
    if (!kind || !tier || is_torus_axis(tier) || lower.type == DEVICE_TYPES)
        return;
    struct tier_map *map = map_for(maps, kind, tier, lower.type);
    if (map->block == 0)
        map->devices = max_u32(map->devices, lower.index + 1);
    else
        heat_add(&map->heat, lower.index / map->block, sqlite3_column_double(row, 4),
                 sqlite3_column_value(row, 5));
}

static bool add_links(const struct evidence *evidence, struct tier_maps *maps, struct error *err) {
    return store_each_row(evidence->store,
                          "SELECT kind, tier, src, dst, utilization, wait_s FROM link_stats"
                          " WHERE run_id = ?1",
                          evidence->run_id, add_link, maps, err);
}

static json_t *finish_map(struct tier_map *map) {
    json_t *object =
        json_pack("{so so ss sI sI}", "kind", text_to_json(map->kind), "tier",
                  text_to_json(map->tier), "device", device_types[map->type], "devices",
                  (json_int_t)map->devices, "block", (json_int_t)map->block);
    heat_finish(&map->heat, object);
    return object;
}

bool has_switched_tier(const struct evidence *evidence) {
    const json_t *tiers = evidence->tiers;
    for (size_t i = 0; i < json_array_size(tiers); i++)
        if (!is_torus_axis(member_text(json_array_get(tiers, i), "tier")))
            return true;
    return false;
}

static void make_cells(struct tier_map *map) {
    map->block = 1;
    while (divide_up(map->devices, map->block) > MAX_DRAWN_DEVICES)
        map->block *= 2;
    map->heat = heat_new(divide_up(map->devices, map->block));
}

/* The links are read twice: to count each map's devices, and then to fill its cells. */
bool add_tier_maps(const struct evidence *evidence, json_t *detail, struct error *err) {
    struct tier_maps maps = {0};
    bool ok = !has_switched_tier(evidence) || add_links(evidence, &maps, err);
    for (uint32_t i = 0; i < maps.keys.count; i++)
        make_cells(&maps.at[i]);
    if (ok && maps.keys.count > 0)
        ok = add_links(evidence, &maps, err);

    json_t *list = json_array();
    for (uint32_t type = 0; type < DEVICE_TYPES; type++)
        for (uint32_t i = 0; i < maps.keys.count; i++)
            if (maps.at[i].type == type)
                json_array_append_new(list, finish_map(&maps.at[i]));
    json_object_set_new(detail, "tier_maps", list);
    free(maps.at);
    numbering_free(&maps.keys);
    arena_free(&maps.arena);
    return ok;
}
