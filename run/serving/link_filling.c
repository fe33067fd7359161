#include "run/serving/link_filling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FULL_LINKS = 16 /* each takes a pass over the loads */
};

struct link_use {
    double held_share;  /* of its time, by the replicas that are held back */
    double free_byte_s; /* when each of the others moves a byte */
};

/* The rate at which the replicas that are still free, and have a rate of 0, fill the next link. */
static double next_level_Bps(const replica_loads *loads, const double *rates_Bps,
                             struct link_use *uses, size_t links, uint32_t *full_link) {
    memset(uses, 0, links * sizeof *uses);
    for (const struct replica_load *load = loads->at; load < loads->at + loads->count; load++) {
        uses[load->link].held_share += rates_Bps[load->replica] * load->byte_s;
        uses[load->link].free_byte_s += rates_Bps[load->replica] > 0 ? 0 : load->byte_s;
    }
    double least_Bps = INFINITY;
    for (uint32_t link = 0; link < links; link++) {
        if (uses[link].free_byte_s == 0)
            continue;
        double level_Bps = (1 - uses[link].held_share) / uses[link].free_byte_s;
        if (level_Bps < least_Bps) {
            least_Bps = level_Bps;
            *full_link = link;
        }
    }
    return least_Bps;
}

void fill_links(const replica_loads *loads, size_t links, double *rates_Bps, uint32_t replicas) {
    struct link_use *uses = allocate(links, sizeof *uses);
    memset(rates_Bps, 0, replicas * sizeof *rates_Bps);
    double level_Bps = 0;
    for (uint32_t round = 0; round < MOST_FULL_LINKS && level_Bps < INFINITY; round++) {
        uint32_t link = 0;
        level_Bps = fmax(level_Bps, next_level_Bps(loads, rates_Bps, uses, links, &link));
        for (const struct replica_load *load = loads->at; load < loads->at + loads->count; load++)
            if (load->link == link && rates_Bps[load->replica] == 0)
                rates_Bps[load->replica] = level_Bps;
    }
    for (uint32_t replica = 0; replica < replicas; replica++)
        if (rates_Bps[replica] == 0)
            rates_Bps[replica] = level_Bps;
    free(uses);
}
