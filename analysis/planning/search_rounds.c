/* search_rounds.c - which trials a search simulates in each round. */
#include "analysis/planning/search.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROUND_TRIALS = 32,
    MOST_FROM_ONE_OFFER = 16, /* in one round */
    OFFERS_PER_EFFORT = 4,    /* a comparison gets the effort once for each so many */
    MOST_FAILURES = 4,        /* of an offer that has had no success */
    SUBSTITUTES_WEIGHED = 24, /* for an offer's best estimate, if that is expensive to simulate */
};

/* A trial is *promising* if its estimate misses the mark by no more than this factor. */
static const double PROMISING_WITHIN = 1.05;

/* A run of more hops is *expensive*, and put off. Offers that decide the answer get the higher
 * limit. */
static const double EXPENSIVE_HOPS = 2e6, EXPENSIVE_DECIDING_HOPS = 1e7;
static const double COUNTING_HOPS = 5e4; /* that would take as long as counting a run's hops */

/* After the first round, any trial is worth `doubtful_hops` in all, and the promising ones
 * `most_hops`. */
static const struct {
    double doubtful_hops, most_hops;
} efforts[] = {
    [EFFORT_QUICK] = {0, 0},
    [EFFORT_NORMAL] = {1e7, 1.5e7},
    [EFFORT_FULL] = {INFINITY, INFINITY},
};

/* What a trial must beat to matter: the excess while that is above 1, and then the score. */
struct bar {
    double excess, score;
};

/* The bar that the listing sets for every offer, and whether it has room for runners-up. */
static struct bar listing_bar(const struct plan_search *search, bool *takes_runners_up) {
    size_t top = search->goal.top;
    *takes_runners_up = search_feasible_offers(search) < top;
    if (top == 0 || search->attempts.count == 0)
        return (struct bar){INFINITY, INFINITY};
    struct attempt **listed = allocate(top, sizeof *listed);
    bool full = search_listing(search, listed) == top;
    struct bar bar = {search->attempts.at[0].excess, full ? listed[top - 1]->score : INFINITY};
    free(listed);
    return bar;
}

/* Beside that, a trial must beat its offer's `best`, if any, unless runners-up are listed. */
static struct bar offer_bar(const struct attempt *best, struct bar listing, bool takes_runners_up) {
    if (!best || !attempt_is_feasible(best))
        return (struct bar){fmin(listing.excess, best ? best->excess : INFINITY),
                            takes_runners_up ? INFINITY : listing.score};
    return (struct bar){1, takes_runners_up ? listing.score : fmin(listing.score, best->score)};
}

static bool could_clear(const struct plan_search *search, const struct offer *offer, double bound_s,
                        struct bar bar) {
    struct figures at_best = search->space->workload->estimate(offer, bound_s, true);
    double excess = goal_excess(&search->goal, &at_best, NULL);
    return bar.excess > 1 ? excess < bar.excess
                          : excess <= 1 && at_best.of[search->goal.objective] < bar.score;
}

/* Estimates are corrected by how far off they were for the offer's best run. */
static struct figures likely_figures(const struct workload *workload, const struct offer *offer,
                                     const struct trial *trial, const struct attempt *best) {
    struct figures likely = workload->estimate(offer, trial->estimate_s, false);
    if (!best)
        return likely;
    struct figures estimated = workload->estimate(offer, best->trial.estimate_s, false);
    for (int measure = 0; measure < MEASURES; measure++)
        if (estimated.of[measure] > 0 || measure == MEASURE_LOAD)
            likely.of[measure] += best->figures.of[measure] - estimated.of[measure];
    return likely;
}

static struct pick pick_of(const struct plan_search *search, struct offer *offer,
                           struct trial *trial, const struct attempt *best, struct bar bar) {
    struct figures likely = likely_figures(search->space->workload, offer, trial, best);
    double score = likely.of[search->goal.objective];
    double regret = fmax(goal_excess(&search->goal, &likely, NULL) / bar.excess, score / bar.score);
    return (struct pick){.offer = offer, .trial = trial, .regret = fmax(regret, 1), .score = score};
}

