/* page_data.c - what a page is given: the catalog of runs, and the detail of one. */
#include "web/report/report.h"

#include "analysis/explain/finding.h"
#include "base/json.h"
#include "base/version.h"
#include "run/result/result.h"
#include "run/wording/answer.h"
#include "run/wording/trust.h"
#include "topology/faults/faults.h"
#include "web/report/pictures/pictures.h"
#include "web/report/study_words.h"

#include <math.h>
#include <string.h>

#define RUN_COLUMNS                                                                                \
    "id, created_at, label, command, system, chips, time_s, coalesce(study, id) AS study,"         \
    " study_command, scenario, result, CASE WHEN study_command IN ('compare', 'plan')"             \
    " AND json_valid(notes) THEN notes -> 'study_warnings' END AS study_warnings"

static const char *unit_name(const struct field *field) {
    static const char *const names[] = {[UNIT_NUMBER] = "number",
                                        [UNIT_COUNT] = "count",
                                        [UNIT_BYTES] = "bytes",
                                        [UNIT_SECONDS] = "seconds",
                                        [UNIT_BYTES_PER_S] = "bytes_per_s",
                                        [UNIT_FLOPS] = "flops",
                                        [UNIT_FLOPS_PER_S] = "flops_per_s",
                                        [UNIT_WATTS] = "watts",
                                        [UNIT_JOULES] = "joules",
                                        [UNIT_HERTZ] = "hertz",
                                        [UNIT_FRACTION] = "fraction"};
    if (field->type == FIELD_QUANTITY)
        return field->unit < COUNT_OF(names) ? names[field->unit] : "number";
    return field->type == FIELD_MONEY ? "money" : "text";
}

json_t *catalog_empty(const char *db_path) {
    json_t *fields = json_array();
    for (const struct field *field = field_table; field->key; field++)
        json_array_append_new(fields, json_pack("{ss ss ss}", "key", field->key, "label",
                                                field->label, "unit", unit_name(field)));
    json_t *questions = json_object();
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        json_object_set_new(questions, command->name, json_string(command->summary));
    /* Reports are sent to others, who have no need of the folder. */
    const char *slash = strrchr(db_path, '/');
    return json_pack("{ss so s[] si so so ss}", "version", PODSIM_VERSION, "database",
                     text_to_json(slash ? slash + 1 : db_path), "runs", "omitted_runs", 0, "fields",
                     fields, "questions", questions, "flows_caveat", FLOWS_CAVEAT);
}

/* A column that SQL has left damaged becomes an empty object. */
static void parse_column(json_t *row, const char *column) {
    json_t *object = json_object();
    json_object_update_new(object, stored_json(row, column));
    json_object_set_new(row, column, object);
}

/* Whether it was a quantity. */
static bool add_value(json_t *values, const char *name, const json_t *given, enum unit unit) {
    double value = json_number_value(given);
    return (json_is_number(given) ||
            (json_is_string(given) &&
             parse_quantity(json_string_value(given), unit, &value, &(struct error){0}))) &&
           json_object_set_new(values, name, number_to_json(value)) == 0;
}

/* Faults go by the speed that the worst leaves. Numbers of random cables sort well as text. */
static void add_fault_speed(json_t *values, const json_t *faults) {
    double least = INFINITY;
    for (size_t i = 0; i < json_array_size(faults); i++) {
        const char *text = json_string_value(json_array_get(faults, i));
        struct fault fault;
        if (text && fault_parse(text, &fault, &(struct error){0}) &&
            fault.kind != FAULT_RANDOM_CABLES)
            least = fmin(least, fault.speed);
    }
    if (isfinite(least))
        json_object_set_new(values, "fault", json_real(least));
}

/* What tables sort by. A setting has the first unit that it can be read in. */
static json_t *option_values(json_t *scenario) {
    static const enum unit units[] = {UNIT_BYTES,   UNIT_NUMBER, UNIT_BYTES_PER_S, UNIT_FLOPS_PER_S,
                                      UNIT_SECONDS, UNIT_WATTS,  UNIT_HERTZ,       UNIT_FRACTION};
    const struct command *command =
        command_find(member_text(scenario, "command"), &(struct error){0});
    const char *name;
    json_t *given, *values = json_object();
    json_object_foreach(scenario, name, given) {
        const struct option *option = command ? command_option(command, NULL, name) : NULL;
        if (option && option->type == OPTION_QUANTITY)
            add_value(values, name, given, option->unit);
    }
    json_object_foreach(json_object_get(scenario, "set"), name, given) {
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (add_value(values, name, given, units[i]))
                break;
    }
    add_fault_speed(values, json_object_get(scenario, "fault"));
    return values;
}

/* A run of release 1.0 holds no words, and the first run of a search holds the search's answer. */
static bool lacks_own_answer(const struct result *result) {
    return !result_has(result, "answer") || result_has(result, "too_close_to_call");
}

static void word_again(struct result *result) {
    if (!scenario_command(result->scenario)->is_single_run || !lacks_own_answer(result))
        return;
    json_object_del(result->values, "answer");
    result_give_wording(result);
    if (!json_object_get(result->values, "expected_error"))
        json_object_del(result->notes, "expected_error");
}

