/* lattice.c - know a graph of chips for a product of rings, lines, full meshes and switches, with
 * the first axis varying fastest in the chip id. Tori, meshes, hypercubes, HyperX and ASTRA-sim's
 * networks are such. It is then routed axis by axis, as a torus is, and folds along its even axes.
 *
 * A chip's ports go by axis: plus and minus, its peers by offset, or its switch. A route's word has
 * the axis to take first, and above that a bit for each axis that goes minus at exactly half a
 * ring. */
#include "topology/graph/graph.h"
#include "topology/graph/graphs.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    AXIS_BITS = 8,
    AXIS_MASK = (1 << AXIS_BITS) - 1,
};

struct lattice_axis {
    struct coordinate coordinate;
    enum dimension_kind kind;
    uint32_t first_port, ports;
};

struct lattice {
    struct fabric_ops fabric_ops;
    struct wiring_ops wiring_ops;
    uint32_t axis_count, chip_ports;
    struct lattice_axis axes[MAX_DIMENSIONS];
};

static const char *const axis_names[MAX_DIMENSIONS] = {"x", "y", "z", "w", "v", "u", "t", "s"};

static int by_far_vertex(const void *vertex, const void *port) {
    uint32_t a = *(const uint32_t *)vertex, b = ((const struct graph_port *)port)->link.to;
    return (a > b) - (a < b);
}

static const struct graph_port *port_between(const struct graph *graph, uint32_t from,
                                             uint32_t to) {
    return bsearch(&to, graph_ports(graph, from), graph_port_count(graph, from),
                   sizeof *graph->ports, by_far_vertex);
}

/* The chip's port to a switch whose ports lead to its whole run of chips `stride` apart. */
static const struct graph_port *port_to_hub(const struct graph *graph, uint32_t chip,
                                            uint32_t stride) {
    for (uint32_t port = 0; port < graph_port_count(graph, chip); port++) {
        uint32_t hub = graph_neighbour(graph, chip, port);
        if (hub >= graph->endpoints && graph_port_count(graph, hub) > 1 &&
            graph_neighbour(graph, hub, 1) - graph_neighbour(graph, hub, 0) == stride)
            return &graph_ports(graph, chip)[port];
    }
    return NULL;
}

/* What the first chip's links suggest. Two chips are a ring only with a cable each way round. */
static struct lattice_axis guess_axis(const struct graph *graph, uint32_t stride) {
    const struct graph_port *next = port_between(graph, 0, stride),
                            *hub = port_to_hub(graph, 0, stride);
    if (!next)
        return (struct lattice_axis){{stride, hub ? graph_port_count(graph, hub->link.to) : 1},
                                     DIMENSION_SWITCH,
                                     .ports = 1};
    uint32_t size = 2;
    while (size * stride < graph->endpoints &&
           port_between(graph, (size - 1) * stride, size * stride))
        size++;
    if (size > 3 && port_between(graph, 0, 2 * stride))
        return (struct lattice_axis){{stride, size}, DIMENSION_DIRECT, .ports = size - 1};
    bool wraps =
        size > 2 ? port_between(graph, 0, (size - 1) * stride) != NULL : next->cables % 2 == 0;
    return (struct lattice_axis){
        {stride, size}, wraps ? DIMENSION_RING : DIMENSION_LINE, .ports = 2};
}

static bool guess_axes(const struct graph *graph, struct lattice *lattice) {
    for (uint32_t stride = 1; stride < graph->endpoints;) {
        struct lattice_axis axis = guess_axis(graph, stride);
        if (lattice->axis_count == MAX_DIMENSIONS || axis.coordinate.size < 2 ||
            graph->endpoints / stride % axis.coordinate.size)
            return false;
        axis.first_port = lattice->chip_ports;
        lattice->chip_ports += axis.ports;
        lattice->axes[lattice->axis_count++] = axis;
        stride = coordinate_end(axis.coordinate);
    }
    return (uint64_t)graph->endpoints * lattice->chip_ports <= 4 * (uint64_t)graph->cable_count;
}

