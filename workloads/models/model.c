#include "workloads/models/model.h"

#include <float.h>
#include <math.h>
#include <string.h>

bool model_set_layers(struct model *model, struct arena *arena, const struct model_layer *layers,
                      uint32_t count, struct error *err) {
    struct model_layer *types = arena_allocate(arena, MAX_LAYER_TYPES, sizeof *types);
    uint8_t *type_at = arena_allocate(arena, count, sizeof *type_at);
    uint32_t type_count = 0;
    for (uint32_t position = 0; position < count; position++) {
        uint8_t type = 0;
        while (type < type_count && memcmp(&types[type], &layers[position], sizeof *types) != 0)
            type++;
        if (type == MAX_LAYER_TYPES)
            return FAIL_INPUT(err, "the model has over %d types of layer", MAX_LAYER_TYPES);
        if (type == type_count)
            types[type_count++] = layers[position];
        type_at[position] = type;
    }
    model->positions = count;
    model->type_count = type_count;
    model->types = types;
    model->type_at = type_at;
    return true;
}

void model_count_layers(const struct model *model, uint32_t first, uint32_t end,
                        struct layer_counts *counts) {
    for (uint32_t position = first; position < end; position++)
        counts->of_type[model->type_at[position]]++;
}

uint32_t model_count_blocks(const struct model *model, const struct block_kind *kind) {
    uint32_t count = 0;
    for (uint32_t position = 0; position < model->positions; position++)
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS; i++)
            count += model->types[model->type_at[position]].blocks[i].kind == kind;
    return count;
}

uint32_t model_count_windows(const struct model *model) {
    uint32_t count = 0;
    for (uint32_t position = 0; position < model->positions; position++)
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS; i++)
            count += model->types[model->type_at[position]].blocks[i].window > 0;
    return count;
}

bool model_check_degrees(const struct model *model, uint32_t tp, uint32_t ep, struct error *err) {
    const struct transformer *shape = &model->transformer;
    if (shape->heads % tp != 0)
        return REFUSE(err, "--tp %u does not divide the %u heads", tp, shape->heads);
    if (ep > 1 && shape->experts == 0)
        return REFUSE(err, "--ep %u needs experts, and %s has none", ep, model->name);
    if (shape->experts % ep != 0)
        return REFUSE(err, "--ep %u does not divide the %u experts", ep, shape->experts);
    return true;
}

uint64_t table_count(const struct recommender *model) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        count += model->tables[i].count;
    return count;
}

double rows_per_sample(const struct recommender *model) {
    double rows = 0;
    for (uint32_t i = 0; i < model->table_groups; i++)
        rows += model->tables[i].count * model->tables[i].lookups;
    return rows;
}

static bool routes_by_groups(const struct transformer *model) {
    return model->groups_per_token > 0 && model->groups_per_token < model->expert_groups;
}

double experts_within_reach(const struct transformer *model) {
    if (!routes_by_groups(model))
        return model->experts;
    return (double)model->experts * model->groups_per_token / model->expert_groups;
}

/* Of equal `bins` that hold `items` in all, when `draws` different items are taken at random. */
static double bins_hit(double bins, double items, uint32_t draws) {
    double missed = 1;
    for (uint32_t drawn = 0; drawn < draws && missed > DBL_EPSILON; drawn++)
        missed *= fmax(0, 1 - items / bins / (items - drawn));
    return bins * (1 - missed);
}

double nodes_visited_per_token(const struct transformer *model, uint32_t nodes) {
    double reached = nodes;
    if (routes_by_groups(model))
        reached = nodes >= model->expert_groups
                      ? (double)nodes * model->groups_per_token / model->expert_groups
                      : bins_hit(nodes, model->expert_groups, model->groups_per_token);
    return bins_hit(reached, experts_within_reach(model), model->experts_per_token);
}
