#include "analysis/validate/measurements.h"

#include "base/hash.h"
#include "base/suggest.h"
#include "base/table/table.h"
#include "run/commands/commands.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MEASURED "measured-"

struct measurement_reader {
    const struct table *table;
    struct arena *arena;
    const char **names; /* of the columns, spelt as options are; NULL for those that set nothing */
    int command_column, source_column;
};

/* Put the row's place before the message in `err`. Always false. */
static bool fail_in_row(const struct table *table, size_t row, struct error *err) {
    table_locate(table, row, NO_COLUMN, err);
    return false;
}

static bool load_table(struct table *table, const char *path, struct error *err) {
    struct text known = {0};
    text_add(&known, "command|system|measured_time_s|source");
    for (const struct option *option = option_table; option->name; option++)
        text_printf(&known, "|%s", option->name);
    bool ok = table_load(table, path, known.data, err);
    text_free(&known);
    return ok;
}

static const struct field *measured_field(const char *column_name, struct error *err) {
    struct suggestion suggestion = {.typed = column_name + strlen(MEASURED)};
    for (const struct field *field = field_table; field->key; field++) {
        if (field->type != FIELD_QUANTITY && field->type != FIELD_MONEY)
            continue;
        if (same_name(field->key, suggestion.typed))
            return field;
        suggestion_offer(&suggestion, field->key);
    }
    error_set(err, ERROR_INPUT, "no result has such a key");
    suggestion_append(&suggestion, err);
    return NULL;
}

/* A bare number is in the key's own unit. */
static bool read_measured(const struct measurement_reader *reader, size_t row, int column,
                          struct measured_row *into, struct error *err) {
    const struct table *table = reader->table;
    const struct field *field = measured_field(reader->names[column], err);
    if (!field) {
        table_locate(table, row, column, err);
        return false;
    }
    const char *cell = table_cell(table, row, column);
    bool bare = isdigit((unsigned char)cell[strlen(cell) - 1]);
    double value;
    if (!table_quantity(table, row, column, bare ? UNIT_NUMBER : field->unit, &value, err))
        return false;
    if (value == 0)
        return FAIL_IN_CELL(table, row, column, err,
                            "is zero, against which no error can be relative");
    into->values[into->value_count++] = (struct measured_value){field->key, value};
    return true;
}

/* Values are parted by spaces, but a word without '=' is the unit of the one before it. */
static bool add_each(const struct measurement_reader *reader, struct scenario *scenario,
                     const char *name, const char *cell, struct error *err) {
    size_t count;
    const char **words = arena_split(reader->arena, cell, " \n", &count);
    for (size_t i = 0; i < count; i++) {
        const char *value = words[i];
        if (i + 1 < count && !strchr(words[i + 1], '='))
            value = arena_format(reader->arena, "%s%s", value, words[++i]);
        if (!scenario_add(scenario, name, value, err))
            return false;
    }
    return true;
}

/* In a table a list of names may be parted by spaces, since commas need quotes. */
static const char *with_commas(struct arena *arena, const char *cell) {
    char *list = arena_format(arena, "%s", cell);
    for (char *space = strchr(list, ' '); space; space = strchr(space, ' '))
        *space = ',';
    return list;
}

static bool give_option(const struct measurement_reader *reader, struct scenario *scenario,
                        const struct option *option, const char *name, const char *cell,
                        struct error *err) {
    if (option->flags & OPTION_REPEATABLE)
        return add_each(reader, scenario, name, cell, err);
    if (option->type == OPTION_TEXT && (option->flags & OPTION_LIST) && !strchr(cell, ','))
        cell = with_commas(reader->arena, cell);
    const char *value = option_in_file(reader->arena, option, cell, reader->table->file);
    return scenario_set(scenario, name, value, err);
}

static bool read_option(const struct measurement_reader *reader, size_t row, int column,
                        struct scenario *scenario, struct error *err) {
    const struct table *table = reader->table;
    const char *name = reader->names[column], *cell = table_cell(table, row, column);
    const struct option *option = scenario_option(scenario, name, err);
    if (!option)
        return fail_in_row(table, row, err);
    struct short_text number;
    if (option->type == OPTION_QUANTITY) {
        if (!table_number_text(table, row, column, option->unit, &number, err))
            return false;
        cell = number.text;
    }
    return give_option(reader, scenario, option, name, cell, err) || fail_in_row(table, row, err);
}

static bool read_cells(const struct measurement_reader *reader, size_t row,
                       struct measured_row *into, struct error *err) {
    const struct table *table = reader->table;
    for (int column = 0; column < (int)table->column_count; column++) {
        const char *name = reader->names[column];
        if (!name || !*table_cell(table, row, column))
            continue;
        if (!*name)
            return FAIL_IN_CELL(table, row, NO_COLUMN, err, "column %d has a value but no name",
                                column + 1);
        bool ok = starts_with(name, MEASURED)
                      ? read_measured(reader, row, column, into, err)
                      : read_option(reader, row, column, into->scenario, err);
        if (!ok)
            return false;
    }
    if (!into->value_count)
        return FAIL_IN_CELL(table, row, NO_COLUMN, err,
                            "nothing is measured; fill in a column such as measured_time_s");
    return scenario_check(into->scenario, err) || fail_in_row(table, row, err);
}

