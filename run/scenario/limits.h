/* limits.h - the largest values of the options that describe requests. */
#ifndef PODSIM_RUN_SCENARIO_LIMITS_H
#define PODSIM_RUN_SCENARIO_LIMITS_H

enum {
    MAX_REQUESTS = 50 * 1000 * 1000,
    MAX_CONCURRENCY = 4 * 1000 * 1000,
    MAX_REQUEST_TOKENS = 1 << 30,
    MAX_BURSTINESS = 30
};

#endif
