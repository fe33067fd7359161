#include "analysis/fit/constants.h"

#include "base/document/document.h"
#include "base/files/input.h"
#include "base/files/output.h"
#include "base/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEPT_FIGURES = 3
};

struct held_line {
    const char *text;
    const struct constant *constant; /* NULL on most lines */
    size_t value_start, value_end;
};

static bool read_holder(struct holder *holder, struct arena *arena, struct error *err) {
    struct input *input = input_open(holder->path, INPUT_TEXT, MAX_DOCUMENT_BYTES, err);
    LIST_OF(struct held_line) lines = {0};
    char *line;
    bool ok = input;
    while (ok && (ok = input_line(input, &line, err)) && line)
        LIST_ADD(lines, (struct held_line){arena_format(arena, "%s", line)});
    input_close(input);
    holder->lines = lines.at;
    holder->line_count = lines.count;
    arena_adopt(arena, lines.at, free);
    return ok;
}

/* A name without a slash is that of a system's preset. */
static struct holder *holder_named(struct constants *constants, const char *name,
                                   struct error *err) {
    const char *path = arena_format(&constants->arena,
                                    strchr(name, '/') ? "%s" : "hardware/presets/%s.yaml", name);
    for (size_t i = 0; i < constants->holder_count; i++)
        if (same_text(constants->holders[i].path, path))
            return &constants->holders[i];
    if (constants->holder_count == MAX_HOLDERS) {
        error_set(err, ERROR_INPUT, "one command's constants may lie in %d files", MAX_HOLDERS);
        return NULL;
    }
    struct holder *holder = &constants->holders[constants->holder_count++];
    holder->path = path;
    return read_holder(holder, &constants->arena, err) ? holder : NULL;
}

/* `text` as a multiple of the constant's symbol, whatever unit it is written in. */
static bool read_value(const struct constant *constant, const char *text, double *value,
                       struct error *err) {
    static const enum unit units[] = {UNIT_FRACTION, UNIT_SECONDS, UNIT_BYTES_PER_S,
                                      UNIT_BYTES,    UNIT_NUMBER,  UNIT_FLOPS_PER_S};
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        double one;
        if (parse_quantity(short_printf("1%s", constant->symbol).text, units[i], &one, err) &&
            parse_quantity(text, units[i], value, err)) {
            *value /= one;
            return true;
        }
    }
    return FAIL_INPUT(err, "'%s' is no quantity like the prior, in '%s'", text, constant->symbol);
}

static bool find_in_holder(struct constants *constants, struct constant *constant,
                           struct holder *holder, const char *path, struct error *err) {
    const struct item *item = document_load(&constants->arena, holder->path, err);
    if (!item)
        return false;
    size_t depth;
    const char **keys = arena_split(&constants->arena, path, ".", &depth);
    for (size_t i = 0; i < depth; i++)
        item = item_find(item, keys[i]);
    if (!item || item->kind != ITEM_SCALAR)
        return FAIL_INPUT(err, "%s does not give %s; add it there, with any value", holder->path,
                          path);
    struct held_line *line = &holder->lines[item->line - 1];
    const char *key = strstr(line->text, item->key);
    const char *value = key ? strstr(key + strlen(item->key), item->text) : NULL;
    if (!value || line->constant)
        return FAIL_AT(item, err, "name it once in the table, and give it a line of its own");
    line->constant = constant;
    line->value_start = (size_t)(value - line->text);
    line->value_end = line->value_start + strlen(item->text);
    size_t index = (size_t)(holder - constants->holders);
    bool is_first = !constant->holders;
    constant->holders |= UINT64_C(1) << index;
    if (!is_first)
        return true;
    return read_value(constant, item->text, &constant->in_files, err) ||
           FAIL_WITHIN_ITEM(item, err);
}

static const char *cell_under(const struct table *table, size_t row, const char *column) {
    return table_cell(table, row, table_column(table, column));
}

static bool read_prior(struct constant *constant, const struct table *table, size_t row,
                       struct arena *arena, struct error *err) {
    char *symbol;
    constant->prior = constant->unseen = strtod(cell_under(table, row, "prior"), &symbol);
    constant->symbol = arena_format(arena, "%s", symbol);
    const char *unseen = cell_under(table, row, "unseen");
    double factor;
    if (!read_value(constant, cell_under(table, row, "least"), &constant->least, err) ||
        !read_value(constant, cell_under(table, row, "most"), &constant->most, err) ||
        (*unseen && !read_value(constant, unseen, &constant->unseen, err)) ||
        !parse_quantity(cell_under(table, row, "factor"), UNIT_NUMBER, &factor, err))
        return false;
    constant->spread = log(factor);
    if (constant->least > 0 && constant->least < constant->most && factor > 1 &&
        constant->least <= fmin(constant->prior, constant->unseen) &&
        fmax(constant->prior, constant->unseen) <= constant->most)
        return true;
    return FAIL_INPUT(err, "give a factor above 1, and bounds above 0 with the prior between them");
}

