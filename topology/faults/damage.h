/* damage.h - faults and jitter, laid over the fabric of any wiring.
 *
 * A slow or dead cable lowers the rate of its link, whose traffic is sprayed over the cables in
 * proportion to what they have left. A link is down when all its cables are. */
#ifndef PODSIM_TOPOLOGY_FAULTS_DAMAGE_H
#define PODSIM_TOPOLOGY_FAULTS_DAMAGE_H

#include "topology/faults/faults.h"
#include "topology/wiring/wiring.h"

struct damage_request {
    const struct fault *faults;
    size_t fault_count;
    double jitter; /* a fraction */
    uint64_t seed;
};

/* Changes nothing if the request has no fault and no jitter. Otherwise the fabric no longer folds.
 * damage_free() follows in either case. */
bool damage_apply(struct wiring *wiring, const struct damage_request *request, struct error *err);
void damage_free(struct wiring *wiring);

/* Nominal, after faults and jitter. */
double damaged_bandwidth_Bps(const struct wiring *wiring, const struct wire *wire);

#endif
