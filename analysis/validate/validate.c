/* validate.c - `podsim validate`: run tables of measurements, and say how far off podsim is. */
#include "analysis/validate/validate.h"

#include "analysis/validate/held_out.h"
#include "base/files/embedded.h"
#include "base/files/input.h"
#include "base/numbering.h"
#include "base/statistics.h"
#include "hardware/system.h"
#include "run/accuracy/expected_error.h"
#include "run/session/spread.h"
#include "run/wording/answer.h"
#include "topology/machine.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* What errors are grouped by. A family is "tpu", "gpu" or "ideal". */
enum trait {
    BY_GROUP,
    BY_FAMILY,
    BY_KEY,
    BY_SOURCE,
    TRAITS
};

/* One measured value beside its prediction. */
struct comparison {
    const struct measured_row *row;
    const char *traits[TRAITS];
    double measured, predicted;
    double deviation; /* (predicted - measured) / measured; the error is its size */
    double held_out_error;
};

/* A prediction that has moved by more since the fit shows that the fit is stale. */
#define STALE_CHANGE 0.01

/* Groups do not overlap. Each is a command, but collectives are split by size. */
static const char *error_group_of(const struct scenario *scenario) {
    const char *command = scenario_command(scenario)->name;
    if (!same_text(command, "collective"))
        return command;
    return scenario_number(scenario, "size") >= LARGE_COLLECTIVE_BYTES
               ? "collective, 16 MiB and more"
               : "collective, below 16 MiB";
}

struct selection {
    const char *name;
    struct comparison *comparisons;
    size_t count;
};

/* One selection for each value of the trait, in the order first met; ended by a NULL name. */
static struct selection *split(struct arena *arena, const struct comparison *all, size_t count,
                               enum trait trait) {
    struct selection *parts = arena_allocate(arena, count + 1, sizeof *parts);
    size_t *part_of = arena_allocate(arena, count, sizeof *part_of);
    struct numbering names = {0};
    for (size_t i = 0; i < count; i++) {
        const char *name = all[i].traits[trait];
        part_of[i] = numbering_add_text(&names, name);
        parts[part_of[i]].name = name;
        parts[part_of[i]].count++;
    }
    numbering_free(&names);
    for (struct selection *part = parts; part->name; part++) {
        part->comparisons = arena_allocate(arena, part->count, sizeof *all);
        part->count = 0;
    }
    for (size_t i = 0; i < count; i++)
        parts[part_of[i]].comparisons[parts[part_of[i]].count++] = all[i];
    return parts;
}

static json_t *figures_of(const struct selection *selection) {
    size_t count = selection->count, rows = 0;
    double *errors = allocate(count, sizeof *errors), *deviations = allocate(count, sizeof *errors);
    double *held_out = allocate(count, sizeof *held_out);
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        const struct comparison *comparison = &selection->comparisons[i];
        rows += i == 0 || comparison->row != comparison[-1].row;
        deviations[i] = comparison->deviation;
        errors[i] = fabs(comparison->deviation);
        held_out[i] = comparison->held_out_error;
        sum += errors[i];
    }
    sort_numbers(errors, count);
    sort_numbers(deviations, count);
    json_t *figures = json_pack("{sI so so so so so}", "rows", (json_int_t)rows, "median_error",
                                number_to_json(quantile(errors, count, 0.5)), "p90_error",
                                number_to_json(quantile(errors, count, 0.9)), "mean_error",
                                number_to_json(sum / (double)count), "max_error",
                                number_to_json(errors[count - 1]), "bias",
                                number_to_json(quantile(deviations, count, 0.5)));
    sort_numbers(held_out, count);
    json_object_set_new(figures, "held_out_median_error",
                        number_to_json(quantile(held_out, count, 0.5)));
    json_object_set_new(figures, "held_out_p90_error",
                        number_to_json(quantile(held_out, count, 0.9)));
    free(held_out);
    free(errors);
    free(deviations);
    return figures;
}

static json_t *list_parts(struct arena *arena, const struct selection *group, enum trait trait) {
    json_t *list = json_array();
    for (const struct selection *part = split(arena, group->comparisons, group->count, trait);
         part->name; part++) {
        json_t *entry = json_pack("{so}", "name", text_to_json(part->name));
        json_object_update_new(entry, figures_of(part));
        json_array_append_new(list, entry);
    }
    return list;
}

