/* workload_collective.c - one collective as a study's workload: it has no layouts or estimates. */
#include "analysis/planning/search_space.h"

/* No collective gains from the data-centre network, so only the fewest slices are tried. */
static void list_shape(struct offer *offer, const struct machine *machine, struct trial site,
                       struct error *obstacle) {
    (void)machine, (void)obstacle;
    if (offer->trials.count == 0 || offer->trials.at[0].slices == site.slices)
        LIST_ADD(offer->trials, site);
}

static struct figures estimate_nothing(const struct offer *offer, double step_s, bool at_best) {
    (void)offer, (void)step_s, (void)at_best;
    return (struct figures){0};
}

static struct figures measure_collective(const struct metrics *metrics) {
    return (struct figures){{[MEASURE_TIME] = metrics->time_s,
                             [MEASURE_COST] = metrics->cost_per_s * metrics->time_s,
                             [MEASURE_ENERGY] = metrics->power_w * metrics->time_s}};
}

const struct workload collective_workload = {
    .command = COMMAND_COLLECTIVE,
    .size_options = "size",
    .list = list_shape,
    .estimate = estimate_nothing,
    .measure = measure_collective,
};
