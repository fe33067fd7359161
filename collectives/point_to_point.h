/* point_to_point.h - schedules for sends and receives. A send and its receive share a tag and the
 * same `bytes`; a send ends when its data has left the chip, whether or not the receive has begun.
 * Equal arguments give the same schedule, which lives in the planner's arena. */
#ifndef PODSIM_COLLECTIVES_POINT_TO_POINT_H
#define PODSIM_COLLECTIVES_POINT_TO_POINT_H

#include "collectives/collective.h"

/* From chip `src` to another chip `dst`. Each of the two does its own side; other chips nothing. */
const struct schedule *transfer_between(struct planner *planner, uint32_t src, uint32_t dst,
                                        uint64_t bytes);

/* To the member `steps` ranks on (or back, if negative), counting round, and from the member as
 * far the other way: along a pipeline, or round a ring of attention blocks. This folds. */
const struct schedule *transfer_along(struct planner *planner, const struct group *group,
                                      int32_t steps, enum transfer_side side, uint64_t bytes);

/* Chip i sends to `targets[i]`, or nothing if that is NO_NODE or i. No two have one target. The
 * table has an entry for every chip, and is copied. It folds where it is a translation. */
const struct schedule *transfer_permute(struct planner *planner, const uint32_t *targets,
                                        uint64_t bytes);

#endif
