/* compare.c - the `compare` command: one workload on several systems, as they grow. */
#include "analysis/planning/study.h"

#include "analysis/planning/scaling.h"
#include "base/integers.h"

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

/* `*grows` is whether compare itself must multiply the work. */
static bool choose_scaling(struct search_space *space, const struct scenario *study, bool *weak,
                           bool *grows, struct error *err) {
    size_t count;
    const char **options = arena_split(&space->arena, space->workload->size_options, " ", &count);
    bool sized = false, asked_weak = scenario_is(study, "scaling", "weak");
    for (size_t i = 0; i < count; i++)
        sized |= scenario_has(study, options[i]);
    *grows = sized && asked_weak;
    *weak = sized ? asked_weak : space->workload->grows_unasked;
    if (scenario_has(study, "scaling") && *weak != asked_weak)
        return FAIL_INPUT(err, "%s scaling needs the size of the work; add --%s",
                          scenario_text(study, "scaling"), options[0]);
    return true;
}

static bool add_slices(struct search_space *space, const struct contender *contender,
                       uint32_t slices, struct error *err) {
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

static bool add_offers(struct search_space *space, const struct contender *contender,
                       struct sizes sizes, struct error *err) {
    for (size_t i = 0; i < sizes.count; i++) {
        if (!sizes.of_slices)
            space_add_offer(space, contender, sizes.at[i]);
        else if (!add_slices(space, contender, sizes.at[i], err))
            return false;
    }
    return true;
}

/* From the smallest size of any system, so that all do the same work where they meet. */
static bool grow_work(struct search_space *space, struct error *err) {
    uint32_t least_chips = MAX_CHIPS;
    for (size_t i = 0; i < space->offers.count; i++)
        least_chips = min_u32(least_chips, space->offers.at[i].chips);
    for (size_t i = 0; i < space->offers.count; i++) {
        const struct offer *offer = &space->offers.at[i];
        if (!space->workload->grow(offer->scenario, (double)offer->chips / least_chips, err))
            return FAIL_WITHIN(err, "weak scaling to %u chips", offer->chips);
    }
    return true;
}

static bool make_offers(struct search_space *space, const struct scenario *study, bool *weak,
                        struct error *err) {
    struct sizes sizes = {0};
    bool grows;
    if (!contenders_load(&space->contenders, study, space->workload->command, err) ||
        !choose_sizes(&space->arena, study, &sizes, err) ||
        !choose_scaling(space, study, weak, &grows, err))
        return false;
    for (size_t i = 0; i < space->contenders.count; i++)
        if (!add_offers(space, &space->contenders.at[i], sizes, err))
            return false;
    return !grows || grow_work(space, err);
}

/* The best run of every offer, system by system. The others are warned of. */
static size_t gather_points(const struct search *search, const struct session *session,
                            const struct attempt **points) {
    size_t count = 0;
    for (size_t i = 0; i < search->space->offers.count; i++) {
        const struct offer *offer = &search->space->offers.at[i];
        const struct attempt *best = search_best_of(search, offer);
        if (best)
            points[count++] = best;
        else
            warnings_add(session->warnings, "%s at %u chips is left out: %s",
                         offer->contender->name, offer->chips, offer->obstacle);
    }
    return count;
}

static bool compare(struct search *search, struct session *session, const struct scenario *study,
                    json_t *summaries, struct error *err) {
    struct search_space *space = search->space;
    bool weak = false;
    bool ready = make_offers(space, study, &weak, err);
    if (!session_agree(session, ready, err) || !study_search(search, session, err))
        return false;
    const struct attempt **points =
        arena_allocate(&space->arena, space->offers.count, sizeof *points);
    size_t count = gather_points(search, session, points);
    json_t *summary = study_summary(search);
    json_object_set_new(summary, "overtakes", scaling_assess(space->workload, points, count));
    json_object_set_new(summary, "runs", json_integer((json_int_t)count));
    json_array_append_new(summaries, summary);
    for (size_t i = 0; i < count; i++)
        result_set_text(points[i]->result, "scaling", weak ? "weak" : "strong");
    return study_report(search, session, points, count, err);
}

static bool compare_one(struct session *session, const struct scenario *study, json_t *summaries,
                        struct error *err) {
    struct search_space space = {.workload = workloads[scenario_choice(study, "workload")]};
    struct search search = {.space = &space, .goal = study_goal(study)};
    search.goal.objective = MEASURE_TIME;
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
