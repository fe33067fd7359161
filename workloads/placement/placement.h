/* placement.h - which chips form the groups of each parallel axis.
 *
 * A mesh axis (tensor, data, pipeline, ...) becomes coordinates of the chip id, so its groups fold.
 *
 * On a torus, slices go to the lightest axes. Then each axis, heaviest first, takes as many whole
 * torus axes as it can, as JAX's create_device_mesh does, and splits the fewest-used ones evenly
 * for the rest. On any other machine the axes nest, heaviest innermost, so that it stays in a node.
 *
 * The user's *override* lists axes innermost first, each with or without its dimensions, and a
 * dimension with or without the factor taken from it: "tp=x:2+y:2,fsdp=z" or "pp,tp". Axes without
 * dimensions are placed on what is left, those listed first. */
#ifndef PODSIM_WORKLOADS_PLACEMENT_PLACEMENT_H
#define PODSIM_WORKLOADS_PLACEMENT_PLACEMENT_H

#include "base/text.h"
#include "topology/machine.h"

enum {
    MAX_MESH_AXES = 8
};

struct mesh_axis {
    const char *name;
    uint32_t size;
    struct coordinates coordinates; /* filled by placement_assign(), by rising stride */
    bool spans_slices;              /* takes slices before any axis that is not so marked */
};

/* `axes` come heaviest traffic first, and their sizes multiply to the machine's chips. Only an
 * `override` (which may be NULL) can make it fail. */
bool placement_assign(const struct machine *machine, struct mesh_axis *axes, uint32_t count,
                      const char *override, struct error *err);

/* Add the placement to `text` as an override that repeats it; nothing for a single chip. */
void placement_describe(const struct machine *machine, const struct mesh_axis *axes, uint32_t count,
                        struct text *text);

bool machine_is_torus(const struct machine *machine);

/* Split a group into its innermost `inner_size` members, which must divide it, and the rest. */
void placement_split(const struct coordinates *group, uint32_t inner_size,
                     struct coordinates *inner, struct coordinates *outer);

/* The group that spans both, by rising stride. */
struct coordinates placement_join(const struct coordinates *a, const struct coordinates *b);

#endif
