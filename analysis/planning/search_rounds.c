/* search_rounds.c - what a study does next. An offer's *standing* is the figures of its best run,
 * or until it has one those that its best estimate gives. */
#include "analysis/planning/search.h"

#include <math.h>
#include <stdlib.h>

enum {
    ROUND_PICKS = 32,
    LISTINGS_OF_A_SYSTEM = 2, /* in one round, since each narrows those that follow */
    MOST_MISSES = 6,          /* runs of one system that fail or break a limit */
    CUTOFF_HALVINGS = 16,
};

static const double WORTH_A_RUN = 1.005;  /* the gain that another shape must promise */
static const double BADLY_MISSED = 1.01;  /* a scout's figure over its corrected estimate */
static const double CUTOFF_MARGIN = 1.01; /* for runs that turn out slower than their estimates */
static const double LONGEST_CUTOFF = 64;  /* times the bound; past that, nothing is cut off */
static const double ROUGH_DOUBT = 1.25;   /* of rough estimates that no search has corrected */
static const double FAILED_SCOUT_CORRECTION = 1.15;
static const double MEASURED_LIMIT_DOUBT = 1.03; /* as the next, where a search has measured it */
static const double LIMIT_DOUBT = 1.08; /* by which an estimate may wrongly break a limit */

/* Less is better: first in the excess, and then in the score. */
struct merit {
    double excess, score;
};

static bool is_better(struct merit a, struct merit b) {
    return a.excess != b.excess ? a.excess < b.excess : a.score < b.score;
}

static const struct merit NO_MERIT = {INFINITY, INFINITY};

static struct merit merit_with(const struct plan_search *search, const struct offer *offer,
                               double figure, bool at_best) {
    struct figures figures = search->space->workload->estimate(offer, figure, at_best);
    return (struct merit){goal_excess(&search->space->goal, &figures, NULL),
                          figures.of[search->space->goal.objective]};
}

static struct merit merit_of(const struct attempt *attempt) {
    return attempt ? (struct merit){attempt->excess, attempt->score} : NO_MERIT;
}

/* Estimates are scaled by how far off they were for the system's nearest size. */
static double correction(const struct plan_search *search, const struct offer *offer) {
    double factor = 1, nearest = INFINITY;
    for (size_t i = 0; i < search->attempts.count; i++) {
        const struct attempt *other = &search->attempts.at[i];
        const struct metrics *metrics = &other->outcome.result->metrics;
        double figure = search->space->workload->is_rough ? metrics->tally.figure : metrics->time_s;
        double apart = fabs(log((double)other->offer->chips / offer->chips));
        if (other->offer->contender == offer->contender && figure > 0 &&
            other->trial.estimate > 0 && apart < nearest) {
            nearest = apart;
            factor = figure / other->trial.estimate;
        }
    }
    /* Until a search has measured it, every scout that fails says that the system carries less. */
    for (size_t i = 0;
         search->space->workload->is_rough && isinf(nearest) && i < search->attempts.count; i++)
        if (search->attempts.at[i].offer->contender == offer->contender &&
            !attempt_is_feasible(&search->attempts.at[i]))
            factor *= FAILED_SCOUT_CORRECTION;
    double most = search->space->workload->most_correction;
    return fmax(fmin(factor, most), 1 / most);
}

/* If its figure were better than its estimate by the factor `luck`. */
static struct merit likely_merit(const struct plan_search *search, const struct offer *offer,
                                 const struct trial *trial, double luck) {
    if (trial->state == TRIAL_UNLISTED)
        return merit_with(search, offer, fmax(trial_bound(offer, trial), trial->estimate), true);
    struct merit merit =
        merit_with(search, offer, trial->estimate * correction(search, offer) / luck, false);
    /* At a given rate the layout hardly moves the score, but a run's last requests do. */
    const struct attempt *best = search_best_on(search, offer->contender);
    if (offer->outline.offered_per_s > 0 && search->space->goal.objective == MEASURE_COST && best &&
        attempt_is_feasible(best) && isfinite(offer->outline.offered_per_s))
        merit.score = best->score * offer->chips / best->offer->chips;
    return merit;
}

