/* torus.c - collectives that take the axes one at a time (pass.h).
 *
 * A reduce-scatter goes along each axis in turn, on data that shrinks by the axis's length every
 * time; an all-gather goes back the same way. To keep every link busy, the buffer is cut into one
 * *colour* for each of the d axes of the grid, and each colour starts on another axis. The colours
 * change axis together, or the small steps of one would queue behind the large steps of another,
 * and their sizes are set so that the first pass, which is the longest, ends together too.
 *
 *   all-gather on a cube of N chips that wraps   S (N - 1) / (2 d N w) + h times the diameter
 *
 * Axes that are not on the grid (a switch, the network between slices) come last, where the data
 * is smallest. Across a network, whose latency is long, all members exchange at once. A switch
 * alone has an axis for each prime factor of its members.
 *
 * A broadcast scatters the pieces straight from the root, then gathers them; across
 * slices, relay.c comes between the two. */
#include "collectives/generic/generic.h"
#include "collectives/patterns/pass.h"
#include "hardware/sizes.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_COLOURS = MAX_AXES,
    HOPS_PER_RATE_CHANGE = 5, /* assumed, from the time that a Boardfly of 512 chips takes */
    HALVES = 2,               /* of a colour, one for each direction */
    EVENTS_PER_LANE = 3, /* in memory: a message, and as much again twice for the lane's state */
};

struct torus_leg {
    const struct axis *axis;
    uint32_t size;   /* of the pass; through a twist it is not always the axis's */
    uint32_t pieces; /* in one member's block */
};

struct colour {
    uint64_t bytes; /* of each piece */
    struct torus_leg legs[MAX_COORDINATES];
};

struct torus {
    struct plan plan;
    uint32_t colour_count;
    struct colour colours[MAX_COLOURS];
};

/* One lane's place. Each colour has two lanes, of which a one-way pass leaves the second idle. */
struct torus_lane {
    uint32_t colour, direction, leg;
    struct axis_pass pass;
};

/* Where each pair has cables of its own, a ring would use only a few of them. */
static bool sends_at_once(const struct axis *axis) {
    return axis_is_network(axis) ||
           (axis->kind == AXIS_SWITCHED && axis->dimension->kind == DIMENSION_DIRECT);
}

static struct axis_pass pass_along(const struct torus_leg *leg, bool adds) {
    static const enum pass_style styles[] = {[AXIS_RING] = PASS_BOTH_WAYS,
                                             [AXIS_LINE] = PASS_LINE,
                                             [AXIS_SWITCHED] = PASS_ONE_WAY,
                                             [AXIS_IRREGULAR] = PASS_ONE_WAY};
    return (struct axis_pass){sends_at_once(leg->axis) ? PASS_AT_ONCE : styles[leg->axis->kind],
                              leg->size, adds};
}

static bool is_scatter(const struct torus *torus, struct step at) {
    return torus->plan.collective.op == COLLECTIVE_BROADCAST && at.phase == 0;
}

static inline struct torus_lane place_of(const struct torus *torus, struct step at) {
    const struct collective *collective = &torus->plan.collective;
    bool adds = half_adds(collective->op, at.phase >= torus->plan.shape.count);
    uint32_t colour = at.lane / HALVES;
    uint32_t leg = adds ? at.phase : collective->schedule.phases - 1 - at.phase;
    return (struct torus_lane){colour, at.lane % HALVES, leg,
                               pass_along(&torus->colours[colour].legs[leg], adds)};
}

/* A chip's position in a pass. It must rise by one along the leg and stay the same along all later
 * ones. A twist shifts every long axis by k, which cancels in these sums modulo k and 2k. */
