/* explain.c - `podsim explain`: why one run took its time, or what differs between two. */
#include "analysis/explain/explain.h"

#include "analysis/explain/finding.h"
#include "run/commands/commands.h"
#include "run/simulate/simulate.h"
#include "run/store/store.h"
#include "run/wording/answer.h"

#include <inttypes.h>

/* These differ between any two runs, or say again what another key does. */
#define UNCOMPARED_FIGURES "answer stack_flags expected_error run_id label engine time_ps digest"

struct differences {
    json_t *rows;
    bool of_results;
    struct text path;
};

static void add_difference(struct differences *found, json_t *a, json_t *b) {
    json_t *row = json_pack("{ss sO? sO?}", "key", found->path.data, "a", a, "b", b);
    if (found->of_results && json_is_number(a) && json_is_number(b))
        json_object_set_new(row, "ratio",
                            number_to_json(json_number_value(b) / json_number_value(a)));
    json_array_append_new(found->rows, row);
}

static void compare_objects(struct differences *found, json_t *first, json_t *second) {
    json_t *keys = json_object(), *unused;
    json_object_update(keys, first);
    json_object_update(keys, second);
    size_t length = found->path.length;
    const char *key;
    json_object_foreach(keys, key, unused) {
        json_t *a = json_object_get(first, key), *b = json_object_get(second, key);
        bool is_table = json_is_array(a) || json_is_array(b);
        if (json_equal(a, b) ||
            (found->of_results && (is_table || has_word(UNCOMPARED_FIGURES, key))))
            continue;
        text_printf(&found->path, "%s%s", length > 0 ? "." : "", key);
        if (json_is_object(a) || json_is_object(b))
            compare_objects(found, a, b);
        else
            add_difference(found, a, b);
        text_truncate(&found->path, length);
    }
    json_decref(keys);
}

static json_t *differences_of(json_t *first, json_t *second, bool of_results) {
    struct differences found = {.rows = json_array(), .of_results = of_results};
    compare_objects(&found, first, second);
    text_free(&found.path);
    return found.rows;
}

static void answer_comparison(struct result *result, const struct result *first,
                              const struct result *second) {
    const char *key = judging_key(first);
    struct text answer = {0};
    text_printf(&answer, "Run %.0f against run %.0f: ", result_number(result, "run_id"),
                result_number(result, "other_run_id"));
    if (same_text(result_text(first, "command"), result_text(second, "command")) &&
        same_text(key, judging_key(second)))
        text_printf(&answer, "the %s is %s against %s.", figure_name(first, key),
                    result_figure(first, key).text, result_figure(second, key).text);
    else
        text_add(&answer, "they have no main figure in common.");
    const struct result *runs[] = {first, second};
    for (size_t i = 0; i < COUNT_OF(runs); i++)
        if (run_shortfall(runs[i]))
            text_printf(&answer, " The %s %s.", i ? "second" : "first", run_shortfall(runs[i]));
    result_set_answer(result, "%s", answer.data);
    text_free(&answer);
}

/* "scenario_differences" and "result_differences" are arrays of {key, a, b}; `a` or `b` is null
 * where a run lacks the key, and numbers add their ratio b / a. Nested keys are dotted paths. */
static struct result *compare_runs(struct store *store, int64_t first_id, int64_t second_id,
                                   struct error *err) {
    struct result *first = store_load(store, first_id, err);
    struct result *second = first ? store_load(store, second_id, err) : NULL, *result = NULL;
    if (second) {
        json_t *a = scenario_to_json(first->scenario), *b = scenario_to_json(second->scenario);
        result = result_new(NULL);
        result_set_whole(result, "run_id", (uint64_t)first_id);
        result_set_whole(result, "other_run_id", (uint64_t)second_id);
        result_set_json(result, "scenario_differences", differences_of(a, b, false));
        result_set_json(result, "result_differences",
                        differences_of(first->values, second->values, true));
        json_object_set_new(result->notes, "figures",
                            json_pack("[O O]", first->values, second->values));
        answer_comparison(result, first, second);
        json_decref(a);
        json_decref(b);
    }
    result_free(first);
    result_free(second);
    return result;
}

/* The repeat and the watched run each take about one such part of the work. */
enum {
    PROGRESS_PARTS = 7
};

