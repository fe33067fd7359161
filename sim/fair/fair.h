/* fair.h - carries messages over links that they share max-min fairly. It runs on the same queue,
 * links and schedules as queued chunks do, and only takes over the carrying of messages.
 *
 *   connections.c   puts messages on connections, and delivers and counts them
 *   rates.c         says when rates are due, and filling.c finds them
 *   ends.c          knows which message ends next */
#ifndef PODSIM_SIM_FAIR_FAIR_H
#define PODSIM_SIM_FAIR_FAIR_H

#include "sim/engine/transfer.h"

/* Collective. Set engine->fair. The block and the queue must be there. */
void fair_prepare(struct engine *engine);
void fair_free(struct fair_network *network); /* NULL is fine */

#endif