static bool add_constant(struct constants *constants, const struct table *table, size_t row,
                         const char *wanted, struct error *err) {
    struct arena *arena = &constants->arena;
    const char *key = arena_format(arena, "%s", cell_under(table, row, "key"));
    const char *files = cell_under(table, row, "files");
    const char *name = arena_format(arena, "%s of %s", key, files);
    if (wanted && !strstr(name, wanted))
        return true;
    struct constant *constant = &constants->at[constants->count++];
    *constant = (struct constant){.name = name, .key = key};
    if (!read_prior(constant, table, row, arena, err))
        return false;
    size_t count;
    const char **names = arena_split(arena, files, " ", &count);
    for (size_t i = 0; i < count; i++) {
        const char *own_key = strchr(names[i], '#');
        struct holder *holder =
            holder_named(constants, arena_trim(arena, names[i], strcspn(names[i], "#")), err);
        if (!holder ||
            !find_in_holder(constants, constant, holder, own_key ? own_key + 1 : key, err))
            return false;
    }
    return count || FAIL_INPUT(err, "name the files that hold %s", key);
}

bool constants_load(struct constants *constants, const char *path, const char *wanted,
                    struct error *err) {
    struct table table;
    if (!table_load(&table, path, "key|files|prior|factor|least|most|unseen", err))
        return false;
    constants->at = arena_allocate(&constants->arena, table.row_count, sizeof *constants->at);
    bool ok = true;
    for (size_t row = 0; ok && row < table.row_count; row++)
        if (!(ok = add_constant(constants, &table, row, wanted, err)))
            table_locate(&table, row, NO_COLUMN, err);
    table_free(&table);
    return ok;
}

double constant_rounded(const struct constant *constant, double value) {
    double rounded = strtod(short_printf("%.*g", KEPT_FIGURES, value).text, NULL);
    return fmin(fmax(rounded, constant->least), constant->most);
}

/* A mark is the first clause of the comment, up to any semicolon. One that is still true stays as
 * it is worded. `rest` is all that follows the value. */
static void add_marked(struct text *text, const char *rest, const struct constant *constant,
                       enum constant_mark mark) {
    const char *word = mark == MARK_FITTED                   ? "fitted"
                       : constant->unseen == constant->prior ? "assumed"
                                                             : "assumed from one source";
    size_t before_comment = strcspn(rest, "#");
    const char *comment = rest + before_comment + strspn(rest + before_comment, "# ");
    if (mark == MARK_AS_IT_IS || starts_with(comment, word)) {
        text_add(text, rest);
        return;
    }
    if (starts_with(comment, "fitted") || starts_with(comment, "assumed")) {
        comment += strcspn(comment, ";");
        comment += strspn(comment, "; ");
    }
    text_printf(text, "%.*s%s# %s%s%s", (int)before_comment, rest, rest[before_comment] ? "" : " ",
                word, *comment ? "; " : "", comment);
}

static void render(const struct constants *constants, const struct holder *holder,
                   const double *values, const enum constant_mark *marks, struct text *text) {
    for (const struct held_line *line = holder->lines; line < holder->lines + holder->line_count;
         line++) {
        if (line->constant) {
            size_t index = (size_t)(line->constant - constants->at);
            text_printf(text, "%.*s%g%s", (int)line->value_start, line->text, values[index],
                        line->constant->symbol);
            add_marked(text, line->text + line->value_end, line->constant,
                       marks ? marks[index] : MARK_AS_IT_IS);
        } else {
            text_add(text, line->text);
        }
        text_add(text, "\n");
    }
}

const struct embedded_file *constants_render(const struct constants *constants,
                                             const double *values, struct arena *arena) {
    struct embedded_file *files = arena_allocate(arena, constants->holder_count, sizeof *files);
    for (size_t i = 0; i < constants->holder_count; i++) {
        struct text text = {0};
        render(constants, &constants->holders[i], values, NULL, &text);
        files[i] = (struct embedded_file){constants->holders[i].path, text.data, text.length};
        arena_adopt(arena, text.data, free);
    }
    return files;
}

/* A fit takes a while, and an edit made meanwhile must not be lost. */
static bool check_unchanged(const struct holder *holder, struct error *err) {
    struct arena arena = {0};
    struct holder now = {holder->path};
    bool was_read = read_holder(&now, &arena, err);
    bool same = was_read && now.line_count == holder->line_count;
    for (size_t i = 0; same && i < now.line_count; i++)
        same = same_text(now.lines[i].text, holder->lines[i].text);
    arena_free(&arena);
    return was_read &&
           (same ||
            FAIL_RUN(err, "%s was changed during the fit; fit again, with --reuse", holder->path));
}

bool constants_save(const struct constants *constants, const double *values,
                    const enum constant_mark *marks, struct error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < constants->holder_count; i++)
        ok = check_unchanged(&constants->holders[i], err);
    for (size_t i = 0; ok && i < constants->holder_count; i++) {
        struct text text = {0};
        render(constants, &constants->holders[i], values, marks, &text);
        ok = output_save(constants->holders[i].path, text.data, text.length, err);
        text_free(&text);
    }
    return ok;
}
