#include "analysis/planning/search.h"

#include "run/commands/commands.h"

#include <math.h>
#include <stdlib.h>

/* Other work, in hops that would take about as long. */
static const double RUN_HOPS = 1e4;    /* setting a run up */
static const double CHIP_HOPS = 100;   /* and that for each of its chips */
static const double REQUEST_HOPS = 20; /* serving a request */
static const double LAYOUT_HOPS = 50;  /* listing a layout */

double goal_excess(const struct goal *goal, const struct figures *figures, enum measure *worst) {
    double excess = 1, largest = 1;
    for (int measure = 0; measure < MEASURES; measure++) {
        double limit = goal->limits.of[measure];
        double ratio = limit > 0 ? figures->of[measure] / limit : 0;
        excess *= fmax(ratio, 1);
        if (worst && ratio > largest) {
            largest = ratio;
            *worst = (enum measure)measure;
        }
    }
    return excess;
}

struct attempt *search_best_of(const struct plan_search *search, const struct offer *offer) {
    for (size_t i = 0; i < search->attempts.count; i++)
        if (search->attempts.at[i].offer == offer)
            return &search->attempts.at[i];
    return NULL;
}

const struct attempt *search_best_on(const struct plan_search *search,
                                     const struct contender *contender) {
    for (size_t i = 0; i < search->attempts.count; i++)
        if (search->attempts.at[i].offer->contender == contender)
            return &search->attempts.at[i];
    return NULL;
}

size_t search_feasible_offers(const struct plan_search *search) {
    size_t count = 0;
    for (size_t i = 0; i < search->space->offers.count; i++) {
        const struct attempt *best = search_best_of(search, &search->space->offers.at[i]);
        count += best && attempt_is_feasible(best);
    }
    return count;
}

size_t search_listing(const struct plan_search *search, struct attempt **listed) {
    size_t top = search->goal.top, offers = search_feasible_offers(search), count = 0;
    size_t runners_up = top > offers ? top - offers : 0;
    for (size_t i = 0; i < search->attempts.count && count < top; i++) {
        struct attempt *attempt = &search->attempts.at[i];
        bool leads = attempt == search_best_of(search, attempt->offer);
        if (!attempt_is_feasible(attempt) || (!leads && runners_up == 0))
            continue;
        runners_up -= !leads;
        listed[count++] = attempt;
    }
    return count;
}

static int by_merit(const void *left, const void *right) {
    const struct attempt *a = left, *b = right;
    const double mine[] = {a->excess, a->score, a->figures.of[MEASURE_TIME], (double)a->order};
    const double theirs[] = {b->excess, b->score, b->figures.of[MEASURE_TIME], (double)b->order};
    for (size_t i = 0; i < COUNT_OF(mine); i++)
        if (mine[i] != theirs[i])
            return mine[i] < theirs[i] ? -1 : 1;
    return 0;
}

static void record(struct plan_search *search, const struct pick *pick, struct outcome *outcome) {
    search->spent_hops += pick->trial->hops + RUN_HOPS + CHIP_HOPS * pick->offer->chips;
    if (!outcome->result) {
        pick->offer->failures++;
        offer_note_obstacle(search->space, pick->offer, outcome->failure_kind, outcome->failure);
        return;
    }
    struct figures figures = search->space->workload->measure(&outcome->result->metrics);
    search->spent_hops += REQUEST_HOPS * outcome->result->metrics.requests;
    struct attempt attempt = {
        .offer = pick->offer,
        .trial = *pick->trial,
        .outcome = *outcome,
        .figures = figures,
        .excess = goal_excess(&search->goal, &figures, NULL),
        .score = figures.of[search->goal.objective],
        .order = search->attempts.count,
    };
    LIST_ADD(search->attempts, attempt);
    *outcome = (struct outcome){0};
}

