#include "analysis/planning/search.h"

#include "run/commands/commands.h"

#include <math.h>
#include <stdlib.h>

/* A pick with pools or limits of its own must gain this much for each, and a scout this much over
 * the search of its site. */
static const double SETTING_HANDICAP = 0.003, NEAR_TIE = 1.01;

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
    size_t top = search->space->goal.top, offers = search_feasible_offers(search), count = 0;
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

static double handicap_of(const struct offer *offer, const struct run_choice *choice) {
    const struct serving_question *asked = &offer->question.serving;
    if (scenario_command_id(offer->scenario) != COMMAND_INFER)
        return 1;
    return 1 + SETTING_HANDICAP * ((choice->prefill_chips != asked->prefill_chips) +
                                   (choice->max_batch != asked->max_batch) +
                                   (choice->step_tokens != asked->step_tokens));
}

static bool same_site(const struct attempt *a, const struct attempt *b) {
    return a->offer == b->offer && a->trial.system == b->trial.system &&
           a->trial.slices == b->trial.slices;
}

/* Whether `newer` makes the other needless. */
static bool supersedes(const struct attempt *newer, const struct attempt *other) {
    if (!same_site(newer, other))
        return false;
    return same_text(result_text(newer->outcome.result, "layout_options"),
                     result_text(other->outcome.result, "layout_options")) ||
           (other->trial.state == TRIAL_SCOUTED && !newer->trial.is_runner_up &&
            newer->excess <= other->excess && newer->score <= other->score * NEAR_TIE);
}

static void add_attempt(struct plan_search *search, struct attempt attempt) {
    for (size_t i = search->attempts.count; i-- > 0;) {
        struct attempt *other = &search->attempts.at[i];
        if (!supersedes(&attempt, other))
            continue;
        if (attempt.trial.is_runner_up) {
            outcome_free(&attempt.outcome);
            return;
        }
        outcome_free(&other->outcome);
        *other = search->attempts.at[--search->attempts.count];
    }
    LIST_ADD(search->attempts, attempt);
}

static void record(struct plan_search *search, const struct pick *pick, struct outcome *outcome) {
    const struct search_space *space = search->space;
    struct trial *trial = pick->trial;
    bool is_scout = pick->kind == PICK_SCOUT && !trial->is_runner_up;
    trial->state = is_scout && outcome->result ? TRIAL_SCOUTED : TRIAL_DONE;
    if (!outcome->result) {
        pick->offer->contender->failures++;
        offer_note_obstacle(search->space, pick->offer, outcome->failure_kind, outcome->failure);
        return;
    }
    const struct metrics *metrics = &outcome->result->metrics;
    search->simulated += max_u32(metrics->tally.simulated, 1);
    /* Batch limits can always be tried more finely. */
    if (!is_scout)
        trial->unsettled = max_u32(metrics->tally.unsettled,
                                   space->workload->is_rough && metrics->tally.had_choice);
    struct figures figures = space->workload->measure(pick->offer, metrics);
    add_attempt(search, (struct attempt){
                            .offer = pick->offer,
                            .trial = *trial,
                            .outcome = *outcome,
                            .figures = figures,
                            .excess = goal_excess(&space->goal, &figures, NULL),
                            .score = figures.of[space->goal.objective] *
                                     handicap_of(pick->offer, &metrics->choice),
                            .order = search->simulated,
                        });
    *outcome = (struct outcome){0};
}

/* An attempt that is not listed now never will be. */
static void drop_needless_details(struct plan_search *search) {
    struct attempt **listed = allocate(search->space->goal.top + 1, sizeof *listed);
    size_t count = search_listing(search, listed), next = 0;
    for (struct attempt *attempt = search->attempts.at;
         attempt < search->attempts.at + search->attempts.count; attempt++) {
        if (next < count && listed[next] == attempt)
            next++;
        else if (search->space->goal.top || attempt != search_best_of(search, attempt->offer))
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
    question->metrics_only = true;
    return seeks_rate || scenario_has(question->scenario, "sample");
}

static struct question question_of(const struct plan_search *search, const struct pick *pick) {
    const struct workload *workload = search->space->workload;
    struct question question = trial_question(pick->offer, pick->trial);
    if (pick->kind == PICK_SEARCH)
        return question;
    struct run_choice choice = pick->trial->choice;
    const struct attempt *best = search_best_on(search, pick->offer->contender);
    if (workload->adopt && serving_has_load(&question.serving) && best &&
        !pick->trial->is_runner_up &&
        best->trial.slices * pick->offer->chips >= pick->trial->slices * best->offer->chips)
        workload->adopt(&choice, pick->offer->chips, &best->outcome.result->metrics.choice,
                        best->offer->chips);
    question_settle(&question, &choice);
    return question;
}

static bool simulate_picks(struct plan_search *search, const struct search_round *round,
                           struct session *session, struct error *err) {
    struct question *questions = allocate(round->count, sizeof *questions);
    struct outcome *outcomes = allocate(round->count, sizeof *outcomes);
    for (size_t i = 0; i < round->count; i++) {
        questions[i] = question_of(search, &round->at[i]);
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

struct listing_round {
    const struct search_space *space;
    const struct pick *picks;
    struct site_listing *listings;
};

static void list_pick(void *context, size_t index) {
    const struct listing_round *round = context;
    offer_list_site(round->space, round->picks[index].offer, &round->listings[index]);
}

/* Collective. Every rank lists all of them. No two are of one offer. */
static bool list_picks(struct plan_search *search, const struct search_round *round,
                       struct session *session, struct error *err) {
    struct site_listing *listings = allocate(round->count, sizeof *listings);
    for (size_t i = 0; i < round->count; i++)
        listings[i] = (struct site_listing){*round->at[i].trial, round->at[i].cutoff};
    bool ok = session_each(session, round->count, list_pick,
                           &(struct listing_round){search->space, round->at, listings}, err);
    for (size_t i = 0; i < round->count; i++) {
        const struct pick *pick = &round->at[i];
        offer_take_listing(search->space, pick->offer,
                           (size_t)(pick->trial - pick->offer->trials.at), &listings[i]);
    }
    free(listings);
    return session_agree(session, ok, err);
}

bool search_run(struct plan_search *search, struct session *session, struct error *err) {
    struct search_round round = {0};
    struct session rest = *session;
    bool ok = true;
    while (ok && (pick_round(search, &round), round.count > 0)) {
        /* Nobody knows how many rounds there will be: each gets a share of the bar that is left. */
        bool lists = round.at->kind == PICK_LIST;
        size_t parts = lists ? 32 : 2;
        struct session part = session_part(&rest, 0, parts);
        ok = (lists ? list_picks : simulate_picks)(search, &round, &part, err);
        rest = session_parts(&rest, 1, parts, parts);
    }
    free(round.at);
    return ok;
}

void search_free(struct plan_search *search) {
    for (size_t i = 0; i < search->attempts.count; i++)
        outcome_free(&search->attempts.at[i].outcome);
    free(search->attempts.at);
}
