/* placer.h - a placement while it is made. For placement.c and placement_text.c only.
 *
 * Each dimension is handed out from its innermost factor up. */
#ifndef PODSIM_WORKLOADS_PLACEMENT_PLACER_H
#define PODSIM_WORKLOADS_PLACEMENT_PLACER_H

#include "workloads/placement/placement.h"

struct placer {
    const struct machine *machine;
    uint32_t taken[MAX_DIMENSIONS];         /* the inner factor of each dimension that is in use */
    struct mesh_axis *order[MAX_MESH_AXES]; /* innermost first */
    uint32_t count;
};

struct placer placer_begin(const struct machine *machine);

/* The factor of a dimension that is still free, and the digit that `factor` of it would be. */
uint32_t placer_room(const struct placer *placer, uint32_t dimension);
struct digit placer_next_digit(const struct placer *placer, uint32_t dimension, uint32_t factor);

/* Give that digit to `axis`. `factor` divides the room. */
void placer_take(struct placer *placer, struct mesh_axis *axis, uint32_t dimension,
                 uint32_t factor);

bool placer_is_ordered(const struct placer *placer, const struct mesh_axis *axis);

/* Order the axes that `override` lists, and give them the dimensions that it names. */
bool placer_read_override(struct placer *placer, struct mesh_axis *axes, uint32_t count,
                          const char *override, struct error *err);

#endif
