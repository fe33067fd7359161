/* plan.c - the `plan` command: which system, size and layout meet the limits best. */
#include "analysis/planning/study.h"

#include "analysis/planning/deadline.h"
#include "base/integers.h"
#include "run/cost/calendar.h"
#include "run/session/session.h"

#include <math.h>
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

static const char *machine_name(const struct plan_search *search, const struct attempt *attempt) {
    return study_machine_name(&search->space->arena, attempt->trial.system, attempt->trial.slices);
}

static struct short_text format_figure(const struct attempt *attempt, enum measure measure,
                                       double value) {
    return measure == MEASURE_SPEND
               ? format_money(value, attempt->offer->contender->system->cost.currency)
               : format_quantity(value, limits[measure].unit);
}

/* Overload comes first, since it is the cause of long waits. */
static const char *binding_option(const struct plan_search *search, const struct attempt *attempt) {
    enum measure worst = MEASURE_LOAD;
    if (attempt->figures.of[MEASURE_LOAD] <= 1)
        goal_excess(&search->space->goal, &attempt->figures, &worst);
    return limits[worst].option;
}

/* Whether a size between those that were offered could keep the limits, at the chips' peak. */
static bool other_size_could_do(const struct search_space *space) {
    for (size_t i = 0; i < space->offers.count; i++) {
        struct offer offer = space->offers.at[i];
        const struct offer *before = i > 0 ? &space->offers.at[i - 1] : NULL;
        uint32_t least = before && before->contender == offer.contender ? before->chips : 0;
        while (offer.trials.count && --offer.chips > least) {
            struct figures at_best =
                space->workload->estimate(&offer, trial_bound(&offer, &(struct trial){0}), true);
            if (goal_excess(&space->goal, &at_best, NULL) <= 1 &&
                contender_comes_in(space, offer.contender, offer.chips))
                return true;
        }
    }
    return false;
}

