/* machine.h - a system at one size, with its faults: the fabric for the engine, the shape for
 * whoever places work on it, and the names and cables for the results. */
#ifndef PODSIM_TOPOLOGY_MACHINE_H
#define PODSIM_TOPOLOGY_MACHINE_H

#include "base/error.h"
#include "hardware/operation.h"
#include "sim/fabric.h"
#include "topology/wiring/dimension.h"

#include <stddef.h>

struct cabling;
struct host;
struct system;
struct wiring;

struct machine {
    const struct system *system;
    const char *name; /* in full: "tpu-v5p:8x8x8" */
    const struct fabric *fabric;
    const struct wiring *wiring;
    const struct host *host; /* the inside of a full GPU node; NULL but in a cluster */
    uint32_t chips;          /* over all slices */
    uint32_t slices, sites;
    struct network_bill surcharge; /* a chip's, which the system's price and power include */
    uint64_t links;                /* one-way cables: twice the real ones */
    uint32_t dimension_count;
    struct dimension dimensions[MAX_DIMENSIONS];
};

/* The options of every simulating command that shape the machine, as the user wrote them. */
struct machine_request {
    const char *system;
    const char *const *overrides; /* KEY=VALUE */
    size_t override_count;
    const char *const *faults;
    size_t fault_count;
    uint32_t slices, sites; /* 0 is 1 */
    double jitter;          /* a fraction */
    uint64_t seed;
    const char *routing;         /* if given, its network.routing, where it has that key */
    const struct cabling *graph; /* one that was imported, in place of the system's own fabric */
};

/* Bad input fails before memory is taken; faults that cut chips off fail as ERROR_RUN. */
struct machine *machine_build(const struct machine_request *request, struct error *err);
void machine_free(struct machine *machine); /* NULL is fine */

/* Whether `name` is a side of 1, as z is in 4x4x1: an axis to the user, though no dimension. */
bool machine_has_flat_axis(const struct machine *machine, const char *name);

/* The chips of a node or slice, which reach each other without the data-centre network. */
uint32_t machine_domain_chips(const struct machine *machine);

/* Of the healthy machine: the links on the route between the farthest chips, and the nominal
 * bandwidth one way across the narrowest cut into halves. */
uint32_t machine_diameter(const struct machine *machine);
double machine_bisection_Bps(const struct machine *machine);

/* One direction of one real cable. A link of the fabric is one cable or a bundle of them. */
struct cable {
    uint64_t id; /* dense from 0, and the same for the same system and size */
    char src[NODE_NAME_BYTES], dst[NODE_NAME_BYTES];
    const char *kind;     /* "ici", "nvlink", "pcie", "nic", ... */
    const char *tier;     /* the axis or level: "x", "nvswitch", "leaf", "spine", ... */
    double bandwidth_Bps; /* nominal, after faults and jitter; 0 when down */
    double share;         /* of the link's traffic; the shares of a link add up to 1 */
};

void machine_each_cable(const struct machine *machine, uint32_t node, uint32_t port,
                        void (*visit)(void *, const struct cable *), void *context);

#endif
