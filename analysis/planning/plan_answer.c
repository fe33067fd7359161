/* plan_answer.c - what `plan` makes of a finished search. */
#include "analysis/planning/study.h"

#include "run/cost/calendar.h"

#include <stdlib.h>

enum {
    MOST_CANDIDATES_KEPT = 2000 /* with the best run, for the report */
};

/* The option that limits each measure, and how a sentence gives its figure. */
static const struct limit {
    const char *option, *figure;
    enum unit unit;
} limits[MEASURES] = {
    [MEASURE_TIME] = {"deadline", "takes", UNIT_SECONDS},
    [MEASURE_SPEND] = {"budget", "costs", UNIT_NUMBER},
    [MEASURE_POWER] = {"max-power", "draws up to", UNIT_WATTS},
    [MEASURE_TTFT] = {"ttft", "has a p99 time to first token of", UNIT_SECONDS},
    [MEASURE_TPOT] = {"tpot", "has a p99 time per output token of", UNIT_SECONDS},
    [MEASURE_LOAD] = {"rate", "has a load, against its capacity, of", UNIT_FRACTION},
};

static const char *machine_name(const struct search *search, const struct attempt *attempt) {
    return study_machine_name(&search->space->arena, attempt->trial.system, attempt->trial.slices);
}

static struct short_text format_figure(const struct attempt *attempt, enum measure measure,
                                       double value) {
    return measure == MEASURE_SPEND
               ? format_money(value, attempt->offer->contender->system->cost.currency)
               : format_quantity(value, limits[measure].unit);
}

/* Overload comes first, since it is the cause of long waits. */
static const char *binding_option(const struct search *search, const struct attempt *attempt) {
    enum measure worst = MEASURE_LOAD;
    if (attempt->figures.of[MEASURE_LOAD] <= 1)
        goal_excess(&search->goal, &attempt->figures, &worst);
    return limits[worst].option;
}

static bool explain_infeasible(const struct search *search, const struct deadline *deadline,
                               struct error *err) {
    const struct attempt *nearest = search->attempts.at;
    error_set(
        err, ERROR_RUN, "nothing is feasible: --%s binds.\nThe nearest is %s, %u chips, which",
        binding_option(search, nearest), machine_name(search, nearest), nearest->offer->chips);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        double limit = search->goal.limits.of[measure], value = nearest->figures.of[measure];
        if (limit > 0 && (value > limit || measure != MEASURE_LOAD))
            error_append(err, "\n  %s %s, %s the limit of %s (--%s)", limits[measure].figure,
                         format_figure(nearest, measure, value).text,
                         value > limit ? "over" : "within",
                         format_figure(nearest, measure, limit).text, limits[measure].option);
    }
    if (deadline->is_date)
        error_append(err, "\nThe deadline is %s, counted from %s.",
                     calendar_text(deadline->end_s).text, calendar_text(deadline->start_s).text);
    struct question question = trial_question(nearest->offer, &nearest->trial);
    struct scenario *scenario = question_write(&question, err);
    if (!scenario)
        return false;
    struct text line = {0};
    scenario_command_line(scenario, &line);
    scenario_free(scenario);
    error_append(err,
                 "\nEase the limit, raise --max-chips or add --systems. To see the nearest:\n  %s",
                 text_string(&line));
    text_free(&line);
    return false;
}

/* An overloaded deployment has no latency to trade. */
static bool is_overloaded(const struct attempt *attempt) {
    return attempt->figures.of[MEASURE_LOAD] > 1;
}

/* Whether `other` is at least as fast and as cheap. Of equals, the first beats the rest. */
static bool beats(const struct attempt *other, const struct attempt *attempt) {
    const double *theirs = other->figures.of, *mine = attempt->figures.of;
    if (theirs[MEASURE_TIME] == mine[MEASURE_TIME] && theirs[MEASURE_COST] == mine[MEASURE_COST])
        return other < attempt;
    return theirs[MEASURE_TIME] <= mine[MEASURE_TIME] && theirs[MEASURE_COST] <= mine[MEASURE_COST];
}

static bool is_on_trade_off(const struct search *search, const struct attempt *attempt) {
    for (size_t i = 0; i < search->attempts.count; i++) {
        const struct attempt *other = &search->attempts.at[i];
        if (!is_overloaded(other) && beats(other, attempt))
            return false;
    }
    return !is_overloaded(attempt);
}

static json_t *candidate_json(const struct search *search, const struct attempt *attempt) {
    const double *figures = attempt->figures.of;
    struct result candidate = {.values = json_object()};
    result_set_text(&candidate, "system", machine_name(search, attempt));
    result_set_whole(&candidate, "chips", attempt->offer->chips);
    result_set_text(&candidate, "layout", result_text(attempt->result, "layout_options"));
    result_set_number(&candidate, "time_s", figures[MEASURE_TIME]);
    result_set_number(&candidate, "cost", figures[MEASURE_COST]);
    result_set_number(&candidate, "energy_j", figures[MEASURE_ENERGY]);
    result_set_flag(&candidate, "on_trade_off", is_on_trade_off(search, attempt));
    result_set_flag(&candidate, "leads_system",
                    attempt == search_best_on(search, attempt->offer->contender));
    result_set_text(&candidate, "breaks",
                    attempt_is_feasible(attempt) ? NULL : binding_option(search, attempt));
    return candidate.values;
}

static json_t *candidates_json(const struct search *search) {
    json_t *candidates = json_array();
    for (size_t i = 0; i < search->attempts.count && i < MOST_CANDIDATES_KEPT; i++)
        json_array_append_new(candidates, candidate_json(search, &search->attempts.at[i]));
    return candidates;
}

static bool report(struct search *search, const struct deadline *deadline, struct session *session,
                   struct error *err) {
    const struct attempt **listed = allocate(search->goal.top, sizeof *listed);
    size_t count = search_listing(search, listed);
    for (size_t i = 0; i < count; i++)
        result_set_whole(listed[i]->result, "rank", i + 1);
    struct result *best = listed[0]->result;
    json_t *candidates = candidates_json(search), *summary = study_summary(search);
    result_set_json(best, "search",
                    json_pack("{sI sI}", "simulated", (json_int_t)search->attempts.count,
                              "unsettled", (json_int_t)search->unsettled));
    json_object_set(best->notes, "candidates", candidates);
    json_object_set_new(summary, "candidates", candidates);
    json_object_set_new(summary, "deadline", deadline_json(deadline));
    session_summarise(session, summary);
    bool ok = study_report(search, session, listed, count, err);
    free(listed);
    return ok;
}

bool plan_answer(struct search *search, const struct deadline *deadline, struct session *session,
                 struct error *err) {
    study_warn_of_absent(search, session);
    if (!attempt_is_feasible(search->attempts.at))
        return explain_infeasible(search, deadline, err);
    return report(search, deadline, session, err);
}
