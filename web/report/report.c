/* report.c - `podsim report`: stored runs as one HTML file. */
#include "web/report/report.h"

#include "analysis/explain/explain.h"
#include "base/error.h"
#include "base/files/input.h"
#include "base/files/output.h"
#include "base/json.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#define WRITER "`podsim validate --rows --json`"

enum {
    MAX_VALIDATION_BYTES = 32 << 20
};

static bool add_row(json_t *rows, const char *line, json_error_t *mistake) {
    json_t *row = json_loads(line, 0, mistake);
    json_array_append_new(rows, row);
    return row && json_unpack_ex(row, mistake, JSON_VALIDATE_ONLY, "{ss ss ss ss sF sF}", "group",
                                 "family", "key", "command_line", "measured", "predicted") == 0;
}

static bool read_rows(struct input *input, const char *path, json_t *rows, struct error *err) {
    for (char *line; input_line(input, &line, err);) {
        if (!line)
            return json_array_size(rows) > 0 ||
                   FAIL_INPUT(err, "%s is empty; write it with " WRITER, path);
        json_error_t mistake;
        if (line[strspn(line, " \t")] && !add_row(rows, line, &mistake))
            return FAIL_INPUT(err, "%s:%zu: %s; give an object a line, as " WRITER " prints them",
                              path, input_line_number(input), mistake.text);
    }
    return false;
}

/* Predictions beside measurements, from the lines that WRITER prints; or NULL. */
static json_t *validation_load(const char *path, struct error *err) {
    struct input *input = input_open(path, INPUT_TEXT, MAX_VALIDATION_BYTES, err);
    json_t *rows = json_array();
    if (!input || !read_rows(input, path, rows, err)) {
        json_decref(rows);
        rows = NULL;
    }
    input_close(input);
    return rows;
}

/* Runs get their pictures, the latest first, until these have taken so much. */
enum {
    PICTURE_BUDGET_BYTES = 3 << 20
};

static const json_t *listed_runs(const json_t *report) {
    return json_object_get(json_object_get(report, "catalog"), "runs");
}

static bool check_run(struct store *store, int64_t run_id, struct error *err) {
    struct result *run = store_load(store, run_id, err);
    bool exists = run;
    result_free(run);
    return exists;
}

/* Add the SQL condition that the runs to show meet. */
static bool choose_runs(struct store *store, const struct scenario *scenario,
                        struct text *condition, struct error *err) {
    size_t count;
    scenario_texts(scenario, "run", &count);
    int64_t study = (int64_t)scenario_whole(scenario, "study");
    if (count == 0 && study == 0) {
        text_add(condition, "1");
        return scenario_has(scenario, "validation") || check_run(store, LATEST_RUN, err);
    }
    text_printf(condition, "study = (SELECT study FROM runs WHERE id = %" PRId64 ") OR id IN (0",
                study);
    for (size_t i = 0; i < count; i++) {
        int64_t run_id = (int64_t)scenario_number_at(scenario, "run", i);
        if (!check_run(store, run_id, err))
            return false;
        text_printf(condition, ", %" PRId64, run_id);
    }
    text_add(condition, ")");
    return study == 0 || check_run(store, study, err);
}

/* A run that can't be read or repeated is a warning, so that it hides none of the others. */
static bool carry_on(const struct session *session, const struct error *err) {
    if (err->kind == ERROR_INPUT)
        warnings_add(session->warnings, "%s", err->message);
    return err->kind == ERROR_INPUT;
}

static bool add_explanation(struct session *session, struct store *store, json_t *detail,
                            struct error *err) {
    struct warnings own = {0}, *all = session->warnings;
    session->warnings = &own;
    struct result *explanation = explain_run(session, store, member_whole(detail, "id"), true, err);
    session->warnings = all;
    if (explanation)
        result_give_warnings(explanation, &own);
    for (size_t i = 0; i < own.count; i++)
        warnings_add(all, "%s", own.messages[i]);
    warnings_free(&own);
    if (!explanation)
        return carry_on(session, err);
    json_object_set(detail, "explanation", explanation->values);
    result_free(explanation);
    return true;
}

