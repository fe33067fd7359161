/* fit.c - the slopes are taken once. They serve for every step of the fit, each of which is checked
 * by simulating all rows, and for every fold, whose rows are then simulated too. */
#include "analysis/fit/fit.h"

#include "analysis/fit/errors.h"
#include "analysis/fit/probes.h"
#include "analysis/fit/solver.h"

#include <stdio.h>
#include <stdlib.h>

#define CONSTANTS_FOLDER "analysis/fit/constants/"
#define LEAST_GAIN 0.005 /* of the loss, for another step to be tried */

enum {
    MAX_STEPS = 4
};

static bool is_of_source(const struct measured_row *row, const char *command, const char *source) {
    return same_text(scenario_command(row->scenario)->name, command) &&
           same_text(row->source, source);
}

/* A source with more than `most` rows gives that many, evenly spaced. */
static bool is_chosen(const struct measurements *all, size_t index, const char *command,
                      size_t most) {
    const char *source = all->rows[index].source;
    if (!is_of_source(&all->rows[index], command, source))
        return false;
    size_t place = 0, count = 0;
    for (size_t i = 0; most && i < all->count; i++)
        if (is_of_source(&all->rows[i], command, source)) {
            place += i < index;
            count++;
        }
    return count <= most || place * most % count < most;
}

static bool set_up(struct fit_problem *problem, const struct measurements *all,
                   const struct fit_options *options, struct error *err) {
    struct constants *constants = &problem->constants;
    problem->setting = arena_allocate(&problem->arena, constants->count, sizeof(double));
    for (size_t i = 0; i < constants->count; i++)
        problem->setting[i] = constant_rounded(&constants->at[i], constants->at[i].in_files);
    const struct measured_row **rows = arena_allocate(&problem->arena, all->count, sizeof *rows);
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        if (is_chosen(all, i, problem->command, options->rows_per_source))
            rows[count++] = &all->rows[i];
    if (!probe_rows(problem, rows, count, err))
        return false;
    solver_weigh(problem);
    return problem->row_count || FAIL_INPUT(err, "no row of %s can be run", problem->command);
}

static bool find_slopes(struct fit_problem *problem, const struct fit_options *options,
                        struct error *err) {
    const char *path =
        options->slopes_folder
            ? arena_format(&problem->arena, "%s/%s.json", options->slopes_folder, problem->command)
            : NULL;
    json_t *kept = path ? json_load_file(path, 0, NULL) : NULL;
    kept = kept ? kept : json_object();
    json_t *known = options->reuses_slopes ? json_copy(kept) : json_object();
    bool ok = probe_slopes(problem, known, err);
    json_object_update_new(kept, known);
    if (path && json_dump_file(kept, path, JSON_COMPACT) != 0)
        warnings_add(problem->session->warnings, "cannot keep the slopes in %s", path);
    json_decref(kept);
    return ok;
}

static bool predict_with(struct fit_problem *problem, const double *setting, double *predicted,
                         struct error *err) {
    const double **same = arena_allocate(&problem->arena, problem->sources.count, sizeof *same);
    for (size_t i = 0; i < problem->sources.count; i++)
        same[i] = setting;
    return probe_settings(problem, same, predicted, err);
}

/* Half way back, for the constants that are fitted. */
static void shorten_step(const struct fit_problem *problem, struct fit_fold fold, double *setting) {
    for (size_t i = 0; i < problem->constants.count; i++)
        if (solver_sources_of(problem, fold, i) >= LEAST_SOURCES)
            setting[i] =
                constant_rounded(&problem->constants.at[i], sqrt(setting[i] * problem->setting[i]));
}

static bool descend(struct fit_problem *problem, struct fit_fold fold, struct error *err) {
    double *predicted = arena_allocate(&problem->arena, problem->observation_count, sizeof(double));
    for (size_t i = 0; i < problem->observation_count; i++)
        predicted[i] = problem->observations[i].predicted;
    double best_loss = solver_loss(problem, fold, problem->setting, predicted);
    double *setting = solver_best_setting(problem, fold);
    for (int step = 0; step < MAX_STEPS; step++) {
        if (!predict_with(problem, setting, predicted, err))
            return false;
        double loss = solver_loss(problem, fold, setting, predicted);
        bool has_settled = fabs(loss - best_loss) < LEAST_GAIN * loss;
        bool is_better = loss < best_loss;
        if (is_better) {
            best_loss = loss;
            problem->setting = setting;
            for (size_t i = 0; i < problem->observation_count; i++)
                problem->observations[i].predicted = predicted[i];
        }
        if (has_settled)
            break;
        if (is_better)
            setting = solver_best_setting(problem, fold);
        else
            shorten_step(problem, fold, setting);
    }
    return isfinite(best_loss) ||
           FAIL_RUN(err, "some rows cannot be run with the fitted constants; narrow the bounds");
}