static uint32_t position_in(const struct torus *torus, const struct colour *colour, uint32_t leg,
                            uint32_t chip) {
    const struct shape *shape = &torus->plan.shape;
    const struct torus_leg *own = &colour->legs[leg];
    uint32_t position = axis_position(shape, own->axis, chip);
    uint32_t earlier_sum = 0;
    for (uint32_t i = 0; own->axis->twists && i < leg; i++)
        if (colour->legs[i].axis->twists && colour->legs[i].size < own->size)
            earlier_sum += axis_position(shape, colour->legs[i].axis, chip);
    return (position + earlier_sum) % own->size;
}

/* The first piece of the block that a chip holds after its first `legs` passes. */
static uint32_t first_piece(const struct torus *torus, uint32_t colour, uint32_t legs,
                            uint32_t chip) {
    const struct colour *own = &torus->colours[colour];
    uint32_t piece = 0;
    for (uint32_t leg = 0; leg < legs; leg++)
        piece += position_in(torus, own, leg, chip) * own->legs[leg].pieces;
    return piece;
}

static uint64_t torus_part_bytes(const struct collective *collective, uint32_t part) {
    const struct torus *torus = (const struct torus *)collective;
    return even_part(torus->colours[part / HALVES].bytes, HALVES, part % HALVES);
}

static uint32_t torus_own_piece(const struct collective *collective, uint32_t part, uint32_t chip) {
    const struct torus *torus = (const struct torus *)collective;
    return first_piece(torus, part / HALVES, torus->plan.shape.count, chip);
}

static struct rounds torus_rounds(const struct schedule *schedule, struct step at) {
    const struct torus *torus = (const struct torus *)schedule;
    if (is_scatter(torus, at)) {
        const struct group *group = &torus->plan.collective.group;
        bool is_root = group_rank(group, at.chip) == 0;
        return (struct rounds){!at.round && at.lane % HALVES == 0, is_root ? group->size - 1 : 0,
                               !is_root};
    }
    struct torus_lane place = place_of(torus, at);
    if (place.direction >= pass_lanes(place.pass))
        return (struct rounds){0};
    uint32_t position = 0;
    if (place.pass.style == PASS_LINE)
        position = position_in(torus, &torus->colours[place.colour], place.leg, at.chip);
    return pass_rounds(place.pass, position, place.direction, at.round);
}

/* The farthest members come first, on both sides of a ring. A member starts to gather as soon as it
 * has its piece, and would hold up every piece that had yet to pass it. */
static uint32_t scatter_target(const struct torus *torus, uint32_t root, uint32_t index) {
    const struct shape *shape = &torus->plan.shape;
    uint32_t left = shape->group->size - 1 - index;
    uint32_t chip = root;
    for (const struct axis *axis = shape->axes; left; left /= axis++->coordinate.size) {
        int32_t steps = (int32_t)(left % axis->coordinate.size);
        if (axis->kind == AXIS_RING)
            steps = steps % 2 ? (steps + 1) / 2 : -steps / 2;
        chip = axis_step(shape, axis, chip, steps);
    }
    return chip;
}

static void torus_message(const struct schedule *schedule, struct step at, uint32_t index,
                          struct message *message) {
    const struct torus *torus = (const struct torus *)schedule;
    const struct colour *colour = &torus->colours[at.lane / HALVES];
    message->lane = at.lane;
    if (is_scatter(torus, at)) {
        message->to = scatter_target(torus, at.chip, index);
        message->bytes = colour->bytes;
        message->path = EVERY_PATH;
        message->rotation = at.lane / HALVES;
        plan_charge(&torus->plan, at.chip, false, message);
        return;
    }
    struct torus_lane place = place_of(torus, at);
    const struct torus_leg *leg = &colour->legs[place.leg];
    message->to = axis_step(&torus->plan.shape, leg->axis, at.chip,
                            place.direction ? -1 : (int32_t)index + 1);
    message->path = (int32_t)place.direction;
    message->bytes = leg->pieces * (pass_sends_half(place.pass, at.round)
                                        ? even_part(colour->bytes, HALVES, place.direction)
                                        : colour->bytes);
    plan_charge(&torus->plan, at.chip, place.pass.adds, message);
}

