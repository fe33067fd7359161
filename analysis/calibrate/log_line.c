#include "analysis/calibrate/log_line.h"

#include "collectives/collective.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With the colon, a launcher's prefix ("0:", "[1,0]<stdout>:") falls off the first number. */
#define SEPARATORS " \t:|"

/* A row's algbw has two decimals, and its time as few as four digits. */
#define ALGBW_ROUNDING_GBPS 0.011
#define ALGBW_TOLERANCE 0.02
#define LEAST_TELLING_GBPS 1.0
#define LONGEST_TIME_US 1e12

#define US_PER_S 1e6
#define BYTES_PER_GB 1e9

/* A row opens with these. Then come a redop and a root, or not, and two halves. */
enum {
    SIZE,
    COUNT,
    TYPE,
    OPENING_CELLS
};

/* The first half is out of place, and the second in place. Options add cells to each, and to the
 * end of the row. */
enum {
    TIME,
    ALGBW,
    BUSBW,
    WRONG,
    CELLS_PER_HALF,
    CELLS_OF_HALVES = 2 * CELLS_PER_HALF
};

static bool read_real(const char *word, double *value) {
    char *end;
    *value = strtod(word, &end);
    return isdigit((unsigned char)*word) && !*end && isfinite(*value);
}

/* 0 if the word is no type. */
static uint32_t type_bytes(const char *word) {
    static const struct {
        const char *names;
        uint32_t bytes;
    } types[] = {{"int8 uint8 char f8e4m3 f8e5m2 fp8_e4m3 fp8_e5m2 fp8e4m3 fp8e5m2", 1},
                 {"half bfloat16 float16 bf16", 2},
                 {"int32 uint32 int float float32", 4},
                 {"int64 uint64 double float64", 8}};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (has_word(types[i].names, word))
            return types[i].bytes;
    return 0;
}

