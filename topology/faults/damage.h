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

/* Work out the rate of every jittered link now. That takes seconds for a million chips, and where
 * it is left to the first use of each, it cannot be interrupted. */
bool damage_settle(const struct wiring *wiring, struct error *err);

/* Nominal, after faults and jitter. */
double damaged_bandwidth_Bps(const struct wiring *wiring, const struct wire *wire);

/* A wire's draw is a cubic in its id with random coefficients, modulo a prime. Any four draws are
 * independent, and SQL can work them out, so that the database need not hold them. */
enum {
    JITTER_PRIME = INT32_MAX,
    JITTER_COEFFICIENTS = 4
};

struct wire_jitter {
    double most; /* a fraction; 0 for none */
    uint64_t coefficients[JITTER_COEFFICIENTS];
};

struct wire_jitter damage_wire_jitter(const struct wiring *wiring);

/* How many times as long the wire takes. */
static inline double wire_stretch(const struct wire_jitter *jitter, uint64_t id) {
    uint64_t draw = jitter->coefficients[0];
    for (uint32_t i = 1; i < JITTER_COEFFICIENTS; i++)
        draw = (draw * id + jitter->coefficients[i]) % JITTER_PRIME;
    return 1 + jitter->most * (double)draw / JITTER_PRIME;
}

/* Nominal, after faults but before jitter. */
double faulted_bandwidth_Bps(const struct wiring *wiring, const struct wire *wire);

#endif