/* A sum, so that the order of the columns does not matter. */
static struct short_text id_of_row(const struct measurement_reader *reader, size_t row) {
    uint64_t sum = 0;
    for (int column = 0; column < (int)reader->table->column_count; column++) {
        const char *name = column == reader->source_column ? "source" : reader->names[column];
        const char *cell = table_cell(reader->table, row, column);
        if (name && *cell)
            sum += hash_bytes(hash_bytes(0, name, strlen(name)), cell, strlen(cell));
    }
    return short_printf("r%012" PRIx64, sum >> 16);
}

static bool add_row(struct measurements *measurements, const struct measurement_reader *reader,
                    size_t row, const char *path, struct error *err) {
    const struct table *table = reader->table;
    const char *name = table_cell(table, row, reader->command_column);
    if (!*name)
        return FAIL_IN_CELL(table, row, reader->command_column, err,
                            "is empty; remove the row if it holds units or totals");
    const struct command *command = command_find(name, err);
    if (!command)
        return fail_in_row(table, row, err);
    measurements->rows = reserve(measurements->rows, &measurements->capacity,
                                 measurements->count + 1, sizeof *measurements->rows);
    struct measured_row *into = &measurements->rows[measurements->count++];
    *into = (struct measured_row){
        .file = path,
        .source = arena_format(reader->arena, "%s", table_cell(table, row, reader->source_column)),
        .line = table_line(table, row),
        .id = id_of_row(reader, row),
        .scenario = scenario_new(command),
        .values = arena_allocate(reader->arena, table->column_count, sizeof *into->values)};
    return read_cells(reader, row, into, err);
}

static bool passes(const struct measurement_reader *reader, size_t row, const char *const *filters,
                   size_t count) {
    for (size_t i = 0; i < count; i++) {
        size_t length = strcspn(filters[i], "=");
        int column = table_column(reader->table, arena_trim(reader->arena, filters[i], length));
        const char *start = filters[i] + length + 1;
        if (column == NO_COLUMN || !starts_with(table_cell(reader->table, row, column), start))
            return false;
    }
    return true;
}

/* A column of the user's own is ignored with a warning, but a misspelt option must not be. The test
 * is stricter than that for a suggestion, which takes `host` for `port` and `gpu` for `tp`. */
static const char *column_meaning(struct measurements *measurements, const struct table *table,
                                  const char *heading) {
    const char *name = option_name_of_key(&measurements->arena, heading);
    if (has_word("command source note date", name))
        return NULL;
    struct suggestion suggestion = {.typed = name};
    for (const struct option *option = option_table; option->name; option++)
        suggestion_offer(&suggestion, option->name);
    if (!*name || starts_with(name, MEASURED) || suggestion.distance <= 1 + strlen(name) / 6)
        return name;
    warnings_add(measurements->warnings, "%s: the column '%s' is not an option, and is not used",
                 table->file, heading);
    return NULL;
}

bool measurements_load(struct measurements *measurements, const char *path,
                       const char *const *filters, size_t filter_count, struct error *err) {
    for (size_t i = 0; i < filter_count; i++)
        if (!strchr(filters[i], '='))
            return FAIL_INPUT(err, "--only %s: give COLUMN=TEXT, such as --only system=tpu-v5p",
                              filters[i]);
    struct table table;
    if (!load_table(&table, path, err))
        return false;
    struct measurement_reader reader = {.table = &table,
                                        .arena = &measurements->arena,
                                        .source_column = table_column(&table, "source")};
    reader.names = arena_allocate(reader.arena, table.column_count, sizeof *reader.names);
    for (size_t i = 0; i < table.column_count; i++)
        reader.names[i] = column_meaning(measurements, &table, table.names[i]);
    path = arena_format(reader.arena, "%s", path);

    bool ok = table_require(&table, "command", &reader.command_column, err) &&
              (table.row_count || FAIL_INPUT(err, "%s: there are no rows below the header", path));
    for (size_t row = 0; ok && row < table.row_count; row++)
        ok = !passes(&reader, row, filters, filter_count) ||
             add_row(measurements, &reader, row, path, err);
    table_free(&table);
    return ok;
}

void measurements_free(struct measurements *measurements) {
    for (size_t i = 0; i < measurements->count; i++)
        scenario_free(measurements->rows[i].scenario);
    free(measurements->rows);
    arena_free(&measurements->arena);
}

struct result *measured_row_predict(const struct measured_row *row, struct session *alone,
                                    struct error *err) {
    struct result *result = scenario_evaluate(alone, row->scenario, err);
    for (size_t i = 0; result && i < row->value_count; i++)
        if (!json_is_number(result_json(result, row->values[i].key))) {
            error_set(err, ERROR_INPUT, "this run gives no %s", row->values[i].key);
            result_free(result);
            return NULL;
        }
    return result;
}