/* Of two chips in a ring, the first half of the cables leads plus from the first chip. */
static bool halve(const struct graph *graph, struct graph_port *port, bool second_half) {
    if (port->cables % 2)
        return false;
    port->cables /= 2;
    port->first_cable += second_half ? port->cables : 0;
    port->link.rate_Bps = 0;
    for (uint32_t i = 0; i < port->cables; i++)
        port->link.rate_Bps += payload_Bps(&graph_port_cable(graph, port, i)->type);
    return true;
}

/* False if the graph lacks the link that this port of the axis should have. */
static bool find_port(const struct graph *graph, const struct lattice_axis *axis, uint32_t chip,
                      uint32_t index, struct graph_port *port) {
    uint32_t size = axis->coordinate.size, value = coordinate_value(axis->coordinate, chip);
    *port = (struct graph_port){{.to = NO_NODE}};
    if (axis->kind == DIMENSION_LINE && value == (index ? 0 : size - 1))
        return true;
    uint32_t steps = axis->kind == DIMENSION_DIRECT || !index ? index + 1 : size - 1;
    const struct graph_port *found =
        axis->kind == DIMENSION_SWITCH
            ? port_to_hub(graph, chip, axis->coordinate.stride)
            : port_between(graph, chip, coordinate_shift(axis->coordinate, chip, steps));
    if (!found)
        return false;
    *port = *found;
    if (axis->kind == DIMENSION_SWITCH)
        return graph_port_count(graph, found->link.to) == size &&
               graph_neighbour(graph, found->link.to, value) == chip &&
               graph_neighbour(graph, found->link.to, 0) ==
                   coordinate_with_value(axis->coordinate, chip, 0) &&
               graph_neighbour(graph, found->link.to, size - 1) < graph->endpoints;
    return axis->kind != DIMENSION_RING || size > 2 || halve(graph, port, value != index);
}

/* Whether the axes account for every cable and every switch. */
static bool find_ports(const struct graph *graph, const struct lattice *lattice,
                       struct graph_port *ports) {
    uint64_t ends = 0, hubs = 0;
    for (const struct lattice_axis *axis = lattice->axes;
         axis < lattice->axes + lattice->axis_count; axis++) {
        hubs += axis->kind == DIMENSION_SWITCH ? graph->endpoints / axis->coordinate.size : 0;
        for (uint32_t chip = 0; chip < graph->endpoints; chip++)
            for (uint32_t i = 0; i < axis->ports; i++) {
                struct graph_port *port = &ports[chip * lattice->chip_ports + axis->first_port + i];
                if (!find_port(graph, axis, chip, i, port))
                    return false;
                ends += (uint64_t)port->cables * (axis->kind == DIMENSION_SWITCH ? 2 : 1);
            }
    }
    for (uint32_t vertex = graph->endpoints; vertex < graph->vertices; vertex++)
        hubs -= graph_port_count(graph, vertex) > 0;
    return ends == 2 * (uint64_t)graph->cable_count && !hubs;
}

static uint32_t plan_routes(const struct fabric *fabric, uint32_t src, uint32_t dst,
                            uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    (void)flow;
    const struct lattice *lattice = graph_in(fabric)->lattice;
    assert(lattice->axis_count > 0);
    uint32_t count = 1;
    routes[0] = 0;
    for (uint32_t a = 0; a < lattice->axis_count && 2 * count <= MAX_ROUTES; a++) {
        struct coordinate axis = lattice->axes[a].coordinate;
        if (lattice->axes[a].kind != DIMENSION_RING ||
            2 * (uint32_t)abs((int)coordinate_value(axis, dst) -
                              (int)coordinate_value(axis, src)) !=
                axis.size)
            continue;
        for (uint32_t i = 0; i < count; i++)
            routes[count + i] = routes[i] | UINT64_C(1) << (AXIS_BITS + a);
        count *= 2;
    }
    for (uint32_t i = 0; i < count; i++)
        routes[i] |= wrap_below(rotation + i, lattice->axis_count);
    return count;
}

