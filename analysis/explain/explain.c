#include "analysis/explain/explain.h"

#include "analysis/explain/bottlenecks.h"
#include "analysis/explain/differences.h"
#include "analysis/explain/link_users.h"
#include "analysis/explain/trials.h"
#include "run/commands/commands.h"

#include <inttypes.h>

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
    struct session watching = session_part(session, 1, PROGRESS_PARTS);
    struct session trying = session_parts(session, 2, PROGRESS_PARTS, PROGRESS_PARTS);
    json_t *trials = add_link_users(&watching, repeat, findings, err)
                         ? run_trials(&trying, repeat, findings, err)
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

struct result *explain_run(struct session *session, struct store *store, int64_t run_id,
                           bool what_if, struct error *err) {
    struct evidence evidence;
    json_t *findings =
        evidence_load(&evidence, store, run_id, err) ? find_bottlenecks(&evidence, err) : NULL;
    struct result *explanation = findings ? describe(&evidence, findings) : NULL;
    if (!session_agree(session, explanation, err) ||
        (what_if && !add_what_if(session, &evidence, findings, explanation, err))) {
        result_free(explanation);
        explanation = NULL;
    }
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
