#include "tests/unit/support/max_min.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define FULL (1 - 1e-9)

/* Raise the first `count` until a link is full, and move those that it stops to their end. */
static size_t raise_rates(struct plain_fluid **rising, size_t count, double *used, double *growth) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < rising[i]->link_count; k++)
            growth[rising[i]->links[k]] += rising[i]->ps_per_byte[k];
    double step = INFINITY;
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < rising[i]->link_count; k++)
            step = fmin(step, (1 - used[rising[i]->links[k]]) / growth[rising[i]->links[k]]);
    for (size_t i = count; i-- > 0;) {
        struct plain_fluid *fluid = rising[i];
        bool stops = false;
        fluid->bytes_per_ps += step;
        for (size_t k = 0; k < fluid->link_count; k++) {
            used[fluid->links[k]] += step * growth[fluid->links[k]];
            growth[fluid->links[k]] = 0;
            stops |= used[fluid->links[k]] >= FULL;
        }
        if (stops) {
            rising[i] = rising[--count];
            rising[count] = fluid;
        }
    }
    return count;
}

void share_max_min(struct plain_fluid **fluids, size_t count, size_t link_count) {
    double *used = allocate(2 * link_count, sizeof *used);
    for (size_t i = 0; i < count; i++)
        fluids[i]->bytes_per_ps = 0;
    while (count)
        count = raise_rates(fluids, count, used, used + link_count);
    free(used);
}
