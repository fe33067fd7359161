#include "analysis/fit/probes.h"

#include "run/commands/commands.h"

#include <stdlib.h>
#include <string.h>

#define DIFFERENCE_FACTOR 1.1 /* wide enough to see past the small jumps of a schedule */

enum {
    LEAST_SECTION = 3 /* constants, for one run with all of them moved to be worth making */
};

/* One run. */
struct probe {
    const struct constants *constants;
    const struct measured_row *row;
    const struct embedded_file *holders;

    double *predicted; /* by measured value */
    const char *failure;
    struct likeness likeness;
    uint64_t holders_read;
};

struct probes {
    struct probe *at;
    size_t count, capacity;
};

static void add_probe(struct fit_problem *problem, struct probes *probes,
                      const struct measured_row *row, const struct embedded_file *holders) {
    struct probe probe = {&problem->constants, row, holders,
                          arena_allocate(&problem->arena, row->value_count, sizeof(double))};
    LIST_ADD(*probes, probe);
}

static const struct embedded_file *stand_in(void *context, const char *path) {
    struct probe *probe = context;
    for (size_t i = 0; i < probe->constants->holder_count; i++)
        if (same_text(probe->holders[i].path, path)) {
            probe->holders_read |= UINT64_C(1) << i;
            return &probe->holders[i];
        }
    return NULL;
}

static struct result *run_probe(void *context, size_t index, struct session *alone,
                                struct error *err) {
    struct probe *probe = &((struct probe *)context)[index];
    embedded_substitute(stand_in, probe);
    struct result *result = measured_row_predict(probe->row, alone, err);
    embedded_substitute(NULL, NULL);
    if (!result)
        return NULL;
    for (size_t i = 0; i < probe->row->value_count; i++)
        probe->predicted[i] = result_number(result, probe->row->values[i].key);
    probe->likeness = likeness_of(result);
    result_free(result);
    return result_new(NULL);
}

static bool run_probes(struct fit_problem *problem, struct probes *probes, struct error *err) {
    struct outcome *outcomes = allocate(probes->count, sizeof *outcomes);
    struct jobs jobs = {probes->count, probes->at, run_probe};
    bool ok = spread_jobs(problem->session, &jobs, outcomes, err);
    for (size_t i = 0; i < probes->count; i++) {
        struct probe *probe = &probes->at[i];
        for (size_t j = 0; j < probe->row->value_count; j++)
            if (!(probe->predicted[j] > 0))
                probe->failure = "a prediction is zero";
        if (outcomes[i].failure)
            probe->failure = arena_format(&problem->arena, "%s", outcomes[i].failure);
        outcome_free(&outcomes[i]);
    }
    free(outcomes);
    problem->runs += probes->count;
    return ok;
}

static void keep_row(struct fit_problem *problem, const struct probe *probe) {
    struct fit_row *row = &problem->rows[problem->row_count++];
    *row = (struct fit_row){probe->row, numbering_add_text(&problem->sources, probe->row->source),
                            &problem->observations[problem->observation_count], probe->likeness,
                            probe->holders_read};
    for (size_t i = 0; i < probe->row->value_count; i++)
        problem->observations[problem->observation_count++] =
            (struct observation){row, &probe->row->values[i], .predicted = probe->predicted[i]};
}

static const struct embedded_file *holders_with(struct fit_problem *problem,
                                                const double *setting) {
    return constants_render(&problem->constants, setting, &problem->arena);
}

bool probe_rows(struct fit_problem *problem, const struct measured_row *const *rows, size_t count,
                struct error *err) {
    const struct embedded_file *holders = holders_with(problem, problem->setting);
    struct probes probes = {0};
    size_t values = 0;
    for (size_t i = 0; i < count; i++) {
        add_probe(problem, &probes, rows[i], holders);
        values += rows[i]->value_count;
    }
    problem->rows = arena_allocate(&problem->arena, count, sizeof *problem->rows);
    problem->observations = arena_allocate(&problem->arena, values, sizeof *problem->observations);
    bool ok = run_probes(problem, &probes, err);
    for (size_t i = 0; ok && i < count; i++)
        if (probes.at[i].failure)
            warnings_add(problem->session->warnings, "%s:%u is left out: %s", rows[i]->file,
                         rows[i]->line, probes.at[i].failure);
        else
            keep_row(problem, &probes.at[i]);
    free(probes.at);
    return ok;
}

bool probe_settings(struct fit_problem *problem, const double *const *setting_by_source,
                    double *predicted, struct error *err) {
    const struct embedded_file **holders =
        arena_allocate(&problem->arena, problem->sources.count, sizeof *holders);
    for (size_t i = 0; i < problem->sources.count; i++)
        holders[i] = holders_with(problem, setting_by_source[i]);
    struct probes probes = {0};
    for (const struct fit_row *row = problem->rows; row < problem->rows + problem->row_count; row++)
        add_probe(problem, &probes, row->measured, holders[row->source]);
    bool ok = run_probes(problem, &probes, err);
    for (size_t i = 0; ok && i < probes.count; i++)
        for (size_t j = 0; j < probes.at[i].row->value_count; j++)
            *predicted++ = probes.at[i].failure ? NAN : probes.at[i].predicted[j];
    free(probes.at);
    return ok;
}