static void answer_errors(struct result *first, const struct comparison *comparisons,
                          size_t count) {
    struct result all = {.values = figures_of(&(struct selection){
                             .comparisons = (struct comparison *)comparisons, .count = count})};
    bool held_out = result_has(&all, "held_out_median_error");
    result_set_answer(
        first, "Over %s measured row%s, the %smedian error is %s, and nine in ten are within %s.",
        result_figure(&all, "rows").text, result_number(&all, "rows") == 1 ? "" : "s",
        held_out ? "held-out " : "",
        result_figure(&all, held_out ? "held_out_median_error" : "median_error").text,
        result_figure(&all, held_out ? "held_out_p90_error" : "p90_error").text);
    json_decref(all.values);
}

/* Show a result for each group, with its parts by family, key and source. The comparisons of one
 * row must stand together. */
static void show_groups(const struct session *session, const struct comparison *comparisons,
                        size_t count) {
    struct arena arena = {0};
    bool is_first = true;
    for (const struct selection *group = split(&arena, comparisons, count, BY_GROUP); group->name;
         group++) {
        struct result *result = result_new(NULL);
        result_set_text(result, "group", group->name);
        json_object_update_new(result->values, figures_of(group));
        for (const struct selection *family =
                 split(&arena, group->comparisons, group->count, BY_FAMILY);
             family->name; family++)
            result_set_json(result, family->name, figures_of(family));
        result_set_json(result, "keys", list_parts(&arena, group, BY_KEY));
        result_set_json(result, "sources", list_parts(&arena, group, BY_SOURCE));
        if (is_first)
            answer_errors(result, comparisons, count);
        is_first = false;
        session_show(session, result);
    }
    arena_free(&arena);
}

struct validation {
    struct measurements measurements;
    struct outcome *outcomes; /* by row */
    LIST_OF(struct comparison) comparisons;
    struct fit_records fit;
    size_t failed_rows, stale_values;
    struct error first_failure;
};

static bool load_tables(struct measurements *measurements, const struct scenario *scenario,
                        struct error *err) {
    size_t path_count, filter_count, shipped_count;
    const char *const *paths = scenario_texts(scenario, "table", &path_count);
    const char *const *filters = scenario_texts(scenario, "only", &filter_count);
    for (size_t i = 0; i < path_count; i++)
        if (!measurements_load(measurements, paths[i], filters, filter_count, err))
            return false;
    const struct embedded_file *shipped = embedded_under("measurements/", &shipped_count);
    for (size_t i = 0; !path_count && i < shipped_count; i++) {
        const char *path = arena_format(&measurements->arena, BUILTIN_PREFIX "%s", shipped[i].path);
        if (ends_with(path, ".csv") && strchr(path, '/') == strrchr(path, '/') &&
            !measurements_load(measurements, path, filters, filter_count, err))
            return false;
    }
    return measurements->count ||
           FAIL_INPUT(err, "--only keeps no row; it takes a column and the start of its text, such "
                           "as --only system=tpu-v5p");
}

static const char *family_of(const struct machine *machine) {
    if (machine && system_has_nodes(machine->system))
        return "gpu";
    return machine && machine->system->collectives.library != LIBRARY_IDEAL ? "tpu" : "ideal";
}

static struct result *predict(void *context, size_t index, struct session *alone,
                              struct error *err) {
    const struct measured_row *row = &((struct validation *)context)->measurements.rows[index];
    struct result *result = measured_row_predict(row, alone, err);
    if (result)
        json_object_set_new(result->notes, "family", json_string(family_of(result->machine)));
    return result;
}

/* A value that was in no fit is held out as it is. */
static double held_out_prediction(struct validation *validation, const struct measured_row *row,
                                  const char *key, double predicted) {
    const struct fit_record *record = fit_record_of(&validation->fit, row, key);
    if (!record) {
        validation->stale_values += starts_with(row->file, BUILTIN_PREFIX);
        return predicted;
    }
    validation->stale_values += fabs(predicted / record->predicted - 1) > STALE_CHANGE;
    return predicted * record->held_out / record->predicted;
}

static void compare_row(struct validation *validation, const struct measured_row *row,
                        const struct result *result) {
    for (size_t i = 0; i < row->value_count; i++) {
        double measured = row->values[i].value,
               predicted = result_number(result, row->values[i].key);
        double held_out = held_out_prediction(validation, row, row->values[i].key, predicted);
        struct comparison comparison = {.row = row,
                                        .traits = {error_group_of(row->scenario),
                                                   member_text(result->notes, "family"),
                                                   row->values[i].key, row->source},
                                        .measured = measured,
                                        .predicted = predicted,
                                        .deviation = (predicted - measured) / measured,
                                        .held_out_error = fabs(held_out - measured) / measured};
        LIST_ADD(validation->comparisons, comparison);
    }
}

