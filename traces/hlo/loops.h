/* loops.h - how often an HLO while loop runs. */
#ifndef PODSIM_TRACES_HLO_LOOPS_H
#define PODSIM_TRACES_HLO_LOOPS_H

#include "traces/hlo/module.h"

struct loop {
    const struct instruction *instruction;
    const struct computation *caller, *condition, *body;
};

/* From the compiler's known_trip_count, or else from a condition that compares a counter with a
 * constant. False where the count turns on data. */
bool loop_trip_count(const struct module *module, const struct loop *loop, double *trips);

#endif