struct standing {
    const struct attempt *best;
    struct merit merit; /* NO_MERIT while its layouts are not listed */
    uint32_t misses;    /* of its system */
    bool system_was_searched;
};

struct round_view {
    struct plan_search *search;
    struct standing *standings; /* by offer */
    struct merit best;          /* of those */
    size_t feasible;            /* likewise */
    struct merit last_listed;   /* of the runs; NO_MERIT if there is room for more */
};

static struct trial *first_untried(const struct offer *offer) {
    for (size_t i = 0; i < offer->trials.count; i++)
        if (offer->trials.at[i].state <= TRIAL_LISTED)
            return &offer->trials.at[i];
    return NULL;
}

static struct standing standing_of(const struct plan_search *search, const struct offer *offer) {
    struct standing standing = {search_best_of(search, offer), NO_MERIT,
                                offer->contender->failures};
    const struct trial *first = first_untried(offer);
    for (size_t i = 0; i < search->attempts.count; i++) {
        const struct attempt *attempt = &search->attempts.at[i];
        if (attempt->offer->contender != offer->contender)
            continue;
        standing.system_was_searched |= attempt->outcome.result->metrics.tally.had_choice;
        standing.misses += !attempt_is_feasible(attempt) && !attempt->trial.is_runner_up;
    }
    if (standing.best)
        standing.merit = merit_of(standing.best);
    else if (first && first->state == TRIAL_LISTED && standing.misses < MOST_MISSES)
        standing.merit = likely_merit(search, offer, first, 1);
    return standing;
}

static struct round_view view_of(struct plan_search *search) {
    const struct search_space *space = search->space;
    struct round_view view = {search, allocate(space->offers.count, sizeof *view.standings),
                              NO_MERIT, .last_listed = NO_MERIT};
    for (size_t i = 0; i < space->offers.count; i++) {
        struct merit merit = (view.standings[i] = standing_of(search, &space->offers.at[i])).merit;
        view.best = is_better(merit, view.best) ? merit : view.best;
        view.feasible += merit.excess <= 1;
    }
    struct attempt **listed = allocate(space->goal.top + 1, sizeof *listed);
    if (space->goal.top && search_listing(search, listed) == space->goal.top)
        view.last_listed = merit_of(listed[space->goal.top - 1]);
    free(listed);
    return view;
}

static const struct standing *standing_in(const struct round_view *view,
                                          const struct offer *offer) {
    return &view->standings[offer - view->search->space->offers.at];
}

/* Whether with that merit the offer would be listed, or lead its system. */
static bool matters(const struct round_view *view, const struct offer *offer, struct merit merit) {
    const struct search_space *space = view->search->space;
    size_t ahead = 0;
    bool leads = true;
    for (size_t i = 0; i < space->offers.count; i++) {
        const struct offer *other = &space->offers.at[i];
        bool is_ahead = other != offer && !is_better(merit, view->standings[i].merit) &&
                        isfinite(view->standings[i].merit.excess) &&
                        (other < offer || view->standings[i].best ||
                         is_better(view->standings[i].merit, merit));
        ahead += is_ahead;
        leads &= !is_ahead || other->contender != offer->contender;
    }
    return space->goal.top == 0 || leads || (ahead < space->goal.top && merit.excess <= 1);
}

/* Whether with luck the trial could win. One that breaks a limit even then is not worth a search.
 */
static bool decides(const struct round_view *view, const struct offer *offer,
                    const struct trial *trial) {
    const struct search_space *space = view->search->space;
    bool is_unknown = space->workload->is_rough && !standing_in(view, offer)->system_was_searched;
    struct merit lucky =
        likely_merit(view->search, offer, trial, is_unknown ? ROUGH_DOUBT : space->workload->doubt);
    if (lucky.excess > 1 && !is_unknown)
        lucky.excess = likely_merit(view->search, offer, trial,
                                    space->workload->is_rough ? MEASURED_LIMIT_DOUBT : LIMIT_DOUBT)
                           .excess;
    return space->goal.top == 0 || (lucky.excess <= 1 && !is_better(view->best, lucky));
}

