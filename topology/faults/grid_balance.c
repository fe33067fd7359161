/* grid_balance.c - a link's price grows exponentially with its load. Each route that is cut takes,
 * in turn and again and again, the cheapest of its present detour and a few new draws.
 *
 * Faults that repeat on every cube, as an optical switch's do, are solved for the sources of one
 * cube, with like links of all cubes as one. */
#include "topology/faults/grid_balance.h"

#include "base/hash.h"

#include <stdlib.h>

/* Assumed. A link with 1% more of the healthy peak load costs e times as much. */
#define STEEPNESS 100.0
#define HOP_PRICE                                                                                  \
    0.01 /* beside 1 at the healthy peak: it keeps detours short where there is room */

/* These bound the time taken, to about a second. */
enum {
    MAX_CUT_ROUTES = 1 << 19,
    ALL_DRAWS = 1 << 18,
    DRAWS_IN_TURN = 4,
    MIN_PASSES = 2,
    MAX_PASSES = 128
};

struct planned_route {
    uint64_t key, legs;
};

struct grid_balance {
    const struct grid_detours *detours;
    uint32_t period;                      /* of the faults along every axis; 0 if they have none */
    LIST_OF(struct planned_route) routes; /* by key */
};

struct solver {
    struct grid_balance *balance;
    const struct grid_detours *detours;
    const struct chip_grid *grid;
    uint32_t chips, ports;
    uint32_t *neighbours; /* by link: the chip that stands for its far end */
    double *prices;       /* by link */
    double peak_load;     /* in messages */
};

enum {
    INDEX_BITS = 8,
    CHIP_BITS = 24
};
_Static_assert(MAX_CHIPS <= 1 << CHIP_BITS && MAX_ROUTES <= 1 << INDEX_BITS, "a key holds them");

static uint32_t first_alike(const struct grid_balance *balance, uint32_t chip) {
    const struct chip_grid *grid = balance->detours->grid;
    if (!balance->period)
        return chip;
    uint32_t first = 0;
    for (const struct grid_axis *axis = grid->axes; axis < grid->axes + grid->axis_count; axis++)
        first +=
            coordinate_value(axis->coordinate, chip) % balance->period * axis->coordinate.stride;
    return first;
}

/* Routes that are alike have one key. Its source is the one that first_alike() gives. */
static uint64_t key_of(const struct grid_balance *balance, uint32_t src, uint32_t offset,
                       uint32_t index) {
    return ((uint64_t)first_alike(balance, src) << CHIP_BITS | offset) << INDEX_BITS | index;
}

