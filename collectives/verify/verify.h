/* verify.h - prove that a schedule computes its collective.
 *
 * The proof follows the data through the very rounds and messages that the engine times, and
 * checks that every chip ends with every contribution exactly once, that each round awaits just
 * what is sent to it, that messages are large enough for their payload, and that no lane uses data
 * which another may not yet have brought. */
#ifndef PODSIM_COLLECTIVES_VERIFY_VERIFY_H
#define PODSIM_COLLECTIVES_VERIFY_VERIFY_H

#include "collectives/plan/plan.h"

/* Checks every group of a machine of `chips`. A broken schedule fails as ERROR_RUN, naming the
 * first fault; a group that is too large as ERROR_INPUT. */
bool collective_verify(const struct collective *collective, uint32_t chips, struct error *err);

#endif
