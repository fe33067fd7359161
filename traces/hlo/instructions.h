/* instructions.h - which HLO instructions communicate, which are free, and which have no price. */
#ifndef PODSIM_TRACES_HLO_INSTRUCTIONS_H
#define PODSIM_TRACES_HLO_INSTRUCTIONS_H

#include "traces/hlo/replica_groups.h"

/* Whether it is, or starts, a collective, a permute or a send between devices. */
bool starts_transfer(const struct instruction *instruction);

/* The operation of an instruction that does. */
bool transfer_op(struct replica_groups *groups, const struct computation *computation,
                 const struct instruction *instruction, struct trace_op *op, struct error *err);

/* A custom call that runs nothing. */
bool is_compiler_note(const struct instruction *instruction);

/* For one that is not priced by its shapes: what to call its arithmetic if that is unknown, or else
 * NULL. */
const char *unpriced_kind(const struct instruction *instruction);

#endif
