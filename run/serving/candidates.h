/* candidates.h - the deployments that a machine could have, ranked by formula, and the choice among
 * them.
 *
 * With a load, a candidate's *figure* is the mean time of a request, times a penalty if it misses
 * the targets or is overloaded. With none, or if the question asks for headroom, it is one over the
 * rate that it carries within the targets. */
#ifndef PODSIM_RUN_SERVING_CANDIDATES_H
#define PODSIM_RUN_SERVING_CANDIDATES_H

#include "run/serving/replica_curve.h"

/* More than one layout's latency differs from another's at the same load. */
#define MISSED_TARGET_PENALTY 20.0

struct serving_candidate {
    struct run_choice choice;
    double estimate; /* of its figure */
    double batch;    /* the most at which a decoding group keeps to --tpot */
};

typedef LIST_OF(struct serving_candidate) serving_candidate_list;

/* The curves that are known so far. They serve every size of one system, for one question. */
typedef LIST_OF(struct replica_curve) curve_list;

static inline bool question_seeks_rate(const struct question *question) {
    const struct serving_question *asked = &question->serving;
    return !serving_has_load(asked) || (asked->seeks_headroom && asked->concurrency == 0);
}

/* Add to the empty `list`, by rising estimate, the layouts of `machine` that agree with what the
 * question gives. `infer` is set up. The caller frees both lists. */
void serving_candidates(const struct inference *infer, const struct machine *machine,
                        curve_list *known, serving_candidate_list *list);

/* choice.c: where no degree is given, put the best deployment in place of the server that `infer`
 * was set up with. Fills in the choice and the tally of `metrics`. */
bool inference_choose(struct inference *infer, struct metrics *metrics, struct error *err);

#endif
