/* tier_maps.h - the load on a switched network: for each tier, a cell for each device at the lower
 * end of its links, or for each block of them in a large system. */
#ifndef PODSIM_WEB_REPORT_PICTURES_TIER_MAPS_H
#define PODSIM_WEB_REPORT_PICTURES_TIER_MAPS_H

#include "analysis/explain/evidence.h"

/* Set "tier_maps" in `detail`: {kind, tier, device, devices, block, utilization, wait_s} each,
 * from the chips outwards. */
bool add_tier_maps(const struct evidence *evidence, json_t *detail, struct error *err);

#endif