static uint32_t torus_payload(const struct collective *collective, struct step at, uint32_t index,
                              struct payload payload[MAX_PAYLOADS]) {
    const struct torus *torus = (const struct torus *)collective;
    struct payload own_half = {.part = at.lane, .count = 1};
    bool is_half = false;
    if (is_scatter(torus, at)) {
        own_half.first =
            torus_own_piece(collective, at.lane, scatter_target(torus, at.chip, index));
    } else {
        struct torus_lane place = place_of(torus, at);
        const struct colour *colour = &torus->colours[place.colour];
        uint32_t position = position_in(torus, colour, place.leg, at.chip);
        own_half.count = colour->legs[place.leg].pieces;
        own_half.first =
            first_piece(torus, place.colour, place.leg, at.chip) +
            pass_block(place.pass, position, place.direction, at.round + index) * own_half.count;
        own_half.adds = place.pass.adds;
        is_half = pass_sends_half(place.pass, at.round);
    }
    payload[0] = payload[1] = own_half;
    payload[1].part ^= 1;
    return is_half ? 1 : HALVES;
}

/* A twisted torus looks the same along every axis: whichever come first are k long, as many as
 * there are short axes, and the others 2k. A pass over k members of a ring of 2k still reaches
 * each chip once, since that box tiles the torus. */
static void size_legs(const struct shape *shape, struct colour *colour) {
    uint32_t short_axes = 0;
    uint32_t short_size = 0;
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++)
        if (axis->twists && axis->dimension->twisted) {
            short_axes++;
            short_size = axis->coordinate.size;
        }
    uint32_t pieces = shape->group->size;
    uint32_t twisted_legs = 0;
    for (struct torus_leg *leg = colour->legs; leg < colour->legs + shape->count; leg++) {
        leg->size = leg->axis->coordinate.size;
        if (leg->axis->twists && short_size)
            leg->size = twisted_legs++ < short_axes ? short_size : 2 * short_size;
        pieces /= leg->size;
        leg->pieces = pieces;
    }
}

/* Grid axes first, by length, so that the time doesn't depend on how the axes are named. */
static int compare_legs(const void *a, const void *b) {
    const struct axis *left = ((const struct torus_leg *)a)->axis;
    const struct axis *right = ((const struct torus_leg *)b)->axis;
    if (axis_is_on_grid(left) != axis_is_on_grid(right))
        return axis_is_on_grid(left) ? -1 : 1;
    if (axis_is_on_grid(left) && left->coordinate.size != right->coordinate.size)
        return left->coordinate.size < right->coordinate.size ? -1 : 1;
    return (left > right) - (left < right);
}

static void lay_colours(struct torus *torus) {
    const struct shape *shape = &torus->plan.shape;
    struct torus_leg legs[MAX_COORDINATES] = {0};
    for (uint32_t i = 0; i < shape->count; i++)
        legs[i].axis = &shape->axes[i];
    qsort(legs, shape->count, sizeof *legs, compare_legs);
    uint32_t grid_axes = shape_grid_axes(shape);
    for (uint32_t c = 0; c < torus->colour_count; c++) {
        for (uint32_t i = 0; i < shape->count; i++)
            torus->colours[c].legs[i] = legs[i < grid_axes ? (i + c) % grid_axes : i];
        size_legs(shape, &torus->colours[c]);
    }
}

/* The time on the wire of one pass, for each byte of a piece. */
static double leg_s_per_byte(const struct torus_leg *leg) {
    return pass_load(pass_along(leg, false)) * leg->pieces / axis_path(leg->axis, 1).rate_Bps;
}

