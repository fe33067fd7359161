#include "topology/nvidia_smi/topo_matrix.h"

#include "base/files/input.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Besides blanks: the bars of a Markdown table, and the marks of a quotation. */
#define SEPARATORS " \t|>"

enum {
    MAX_NVLINKS = 1024
};

struct topo_reader {
    struct topo_matrix *matrix;
    struct arena *arena;
    const char **header;
    uint32_t rows;
};

/* The number in a word such as GPU3 or NV12; -1 if it is no such word. */
static long number_after(const char *word, const char *prefix) {
    size_t length = strlen(prefix);
    if (strncasecmp(word, prefix, length) != 0 || !isdigit((unsigned char)word[length]))
        return -1;
    char *end;
    long number = strtol(word + length, &end, 10);
    return *end ? -1 : number;
}

static bool read_header(struct topo_reader *reader, const char **words, size_t count,
                        struct error *err) {
    struct topo_matrix *matrix = reader->matrix;
    while (matrix->gpus < count && number_after(words[matrix->gpus], "GPU") == matrix->gpus)
        matrix->gpus++;
    matrix->columns = matrix->gpus;
    while (matrix->columns < count && strcasecmp(words[matrix->columns], "CPU") != 0) {
        if (number_after(words[matrix->columns], "GPU") >= 0)
            return FAIL_INPUT(err, "the header has %s out of order; GPUs count up from GPU0",
                              words[matrix->columns]);
        matrix->columns++;
    }
    if (matrix->gpus > MAX_TOPO_GPUS || matrix->columns > MAX_TOPO_COLUMNS)
        return FAIL_INPUT(err, "the table is too large; at most %d GPUs and %d columns are read",
                          MAX_TOPO_GPUS, MAX_TOPO_COLUMNS);
    reader->header = words;
    matrix->cells = arena_allocate(reader->arena, (size_t)matrix->gpus * matrix->columns,
                                   sizeof *matrix->cells);
    matrix->cpus = arena_allocate(reader->arena, matrix->gpus, sizeof *matrix->cpus);
    return true;
}

static bool read_cell(const char *word, struct topo_cell *cell) {
    static const struct {
        const char *word;
        enum topo_path path;
    } paths[] = {{"X", PATH_SELF},        {"PIX", PATH_PCIE_SWITCH}, {"PXB", PATH_PCIE_SWITCH},
                 {"PHB", PATH_CPU},       {"NODE", PATH_CPU},        {"SYS", PATH_OTHER_CPU},
                 {"SOC", PATH_OTHER_CPU}, {"C2C", PATH_CPU}};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (!strcasecmp(word, paths[i].word)) {
            *cell = (struct topo_cell){paths[i].path};
            return true;
        }
    long nvlinks = number_after(word, "NV");
    *cell = (struct topo_cell){PATH_NVLINK, (uint32_t)nvlinks};
    return nvlinks > 0 && nvlinks <= MAX_NVLINKS;
}

/* The header has no cell above the rows' names, so it too begins with GPU0. */
static bool is_header(const char **words, size_t count) {
    struct topo_cell cell;
    return number_after(words[0], "GPU") == 0 && (count == 1 || !read_cell(words[1], &cell));
}

static bool check_cell(const struct topo_reader *reader, uint32_t gpu, uint32_t column,
                       struct error *err) {
    struct topo_cell cell = topo_cell(reader->matrix, gpu, column);
    if ((cell.path == PATH_SELF) != (gpu == column))
        return FAIL_INPUT(err,
                          "GPU%u must have X under its own name and nowhere else; a cell is "
                          "missing or out of place",
                          gpu);
    if (column >= gpu)
        return true;
    struct topo_cell back = topo_cell(reader->matrix, column, gpu);
    return (cell.path == back.path && cell.nvlinks == back.nvlinks) ||
           FAIL_INPUT(
               err, "GPU%u and GPU%u disagree on how they are joined; the table must be symmetric",
               gpu, column);
}

