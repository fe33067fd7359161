/* faults.h - --fault as a struct, and the cables and chips of a wiring that it slows.
 *
 *     chip0-chip1=50%   chip0-chip1=down   the cables between two devices, both ways
 *     leaf3=50%         leaf3=down         every cable of a device that is no chip
 *     chip7=80%                            a chip's compute
 *     random-links=8                       cables down, chosen by the seed */
#ifndef PODSIM_TOPOLOGY_FAULTS_FAULTS_H
#define PODSIM_TOPOLOGY_FAULTS_FAULTS_H

#include "base/text.h"
#include "topology/wiring/wiring.h"

enum fault_kind {
    FAULT_RANDOM_CABLES,
    FAULT_CABLE,
    FAULT_CHIP,
    FAULT_DEVICE
};

struct fault {
    const char *text; /* as the user wrote it */
    enum fault_kind kind;
    struct short_text device, far_end; /* as the database spells them; empty where there is none */
    double speed;                      /* the share that it keeps */
    uint64_t random_cables;
};

/* Needs no machine, so it does not check that the devices exist. The fault points to `text`. */
bool fault_parse(const char *text, struct fault *fault, struct error *err);

/* Whether two faults name one part. All that cut cables at random count as one. */
bool fault_same_part(const struct fault *a, const struct fault *b);

struct damage_request {
    const struct fault *faults;
    size_t fault_count;
    double jitter; /* a fraction */
    uint64_t seed;
};

struct slowdown {
    uint64_t part;
    double speed; /* the share that it keeps */
};

/* Sorted by part, and of two faults on one part the worse first. */
struct slowdowns {
    struct slowdown *at;
    size_t count, capacity;
};

struct degraded_parts {
    struct slowdowns cables; /* by wire id / 2 */
    struct slowdowns chips;
};

/* `faults` starts zeroed, and is freed by the caller in either case. */
bool degraded_parts_find(struct degraded_parts *faults, const struct wiring *wiring,
                         const struct damage_request *request, struct error *err);
void degraded_parts_free(struct degraded_parts *faults);

/* 1 for a healthy part, 0 for one that is down. Of two faults the worse holds. */
double slowdowns_speed(const struct slowdowns *slowdowns, uint64_t part);

#endif
