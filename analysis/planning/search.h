/* search.h - which systems, sizes and shapes a study simulates. Their layouts are left to the
 * search of `train` and `infer` themselves, so that the answers agree.
 *
 * (1) A trial is passed over for good only if its lower bound shows that it cannot be listed.
 * (2) One that could win gets that search. One that would only be listed, or lead its system, is
 *     *scouted*: its best estimate alone is run.
 * (3) Rounds follow from the results alone. So neither the clock, the threads, the ranks nor --fold
 *     changes what is tried. */
#ifndef PODSIM_ANALYSIS_PLANNING_SEARCH_H
#define PODSIM_ANALYSIS_PLANNING_SEARCH_H

#include "analysis/planning/search_space.h"
#include "run/session/spread.h"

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

/* Start with `space` set and all else zeroed. */
struct plan_search {
    struct search_space *space;
    LIST_OF(struct attempt) attempts; /* the feasible ones by score, then the others by excess */
    size_t simulated;                 /* candidates, in the runs' own searches too */
    size_t unsettled;                 /* candidates neither simulated nor ruled out by a bound */
    bool lightened; /* attempts ran without options that only a listed run needs */
};

/* Collective. The offers must have their sites. */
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

enum pick_kind {
    PICK_NOTHING,
    PICK_LIST,
    PICK_SEARCH,
    PICK_SCOUT,
};

struct pick {
    enum pick_kind kind;
    struct offer *offer;
    struct trial *trial;
    double excess, score; /* that are likely */
    double cutoff;        /* of a listing */
};

/* A zeroed struct is empty. The caller frees `at`. */
struct search_round {
    struct pick *at;
    size_t count, capacity;
};

/* Either listings or runs. The round is empty when the search is over, and search->unsettled is
 * then counted. */
void pick_round(struct plan_search *search, struct search_round *round);

#endif
