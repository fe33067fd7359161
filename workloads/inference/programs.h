/* programs.h - serving as programs for the engine. Every replica does the same at the same time,
 * so replicas that share links slow each other. Both give a finished program, or NULL. */
#ifndef PODSIM_WORKLOADS_INFERENCE_PROGRAMS_H
#define PODSIM_WORKLOADS_INFERENCE_PROGRAMS_H

#include "sim/program.h"
#include "workloads/inference/batch.h"

/* One batch through all stages. */
struct program *serving_step_program(const struct deployment *deployment,
                                     const struct serving_step *step, struct error *err);

/* One transfer of `tokens`, on all stages at once. */
struct program *serving_transfer_program(const struct deployment *deployment,
                                         const struct operator_transfer *transfer, uint64_t tokens,
                                         struct error *err);

#endif
