/* ring_search.h - rings over the direct links of a node, such as the DGX-1's cube mesh. */
#ifndef PODSIM_COLLECTIVES_NCCL_RING_SEARCH_H
#define PODSIM_COLLECTIVES_NCCL_RING_SEARCH_H

#include "hardware/system.h"

enum {
    MAX_SEARCHED_MEMBERS = 16
};

/* Find as many rings through `chips`, three or more places in a node, as its links can carry side
 * by side, and return how many. Each is `count` indices into `chips`, written to `orders`, which
 * has room for MAX_LANES rings. The first keeps to the widest links. Like NCCL's own search, this
 * one stops with the best so far after a fixed number of steps. */
uint32_t ring_search(const struct system *system, const uint32_t *chips, uint32_t count,
                     uint16_t *orders);

#endif
