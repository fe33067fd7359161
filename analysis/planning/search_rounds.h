/* search_rounds.h - which trials a search simulates in each round. */
#ifndef PODSIM_ANALYSIS_PLANNING_SEARCH_ROUNDS_H
#define PODSIM_ANALYSIS_PLANNING_SEARCH_ROUNDS_H

#include "analysis/planning/search.h"

struct pick {
    struct offer *offer;
    struct trial *trial;
    double regret; /* by how much its estimate misses being listed; 1 if it does not */
    double score;  /* its likely figure for the objective */
};

/* A zeroed struct is empty. The caller frees `at`. */
struct round {
    struct pick *at;
    size_t count, capacity;
};

/* One trial of each offer that looks like being listed, leading its system, or lying on the
 * trade-off between time and cost. */
void pick_first_round(struct search *search, struct round *round);

/* Also counts search->unsettled. The round is empty when the search is over. */
void pick_round(struct search *search, struct round *round);

#endif
