/* trunk_tally.h - how long messages that are sent together keep the busiest link between switches.
 *
 * A dimension's rate holds for traffic that is spread over all its links. On a dragonfly, what one
 * group sends to the next has only the few cables between those two, so its routes are followed. */
#ifndef PODSIM_COLLECTIVES_PLAN_TRUNK_TALLY_H
#define PODSIM_COLLECTIVES_PLAN_TRUNK_TALLY_H

#include "base/numbering.h"
#include "topology/machine.h"

struct trunk_tally {
    const struct machine *machine;
    struct numbering links;
    LIST_OF(double) busy_s; /* by the link's number */
};

/* The first so many chips send all that a ring puts on the links of one group. 0 if the machine is
 * no dragonfly of several groups, and its dimensions say enough. */
uint32_t trunk_tally_senders(const struct machine *machine);

/* On the healthy machine. */
void trunk_tally_send(struct trunk_tally *tally, uint32_t src, uint32_t dst, uint32_t lane,
                      double bytes);

/* Frees the tally, and returns the time of its busiest link. */
double trunk_tally_end(struct trunk_tally *tally);

#endif
