/* validate.c - `podsim validate`: run tables of measurements, and say how far off podsim is. */
#include "analysis/validate/validate.h"

#include "analysis/validate/groups.h"
#include "base/files/embedded.h"
#include "base/files/input.h"
#include "hardware/system.h"
#include "run/commands/commands.h"
#include "run/session/spread.h"
#include "topology/machine.h"

#include <math.h>
#include <stdlib.h>

struct validation {
    struct measurements measurements;
    struct outcome *outcomes; /* by row */
    LIST_OF(struct comparison) comparisons;
    size_t failed_rows;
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
        if (ends_with(path, ".csv") &&
            !measurements_load(measurements, path, filters, filter_count, err))
            return false;
    }
    return measurements->count ||
           FAIL_INPUT(err, "--only keeps no row; it takes a column and the start of its text, such "
                           "as --only system=tpu-v5p");
}

static const char *family_of(const struct machine *machine) {
    if (machine && machine->system->fabric == FABRIC_CLUSTER)
        return "gpu";
    return machine && machine->system->collectives.library != LIBRARY_IDEAL ? "tpu" : "ideal";
}

static struct result *predict(void *context, size_t index, struct session *alone,
                              struct error *err) {
    const struct measured_row *row = &((struct validation *)context)->measurements.rows[index];
    struct result *result = scenario_evaluate(alone, row->scenario, err);
    for (size_t i = 0; result && i < row->value_count; i++) {
        const json_t *predicted = result_json(result, row->values[i].key);
        if (!json_is_number(predicted)) {
            error_set(err, ERROR_INPUT, "this run gives no %s", row->values[i].key);
            result_free(result);
            return NULL;
        }
    }
    if (result)
        json_object_set_new(result->notes, "family", json_string(family_of(result->machine)));
    return result;
}

static void compare_row(struct validation *validation, const struct measured_row *row,
                        const struct result *result) {
    for (size_t i = 0; i < row->value_count; i++) {
        double measured = row->values[i].value,
               predicted = result_number(result, row->values[i].key);
        struct comparison comparison = {
            .row = row,
            .key = row->values[i].key,
            .group = error_group_of(row->scenario),
            .family = json_string_value(json_object_get(result->notes, "family")),
            .measured = measured,
            .predicted = predicted,
            .deviation = (predicted - measured) / measured};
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
}

static struct result *describe(const struct comparison *comparison) {
    const struct measured_row *row = comparison->row;
    struct result *result = result_new(NULL);
    struct text line = {0};
    scenario_command_line(row->scenario, &line);
    result_set_text(result, "file", row->file);
    result_set_whole(result, "line", row->line);
    result_set_text(result, "source", row->source);
    result_set_text(result, "group", comparison->group);
    result_set_text(result, "family", comparison->family);
    result_set_text(result, "key", comparison->key);
    result_set_number(result, "measured", comparison->measured);
    result_set_number(result, "predicted", comparison->predicted);
    result_set_number(result, "error", fabs(comparison->deviation));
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
        for (size_t i = 0; i < count; i++)
            session_show(session, describe(&comparisons[i]));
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
              validate_rows(session, scenario, &validation, err);
    free(validation.outcomes);
    free(validation.comparisons.at);
    measurements_free(&validation.measurements);
    return ok;
}