static bool explain_infeasible(const struct plan_search *search, const struct scenario *study,
                               const struct deadline *deadline, struct error *err) {
    const struct attempt *nearest = search->attempts.at;
    bool sizes_remain = !scenario_has(study, "chips") && other_size_could_do(search->space);
    bool is_proved = search->unsettled == 0 && !sizes_remain;
    error_set(err, ERROR_RUN, "%s: --%s binds.\nThe nearest is %s, %u chips, which",
              is_proved ? "nothing is feasible" : "no plan was found within the limits",
              binding_option(search, nearest), machine_name(search, nearest),
              nearest->offer->chips);
    for (enum measure measure = 0; measure < MEASURES; measure++) {
        double limit = search->space->goal.limits.of[measure], value = nearest->figures.of[measure];
        if (limit > 0 && (value > limit || measure != MEASURE_LOAD))
            error_append(err, "\n  %s %s, %s the limit of %s (--%s)", limits[measure].figure,
                         format_figure(nearest, measure, value).text,
                         value > limit ? "over" : "within",
                         format_figure(nearest, measure, limit).text, limits[measure].option);
    }
    if (deadline->is_date)
        error_append(err, "\nThe deadline is %s, counted from %s.",
                     calendar_text(deadline->end_s).text, calendar_text(deadline->start_s).text);
    if (!is_proved)
        error_append(err, "\nA plan may still exist: %s.",
                     search->unsettled > 0 && search->space->goal.effort != EFFORT_FULL
                         ? "--effort full simulates more candidates"
                         : "try other sizes with --chips, or give a layout");
    struct text line = {0};
    scenario_free(attempt_scenario(nearest, &line, &(struct error){0}));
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

static bool is_on_trade_off(const struct plan_search *search, const struct attempt *attempt) {
    for (size_t i = 0; i < search->attempts.count; i++) {
        const struct attempt *other = &search->attempts.at[i];
        if (!is_overloaded(other) && beats(other, attempt))
            return false;
    }
    return !is_overloaded(attempt) && !isnan(attempt->figures.of[MEASURE_COST]);
}

static json_t *candidate_json(const struct plan_search *search, const struct attempt *attempt) {
    const double *figures = attempt->figures.of;
    struct result candidate = {.values = json_object()};
    result_set_text(&candidate, "system", machine_name(search, attempt));
    result_set_whole(&candidate, "chips", attempt->offer->chips);
    result_set_text(&candidate, "layout", result_text(attempt->outcome.result, "layout_options"));
    result_set_number(&candidate, "time_s", is_overloaded(attempt) ? NAN : figures[MEASURE_TIME]);
    result_set_number(&candidate, "cost", figures[MEASURE_COST]);
    result_set_number(&candidate, "energy_j", figures[MEASURE_ENERGY]);
    result_set_flag(&candidate, "on_trade_off", is_on_trade_off(search, attempt));
    result_set_flag(&candidate, "leads_system",
                    attempt == search_best_on(search, attempt->offer->contender));
    result_set_text(&candidate, "breaks",
                    attempt_is_feasible(attempt) ? NULL : binding_option(search, attempt));
    return candidate.values;
}

static json_t *candidates_json(const struct plan_search *search) {
    json_t *candidates = json_array();
    for (size_t i = 0; i < search->attempts.count && i < MOST_CANDIDATES_KEPT; i++)
        json_array_append_new(candidates, candidate_json(search, &search->attempts.at[i]));
    return candidates;
}

static bool report(struct plan_search *search, const struct deadline *deadline,
                   struct session *session, struct error *err) {
    struct attempt **listed = allocate(search->space->goal.top, sizeof *listed);
    size_t count = search_listing(search, listed);
    for (size_t i = 0; i < count; i++)
        result_set_whole(listed[i]->outcome.result, "rank", i + 1);
    struct result *best = listed[0]->outcome.result;
    json_t *candidates = candidates_json(search), *summary = study_summary(search);
    for (size_t i = 0; i < count; i++)
        json_object_set_new(json_array_get(candidates, (size_t)(listed[i] - search->attempts.at)),
                            "is_listed", json_true());
    result_set_json(best, "search",
                    json_pack("{sI sI}", "simulated", (json_int_t)search->simulated, "unsettled",
                              (json_int_t)search->unsettled));
    json_object_set(best->notes, "candidates", candidates);
    json_object_set_new(summary, "candidates", candidates);
    json_object_set_new(summary, "deadline", deadline_json(deadline));
    json_object_set_new(summary, "pick", text_to_json(listed[0]->offer->contender->name));
    session_summarise(session, summary);
    bool ok = study_report(search, session, listed, count, err);
    free(listed);
    return ok;
}

static struct plan_rival rival_of(const struct plan_search *search) {
    const struct attempt *best = search->attempts.at;
    enum measure objective = search->space->goal.objective;
    for (const struct attempt *own = best; own < best + search->attempts.count; own++)
        if (own->offer->contender != best->offer->contender && attempt_is_feasible(own))
            return (struct plan_rival){own->outcome.result, own->offer->contender->name,
                                       own->figures.of[objective] / best->figures.of[objective]};
    return (struct plan_rival){0};
}

/* Collective. Store and show the best plans, with the trade-off among all that was simulated. If
 * none is feasible, fail with the limit that binds and the nearest candidate. */
static bool plan_answer(struct plan_search *search, const struct scenario *study,
                        const struct deadline *deadline, struct session *session,
                        struct error *err) {
    study_warn_of_absent(search, session);
    if (!attempt_is_feasible(search->attempts.at))
        return explain_infeasible(search, study, deadline, err);
    word_plan(search->attempts.at->outcome.result, search->attempts.at->trial.slices,
              rival_of(search), study);
    return report(search, deadline, session, err);
}

enum {
    /* The defaults of --max-chips. */
    TRAINING_CHIPS = 4096,
    SERVING_CHIPS = 256,
    ONE_REPLICA_CHIPS = 32,

    EVERY_COUNT_UP_TO = 8,           /* chips or nodes */
    EVERY_REPLICA_COUNT_UP_TO = 128, /* chips; past that, sizes are at most 2% apart */
};

/* Chip counts are these times a power of two, or that many nodes: three sizes to a doubling. */
static const uint32_t ODD_FACTORS[] = {1, 3, 5};

/* The first option given that `command` takes and `other` does not. */
static const char *option_only_of(const struct scenario *study, const struct command *command,
                                  const struct command *other) {
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(study, i)); i++)
        if (command_option(command, NULL, option->name) &&
            !command_option(other, NULL, option->name))
            return option->name;
    return NULL;
}

static bool choose_workload(const struct scenario *study, struct search_space *space,
                            struct error *err) {
    const char *trains =
        option_only_of(study, &command_table[COMMAND_TRAIN], &command_table[COMMAND_INFER]);
    const char *serves =
        option_only_of(study, &command_table[COMMAND_INFER], &command_table[COMMAND_TRAIN]);
    if (!trains && scenario_has(study, "deadline"))
        trains = "deadline";
    if (trains && serves)
        return FAIL_INPUT(err, "--%s is for training and --%s for serving; plan one at a time",
                          trains, serves);
    space->workload = serves ? &serving_workload : &training_workload;
    if (!serves && !scenario_has(study, "tokens") &&
        (scenario_has(study, "deadline") || scenario_has(study, "budget")))
        return FAIL_INPUT(err, "a deadline or a budget needs the size of the job; add --tokens");
    return true;
}

