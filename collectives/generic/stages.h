/* stages.h - a collective across data centres, as a row of smaller ones. An all-reduce is a
 * reduce-scatter inside each site, an all-reduce between each member and its counterparts in the
 * others, and an all-gather inside. So a byte crosses the long link only in its summed form.
 * A broadcast fills the root's site, whose members each pass their share on for the others to
 * gather.
 *
 * With k sites, a latency h and a rate W for each site's link, that adds to the time inside
 *
 *   reduce-scatter, all-gather   h + S (k - 1) / kW
 *   all-reduce                   twice that, but with one h between two sites */
#ifndef PODSIM_COLLECTIVES_GENERIC_STAGES_H
#define PODSIM_COLLECTIVES_GENERIC_STAGES_H

#include "collectives/plan/algorithm.h"

/* A group as the members in one site, and one member's counterparts in the others. */
struct site_groups {
    struct group inside, across;
};

/* False unless the request reduces, gathers or broadcasts, over like members of several sites. */
bool split_by_sites(const struct plan_input *input, struct site_groups *groups);

/* The library's own plans inside a site; NULL where the operation has no such half. */
struct site_halves {
    const struct collective *before, *after;
};

struct collective *plan_across_sites(const struct plan_input *input,
                                     const struct site_groups *groups, struct site_halves halves);

#endif
