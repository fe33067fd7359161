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
    json_t *tiers; /* that it draws */
    uint32_t kind_count;
    struct drawn_kind kinds[MAX_DRAWN_KINDS]; /* in the order of their first links */
    struct numbering lines;                   /* of struct drawn_link, between blocks */
    struct heat heat;
};

static bool start_tier(void *context, json_t *tier) {
    struct switch_map *map = context;
    return !has_word("pcie nic socket", member_text(tier, "kind")) &&
           !has_word("x y z gpu nvswitch", member_text(tier, "tier")) &&
           json_array_append(map->tiers, tier) == 0;
}

/* False if there are too many kinds. */
static bool read_link(struct switch_map *map, const struct stored_link *row,
                      struct drawn_link *link) {
    for (int end = 0; end < 2; end++) {
        const struct stored_device *device = end ? &row->dst : &row->src;
        uint32_t kind = 0;
        while (kind < map->kind_count && !device_is_of_type(device, map->kinds[kind].name.text))
            kind++;
        if (kind == MAX_DRAWN_KINDS)
            return false;
        if (kind == map->kind_count)
            map->kinds[map->kind_count++] = (struct drawn_kind){
                short_printf("%.*s", (int)device->type_length, device->name), .block = 1};
        link->kinds[end] = kind;
        link->indices[end] = device->index;
    }
    return true;
}

static void count_devices(void *context, const struct stored_link *row) {
    struct switch_map *map = context;
    struct drawn_link link;
    if (!read_link(map, row, &link))
        return;
    for (int end = 0; end < 2; end++) {
        struct drawn_kind *kind = &map->kinds[link.kinds[end]];
        kind->devices = max_u32(kind->devices, link.indices[end] + 1);
    }
}

static void add_link(void *context, const struct stored_link *row) {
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
    heat_add(&map->heat, numbering_add(&map->lines, &link, sizeof link), row);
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

struct link_visitor switch_map_start(void) {
    struct switch_map *map = allocate(1, sizeof *map);
    map->tiers = json_array();
    return (struct link_visitor){map, start_tier, count_devices};
}

/* Its tiers are read again, now that the blocks are known. */
static bool draw_links(struct switch_map *map, const struct evidence *evidence, json_t *detail,
                       struct error *err) {
    size_t dots = 0;
    for (struct drawn_kind *kind = map->kinds; kind < map->kinds + map->kind_count; kind++) {
        kind->block = choose_block(max_u32(kind->devices, 1));
        dots += divide_up(kind->devices, kind->block);
    }
    map->heat = heat_new(dots * dots);
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(map->tiers); i++)
        ok = store_each_link(evidence->store, evidence->run_id, json_array_get(map->tiers, i),
                             add_link, map, err);
    json_object_set_new(detail, "switch_map", finish_map(map));
    numbering_free(&map->lines);
    return ok;
}

bool switch_map_finish(struct link_visitor visitor, const struct evidence *evidence, json_t *detail,
                       struct error *err) {
    struct switch_map *map = visitor.context;
    bool ok = evidence && (!map->kind_count || draw_links(map, evidence, detail, err));
    json_decref(map->tiers);
    free(map);
    return ok;
}
