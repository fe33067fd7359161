/* multiplies.h - dots, convolutions and the libraries' multiplies, as costs. */
#ifndef PODSIM_TRACES_HLO_MULTIPLIES_H
#define PODSIM_TRACES_HLO_MULTIPLIES_H

#include "traces/hlo/module.h"

/* Whether the instruction's arithmetic can be told from its shapes or its stated estimate. */
bool is_multiply(const struct instruction *instruction);

bool multiply_cost(struct costs *costs, const struct computation *computation,
                   const struct instruction *instruction, uint32_t *cost, struct error *err);

#endif
