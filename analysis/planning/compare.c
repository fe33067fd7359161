/* compare.c - the `compare` command: one workload on several systems, as they grow. */
#include "analysis/planning/study.h"

#include "base/integers.h"
#include "base/seconds.h"
#include "run/wording/answer.h"

#include <math.h>

static void list_shape(const struct search_space *space, struct offer *offer,
                       const struct machine *machine, struct site_listing *listing) {
    (void)space, (void)offer, (void)machine;
    LIST_ADD(listing->trials, listing->site);
}

static struct figures estimate_nothing(const struct offer *offer, double step_s, bool at_best) {
    (void)offer, (void)step_s, (void)at_best;
    return (struct figures){0};
}

static struct figures measure_collective(const struct offer *offer, const struct metrics *metrics) {
    (void)offer;
    return (struct figures){{[MEASURE_TIME] = metrics->time_s,
                             [MEASURE_COST] = metrics->cost_per_s * metrics->time_s,
                             [MEASURE_ENERGY] = metrics->power_w * metrics->time_s}};
}

/* A collective has no layouts or estimates. */
static const struct workload collective_workload = {
    .command = COMMAND_COLLECTIVE,
    .size_options = "size",
    .slice_counts = 1, /* none gains from the data-centre network */
    .most_correction = 1,
    .doubt = 1,
    .list = list_shape,
    .estimate = estimate_nothing,
    .measure = measure_collective,
};

static const char *const measure_names[] = {
    [MEASURE_COST] = "cost", [MEASURE_TIME] = "time", [MEASURE_ENERGY] = "energy"};

struct scaling_points {
    struct attempt *const *at;
    size_t count;
};

/* The work a second that grows with the chips, under perfect scaling. */
static double work_per_s(const struct attempt *point) {
    const struct metrics *metrics = &point->outcome.result->metrics;
    if (run_is_at_highest_rate(point->outcome.result) && metrics->max_rate_per_s == 0)
        return 0;
    if (metrics->busbw_Bps > 0)
        return metrics->busbw_Bps * point->offer->chips;
    if (metrics->full_per_s > 0)
        return metrics->full_per_s;
    return metrics->requests_per_s > 0 ? metrics->requests_per_s : metrics->tokens_per_s;
}

/* Against the system's first run that does any work: a collective on one chip moves nothing. */
static double scaling_efficiency(struct scaling_points points, const struct attempt *point) {
    for (size_t i = 0; i < points.count; i++) {
        const struct attempt *base = points.at[i];
        if (base->offer->contender == point->offer->contender && work_per_s(base) > 0)
            return work_per_s(point) /
                   (work_per_s(base) * point->offer->chips / base->offer->chips);
    }
    return NAN;
}

/* Deployments that were chosen for their capacity, or for their highest rate within targets, are
 * compared by it: their time is that between two requests, and not the latency of one. */
static double figure_of(const struct attempt *point, enum measure measure) {
    const struct result *result = point->outcome.result;
    if (measure == MEASURE_TIME && result->metrics.full_per_s > 0)
        return 1 / result->metrics.full_per_s;
    if (measure == MEASURE_TIME && run_is_at_highest_rate(result)) {
        double rate_per_s = result->metrics.max_rate_per_s;
        return rate_per_s > 0 ? 1 / rate_per_s : NAN;
    }
    return point->figures.of[measure];
}

static bool is_sound(const struct attempt *point) {
    return !run_shortfall(point->outcome.result);
}

/* Of the other sound runs at the same size, the one with the least of `measure`; or NULL. */
static const struct attempt *best_rival(struct scaling_points points, const struct attempt *point,
                                        enum measure measure) {
    const struct attempt *best = NULL;
    for (size_t i = 0; i < points.count; i++) {
        const struct attempt *rival = points.at[i];
        if (rival != point && rival->offer->chips == point->offer->chips && is_sound(rival) &&
            !isnan(figure_of(rival, measure)) &&
            (!best || figure_of(rival, measure) < figure_of(best, measure)))
            best = rival;
    }
    return best;
}

static void assess_point(struct scaling_points points, const struct attempt *point) {
    struct result *result = point->outcome.result;
    result_set_text(result, "series", point->offer->contender->name);
    result_set_number(result, "scaling_efficiency", scaling_efficiency(points, point));
    for (enum measure measure = 0; measure < COUNT_OF(measure_names); measure++) {
        const struct attempt *rival = best_rival(points, point, measure);
        double mine = is_sound(point) ? figure_of(point, measure) : NAN;
        double least = rival ? fmin(mine, figure_of(rival, measure)) : mine;
        result_set_number(result, short_printf("relative_%s", measure_names[measure]).text,
                          mine == least ? 1 : mine / least);
    }
    const struct attempt *cheapest = best_rival(points, point, MEASURE_COST);
    if (!cheapest || !is_sound(point))
        return;
    double chip_hour = result->metrics.cost_per_s * SECONDS_PER_HOUR / point->offer->chips;
    result_set_number(result, "break_even_chip_hour",
                      chip_hour * cheapest->figures.of[MEASURE_COST] /
                          point->figures.of[MEASURE_COST]);
    result_set_text(result, "break_even_with", cheapest->offer->contender->name);
}

