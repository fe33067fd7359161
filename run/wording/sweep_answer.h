/* sweep_answer.h - what a sweep concludes: what it varied, the range of the result, and the best
 * point. Only points that do the same work are held against each other, and one that does not fit,
 * is overloaded or misses its targets wins nothing. */
#ifndef PODSIM_RUN_WORDING_SWEEP_ANSWER_H
#define PODSIM_RUN_WORDING_SWEEP_ANSWER_H

#include "run/result/result.h"

/* All that is read of a result, parted by spaces. */
#define SWEEP_ANSWER_KEYS                                                                          \
    "point command currency chips fits overloaded saturated meets_targets time_s cost latency_s "  \
    "goodput tokens_per_s samples_per_s max_rate_per_s output_per_s_when_full "                    \
    "cost_per_million_when_full cost_per_million_tokens queries_per_s cost_per_million_queries"

/* Keeps a few numbers of each point. */
struct sweep_answer;

struct sweep_answer *sweep_answer_new(void);
void sweep_answer_add(struct sweep_answer *answer, const struct result *point);

/* Add the words, if there are several points, and free it. The order of the points is of no
 * account. */
void sweep_answer_finish(struct sweep_answer *answer, struct text *words);

#endif
