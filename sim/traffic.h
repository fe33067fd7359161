/* traffic.h - synthetic traffic for packet mode, and what is measured of it. */
#ifndef PODSIM_SIM_TRAFFIC_H
#define PODSIM_SIM_TRAFFIC_H

#include <stdbool.h>
#include <stdint.h>

/* Open-loop traffic: every chip creates packets at random times (a Poisson process), whatever the
 * network does, and sends them in order as it can. Packets still at their source at `end_ps` are
 * never sent, and the run goes on until the network is empty. */
struct traffic {
    /* Where a packet goes, given a random word. A chip that sends to itself must always do so, and
     * stays silent. */
    uint32_t (*destination)(const struct traffic *traffic, uint32_t chip, uint64_t draw);
    double interval_ps; /* the mean between one chip's packets */
    int64_t warm_ps, end_ps;
    uint64_t seed;
    double mean_hops; /* roughly, for progress and for refusing what is too big */

    bool sprays; /* every packet is a flow of its own, for fabrics that hash flows */
    bool adapts; /* at every chip, take the emptiest link that starts a shortest route */
};

/* The measurement is the time from warm_ps to end_ps. */
struct traffic_stats {
    uint32_t senders;
    uint64_t carried;   /* packets of the whole run */
    uint64_t delivered; /* packets that arrived during the measurement */
    uint64_t injected;  /* packets that left their source in it */
    uint64_t timed;     /* those of them that arrived, which is all unless some were lost */
    double latency_s, latency_p99_s; /* of those, from creation to the last byte's arrival */
};

#endif
