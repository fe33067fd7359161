/* link_tally.h - how long messages that are sent together keep the busiest link between switches.
 *
 * A dimension's rate holds for traffic that is spread over all its links. On a dragonfly, what one
 * group sends to the next has only the few cables between those two, so its routes are followed. */
#ifndef PODSIM_COLLECTIVES_PLAN_LINK_TALLY_H
#define PODSIM_COLLECTIVES_PLAN_LINK_TALLY_H

#include "base/numbering.h"
#include "topology/machine.h"

struct link_tally {
    const struct machine *machine;
    struct numbering links;
    LIST_OF(double) busy_s; /* by the link's number */
};

/* The first so many chips send all that a ring puts on the links of one group. 0 if the machine is
 * no dragonfly of several groups, and its dimensions say enough. */
uint32_t link_tally_senders(const struct machine *machine);

/* On the healthy machine. */
void link_tally_send(struct link_tally *tally, uint32_t src, uint32_t dst, uint32_t lane,
                     double bytes);

/* Frees the tally, and returns the time of its busiest link. */
double link_tally_end(struct link_tally *tally);

#endif
