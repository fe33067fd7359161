/* step_times.h - the time of any step on any stage of any replica, without simulating it whole.
 *
 * A step's operators do not overlap, so their times add up. Computing is priced by the chip model
 * at the step's own size, on the stage's slowest chip. Each kind of transfer runs on the engine at
 * 1, 2, 3, 4, 6, 8, 12, ... tokens as these come to be needed, and is linear in between. */
#ifndef PODSIM_RUN_SERVING_STEP_TIMES_H
#define PODSIM_RUN_SERVING_STEP_TIMES_H

#include "run/session/session.h"
#include "workloads/inference/batch.h"

struct stage_time {
    double compute_s, transfer_s;
};

struct step_times;

/* All three must outlive it. Transfers are simulated on this rank alone. */
struct step_times *step_times_new(const struct deployment *deployment,
                                  const struct session *session, const struct scenario *scenario);
void step_times_free(struct step_times *times); /* NULL is fine */

/* Fill in one time for each stage. Fails only if the engine does. */
bool step_times_of(struct step_times *times, uint32_t replica, const struct serving_step *step,
                   struct stage_time *stages, struct error *err);

/* The hops simulated so far. */
uint64_t step_times_hops(const struct step_times *times);

#endif