static size_t count_words(char *const *words) {
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static const char *word_after(char *const *words, const char *word) {
    for (; *words; words++)
        if (same_text(*words, word))
            return words[1];
    return NULL;
}

/* A row is known by its type, after a size or a count. */
static bool find_row(char *const *words, size_t *start) {
    size_t count = count_words(words);
    for (*start = 0; *start + OPENING_CELLS <= count; ++*start) {
        char *const *cells = words + *start;
        if (type_bytes(cells[TYPE]) && (is_digits(cells[SIZE]) || is_digits(cells[COUNT])))
            return true;
    }
    return false;
}

/* How many words come before `word`; all of them if it is not there. */
static size_t words_before(char *const *words, const char *word) {
    size_t count = 0;
    while (words[count] && !same_text(words[count], word))
        count++;
    return count;
}

/* A time stands before each algbw. */
static struct log_header read_header(char *const *words) {
    size_t type = words_before(words, "type"), algbw = words_before(words, "algbw");
    size_t next = algbw + 1 + words_before(words + algbw + 1, "algbw");
    if (algbw < type + 2)
        return (struct log_header){0};
    return (struct log_header){.present = true,
                               .has_redop = word_after(words, "redop"),
                               .has_root = word_after(words, "root"),
                               .has_cputime = same_text(words[algbw - 1], "cputime"),
                               .labels = algbw - type - 2,
                               .half_cells = words[next] ? next - algbw : 0};
}

static void read_heading(struct log_line *line, bool has_bus_id) {
    char *const *words = line->words;
    line->test = word_after(words, "starting");
    line->rank = word_after(words, "Rank");
    line->group = word_after(words, "Group");
    line->host = word_after(words, "on");
    if (line->test && word_after(words, "Collective")) {
        line->kind = LINE_TEST;
    } else if (has_bus_id && line->rank && line->host && word_after(words, "Pid")) {
        line->kind = LINE_DEVICE;
    } else if (same_text(word_after(words, "size"), "count") && word_after(words, "algbw")) {
        line->kind = LINE_HEADER;
        line->header = read_header(words);
    } else if ((word_after(words, "bounds") || word_after(words, "mismatches")) &&
               words[words_before(words, "FAILED")]) {
        line->kind = LINE_WRONG;
    }
}

static bool reports_a_failure(const char *text) {
    static const char *const phrases[] = {"Test NCCL failure", "Test CUDA failure",
                                          "Test CU failure",   "Test HIP failure",
                                          "Test failure",      "Test timeout"};
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (strstr(text, phrases[i]))
            return true;
    return false;
}

void log_line_read(struct log_line *line, char *text) {
    blank_terminal_codes(text);
    /* mpirun tags each piece of a row: "-1[1,0]<stdout>:  36.0". */
    for (char *tag = text; (tag = strstr(tag, "]<stdout>"));) {
        char *start = tag;
        while (start > text && *start != '[')
            start--;
        tag += strlen("]<stdout>");
        memset(start, ' ', (size_t)(tag - start));
    }
    const char *bus_id_end = strrchr(text, ']');
    *line = (struct log_line){.model = short_printf("%s", bus_id_end ? bus_id_end + 1 : "")};
    if (reports_a_failure(text)) {
        line->kind = LINE_FAILURE;
        return;
    }
    bool has_message = strstr(text, "NCCL INFO") || strstr(text, "NCCL WARN");

    char *rest = NULL, *word = strtok_r(text, SEPARATORS, &rest);
    for (size_t i = 0; word && i < MAX_LINE_WORDS; word = strtok_r(NULL, SEPARATORS, &rest))
        line->words[i++] = word;
    if (find_row(line->words, &line->row_start))
        line->kind = has_message ? LINE_BROKEN_ROW : LINE_ROW;
    else
        read_heading(line, bus_id_end != NULL);
}

/* Step over the redop and root cells, either of which may be absent, noting what they say. */
static char *const *read_labels(char *const *cells, struct log_header header,
                                struct printed_row *row) {
    row->has_redop_cell = *cells && isalpha((unsigned char)**cells);
    row->reduces = row->has_redop_cell && !same_text(*cells, "none");
    cells += row->has_redop_cell;
    size_t count = count_words(cells), labels = count > CELLS_OF_HALVES;
    /* An old all-to-all leaves its redop empty. */
    if (header.present)
        labels = header.labels - (header.labels && header.has_redop);
    if (labels > count)
        labels = count;
    row->has_root = labels && (header.has_root || !header.present) && is_digits(*cells);
    return cells + labels;
}

/* A count, printed with %g. Old logs have the largest difference there, which is far below 1. */
static bool shows_wrong_results(const char *cell) {
    return !(strtod(cell, NULL) < 1);
}

static void read_checks(const char *out_of_place, const char *in_place, struct printed_row *row) {
    row->checks_in_place = in_place && !same_text(in_place, "N/A");
    row->checks_out_of_place_only =
        in_place && !same_text(out_of_place, "N/A") && !row->checks_in_place;
    row->has_wrong_results =
        shows_wrong_results(out_of_place) || (in_place && shows_wrong_results(in_place));
}

static bool figures_agree(double size_bytes, double time_us, double algbw_GBps) {
    if (time_us <= 0 || time_us > LONGEST_TIME_US)
        return false;
    double implied_GBps = size_bytes / BYTES_PER_GB / (time_us / US_PER_S);
    return fabs(implied_GBps - algbw_GBps) <= ALGBW_ROUNDING_GBPS + ALGBW_TOLERANCE * algbw_GBps;
}

bool log_line_row(const struct log_line *line, struct log_header header, struct printed_row *row,
                  struct error *err) {
    *row = (struct printed_row){0};
    char *const *opening = line->words + line->row_start;
    char *const *cells = read_labels(opening + OPENING_CELLS, header, row);
    size_t half = header.present ? header.half_cells : CELLS_PER_HALF;
    if (count_words(cells) < half + CELLS_PER_HALF)
        return FAIL_INPUT(err, "this row is cut short");
    double size_bytes, elements, time_us, algbw_GBps, busbw_GBps;
    if (!read_real(opening[SIZE], &size_bytes) || !read_real(opening[COUNT], &elements) ||
        !read_real(cells[TIME], &time_us) || !read_real(cells[ALGBW], &algbw_GBps) ||
        !read_real(cells[BUSBW], &busbw_GBps))
        return FAIL_INPUT(err, "this row's size, count, time, algbw and busbw are not all numbers");
    if (size_bytes < 1)
        return true;
    /* The bandwidths are always of the GPUs' time, which cputime is not, and 1.2e+07 only roughly.
     */
    bool goes_by_algbw = header.has_cputime || strchr(cells[TIME], 'e');
    if (goes_by_algbw && algbw_GBps >= LEAST_TELLING_GBPS / 2)
        time_us = size_bytes / BYTES_PER_GB / algbw_GBps * US_PER_S;
    else if (header.has_cputime)
        time_us = 0;
    if (elements < 1 || size_bytes > (double)MAX_COLLECTIVE_BYTES ||
        (!(header.has_cputime && time_us == 0) && !figures_agree(size_bytes, time_us, algbw_GBps)))
        return FAIL_INPUT(err, "%s bytes in %s us is not the %s GB/s that this row gives",
                          opening[SIZE], cells[TIME], cells[ALGBW]);
    row->size_bytes = (uint64_t)size_bytes;
    row->time_s = time_us * (1 / US_PER_S);
    row->shards = (uint64_t)(size_bytes / (elements * type_bytes(opening[TYPE])));
    row->bus_factor = algbw_GBps >= LEAST_TELLING_GBPS ? busbw_GBps / algbw_GBps : 0;
    row->bus_factor_error = 2 * ALGBW_ROUNDING_GBPS / fmax(algbw_GBps, LEAST_TELLING_GBPS);
    /* Without a header, the second half is known only where no option has added cells. */
    bool has_halves =
        half && (header.present || count_words(cells) < CELLS_OF_HALVES + 2 * CELLS_PER_HALF);
    read_checks(cells[WRONG], has_halves ? cells[half + WRONG] : NULL, row);
    return true;
}
