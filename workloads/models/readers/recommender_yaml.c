/* recommender_yaml.c - podsim's description of a recommendation model; see docs/models.md. */
#include "workloads/models/readers/readers.h"

#define MAX_ROWS 1000000000000U /* of one table */
#define MAX_LOOKUPS 1e6         /* in one table, for one sample */

enum {
    MAX_TABLES = 1 << 16
};

static const char *const model_keys[] = {"description", "tables",     "dense_features",
                                         "bottom_mlp",  "top_inputs", "top_mlp"};
static const char *const table_keys[] = {"count", "rows", "dim", "lookups"};

static bool read_lookups(const struct item *item, double *lookups, struct error *err) {
    *lookups = 1;
    if (!item)
        return true;
    if (!item_quantity(item, UNIT_NUMBER, lookups, err))
        return false;
    if (*lookups <= 0 || *lookups > MAX_LOOKUPS)
        return FAIL_AT(item, err, "give a number above 0, up to %g", MAX_LOOKUPS);
    return true;
}

static bool read_table_group(const struct item *item, struct embedding_tables *tables,
                             struct error *err) {
    if (!item_check_keys(item, table_keys, COUNT_OF(table_keys), err))
        return false;
    struct key_reader keys = {.map = item, .err = err};
    tables->count = item_find(item, "count") ? key_required(&keys, "count", MAX_TABLES) : 1;
    tables->dim = key_required(&keys, "dim", MAX_WIDTH);
    const struct item *rows = keys.failed ? NULL : item_require(item, "rows", err);
    return rows && item_in_range(rows, 1, MAX_ROWS, &tables->rows, err) &&
           read_lookups(item_find(item, "lookups"), &tables->lookups, err);
}

static bool read_tables(struct arena *arena, const struct item *list, struct recommender *model,
                        struct error *err) {
    if (!item_expect(list, ITEM_LIST, err))
        return false;
    struct embedding_tables *tables = arena_allocate(arena, list->count, sizeof *tables);
    double parameters = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (!read_table_group(&list->children[i], &tables[i], err))
            return false;
        parameters += (double)tables[i].count * (double)tables[i].rows * tables[i].dim;
    }
    model->tables = tables;
    model->table_groups = (uint32_t)list->count;
    if (!list->count || table_count(model) > MAX_TABLES || parameters > MAX_PARAMETERS)
        return FAIL_AT(list, err, "give 1 to %s tables, with up to %g parameters in all",
                       format_count(MAX_TABLES).text, MAX_PARAMETERS);
    return true;
}

/* `list` gives the width of each layer's output. */
static const struct dense_layer *read_mlp(struct arena *arena, const struct item *list,
                                          uint32_t inputs, struct error *err) {
    if (!item_expect(list, ITEM_LIST, err))
        return NULL;
    if (!list->count || list->count > MAX_LAYERS) {
        (void)FAIL_AT(list, err, "give the widths of 1 to %d layers", MAX_LAYERS);
        return NULL;
    }
    struct dense_layer *layers = arena_allocate(arena, list->count, sizeof *layers);
    for (size_t i = 0; i < list->count; i++) {
        uint64_t outputs;
        if (!item_in_range(&list->children[i], 1, MAX_WIDTH, &outputs, err))
            return NULL;
        layers[i] = (struct dense_layer){inputs, (uint32_t)outputs};
        inputs = layers[i].outputs;
    }
    return layers;
}

static bool read_bottom(struct arena *arena, struct key_reader *keys, struct recommender *model) {
    if (!key_find(keys, "bottom_mlp|dense_features"))
        return true;
    uint32_t features = key_required(keys, "dense_features", MAX_WIDTH);
    const struct item *list =
        keys->failed ? NULL : item_require(keys->map, "bottom_mlp", keys->err);
    if (!list || !(model->bottom = read_mlp(arena, list, features, keys->err)))
        return false;
    model->bottom_count = (uint32_t)list->count;
    return true;
}

/* A dot product for each pair of vectors, beside the output of the bottom layers. */
static uint32_t interaction_width(const struct recommender *model) {
    uint64_t vectors = table_count(model) + (model->bottom_count > 0);
    uint64_t passed_on = model->bottom_count ? model->bottom[model->bottom_count - 1].outputs : 0;
    return (uint32_t)(vectors * (vectors - 1) / 2 + passed_on);
}

bool read_recommender_yaml(struct arena *arena, const struct item *root, struct model *whole,
                           struct error *err) {
    static const struct model_layer layers[] = {{{{&tables_block}}}, {{{&interaction_block}}}};
    struct recommender *model = &whole->recommender;
    struct key_reader keys = {.map = root, .err = err};
    if (!item_check_keys(root, model_keys, COUNT_OF(model_keys), err) ||
        !read_tables(arena, item_find(root, "tables"), model, err) ||
        !read_bottom(arena, &keys, model))
        return false;
    uint32_t inputs = interaction_width(model);
    if (!inputs || inputs > MAX_WIDTH || item_find(root, "top_inputs"))
        inputs = key_required(&keys, "top_inputs", MAX_WIDTH);
    const struct item *list = keys.failed ? NULL : item_require(root, "top_mlp", err);
    if (!list || !(model->top = read_mlp(arena, list, inputs, err)))
        return false;
    model->top_count = (uint32_t)list->count;
    return model_set_layers(whole, arena, layers, COUNT_OF(layers), err);
}
