/* symmetry.h - the translations of chip ids that leave a program as it is. */
#ifndef PODSIM_SIM_SYMMETRY_H
#define PODSIM_SIM_SYMMETRY_H

#include "sim/fabric.h"

enum {
    MAX_SYMMETRY_COORDINATES = 32
};

/* A zeroed struct allows every translation. */
struct symmetry {
    bool broken; /* allows none */
    uint32_t count;
    struct symmetry_rule {
        struct coordinate coordinate;
        bool pinned;
    } rules[MAX_SYMMETRY_COORDINATES];
};

/* Peers are found by shifting this coordinate, and nothing depends on its value (as on a ring). */
void symmetry_cycle(struct symmetry *symmetry, struct coordinate coordinate);

/* Behaviour depends on the value of this coordinate (as in a tree, or along a pipeline). */
void symmetry_pin(struct symmetry *symmetry, struct coordinate coordinate);

/* Keep only what `other` allows too. */
void symmetry_meet(struct symmetry *symmetry, const struct symmetry *other);

/* The coordinates whose shifting changes neither the healthy fabric nor the program. */
struct coordinates symmetry_folded_coordinates(const struct symmetry *symmetry,
                                               const struct fabric *fabric);

#endif
