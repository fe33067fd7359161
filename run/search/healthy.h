/* healthy.h - layouts are chosen for the machine as it was built, since nobody knows its faults
 * beforehand. So a fault never changes the layout. */
#ifndef PODSIM_RUN_SEARCH_HEALTHY_H
#define PODSIM_RUN_SEARCH_HEALTHY_H

#include "run/scenario/question.h"

/* The question's `machine` without faults or jitter: itself, or one that lives in `arena`. It is
 * also itself if its file was a pipe, which cannot be read again. */
const struct machine *healthy_machine(struct arena *arena, const struct question *question,
                                      const struct machine *machine);

#endif