static bool is_round(uint32_t count) {
    for (size_t i = 0; i < COUNT_OF(ODD_FACTORS); i++)
        if (count % ODD_FACTORS[i] == 0 && is_power_of_two(count / ODD_FACTORS[i]))
            return true;
    return count <= EVERY_COUNT_UP_TO;
}

static void offer_sizes(struct search_space *space, struct contender *contender, uint32_t most) {
    uint32_t node = contender->system->node.chips;
    for (uint32_t chips = 1; chips <= most; chips++) {
        bool round = is_round(chips) || (chips % node == 0 && is_round(chips / node));
        /* Any number of replicas can share a load. */
        round |= space->joins_any_slices &&
                 chips % (1U << floor_log2(max_u32(chips / EVERY_REPLICA_COUNT_UP_TO * 2, 1))) == 0;
        bool wanted =
            contender->fixed_chips ? chips % contender->fixed_chips == 0 : round || chips == most;
        if (wanted && contender_comes_in(space, contender, chips))
            space_add_offer(space, contender, chips);
    }
}

static uint32_t usual_max_chips(const struct search_space *space) {
    if (space->workload == &training_workload)
        return TRAINING_CHIPS;
    struct question question = question_read(space->contenders.at->scenario);
    return serving_has_load(&question.serving) ? SERVING_CHIPS : ONE_REPLICA_CHIPS;
}

static bool make_offers(struct search_space *space, const struct scenario *study,
                        struct error *err) {
    size_t count;
    const uint32_t *chips = study_counts(&space->arena, study, "chips", &count);
    uint32_t most = (uint32_t)scenario_whole(study, "max-chips"), usual = usual_max_chips(space);
    space->joins_any_slices = usual == SERVING_CHIPS;
    if (count > 0 && most && chips[0] > most)
        return FAIL_INPUT(err, "--max-chips is below all of --chips; give only one of them");
    for (size_t c = 0; c < space->contenders.count; c++) {
        struct contender *contender = &space->contenders.at[c];
        size_t before = space->offers.count;
        if (count == 0)
            offer_sizes(space, contender, most ? most : max_u32(usual, contender->fixed_chips));
        for (size_t i = 0; i < count && (!most || chips[i] <= most); i++)
            space_add_offer(space, contender, chips[i]);
        if (space->offers.count == before)
            return FAIL_INPUT(err, "--max-chips: %s comes in no size up to %u; allow more",
                              contender->name, most ? most : usual);
    }
    return true;
}

/* A system without a figure would win for that reason alone. */
static bool check_figures(const struct search_space *space, const struct goal *goal,
                          struct error *err) {
    bool needs_price = goal->objective == MEASURE_COST || goal->limits.of[MEASURE_SPEND] > 0;
    bool needs_power = goal->objective == MEASURE_ENERGY || goal->limits.of[MEASURE_POWER] > 0;
    for (size_t i = 0; i < space->contenders.count; i++) {
        const struct contender *contender = &space->contenders.at[i];
        if (needs_price && !system_has_key(contender->system, contender->tariff.key))
            return FAIL_INPUT(err, "%s has no price; give one with --set %s:%s=PRICE",
                              contender->name, contender->source, contender->tariff.key);
        if (needs_power && chip_peak_power_w(contender->system) == 0)
            return FAIL_INPUT(err, "%s has no power figures; give power.chip_busy and its like",
                              contender->name);
    }
    return true;
}

/* `study` is this command's own copy, since a deadline may add a start to it. */
static bool plan(struct plan_search *search, struct session *session, struct scenario *study,
                 struct error *err) {
    struct search_space *space = search->space;
    struct deadline deadline;
    if (!choose_workload(study, space, err) || !deadline_settle(&deadline, study, session, err))
        return false;
    search->space->goal = study_goal(study);
    search->space->goal.limits.of[MEASURE_TIME] = deadline.span_s;
    search->space->goal.objective = (enum measure)scenario_choice(study, "minimize");
    search->space->goal.top = scenario_whole(study, "top");
    bool ready =
        contenders_load(&space->contenders, study, &command_table[space->workload->command], err) &&
        check_figures(space, &search->space->goal, err) && make_offers(space, study, err);
    return session_agree(session, ready, err) && study_search(search, session, err) &&
           plan_answer(search, study, &deadline, session, err);
}

bool execute_plan(struct session *session, const struct scenario *given, struct error *err) {
    struct scenario *study = scenario_copy(given);
    struct search_space space = {0};
    struct plan_search search = {.space = &space};
    bool ok = plan(&search, session, study, err);
    search_free(&search);
    space_free(&space);
    scenario_free(study);
    return ok;
}
