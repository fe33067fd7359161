#include "run/commands/baseline.h"

#include "base/text.h"
#include "run/commands/commands.h"
#include "run/simulate/simulate.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    MOST_CHIPS_SIDE_BY_SIDE = 1 << 15 /* beyond this, two runs at once take too much memory */
};

static bool note_run(const struct session *session, struct question question, struct result *result,
                     const char *note, struct error *err) {
    struct session trial = session_trial(session);
    question.metrics_only = true;
    struct result *baseline = question_evaluate(&trial, &question, err);
    bool ok = baseline;
    if (ok)
        json_object_set(result->notes, note, baseline->values);
    result_free(baseline);
    return ok;
}

/* Collective. Whether a failure came of a signal, which may have reached only some ranks. */
static bool any_interrupted(const struct session *session) {
    int64_t interrupted = session_interrupted(session);
    ranks_max(session->ranks, &interrupted, 1);
    return interrupted;
}

/* The result's question without its faults, at its layout. `alike` is a copy of its scenario. */
static struct question healthy_question(const struct result *result, const struct scenario *alike) {
    struct question question = question_read(alike);
    question.machine.fault_count = 0;
    question.metrics_only = true;
    question_settle(&question, &result->metrics.choice);
    return question;
}

static bool has_faults(const struct result *result) {
    return question_read(result->scenario).machine.fault_count > 0;
}

bool result_note_healthy(const struct session *session, struct result *result) {
    struct error err;
    if (!has_faults(result) || json_object_get(result->notes, "healthy"))
        return true;
    struct scenario *alike = scenario_copy(result->scenario);
    keep_fidelity(alike, result);
    bool is_noted = note_run(session, healthy_question(result, alike), result, "healthy", &err);
    scenario_free(alike);
    if (is_noted)
        return true;
    if (any_interrupted(session))
        return false;
    warnings_add(session->warnings,
                 "cannot repeat the run without its faults, to say what they cost: %s",
                 err.message);
    return true;
}

bool result_note_baseline(const struct session *session, struct result *result) {
    struct question question = question_read(result->scenario);
    struct error err;
    if (question.machine.fault_count > 0)
        return !(session->prints_text || session->stores) || result_note_healthy(session, result);
    if (!session->prints_text)
        return true;
    /* One slice takes its share of any --dp. A layout that does not suit it leaves no note. */
    uint32_t slices = question.machine.slices;
    if (scenario_command_id(result->scenario) != COMMAND_TRAIN || slices == 1 ||
        question.layout.training.dp % slices != 0)
        return true;
    question.machine.slices = question.machine.sites = 1;
    question.layout.training.dp /= slices;
    return note_run(session, question, result, "one_slice", &err) || !any_interrupted(session);
}

struct early_baseline {
    struct session alone;
    struct scenario *alike; /* set once the thread has been started */
    struct question question;
    struct result *healthy;
    pthread_t thread;
};

static void *evaluate_early(void *context) {
    struct early_baseline *early = context;
    struct error ignored; /* it is tried again, and then reported */
    early->healthy = question_evaluate(&early->alone, &early->question, &ignored);
    return NULL;
}

static void start_early(void *context, const struct result *result) {
    struct early_baseline *early = context;
    if (early->alike || !has_faults(result) || result->machine->chips > MOST_CHIPS_SIDE_BY_SIDE)
        return;
    early->alike = scenario_copy(result->scenario);
    scenario_set(early->alike, "network", fidelity_names[FIDELITY_FLOW], &(struct error){0});
    early->question = healthy_question(result, early->alike);
    if (pthread_create(&early->thread, NULL, evaluate_early, early) != 0) {
        scenario_free(early->alike);
        early->alike = NULL;
    }
}

struct early_baseline *baseline_offer_early(struct session *session) {
    if (session->threads < 2 || session->ranks || !(session->prints_text || session->stores))
        return NULL;
    struct early_baseline *early = allocate(1, sizeof *early);
    early->alone = session_alone(session);
    session->before_flows = start_early;
    session->flows_context = early;
    return early;
}

void baseline_take_early(struct early_baseline *early, struct session *session,
                         struct result *result) {
    session->before_flows = NULL;
    if (early && early->alike) {
        pthread_join(early->thread, NULL);
        if (result && early->healthy &&
            same_text(result_text(result, "network"), result_text(early->healthy, "network")))
            json_object_set(result->notes, "healthy", early->healthy->values);
        result_free(early->healthy);
        scenario_free(early->alike);
    }
    free(early);
}
