/* faults.h - reading --fault into the cables and chips that it slows.
 *
 *     chip0-chip1=50%   chip0-chip1=down   the cables between two devices, both ways
 *     leaf3=50%         leaf3=down         every cable of a device that is no chip
 *     chip7=80%                            a chip's compute
 *     random-links=8                       cables down, chosen by the seed */
#ifndef PODSIM_TOPOLOGY_FAULTS_FAULTS_H
#define PODSIM_TOPOLOGY_FAULTS_FAULTS_H

#include "topology/wiring/wiring.h"

struct slowdown {
    uint64_t part;
    double speed; /* the share that it keeps */
};

/* Sorted by part, and of two faults on one part the worse first. */
struct slowdowns {
    struct slowdown *at;
    size_t count, capacity;
};

struct faults {
    struct slowdowns cables; /* by wire id / 2 */
    struct slowdowns chips;
};

/* `faults` starts zeroed, and is freed by the caller in either case. */
bool faults_read(struct faults *faults, const struct wiring *wiring,
                 const struct machine_request *request, struct error *err);
void faults_free(struct faults *faults);

/* 1 for a healthy part, 0 for one that is down. Of two faults the worse holds. */
double slowdowns_speed(const struct slowdowns *slowdowns, uint64_t part);

#endif
