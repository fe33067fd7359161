/* link_filling.h - how much the replicas of a pool can move when each goes as fast as its own links
 * allow. The router gives a replica fewer requests while it has more in progress, so a slow link
 * holds back only those that use it. */
#ifndef PODSIM_RUN_SERVING_LINK_FILLING_H
#define PODSIM_RUN_SERVING_LINK_FILLING_H

#include "base/memory.h"

#include <stdint.h>

struct replica_load {
    uint32_t replica, link;
    double byte_s; /* that the link is busy, for each byte of the replica's */
};

typedef LIST_OF(struct replica_load) replica_loads;

/* Set each replica's max-min fair rate. Past the first few links that fill up, the next is taken to
 * hold back all the rest. */
void fill_links(const replica_loads *loads, size_t links, double *rates_Bps, uint32_t replicas);

#endif
