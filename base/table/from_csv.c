/* from_csv.c - finds a table's header and delimiter, and reads its rows: with libcsv, unless they
 * are aligned by blanks. */
#include "base/table/readers.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_SEARCH_LINES = 100,
    HEADER_SEARCH_BYTES = 1 << 16
};

/* Cuts lines into the cells of one row at a time. */
struct splitter {
    struct csv_parser parser;
    struct arena *arena;
    const char **cells;
    size_t count, capacity;
    bool row_ended, by_blanks;
    char delimiter;
    const char *rule; /* the line of dashes that gives the columns' widths, or NULL */
};

static void on_cell(void *bytes, size_t length, void *context) {
    struct splitter *splitter = context;
    splitter->cells =
        reserve(splitter->cells, &splitter->capacity, splitter->count + 1, sizeof *splitter->cells);
    splitter->cells[splitter->count++] = length ? arena_trim(splitter->arena, bytes, length) : "";
}

static void on_row(int terminator, void *context) {
    (void)terminator;
    ((struct splitter *)context)->row_ended = true;
}

static void splitter_start(struct splitter *splitter, struct arena *arena, char delimiter,
                           const char *header) {
    *splitter = (struct splitter){.arena = arena, .row_ended = true, .delimiter = delimiter};
    const char *next = strchr(header, '\n');
    if (delimiter == ' ' && next && next[1 + strspn(next + 1, " ")] == '-' &&
        strspn(next + 1, "- ") == strcspn(next + 1, "\n"))
        splitter->rule = next + 1;
    csv_init(&splitter->parser, CSV_REPALL_NL);
    csv_set_delim(&splitter->parser, (unsigned char)delimiter);
    /* Programs that part cells by bars, such as sacct, never quote them. */
    if (delimiter == '|' && !memchr(header, '"', strcspn(header, "\n")))
        csv_set_quote(&splitter->parser, '\0');
}

/* Under a rule a cell may be empty or hold blanks, and reaches to the next run of dashes. A row
 * that has slipped from under the rule is cut at its blanks. */
static void split_aligned(struct splitter *splitter, const char *line, size_t length,
                          const char *rule) {
    splitter->count = 0;
    splitter->row_ended = true;
    splitter->by_blanks = !rule;
    for (size_t at = strspn(rule ? rule : line, " \t"), end; at < length; at = end) {
        end = at + (rule ? strspn(rule + at, "-") : strcspn(line + at, " \t\n"));
        end += strspn((rule ? rule : line) + end, " \t");
        if (end >= length || (rule && rule[end] != '-')) {
            end = length;
        } else if (rule && line[end - 1] != ' ') {
            split_aligned(splitter, line, length, NULL);
            return;
        }
        on_cell((char *)line + at, end - at, splitter);
    }
}

/* Afterwards `row_ended` is false only inside a quoted cell. Returns the next line. */
static const char *split_line(struct splitter *splitter, const char *line) {
    if (splitter->row_ended)
        splitter->count = 0;
    splitter->row_ended = false;
    size_t length = strcspn(line, "\n");
    if (splitter->delimiter == ' ') {
        split_aligned(splitter, line, length, splitter->rule);
    } else {
        csv_parse(&splitter->parser, line, length, on_cell, on_row, splitter);
        csv_parse(&splitter->parser, "\n", 1, on_cell, on_row, splitter);
    }
    return line + length + (line[length] == '\n');
}

static void splitter_stop(struct splitter *splitter) {
    csv_free(&splitter->parser);
    free(splitter->cells);
}

struct csv_header {
    const char *start;
    uint32_t line;
    char delimiter;
    size_t known_count;
};

static size_t count_known(const char *line, char delimiter, const char *const *known) {
    struct arena scratch = {0};
    struct splitter splitter;
    splitter_start(&splitter, &scratch, delimiter, line);
    split_line(&splitter, line);
    size_t count = 0;
    for (size_t i = 0; i < splitter.count; i++)
        count += table_known_as(known, splitter.cells[i]) != NULL;
    splitter_stop(&splitter);
    arena_free(&scratch);
    return count;
}

static struct csv_header find_header(const char *text, const char *const *known,
                                     const char *delimiters, struct csv_header best) {
    for (uint32_t line = 1; *text && line <= HEADER_SEARCH_LINES; line++) {
        size_t length = strcspn(text, "\n");
        for (const char *delimiter = delimiters; *delimiter && length < HEADER_SEARCH_BYTES;
             delimiter++) {
            if (*delimiter == ' ' && memchr(text, '{', length))
                continue; /* JSON, after a line that is none */
            size_t count = count_known(text, *delimiter, known);
            if (count > best.known_count)
                best = (struct csv_header){text, line, *delimiter, count};
        }
        text += length + (text[length] == '\n');
    }
    return best;
}

struct csv_loader {
    struct table *table;
    struct splitter splitter;
    int absorbing; /* the column that takes a row's surplus cells */
};

static bool take_header(struct csv_loader *loader, const char *const *known, uint32_t line,
                        struct error *err) {
    struct table *table = loader->table;
    const struct splitter *splitter = &loader->splitter;
    table->column_count = splitter->count;
    table->names =
        arena_copy(&table->arena, splitter->cells, splitter->count, sizeof *table->names);
    for (size_t i = 0; i < table->column_count; i++) {
        const char *name = table_known_as(known, table->names[i]);
        if (name && ends_with(name, "*"))
            loader->absorbing = (int)i;
        for (size_t earlier = 0; name && earlier < i; earlier++)
            if (same_name(table->names[earlier], table->names[i]))
                return FAIL_INPUT(err, "%s:%u: there are two columns called '%s'; keep one",
                                  table->file, line, table->names[i]);
    }
    return true;
}

