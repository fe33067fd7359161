/* shape.h - how a group lies on the machine: as axes, each along one of its dimensions. */
#ifndef PODSIM_COLLECTIVES_PLAN_SHAPE_H
#define PODSIM_COLLECTIVES_PLAN_SHAPE_H

#include "collectives/plan/group.h"
#include "topology/machine.h"

enum axis_kind {
    AXIS_RING,      /* on a torus, with a link from the last member to the first */
    AXIS_LINE,      /* on a torus or mesh, without */
    AXIS_SWITCHED,  /* on any other dimension: all members are equally near */
    AXIS_IRREGULAR, /* a list, or a coordinate that straddles dimensions unevenly */
};

struct axis {
    enum axis_kind kind;
    struct coordinate coordinate;      /* of a list, only the size counts */
    const struct dimension *dimension; /* the outermost that it crosses */
    uint32_t spacing;                  /* links between neighbours on a ring or line; else 1 */
    bool twists;                       /* part of a twisted torus that the group holds whole */
};

struct shape {
    const struct machine *machine;
    const struct group *group;
    uint32_t count;
    struct axis axes[MAX_COORDINATES]; /* the innermost first */
};

/* The shape points to both. */
struct shape shape_of(const struct machine *machine, const struct group *group);

static inline bool axis_is_on_grid(const struct axis *axis) {
    return axis->kind == AXIS_RING || axis->kind == AXIS_LINE;
}

static inline bool axis_is_network(const struct axis *axis) {
    return axis->kind == AXIS_SWITCHED && axis->dimension->kind == DIMENSION_NETWORK;
}

static inline bool shape_is_one_switch(const struct shape *shape) {
    return shape->count == 1 && shape->axes->kind == AXIS_SWITCHED &&
           shape->axes->dimension->kind == DIMENSION_SWITCH;
}

/* `coordinate` cut into coordinates of prime size, none of which straddles a leaf, a pod or the
 * like. */
struct coordinates prime_coordinates(const struct fabric *fabric, struct coordinate coordinate);

/* The same chips, with each switched axis, or only each that is a network, cut so. */
struct shape shape_cut_into_primes(const struct shape *shape, bool only_networks);

/* Of a group by coordinates: the group along its network axes, or along all the others. */
struct group shape_part(const struct shape *shape, bool networks);

uint32_t shape_grid_axes(const struct shape *shape);
uint32_t axis_position(const struct shape *shape, const struct axis *axis, uint32_t chip);

/* The member `steps` further along the axis (or back), counting round and through any twist. */
uint32_t axis_step(const struct shape *shape, const struct axis *axis, uint32_t chip,
                   int32_t steps);

/* The member at `offset`, whose coordinates are steps along each axis. Offsets 1 to size - 1 reach
 * every other member, and each offset pairs senders and receivers one to one. */
uint32_t shape_at_offset(const struct shape *shape, uint32_t chip, uint32_t offset);

/* Record that peers are found by axis_step() alone. */
void axis_cycle(const struct shape *shape, const struct axis *axis, struct symmetry *symmetry);

/* Plain turning ignores the twist, so it is no symmetry of a twisted torus's short axes. Call
 * this after finding peers in any other way than by axis_step(). */
void pin_twisted_axes(const struct machine *machine, struct symmetry *symmetry);

/* Rough figures for an exchange in which every member sends to the one `steps` away. */
struct path_estimate {
    double hops, latency_s, rate_Bps;
};

struct path_estimate axis_path(const struct axis *axis, uint32_t steps);

/* Likewise where that is all that each sends, so that a full mesh serves it with one link. */
struct path_estimate axis_peer_path(const struct shape *shape, const struct axis *axis,
                                    uint32_t steps);

/* Likewise between the farthest members, with the slowest axis's rate between neighbours. */
struct path_estimate shape_path(const struct shape *shape);

/* Of a message that is alone on the healthy machine, between the members of those ranks. */
struct path_estimate shape_lone_path(const struct shape *shape, uint32_t from, uint32_t to);

/* The slowest axis's rate when a group sends only one message out of each slice, which then has
 * the NICs of its host to itself. */
double shape_lone_rate_Bps(const struct shape *shape);

#endif
