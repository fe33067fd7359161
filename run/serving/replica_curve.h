/* replica_curve.h - what one replica carries and how long its requests take, by formula.
 *
 * With a steady batch, a step decodes that batch, and starts as many prompts as it ends requests.
 * Replicas are independent, so a deployment carries the sum of theirs. It only ranks candidates. */
#ifndef PODSIM_RUN_SERVING_REPLICA_CURVE_H
#define PODSIM_RUN_SERVING_REPLICA_CURVE_H

#include "run/serving/infer.h"

enum replica_duty {
    DUTY_BOTH,
    DUTY_DECODE, /* its prompts are another pool's */
    DUTIES
};

enum {
    MAX_CURVE_POINTS = 12
};

struct replica_curve {
    struct serving_layout layout;
    uint32_t chips;
    bool fits; /* the longest request; if not, all that follows is 0 */

    double output_tokens; /* of the mean request */
    double lanes;         /* batches in progress at once: groups times stages */
    double prompt_s;      /* of a lone request */
    double prefill_per_s; /* within the targets, with nothing else to do */
    double carried_per_s[DUTIES], carried_batch[DUTIES]; /* within the targets */

    uint32_t points; /* by rising batch, up to the most that it holds */
    double batch[MAX_CURVE_POINTS], token_s[DUTIES][MAX_CURVE_POINTS];
};

/* For the requests and the targets of `infer`, on `machine`, which has at least that many chips. */
struct replica_curve replica_curve_of(const struct inference *infer, const struct machine *machine,
                                      struct serving_layout layout);

/* The mean time of a request, with that many arriving a second or in progress. Past the replica's
 * capacity, the first is as if it were full. */
double replica_latency_at_rate_s(const struct replica_curve *curve, enum replica_duty duty,
                                 double rate_per_s);
double replica_latency_with_s(const struct replica_curve *curve, enum replica_duty duty,
                              double requests);

#endif