/* An attempt that is not listed now never will be. */
static void drop_needless_details(struct plan_search *search) {
    struct attempt **listed = allocate(search->goal.top + 1, sizeof *listed);
    size_t count = search_listing(search, listed), next = 0;
    for (struct attempt *attempt = search->attempts.at;
         attempt < search->attempts.at + search->attempts.count; attempt++) {
        if (next < count && listed[next] == attempt)
            next++;
        else if (search->goal.top || attempt != search_best_of(search, attempt->offer))
            result_drop_details(attempt->outcome.result);
    }
    free(listed);
}

/* Drop what costs time and is needed only in a listed run. Returns whether there was any. Targets
 * make `infer` search for the highest rate, which a given load does not need. */
static bool lighten(struct question *question) {
    bool seeks_rate = scenario_command_id(question->scenario) == COMMAND_INFER &&
                      serving_has_load(&question->serving) &&
                      serving_has_targets(&question->serving);
    if (seeks_rate)
        question->serving.targets = (struct latency_targets){0};
    question->metrics_only = true;
    return seeks_rate || scenario_has(question->scenario, "sample");
}

static bool simulate_picks(struct plan_search *search, const struct search_round *round,
                           struct session *session, struct error *err) {
    struct question *questions = allocate(round->count, sizeof *questions);
    struct outcome *outcomes = allocate(round->count, sizeof *outcomes);
    for (size_t i = 0; i < round->count; i++) {
        questions[i] = trial_question(round->at[i].offer, round->at[i].trial);
        search->lightened |= lighten(&questions[i]);
    }
    bool keep_details = session->stores && !search->lightened;
    bool ok = spread_questions(session, questions, round->count, keep_details, outcomes, err);
    for (size_t i = 0; ok && i < round->count; i++) {
        record(search, &round->at[i], &outcomes[i]);
        outcome_free(&outcomes[i]);
    }
    free(questions);
    free(outcomes);
    if (search->attempts.count)
        qsort(search->attempts.at, search->attempts.count, sizeof *search->attempts.at, by_merit);
    drop_needless_details(search);
    return ok;
}

/* Shapes are listed after the runs, because listing moves the trials that picks point at. */
static bool run_round(struct plan_search *search, struct search_round *round,
                      struct session *session, struct error *err) {
    struct shape_to_list {
        struct offer *offer;
        struct trial trial;
    } *shapes = allocate(round->count, sizeof *shapes);
    size_t shape_count = 0, run_count = 0;
    for (struct pick *pick = round->at; pick < round->at + round->count; pick++) {
        pick->trial->tried = true;
        if (pick->trial->unlisted)
            shapes[shape_count++] = (struct shape_to_list){pick->offer, *pick->trial};
        else
            round->at[run_count++] = *pick;
    }
    round->count = run_count;
    bool ok = simulate_picks(search, round, session, err);
    for (size_t i = 0; ok && i < shape_count; i++) {
        size_t before = shapes[i].offer->trials.count;
        offer_list_shape(search->space, shapes[i].offer, shapes[i].trial);
        search->spent_hops += LAYOUT_HOPS * (double)(shapes[i].offer->trials.count - before);
    }
    free(shapes);
    return ok;
}

bool search_run(struct plan_search *search, struct session *session, struct error *err) {
    struct search_round round = {0};
    struct session rest = *session;
    bool ok = true;
    pick_first_round(search, &round);
    for (bool first = true; ok && round.count; first = false) {
        /* Nobody knows how many rounds there will be: each gets half of the bar that is left. */
        struct session part = session_part(&rest, 0, 2);
        ok = run_round(search, &round, &part, err);
        rest = session_part(&rest, 1, 2);
        if (first)
            search->spent_hops = 0;
        if (ok)
            pick_round(search, &round);
    }
    free(round.at);
    return ok;
}

void search_free(struct plan_search *search) {
    for (size_t i = 0; i < search->attempts.count; i++)
        outcome_free(&search->attempts.at[i].outcome);
    free(search->attempts.at);
}
