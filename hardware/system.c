/* system.c - a system is built in layers: the keys' defaults, its file, then each --set. */
#include "hardware/system.h"

#include "base/document/document.h"
#include "base/files/embedded.h"
#include "base/files/input.h"
#include "hardware/system_keys.h"
#include "hardware/system_name.h"
#include "sim/fabric.h"

#include <math.h>
#include <string.h>

struct words words_join(struct arena *arena, struct words first, struct words second) {
    const char **all = arena_allocate(arena, first.count + second.count, sizeof *all);
    for (size_t i = 0; i < first.count + second.count; i++)
        all[i] = i < first.count ? first.at[i] : second.at[i - first.count];
    return (struct words){all, first.count + second.count};
}

#define PRESET_FOLDER "hardware/presets/"
#define NETWORK_FOLDER "hardware/networks/"

enum {
    MAX_BASE_DEPTH = 16
};

static bool is_file_header(const char *path) {
    return has_word("version base graph", path);
}

/* Note the item of each key under `map` in `given`, by row. */
static bool find_given(struct arena *arena, const struct item *map, const char *section,
                       const struct item **given, struct error *err) {
    for (const struct item *item = map->children; item < map->children + map->count; item++) {
        const char *path = arena_format(arena, "%s%s", section, item->key);
        const struct system_key *key = system_key_named(path);
        if (key && given[key - system_keys])
            return FAIL_AT(item, err, "%s is given twice", path);
        if (key) {
            given[key - system_keys] = item;
        } else if (system_key_under(path) && (item->kind == ITEM_MAP || item->kind == ITEM_NULL)) {
            if (item->count &&
                !find_given(arena, item, arena_format(arena, "%s.", path), given, err))
                return false;
        } else if (!is_file_header(path)) {
            system_key_refuse(path, err);
            return FAIL_WITHIN(err, "%s:%u", item->file, item->line);
        }
    }
    return true;
}

static bool join_list(const struct item *item, struct text *joined, struct error *err) {
    if (item->kind == ITEM_LIST) {
        for (size_t i = 0; i < item->count; i++)
            if (!join_list(&item->children[i], joined, err))
                return false;
        return true;
    }
    if (!item_expect(item, ITEM_SCALAR, err))
        return false;
    text_printf(joined, "%s%s", joined->length ? ", " : "", item->text);
    return true;
}

static bool give_item(struct system *system, struct arena *arena, const struct system_key *key,
                      const struct item *item, struct error *err) {
    if (!system_key_is_list(key) && !item_expect(item, ITEM_SCALAR, err))
        return false;
    struct text value = {0};
    bool ok = join_list(item, &value, err) &&
              (system_key_give(system, arena, key, text_string(&value), err) ||
               FAIL_WITHIN(err, "%s:%u: %s", item->file, item->line, key->path));
    text_free(&value);
    return ok;
}

static bool check_version(const struct item *root, struct error *err) {
    const struct item *item = item_find(root, "version");
    uint64_t version = SYSTEM_FILE_VERSION;
    if (item && !item_whole(item, UNIT_COUNT, &version, err))
        return false;
    if (version != SYSTEM_FILE_VERSION)
        return FAIL_AT(item, err, "this podsim reads system files of version %d, not %s",
                       SYSTEM_FILE_VERSION, item->text);
    return true;
}

const char **system_preset_names(struct arena *arena, size_t *count) {
    return preset_names(arena, PRESET_FOLDER, count);
}

/* The file that `source` names, as seen from the file `beside`. A preset comes before a file. */
static const char *locate(struct arena *arena, const char *source, const char *beside,
                          struct error *err) {
    struct error unknown;
    const char *preset = preset_path(arena, PRESET_FOLDER, "system", source, &unknown);
    if (preset)
        return preset;
    const char *path = beside ? path_beside(arena, beside, source) : source;
    if (looks_like_path(source) || input_exists(path))
        return path;
    *err = unknown;
    struct suggestion suggestion = system_name_suggest(arena, source);
    if (strchr(suggestion.nearest, ':') && suggestion_is_near(&suggestion)) {
        error_set(err, ERROR_INPUT, "unknown system '%.100s'", source);
        suggestion_append(&suggestion, err);
    }
    return NULL;
}

