/* compile.h - follow the calls of an HLO module from its entry, and make each computation a
 * routine.
 *
 * Instructions run in the order of the text. */
#ifndef PODSIM_TRACES_HLO_COMPILE_H
#define PODSIM_TRACES_HLO_COMPILE_H

#include "traces/hlo/replica_groups.h"
#include "traces/hlo/routine.h"

/* Fill the zeroed `routines`, by computation; the caller frees their stages, even after a failure.
 * Also count the trace's `operations` and what cannot be priced. */
bool module_compile(struct routine *routines, struct arena *arena, struct replica_groups *groups,
                    struct error *err);

#endif