static int by_key(const void *left, const void *right) {
    const struct planned_route *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

static uint32_t fault_period(const struct grid_detours *detours) {
    const struct chip_grid *grid = detours->grid;
    uint32_t side = grid->system->slice.cube_side;
    if (!grid_optical_switches(grid) || grid->twist % side)
        return 0;
    for (const struct link_name *link = detours->dead.at;
         link < detours->dead.at + detours->dead.count; link++) {
        for (uint32_t port = 0; port < detours->ports; port += 2) {
            size_t next = grid_advance(grid, link->node, port, side);
            if (detours->hops_to_fault[next * detours->ports + link->port] != 1)
                return 0;
        }
    }
    return side;
}

static void note_cut_routes(struct solver *solver, uint32_t src, uint32_t dst) {
    uint64_t routes[MAX_ROUTES];
    uint32_t offset = grid_offset(solver->grid, src, dst);
    uint32_t count =
        offset ? grid_routes(&solver->grid->wiring.fabric, src, dst, offset, 0, routes) : 0;
    for (uint32_t i = 0; i < count; i++)
        if (grid_route_is_cut(solver->detours, src, routes[i]))
            LIST_ADD(solver->balance->routes,
                     ((struct planned_route){key_of(solver->balance, src, offset, i)}));
}

struct chip_list {
    uint32_t *at;
    size_t count, capacity;
};

/* Add what one leg can reach from each of the first `count` chips. */
static void extend(const struct chip_grid *grid, struct chip_list *chips, size_t count,
                   uint32_t port, uint32_t hops_spent) {
    const struct grid_axis *axis = &grid->axes[port / 2];
    uint32_t longest = grid->twist   ? grid->twist
                       : axis->wraps ? axis->coordinate.size / 2
                                     : axis->coordinate.size - 1;
    for (size_t i = 0; i < count; i++) {
        for (uint32_t hops = 1; hops + hops_spent <= longest; hops++) {
            uint32_t chip = grid_advance(grid, chips->at[i], port, hops);
            if (chip != NO_NODE)
                LIST_ADD(*chips, chip);
        }
    }
}

/* The chips reached by going on from `chip` along `port`, and then along `turns` more axes, each
 * `step` after the last. */
static struct chip_list fan_out(const struct chip_grid *grid, uint32_t chip, uint32_t port,
                                uint32_t turns, uint32_t step) {
    struct chip_list chips = {0};
    LIST_ADD(chips, chip);
    extend(grid, &chips, 1, port, 1);
    for (uint32_t axis = port / 2; turns > 0; turns--) {
        axis = (axis + step) % grid->axis_count;
        size_t count = chips.count;
        extend(grid, &chips, count, 2 * axis, 0);
        extend(grid, &chips, count, 2 * axis + 1, 0);
    }
    return chips;
}

/* Axes are taken in cyclic order, so each place of the link's axis in it gives two fans. */
static void note_routes_over(struct solver *solver, struct link_name link) {
    const struct chip_grid *grid = solver->grid;
    uint32_t last = grid->axis_count - 1, far_end = grid_advance(grid, link.node, link.port, 1);
    for (uint32_t earlier = 0; earlier <= last; earlier++) {
        struct chip_list sources = fan_out(grid, link.node, link.port ^ 1, earlier, last);
        struct chip_list ends = fan_out(grid, far_end, link.port, last - earlier, 1);
        for (size_t s = 0; s < sources.count; s++)
            for (size_t d = 0; d < ends.count; d++)
                note_cut_routes(solver, sources.at[s], ends.at[d]);
        free(sources.at);
        free(ends.at);
    }
}

static void list_cut_routes(struct solver *solver) {
    struct grid_balance *balance = solver->balance;
    const struct grid_detours *detours = solver->detours;
    size_t distinct = 0;
    for (size_t i = 0; i < detours->dead.count; i++)
        distinct += first_alike(balance, detours->dead.at[i].node) == detours->dead.at[i].node;
    if ((double)distinct * solver->peak_load > MAX_CUT_ROUTES)
        return;
    for (size_t i = 0; i < detours->dead.count; i++)
        if (first_alike(balance, detours->dead.at[i].node) == detours->dead.at[i].node)
            note_routes_over(solver, detours->dead.at[i]);
    struct planned_route *routes = balance->routes.at;
    if (routes)
        qsort(routes, balance->routes.count, sizeof *routes, by_key);
    size_t kept = 0;
    for (size_t i = 0; i < balance->routes.count; i++)
        if (!kept || routes[i].key != routes[kept - 1].key)
            routes[kept++] = routes[i];
    balance->routes.count = kept;
}

/* Links of a ring all carry what one chip's messages take of that port. A line's link carries all
 * between its two sides. */
static void price_healthy_links(struct solver *solver) {
    const struct chip_grid *grid = solver->grid;
    double ring_loads[2 * MAX_AXES] = {0};
    for (uint32_t dst = 1; dst < solver->chips; dst++) {
        uint64_t routes[MAX_ROUTES];
        uint32_t count = grid_routes(&grid->wiring.fabric, 0, dst, dst, 0, routes);
        for (uint32_t i = 0; i < count; i++)
            for (uint64_t route = routes[i]; route; route >>= LEG_BITS)
                ring_loads[route & PORT_MASK] += (double)(route & HOPS_MASK) / ONE_HOP / count;
    }
    size_t links = (size_t)solver->chips * solver->ports;
    for (size_t link = 0; link < links; link++) {
        uint32_t chip = (uint32_t)(link / solver->ports), port = (uint32_t)(link % solver->ports);
        const struct grid_axis *axis = &grid->axes[port / 2];
        double side = axis->coordinate.size;
        double below = coordinate_value(axis->coordinate, chip) + !(port % 2);
        solver->prices[link] =
            axis->wraps ? ring_loads[port] : below * (side - below) * solver->chips / side;
        solver->peak_load = fmax(solver->peak_load, solver->prices[link]);
        uint32_t next = grid_advance(grid, chip, port, 1);
        solver->neighbours[link] = next == NO_NODE ? next : first_alike(solver->balance, next);
    }
    for (size_t link = 0; link < links; link++)
        solver->prices[link] = exp(STEEPNESS * (solver->prices[link] / solver->peak_load - 1));
}

/* Multiply the price of every link on the way by `factor`, and return what the way then costs. */
static inline double reprice(struct solver *solver, uint32_t chip, uint64_t legs, uint32_t leg_bits,
                             double factor) {
    double cost = 0;
    for (; legs; legs >>= leg_bits) {
        for (uint32_t hops = (uint32_t)(legs % (1U << leg_bits)) / ONE_HOP; hops > 0; hops--) {
            size_t link = (size_t)chip * solver->ports + (legs & PORT_MASK);
            cost += HOP_PRICE + (solver->prices[link] *= factor);
            chip = solver->neighbours[link];
        }
    }
    return cost;
}

static uint32_t offset_of_key(uint64_t key) {
    return (key >> INDEX_BITS) % (1 << CHIP_BITS);
}

static struct cut_route route_of_key(const struct chip_grid *grid, uint64_t key,
                                     uint64_t routes[MAX_ROUTES]) {
    uint32_t offset = offset_of_key(key);
    struct cut_route cut = {.src = (uint32_t)(key >> (INDEX_BITS + CHIP_BITS)),
                            .index = key % (1 << INDEX_BITS),
                            .routes = routes};
    cut.dst = cut.src;
    for (uint32_t axis = 0; axis < grid->axis_count; axis++) {
        struct coordinate coordinate = grid->axes[axis].coordinate;
        uint32_t steps = coordinate_value(coordinate, offset);
        cut.dst = grid->axes[axis].wraps ? grid_advance(grid, cut.dst, 2 * axis, steps)
                                         : coordinate_shift(coordinate, cut.dst, steps);
    }
    cut.count = grid_routes(&grid->wiring.fabric, cut.src, cut.dst, offset, 0, routes);
    return cut;
}

static double price_factor(const struct solver *solver, const struct cut_route *cut) {
    return exp(STEEPNESS / solver->peak_load / cut->count);
}

/* Load that is about to move is counted from the start, so that the first to choose see it. */
static void start_route(struct solver *solver, struct planned_route *planned) {
    uint64_t routes[MAX_ROUTES];
    struct cut_route cut = route_of_key(solver->grid, planned->key, routes);
    double factor = price_factor(solver, &cut);
    uint64_t hash = offset_of_key(planned->key) == UNPLANNED_OFFSET ? 0 : planned->key;
    planned->legs = grid_detour_short(solver->detours, &cut, hash);
    reprice(solver, cut.src, routes[cut.index], LEG_BITS, 1 / factor);
    reprice(solver, cut.src, planned->legs, DETOUR_LEG_BITS, factor);
}

static void improve_route(struct solver *solver, struct planned_route *planned, uint32_t pass) {
    uint64_t routes[MAX_ROUTES], hash = hash_add(planned->key, pass);
    struct cut_route cut = route_of_key(solver->grid, planned->key, routes);
    double factor = price_factor(solver, &cut);
    double least = reprice(solver, cut.src, planned->legs, DETOUR_LEG_BITS, 1 / factor);
    for (uint32_t i = 0; i < DRAWS_IN_TURN; i++) {
        uint64_t legs = grid_detour_draw(solver->detours, &cut, hash_add(hash, i));
        double cost = reprice(solver, cut.src, legs, DETOUR_LEG_BITS, 1);
        if (legs != NO_DETOUR && (cost < least || planned->legs == NO_DETOUR)) {
            least = cost;
            planned->legs = legs;
        }
    }
    reprice(solver, cut.src, planned->legs, DETOUR_LEG_BITS, factor);
}

struct grid_balance *grid_balance_new(const struct grid_detours *detours) {
    struct grid_balance *balance = allocate(1, sizeof *balance);
    *balance = (struct grid_balance){detours, fault_period(detours)};
    struct solver solver = {balance, detours, detours->grid, detours->grid->wiring.fabric.chips,
                            detours->ports};
    solver.neighbours = allocate((size_t)solver.chips * solver.ports, sizeof *solver.neighbours);
    solver.prices = allocate((size_t)solver.chips * solver.ports, sizeof *solver.prices);
    price_healthy_links(&solver);
    list_cut_routes(&solver);

    size_t count = balance->routes.count;
    uint32_t passes = (uint32_t)(ALL_DRAWS / DRAWS_IN_TURN / (count + 1));
    for (size_t i = 0; i < count; i++)
        start_route(&solver, &balance->routes.at[i]);
    for (uint32_t pass = 0; pass < min_u32(MIN_PASSES + passes, MAX_PASSES); pass++)
        for (size_t i = 0; i < count; i++)
            if (offset_of_key(balance->routes.at[i].key) != UNPLANNED_OFFSET)
                improve_route(&solver, &balance->routes.at[i], pass);
    free(solver.neighbours);
    free(solver.prices);
    return balance;
}

void grid_balance_free(struct grid_balance *balance) {
    if (balance)
        free(balance->routes.at);
    free(balance);
}

uint64_t grid_balance_detour(const struct grid_balance *balance, const struct cut_route *cut) {
    uint32_t offset = grid_offset(balance->detours->grid, cut->src, cut->dst);
    struct planned_route wanted = {key_of(balance, cut->src, offset, cut->index)};
    const struct planned_route *found =
        balance->routes.count
            ? bsearch(&wanted, balance->routes.at, balance->routes.count, sizeof wanted, by_key)
            : NULL;
    return found ? found->legs : NO_DETOUR;
}
