/* cabling.h - the `graph` of a system file: its chips or nodes, its switches and its cables.
 *
 *     graph:
 *       chips: 4                  # or `nodes`, whose cables start at nic0, nic1, ...
 *       switches: {leaf: 2}
 *       links:
 *         - chip0 leaf0
 *         - leaf0 leaf1 2x 400Gb/s 500ns */
#ifndef PODSIM_HARDWARE_CABLING_H
#define PODSIM_HARDWARE_CABLING_H

#include "base/text.h"

#include <stdint.h>

enum {
    MAX_GRAPH_ENDPOINTS = 1 << 20, /* chips or NICs */
    MAX_GRAPH_SWITCHES = 1 << 18,
    MAX_GRAPH_CABLES = 1 << 22,
    MAX_SWITCH_KINDS = 5,
    ENDPOINT_KIND = 0,
};

/* The system keys that shape a network which podsim builds, and so mean nothing beside a graph. */
#define KEYS_OF_BUILT_NETWORKS                                                                     \
    "network.oversubscription network.core_oversubscription network.rails "                        \
    "network.planes network.topology " KEYS_OF_DRAGONFLIES
#define KEYS_OF_DRAGONFLIES                                                                        \
    "network.router_nics network.group_routers network.group_cables network.routing"

#define MAX_CABLE_BPS 1e21
#define MAX_CABLE_LATENCY_S 10.0
#define USUAL_LATENCY (-1.0)

struct cabled_kind {
    const char *name;    /* "chip" or "nic", and then the kinds of switch */
    uint32_t count;      /* of NICs, 0: the system's node says how many there are */
    const char **labels; /* what an imported file calls each; may be NULL */
};

struct cabled_device {
    uint32_t kind, index;
};

struct listed_cable {
    struct cabled_device ends[2];
    uint32_t count, line;
    double bandwidth_Bps; /* 0 for the system's */
    double latency_s;     /* or USUAL_LATENCY */
};

struct cabling {
    const char *file;
    uint32_t line;
    uint32_t nodes; /* 0 where the cables start at chips */
    uint32_t kind_count;
    struct cabled_kind kinds[1 + MAX_SWITCH_KINDS];
    const struct listed_cable *cables; /* never NULL */
    size_t cable_count;
};

struct item;

/* NULL on failure. Whether the graph is connected is checked when it is built. */
const struct cabling *cabling_read(struct arena *arena, const struct item *graph,
                                   struct error *err);

/* Append the `graph` section that reads back as the same. */
void cabling_write(const struct cabling *cabling, struct text *yaml);

/* "leaf3", or "leaf3 (its label)". */
const char *cabling_name(struct arena *arena, const struct cabling *cabling,
                         struct cabled_device device);

/* Read a rate or a delay with its unit, within a cable's limits. */
bool cable_read_bandwidth(const char *text, double *bandwidth_Bps, struct error *err);
bool cable_read_latency(const char *text, double *latency_s, struct error *err);

#endif