static size_t tried_in(const struct offer *offer) {
    size_t tried = 0;
    for (size_t i = 0; i < offer->trials.count; i++)
        tried += offer->trials.at[i].tried;
    return tried;
}

static bool is_expensive(const struct plan_search *search, const struct offer *offer,
                         const struct trial *trial) {
    bool decides =
        search->goal.top == 0 || (search->attempts.count && search->attempts.at->offer == offer);
    return search->goal.effort != EFFORT_FULL &&
           trial->hops > (decides ? EXPENSIVE_DECIDING_HOPS : EXPENSIVE_HOPS);
}

static void count_hops(struct plan_search *search, const struct offer *offer, struct trial *trial) {
    const struct workload *workload = search->space->workload;
    if (trial->hops > 0 || trial->unlisted || !workload->count_hops ||
        search->goal.effort == EFFORT_FULL)
        return;
    trial->hops = 1 + workload->count_hops(offer, trial);
    search->spent_hops += COUNTING_HOPS;
}

/* From `first` on, the first trial that is about as promising and not expensive; or the least
 * expensive. */
static struct trial *cheap_substitute(struct plan_search *search, struct offer *offer,
                                      struct trial *first) {
    struct trial *cheapest = first;
    int weighed = 0;
    for (struct trial *trial = first; trial < offer->trials.at + offer->trials.count; trial++) {
        if (weighed == SUBSTITUTES_WEIGHED ||
            trial->estimate_s > PROMISING_WITHIN * first->estimate_s)
            break;
        if (trial != first && (trial->unlisted || trial->tried))
            continue;
        count_hops(search, offer, trial);
        weighed++;
        if (!is_expensive(search, offer, trial))
            return trial;
        cheapest = trial->hops < cheapest->hops ? trial : cheapest;
    }
    return cheapest;
}

/* Add the offer's next trials, more of them the more it has had. Returns how many are unsettled.
 * Figures rise with the bound, so most bounds are judged by two that came before. */
static size_t pick_from(const struct plan_search *search, struct offer *offer,
                        const struct attempt *best, struct bar bar, struct search_round *round) {
    size_t tried = tried_in(offer), unsettled = 0;
    size_t quota = tried < MOST_FROM_ONE_OFFER ? tried + 1 : MOST_FROM_ONE_OFFER;
    double open_up_to_s = -1, closed_from_s = INFINITY;
    for (size_t i = 0; i < offer->trials.count; i++) {
        struct trial *trial = &offer->trials.at[i];
        if (trial->tried || trial->bound_s >= closed_from_s)
            continue;
        if (trial->bound_s > open_up_to_s && !could_clear(search, offer, trial->bound_s, bar)) {
            closed_from_s = trial->bound_s;
            continue;
        }
        open_up_to_s = fmax(open_up_to_s, trial->bound_s);
        unsettled++;
        if (quota > 0 && !(best && is_expensive(search, offer, trial))) {
            LIST_ADD(*round, pick_of(search, offer, trial, best, bar));
            quota--;
        }
    }
    return unsettled;
}

static int by_promise(const void *left, const void *right) {
    const struct pick *a = left, *b = right;
    if (a->regret != b->regret)
        return a->regret < b->regret ? -1 : 1;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    if (a->offer != b->offer)
        return a->offer < b->offer ? -1 : 1;
    return (a->trial > b->trial) - (a->trial < b->trial);
}

/* The hops that the search may have spent, at most, after this pick. However little effort was
 * asked for, it goes on while it has nothing to show and something is likely to do. */
static double allowance(const struct plan_search *search, const struct pick *pick) {
    const struct attempt *best = search->goal.top && search->attempts.count
                                     ? search->attempts.at
                                     : search_best_of(search, pick->offer);
    enum search_effort effort = search->goal.effort;
    if (pick->offer->failures >= MOST_FAILURES && !search_best_of(search, pick->offer))
        return 0;
    if (!best)
        return search->attempts.count ? INFINITY : efforts[EFFORT_NORMAL].most_hops;
    if (pick->regret > PROMISING_WITHIN)
        return efforts[effort].doubtful_hops;
    /* In a comparison every offer is a question of its own. */
    double questions =
        search->goal.top ? 1 : fmax(1, (double)search->space->offers.count / OFFERS_PER_EFFORT);
    return questions * efforts[effort].most_hops +
           (attempt_is_feasible(best) ? 0 : efforts[EFFORT_NORMAL].most_hops);
}