/* Whether its bound leaves it a place in the answer. */
static bool could_clear(const struct round_view *view, const struct offer *offer,
                        const struct trial *trial) {
    const struct plan_search *search = view->search;
    struct merit at_best = merit_with(search, offer, trial_bound(offer, trial), true);
    struct merit own = merit_of(standing_in(view, offer)->best);
    size_t top = search->space->goal.top;
    if (top == 0)
        return is_better(at_best, own);
    return at_best.excess <= 1 && is_better(at_best, view->last_listed) &&
           (search_feasible_offers(search) < top || is_better(at_best, own));
}

/* The figure past which the offer would not matter; infinite if there is none. */
static double cutoff_of(const struct round_view *view, const struct offer *offer,
                        const struct trial *trial) {
    const struct plan_search *search = view->search;
    double low = fmax(trial_bound(offer, trial), trial->estimate), high = low * LONGEST_CUTOFF;
    if (low == 0 || search->space->workload->is_rough ||
        search->space->goal.effort == EFFORT_FULL || standing_in(view, offer)->best ||
        matters(view, offer, merit_with(search, offer, high, true)))
        return INFINITY;
    for (int i = 0; i < CUTOFF_HALVINGS; i++) {
        double middle = sqrt(low * high);
        *(matters(view, offer, merit_with(search, offer, middle, true)) ? &low : &high) = middle;
    }
    return high * CUTOFF_MARGIN;
}

/* For an offer that has no run yet. */
static enum pick_kind first_step(const struct round_view *view, const struct offer *offer,
                                 const struct trial *trial) {
    const struct plan_search *search = view->search;
    struct merit likely = likely_merit(search, offer, trial, 1);
    if (trial->state == TRIAL_UNLISTED)
        return matters(view, offer, likely) ? PICK_LIST : PICK_NOTHING;
    bool is_first = search->space->goal.top == 0 || !is_better(view->best, likely);
    /* Once some run is known, a scout must win before its site is searched. */
    if (is_first && likely.excess <= 1 && search->attempts.count == 0)
        return PICK_SEARCH;
    if (decides(view, offer, trial))
        return search->space->goal.top == 0 || search->space->workload->is_rough ? PICK_SEARCH
                                                                                 : PICK_SCOUT;
    return matters(view, offer, likely) ? PICK_SCOUT : PICK_NOTHING;
}

static bool deserves_search(const struct round_view *view, const struct offer *offer,
                            const struct trial *trial) {
    const struct plan_search *search = view->search;
    struct merit own = standing_in(view, offer)->merit;
    if (search->space->workload->is_rough) /* any layout that keeps the limits costs the same */
        return decides(view, offer, trial) &&
               (own.excess > 1 || search->space->goal.objective == MEASURE_TIME ||
                !serving_has_load(&offer->question.serving) || offer->question.serving.concurrency);
    bool was_let_down =
        own.excess > 1 || is_better(likely_merit(search, offer, trial, 1 / BADLY_MISSED), own);
    return (own.excess <= 1 && !is_better(view->best, own)) ||
           (was_let_down && decides(view, offer, trial));
}

/* For the other trials of one that has. */
static enum pick_kind next_step(const struct round_view *view, const struct offer *offer,
                                const struct trial *trial) {
    const struct plan_search *search = view->search;
    const struct goal *goal = &search->space->goal;
    struct merit own = standing_in(view, offer)->merit;
    if (trial->state == TRIAL_SCOUTED)
        return deserves_search(view, offer, trial) ? PICK_SEARCH : PICK_NOTHING;
    bool is_best = goal->top == 0 || !is_better(view->best, own);
    bool fills_list = view->feasible < goal->top && own.excess <= 1 &&
                      is_better(likely_merit(search, offer, trial, 1), view->last_listed);
    if (trial->state == TRIAL_UNLISTED)
        return (is_best || fills_list) && could_clear(view, offer, trial) ? PICK_LIST
                                                                          : PICK_NOTHING;
    if (trial->is_runner_up)
        return fills_list || (trial->is_rival && (is_best || goal->objective == MEASURE_ENERGY) &&
                              goal->effort != EFFORT_QUICK)
                   ? PICK_SCOUT
                   : PICK_NOTHING;
    bool promises = is_better(likely_merit(search, offer, trial, 1 / WORTH_A_RUN), own);
    if (promises && decides(view, offer, trial))
        return PICK_SEARCH;
    return fills_list ? PICK_SCOUT : PICK_NOTHING;
}

