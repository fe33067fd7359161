#include "analysis/planning/study.h"

#include <stdlib.h>

enum {
    MAX_OFFERS = 2000
};

struct goal study_goal(const struct scenario *study) {
    return (struct goal){
        .limits = {{[MEASURE_SPEND] = scenario_number(study, "budget"),
                    [MEASURE_POWER] = scenario_number(study, "max-power"),
                    [MEASURE_TTFT] = scenario_number(study, "ttft"),
                    [MEASURE_TPOT] = scenario_number(study, "tpot"),
                    [MEASURE_LOAD] = 1}},
        .effort = (enum effort)scenario_choice(study, "effort"),
    };
}

static int by_size(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

const uint32_t *study_counts(struct arena *arena, const struct scenario *study, const char *option,
                             size_t *count) {
    size_t given = 0;
    if (scenario_has(study, option))
        scenario_texts(study, option, &given);
    uint32_t *values = arena_allocate(arena, given + 1, sizeof *values);
    for (size_t i = 0; i < given; i++)
        values[i] = (uint32_t)scenario_number_at(study, option, i);
    qsort(values, given, sizeof *values, by_size);
    *count = 0;
    for (size_t i = 0; i < given; i++)
        if (*count == 0 || values[*count - 1] != values[i])
            values[(*count)++] = values[i];
    return values;
}

/* The contender's largest offer that has an obstacle, and of those one that is no fault of the
 * input, if there is any. NULL if some offer of the contender was or could be simulated. */
static const struct offer *telling_obstacle(const struct search *search,
                                            const struct contender *contender) {
    const struct offer *telling = NULL;
    for (size_t i = 0; i < search->space->offers.count; i++) {
        const struct offer *offer = &search->space->offers.at[i];
        if (offer->contender != contender)
            continue;
        if (search_best_of(search, offer) || (offer->trials.count && !offer->trials.at->tried))
            return NULL;
        if (offer->obstacle &&
            (!telling || offer->obstacle_kind == ERROR_RUN || telling->obstacle_kind != ERROR_RUN))
            telling = offer;
    }
    return telling;
}

static bool explain_no_run(const struct search *search, struct error *err) {
    const char *previous = NULL;
    error_set(err, ERROR_INPUT, "nothing can run");
    for (size_t i = 0; i < search->space->contenders.count; i++) {
        const struct offer *offer = telling_obstacle(search, &search->space->contenders.at[i]);
        if (!offer || same_text(previous, offer->obstacle))
            continue;
        error_append(err, "\n  %s at %u chips: %s", offer->contender->name, offer->chips,
                     offer->obstacle);
        if (offer->obstacle_kind == ERROR_RUN)
            err->kind = ERROR_RUN;
        previous = offer->obstacle;
    }
    return false;
}

void study_warn_of_absent(const struct search *search, const struct session *session) {
    for (size_t i = 0; i < search->space->contenders.count; i++) {
        const struct offer *offer = telling_obstacle(search, &search->space->contenders.at[i]);
        if (offer)
            warnings_add(session->warnings, "%s is left out; at %u chips: %s",
                         offer->contender->name, offer->chips, offer->obstacle);
    }
}

bool study_search(struct search *search, struct session *session, struct error *err) {
    if (search->space->offers.count > MAX_OFFERS)
        return FAIL_INPUT(err, "that is %zu systems and sizes, and the limit is %d; give fewer",
                          search->space->offers.count, MAX_OFFERS);
    struct session listing = session_part(session, STUDY_LISTING, STUDY_PARTS);
    struct session searching = session_part(session, STUDY_SEARCHING, STUDY_PARTS);
    bool listed = space_list_trials(search->space, &listing, err);
    if (!session_agree(session, listed, err) || !search_run(search, &searching, err))
        return false;
    return search->attempts.count > 0 || explain_no_run(search, err);
}