static bool read_row(struct topo_reader *reader, const char **words, size_t count,
                     struct error *err) {
    struct topo_matrix *matrix = reader->matrix;
    uint32_t gpu = reader->rows++;
    if (number_after(words[0], "GPU") != gpu)
        return FAIL_INPUT(err, "expected the row of GPU%u, but found '%s'; paste the whole table",
                          gpu, words[0]);
    if (count <= matrix->columns)
        return FAIL_INPUT(err,
                          "GPU%u has %zu cells, but the header names %u devices; paste each row "
                          "whole, on one line",
                          gpu, count - 1, matrix->columns);
    for (uint32_t column = 0; column < matrix->columns; column++) {
        if (!read_cell(words[column + 1], &matrix->cells[gpu * matrix->columns + column]))
            return FAIL_INPUT(
                err,
                "'%s' between GPU%u and %s is none of X, NV1, NV2..., PIX, PXB, PHB, NODE and SYS",
                words[column + 1], gpu, reader->header[column]);
        if (!check_cell(reader, gpu, column, err))
            return false;
    }
    const char *affinity = words[matrix->columns + 1];
    matrix->cpus[gpu] = affinity && isdigit((unsigned char)*affinity) ? affinity : "";
    return true;
}

static bool has_all_rows(const struct topo_reader *reader) {
    return reader->header && reader->rows == reader->matrix->gpus;
}

static bool read_words(struct topo_reader *reader, const char **words, size_t count,
                       struct error *err) {
    if (!reader->header)
        return !is_header(words, count) || read_header(reader, words, count, err);
    if (!has_all_rows(reader))
        return read_row(reader, words, count, err);
    return number_after(words[0], "GPU") != reader->matrix->gpus ||
           FAIL_INPUT(err, "%s has a row but no column; paste the whole header", words[0]);
}

/* A paste can lose the tab after a word of four letters or more: "NODENODE", "NIC10NIC11". */
static const char **split_words(struct arena *arena, const char *line, size_t *count) {
    static const char *const starts[] = {"NV",  "PIX", "PXB", "PHB", "NODE", "SYS",
                                         "SOC", "C2C", "GPU", "NIC", "CPU",  "mlx"};
    struct text parted = {0};
    for (const char *at = line; *at; at++) {
        bool is_start = at - line >= 4 && starts_with(at - 4, "NODE");
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            is_start |= at > line && isalnum((unsigned char)at[-1]) && starts_with(at, starts[i]);
        text_add_bytes(&parted, " ", is_start);
        text_add_bytes(&parted, at, 1);
    }
    const char **words = arena_split(arena, text_string(&parted), SEPARATORS, count);
    text_free(&parted);
    return words;
}

static bool read_lines(struct topo_reader *reader, struct input *input, struct warnings *warnings,
                       struct error *err) {
    const char *file = reader->matrix->file;
    for (char *line;;) {
        if (!input_line(input, &line, err))
            return false;
        if (!line)
            return true;
        blank_terminal_codes(line);
        if (!strstr(line, "GPU") && !strstr(line, "gpu"))
            continue;
        size_t count;
        const char **words = split_words(reader->arena, line, &count);
        if (has_all_rows(reader) && is_header(words, count)) {
            warnings_add(warnings, "%s:%zu: only the first table is read", file,
                         input_line_number(input));
            return true;
        }
        if (!read_words(reader, words, count, err))
            return FAIL_WITHIN(err, "%s:%zu", file, input_line_number(input));
    }
}

bool topo_matrix_read(struct topo_matrix *matrix, struct arena *arena, const char *path,
                      struct warnings *warnings, struct error *err) {
    *matrix = (struct topo_matrix){.file = path};
    struct topo_reader reader = {.matrix = matrix, .arena = arena};
    struct input *input = input_open(path, INPUT_TEXT, MAX_TOPO_BYTES, err);
    bool ok = input && read_lines(&reader, input, warnings, err);
    input_close(input);
    if (ok && !reader.header)
        return FAIL_INPUT(err,
                          "%s has no header such as 'GPU0 GPU1 ... CPU Affinity'; save the output "
                          "of `nvidia-smi topo -m`",
                          path);
    if (ok && reader.rows < matrix->gpus)
        return FAIL_INPUT(
            err, "%s names %u GPUs but ends before the row of GPU%u; paste the whole table", path,
            matrix->gpus, reader.rows);
    return ok;
}
