/* switch_map.c - a network as a drawing: its switches and bare chips, or blocks of them in a large
 * system, and a line for the links between each two. The insides of nodes and tori are left out. */

#include "web/report/pictures/pictures.h"

#include "base/json.h"
#include "base/numbering.h"

#include <stdlib.h>

enum {
    MAX_DRAWN_KINDS = 8,
    MAX_DOTS = 72, /* of one kind */
};

struct drawn_kind {
    struct short_text name;
    uint32_t devices, block;
};

struct drawn_link {
    uint32_t kinds[2], indices[2];
};

struct switch_map {
    uint32_t kind_count;
    struct drawn_kind kinds[MAX_DRAWN_KINDS]; /* in the order of their first links */
    struct numbering lines;                   /* of struct drawn_link, between blocks */
    struct heat heat;
};

#define LINKS_SQL                                                                                  \
    "SELECT src, dst, utilization, wait_s FROM link_stats WHERE run_id = ?1"                       \
    " AND kind NOT IN ('pcie', 'nic', 'socket') AND tier NOT IN ('x', 'y', 'z', 'gpu', "           \
    "'nvswitch')"

/* False if there are too many kinds. */
static bool read_link(struct switch_map *map, sqlite3_stmt *row, struct drawn_link *link) {
    for (int end = 0; end < 2; end++) {
        struct named_device device = device_named(sqlite3_column_text(row, end));
        uint32_t kind = 0;
        while (kind < map->kind_count && !same_text(map->kinds[kind].name.text, device.type.text))
            kind++;
        if (kind == MAX_DRAWN_KINDS)
            return false;
        if (kind == map->kind_count)
            map->kinds[map->kind_count++] = (struct drawn_kind){device.type, .block = 1};
        link->kinds[end] = kind;
        link->indices[end] = device.index;
    }
    return true;
}

static void count_devices(void *context, sqlite3_stmt *row) {
    struct switch_map *map = context;
    struct drawn_link link;
    if (!read_link(map, row, &link))
        return;
    for (int end = 0; end < 2; end++) {
        struct drawn_kind *kind = &map->kinds[link.kinds[end]];
        kind->devices = max_u32(kind->devices, link.indices[end] + 1);
    }
}

static void add_link(void *context, sqlite3_stmt *row) {
    struct switch_map *map = context;
    struct drawn_link link;
    if (!read_link(map, row, &link))
        return;
    for (int end = 0; end < 2; end++)
        link.indices[end] /= map->kinds[link.kinds[end]].block;
    if (link.kinds[0] != link.kinds[1] ? link.kinds[0] > link.kinds[1]
                                       : link.indices[0] > link.indices[1])
        link =
            (struct drawn_link){{link.kinds[1], link.kinds[0]}, {link.indices[1], link.indices[0]}};
    heat_add(&map->heat, numbering_add(&map->lines, &link, sizeof link),
             sqlite3_column_double(row, 2), sqlite3_column_value(row, 3));
}

/* Blocks that divide the devices keep groups and pods apart. */
static uint32_t choose_block(uint32_t devices) {
    uint32_t least = (uint32_t)divide_up(devices, MAX_DOTS);
    for (uint32_t block = least; block <= 2 * least; block++)
        if (devices % block == 0)
            return block;
    return least;
}

static json_t *finish_map(struct switch_map *map) {
    json_t *kinds = json_array(), *lines = json_array();
    for (const struct drawn_kind *kind = map->kinds; kind < map->kinds + map->kind_count; kind++)
        json_array_append_new(kinds, json_pack("{so sI sI}", "name", text_to_json(kind->name.text),
                                               "devices", (json_int_t)kind->devices, "block",
                                               (json_int_t)kind->block));
    for (uint32_t i = 0; i < map->lines.count; i++) {
        struct drawn_link line;
        memcpy(&line, numbering_key(&map->lines, i), sizeof line);
        json_array_append_new(lines, json_pack("[iiii]", line.kinds[0], line.indices[0],
                                               line.kinds[1], line.indices[1]));
    }
    json_t *object = json_pack("{so so}", "kinds", kinds, "lines", lines);
    map->heat.count = map->lines.count;
    heat_finish(&map->heat, object);
    return object;
}

bool add_switch_map(const struct evidence *evidence, json_t *detail, struct error *err) {
    struct switch_map map = {0};
    if (!store_each_row(evidence->store, LINKS_SQL, evidence->run_id, count_devices, &map, err))
        return false;
    if (!map.kind_count)
        return true;
    size_t dots = 0;
    for (struct drawn_kind *kind = map.kinds; kind < map.kinds + map.kind_count; kind++) {
        kind->block = choose_block(max_u32(kind->devices, 1));
        dots += divide_up(kind->devices, kind->block);
    }
    map.heat = heat_new(dots * dots);
    bool ok = store_each_row(evidence->store, LINKS_SQL, evidence->run_id, add_link, &map, err);
    json_object_set_new(detail, "switch_map", finish_map(&map));
    numbering_free(&map.lines);
    return ok;
}
