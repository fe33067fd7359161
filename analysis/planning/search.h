/* search.h - branch and bound over offers' trials, with estimates to say what to try first.
 *
 * (1) A trial is passed over for good only if its lower bound shows that it cannot be listed.
 * (2) The rest are simulated in rounds, the most promising first, until none is left, which
 *     proves the answer, or until the effort is spent.
 * (3) Effort is reckoned in hops, counted beforehand, and rounds have a set size. So neither the
 *     clock, the number of ranks nor --fold changes what is tried. */
#ifndef PODSIM_ANALYSIS_PLANNING_SEARCH_H
#define PODSIM_ANALYSIS_PLANNING_SEARCH_H

#include "analysis/planning/search_space.h"
#include "run/session/spread.h"

struct goal {
    enum measure objective;
    struct figures limits; /* 0 for none */
    size_t top;            /* how many to list; 0 for the best of every offer */
    enum search_effort effort;
};

/* The product of the ratios by which figures pass their limits; 1 if none does. So a candidate is
 * nearer for each limit that it keeps. `worst`, which may be NULL, gets the largest ratio's. */
double goal_excess(const struct goal *goal, const struct figures *figures, enum measure *worst);

/* A trial that was simulated. */
struct attempt {
    const struct offer *offer;
    struct trial trial;
    struct outcome outcome; /* its result has details while it may yet be stored as it is */
    struct figures figures;
    double excess, score; /* goal_excess(), and the objective's figure */
    size_t order;         /* in which it was made */
};

static inline bool attempt_is_feasible(const struct attempt *attempt) {
    return attempt->excess <= 1;
}

/* Start with `space` and `goal` set and all else zeroed. */
struct plan_search {
    struct search_space *space;
    struct goal goal;
    LIST_OF(struct attempt) attempts; /* the feasible ones by score, then the others by excess */
    size_t unsettled;                 /* trials neither simulated nor ruled out by their bound */
    double spent_hops;                /* since the first round, which is always run */
    bool lightened; /* attempts ran without options that only a listed run needs */
};

/* Collective. The offers must have their trials. */
bool search_run(struct plan_search *search, struct session *session, struct error *err);

/* NULL if no trial of the offer has run. */
struct attempt *search_best_of(const struct plan_search *search, const struct offer *offer);

/* Likewise over all offers of the contender. */
const struct attempt *search_best_on(const struct plan_search *search,
                                     const struct contender *contender);

/* How many offers have a feasible attempt. */
size_t search_feasible_offers(const struct plan_search *search);

/* Up to goal.top feasible attempts, best first: the best of each offer, and others only if there
 * are too few offers. Returns how many. */
size_t search_listing(const struct plan_search *search, struct attempt **listed);

void search_free(struct plan_search *search); /* but for its space */

struct pick {
    struct offer *offer;
    struct trial *trial;
    double regret; /* by how much its estimate misses being listed; 1 if it does not */
    double score;  /* its likely figure for the objective */
};

/* A zeroed struct is empty. The caller frees `at`. */
struct search_round {
    struct pick *at;
    size_t count, capacity;
};

/* One trial of each offer that looks like being listed, leading its system, or lying on the
 * trade-off between time and cost. */
void pick_first_round(struct plan_search *search, struct search_round *round);

/* Also counts search->unsettled. The round is empty when the search is over. */
void pick_round(struct plan_search *search, struct search_round *round);

#endif
