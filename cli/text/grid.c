/* grid.c - tables with aligned columns. */
#include "cli/text/print.h"

#include "cli/text/terminal.h"

#include <stdlib.h>
#include <string.h>

enum {
    GAP_COLUMNS = 2
};

void grid_cell(struct text_grid *grid, const char *format, ...) {
    struct text cell = {0};
    TEXT_ADD_ARGUMENTS(&cell, format);
    for (char *at = cell.data; (at = strchr(at, '\n'));)
        *at = ' ';
    grid->cells = reserve(grid->cells, &grid->capacity, grid->count + 1, sizeof *grid->cells);
    grid->cells[grid->count++] = arena_format(&grid->arena, "%s", cell.data);
    text_free(&cell);
}

void grid_column(struct text_grid *grid, const char *heading, enum alignment alignment) {
    grid->alignments = reallocate(grid->alignments, grid->columns + 1, sizeof alignment);
    grid->alignments[grid->columns++] = alignment;
    grid_cell(grid, "%s", heading);
}

void grid_columns(struct text_grid *grid, const char *headings) {
    size_t count;
    for (const char **at = arena_split(&grid->arena, headings, "|", &count); *at; at++)
        grid_column(grid, *at + (**at == '>'), **at == '>' ? ALIGN_RIGHT : ALIGN_LEFT);
}

void grid_fields(struct text_grid *grid, const struct result *result, const char *keys) {
    size_t count;
    for (const char **key = arena_split(&grid->arena, keys, " ", &count); *key; key++) {
        struct text value = {0};
        result_format(result, *key, &value);
        grid_cell(grid, "%s", text_string(&value));
        text_free(&value);
    }
}

/* Blanks are held back until something follows them, so that no line ends in any. */
static void print_row(const struct text_grid *grid, size_t first, const size_t *widths) {
    size_t blanks = INDENT_COLUMNS;
    for (size_t column = 0; column < grid->columns && first + column < grid->count; column++) {
        const char *cell = grid->cells[first + column];
        size_t slack = widths[column] - utf8_length(cell);
        bool right = grid->alignments[column] == ALIGN_RIGHT;
        blanks += right ? slack : 0;
        if (*cell) {
            put_blanks(blanks);
            put_safely(cell, stdout);
            blanks = 0;
        }
        blanks += (right ? 0 : slack) + GAP_COLUMNS;
    }
}

void grid_print(struct text_grid *grid) {
    size_t *widths = arena_allocate(&grid->arena, grid->columns, sizeof *widths);
    for (size_t i = 0; grid->columns && i < grid->count; i++)
        if (utf8_length(grid->cells[i]) > widths[i % grid->columns])
            widths[i % grid->columns] = utf8_length(grid->cells[i]);
    for (size_t first = 0; grid->columns && first < grid->count; first += grid->columns) {
        if (first == 0)
            put_bold(true, stdout);
        print_row(grid, first, widths);
        if (first == 0)
            put_bold(false, stdout);
        putchar('\n');
    }
    free(grid->cells);
    free(grid->alignments);
    arena_free(&grid->arena);
    *grid = (struct text_grid){0};
}
