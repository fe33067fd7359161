/* group_spellings.c - the three ways in which HLO writes teams of ids:
 *
 *     {{0,2},{1,3}}        [2,2]<=[2,2]T(1,0)        mesh['a'=2,'b'=2] {'a'} */
#include "traces/hlo/replica_groups.h"

#include "traces/hlo/module.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_AXES = 64
};

struct axes {
    uint32_t count;
    uint32_t size[MAX_AXES], stride[MAX_AXES];
};

static bool skip(const char **text, const char *token) {
    *text += strspn(*text, " \t\n");
    if (!starts_with(*text, token))
        return false;
    *text += strlen(token);
    return true;
}

static bool take_id(const char **text, uint32_t *id) {
    uint64_t number;
    if (!skip(text, "") || !take_number(text, &number) || number > MAX_TRACE_RANKS)
        return false;
    *id = (uint32_t)number;
    return true;
}

/* "1,2,3" and then `close`. */
static bool take_ids(const char **text, const char *close, struct rank_list *ids) {
    for (bool first = true; !skip(text, close); first = false) {
        uint32_t id;
        if ((!first && !skip(text, ",")) || !take_id(text, &id))
            return false;
        rank_list_add(ids, id);
    }
    return true;
}

static bool parse_lists(const char *text, struct teams *teams) {
    if (!skip(&text, "{"))
        return false;
    while (!skip(&text, "}")) {
        if ((teams->ends.count && !skip(&text, ",")) || !skip(&text, "{") ||
            !take_ids(&text, "}", &teams->ranks))
            return false;
        teams_end(teams);
    }
    return true;
}

static bool add_axis(struct axes *axes, uint32_t size, uint32_t stride) {
    if (axes->count == MAX_AXES || !size)
        return false;
    axes->size[axes->count] = size;
    axes->stride[axes->count++] = stride;
    return true;
}

/* The last axis is the fastest. Returns the count of ids, or 0 if it is past the limit. */
static uint32_t lay_out(struct axes *axes) {
    uint64_t count = 1;
    for (uint32_t i = axes->count; i-- > 0 && count <= MAX_TRACE_RANKS; count *= axes->size[i])
        axes->stride[i] = (uint32_t)count;
    return count <= MAX_TRACE_RANKS ? (uint32_t)count : 0;
}

/* Where the element at `index` of a row-major walk over `axes` lies. */
static uint32_t offset_at(const struct axes *axes, uint32_t index) {
    uint32_t offset = 0;
    for (uint32_t i = axes->count; i-- > 0; index /= axes->size[i])
        offset += index % axes->size[i] * axes->stride[i];
    return offset;
}

static bool take_axes(const char **text, struct axes *axes) {
    struct rank_list sizes = {0};
    bool ok = skip(text, "[") && take_ids(text, "]", &sizes);
    for (size_t i = 0; ok && i < sizes.count; i++)
        ok = add_axis(axes, sizes.at[i], 0);
    free(sizes.at);
    return ok && lay_out(axes);
}

static bool take_transposition(const char **text, struct axes *axes) {
    struct rank_list order = {0};
    struct axes old = *axes;
    bool ok = take_ids(text, ")", &order) && order.count == old.count;
    axes->count = 0;
    for (size_t i = 0; ok && i < order.count; i++) {
        uint32_t axis = order.at[i];
        ok = axis < old.count && add_axis(axes, old.size[axis], old.stride[axis]);
        if (ok)
            old.size[axis] = 0; /* so that it cannot be taken twice */
    }
    free(order.at);
    return ok;
}

/* "[2,4]T(1,0)" */
static bool take_iota(const char **text, struct rank_list *ids) {
    struct axes axes = {0};
    if (!take_axes(text, &axes))
        return false;
    uint32_t count = lay_out(&axes);
    if (skip(text, "T(") && !take_transposition(text, &axes))
        return false;
    for (uint32_t i = 0; i < count; i++)
        rank_list_add(ids, offset_at(&axes, i));
    return true;
}

