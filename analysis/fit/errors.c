#include "analysis/fit/errors.h"

#include "analysis/validate/held_out.h"
#include "base/files/output.h"
#include "base/statistics.h"

#include <gsl/gsl_cdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GENERATED "# Written by `make fit`.\n"

/* The keys whose error `expected_error` states. */
#define ANSWER_KEYS "time_s tpot_s output_tokens_per_s input_tokens_per_s"

/* With less, a class gives way to the wider one. */
enum {
    LEAST_CLASS_ROWS = 10,
    LEAST_CLASS_SOURCES = 3
};

static double error_of(const struct observation *observation, double predicted) {
    return fabs(predicted / observation->measured->value - 1);
}

static bool is_answer(const struct observation *observation) {
    return has_word(ANSWER_KEYS, observation->measured->key) &&
           *observation->row->likeness.class.text;
}

static bool is_under(const char *path, const char *class) {
    return starts_with(path, class) && strchr("/", path[strlen(class)]);
}

static bool is_only_source_of_chip(const struct fit_problem *problem, const struct fit_row *row) {
    for (const struct fit_row *other = problem->rows; other < problem->rows + problem->row_count;
         other++)
        if (other->source != row->source &&
            same_text(other->likeness.chip.text, row->likeness.chip.text))
            return false;
    return true;
}

static bool is_in_class(const struct fit_problem *problem, const struct fit_row *row,
                        const char *class) {
    if (!ends_with(class, "/" NEW_CHIP_CLASS))
        return is_under(row->likeness.class.text, class) ||
               same_text(row->likeness.chip.text, class);
    return strncmp(row->likeness.class.text, class, strcspn(class, "/") + 1) == 0 &&
           is_only_source_of_chip(problem, row);
}

struct weighted_error {
    double error, weight;
};

static int by_error(const void *left, const void *right) {
    const struct weighted_error *a = left, *b = right;
    return (a->error > b->error) - (a->error < b->error);
}

static double weighted_quantile(const struct weighted_error *sorted, size_t count,
                                double fraction) {
    double left = 0;
    for (size_t i = 0; i < count; i++)
        left += sorted[i].weight * fraction;
    size_t index = 0;
    while (index + 1 < count && (left -= sorted[index].weight) > 0)
        index++;
    return sorted[index].error;
}

/* A spread that was seen in so few sources may be well short of that of the next: a prediction
 * interval of 90% is this much wider. Its degrees of freedom lie between the count of sources and
 * that of independent values, and are assumed to be their geometric mean. */
static double allowance_for(size_t sources, double weight) {
    return gsl_cdf_tdist_Pinv(0.95, fmax(1, sqrt((double)sources * weight))) /
           gsl_cdf_ugaussian_Pinv(0.95);
}

struct class_summary {
    double median, p90;
    size_t rows, sources;
};

static struct class_summary summarise(const struct fit_problem *problem, const char *class,
                                      uint32_t left_out) {
    struct weighted_error *errors = allocate(problem->observation_count, sizeof *errors);
    bool *has_source = allocate(problem->sources.count, sizeof *has_source);
    struct class_summary summary = {0};
    const struct fit_row *last = NULL;
    double weight = 0;
    size_t count = 0;
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct observation *observation = &problem->observations[i];
        const struct fit_row *row = observation->row;
        if (row->source == left_out || !is_answer(observation) || !is_in_class(problem, row, class))
            continue;
        errors[count++] = (struct weighted_error){error_of(observation, observation->held_out),
                                                  observation->weight};
        weight += observation->weight;
        summary.rows += row != last;
        summary.sources += !has_source[row->source];
        has_source[row->source] = true;
        last = row;
    }
    if (count) {
        qsort(errors, count, sizeof *errors, by_error);
        summary.median = weighted_quantile(errors, count, 0.5);
        summary.p90 =
            weighted_quantile(errors, count, 0.9) * allowance_for(summary.sources, weight);
    }
    free(errors);
    free(has_source);
    return summary;
}

/* The widest classes, and chips, have nothing to give way to. */
static bool is_stated(const char *class, struct class_summary summary) {
    if (!strchr(class, '/'))
        return summary.rows;
    return summary.rows >= LEAST_CLASS_ROWS && summary.sources >= LEAST_CLASS_SOURCES;
}

/* From the widest to the narrowest. */
static void add_classes_of(const struct fit_row *row, struct numbering *classes) {
    const char *path = row->likeness.class.text;
    for (size_t length = 0; path[length];) {
        length += 1 + strcspn(path + length + 1, "/");
        numbering_add(classes, path, length);
    }
}