static void share_bytes(struct torus *torus) {
    double total_speed = 0;
    for (uint32_t c = 0; c < torus->colour_count; c++)
        total_speed += 1 / leg_s_per_byte(torus->colours[c].legs);
    uint64_t left = collective_piece_bytes(&torus->plan.collective);
    for (uint32_t c = 0; c < torus->colour_count; c++) {
        double speed = 1 / leg_s_per_byte(torus->colours[c].legs);
        uint64_t share = (uint64_t)llround((double)left * speed / total_speed);
        torus->colours[c].bytes = c + 1 < torus->colour_count && share < left ? share : left;
        left -= torus->colours[c].bytes;
        total_speed -= speed;
    }
}

/* The work of one pass for a chip. On a direct network its messages share long routes, and the end
 * of each changes the rates of about as many others. */
static double leg_hops(const struct torus *torus, const struct torus_leg *leg,
                       struct path_estimate path) {
    if (axis_is_network(leg->axis) || !sends_at_once(leg->axis))
        return path.hops * leg->size;
    const struct fabric *fabric = torus->plan.shape.machine->fabric;
    double links = fabric_survey_route(
                       fabric, 0, min_u32(coordinate_end(leg->axis->coordinate), fabric->chips) - 1)
                       .links;
    return HOPS_PER_RATE_CHANGE * links * leg->size * leg->size;
}

static void estimate(struct torus *torus) {
    struct collective *collective = &torus->plan.collective;
    const struct shape *shape = &torus->plan.shape;
    /* A broadcast's scatter is as long on the wire as its gather. On a grid it goes straight to the
     * farthest member, and takes no steps. */
    bool scatters_on_grid =
        collective->op == COLLECTIVE_BROADCAST && shape_grid_axes(shape) == shape->count;
    if (scatters_on_grid)
        collective->estimate_s += plan_step_s(&torus->plan, shape_path(shape), 0);
    uint32_t halves = collective->op == COLLECTIVE_BROADCAST ? 2 : halves_of(collective->op);
    for (uint32_t i = 0; i < torus->plan.shape.count; i++) {
        double longest_s = 0, wire_s = 0;
        for (const struct colour *c = torus->colours; c < torus->colours + torus->colour_count;
             c++) {
            const struct torus_leg *leg = &c->legs[i];
            struct axis_pass pass = pass_along(leg, false);
            struct path_estimate path = axis_path(leg->axis, 1);
            double bytes =
                (double)(axis_is_on_grid(leg->axis) ? c->bytes
                                                    : collective_piece_bytes(collective));
            double step_bytes = pass_load(pass) * leg->pieces * bytes / pass_steps(pass);
            double pass_s = pass_steps(pass) * plan_step_s(&torus->plan, path, step_bytes);
            longest_s = fmax(longest_s, pass_s);
            wire_s = fmax(wire_s, pass_s - pass_steps(pass) * plan_step_s(&torus->plan, path, 0));
            /* A broadcast's scatter goes straight through a switch. */
            if (collective->op == COLLECTIVE_BROADCAST && leg->axis->kind == AXIS_SWITCHED)
                collective->estimate_s -=
                    (pass_steps(pass) - !i) * plan_step_s(&torus->plan, path, 0);
            collective->schedule.hops_per_chip += halves * leg_hops(torus, leg, path);
        }
        collective->estimate_s += scatters_on_grid ? wire_s + longest_s : halves * longest_s;
    }
}

/* Where data comes in over all links faster than the chip can add it, the links must wait. */
static void limit_adding(struct torus *torus) {
    const struct shape *shape = &torus->plan.shape;
    const struct system *system = shape->machine->system;
    double memory_Bps = system->chip.hbm_bandwidth_Bps * system->chip.hbm_efficiency;
    double adding_s_per_byte = system->collectives.reduce_traffic / memory_Bps;
    if (system->collectives.adding_Bps > 0)
        adding_s_per_byte = fmax(adding_s_per_byte, 1 / system->collectives.adding_Bps);
    double inflow_Bps = 0;
    for (const struct colour *c = torus->colours; c < torus->colours + torus->colour_count; c++)
        inflow_Bps +=
            (c->legs->axis->kind == AXIS_RING ? 2 : 1) * axis_path(c->legs->axis, 1).rate_Bps;
    torus->plan.costs.adding_excess = (float)fmax(0, inflow_Bps * adding_s_per_byte - 1);
}

