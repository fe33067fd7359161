/* tier_maps.c - the load on a switched network: for each tier, a cell for each device at the lower
 * end of its links, or for each block of them in a large system. */

#include "web/report/pictures/pictures.h"

#include "base/json.h"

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
    uint32_t devices, block; /* both 0 until it has a link */
    struct heat heat;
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

/* `maps` are those of the link's tier, by type. */
static void add_link(void *maps, sqlite3_stmt *row) {
    struct end src = end_named(sqlite3_column_text(row, 0)),
               dst = end_named(sqlite3_column_text(row, 1));
    struct end lower = dst.type < src.type ? dst : src;
    if (lower.type == DEVICE_TYPES)
        return;
    struct tier_map *map = (struct tier_map *)maps + lower.type;
    if (map->block == 0)
        *map = (struct tier_map){.block = 1, .heat = heat_new(MAX_DRAWN_DEVICES)};
    map->devices = max_u32(map->devices, lower.index + 1);
    for (; lower.index / map->block >= MAX_DRAWN_DEVICES; map->block *= 2)
        heat_halve(&map->heat);
    heat_add(&map->heat, lower.index / map->block, sqlite3_column_double(row, 2),
             sqlite3_column_value(row, 3));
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

static bool add_links(const struct evidence *evidence, const json_t *tier, struct tier_map *maps,
                      struct error *err) {
    char *sql = sqlite3_mprintf("SELECT src, dst, utilization, wait_s FROM link_stats"
                                " WHERE run_id = ?1 AND kind = %Q AND tier = %Q",
                                member_text(tier, "kind"), member_text(tier, "tier"));
    bool ok = is_torus_axis(member_text(tier, "tier")) ||
              store_each_row(evidence->store, sql, evidence->run_id, add_link, maps, err);
    sqlite3_free(sql);
    return ok;
}

bool add_tier_maps(const struct evidence *evidence, json_t *detail, struct error *err) {
    json_t *outermost_first = json_copy(evidence->tiers);
    sort_by_member(outermost_first, "first_link");
    size_t tiers = json_array_size(outermost_first);
    struct tier_map(*maps)[DEVICE_TYPES] = allocate(tiers + 1, sizeof *maps);
    bool ok = true;
    for (size_t i = 0; ok && i < tiers; i++)
        ok = add_links(evidence, json_array_get(outermost_first, i), maps[i], err);

    json_t *list = json_array();
    for (uint32_t type = 0; type < DEVICE_TYPES; type++)
        for (size_t i = tiers; i-- > 0;)
            if (maps[i][type].block > 0)
                json_array_append_new(
                    list, finish_map(&maps[i][type], json_array_get(outermost_first, i), type));
    json_object_set_new(detail, "tier_maps", list);
    free(maps);
    json_decref(outermost_first);
    return ok;
}