static double nudged(const struct constant *constant, double value) {
    double up = value * DIFFERENCE_FACTOR;
    bool goes_up = up <= constant->most || constant->most / value > value / constant->least;
    return constant_rounded(constant, goes_up ? up : value / DIFFERENCE_FACTOR);
}

/* As solver.c extrapolates it: a time is linear in a constant that lengthens it, and in the
 * inverse of one that shortens it. */
static double slope_of(double log_change, double log_step) {
    double sign = log_change * log_step < 0 ? -1 : 1;
    return sign * expm1(log_change) / expm1(sign * log_step);
}

static const char *name_of_pair(struct fit_problem *problem, const struct fit_row *row,
                                size_t constant) {
    const struct constant *of = &problem->constants.at[constant];
    return arena_format(&problem->arena, "%s %s %s", row->measured->id.text, of->name, of->symbol);
}

static bool reads(const struct fit_row *row, const struct constant *constant) {
    return row->holders_read & constant->holders;
}

/* As `known` has them: the constant's value, and then a slope for each measured value. */
static json_t *slopes_from(const struct fit_row *row, const struct probe *probe, double from,
                           double to) {
    json_t *slopes = json_pack("[f]", from);
    for (size_t i = 0; i < row->measured->value_count; i++) {
        const struct observation *observation = &row->observations[i];
        double change = probe->failure ? 0
                                       : log_time_ratio(observation, probe->predicted[i],
                                                        observation->predicted);
        json_array_append_new(slopes, json_real(slope_of(change, log(to / from))));
    }
    return slopes;
}

static bool changed_nothing(const struct fit_row *row, const struct probe *probe) {
    for (size_t i = 0; i < row->measured->value_count; i++)
        if (probe->predicted[i] != row->observations[i].predicted)
            return false;
    return true;
}

/* Move `count` constants at once. A row that does not notice has slopes of 0 for them all; one
 * that does has its slope only if `count` is 1. */
static bool probe_constants(struct fit_problem *problem, size_t first, size_t count, json_t *known,
                            struct error *err) {
    double *moved = setting_copy(problem, problem->setting);
    for (size_t i = first; i < first + count; i++)
        moved[i] = nudged(&problem->constants.at[i], moved[i]);
    const struct embedded_file *holders = holders_with(problem, moved);
    const struct fit_row **rows = allocate(problem->row_count, sizeof *rows);
    struct probes probes = {0};
    for (const struct fit_row *row = problem->rows; row < problem->rows + problem->row_count; row++)
        if (reads(row, &problem->constants.at[first]) &&
            !json_object_get(known, name_of_pair(problem, row, first))) {
            rows[probes.count] = row;
            add_probe(problem, &probes, row->measured, holders);
        }
    bool ok = run_probes(problem, &probes, err);
    for (size_t i = 0; ok && i < probes.count; i++)
        if (count == 1 || changed_nothing(rows[i], &probes.at[i]))
            for (size_t j = first; j < first + count; j++)
                json_object_set_new(
                    known, name_of_pair(problem, rows[i], j),
                    slopes_from(rows[i], &probes.at[i], problem->setting[j], moved[j]));
    free(rows);
    free(probes.at);
    return ok;
}

/* The constants from `first` on that stand together in a file, as those of one generation of a
 * stack do. Most rows that read the file use none of them. */
static size_t section_length(const struct constants *constants, size_t first) {
    const struct constant *head = &constants->at[first];
    const char *dot = strrchr(head->key, '.');
    size_t count = 1;
    while (dot && first + count < constants->count && head[count].holders == head->holders &&
           strncmp(head[count].key, head->key, (size_t)(dot + 1 - head->key)) == 0)
        count++;
    return count;
}

static void take_slopes(struct fit_problem *problem, const struct fit_row *row, json_t *known) {
    for (size_t constant = 0; constant < problem->constants.count; constant++) {
        if (!reads(row, &problem->constants.at[constant]))
            continue;
        const json_t *slopes = json_object_get(known, name_of_pair(problem, row, constant));
        for (size_t i = 0; i < row->measured->value_count; i++) {
            struct slope slope = {constant, json_number_value(json_array_get(slopes, i + 1)),
                                  json_number_value(json_array_get(slopes, 0))};
            if (slope.slope != 0)
                LIST_ADD(row->observations[i].slopes, slope);
        }
    }
}

bool probe_slopes(struct fit_problem *problem, json_t *known, struct error *err) {
    for (size_t first = 0, count; first < problem->constants.count; first += count) {
        count = section_length(&problem->constants, first);
        if (count >= LEAST_SECTION && !probe_constants(problem, first, count, known, err))
            return false;
        for (size_t i = first; i < first + count; i++)
            if (!probe_constants(problem, i, 1, known, err))
                return false;
    }
    for (size_t i = 0; i < problem->row_count; i++)
        take_slopes(problem, &problem->rows[i], known);
    return true;
}
