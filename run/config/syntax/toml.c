#include "run/config/syntax/toml.h"

#include <string.h>

#define KEY_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-." DIGITS

enum {
    MAX_TABLE_NAME = 200
};

/* Of the name in "[name]"; 0 for any other line. */
static size_t table_length(const char *line) {
    size_t length = *line == '[' ? strspn(line + 1, KEY_LETTERS) : 0;
    return length && length <= MAX_TABLE_NAME && line[1 + length] == ']' ? length : 0;
}

bool looks_like_toml(const char *text) {
    while (*(text += strspn(text, " \t\n")) == '#')
        text += strcspn(text, "\n");
    return table_length(text);
}

static bool toggles(const char *line, const char *quotes) {
    const char *first = strstr(line, quotes);
    return first && !strstr(first + strlen(quotes), quotes);
}

const struct item *toml_parse(struct arena *arena, const char *file, const char *text,
                              struct error *err) {
    struct text yaml = {0};
    const char *table = "";
    bool in_string = false;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        const char *line = arena_trim(arena, text, length = strcspn(text, "\n"));
        size_t key = strspn(line, KEY_LETTERS);
        const char *equals = line + key + strspn(line + key, " \t");
        if (in_string || !table || *line == '#') {
            /* nothing to keep */
        } else if (key && *equals == '=') {
            const char *value = equals + 1 + strspn(equals + 1, " \t");
            bool is_kept =
                *value != '{' && !starts_with(value, "\"\"\"") && !starts_with(value, "'''");
            bool is_bare = !strchr("\"'[", *value);
            text_printf(&yaml, "%s%.*s: %.*s", table, (int)key, line,
                        is_kept ? (int)strcspn(value, is_bare ? "#" : "") : 0, value);
        } else if (!table_length(line) && !starts_with(line, "[[")) {
            text_printf(&yaml, " %s", line); /* the rest of an array */
        }
        if (!in_string && table_length(line))
            table = arena_format(arena, "%.*s.", (int)table_length(line), line + 1);
        else if (!in_string && starts_with(line, "[["))
            table = NULL;
        in_string ^= *line != '#' && (toggles(line, "\"\"\"") || toggles(line, "'''"));
        text_add(&yaml, "\n");
    }
    const struct item *root = document_parse(arena, file, text_string(&yaml), yaml.length, err);
    text_free(&yaml);
    return root;
}