static bool holds_no_data(const struct csv_loader *loader) {
    const struct splitter *row = &loader->splitter;
    const struct table *table = loader->table;
    size_t filled = 0, like_header = 0, ruled = 0;
    for (size_t i = 0; i < row->count; i++) {
        filled += row->cells[i][0] != '\0';
        ruled += strstr(row->cells[i], "--") && !row->cells[i][strspn(row->cells[i], "-:+")];
        like_header += row->cells[i][0] && i < table->column_count && table->names[i][0] &&
                       same_name(row->cells[i], table->names[i]);
    }
    /* A row that is full is data, even if its first cell starts with '#'. */
    bool is_comment = row->count && row->cells[0][0] == '#' && filled < table->column_count;
    is_comment |= row->count && table->delimiter == ' ' && row->cells[0][0] == ';';
    is_comment |= filled == 1 && starts_with(row->cells[0], "```");
    return is_comment || like_header == filled || ruled == filled;
}

static void absorb_surplus(struct csv_loader *loader) {
    struct splitter *row = &loader->splitter;
    size_t surplus = row->count - loader->table->column_count, first = (size_t)loader->absorbing;
    struct text joined = {0};
    text_add(&joined, row->cells[first]);
    for (size_t i = 1; i <= surplus; i++)
        text_printf(&joined, "|%s", row->cells[first + i]);
    row->cells[first] = arena_format(row->arena, "%s", joined.data);
    text_free(&joined);
    row->count -= surplus;
    memmove(row->cells + first + 1, row->cells + first + 1 + surplus,
            (row->count - first - 1) * sizeof *row->cells);
}

static bool take_row(struct csv_loader *loader, uint32_t line, struct error *err) {
    struct table *table = loader->table;
    struct splitter *row = &loader->splitter;
    size_t columns = table->column_count;
    if (row->count > columns && loader->absorbing != NO_COLUMN && table->delimiter == '|')
        absorb_surplus(loader);
    if (row->by_blanks && row->count != columns)
        return FAIL_INPUT(err,
                          "%s:%u: the row has %zu cells, but the table has %zu columns; blanks "
                          "cannot part cells that are empty or hold blanks, so use commas",
                          table->file, line, row->count, columns);
    for (size_t i = columns; i < row->count; i++)
        if (*row->cells[i])
            return FAIL_INPUT(err,
                              "%s:%u: the row has %zu cells, but the header has %zu; put quotes "
                              "round a cell that holds a '%c'",
                              table->file, line, row->count, columns, table->delimiter);
    const char **cells = table_add_row(table, line, err);
    for (size_t i = 0; cells && i < columns && i < row->count; i++)
        cells[i] = row->cells[i];
    return cells;
}

/* The first line that is neither blank nor a comment. */
static const char *first_row(const char *text) {
    for (text += strspn(text, " \t\n"); *text == ';' || *text == '#'; text += strspn(text, " \t\n"))
        text += strcspn(text, "\n");
    return text;
}

/* As a terminal shows it: without colour codes, and with plain spaces. */
static const char *as_shown(struct arena *arena, const char *text) {
    char *shown = arena_allocate(arena, strlen(text) + 1, 1), *to = shown;
    for (; *text; text++) {
        size_t code = starts_with(text, "\033[") ? 2 + strspn(text + 2, DIGITS ";") : 0;
        if (code && text[code] == 'm')
            text += code;
        else
            *to++ = (char)(starts_with(text, NO_BREAK_SPACE) ? (text++, ' ') : *text);
    }
    return shown;
}

bool table_read_csv(struct table *table, const char *text, const char *const *known,
                    implied_header *header_of, struct error *err) {
    const char *implied = header_of ? header_of(first_row(text)) : NULL;
    struct csv_header header = implied
                                   ? (struct csv_header){text, 1, strchr(implied, ',') ? ',' : ' '}
                                   : find_header(text, known, ",;\t|", (struct csv_header){0});
    /* Blanks come last, since they also part the words of a title. */
    if (!implied && header.known_count < 2)
        header = find_header(as_shown(&table->arena, text), known, " ",
                             (struct csv_header){header.start, header.line, header.delimiter, 1});
    if (!header.start)
        return true;
    struct csv_loader loader = {.table = table, .absorbing = NO_COLUMN};
    table->delimiter = header.delimiter;
    splitter_start(&loader.splitter, &table->arena, header.delimiter,
                   implied ? implied : header.start);
    bool ok =
        !implied || (split_line(&loader.splitter, implied) && take_header(&loader, known, 1, err));
    uint32_t line = header.line, row_line = line;
    for (const char *at = header.start; ok && *at; line++) {
        if (loader.splitter.row_ended)
            row_line = line;
        at = split_line(&loader.splitter, at);
        if (!loader.splitter.row_ended)
            continue;
        if (!table->names)
            ok = take_header(&loader, known, row_line, err);
        else if (!holds_no_data(&loader))
            ok = take_row(&loader, row_line, err);
    }
    if (ok && !loader.splitter.row_ended)
        ok =
            FAIL_INPUT(err, "%s:%u: a quote opens here and is never closed", table->file, row_line);
    splitter_stop(&loader.splitter);
    return ok;
}
