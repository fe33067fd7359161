/* programs.h - serving steps and their transfers, written for the engine.
 *
 * Kernels and transfers run one after another, unless a step is *halved*: then, in the layers with
 * experts, one half of the batch computes while the tokens of the other travel. Every replica does
 * the same at the same time, so replicas that share links slow each other. */
#ifndef PODSIM_WORKLOADS_INFERENCE_PROGRAMS_H
#define PODSIM_WORKLOADS_INFERENCE_PROGRAMS_H

#include "sim/program.h"
#include "workloads/inference/batch.h"

/* Whether there is a forward transfer that leaves the chip. */
bool serving_sends(const struct deployment *deployment, const struct operator_transfer *transfer);

/* From a stage to the next. */
struct operator_transfer serving_handover(const struct deployment *deployment);

/* Whether a layer of that type sends tokens to experts. */
bool serving_dispatches(const struct deployment *deployment, uint32_t type);

/* Add one batch through all stages to a program in which the deployment's chips do nothing yet. If
 * there is an `end_label`, it is that of an empty operation with which each of them ends. */
bool serving_add_step(struct program *program, const struct deployment *deployment,
                      const struct serving_step *step, bool halved, uint32_t end_label,
                      struct error *err);

/* Add the moves of `count` KV caches of `tokens`, beside the steps that the two pools have been
 * given. The groups of each take turns, and once all have had one, their caches go together. */
void serving_add_cache_moves(struct program *program, const struct deployment *from,
                             const struct deployment *to, uint32_t count, uint64_t tokens);

/* Whether replicas of that size, in a row, may each lie differently among the links, so that none
 * fold. */
bool serving_is_ragged(const struct machine *machine, uint32_t replica_chips);

/* A finished program, or NULL: one transfer of `tokens` on all stages at once. */
struct program *serving_transfer_program(const struct deployment *deployment,
                                         const struct operator_transfer *transfer, uint64_t tokens,
                                         struct error *err);

/* About how long that takes on the first stage, if nothing else moves. Infinite if it is too big.
 */
double serving_transfer_estimate_s(const struct deployment *deployment,
                                   const struct operator_transfer *transfer, uint64_t tokens);

#endif
