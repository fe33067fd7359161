/* memory_traffic.h - the bytes that HLO instructions move through HBM, and to and from the host. */
#ifndef PODSIM_TRACES_HLO_MEMORY_TRAFFIC_H
#define PODSIM_TRACES_HLO_MEMORY_TRAFFIC_H

#include "traces/hlo/module.h"

/* How much of its parameters and its result a fused computation touches. A loop reads one layer
 * of its stacked weights and updates one in place, so this can be far less than their size. */
struct fusion_footprint {
    double *parameter_bytes; /* by number */
    uint32_t parameter_count;
    double result_bytes;
};

bool moves_nothing(const struct instruction *instruction);
bool updates_in_place(const struct instruction *instruction);

/* `callees` has, by instruction, the footprint of a fusion's computation and NULL for the rest. */
struct fusion_footprint touched_by(struct arena *arena, const struct computation *computation,
                                   const struct fusion_footprint *const *callees);

/* The traffic of each instruction as a kernel of its own, into `bytes`. */
void traffic_as_written(const struct computation *computation,
                        const struct fusion_footprint *const *callees, double *bytes);

/* The same for a program that is yet to be optimised: values pass from one elementwise instruction
 * to the next without touching memory, as they will once the compiler has fused them. */
void traffic_once_fused(const struct computation *computation,
                        const struct fusion_footprint *const *callees, double *bytes);

struct host_traffic {
    double in_bytes, out_bytes;
};

/* What crosses PCIe: operands and results in the host's memory space, what a program that is yet to
 * be optimised marks for offloading, and sends and feeds. `callee` is a fusion's, or NULL. */
struct host_traffic host_traffic_of(const struct computation *computation,
                                    const struct instruction *instruction,
                                    const struct fusion_footprint *callee);

#endif