/* Keep the picks that the effort allows. Returns whether any turned out to be expensive. */
static bool keep_affordable(struct plan_search *search, struct search_round *round) {
    size_t kept = 0;
    double planned_hops = 0;
    bool found_expensive = false;
    for (size_t i = 0; i < round->count && kept < ROUND_TRIALS; i++) {
        struct pick pick = round->at[i];
        if (search->spent_hops + planned_hops >= allowance(search, &pick))
            continue;
        count_hops(search, pick.offer, pick.trial);
        if (is_expensive(search, pick.offer, pick.trial) && search_best_of(search, pick.offer)) {
            found_expensive = true;
            continue;
        }
        if (tried_in(pick.offer) == 0)
            pick.trial = cheap_substitute(search, pick.offer, pick.trial);
        planned_hops += pick.trial->hops;
        round->at[kept++] = pick;
    }
    round->count = kept;
    return found_expensive;
}

static void pick_from_all(struct plan_search *search, struct search_round *round) {
    bool takes_runners_up;
    struct bar listing = listing_bar(search, &takes_runners_up);
    round->count = search->unsettled = 0;
    for (size_t i = 0; i < search->space->offers.count; i++) {
        struct offer *offer = &search->space->offers.at[i];
        const struct attempt *best = search_best_of(search, offer);
        search->unsettled +=
            pick_from(search, offer, best, offer_bar(best, listing, takes_runners_up), round);
    }
    if (round->count)
        qsort(round->at, round->count, sizeof *round->at, by_promise);
}

/* Picks that turn out to be expensive are passed over the next time, which brings up others. */
void pick_round(struct plan_search *search, struct search_round *round) {
    do
        pick_from_all(search, round);
    while (keep_affordable(search, round) && round->count == 0);
}

/* Whether, by the offers' best estimates, this one would be listed, lead its system or lie on the
 * trade-off. */
static bool looks_worth_trying(const struct plan_search *search, const struct figures *likely,
                               size_t index) {
    const struct goal *goal = &search->goal;
    const struct search_space *space = search->space;
    const double *mine = likely[index].of;
    double my_excess = goal_excess(goal, &likely[index], NULL);
    size_t ahead = 0;
    bool dominated = false, leads_system = true;
    for (size_t i = 0; i < space->offers.count; i++) {
        if (!space->offers.at[i].trials.count)
            continue;
        const double *theirs = likely[i].of;
        double excess = goal_excess(goal, &likely[i], NULL);
        bool better = excess < my_excess ||
                      (excess == my_excess && theirs[goal->objective] < mine[goal->objective]);
        ahead += better;
        leads_system &=
            !better || space->offers.at[i].contender != space->offers.at[index].contender;
        dominated |=
            theirs[MEASURE_TIME] <= mine[MEASURE_TIME] && theirs[MEASURE_COST] < mine[MEASURE_COST];
    }
    return goal->top == 0 || (ahead < goal->top && my_excess <= 1) || leads_system || !dominated;
}

void pick_first_round(struct plan_search *search, struct search_round *round) {
    const struct search_space *space = search->space;
    struct figures *likely = allocate(space->offers.count, sizeof *likely);
    for (size_t i = 0; i < space->offers.count; i++)
        if (space->offers.at[i].trials.count)
            likely[i] = space->workload->estimate(&space->offers.at[i],
                                                  space->offers.at[i].trials.at->estimate_s, false);
    for (struct offer *offer = space->offers.at; offer < space->offers.at + space->offers.count;
         offer++)
        if (offer->trials.count && looks_worth_trying(search, likely, offer - space->offers.at)) {
            struct pick pick = {.offer = offer,
                                .trial = cheap_substitute(search, offer, offer->trials.at)};
            LIST_ADD(*round, pick);
        }
    free(likely);
}
