/* scenario_read.c - a scenario from a file, a document or JSON. */
#include "run/scenario/scenario.h"

#include "base/files/input.h"

#include <string.h>

struct assignment {
    struct scenario *scenario;
    const struct option *option;
    struct arena arena;
};

static bool add_text(struct assignment *to, const struct item *at, const char *text,
                     struct error *err) {
    if (option_writes_file(to->option) && (same_text(text, "true") || same_text(text, "false")))
        return FAIL_AT(at, err, "takes the name of a file, not %s; give one, or leave it out",
                       text);
    text = option_in_file(&to->arena, to->option, text, at->file);
    return scenario_add(to->scenario, to->option->name, text, err) ||
           FAIL_WITHIN(err, "%s:%u", at->file, at->line);
}

/* {link: {latency: 1us}} is link.latency=1us. */
static bool add_settings(struct assignment *to, const char *prefix, const struct item *map,
                         struct error *err) {
    for (size_t i = 0; i < map->count; i++) {
        const struct item *entry = &map->children[i];
        bool nested = entry->kind == ITEM_MAP;
        const char *text = arena_format(&to->arena, "%s%s%c%s", prefix, entry->key,
                                        nested ? '.' : '=', entry->text);
        if (nested ? !add_settings(to, text, entry, err)
                   : !item_expect(entry, ITEM_SCALAR, err) || !add_text(to, entry, text, err))
            return false;
    }
    return true;
}

static bool add_item(struct assignment *to, const struct item *value, struct error *err) {
    if (value->kind == ITEM_MAP && to->option->flags & OPTION_REPEATABLE)
        return add_settings(to, "", value, err);
    return item_expect(value, ITEM_SCALAR, err) && add_text(to, value, value->text, err);
}

static bool add_items(struct assignment *to, const struct item *value, struct error *err) {
    if (value->kind != ITEM_LIST)
        return add_item(to, value, err);
    if (!option_holds_many(to->option) && value->count != 1)
        return FAIL_AT(value, err, "takes one value, not a list; %s",
                       scenario_command_id(to->scenario) == COMMAND_SWEEP
                           ? "a sweep's lists belong in its scenario, the first argument"
                           : "`podsim sweep` runs lists");
    for (size_t i = 0; i < value->count; i++) {
        struct item entry = value->children[i];
        entry.key = value->key; /* for messages */
        if (!add_item(to, &entry, err))
            return false;
    }
    return true;
}

bool scenario_set_item(struct scenario *scenario, const char *name, const struct item *value,
                       struct error *err) {
    struct assignment to = {scenario, scenario_option(scenario, name, err)};
    if (!to.option)
        return FAIL_WITHIN(err, "%s:%u", value->file, value->line);
    if (to.option->type != OPTION_SETTING)
        scenario_unset(scenario, name);
    bool ok = value->kind == ITEM_NULL || add_items(&to, value, err);
    arena_free(&to.arena);
    return ok;
}

static const struct item *find_option_key(const struct item *map, const char *name) {
    for (size_t i = 0; name && i < map->count; i++)
        if (same_name(map->children[i].key, name))
            return &map->children[i];
    return NULL;
}

const struct command *scenario_item_command(const struct item *map, struct error *err) {
    if (!item_expect(map, ITEM_MAP, err) || !item_check_commas(map, err))
        return NULL;
    const struct item *name = find_option_key(map, "command");
    if (!name) {
        error_set(err, ERROR_INPUT,
                  "%s: a scenario needs the key 'command', as in 'command: collective'", map->file);
        return NULL;
    }
    if (!item_expect(name, ITEM_SCALAR, err))
        return NULL;
    const struct command *command = command_find(name->text, err);
    if (command && command->takes_any_option)
        error_set(err, ERROR_INPUT, "a scenario cannot %s another file", command->name);
    else if (command)
        return command;
    item_locate(name, err);
    return NULL;
}

static bool set_all(struct scenario *scenario, struct arena *arena, const struct item *map,
                    struct error *err) {
    /* The wrapped command comes first, since it brings options of its own. */
    const char *wraps = scenario_command(scenario)->wraps;
    const struct item *wrapped = find_option_key(map, wraps);
    if (wrapped && !scenario_set_item(scenario, wraps, wrapped, err))
        return false;
    for (size_t i = 0; i < map->count; i++) {
        const struct item *entry = &map->children[i];
        const char *name = option_name_of_key(arena, entry->key);
        if (find_option_key(map, name) != entry)
            return FAIL_AT(entry, err, "is given twice, in two spellings; keep one");
        if (!same_text(name, "command") && !scenario_set_item(scenario, name, entry, err))
            return false;
    }
    return true;
}

struct scenario *scenario_of_command(const struct command *command, const struct item *map,
                                     struct error *err) {
    struct arena arena = {0};
    struct scenario *scenario = scenario_new(command);
    if (!set_all(scenario, &arena, map, err)) {
        scenario_free(scenario);
        scenario = NULL;
    }
    arena_free(&arena);
    return scenario;
}

struct scenario *scenario_from_item(const struct item *map, struct error *err) {
    const struct command *command = scenario_item_command(map, err);
    return command ? scenario_of_command(command, map, err) : NULL;
}

const struct item *scenario_document(struct arena *arena, const char *file, struct error *err) {
    if (*file == '{' && !input_exists(file))
        return document_parse(arena, UNNAMED_SCENARIO, file, strlen(file), err);
    return document_load(arena, file, err);
}

struct scenario *scenario_load(const char *path, struct error *err) {
    struct arena arena = {0};
    const struct item *root = scenario_document(&arena, path, err);
    struct scenario *scenario = root ? scenario_from_item(root, err) : NULL;
    arena_free(&arena);
    return scenario;
}

void drop_unnamed_place(struct error *err) {
    static const char place[] = UNNAMED_SCENARIO ":1: ";
    const char *rest = err->message + strlen(place);
    if (starts_with(err->message, place))
        memmove(err->message, rest, strlen(rest) + 1);
}

struct scenario *scenario_from_json(const json_t *object, struct error *err) {
    struct arena arena = {0};
    const struct item *root = document_from_json(&arena, UNNAMED_SCENARIO, object, err);
    struct scenario *scenario = root ? scenario_from_item(root, err) : NULL;
    if (!scenario)
        drop_unnamed_place(err);
    arena_free(&arena);
    return scenario;
}
