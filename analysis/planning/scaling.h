/* scaling.h - what runs of one workload on several systems and sizes say when set side by side. */
#ifndef PODSIM_ANALYSIS_PLANNING_SCALING_H
#define PODSIM_ANALYSIS_PLANNING_SCALING_H

#include "analysis/planning/search.h"

/* Two figures in a ratio below this are level. */
#define LEAST_LEAD 1.001

/* `attempts` come system by system, by rising chips. Each result gets:
 *
 *   scaling_efficiency    its rate a chip, over that of the same system's smallest run
 *   relative_time, relative_cost, relative_energy    over the least of any system at its size
 *   break_even_chip_hour  the price at which it costs as much as `break_even_with`, the cheapest
 *                         other system at its size
 *
 * Returns where one system overtakes another: [{measure, system, other, from_chips, to_chips}]. */
json_t *scaling_assess(const struct workload *workload, const struct attempt *const *attempts,
                       size_t count);

#endif