static bool cross_validate(struct fit_problem *problem, struct fit_fold fold, struct error *err) {
    const double **settings =
        arena_allocate(&problem->arena, problem->sources.count, sizeof *settings);
    for (fold.left_out = 0; fold.left_out < problem->sources.count; fold.left_out++)
        settings[fold.left_out] = solver_best_setting(problem, fold);
    double *predicted = arena_allocate(&problem->arena, problem->observation_count, sizeof(double));
    if (!probe_settings(problem, settings, predicted, err))
        return false;
    for (size_t i = 0; i < problem->observation_count; i++) {
        const struct measured_row *row = problem->observations[i].row->measured;
        bool failed = isnan(predicted[i]);
        if (failed)
            warnings_add(problem->session->warnings,
                         "%s:%u cannot be run without its source, and counts as 100%% off",
                         row->file, row->line);
        problem->observations[i].held_out = failed ? 0 : predicted[i];
    }
    return true;
}

/* And say which are fitted. */
static const enum constant_mark *print_constants(struct fit_problem *problem,
                                                 struct fit_fold fold) {
    enum constant_mark *marks =
        arena_allocate(&problem->arena, problem->constants.count, sizeof *marks);
    printf("  %10s %10s %10s %7s\n", "prior", "was", "is", "sources");
    for (size_t i = 0; i < problem->constants.count; i++) {
        const struct constant *constant = &problem->constants.at[i];
        size_t sources = solver_sources_of(problem, fold, i);
        double value = problem->setting[i];
        const char *remark = "";
        if (sources >= LEAST_SOURCES) {
            marks[i] = MARK_FITTED;
            remark = value == constant->least || value == constant->most ? " (at a bound)" : "";
        } else if (!fold.is_partial) {
            marks[i] = MARK_ASSUMED;
            remark = " (assumed)";
        }
        printf("  %10s %10s %10s %7zu  %s%s\n",
               short_printf("%g%s", constant->prior, constant->symbol).text,
               short_printf("%g%s", constant->in_files, constant->symbol).text,
               short_printf("%g%s", value, constant->symbol).text, sources, constant->name, remark);
    }
    return marks;
}

static bool conclude(struct fit_problem *problem, struct fit_fold fold,
                     const struct fit_options *options, struct error *err) {
    printf("%s: %zu rows of %u sources, in %zu runs\n", problem->command, problem->row_count,
           problem->sources.count, problem->runs);
    const enum constant_mark *marks = print_constants(problem, fold);
    errors_print(problem);
    if (options->is_dry_run)
        return true;
    if (!constants_save(&problem->constants, problem->setting, marks, err))
        return false;
    if (!fold.is_partial && !options->wanted)
        return errors_save(problem, err);
    puts("The constants are written. Only a fit of all rows and constants writes the errors.");
    return true;
}

bool fit_command(struct session *session, const char *command,
                 const struct measurements *measurements, const struct fit_options *options,
                 struct error *err) {
    struct fit_problem problem = {.command = command, .session = session};
    struct fit_fold all = {NO_NUMBER, options->rows_were_filtered || options->rows_per_source};
    const char *table = arena_format(&problem.arena, CONSTANTS_FOLDER "%s.csv", command);
    bool ok = constants_load(&problem.constants, table, options->wanted, err) &&
              (problem.constants.count || !options->wanted ||
               FAIL_INPUT(err, "no constant of %s has '%s' in its name", table, options->wanted)) &&
              set_up(&problem, measurements, options, err) && find_slopes(&problem, options, err) &&
              descend(&problem, all, err) && cross_validate(&problem, all, err) &&
              conclude(&problem, all, options, err);
    for (size_t i = 0; i < problem.observation_count; i++)
        free(problem.observations[i].slopes.at);
    numbering_free(&problem.sources);
    arena_free(&problem.constants.arena);
    arena_free(&problem.arena);
    return ok;
}
