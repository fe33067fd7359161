/* step_times.h - the time of any step on any stage of any replica, without simulating it whole.
 *
 * A layer's kernels and transfers add up, but for what a halved step overlaps. Computing is priced
 * by the chip model, on the stage's slowest chip, at every count of tokens up to 64 and at 32 in
 * each doubling after that. Each kind of transfer runs on the engine at 1, 2, 3, 4, 6, 8, 12, ...
 * tokens; on a large machine at two or four counts only, and the rest follow from those by formula.
 * All are worked out as they come to be needed, kept, and linear in between. */
#ifndef PODSIM_RUN_SERVING_STEP_TIMES_H
#define PODSIM_RUN_SERVING_STEP_TIMES_H

#include "run/session/session.h"
#include "sim/run.h"
#include "workloads/inference/batch.h"

struct stage_time {
    double compute_s, transfer_s; /* the second is what nothing hides */
};

struct step_times;

/* What is pointed to must outlive it. Transfers are simulated on this rank alone. */
struct step_times *step_times_new(const struct deployment *deployment,
                                  const struct session *session, const struct scenario *scenario,
                                  enum fidelity fidelity);

/* Likewise, but transfers are priced by formula, and the same on every replica. */
struct step_times *step_times_by_formula(const struct deployment *deployment);

/* For a search on a machine without faults. A ragged pool's first few replicas are simulated, and
 * their times repeated for the rest; and wide stages are timed as on a large machine. Call it
 * before any time is asked for. */
void step_times_make_rough(struct step_times *times);

void step_times_free(struct step_times *times); /* NULL is fine */

/* Fill in one time for each stage. An engine that can halve the step does if that is quicker, and
 * `*halved` says so. Fails only if the engine does. */
bool step_times_of(struct step_times *times, uint32_t replica, const struct serving_step *step,
                   struct stage_time *stages, bool *halved, struct error *err);

/* The hops simulated so far. */
uint64_t step_times_hops(const struct step_times *times);

#endif