static struct result *repeat_run(struct session *session, const struct evidence *evidence,
                                 struct error *err) {
    struct session part = session_part(session, 0, PROGRESS_PARTS);
    part.warnings = NULL; /* the user saw them the first time */
    part.stores = false;
    part.is_trial = true;
    struct scenario *scenario = scenario_copy(evidence->result->scenario);
    scenario_unset(scenario, "sample");
    struct result *repeat = scenario_evaluate(&part, scenario, err);
    scenario_free(scenario);
    session->failure_is_shared = part.failure_is_shared;
    if (!repeat && !session_interrupted(session)) {
        error_prefix(err, "run %" PRId64 " cannot be simulated again", evidence->run_id);
        error_append(err, "\n`podsim explain --no-what-if` says what the database shows");
    }
    if (repeat &&
        !same_text(result_text(repeat, "digest"), result_text(evidence->result, "digest")))
        warnings_add(session->warnings,
                     "run %" PRId64 " comes out differently now, since podsim or an input file has "
                     "changed; gains are measured from the new result",
                     evidence->run_id);
    return repeat;
}

static bool add_what_if(struct session *session, const struct evidence *evidence, json_t *findings,
                        struct result *explanation, struct error *err) {
    struct result *repeat = repeat_run(session, evidence, err);
    if (!repeat)
        return false;
    keep_fidelity(repeat->scenario, repeat);
    struct session watching = session_part(session, 1, PROGRESS_PARTS);
    struct session trying = session_parts(session, 2, PROGRESS_PARTS, PROGRESS_PARTS);
    json_t *trials = add_link_users(&watching, repeat, findings, err)
                         ? run_what_ifs(&trying, repeat, findings, err)
                         : NULL;
    bool ok = trials;
    if (ok)
        result_set_json(explanation, "what_if", trials);
    result_free(repeat);
    return ok;
}

static struct result *describe(const struct evidence *evidence, json_t *findings) {
    const struct result *run = evidence->result;
    const char *const copied[] = {"command", "system", "chips", "time_s", judging_key(run)};
    struct result *explanation = result_new(run->scenario);
    result_set_whole(explanation, "run_id", (uint64_t)evidence->run_id);
    for (size_t i = 0; i < COUNT_OF(copied); i++)
        result_set_json(explanation, copied[i], json_deep_copy(result_json(run, copied[i])));
    result_set_text(explanation, "figure", judging_key(run));
    result_set_json(explanation, "findings", findings);
    result_set_json(explanation, "time_parts", json_incref(evidence->time_parts));
    result_set_json(explanation, "longest_operations", json_incref(evidence->operations));
    json_object_set_new(explanation->notes, "span_s", number_to_json(evidence->span_s));
    return explanation;
}

static void answer_explanation(struct result *explanation, const struct result *run) {
    const char *key = judging_key(run);
    const json_t *finding = json_array_get(result_json(explanation, "findings"), 0);
    struct text answer = {0};
    text_printf(&answer, "Run %.0f, %s on %s, ", result_number(explanation, "run_id"),
                result_text(run, "command"), system_title(run).text);
    if (run_shortfall(run))
        text_printf(&answer, "%s, and ", run_shortfall(run));
    text_printf(&answer, "has a %s of %s.", figure_name(run, key), result_figure(run, key).text);
    if (finding)
        text_printf(&answer, " What held it up most: %s.", member_text(finding, "name"));
    result_set_answer(explanation, "%s", answer.data);
    text_free(&answer);
}

struct result *explain_run(struct session *session, struct store *store, int64_t run_id,
                           bool what_if, struct error *err) {
    struct evidence evidence;
    bool is_read = evidence_load(&evidence, store, run_id, err) &&
                   evidence_read_links(&evidence, NULL, 0, err);
    json_t *findings = is_read ? find_bottlenecks(&evidence, err) : NULL;
    struct result *explanation = findings ? describe(&evidence, findings) : NULL;
    if (!session_agree(session, explanation, err) ||
        (what_if && !add_what_if(session, &evidence, findings, explanation, err))) {
        result_free(explanation);
        explanation = NULL;
    }
    if (explanation)
        answer_explanation(explanation, evidence.result);
    evidence_free(&evidence);
    return explanation;
}

bool execute_explain(struct session *session, const struct scenario *scenario, struct error *err) {
    size_t count;
    scenario_texts(scenario, "run", &count);
    if (count > 2)
        return FAIL_INPUT(err, "explain takes one run or two, not %zu; `podsim report` shows many",
                          count);
    struct store *store = store_open(scenario_text(scenario, "db"), STORE_READ, err);
    if (!session_agree(session, store, err)) {
        store_close(store);
        return false;
    }
    session_attend(session, store, false);
    int64_t run_id = count > 0 ? (int64_t)scenario_number_at(scenario, "run", 0) : LATEST_RUN;
    struct result *result =
        count == 2
            ? compare_runs(store, run_id, (int64_t)scenario_number_at(scenario, "run", 1), err)
            : explain_run(session, store, run_id, !scenario_switch(scenario, "no-what-if"), err);
    store_close(store);
    if (!result)
        return false;
    session_show(session, result);
    return true;
}
