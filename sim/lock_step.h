/* lock_step.h - how long a transfer that is done waits for others that nearly are.
 *
 * Pure fluids make lock-step unstable: of k equal messages on a link, one that begins a moment
 * early ends k - 1 moments early, and some rounds later a picosecond has become a different answer.
 * So those that would end at nearly the same time end together. */
#ifndef PODSIM_SIM_LOCK_STEP_H
#define PODSIM_SIM_LOCK_STEP_H

#include "base/integers.h"

enum {
    /* It waits within both these shares, as divisors. */
    NEARLY_OF_TIME = 128,
    NEARLY_OF_LOSS = 4, /* of the time that it was held back, if it crosses several links */
};

static inline int64_t lock_step_patience_ps(int64_t lasted_ps, double alone_ps) {
    double lost_ps = (double)lasted_ps - alone_ps;
    return lost_ps > 0 ? min_i64(lasted_ps / NEARLY_OF_TIME, (int64_t)lost_ps / NEARLY_OF_LOSS) : 0;
}

#endif