static bool read_file(struct system *system, struct arena *arena, const char *path, int depth,
                      struct error *err);

static bool read_base(struct system *system, struct arena *arena, const struct item *root,
                      int depth, struct error *err) {
    const struct item *base = item_find(root, "base");
    if (!base)
        return true;
    if (!item_expect(base, ITEM_SCALAR, err))
        return false;
    if (depth == MAX_BASE_DEPTH)
        return FAIL_AT(base, err, "the files name each other as their base, in a circle");
    const char *path = locate(arena, base->text, base->file, err);
    if (!path)
        return FAIL_WITHIN_ITEM(base, err);
    return read_file(system, arena, path, depth + 1, err);
}

/* A graph has a size of its own, whatever its base had. */
static bool take_graph(struct system *system, struct arena *arena, const struct cabling *graph,
                       struct error *err) {
    system->graph = graph;
    return graph && system_set(system, arena, "fabric", "graph", err) &&
           system_set(system, arena, "size", "", err);
}

static bool read_graph(struct system *system, struct arena *arena, const struct item *root,
                       struct error *err) {
    const struct item *graph = item_find(root, "graph"), *fabric = item_find(root, "fabric");
    if (graph && fabric && !same_name(fabric->text, "graph"))
        return FAIL_AT(fabric, err, "the file lists a graph, so give `fabric: graph`");
    return !graph || take_graph(system, arena, cabling_read(arena, graph, err), err);
}

static bool size_graph(struct system *system, struct arena *arena, struct error *err) {
    const struct cabling *graph = system->graph =
        system->fabric == FABRIC_GRAPH ? system->graph : NULL;
    if (!graph)
        return system->fabric != FABRIC_GRAPH ||
               FAIL_INPUT(err,
                          "%s: `fabric: graph` needs a section `graph` with its chips, switches "
                          "and links; `podsim systems NAME --import FILE --yaml` prints one",
                          system->name);
    uint64_t chips = graph->nodes ? (uint64_t)graph->nodes * system->node.chips
                                  : graph->kinds[ENDPOINT_KIND].count;
    if (chips > MAX_CHIPS)
        return FAIL_INPUT(err, "%s:%u: its %s chips are past podsim's limit of %s", graph->file,
                          graph->line, format_count(chips).text, format_count(MAX_CHIPS).text);
    system->max_chips = (uint32_t)chips;
    if (!*system->size)
        system->size = arena_format(arena, "%u", system->max_chips);
    return true;
}

static bool read_file(struct system *system, struct arena *arena, const char *path, int depth,
                      struct error *err) {
    const struct item *root = document_load(arena, path, err);
    if (!root)
        return false;
    if (root->kind != ITEM_MAP || !root->count)
        return FAIL_INPUT(err,
                          "%s: no keys of a system here; `podsim systems NAME --yaml` "
                          "prints a file to start from",
                          path);
    const struct item **given = arena_allocate(arena, system_key_count, sizeof *given);
    if (!check_version(root, err) || !find_given(arena, root, "", given, err) ||
        !read_base(system, arena, root, depth, err) || !read_graph(system, arena, root, err))
        return false;
    system->name = arena_format(arena, "%s", path);
    /* In the table's order, so that the fabric is known before the keys that depend on it. */
    for (size_t i = 0; i < system_key_count; i++)
        if (given[i] && !give_item(system, arena, &system_keys[i], given[i], err))
            return false;
    if (starts_with(path, BUILTIN_PREFIX))
        system->preset_settings =
            arena_copy(arena, system->settings, system_key_count, sizeof *system->settings);
    return true;
}

