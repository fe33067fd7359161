/* system_file_write.c - by hand, since libyaml cannot write the comments that explain each key. */
#include "base/c_locale.h"
#include "hardware/system.h"
#include "hardware/system_keys.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    INDENT = 2,
    HELP_COLUMN = 32
};

static bool needs_quotes(const char *value) {
    if (!isalnum((unsigned char)*value) || !strcasecmp(value, "null"))
        return true;
    for (const char *c = value; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr(" ./%+-_", *c))
            return true;
    return false;
}

static void write_scalar(const char *value, struct text *yaml) {
    if (!needs_quotes(value)) {
        text_add(yaml, value);
        return;
    }
    text_add(yaml, "\"");
    for (const char *c = value; *c; c++) {
        if (*c == '"' || *c == '\\' || iscntrl((unsigned char)*c))
            text_printf(yaml, "\\x%02x", (unsigned char)*c);
        else
            text_add_bytes(yaml, c, 1);
    }
    text_add(yaml, "\"");
}

static void write_list(const char *value, struct text *yaml) {
    struct arena arena = {0};
    size_t count;
    const char **words = arena_split(&arena, value, LIST_SEPARATORS, &count);
    text_add(yaml, "[");
    for (size_t i = 0; i < count; i++) {
        text_add(yaml, i ? ", " : "");
        write_scalar(words[i], yaml);
    }
    text_add(yaml, "]");
    arena_free(&arena);
}

/* Head the sections of `*path` that `previous` was not in. Leaves the key's own name in `*path`,
 * and returns its indentation. */
static int open_sections(const char *previous, const char **path, struct text *yaml) {
    const char *whole = *path;
    int indent = 0;
    for (const char *dot; (dot = strchr(*path, '.')); *path = dot + 1, indent += INDENT)
        if (strncmp(previous, whole, (size_t)(dot + 1 - whole)) != 0)
            text_printf(yaml, "%s%*s%.*s:\n", indent ? "" : "\n", indent, "", (int)(dot - *path),
                        *path);
    return indent;
}

/* A key with no value is shown as a comment, and so is one that `follows` network.kind. */
static void write_key(const struct system_key *key, const char *value, bool follows,
                      const char *previous, struct text *yaml) {
    const char *name = key->path;
    int indent = open_sections(previous, &name, yaml);
    size_t line_start = yaml->length;
    text_printf(yaml, "%*s%s%s: ", indent, "", value && !follows ? "" : "# ", name);
    if (value && system_key_is_list(key))
        write_list(value, yaml);
    else if (value)
        write_scalar(value, yaml);
    int width = (int)(yaml->length - line_start);
    text_printf(yaml, "%*s # %s", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", key->help);
    for (size_t i = 0; key->choices && key->choices[i]; i++)
        text_printf(yaml, "%s%s", i ? ", " : ": ", key->choices[i]);
    text_add(yaml, "\n");
}

static bool graph_decides(const struct system_key *key, const struct system *system) {
    if (system->graph && same_text(key->path, "size"))
        return same_text(system->size, short_printf("%u", system->max_chips).text);
    return system->graph &&
           (same_text(key->path, "max_chips") || has_word(KEYS_OF_BUILT_NETWORKS, key->path));
}

void system_file_write(const struct system *system, struct text *yaml) {
    IN_C_LOCALE;
    text_printf(yaml,
                "# A system for podsim: edit it, and give its path to --system.\nversion: %d\n",
                SYSTEM_FILE_VERSION);
    const char *previous = "";
    for (size_t i = 0; i < system_key_count; i++) {
        const struct system_key *key = &system_keys[i];
        if (!system_key_applies(key, system) || graph_decides(key, system))
            continue;
        write_key(key, system->settings[i] ? system->settings[i] : key->fallback,
                  system->is_from_kind[i], previous, yaml);
        previous = key->path;
    }
    if (system->graph)
        cabling_write(system->graph, yaml);
}
