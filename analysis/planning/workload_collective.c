/* workload_collective.c - one collective as a study's workload: it has no layouts or estimates. */
#include "analysis/planning/workload.h"

static bool grow_message(struct scenario *scenario, double factor, struct error *err) {
    return multiply_option(scenario, "size", factor, err);
}

/* No collective gains from the data-centre network, so only the fewest slices are tried. */
static void list_shape(struct offer *offer, const struct machine *machine, struct trial site,
                       struct error *obstacle) {
    (void)machine, (void)obstacle;
    if (offer->trials.count == 0 || offer->trials.at[0].slices == site.slices)
        LIST_ADD(offer->trials, site);
}

static struct figures foresee_nothing(const struct offer *offer, double step_s, bool at_best) {
    (void)offer, (void)step_s, (void)at_best;
    return (struct figures){0};
}

static struct figures measure_collective(const struct result *result) {
    return (struct figures){{[MEASURE_TIME] = result_number(result, "time_s"),
                             [MEASURE_COST] = result_number(result, "cost"),
                             [MEASURE_ENERGY] = result_number(result, "energy_j")}};
}

const struct workload collective_workload = {
    .command = &command_table[COMMAND_COLLECTIVE],
    .rate_key = "busbw_Bps",
    .rate_is_per_chip = true,
    .size_options = "size",
    .grow = grow_message,
    .list = list_shape,
    .foresee = foresee_nothing,
    .measure = measure_collective,
};