static struct collective *plan_passes(const struct plan_input *input, enum algorithm algorithm,
                                      uint32_t colours) {
    static const struct schedule_ops ops = {plan_all_lanes, torus_rounds, torus_message,
                                            plan_involves};
    static const struct collective_data data = {torus_part_bytes, torus_own_piece, torus_payload};
    enum collective_op op = input->request->op;
    struct torus *torus = plan_new(input, sizeof *torus, &ops, &data);
    struct collective *collective = &torus->plan.collective;
    struct schedule *schedule = &collective->schedule;
    const struct shape *shape = &torus->plan.shape;
    torus->colour_count = max_u32(1, min_u32(colours, MAX_COLOURS));
    lay_colours(torus);
    share_bytes(torus);
    limit_adding(torus);
    collective->algorithm = algorithm_names[algorithm];
    collective->parts = schedule->max_lanes = HALVES * torus->colour_count;
    schedule->messages_at_once = EVENTS_PER_LANE * schedule->max_lanes;
    schedule->phases = halves_of(op) * shape->count + (op == COLLECTIVE_BROADCAST);
    for (const struct axis *axis = shape->axes; axis < shape->axes + shape->count; axis++) {
        axis_cycle(shape, axis, &schedule->symmetry);
        if (sends_at_once(axis))
            schedule->messages_at_once += torus->colour_count * (axis->coordinate.size - 1.0);
        if (axis->kind == AXIS_LINE || op == COLLECTIVE_BROADCAST)
            symmetry_pin(&schedule->symmetry, axis->coordinate);
    }
    estimate(torus);
    return collective;
}

static struct collective *plan_by_axes(const struct plan_input *input, enum algorithm algorithm,
                                       uint32_t colours) {
    struct collective_request within = *input->request;
    within.group = shape_part(&input->shape, false);
    bool spans_slices = within.group.size > 1 && within.group.size < input->request->group.size;
    if (within.op != COLLECTIVE_BROADCAST || !spans_slices)
        return plan_passes(input, algorithm, colours);
    struct plan_input inner = *input;
    inner.request = &within;
    inner.shape = shape_of(input->machine, &within.group);
    return plan_relay(input, plan_passes(&inner, algorithm, colours));
}

struct collective *plan_torus(const struct plan_input *input, struct error *err) {
    uint32_t grid_axes = shape_grid_axes(&input->shape);
    if (!grid_axes)
        return refuse(input, "the chips are not on the axes of a torus or mesh", err);
    if (input->request->op == COLLECTIVE_ALL_TO_ALL)
        return plan_direct(input, err); /* which uses every link of every axis */
    bool is_all_grid = grid_axes == input->shape.count;
    return plan_by_axes(input, is_all_grid ? ALGORITHM_TORUS : ALGORITHM_HIERARCHICAL, grid_axes);
}

struct collective *plan_hierarchical(const struct plan_input *input, struct error *err) {
    if (input->request->op == COLLECTIVE_ALL_TO_ALL)
        return refuse(input, "each piece has a receiver of its own", err);
    struct plan_input levels = *input;
    if (shape_is_one_switch(&input->shape))
        levels.shape = shape_cut_into_primes(&input->shape, false);
    if (levels.shape.count < 2)
        return refuse(input,
                      shape_is_one_switch(&input->shape)
                          ? "a prime number of chips cannot be cut into levels"
                          : "the chips lie along a single axis",
                      err);
    uint32_t grid_axes = shape_grid_axes(&levels.shape);
    bool is_all_grid = grid_axes == levels.shape.count;
    return plan_by_axes(&levels, ALGORITHM_HIERARCHICAL, is_all_grid ? 1 : grid_axes);
}
