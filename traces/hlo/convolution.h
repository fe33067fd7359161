/* convolution.h - an HLO convolution as a multiply of every output position by the taps that it
 * uses on average. */
#ifndef PODSIM_TRACES_HLO_CONVOLUTION_H
#define PODSIM_TRACES_HLO_CONVOLUTION_H

#include "traces/hlo/module.h"

/* `first` and `second` are the shapes of its operands. */
bool convolution_cost(struct costs *costs, const struct instruction *instruction,
                      const struct hlo_shape *first, const struct hlo_shape *second,
                      enum dtype dtype, uint32_t *cost, struct error *err);

#endif
