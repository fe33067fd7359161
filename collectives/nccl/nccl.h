/* nccl.h - collectives as NVIDIA's library, and AMD's offshoot of it, run them on a GPU cluster. */
#ifndef PODSIM_COLLECTIVES_NCCL_NCCL_H
#define PODSIM_COLLECTIVES_NCCL_NCCL_H

#include "collectives/plan/algorithm.h"

bool runs_nccl(const struct machine *machine);

/* The algorithm asked for with its best protocol, or with "auto" the pair that NCCL's tuner expects
 * to be quickest. An algorithm that NCCL lacks is the generic one, with nccl_costs(). */
struct collective *plan_nccl(const struct plan_input *input, struct error *err);

/* Of a send and its receive. */
struct library_costs nccl_costs(const struct system *system);

/* Of any step with the protocol of that name. */
struct library_costs nccl_protocol_costs(const struct system *system, const char *name);

#endif
