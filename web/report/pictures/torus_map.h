/* torus_map.h - the load on a torus or mesh, as a grid of cells with three cables each: those to
 * the next cell along x, y and z. A cell is one chip, or a block of them in a larger system. */
#ifndef PODSIM_WEB_REPORT_PICTURES_TORUS_MAP_H
#define PODSIM_WEB_REPORT_PICTURES_TORUS_MAP_H

#include "analysis/explain/evidence.h"

/* Set "torus" in `detail`, if the run has one: {axes, utilization, wait_s}. */
bool add_torus_map(const struct evidence *evidence, json_t *detail, struct error *err);

#endif
