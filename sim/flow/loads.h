/* loads.h - gathers the tallies of a coflow's phases into stages, and into the links' totals. */
#ifndef PODSIM_SIM_FLOW_LOADS_H
#define PODSIM_SIM_FLOW_LOADS_H

#include "sim/flow/routes.h"

struct coflow_loader {
    struct route_walker walker;
    struct coflow_stage stage;          /* the one in hand */
    LIST_OF(double) busy_ps;            /* beside its loads */
    uint8_t stage_of_phase[MAX_PHASES]; /* as the pattern's first coflow has them */
    uint32_t rounds;                    /* the most of any lane in the pattern */
    double progress_of_sender;
};

struct coflow_loader loader_new(struct coflows *coflows);
void loader_free(struct coflow_loader *loader);

/* Move the walker's tallies into the stage in hand, and return the time of the busiest link. */
double loader_end_phase(struct coflow_loader *loader);

/* List the stage in hand, count it `uses` times in the links' totals, and begin another. */
void loader_end_stage(struct coflow_loader *loader, const struct coflow *coflow, uint32_t uses);

#endif