static bool apply_override(struct system *system, struct arena *arena, const char *override,
                           struct error *err) {
    const char *equals = strchr(override, '=');
    if (!equals)
        return FAIL_INPUT(err, "--set %s: give KEY=VALUE, such as link.bandwidth=50GB/s", override);
    const char *key = arena_trim(arena, override, (size_t)(equals - override));
    return system_set(system, arena, key, equals + 1, err) || FAIL_WITHIN(err, "--set");
}

/* Whether the user gave the key, rather than a preset. */
static bool is_own(const struct system *system, const char *key) {
    size_t row = (size_t)(system_key_named(key) - system_keys);
    return system->settings[row] &&
           (!system->preset_settings || system->settings[row] != system->preset_settings[row]);
}

/* A user's own total holds whatever network they have, so a preset's kind prices no parts beside
 * it. */
static bool keep_own_totals(struct system *system, struct arena *arena, struct error *err) {
    static const struct {
        const char *total, *part;
    } pairs[] = {{"cost.purchase", "cost.switch_port"},
                 {"cost.purchase", "cost.transceiver"},
                 {"cost.purchase", "cost.cable"},
                 {"power.network_busy", "power.switch_port"},
                 {"power.network_busy", "power.transceiver"}};
    if (!system_has_nodes(system) || is_own(system, "network.kind"))
        return true;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (is_own(system, pairs[i].total) && !system_has_key(system, pairs[i].part) &&
            !system_set(system, arena, pairs[i].part, "0", err))
            return false;
    return true;
}

void system_add_surcharge(struct system *system, struct network_bill surcharge) {
    struct draw *draw = &system->power.network;
    if (system->cost.purchase > 0)
        system->cost.purchase = fmax(0, system->cost.purchase + surcharge.price);
    draw->idle_w = fmax(0, draw->idle_w + surcharge.power_w);
    draw->busy_w = fmax(0, draw->busy_w + surcharge.power_w);
}

/* The kind of network comes last, and gives only what no file and no --set has. */
static bool fill_from_network_kind(struct system *system, struct arena *arena, struct error *err) {
    const struct system_key *kind = system_key_named("network.kind");
    if (!system_has_key(system, kind->path))
        return true;
    const char *path = arena_format(arena, BUILTIN_PREFIX NETWORK_FOLDER "%s.yaml",
                                    kind->choices[system->network.kind]);
    const struct item *root = document_load(arena, path, err);
    const struct item **given = arena_allocate(arena, system_key_count, sizeof *given);
    if (!root || !find_given(arena, root, "", given, err))
        return false;
    for (size_t i = 0; i < system_key_count; i++) {
        if (!given[i] || system->settings[i] || !system_key_applies(&system_keys[i], system))
            continue;
        if (!give_item(system, arena, &system_keys[i], given[i], err))
            return false;
        system->is_from_kind[i] = true;
    }
    return true;
}

struct system *system_load(struct arena *arena, const char *source, const char *const *overrides,
                           size_t override_count, struct error *err) {
    return system_load_with_graph(arena, source, NULL, overrides, override_count, err);
}

struct system *system_load_with_graph(struct arena *arena, const char *source,
                                      const struct cabling *graph, const char *const *overrides,
                                      size_t override_count, struct error *err) {
    struct system *system = arena_allocate(arena, 1, sizeof *system);
    system->settings = arena_allocate(arena, system_key_count, sizeof *system->settings);
    system->is_from_kind = arena_allocate(arena, system_key_count, sizeof *system->is_from_kind);
    const char *path = locate(arena, source, NULL, err);
    if (!path || !system_fill_defaults(system, arena, err) ||
        !read_file(system, arena, path, 0, err) ||
        (graph && !take_graph(system, arena, graph, err)))
        return NULL;
    for (size_t i = 0; i < override_count; i++)
        if (!apply_override(system, arena, overrides[i], err))
            return NULL;
    bool ok = keep_own_totals(system, arena, err) && fill_from_network_kind(system, arena, err) &&
              size_graph(system, arena, err);
    return ok ? system : NULL;
}
