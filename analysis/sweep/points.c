#include "analysis/sweep/points.h"

#include "run/session/session.h"

#include <stdlib.h>
#include <string.h>

struct sweep_axis {
    const char *name; /* the option's, or a key of the system */
    const struct option *option;
    bool is_system_key;
    const struct item *values;
    size_t count;
};

struct sweep_loader {
    struct points *points;
    const struct scenario *flags;
    struct error *err;
};

static bool add_axis(struct sweep_loader *loader, const struct item *at, struct sweep_axis axis) {
    struct points *points = loader->points;
    if (!axis.count)
        return FAIL_AT(at, loader->err, "the list is empty, so the sweep has no points");
    if (axis.option->flags & OPTION_LOCAL)
        return FAIL_AT(at, loader->err, "says where results go, and so cannot be an axis");
    for (size_t i = 0; i < points->axis_count; i++)
        if (same_text(points->axes[i].name, axis.name))
            return FAIL_AT(at, loader->err, "is given twice, in two spellings; keep one");
    points->axes =
        reserve(points->axes, &points->axis_capacity, points->axis_count + 1, sizeof axis);
    points->axes[points->axis_count++] = axis;
    return true;
}

/* Each of `items` may be a range. One that cannot be read stays, to fail as its own point. */
static bool add_series_axis(struct sweep_loader *loader, const struct option *option,
                            const struct item *at, const struct item *items, size_t item_count) {
    struct arena *arena = &loader->points->arena;
    struct item *values = NULL;
    size_t count = 0, capacity = 0;
    for (size_t i = 0; i < item_count && count <= MAX_SWEEP_POINTS; i++) {
        size_t text_count;
        const char **texts = option_parse(arena, option, items[i].text, &text_count, loader->err);
        for (size_t t = 0; t < (texts ? text_count : 1); t++) {
            values = reserve(values, &capacity, count + 1, sizeof *values);
            values[count] = items[i];
            values[count++].text = texts ? texts[t] : items[i].text;
        }
    }
    struct sweep_axis axis = {option->name, option, false,
                              arena_copy(arena, values, count, sizeof *values), count};
    free(values);
    return add_axis(loader, at, axis);
}

static bool is_set_by_flag(const struct scenario *flags, const char *key) {
    size_t count;
    const char *const *settings = scenario_texts(flags, "set", &count);
    for (size_t i = 0; i < count; i++)
        if (starts_with(settings[i], key) && settings[i][strlen(key)] == '=')
            return true;
    return false;
}

static bool set_system_key(struct scenario *scenario, const char *key, struct item value,
                           struct error *err) {
    value.key = key;
    struct item map = {
        .kind = ITEM_MAP, .file = value.file, .line = value.line, .children = &value, .count = 1};
    return scenario_set_item(scenario, "set", &map, err);
}

static bool take_system_keys(struct sweep_loader *loader, const struct option *option,
                             const char *prefix, const struct item *map) {
    struct points *points = loader->points;
    bool ok = true;
    for (size_t i = 0; ok && i < map->count; i++) {
        const struct item *entry = &map->children[i];
        const char *key =
            arena_format(&points->arena, "%s%s%s", prefix, *prefix ? "." : "", entry->key);
        if (entry->kind == ITEM_MAP)
            ok = take_system_keys(loader, option, key, entry);
        else if (entry->kind != ITEM_LIST)
            ok = set_system_key(points->fixed, key, *entry, loader->err);
        else if (!is_set_by_flag(loader->flags, key))
            ok = add_axis(loader, entry,
                          (struct sweep_axis){key, option, true, entry->children, entry->count});
    }
    return ok;
}

static bool is_axis(const struct option *option, const struct item *entry) {
    bool nested = false;
    for (size_t i = 0; i < entry->count; i++)
        nested = nested || entry->children[i].kind != ITEM_SCALAR;
    return entry->kind == ITEM_LIST && (nested || !(option->flags & OPTION_REPEATABLE));
}

static bool take_entry(struct sweep_loader *loader, const struct item *entry) {
    struct points *points = loader->points;
    const char *name = option_name_of_key(&points->arena, entry->key);
    if (same_text(name, "command"))
        return true;
    const struct option *option = scenario_option(points->fixed, name, loader->err);
    if (!option)
        return FAIL_WITHIN(loader->err, "%s:%u", entry->file, entry->line);
    if (option->type == OPTION_SETTING && entry->kind == ITEM_MAP)
        return take_system_keys(loader, option, "", entry);
    if (option->type != OPTION_SETTING && scenario_has(loader->flags, name))
        return true;
    if (!is_axis(option, entry))
        return scenario_set_item(points->fixed, name, entry, loader->err);
    if (option->flags & OPTION_SERIES)
        return add_series_axis(loader, option, entry, entry->children, entry->count);
    return add_axis(loader, entry,
                    (struct sweep_axis){name, option, false, entry->children, entry->count});
}