static struct coordinate axis_of_hub(const struct graph *graph, uint32_t hub) {
    return (struct coordinate){graph_neighbour(graph, hub, 1) - graph_neighbour(graph, hub, 0),
                               graph_port_count(graph, hub)};
}

static uint32_t next_port(const struct fabric *fabric, uint32_t node, uint32_t dst,
                          uint64_t *route) {
    const struct graph *graph = graph_in(fabric);
    const struct lattice *lattice = graph->lattice;
    if (node >= fabric->chips)
        return coordinate_value(axis_of_hub(graph, node), dst);
    for (uint32_t a = *route & AXIS_MASK;; a = wrap_below(a + 1, lattice->axis_count)) {
        const struct lattice_axis *axis = &lattice->axes[a];
        uint32_t from = coordinate_value(axis->coordinate, node),
                 to = coordinate_value(axis->coordinate, dst);
        uint32_t size = axis->coordinate.size, ahead = to >= from ? to - from : to + size - from;
        if (!ahead)
            continue;
        if (axis->kind == DIMENSION_RING)
            return axis->first_port +
                   (2 * ahead == size ? (*route >> (AXIS_BITS + a) & 1) != 0 : 2 * ahead > size);
        if (axis->kind == DIMENSION_LINE)
            return axis->first_port + (to < from);
        return axis->first_port + (axis->kind == DIMENSION_DIRECT ? ahead - 1 : 0);
    }
}

static uint32_t fold_node(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node) {
    const struct graph *graph = graph_in(fabric);
    if (!graph_port_count(graph, node))
        return node;
    const struct lattice_axis *axis = graph->lattice->axes;
    while (axis->coordinate.stride != axis_of_hub(graph, node).stride)
        axis++;
    return graph_neighbour(graph,
                           coordinates_with_index(folded, graph_neighbour(graph, node, 0), 0),
                           axis->first_port);
}

static uint32_t fold_port(const struct fabric *fabric, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    const struct graph *graph = graph_in(fabric);
    return coordinate_value(axis_of_hub(graph, node),
                            coordinates_with_index(folded, graph_neighbour(graph, node, port), 0));
}

static struct wire wire_at(const struct wiring *wiring, uint32_t node, uint32_t port,
                           uint32_t index) {
    const struct graph *graph = graph_in(wiring);
    const struct lattice *lattice = graph->lattice;
    struct wire wire = graph_wire(graph, node, port, index);
    for (uint32_t a = 0; node < graph->endpoints && a < lattice->axis_count; a++) {
        uint32_t way = port - lattice->axes[a].first_port;
        if (way >= lattice->axes[a].ports || !dimension_is_on_grid(&wiring->dimensions[a]))
            continue;
        wire.tier = axis_names[a];
        wire.id = wire.id / 2 * 2 + way; /* as on a torus, the even link goes plus */
    }
    return wire;
}

static uint32_t diameter(const struct wiring *wiring) {
    uint32_t links = 0;
    for (const struct dimension *axis = wiring->dimensions;
         axis < wiring->dimensions + wiring->dimension_count; axis++)
        if (dimension_is_on_grid(axis))
            links += axis->kind == DIMENSION_RING ? axis->coordinate.size / 2
                                                  : axis->coordinate.size - 1;
        else
            links += axis->kind == DIMENSION_SWITCH ? 2 : 1;
    return links;
}

/* The narrowest cut across one axis. A chip's rate along a full mesh is over all its peers. */
static double bisection_Bps(const struct wiring *wiring) {
    double least_Bps = INFINITY;
    for (const struct dimension *axis = wiring->dimensions;
         axis < wiring->dimensions + wiring->dimension_count; axis++) {
        double size = axis->coordinate.size, links = axis->kind == DIMENSION_RING ? 2 : 1;
        if (!dimension_is_on_grid(axis))
            links = floor(size / 2) *
                    (axis->kind == DIMENSION_DIRECT ? ceil(size / 2) / (size - 1) : 1);
        least_Bps = fmin(least_Bps, wiring->fabric.chips / size * links * axis->rate_Bps);
    }
    return least_Bps / wiring->network->edge.system->link.efficiency;
}

