/* reference_engine.h - a slow, plain simulator of the same model, which the real engine must match
 * to the picosecond. It has one list of events in time order, and no windows, ranks or folding. */
#ifndef PODSIM_TESTS_UNIT_SUPPORT_REFERENCE_ENGINE_H
#define PODSIM_TESTS_UNIT_SUPPORT_REFERENCE_ENGINE_H

#include "sim/program.h"

struct reference_link {
    int64_t free_ps, busy_ps, wait_ps;
    uint64_t bytes;
};

struct reference_result {
    int64_t *finish_ps;            /* by chip */
    struct reference_link **links; /* by node, then port */
};

/* The result lives in `arena`. */
struct reference_result reference_simulate(const struct fabric *fabric,
                                           const struct program *program, struct arena *arena);

#endif