static const struct attempt *point_of(struct scaling_points points,
                                      const struct contender *contender, uint32_t chips) {
    for (size_t i = 0; i < points.count; i++)
        if (points.at[i]->offer->contender == contender && points.at[i]->offer->chips == chips)
            return points.at[i];
    return NULL;
}

static bool leads(const struct attempt *point, const struct attempt *rival, enum measure measure) {
    if (!is_sound(point) || !is_sound(rival))
        return is_sound(point);
    return figure_of(point, measure) * LEAST_LEAD < figure_of(rival, measure);
}

static void find_overtakes(struct scaling_points points, const struct contender *contender,
                           const struct contender *other, enum measure measure, json_t *overtakes) {
    uint32_t behind_at = 0;
    for (size_t i = 0; i < points.count; i++) {
        const struct attempt *point = points.at[i];
        uint32_t chips = point->offer->chips;
        const struct attempt *rival = point_of(points, other, chips);
        if (point->offer->contender != contender || !rival)
            continue;
        if (leads(rival, point, measure)) {
            behind_at = chips;
        } else if (behind_at && leads(point, rival, measure)) {
            json_array_append_new(overtakes,
                                  json_pack("{ss so so si si}", "measure", measure_names[measure],
                                            "system", text_to_json(contender->name), "other",
                                            text_to_json(other->name), "from_chips", behind_at,
                                            "to_chips", chips));
            result_set_text(point->outcome.result,
                            short_printf("overtakes_in_%s", measure_names[measure]).text,
                            other->name);
            behind_at = 0;
        }
    }
}

static bool starts_series(struct scaling_points points, size_t index) {
    return index == 0 ||
           points.at[index]->offer->contender != points.at[index - 1]->offer->contender;
}

/* `attempts` come system by system, by rising chips. Each result gets:
 *
 *   scaling_efficiency    its rate a chip, over that of the same system's smallest run
 *   relative_time, relative_cost, relative_energy    over the least of any system at its size
 *   break_even_chip_hour  the price at which it costs as much as `break_even_with`, the cheapest
 *                         other system at its size
 *
 * Returns where one system overtakes another: [{measure, system, other, from_chips, to_chips}]. */
static json_t *scaling_assess(struct attempt *const *attempts, size_t count) {
    struct scaling_points points = {attempts, count};
    json_t *overtakes = json_array();
    for (size_t i = 0; i < count; i++)
        assess_point(points, attempts[i]);
    for (enum measure measure = 0; measure < COUNT_OF(measure_names); measure++)
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < count && starts_series(points, i); j++)
                if (i != j && starts_series(points, j))
                    find_overtakes(points, attempts[i]->offer->contender,
                                   attempts[j]->offer->contender, measure, overtakes);
    return overtakes;
}

/* In the order of its first argument. */
static const struct workload *const workloads[] = {&collective_workload, &training_workload,
                                                   &serving_workload};

/* The sizes to compare: chips in all, or else slices of each system's own shape. */
struct sizes {
    const uint32_t *at;
    size_t count;
    bool of_slices;
};

static bool choose_sizes(struct arena *arena, const struct scenario *study, struct sizes *sizes,
                         struct error *err) {
    static const uint32_t ONE_SLICE = 1;
    struct sizes slices = {.of_slices = true};
    slices.at = study_counts(arena, study, "slices", &slices.count);
    sizes->at = study_counts(arena, study, "chips", &sizes->count);
    if (sizes->count > 0 && slices.count > 1)
        return FAIL_INPUT(err, "give either --chips or a list in --slices, as in --systems "
                               "tpu-v5p:8x8x8 --slices 1,2");
    if (sizes->count == 0)
        *sizes = slices.count > 0 ? slices : (struct sizes){&ONE_SLICE, 1, .of_slices = true};
    return true;
}

/* `*grown` is the option that compare itself must multiply, or NULL. */
static bool choose_scaling(struct search_space *space, const struct scenario *study, bool *weak,
                           const char **grown, struct error *err) {
    size_t count;
    const char **options = arena_split(&space->arena, space->workload->size_options, " ", &count);
    bool asked_weak = scenario_is(study, "scaling", "weak");
    const char *sized = NULL;
    for (size_t i = 0; i < count; i++)
        if (scenario_has(study, options[i]))
            sized = options[i];
    *grown = asked_weak ? sized : NULL;
    *weak = sized ? asked_weak : space->workload->grows_unasked;
    if (scenario_has(study, "scaling") && *weak != asked_weak)
        return FAIL_INPUT(err, "%s scaling needs the size of the work; add --%s",
                          scenario_text(study, "scaling"), options[0]);
    return true;
}