static enum pick_kind step_for(const struct round_view *view, const struct offer *offer,
                               const struct trial *trial) {
    const struct goal *goal = &view->search->space->goal;
    const struct standing *standing = standing_in(view, offer);
    if (trial->state == TRIAL_DONE)
        return PICK_NOTHING;
    if (goal->effort == EFFORT_FULL && standing->best && could_clear(view, offer, trial))
        return trial->state == TRIAL_UNLISTED ? PICK_LIST
               : trial->is_runner_up          ? PICK_SCOUT
                                              : PICK_SEARCH;
    if (goal->effort == EFFORT_FULL && !standing->best && could_clear(view, offer, trial) &&
        trial == first_untried(offer))
        return trial->state == TRIAL_UNLISTED ? PICK_LIST : PICK_SEARCH;
    if (goal->top > 0 && standing->misses >= MOST_MISSES && standing->merit.excess > 1)
        return PICK_NOTHING;
    if (standing->best)
        return next_step(view, offer, trial);
    return trial == first_untried(offer) ? first_step(view, offer, trial) : PICK_NOTHING;
}

static int by_promise(const void *left, const void *right) {
    const struct pick *a = left, *b = right;
    const double pairs[][2] = {{a->kind, b->kind}, {a->excess, b->excess}, {a->score, b->score}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    if (a->offer != b->offer)
        return a->offer < b->offer ? -1 : 1;
    return (a->trial > b->trial) - (a->trial < b->trial);
}

/* Whether a pick must wait for what those before it will show. */
static bool must_wait(const struct search_space *space, const struct pick *kept, size_t count,
                      const struct pick *pick) {
    size_t of_system = 0, of_offer = 0;
    bool system_is_searched = false;
    for (const struct pick *other = kept; other < kept + count; other++) {
        bool same_system = other->offer->contender == pick->offer->contender;
        of_system += same_system;
        of_offer += other->offer == pick->offer;
        system_is_searched |= same_system && other->kind == PICK_SEARCH;
    }
    if (count > 0 && kept->kind == PICK_LIST && pick->kind != PICK_LIST)
        return true;
    if (pick->kind == PICK_LIST)
        return of_offer > 0 || of_system >= (space->workload->is_rough ? 1 : LISTINGS_OF_A_SYSTEM);
    return of_offer >= (pick->trial->is_runner_up ? 2 : 1) ||
           (space->workload->is_rough && space->goal.top > 0 && system_is_searched);
}

static size_t count_unsettled(const struct round_view *view) {
    const struct search_space *space = view->search->space;
    size_t count = 0;
    for (const struct offer *offer = space->offers.at;
         offer < space->offers.at + space->offers.count; offer++)
        for (const struct trial *trial = offer->trials.at;
             trial < offer->trials.at + offer->trials.count; trial++)
            if (!trial->is_runner_up && could_clear(view, offer, trial))
                count += trial->unsettled;
    return count;
}

void pick_round(struct plan_search *search, struct search_round *round) {
    struct search_space *space = search->space;
    struct round_view view = view_of(search);
    round->count = 0;
    for (struct offer *offer = space->offers.at; offer < space->offers.at + space->offers.count;
         offer++) {
        for (struct trial *trial = offer->trials.at; trial < offer->trials.at + offer->trials.count;
             trial++) {
            enum pick_kind kind = step_for(&view, offer, trial);
            struct merit likely = kind ? likely_merit(search, offer, trial, 1) : NO_MERIT;
            if (kind)
                LIST_ADD(*round, ((struct pick){kind, offer, trial, likely.excess, likely.score}));
        }
    }
    if (round->count)
        qsort(round->at, round->count, sizeof *round->at, by_promise);
    size_t kept = 0;
    for (size_t i = 0; i < round->count && kept < ROUND_PICKS; i++) {
        struct pick pick = round->at[i];
        if (must_wait(space, round->at, kept, &pick))
            continue;
        pick.cutoff = pick.kind == PICK_LIST ? cutoff_of(&view, pick.offer, pick.trial) : INFINITY;
        round->at[kept++] = pick;
    }
    round->count = kept;
    if (kept == 0)
        search->unsettled = count_unsettled(&view);
    free(view.standings);
}
