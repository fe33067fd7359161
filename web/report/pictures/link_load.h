/* link_load.h - the mean utilisation of each tier's links over time, from a run's samples. */
#ifndef PODSIM_WEB_REPORT_PICTURES_LINK_LOAD_H
#define PODSIM_WEB_REPORT_PICTURES_LINK_LOAD_H

#include "analysis/explain/evidence.h"

/* Set "load" in `detail`, if the run was sampled: {interval_s, tiers: [{kind, tier, utilization}]}.
 * An interval is a whole number of samples, so that there are a few hundred at most. */
bool add_link_load(const struct evidence *evidence, json_t *detail, struct error *err);

#endif
