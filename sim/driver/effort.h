/* effort.h - roughly what a run will take, for progress and for refusing one that is too big.
 * The same on every rank. */
#ifndef PODSIM_SIM_DRIVER_EFFORT_H
#define PODSIM_SIM_DRIVER_EFFORT_H

#include "sim/engine/engine.h"

/* Of the simulated chips of all ranks together. */
struct effort {
    double hops, ops, memory_bytes;
    double sharing_hops; /* as many more would take as long as finding fair rates in crowds does */
};

/* `class_size` is the number of chips that each simulated one stands for. */
struct effort effort_of(const struct fabric *fabric, const struct program *program,
                        const struct run_options *options, uint32_t class_size);

/* Fails when one rank's share is past a limit. */
bool effort_check(struct effort effort, const struct run_options *options, uint32_t ranks,
                  struct error *err);

/* Queues are several times as quick as fair rates, so they serve wherever they give the same. */
enum link_rule link_rule_for(const struct fabric *fabric, const struct program *program,
                             const struct run_options *options);

#endif