static bool parse_iota(const char *text, struct teams *teams) {
    struct axes shape = {0};
    if (!take_axes(&text, &shape) || shape.count != 2 || !skip(&text, "<=") ||
        !take_iota(&text, &teams->ranks) || teams->ranks.count != lay_out(&shape))
        return false;
    for (uint32_t team = 1; team <= shape.size[0]; team++)
        rank_list_add(&teams->ends, team * shape.size[1]);
    return true;
}

static bool take_name(const char **text, struct numbering *names, uint32_t *number) {
    skip(text, "'");
    size_t length = strcspn(*text, "'=:,}]");
    *number = numbering_add(names, *text, length);
    *text += length;
    skip(text, "'");
    return length > 0;
}

/* "'a'=2,'b'=4]" */
static bool take_mesh(const char **text, struct numbering *names, struct axes *mesh) {
    while (!skip(text, "]")) {
        uint32_t axis, size;
        if ((mesh->count && !skip(text, ",")) || !take_name(text, names, &axis) ||
            axis != mesh->count || !skip(text, "=") || !take_id(text, &size) ||
            !add_axis(mesh, size, 0))
            return false;
    }
    return lay_out(mesh);
}

static bool coordinates_nest(struct coordinate a, struct coordinate b) {
    return a.size == 1 || a.stride % coordinate_end(b) == 0 || b.stride % coordinate_end(a) == 0;
}

/* "{'a','b':(2)2}", where (p)s is the middle of an axis split into p, s and the rest. */
static bool take_group_axes(const char **text, struct numbering *names, const struct axes *mesh,
                            struct coordinates *coordinates) {
    if (!skip(text, "{"))
        return false;
    for (bool first = true; !skip(text, "}"); first = false) {
        uint32_t axis, before = 1;
        if ((!first && !skip(text, ",")) || !take_name(text, names, &axis) || axis >= mesh->count)
            return false;
        uint32_t size = mesh->size[axis];
        if (skip(text, ":(") &&
            !(take_id(text, &before) && skip(text, ")") && take_id(text, &size)))
            return false;
        uint64_t outer = (uint64_t)before * size;
        if (!outer || mesh->size[axis] % outer)
            return false;
        struct coordinate coordinate = {mesh->stride[axis] * (uint32_t)(mesh->size[axis] / outer),
                                        size};
        for (uint32_t i = 0; i < coordinates->count; i++)
            if (!coordinates_nest(coordinate, coordinates->at[i]))
                return false;
        coordinates_add(coordinates, coordinate);
    }
    return true;
}

/* "(0,2,1,3)" or "([2,2]T(1,0))" */
static bool take_device_order(const char **text, struct rank_list *order) {
    if (!skip(text, "("))
        return false;
    return **text == '[' ? take_iota(text, order) && skip(text, ")") : take_ids(text, ")", order);
}

static bool parse_mesh(const char *text, const char *device_ids, struct teams *teams) {
    struct numbering names = {0};
    struct axes mesh = {0};
    struct rank_list order = {0};
    struct coordinates coordinates = {0};
    bool ok = skip(&text, "mesh[") && take_mesh(&text, &names, &mesh);
    if (ok && device_ids) {
        text = device_ids;
        ok = take_device_order(&text, &order) && order.count == lay_out(&mesh);
    }
    ok = ok && take_group_axes(&text, &names, &mesh, &coordinates);
    if (ok)
        teams_of_coordinates(teams, &coordinates, lay_out(&mesh));
    for (size_t i = 0; ok && device_ids && i < teams->ranks.count; i++)
        teams->ranks.at[i] = order.at[teams->ranks.at[i]];
    free(order.at);
    numbering_free(&names);
    return ok;
}

bool parse_group_spelling(const char *text, const char *device_ids, struct teams *teams) {
    if (*text == '{')
        return parse_lists(text, teams);
    return *text == '[' ? parse_iota(text, teams) : parse_mesh(text, device_ids, teams);
}