/* A range that stood alone, in the file or in a flag, becomes the last axis. */
static bool take_fixed_series(struct sweep_loader *loader, const struct item *root) {
    struct points *points = loader->points;
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(points->fixed, i)); i++) {
        size_t count;
        const char *const *texts = scenario_texts(points->fixed, option->name, &count);
        if (option->type == OPTION_OUTPUT)
            return FAIL_INPUT(loader->err,
                              "every point of a sweep would write over --%s; repeat one "
                              "point with `podsim run`",
                              option->name);
        if (!(option->flags & OPTION_SERIES) || count == 1)
            continue;
        struct item *items = arena_allocate(&points->arena, count, sizeof *items);
        for (size_t t = 0; t < count; t++)
            items[t] = (struct item){ITEM_SCALAR, root->line, root->file, .text = texts[t]};
        if (!add_series_axis(loader, option, root, items, count))
            return false;
    }
    return true;
}

static bool count_points(struct points *points, const char *file, struct error *err) {
    double count = 1;
    for (size_t i = 0; i < points->axis_count; i++)
        count *= (double)points->axes[i].count;
    if (count > MAX_SWEEP_POINTS)
        return FAIL_INPUT(err,
                          "%s has %.0f points, and a sweep may have %d; shorten its lists, or "
                          "split it into several files",
                          file, count, MAX_SWEEP_POINTS);
    points->count = (size_t)count;
    return true;
}

bool points_load(struct points *points, const struct scenario *sweep, struct error *err) {
    *points = (struct points){0};
    const struct item *root = scenario_document(&points->arena, scenario_text(sweep, "file"), err);
    const struct command *command = root ? scenario_item_command(root, err) : NULL;
    if (!command)
        return false;
    if (!command->is_single_run || !command_has_group(command, "store"))
        return FAIL_INPUT(err,
                          "%s: a sweep needs a command that simulates one run, which %s does not",
                          root->file, command->name);
    points->fixed = scenario_new(command);
    struct scenario *flags = scenario_copy(sweep);
    scenario_unset(flags, "file");
    scenario_unset(flags, "shard");
    scenario_unset(flags, "threads");
    struct sweep_loader loader = {points, flags, err};
    bool ok = true;
    for (size_t i = 0; ok && i < root->count; i++)
        ok = take_entry(&loader, &root->children[i]);
    ok = ok && scenario_override(points->fixed, flags, err) && take_fixed_series(&loader, root) &&
         count_points(points, root->file, err);
    scenario_free(flags);
    return ok;
}

void points_free(struct points *points) {
    scenario_free(points->fixed);
    free(points->axes);
    arena_free(&points->arena);
}

static const struct item *value_on_axis(const struct points *points, size_t index, size_t axis) {
    for (size_t faster = axis + 1; faster < points->axis_count; faster++)
        index /= points->axes[faster].count;
    return &points->axes[axis].values[index % points->axes[axis].count];
}

size_t point_next_on_axes(const struct points *points, size_t index) {
    size_t stride = 1;
    for (size_t i = points->axis_count; i-- && stride * points->axes[i].count <= index;)
        stride *= points->axes[i].count;
    return index + stride;
}

struct scenario *point_scenario(const struct points *points, size_t index, struct error *err) {
    struct scenario *scenario = scenario_copy(points->fixed);
    for (size_t i = 0; i < points->axis_count; i++) {
        const struct sweep_axis *axis = &points->axes[i];
        const struct item *value = value_on_axis(points, index, i);
        if (axis->is_system_key ? !set_system_key(scenario, axis->name, *value, err)
                                : !scenario_set_item(scenario, axis->name, value, err)) {
            scenario_free(scenario);
            return NULL;
        }
    }
    return scenario;
}

static void describe_value(const struct item *value, struct text *text) {
    text_add(text, value->text);
    for (size_t i = 0; i < value->count; i++) {
        const struct item *child = &value->children[i];
        text_add(text, i ? " " : "");
        if (child->key)
            text_printf(text, "%s%c", child->key, child->kind == ITEM_MAP ? '.' : '=');
        describe_value(child, text);
    }
}

json_t *point_values(const struct points *points, size_t index) {
    json_t *values = json_object();
    for (size_t i = 0; i < points->axis_count; i++) {
        struct text text = {0};
        describe_value(value_on_axis(points, index, i), &text);
        json_object_set_new(values, points->axes[i].name, text_to_json(text.data));
        text_free(&text);
    }
    return values;
}
