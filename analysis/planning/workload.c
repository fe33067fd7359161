#include "analysis/planning/workload.h"

#include <math.h>

struct figures offer_figures(const struct offer *offer, double time_s, double busy) {
    const struct contender *contender = offer->contender;
    double chip_s = offer->chips * time_s;
    double energy_j = chip_s * chip_power_w(contender->system, busy, 0);
    return (struct figures){{
        [MEASURE_COST] = tariff_cost(&contender->tariff, chip_s, energy_j),
        [MEASURE_ENERGY] = energy_j,
        [MEASURE_POWER] = offer->chips * chip_peak_power_w(contender->system),
    }};
}

bool multiply_option(struct scenario *scenario, const char *name, double factor,
                     struct error *err) {
    double value = scenario_number(scenario, name) * factor;
    bool whole = scenario_option(scenario, name, err)->unit != UNIT_NUMBER;
    return scenario_set_number(scenario, name, whole ? round(value) : value, err);
}