/* Append what the catalog lacks of a run to `details`, and add its size to `*bytes`. */
static bool add_detail(struct session *session, struct store *store, int64_t run_id, bool explains,
                       json_t *details, size_t *bytes, struct error *err) {
    bool has_room = *bytes < PICTURE_BUDGET_BYTES;
    json_t *detail = (has_room ? run_detail_load : run_summary_load)(store, run_id, err);
    if (!detail)
        return carry_on(session, err);
    json_object_del(detail, "result");
    json_object_del(detail, "scenario");
    json_array_append_new(details, detail);
    if (!has_room)
        return true;
    if (explains && !add_explanation(session, store, detail, err))
        return false;
    char *line = dump_json(detail);
    *bytes += strlen(line);
    free(line);
    return true;
}

static bool add_details(struct session *session, const struct scenario *scenario,
                        struct store *store, json_t *report, struct error *err) {
    const json_t *runs = listed_runs(report);
    size_t count = json_array_size(runs), bytes = 0, drawn = 0;
    for (size_t done = 0; done < count; done++) {
        struct session part = session_part(session, done, count);
        int64_t run_id = member_whole(json_array_get(runs, count - 1 - done), "id");
        drawn += bytes < PICTURE_BUDGET_BYTES;
        if (!session_progress(&part, 0, err) ||
            !add_detail(&part, store, run_id, scenario_switch(scenario, "explain"),
                        json_object_get(report, "details"), &bytes, err))
            return false;
    }
    /* It would tell of runs that were not asked for. */
    const json_t *details = json_object_get(report, "details");
    for (size_t i = 0; i < json_array_size(details) && scenario_has(scenario, "run"); i++)
        json_object_del(json_array_get(details, i), "sweep_answer");
    if (drawn < count)
        warnings_add(session->warnings,
                     "to keep the report small, only the latest %zu of %zu runs have their own "
                     "pictures; name the runs that you want to see",
                     drawn, count);
    return true;
}

static bool add_runs(struct session *session, const struct scenario *scenario, json_t *report,
                     struct error *err) {
    const char *path = scenario_text(scenario, "db");
    bool wants_runs = !scenario_has(scenario, "validation") || scenario_has(scenario, "db") ||
                      scenario_has(scenario, "run") || scenario_has(scenario, "study");
    if (!wants_runs)
        return json_object_set_new(report, "catalog", catalog_empty(path)) == 0;

    struct store *store = store_open(path, STORE_READ, err);
    if (store)
        session_attend(session, store, false);
    struct text condition = {0};
    json_t *catalog = store && choose_runs(store, scenario, &condition, err)
                          ? catalog_load(store, path, condition.data, err)
                          : NULL;
    if (member_whole(catalog, "omitted_runs") > 0)
        warnings_add(session->warnings,
                     "a report lists only the latest %d runs; name runs or a --study",
                     MAX_LISTED_RUNS);
    bool ok = json_object_set_new(report, "catalog", catalog) == 0 &&
              add_details(session, scenario, store, report, err);
    text_free(&condition);
    store_close(store);
    return ok;
}

static bool save_report(const struct session *session, const char *path, json_t *report,
                        struct error *err) {
    struct text html = {0};
    report_drop_folders(report);
    page_write(report, &html);
    bool ok = output_save(path, html.data, html.length, err);
    if (ok && !same_text(path, "/dev/stdout")) {
        size_t runs = json_array_size(listed_runs(report));
        session_summarise(session, json_pack("{sI sI}", "bytes", (json_int_t)html.length, "runs",
                                             (json_int_t)runs));
    }
    text_free(&html);
    return ok;
}

static bool add_validation(const struct scenario *scenario, json_t *report, struct error *err) {
    const char *path = scenario_text(scenario, "validation");
    return !path || json_object_set_new(report, "validation", validation_load(path, err)) == 0;
}

bool execute_report(struct session *session, const struct scenario *scenario, struct error *err) {
    if (!session_leads(session))
        return true;
    struct session alone = *session;
    alone.ranks = NULL;
    json_t *report = json_pack("{s[]}", "details");
    bool ok = add_validation(scenario, report, err) && add_runs(&alone, scenario, report, err) &&
              save_report(session, scenario_text(scenario, "output"), report, err);
    json_decref(report);
    return ok;
}
