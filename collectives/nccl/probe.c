#include "collectives/nccl/probe.h"

#include <math.h>
#include <stdlib.h>

struct probe probe_begin(const struct cluster *cluster) {
    return (struct probe){cluster, allocate(cluster->host->link_count, sizeof(double))};
}

/* Returns the latency. Fast links count as local, even on the way out. */
static double walk(struct probe *probe, uint32_t from, uint32_t chip, bool leaving, bool remote,
                   double bytes) {
    const struct host *host = probe->cluster->host;
    double latency_s = 0;
    while (from != (leaving ? NO_VERTEX : chip)) {
        const struct host_link *link = host_step(host, from, chip, leaving);
        struct load *load = remote && !link->fast ? &probe->loads.network : &probe->loads.local;
        double link_bytes = probe->link_bytes[link - host->links] += bytes;
        load->busy_s = fmax(load->busy_s, link_bytes / link->rate_Bps);
        probe->loads.uses_pcie |= !remote && !link->fast;
        latency_s += link->cable.latency_s;
        from = link->to;
    }
    return latency_s;
}

void probe_send(struct probe *probe, uint32_t src, uint32_t dst, double bytes) {
    const struct cluster *cluster = probe->cluster;
    uint32_t chip = dst % cluster->host_chips;
    bool remote = src / cluster->host_chips != dst / cluster->host_chips;
    double latency_s = walk(probe, src % cluster->host_chips, chip, remote, remote, bytes);
    if (remote) {
        uint32_t adapter = host_vertex_serving(cluster->host, PART_NIC, chip);
        latency_s +=
            cluster->system->nic.latency_s + walk(probe, adapter, chip, false, true, bytes);
    }
    struct load *load = remote ? &probe->loads.network : &probe->loads.local;
    load->latency_s = fmax(load->latency_s, latency_s);
}

struct loads probe_end(struct probe *probe) {
    free(probe->link_bytes);
    return probe->loads;
}