/* The 90th percentile that would be stated for a row if its source were unknown; 0 for none. */
static double p90_without_source(const struct fit_problem *problem, const struct fit_row *row) {
    struct numbering classes = {0};
    add_classes_of(row, &classes);
    double p90 = 0;
    for (uint32_t i = 0; i < classes.count; i++) {
        struct class_summary summary = summarise(problem, numbering_text(&classes, i), row->source);
        p90 = is_stated(numbering_text(&classes, i), summary) ? summary.p90 : p90;
    }
    numbering_free(&classes);
    return p90;
}

static void print_coverage(const struct fit_problem *problem) {
    size_t stated = 0, covered = 0;
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct observation *observation = &problem->observations[i];
        double p90 = is_answer(observation) ? p90_without_source(problem, observation->row) : 0;
        stated += p90 > 0;
        covered += p90 > 0 && error_of(observation, observation->held_out) <= p90;
    }
    if (stated)
        printf("The 90th percentiles stated from the other sources cover %.0f%% of the values.\n",
               100.0 * (double)covered / (double)stated);
}

/* Of the observations with this key or this source. */
static void print_errors_of(const struct fit_problem *problem, const char *name) {
    size_t all = problem->observation_count, count = 0;
    double *fitted = allocate(3 * all, sizeof *fitted), *held_out = fitted + all;
    double *bias = held_out + all;
    for (const struct observation *each = problem->observations; each < problem->observations + all;
         each++)
        if (same_text(each->measured->key, name) || same_text(each->row->measured->source, name)) {
            fitted[count] = 100 * error_of(each, each->predicted);
            held_out[count] = 100 * error_of(each, each->held_out);
            bias[count++] = 100 * (each->held_out / each->measured->value - 1);
        }
    sort_numbers(fitted, count);
    sort_numbers(held_out, count);
    sort_numbers(bias, count);
    printf("  %-24s %6zu %7.1f%% %7.1f%% %7.1f%% %7.1f%% %+7.1f%%\n", name, count,
           quantile(fitted, count, 0.5), quantile(fitted, count, 0.9),
           quantile(held_out, count, 0.5), quantile(held_out, count, 0.9),
           quantile(bias, count, 0.5));
    free(fitted);
}

void errors_print(const struct fit_problem *problem) {
    printf("  %-31s %17s %26s\n", "", "in the fit", "with the source left out");
    printf("  %-24s %6s %8s %8s %8s %8s %8s\n", "", "values", "median", "p90", "median", "p90",
           "bias");
    struct numbering names = {0};
    for (uint32_t i = 0; i < problem->sources.count; i++)
        numbering_add_text(&names, numbering_text(&problem->sources, i));
    for (size_t i = 0; i < problem->observation_count; i++)
        numbering_add_text(&names, problem->observations[i].measured->key);
    for (uint32_t i = 0; i < names.count; i++)
        print_errors_of(problem, numbering_text(&names, i));
    numbering_free(&names);
    print_coverage(problem);
}

static void write_classes(const struct fit_problem *problem, struct text *text) {
    struct numbering classes = {0};
    const struct fit_row *end = problem->rows + problem->row_count;
    for (const struct fit_row *row = problem->rows; row < end; row++) {
        const char *path = row->likeness.class.text;
        add_classes_of(row, &classes);
        numbering_add_text(
            &classes, short_printf("%.*s/" NEW_CHIP_CLASS, (int)strcspn(path, "/"), path).text);
    }
    for (const struct fit_row *row = problem->rows; row < end; row++)
        numbering_add_text(&classes, row->likeness.chip.text);
    text_add(text, GENERATED "class,median,p90,rows,sources\n");
    for (uint32_t i = 0; i < classes.count; i++) {
        const char *class = numbering_text(&classes, i);
        struct class_summary summary = summarise(problem, class, NO_NUMBER);
        if (is_stated(class, summary))
            text_printf(text, "%s,%.3f,%.3f,%zu,%zu\n", class, summary.median, summary.p90,
                        summary.rows, summary.sources);
    }
    numbering_free(&classes);
}

static void write_held_out(const struct fit_problem *problem, struct text *text) {
    text_add(text, GENERATED HELD_OUT_HEADER "\n");
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct observation *observation = &problem->observations[i];
        const struct measured_row *row = observation->row->measured;
        text_printf(text, "%s,%s,%s,%.5g,%.5g,%.5g\n", row->id.text, row->source,
                    observation->measured->key, observation->measured->value,
                    observation->predicted, observation->held_out);
    }
}

static bool save(const struct fit_problem *problem, const char *folder,
                 void (*write)(const struct fit_problem *, struct text *), struct error *err) {
    struct text text = {0};
    write(problem, &text);
    bool ok = output_save(short_printf("%s%s.csv", folder, problem->command).text, text.data,
                          text.length, err);
    text_free(&text);
    return ok;
}

bool errors_save(const struct fit_problem *problem, struct error *err) {
    return save(problem, HELD_OUT_FOLDER, write_held_out, err) &&
           save(problem, EXPECTED_ERROR_FOLDER, write_classes, err);
}