static bool add_slices(struct search_space *space, struct contender *contender, uint32_t slices,
                       struct error *err) {
    if (!contender->fixed_chips)
        return FAIL_INPUT(err,
                          "give the sizes to compare, as in --chips 64,256,1024, or a size in each "
                          "name, as in %s:64",
                          contender->source);
    if ((uint64_t)contender->fixed_chips * slices > MAX_CHIPS)
        return FAIL_INPUT(err, "--slices: %u of %s are past the limit of %s chips", slices,
                          contender->name, format_count(MAX_CHIPS).text);
    struct offer *offer = space_add_offer(space, contender, contender->fixed_chips * slices);
    return !scenario_has(offer->scenario, "slices") ||
           scenario_set_number(offer->scenario, "slices", slices, err);
}

static bool add_offers(struct search_space *space, struct contender *contender, struct sizes sizes,
                       struct error *err) {
    for (size_t i = 0; i < sizes.count; i++) {
        if (!sizes.of_slices)
            space_add_offer(space, contender, sizes.at[i]);
        else if (!add_slices(space, contender, sizes.at[i], err))
            return false;
    }
    return true;
}

/* From the smallest size of any system, so that all do the same work where they meet. */
static bool grow_work(struct search_space *space, const char *option, struct error *err) {
    option = same_text(option, "requests") ? "speedup" : option; /* a log is played faster */
    uint32_t least_chips = MAX_CHIPS;
    for (size_t i = 0; i < space->offers.count; i++)
        least_chips = min_u32(least_chips, space->offers.at[i].chips);
    for (size_t i = 0; i < space->offers.count; i++) {
        const struct offer *offer = &space->offers.at[i];
        double value =
            scenario_number(offer->scenario, option) * ((double)offer->chips / least_chips);
        bool whole = scenario_option(offer->scenario, option, err)->unit != UNIT_NUMBER;
        if (!scenario_set_number(offer->scenario, option, whole ? round(value) : value, err))
            return FAIL_WITHIN(err, "weak scaling to %u chips", offer->chips);
    }
    return true;
}

static bool make_offers(struct search_space *space, const struct scenario *study, bool *weak,
                        struct error *err) {
    struct sizes sizes = {0};
    const char *grown;
    if (!contenders_load(&space->contenders, study, &command_table[space->workload->command],
                         err) ||
        !choose_sizes(&space->arena, study, &sizes, err) ||
        !choose_scaling(space, study, weak, &grown, err))
        return false;
    for (size_t i = 0; i < space->contenders.count; i++)
        if (!add_offers(space, &space->contenders.at[i], sizes, err))
            return false;
    return !grown || grow_work(space, grown, err);
}

/* The best run of every offer, system by system. The others are warned of. */
static size_t gather_points(const struct plan_search *search, const struct session *session,
                            struct attempt **points) {
    size_t count = 0;
    for (size_t i = 0; i < search->space->offers.count; i++) {
        const struct offer *offer = &search->space->offers.at[i];
        struct attempt *best = search_best_of(search, offer);
        if (best)
            points[count++] = best;
        else
            warnings_add(session->warnings, "%s at %u chips is left out: %s",
                         offer->contender->name, offer->chips, offer->obstacle);
    }
    return count;
}

static bool compare(struct plan_search *search, struct session *session,
                    const struct scenario *study, json_t *summaries, struct error *err) {
    struct search_space *space = search->space;
    bool weak = false;
    bool ready = make_offers(space, study, &weak, err);
    if (!session_agree(session, ready, err) || !study_search(search, session, err))
        return false;
    struct attempt **points = arena_allocate(&space->arena, space->offers.count, sizeof *points);
    size_t count = gather_points(search, session, points);
    json_t *summary = study_summary(search);
    json_object_set_new(summary, "overtakes", scaling_assess(points, count));
    json_object_set_new(summary, "runs", json_integer((json_int_t)count));
    json_array_append_new(summaries, summary);
    struct result **results = arena_allocate(&space->arena, count, sizeof(struct result *));
    for (size_t i = 0; i < count; i++) {
        results[i] = points[i]->outcome.result;
        result_set_text(results[i], "scaling", weak ? "weak" : "strong");
    }
    json_object_update_new(summary, word_comparison(results, count));
    return study_report(search, session, points, count, err);
}

static bool compare_one(struct session *session, const struct scenario *study, json_t *summaries,
                        struct error *err) {
    struct search_space space = {.workload = workloads[scenario_choice(study, "workload")],
                                 study_goal(study)};
    struct plan_search search = {.space = &space};
    space.goal.objective = MEASURE_TIME;
    space.joins_any_slices = space.workload->is_rough;
    bool ok = compare(&search, session, study, summaries, err);
    search_free(&search);
    space_free(&space);
    return ok;
}

/* A list of message sizes makes a comparison of each, with a summary of its own. */
bool execute_compare(struct session *session, const struct scenario *study, struct error *err) {
    size_t count = scenario_series_count(study);
    json_t *summaries = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct session part = session_part(session, i, count);
        struct scenario *one = scenario_series_at(study, i);
        ok = session_agree(&part, compare_one(&part, one, summaries, err), err);
        scenario_free(one);
    }
    session_summarise(session, summaries);
    return ok;
}