/* An axis has the rate of its fastest link. Returns whether all its links are alike. */
static bool add_dimension(const struct graph *graph, uint32_t a, struct wiring *wiring) {
    const struct lattice_axis *axis = &graph->lattice->axes[a];
    const struct graph_port *first = &graph_ports(graph, 0)[axis->first_port];
    double rate_Bps = 0;
    bool alike = true;
    for (uint32_t chip = 0; chip < graph->endpoints; chip++)
        for (uint32_t i = 0; i < axis->ports; i++) {
            const struct graph_port *port = &graph_ports(graph, chip)[axis->first_port + i];
            alike &= port->link.to == NO_NODE || graph_ports_are_alike(port, first);
            rate_Bps = fmax(rate_Bps, port->link.rate_Bps);
        }
    wiring_add_dimension(
        wiring, (struct dimension){axis_names[a], axis->coordinate, axis->kind,
                                   rate_Bps * (axis->kind == DIMENSION_DIRECT ? axis->ports : 1),
                                   s_from_ps(first->link.latency_ps) *
                                       (axis->kind == DIMENSION_SWITCH ? 2 : 1)});
    return alike;
}

/* Put the switches' ports after the chips' new ones, and take them all. */
static void replace_ports(struct graph *graph, struct graph_port *ports) {
    uint32_t old_first = graph->first_port[graph->endpoints],
             first = graph->endpoints * graph->lattice->chip_ports;
    memcpy(ports + first, graph->ports + old_first,
           (graph->first_port[graph->vertices] - old_first) * sizeof *ports);
    for (uint32_t vertex = 0; vertex <= graph->vertices; vertex++)
        graph->first_port[vertex] = vertex < graph->endpoints
                                        ? vertex * graph->lattice->chip_ports
                                        : graph->first_port[vertex] - old_first + first;
    graph->ports = ports;
}

bool wiring_is_lattice(const struct wiring *wiring) {
    return wiring->fabric.ops->routes == plan_routes;
}

bool lattice_adopt(struct graph *graph, struct arena *arena, struct wiring *wiring) {
    struct lattice *lattice = arena_allocate(arena, 1, sizeof *lattice);
    if (!guess_axes(graph, lattice))
        return false;
    struct graph_port *ports =
        arena_allocate(arena,
                       (size_t)graph->endpoints * lattice->chip_ports +
                           graph->first_port[graph->vertices] - graph->first_port[graph->endpoints],
                       sizeof *ports);
    if (!find_ports(graph, lattice, ports))
        return false;
    graph->lattice = lattice;
    replace_ports(graph, ports);
    bool alike = true;
    for (uint32_t a = 0; a < lattice->axis_count; a++)
        alike &= add_dimension(graph, a, wiring);
    for (const struct lattice_axis *axis = lattice->axes;
         alike && axis < lattice->axes + lattice->axis_count; axis++)
        if (axis->kind != DIMENSION_LINE)
            wiring_add_symmetry(wiring, axis->coordinate, axis->kind != DIMENSION_SWITCH);
    lattice->fabric_ops = *wiring->fabric.ops;
    lattice->fabric_ops.routes = plan_routes;
    lattice->fabric_ops.next_port = next_port;
    lattice->fabric_ops.fold_node = fold_node;
    lattice->fabric_ops.fold_port = fold_port;
    lattice->wiring_ops =
        (struct wiring_ops){wiring->ops->wire_count, wire_at, diameter, bisection_Bps};
    wiring->fabric.ops = &lattice->fabric_ops;
    wiring->ops = &lattice->wiring_ops;
    return true;
}
