#include "analysis/explain/differences.h"

/* These differ between any two runs, or say again what another key does. */
#define UNCOMPARED_FIGURES "run_id label engine time_ps digest"

struct comparison {
    json_t *rows;
    bool of_results;
    struct text path;
};

static void add_difference(struct comparison *comparison, json_t *a, json_t *b) {
    json_t *row = json_pack("{ss sO? sO?}", "key", comparison->path.data, "a", a, "b", b);
    if (comparison->of_results && json_is_number(a) && json_is_number(b))
        json_object_set_new(row, "ratio",
                            number_to_json(json_number_value(b) / json_number_value(a)));
    json_array_append_new(comparison->rows, row);
}

static void compare_objects(struct comparison *comparison, json_t *first, json_t *second) {
    json_t *keys = json_object(), *unused;
    json_object_update(keys, first);
    json_object_update(keys, second);
    size_t length = comparison->path.length;
    const char *key;
    json_object_foreach(keys, key, unused) {
        json_t *a = json_object_get(first, key), *b = json_object_get(second, key);
        bool is_table = json_is_array(a) || json_is_array(b);
        if (json_equal(a, b) ||
            (comparison->of_results && (is_table || has_word(UNCOMPARED_FIGURES, key))))
            continue;
        text_printf(&comparison->path, "%s%s", length > 0 ? "." : "", key);
        if (json_is_object(a) || json_is_object(b))
            compare_objects(comparison, a, b);
        else
            add_difference(comparison, a, b);
        text_truncate(&comparison->path, length);
    }
    json_decref(keys);
}

static json_t *differences_of(json_t *first, json_t *second, bool of_results) {
    struct comparison comparison = {.rows = json_array(), .of_results = of_results};
    compare_objects(&comparison, first, second);
    text_free(&comparison.path);
    return comparison.rows;
}

struct result *compare_runs(struct store *store, int64_t first_id, int64_t second_id,
                            struct error *err) {
    struct result *first = store_load(store, first_id, err);
    struct result *second = first ? store_load(store, second_id, err) : NULL, *result = NULL;
    if (second) {
        json_t *a = scenario_to_json(first->scenario), *b = scenario_to_json(second->scenario);
        result = result_new(NULL);
        result_set_whole(result, "run_id", (uint64_t)first_id);
        result_set_whole(result, "other_run_id", (uint64_t)second_id);
        result_set_json(result, "scenario_differences", differences_of(a, b, false));
        result_set_json(result, "result_differences",
                        differences_of(first->values, second->values, true));
        json_object_set_new(result->notes, "figures",
                            json_pack("[O O]", first->values, second->values));
        json_decref(a);
        json_decref(b);
    }
    result_free(first);
    result_free(second);
    return result;
}