static void compare_rows(struct session *session, struct validation *validation) {
    for (size_t i = 0; i < validation->measurements.count; i++) {
        const struct measured_row *row = &validation->measurements.rows[i];
        const struct outcome *outcome = &validation->outcomes[i];
        if (outcome->result) {
            compare_row(validation, row, outcome->result);
            continue;
        }
        if (validation->failed_rows == 0)
            error_set(&validation->first_failure, outcome->failure_kind, "%s:%u: %s", row->file,
                      row->line, outcome->failure);
        else
            warnings_add(session->warnings, "%s:%u: %s", row->file, row->line, outcome->failure);
        validation->failed_rows++;
    }
    if (validation->stale_values)
        warnings_add(
            session->warnings,
            "the held-out errors are stale, since %zu of these predictions are new or have "
            "changed since the constants were fitted; run `make fit`",
            validation->stale_values);
}

static struct result *describe(const struct comparison *comparison) {
    const struct measured_row *row = comparison->row;
    struct result *result = result_new(NULL);
    struct text line = {0};
    scenario_command_line(row->scenario, &line);
    result_set_text(result, "file", row->file);
    result_set_whole(result, "line", row->line);
    result_set_text(result, "source", row->source);
    result_set_text(result, "group", comparison->traits[BY_GROUP]);
    result_set_text(result, "family", comparison->traits[BY_FAMILY]);
    result_set_text(result, "key", comparison->traits[BY_KEY]);
    result_set_number(result, "measured", comparison->measured);
    result_set_number(result, "predicted", comparison->predicted);
    result_set_number(result, "error", fabs(comparison->deviation));
    result_set_number(result, "held_out_error", comparison->held_out_error);
    result_set_text(result, "command_line", line.data);
    text_free(&line);
    return result;
}

static int worst_first(const void *left, const void *right) {
    const struct comparison *a = left, *b = right;
    if (fabs(a->deviation) != fabs(b->deviation))
        return fabs(a->deviation) < fabs(b->deviation) ? 1 : -1;
    return (a->row > b->row) - (a->row < b->row);
}

static void show_errors(const struct session *session, const struct scenario *scenario,
                        struct comparison *comparisons, size_t count) {
    if (scenario_switch(scenario, "rows")) {
        for (size_t i = 0; i < count; i++) {
            struct result *result = describe(&comparisons[i]);
            if (i == 0)
                answer_errors(result, comparisons, count);
            session_show(session, result);
        }
        return;
    }
    show_groups(session, comparisons, count);
    qsort(comparisons, count, sizeof *comparisons, worst_first);
    json_t *worst = json_array();
    for (size_t i = 0; i < count && i < scenario_whole(scenario, "worst"); i++) {
        struct result *result = describe(&comparisons[i]);
        json_array_append(worst, result->values);
        result_free(result);
    }
    session_summarise(session, worst);
}

static bool validate_rows(struct session *session, const struct scenario *scenario,
                          struct validation *validation, struct error *err) {
    struct jobs jobs = {
        .count = validation->measurements.count, .context = validation, .evaluate = predict};
    validation->outcomes = allocate(jobs.count, sizeof *validation->outcomes);
    if (!spread_jobs(session, &jobs, validation->outcomes, err))
        return false;
    compare_rows(session, validation);
    if (validation->comparisons.count)
        show_errors(session, scenario, validation->comparisons.at, validation->comparisons.count);
    for (size_t i = 0; i < jobs.count; i++)
        outcome_free(&validation->outcomes[i]);
    if (!validation->failed_rows)
        return true;
    *err = validation->first_failure;
    return FAIL_WITHIN(err, "%zu of %zu rows could not be run, and are in no group",
                       validation->failed_rows, jobs.count);
}

bool execute_validate(struct session *session, const struct scenario *scenario, struct error *err) {
    struct validation validation = {.measurements.warnings = session->warnings};
    bool ok = load_tables(&validation.measurements, scenario, err) &&
              fit_records_load(&validation.fit, err) &&
              validate_rows(session, scenario, &validation, err);
    fit_records_free(&validation.fit);
    free(validation.outcomes);
    free(validation.comparisons.at);
    measurements_free(&validation.measurements);
    return ok;
}
