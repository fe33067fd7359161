/* cost.h - compute described by its shape, so that any chip can price it.
 *
 * Costs are numbered, and one refers only to earlier ones. A loop's body is thus stored and priced
 * once, however often it runs. */
#ifndef PODSIM_TRACES_COST_H
#define PODSIM_TRACES_COST_H

#include "hardware/kernels/matmul.h"

#define NO_COST UINT32_MAX /* accepted wherever a cost is: no work */

/* A zeroed struct is empty. */
struct costs {
    struct cost *at;
    size_t count, capacity;
};

/* Each adds a cost and returns its number. */
uint32_t cost_of_matmul(struct costs *costs, struct matmul matmul);
uint32_t cost_of_roofline(struct costs *costs, enum dtype dtype, double flops, double hbm_bytes);

/* `first`, and after it `times` runs of `then`. */
uint32_t cost_of_sequence(struct costs *costs, uint32_t first, uint32_t then, double times);

/* The arithmetic of `inner` in one kernel that moves only `hbm_bytes`. */
uint32_t cost_of_fusion(struct costs *costs, uint32_t inner, double hbm_bytes);

double cost_flops(const struct costs *costs, uint32_t cost);

/* Every cost on `chip`, by number. The caller frees the array. */
struct kernel *costs_price(const struct costs *costs, const struct chip *chip);

void costs_free(struct costs *costs);

#endif
