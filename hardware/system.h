/* system.h - a kind of hardware, as its YAML describes it.
 *
 * Every field is filled through one row of system_keys.c, which also gives its meaning, range and
 * default. Bandwidths are nominal, one way, for one cable. */
#ifndef PODSIM_HARDWARE_SYSTEM_H
#define PODSIM_HARDWARE_SYSTEM_H

#include "base/memory.h"
#include "hardware/cabling.h"
#include "hardware/chip.h"
#include "hardware/operation.h"

enum fabric_kind {
    FABRIC_TORUS,
    FABRIC_MESH,
    FABRIC_SWITCH,
    FABRIC_CLUSTER,
    FABRIC_DRAGONFLY,
    FABRIC_GRAPH,
    FABRIC_BOARDFLY
};

enum network_topology {
    NETWORK_FAT_TREE,
    NETWORK_RAIL_ONLY,
    NETWORK_DRAGONFLY
};

enum dragonfly_routing {
    ROUTING_MINIMAL,
    ROUTING_VALIANT
};

enum collective_library {
    LIBRARY_IDEAL,
    LIBRARY_XLA,
    LIBRARY_NCCL
};

enum node_wiring {
    NODE_SWITCH,
    NODE_MESH,
    NODE_MATRIX,
    NODE_PCIE
};

enum multipath {
    MULTIPATH_SPRAY,
    MULTIPATH_ECMP
};

enum network_kind {
    NETWORK_INFINIBAND,
    NETWORK_ROCE,
    NETWORK_EFA,
    NETWORK_SLINGSHOT
};

struct counts {
    const uint32_t *at;
    size_t count;
};

struct reals {
    const double *at;
    size_t count;
};

struct words {
    const char *const *at;
    size_t count;
};

/* The list lives in `arena`; the words are not copied. */
struct words words_join(struct arena *arena, struct words first, struct words second);

struct cable_type {
    double bandwidth_Bps;
    double efficiency; /* the share of the bandwidth that is payload */
    double latency_s;
};

/* Which shapes a torus or mesh comes in, and which of their axes wrap. */
struct slice_rules {
    uint32_t axes;       /* 0: any number */
    struct words shapes; /* with no shapes and no cube, any shape will do */
    uint32_t cube_side;
    uint32_t wrap_length;
    bool twists;
    struct words names;
    uint32_t cores_per_chip, devices_per_chip;
};

struct system {
    const char *name, *description;
    bool is_announced; /* and not yet on sale */
    enum fabric_kind fabric;
    const char *size; /* taken when the user gives none; "" if there is none */
    uint32_t max_chips;
    struct slice_rules slice;
    const struct cabling *graph; /* of FABRIC_GRAPH */

    struct chip chip;

    const char *link_kind;
    struct cable_type link, pcie, nic;
    struct reals axis_factors; /* of link.bandwidth_Bps, x first; 1 beyond the last */
    uint32_t nic_count;        /* in one node */

    struct {
        uint32_t chips;
        uint32_t even_chips;
        enum node_wiring wiring;
        struct counts links;
    } node;

    struct {
        struct counts switches, sockets;
        uint32_t unswitched_chips;
        double cpu_efficiency, socket_Bps, sized_for_Bps;
    } pcie_tree;

    struct {
        double oversubscription;
        double latency_s;
        double core_oversubscription;
        uint32_t switch_ports, rails;
        enum multipath multipath;
        bool pxn, sharp;
        enum network_kind kind;
        double congestion;
        enum network_topology topology;
        uint32_t planes;
        uint32_t router_nics, group_routers,
            group_cables; /* of a dragonfly; 0 for its own choice */
        enum dragonfly_routing routing;
    } network;

    struct {
        double bandwidth_Bps, latency_s;
        uint32_t count; /* no key: a machine sets it. 0 is 1 */
    } site;

    struct {
        uint64_t bytes, buffer_bytes;
    } packet;

    struct {
        enum collective_library library;
        double launch_s, step_s;
        double adding_Bps;
        double reduce_traffic;
    } collectives;

    struct {
        double fill_s, network_step_s, network_efficiency, all_to_all_efficiency;
        double nvls_efficiency, nvls_tree_efficiency, nvls_latency_s;
    } nccl;

    struct prices cost;
    struct power power;
    struct failures failures;
    struct words assumed;

    const char **settings;        /* by row of the keys: the text that was given, or NULL */
    bool *is_from_kind;           /* likewise: whether network.kind gave it */
    const char **preset_settings; /* `settings` as the last preset among its bases left them */
};

static inline bool system_is_grid(const struct system *system) {
    return system->fabric == FABRIC_TORUS || system->fabric == FABRIC_MESH;
}

/* Whether its chips are GPUs in nodes, which a network joins. */
static inline bool system_has_nodes(const struct system *system) {
    return system->fabric == FABRIC_CLUSTER || (system->graph && system->graph->nodes);
}

static inline bool system_has_slices(const struct system *system) {
    return system_is_grid(system) || system->fabric == FABRIC_SWITCH;
}

/* `source` is a preset's name or a file's path. Each override is KEY=VALUE. Text fields are never
 * NULL. The system lives in `arena`. */
struct system *system_load(struct arena *arena, const char *source, const char *const *overrides,
                           size_t override_count, struct error *err);

/* The same, with a graph in place of the source's own fabric. It must outlive the system. */
struct system *system_load_with_graph(struct arena *arena, const char *source,
                                      const struct cabling *graph, const char *const *overrides,
                                      size_t override_count, struct error *err);

/* Change one key, as --set does. */
bool system_set(struct system *system, struct arena *arena, const char *key, const char *value,
                struct error *err);

/* Whether a file or --set gave this key, which must exist, rather than leave it to its default. */
bool system_has_key(const struct system *system, const char *key);

/* Add to one chip's purchase, if it has one, and to its network's power. Neither goes below 0. */
void system_add_surcharge(struct system *system, struct network_bill surcharge);

/* The presets' names, in order, followed by a NULL. */
const char **system_preset_names(struct arena *arena, size_t *count);

struct text;

/* Append every key that applies, with its help. Loading the text gives the same system. */
void system_file_write(const struct system *system, struct text *yaml);

#endif
