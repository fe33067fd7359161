/* summary.h - what a finished run keeps: the engine's state, and totals that all ranks share. */
#ifndef PODSIM_SIM_DRIVER_SUMMARY_H
#define PODSIM_SIM_DRIVER_SUMMARY_H

#include "sim/engine/engine.h"

struct busiest_links {
    uint32_t count;
    struct link_stats links[BUSIEST_LINKS];
};

struct run {
    struct run_options options;
    struct engine engine;
    struct run_totals totals;
    struct busiest_links busiest;
};

/* Collective. Fill the totals and the busiest links, and add up the labels. */
void summarize_run(struct run *run);

struct link_stats link_stats_of(const struct run *run, const struct link *link,
                                struct link_name name);

#endif
