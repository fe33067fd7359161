/* reference_engine.h - a slow, plain simulator that the real engine must match: to the picosecond
 * where chunks queue, and closely where links are shared. It has one list of events in time order,
 * finds all rates afresh at every change, and has no windows, ticks, ranks or folding. */
#ifndef PODSIM_TESTS_UNIT_SUPPORT_REFERENCE_ENGINE_H
#define PODSIM_TESTS_UNIT_SUPPORT_REFERENCE_ENGINE_H

#include "sim/program.h"

enum reference_rule {
    REFERENCE_QUEUES,
    REFERENCE_FAIR_TO_CONNECTIONS, /* the engine's model */
    REFERENCE_FAIR_TO_MESSAGES,    /* the textbook's: every message is a flow of its own */
};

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
                                           const struct program *program, enum reference_rule rule,
                                           struct arena *arena);

#endif