/* A run that cannot be loaded goes without. */
static void add_own_answer(struct store *store, json_t *row) {
    struct result *result = store_load(store, member_whole(row, "id"), &(struct error){0});
    if (!result)
        return;
    word_again(result);
    json_object_set(row, "answer", json_object_get(result->values, "answer"));
    result_free(result);
}

static json_t *parse_runs(struct store *store, json_t *rows) {
    size_t i;
    json_t *row;
    json_array_foreach(rows, i, row) {
        parse_column(row, "scenario");
        parse_column(row, "result");
        json_t *of_study = json_array(), *stored = stored_json(row, "study_warnings");
        json_array_extend(of_study, stored);
        json_decref(stored);
        json_object_set_new(row, "study_warnings", of_study);
        const struct result result = {.values = json_object_get(row, "result")};
        json_object_set_new(row, "shortfall", json_pack("s?", run_shortfall(&result)));
        json_object_set_new(row, "option_values", option_values(json_object_get(row, "scenario")));
        if (lacks_own_answer(&result))
            add_own_answer(store, row);
    }
    return rows;
}

json_t *catalog_load(struct store *store, const char *db_path, const char *condition,
                     struct error *err) {
    struct arena arena = {0};
    json_t *counts = store_query(
        store, arena_format(&arena, "SELECT count(*) AS runs FROM runs WHERE %s", condition), 0,
        err);
    const char *latest = arena_format(&arena,
                                      "SELECT * FROM (SELECT " RUN_COLUMNS " FROM runs WHERE %s"
                                      " ORDER BY id DESC LIMIT ?1) ORDER BY id",
                                      condition);
    json_t *runs =
        counts ? parse_runs(store, store_query(store, latest, MAX_LISTED_RUNS, err)) : NULL;
    json_t *catalog = runs ? catalog_empty(db_path) : NULL;
    if (catalog) {
        int64_t omitted = member_whole(json_array_get(counts, 0), "runs") - MAX_LISTED_RUNS;
        json_object_set_new(catalog, "runs", runs);
        json_object_set_new(catalog, "omitted_runs", json_integer(max_i64(omitted, 0)));
    }
    json_decref(counts);
    arena_free(&arena);
    return catalog;
}

static json_t *catalog_entry(struct store *store, int64_t run_id, struct error *err) {
    json_t *runs = parse_runs(
        store, store_query(store, "SELECT " RUN_COLUMNS " FROM runs WHERE id = ?1", run_id, err));
    json_t *entry = json_incref(json_array_get(runs, 0));
    if (runs && !entry)
        error_set(err, ERROR_INPUT, "run %lld is no longer in the database", (long long)run_id);
    json_decref(runs);
    return entry;
}

static json_t *summary_of(struct store *store, int64_t run_id, struct result *result,
                          struct error *err) {
    static const char *const worded[] = {"assumptions", "assumed_legend", "expected_error",
                                         "healthy",     "study",          "candidates"};
    json_t *summary = catalog_entry(store, run_id, err);
    if (!summary || !add_study_words(store, summary, err)) {
        json_decref(summary);
        return NULL;
    }
    word_again(result);
    json_t *notes = json_object();
    for (size_t i = 0; i < COUNT_OF(worded); i++)
        json_object_set(notes, worded[i], json_object_get(result->notes, worded[i]));
    json_object_set_new(summary, "notes", notes);
    return summary;
}

json_t *run_summary_load(struct store *store, int64_t run_id, struct error *err) {
    struct result *result = store_load(store, run_id, err);
    json_t *summary = result ? summary_of(store, run_id, result, err) : NULL;
    result_free(result);
    return summary;
}

static bool add_link_pictures(struct evidence *evidence, json_t *detail, struct error *err) {
    struct link_visitor torus = torus_map_start(evidence->result), tiers = tier_maps_start(),
                        switches = switch_map_start(), notable = notable_links_start();
    const struct link_visitor all[] = {torus, tiers, switches, notable};
    bool ok = evidence_read_links(evidence, all, COUNT_OF(all), err);
    torus_map_finish(torus, detail);
    tier_maps_finish(tiers, detail);
    ok = switch_map_finish(switches, ok ? evidence : NULL, detail, err);
    return notable_links_finish(notable, ok ? evidence : NULL, detail, err);
}

static bool add_evidence(struct evidence *evidence, json_t *detail, struct error *err) {
    json_object_set_new(detail, "span_s", number_to_json(evidence->span_s));
    json_object_set(detail, "notes", evidence->result->notes);
    json_object_set(detail, "time_parts", evidence->time_parts);
    json_object_set(detail, "operations", evidence->operations);
    return add_link_pictures(evidence, detail, err) &&
           json_object_set(detail, "tiers", evidence->tiers) == 0 &&
           json_object_set_new(detail, "findings", find_bottlenecks(evidence, err)) == 0 &&
           add_chip_profile(evidence, detail, err) && add_link_load(evidence, detail, err);
}

json_t *run_detail_load(struct store *store, int64_t run_id, struct error *err) {
    struct evidence evidence;
    json_t *detail = evidence_load(&evidence, store, run_id, err)
                         ? summary_of(store, evidence.run_id, evidence.result, err)
                         : NULL;
    if (detail && !add_evidence(&evidence, detail, err)) {
        json_decref(detail);
        detail = NULL;
    }
    evidence_free(&evidence);
    return detail;
}
