#include "run/config/syntax/settings.h"

#include "base/files/input.h"
#include "run/config/syntax/shell.h"
#include "run/config/syntax/toml.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define BASE_KEYS "base_config config job.config_file config_file yaml_cfg extra_llm_api_options"
#define DOCKER_SWITCHES "-i -t -d -it -ti -dit -itd --rm --init --privileged"

enum {
    MAX_KEY_BYTES = 256
};

const char *key_leaf(const char *key) {
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

static bool is_yaml_path(const char *path) {
    return ends_with(path, ".yml") || ends_with(path, ".yaml") || ends_with(path, ".json");
}

static const char *key_of(struct arena *arena, const char *prefix, const char *name) {
    char *key = arena_format(arena, "%.*s%s%.*s", MAX_KEY_BYTES, prefix, *prefix ? "." : "",
                             MAX_KEY_BYTES, name + strspn(name, "-+"));
    for (char *at = key; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    return key;
}

/* `place` has the key so far, and the line if it is not the item's own. */
static void add_items(struct job_settings *settings, struct job_setting place,
                      const struct item *map) {
    for (size_t i = 0; i < map->count && settings->count <= MAX_CONFIG_SETTINGS; i++) {
        const struct item *item = &map->children[i];
        struct job_setting setting = place;
        setting.name = setting.key = key_of(settings->arena, place.key, item->key);
        if (item->kind == ITEM_MAP) {
            add_items(settings, setting, item);
            continue;
        }
        struct text list = {0};
        for (size_t j = 0; j < item->count && list.length < MAX_KEY_BYTES; j++)
            text_printf(&list, "%s%.*s", j ? "," : "", MAX_KEY_BYTES, item->children[j].text);
        setting.text = list.length ? arena_format(settings->arena, "%s", list.data) : item->text;
        setting.line = place.line ? place.line : item->line;
        text_free(&list);
        LIST_ADD(*settings, setting);
    }
}

static const char *engine_named(const char *word) {
    static const char *const engines[][2] = {{"sgl_jax", "sglang-jax"},
                                             {"sglang", "sglang"},
                                             {"trtllm-serve", "trtllm"},
                                             {"vllm", "vllm"}};
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (strstr(word, engines[i][0]))
            return engines[i][1];
    return NULL;
}

static bool is_flag(const char *word) {
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

/* Gives the number of words that it took. */
static size_t add_word(struct job_settings *settings, const char *file,
                       const struct shell_word *word, const struct shell_word *next) {
    struct arena *arena = settings->arena;
    const char *text = word->text, *equals = strchr(text, '=');
    bool has_value = next && next->command == word->command && !is_flag(next->text) &&
                     !has_word(DOCKER_SWITCHES, text);
    bool is_image = has_value && strstr(text, "vllm-openai") && strchr(next->text, '/');
    bool takes_next = false;
    struct job_setting setting = {.name = text,
                                  .text = text,
                                  .file = file,
                                  .line = word->line,
                                  .from_branch = word->from_branch};
    if (equals) {
        setting.name = arena_format(arena, "%.*s", (int)(equals - text), text);
        setting.text = equals + 1;
    } else if (is_flag(text) && !same_text(text, "-m")) {
        setting.text = (takes_next = has_value) ? next->text : "true";
    } else if (has_value &&
               (is_image || same_text(text, "serve") || ends_with(text, "trtllm-serve"))) {
        if (engine_named(text))
            LIST_ADD(*settings, ((struct job_setting){"launcher", engine_named(text), text, file}));
        if (same_text(next->text, "serve")) /* trtllm-serve serve MODEL */
            return 1;
        setting.name = "model";
        setting.text = next->text;
        takes_next = true;
    } else if (ends_with(text, ".yml")) { /* MaxText's first argument */
        setting.name = "base_config";
    } else if (engine_named(text)) {
        setting.name = "launcher";
        setting.text = engine_named(text);
    } else {
        return 1;
    }
    setting.key = key_of(arena, "", setting.name);
    setting.from_branch |= takes_next && next->from_branch;
    struct error no_json;
    const struct item *nested =
        *setting.text == '{'
            ? document_parse(arena, file, setting.text, strlen(setting.text), &no_json)
            : NULL;
    if (nested && nested->kind == ITEM_MAP)
        add_items(settings, setting, nested);
    else
        LIST_ADD(*settings, setting);
    return 1 + takes_next;
}

/* Gives how many of the command's settings tell of a stack. */
static size_t add_command(struct job_settings *settings, const char *file,
                          const struct shell_words *words, size_t first, size_t end) {
    size_t before = settings->count, telling = 0;
    for (size_t i = first; i < end && settings->count <= MAX_CONFIG_SETTINGS;)
        i += words->at[i].command == words->at[first].command
                 ? add_word(settings, file, &words->at[i], i + 1 < end ? &words->at[i + 1] : NULL)
                 : 1;
    for (size_t i = before; i < settings->count; i++)
        telling += settings->is_telling(settings->at[i].key);
    return telling;
}

static bool has_prefill_role(const struct job_settings *settings, size_t first) {
    for (size_t i = first; i < settings->count; i++)
        if (has_word(ROLE_KEYS, key_leaf(settings->at[i].key)) &&
            has_word("prefill kv_producer context", settings->at[i].text))
            return true;
    return false;
}

static bool has_model(const struct job_settings *settings, size_t first) {
    while (first < settings->count && !same_text(settings->at[first].key, "model"))
        first++;
    return first < settings->count;
}

static bool stands_for_arguments(const char *word) {
    static const char *const marks[] = {"ARGS", "args", "OPT", "opt", "FLAGS", "flags", "--"};
    for (size_t i = 0; *word == '$' && i < COUNT_OF(marks); i++)
        if (strstr(word, marks[i]) && (!strchr(word, '/') || *marks[i] == '-'))
            return true;
    return false;
}

/* The launch is the command with the most telling settings; failing that, the assignments. */
static void add_launch(struct job_settings *settings, const char *file,
                       const struct shell_words *words) {
    size_t before = settings->count, best = 0, best_end = 0, most = 0, rivals = 0;
    size_t prefill = 0, prefill_end = 0, prefill_servers = 0;
    bool best_has_model = false; /* which `pip install vllm` lacks */
    for (size_t first = 0, end; first < words->count; first = end) {
        uint32_t command = words->at[first].command;
        for (end = first + 1; command && end < words->count &&
                              (words->at[end].command == command || !words->at[end].command);)
            end++;
        size_t telling = command ? add_command(settings, file, words, first, end) : 0;
        bool takes_prompts = has_prefill_role(settings, before);
        bool names_model = has_model(settings, before);
        settings->count = before;
        if (takes_prompts) {
            prefill = first;
            prefill_end = end;
            prefill_servers += words->at[first].copies;
            continue;
        }
        rivals += telling > 1;
        if (telling > most || (telling == most && telling > 0 && names_model && !best_has_model)) {
            most = telling;
            best_has_model = names_model;
            best = first;
            best_end = end;
        }
    }
    add_command(settings, file, words, prefill, prefill_end);
    if (most > 1) { /* else a prefill server stands alone, and is read as any other */
        settings->prefill_servers = prefill_servers;
        for (size_t i = before; i < settings->count; i++)
            settings->at[i].of_prefill = true;
    }
    /* Names in capitals are the script's own, and others may be overrides with no command. */
    for (size_t i = 0; i < words->count; i++)
        if (!words->at[i].command && (starts_with(words->at[i].text, "CONFIG_FILE=") ||
                                      starts_with(words->at[i].text, "MODULE=") ||
                                      starts_with(words->at[i].text, "CONFIG=") ||
                                      (most < 2 && islower((unsigned char)*words->at[i].text))))
            add_word(settings, file, &words->at[i], NULL);
    add_command(settings, file, words, best, best_end);
    for (size_t i = best; i < best_end; i++)
        if (words->at[i].command && stands_for_arguments(words->at[i].text))
            warnings_add(settings->warnings,
                         "%s:%u: the file does not set %.100s, so any settings in it are left out",
                         file, words->at[i].line, words->at[i].text);
    if (rivals > 1)
        warnings_add(settings->warnings,
                     "%s holds %zu launches, and only the one at line %u is read", file, rivals,
                     words->at[best].line);
}

/* Kubernetes and Compose: the command of each container, as a script with the same lines. */
static void add_containers(struct text *script, uint32_t *line, const struct item *within) {
    static const char *const parts[] = {"image", "entrypoint", "command", "args"};
    bool is_container = within->kind == ITEM_MAP && item_find(within, "image");
    for (size_t i = 0; !is_container && i < within->count; i++)
        add_containers(script, line, &within->children[i]);
    for (size_t i = 0; is_container && i < COUNT_OF(parts); i++) {
        const struct item *part = item_find(within, parts[i]);
        for (size_t j = 0; part && j < (part->count ? part->count : 1); j++) {
            const struct item *word = part->count ? &part->children[j] : part;
            for (text_add(script, " "); *line < word->line; ++*line)
                text_add(script, "\\\n");
            if (part->count)
                text_add_shell_word(script, word->text);
            else
                text_add(script, word->text);
        }
    }
    text_add(script, is_container ? ";" : "");
}

static bool add_script(struct job_settings *settings, const char *path, const char *script,
                       struct error *err) {
    struct shell_words words = {0};
    bool ok = shell_split(settings->arena, path, script, &words, err);
    if (ok)
        add_launch(settings, path, &words);
    free(words.at);
    return ok;
}

static bool add_document(struct job_settings *settings, const char *path, const struct item *root,
                         struct error *err) {
    struct text script = {0};
    bool ok = true;
    add_containers(&script, &(uint32_t){1}, root);
    if (strstr(text_string(&script), "--"))
        ok = add_script(settings, path, script.data, err);
    else
        add_items(settings, (struct job_setting){.key = "", .file = path}, root);
    text_free(&script);
    return ok;
}

static bool add_text_settings(struct job_settings *settings, const char *path,
                              const struct text *text, struct error *err) {
    bool is_toml = ends_with(path, ".toml") || looks_like_toml(text->data);
    const struct item *root =
        is_toml ? toml_parse(settings->arena, path, text->data, err)
                : document_parse(settings->arena, path, text->data, text->length, err);
    if (!root && (is_toml || is_yaml_path(path)))
        return false;
    /* A command line with ": " in it reads as a map too. */
    if (root && root->kind == ITEM_MAP && (!root->count || !strchr(root->children[0].key, ' ')))
        return add_document(settings, path, root, err);
    return add_script(settings, path, text->data, err);
}

static bool add_base(struct job_settings *settings, struct job_setting naming, struct error *err) {
    const char *slash = strrchr(naming.text, '/'), *name = slash ? slash + 1 : naming.text;
    const char *places[] = {path_beside(settings->arena, naming.file, naming.text), naming.text,
                            path_beside(settings->arena, naming.file, name)};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (is_regular_file(places[i]))
            return job_settings_load(settings, places[i], err);
    /* MaxText's own, whose defaults are known. */
    return same_text(name, "base.yml") ||
           FAIL_INPUT(err, "%s:%u: it builds on %s, which is not there; put a copy beside it",
                      naming.file, naming.line, naming.text);
}

bool job_settings_load(struct job_settings *settings, const char *path, struct error *err) {
    if (++settings->files > MAX_CONFIG_FILES)
        return FAIL_INPUT(err, "%s: more than %d files build on each other; do they form a circle?",
                          path, MAX_CONFIG_FILES);
    size_t first = settings->count;
    struct text text = {0};
    bool ok = input_load(path, MAX_CONFIG_BYTES, &text, err) &&
              add_text_settings(settings, path, &text, err);
    text_free(&text);
    if (ok && settings->count > MAX_CONFIG_SETTINGS)
        return FAIL_INPUT(err, "%s: more than %d settings", path, MAX_CONFIG_SETTINGS);
    size_t count = settings->count - first;
    if (!ok || count == 0)
        return ok;
    struct job_setting *own = arena_copy(settings->arena, settings->at + first, count, sizeof *own);
    settings->count = first;
    for (size_t i = 0; ok && i < count; i++) {
        size_t added = settings->count;
        if (has_word(BASE_KEYS, own[i].key) &&
            (is_yaml_path(own[i].text) || ends_with(own[i].text, ".toml")))
            ok = add_base(settings, own[i], err);
        for (; added < settings->count; added++)
            settings->at[added].of_prefill = own[i].of_prefill;
    }
    for (size_t i = 0; ok && i < count; i++)
        LIST_ADD(*settings, own[i]);
    return ok;
}
