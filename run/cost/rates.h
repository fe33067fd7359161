/* rates.h - what one chip of a system costs and draws, with its share of all around it. */
#ifndef PODSIM_RUN_COST_RATES_H
#define PODSIM_RUN_COST_RATES_H

#include "hardware/system.h"
#include "run/scenario/scenario.h"

#define JOULES_PER_KWH 3.6e6
#define PRICED_TOKENS 1e6 /* tokens and queries are priced by the million */

/* A chip costs `per_s` whatever it does, and an owner also pays `per_j`. */
struct tariff {
    enum pricing pricing;
    const char *name; /* "on-demand" */
    const char *key;  /* of the system, that gives the price */
    double per_s, per_j;
};

/* By --pricing, or else the system's own. Without a price on demand `per_s` is NAN, and so is every
 * cost; the lack of any other is an error. */
bool tariff_of(const struct system *system, const struct scenario *scenario, struct tariff *tariff,
               struct error *err);

static inline double tariff_cost(const struct tariff *tariff, double chip_s, double energy_j) {
    return tariff->per_s * chip_s + tariff->per_j * energy_j;
}

/* At the building's meter, for a chip that computes and a network that is full for these shares
 * of the time. */
double chip_power_w(const struct system *system, double computing, double sending);

static inline double chip_peak_power_w(const struct system *system) {
    return chip_power_w(system, 1, 1);
}

#endif
