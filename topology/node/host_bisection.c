/* host_bisection.c - the maximum flow between the halves of a host, after Ford and Fulkerson. */
#include "topology/node/host.h"

#include <math.h>
#include <stdlib.h>

/* Push at most `limit_Bps` from `from` to any chip of the upper half, and return how much went. */
static double augment(const struct host *host, double *spare_Bps, bool *seen, uint32_t from,
                      double limit_Bps) {
    uint32_t chips = host_count(host, PART_CHIP);
    if (from >= chips / 2 && from < chips)
        return limit_Bps;
    seen[from] = true;
    for (uint32_t port = 0; port < host->vertices[from].ports; port++) {
        uint32_t link = host->vertices[from].first_link + port, to = host->links[link].to;
        if (to == NO_VERTEX || to < chips / 2 || seen[to] || spare_Bps[link] <= 0)
            continue;
        double flow_Bps = augment(host, spare_Bps, seen, to, fmin(limit_Bps, spare_Bps[link]));
        if (flow_Bps > 0) {
            spare_Bps[link] -= flow_Bps;
            spare_Bps[host->vertices[to].first_link + host_port_to(host, to, from)] += flow_Bps;
            return flow_Bps;
        }
    }
    return 0;
}

double host_bisection_Bps(const struct host *host) {
    double *spare_Bps = allocate(host->link_count, sizeof *spare_Bps), total_Bps = 0;
    for (uint32_t link = 0; link < host->link_count; link++)
        spare_Bps[link] = host->links[link].cables * host->links[link].cable.bandwidth_Bps;
    for (uint32_t chip = 0; chip < host_count(host, PART_CHIP) / 2;) {
        bool *seen = allocate(host->first[HOST_PARTS], sizeof *seen);
        double flow_Bps = augment(host, spare_Bps, seen, chip, INFINITY);
        free(seen);
        total_Bps += flow_Bps;
        chip += flow_Bps <= 0;
    }
    free(spare_Bps);
    return total_Bps;
}
