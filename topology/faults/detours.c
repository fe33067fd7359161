#include "topology/faults/detours.h"

#include "base/hash.h"
#include "topology/faults/grid_balance.h"
#include "topology/faults/search.h"

#include <assert.h>
#include <stdlib.h>

/* A detour's word is ROUTE_DETOUR, its kind, and a body. */
enum detour_kind {
    DETOUR_OF_LEGS,
    DETOUR_OF_PORTS, /* in mixed radix by the nodes' counts of ports, the first lowest */
    DETOUR_SEARCHED, /* the body is its turn */
    DETOUR_SEARCHED_INNER
};

#define BODY_LIMIT (ROUTE_DETOUR >> 2)

enum {
    REHASHES = 16,
    MAX_HELPERS = 71 /* the rest of the largest NVLink domain */
};

struct damaged_slice {
    struct grid_detours *detours; /* NULL while all its own links are up */
    struct grid_balance *balance; /* made when first needed */
};

struct detours {
    const struct wiring *wiring;
    const struct fabric *fabric;
    const struct fabric_ops *healthy;
    struct path_search *paths;
    bool *exposed; /* by node: its host or slice has a dead link. NULL if any route may meet one */
    bool *seen;    /* by inner node; false between calls */
    uint32_t slice_chips;
    struct damaged_slice *slices; /* NULL unless they are grids that take detours */
};

struct route_request {
    uint32_t src, dst, rotation, flow;
};

static uint64_t detour_word(enum detour_kind kind, uint64_t body) {
    return ROUTE_DETOUR | kind * BODY_LIMIT | body;
}

/* The flows of one pair have consecutive turns, so they take their choices in turn. */
static uint64_t turn_of(const struct route_request *request) {
    uint64_t pair = hash_add(hash_add(request->src, request->dst), request->rotation);
    return (pair >> 32) + request->flow;
}

/* Returns how many: at least 1, at most `room`. */
static uint32_t searched_routes(struct detours *detours, const struct route_request *request,
                                uint64_t turn, uint32_t room, uint64_t *routes) {
    uint32_t inner = path_search_choices(detours->paths, request->src, request->dst, true);
    uint32_t count = min_u32(
        room,
        inner ? inner : path_search_choices(detours->paths, request->src, request->dst, false));
    for (uint32_t i = 0; i < count; i++)
        routes[i] = detour_word(inner ? DETOUR_SEARCHED_INNER : DETOUR_SEARCHED, turn + i);
    return count;
}

static uint64_t legs_for(struct damaged_slice *slice, const struct route_request *request,
                         const struct cut_route *cut) {
    uint64_t legs = NO_DETOUR;
    if (request->rotation == grid_offset(slice->detours->grid, cut->src, cut->dst)) {
        if (request->rotation == UNPLANNED_OFFSET)
            return grid_detour_short(slice->detours, cut, 0);
        if (!slice->balance)
            slice->balance = grid_balance_new(slice->detours);
        legs = grid_balance_detour(slice->balance, cut);
    }
    return legs != NO_DETOUR
               ? legs
               : grid_detour_short(slice->detours, cut, hash_add(turn_of(request), cut->index));
}

static void mend_on_grid(struct detours *detours, const struct route_request *request,
                         uint32_t count, uint64_t routes[MAX_ROUTES]) {
    uint32_t index = request->src / detours->slice_chips, first = index * detours->slice_chips;
    struct damaged_slice *slice = &detours->slices[index];
    uint64_t healthy[MAX_ROUTES];
    struct cut_route cut = {request->src - first, request->dst - first, .routes = healthy};
    for (; slice->detours && cut.index < count; cut.index++) {
        if (!grid_route_is_cut(slice->detours, cut.src, routes[cut.index]))
            continue;
        if (!cut.count)
            memcpy(healthy, routes, (cut.count = count) * sizeof *routes);
        uint64_t legs = legs_for(slice, request, &cut);
        if (legs != NO_DETOUR)
            routes[cut.index] = detour_word(DETOUR_OF_LEGS, legs);
        else
            searched_routes(detours, request, turn_of(request) + cut.index, 1, &routes[cut.index]);
    }
}

static bool is_cut(const struct detours *detours, uint32_t node, uint32_t dst, uint64_t route) {
    const struct fabric *fabric = detours->fabric;
    while (node != dst && node != NO_NODE)
        node = live_neighbour(fabric, node, detours->healthy->next_port(fabric, node, dst, &route));
    return node == NO_NODE;
}

/* The chips nearest to one, over the live links of its own fast fabric. */
struct helpers {
    uint32_t at[MAX_HELPERS], count;
};

static struct helpers helpers_of(struct detours *detours, uint32_t chip) {
    const struct fabric *fabric = detours->fabric;
    struct helpers helpers = {0};
    uint32_t queue[2 * MAX_HELPERS] = {chip}, tail = 1;
    detours->seen[chip] = true;
    for (uint32_t head = 0; head < tail; head++) {
        uint32_t node = queue[head], ports = detours->healthy->port_count(fabric, node);
        for (uint32_t port = 0;
             port < ports && tail < COUNT_OF(queue) && helpers.count < MAX_HELPERS; port++) {
            uint32_t next = live_neighbour(fabric, node, port);
            if (next >= detours->wiring->inner_nodes || detours->seen[next])
                continue;
            detours->seen[queue[tail++] = next] = true;
            if (next < fabric->chips)
                helpers.at[helpers.count++] = next;
        }
    }
    while (tail > 0)
        detours->seen[queue[--tail]] = false;
    return helpers;
}

/* Spell the healthy routes by way of two chips. False if they are cut, or too long for a word. */
static bool spell_relay(const struct detours *detours, const struct route_request *request,
                        uint32_t near, uint32_t far, uint64_t *word) {
    const struct fabric *fabric = detours->fabric;
    const uint32_t stops[] = {near, far, request->dst};
    uint64_t ports = 0, weight = 1, routes[MAX_ROUTES];
    uint32_t node = request->src;
    for (const uint32_t *stop = stops; node != request->dst; stop++) {
        if (node != *stop)
            detours->healthy->routes(fabric, node, *stop, request->rotation, request->flow, routes);
        while (node != *stop && node != request->dst) {
            uint32_t port = detours->healthy->next_port(fabric, node, *stop, routes);
            ports += port * weight;
            if (__builtin_mul_overflow(weight, detours->healthy->port_count(fabric, node), &weight))
                return false;
            node = live_neighbour(fabric, node, port);
            if (node == NO_NODE || weight > BODY_LIMIT)
                return false;
        }
    }
    *word = detour_word(DETOUR_OF_PORTS, ports);
    return true;
}

/* Returns whether it found a hash that gets through. */
static bool rehash(const struct detours *detours, const struct route_request *request,
                   uint64_t *route) {
    struct route_request other = *request;
    for (uint32_t i = 0; i < REHASHES; i++) {
        uint64_t words[MAX_ROUTES];
        other.flow = (uint32_t)hash_add(request->flow, i);
        detours->healthy->routes(detours->fabric, other.src, other.dst, other.rotation, other.flow,
                                 words);
        if (words[0] == *route)
            return false;
        if (spell_relay(detours, &other, other.src, other.dst, route))
            return true;
    }
    return false;
}

/* Either list may be NULL, for no helper at that end. */
static uint32_t relays_by(const struct detours *detours, const struct route_request *request,
                          const struct helpers *near, const struct helpers *far,
                          uint64_t routes[MAX_ROUTES]) {
    uint32_t choices = min_u32(near ? near->count : MAX_HELPERS, far ? far->count : MAX_HELPERS);
    uint32_t count = 0;
    uint64_t turn = turn_of(request);
    for (uint32_t i = 0; i < choices && count < MAX_ROUTES; i++) {
        uint32_t pick = (uint32_t)((turn + i) % choices);
        count += spell_relay(detours, request, near ? near->at[pick] : request->src,
                             far ? far->at[pick] : request->dst, &routes[count]);
    }
    return count;
}

/* A helper at one end is enough unless both have faults. That of the end with more ways is taken:
 * where data changes rail at its source, only the destination's helpers bring other NICs in. */
static uint32_t relayed_routes(struct detours *detours, const struct route_request *request,
                               uint64_t routes[MAX_ROUTES]) {
    struct helpers far = helpers_of(detours, request->dst);
    uint32_t count = relays_by(detours, request, NULL, &far, routes);
    if (count == MAX_ROUTES || (count && count == far.count))
        return count;
    struct helpers near = helpers_of(detours, request->src);
    for (uint32_t at_both = 0; at_both <= 1; at_both++) {
        uint64_t others[MAX_ROUTES];
        uint32_t found = relays_by(detours, request, &near, at_both ? &far : NULL, others);
        if (found > count)
            memcpy(routes, others, (count = found) * sizeof *routes);
    }
    return count;
}

static bool leaves_fast_fabric(const struct detours *detours, uint32_t node, uint32_t dst,
                               uint64_t route) {
    const struct fabric *fabric = detours->fabric;
    const struct fabric_ops *ops = detours->healthy;
    while (node != dst && node < detours->wiring->inner_nodes)
        node = ops->link(fabric, node, ops->next_port(fabric, node, dst, &route)).to;
    return node != dst;
}

/* A lone route may become several. One of several stays one, so that they keep their shares. */
static uint32_t mend_anywhere(struct detours *detours, const struct route_request *request,
                              uint32_t count, uint64_t routes[MAX_ROUTES]) {
    for (uint32_t i = 0; i < count; i++) {
        if (!is_cut(detours, request->src, request->dst, routes[i]) ||
            (count == 1 && rehash(detours, request, routes)))
            continue;
        uint64_t others[MAX_ROUTES];
        uint32_t found = leaves_fast_fabric(detours, request->src, request->dst, routes[i])
                             ? relayed_routes(detours, request, others)
                             : 0;
        if (!found)
            found = searched_routes(detours, request, turn_of(request), MAX_ROUTES, others);
        if (count == 1) {
            memcpy(routes, others, found * sizeof *routes);
            return found;
        }
        assert(found); /* every chip was found to be in reach */
        routes[i] = others[i % found];
    }
    return count;
}

uint32_t detours_routes(struct detours *detours, uint32_t src, uint32_t dst, uint32_t rotation,
                        uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    uint32_t count = detours->healthy->routes(detours->fabric, src, dst, rotation, flow, routes);
    if (detours->exposed && !detours->exposed[src] && !detours->exposed[dst])
        return count;
    struct route_request request = {src, dst, rotation, flow};
    if (!detours->slices || src / detours->slice_chips != dst / detours->slice_chips)
        return mend_anywhere(detours, &request, count, routes);
    mend_on_grid(detours, &request, count, routes);
    return count;
}

uint32_t detours_next_port(struct detours *detours, uint32_t node, uint32_t dst, uint64_t *route) {
    enum detour_kind kind = (*route & ~ROUTE_DETOUR) / BODY_LIMIT;
    uint64_t body = *route % BODY_LIMIT;
    uint32_t port;
    if (kind == DETOUR_OF_LEGS) {
        port = detour_take_hop(&body);
    } else if (kind == DETOUR_OF_PORTS) {
        uint32_t ports = detours->healthy->port_count(detours->fabric, node);
        port = (uint32_t)(body % ports);
        body /= ports;
    } else {
        port = path_search_port(detours->paths, node, dst, kind == DETOUR_SEARCHED_INNER, body);
    }
    *route = detour_word(kind, body);
    return port;
}

/* Mark the host or the slice that `start` is in. */
static void expose(struct detours *detours, uint32_t start) {
    const struct fabric *fabric = detours->fabric;
    LIST_OF(uint32_t) due = {0};
    detours->exposed[start] = true;
    LIST_ADD(due, start);
    while (due.count > 0) {
        uint32_t node = due.at[--due.count];
        for (uint32_t port = 0; port < detours->healthy->port_count(fabric, node); port++) {
            uint32_t next = detours->healthy->link(fabric, node, port).to;
            if (next < detours->wiring->first_switch && !detours->exposed[next]) {
                detours->exposed[next] = true;
                LIST_ADD(due, next);
            }
        }
    }
    free(due.at);
}

static void note_dead_link(struct detours *detours, struct link_name link) {
    const struct wiring *wiring = detours->wiring;
    uint32_t far_end = detours->healthy->link(detours->fabric, link.node, link.port).to;
    if (min_u32(link.node, far_end) >= wiring->first_switch) {
        free(detours->exposed);
        detours->exposed = NULL;
    } else if (detours->exposed && link.node < far_end && !detours->exposed[link.node]) {
        expose(detours, link.node);
    }
    if (!detours->slices || max_u32(link.node, far_end) >= wiring->fabric.chips)
        return;
    struct damaged_slice *slice = &detours->slices[link.node / detours->slice_chips];
    if (!slice->detours)
        slice->detours = grid_detours_new(wiring->grid);
    grid_detours_add_dead_link(slice->detours,
                               (struct link_name){link.node % detours->slice_chips, link.port});
}

struct detours *detours_new(const struct wiring *wiring, const struct fabric_ops *healthy,
                            const struct link_name *dead, size_t count, struct error *err) {
    struct detours *detours = allocate(1, sizeof *detours);
    *detours = (struct detours){.wiring = wiring,
                                .fabric = &wiring->fabric,
                                .healthy = healthy,
                                .paths = path_search_new(wiring),
                                .exposed = allocate(wiring->fabric.nodes, sizeof(bool)),
                                .seen = allocate(wiring->inner_nodes, sizeof(bool))};
    if (wiring->grid && grid_takes_detours(wiring->grid)) {
        detours->slice_chips = wiring->grid->wiring.fabric.chips;
        detours->slices =
            allocate(wiring->fabric.chips / detours->slice_chips, sizeof *detours->slices);
    }
    for (size_t i = 0; i < count; i++)
        note_dead_link(detours, dead[i]);
    if (path_search_reaches_all(detours->paths, dead, count, err))
        return detours;
    detours_free(detours);
    return NULL;
}

void detours_free(struct detours *detours) {
    if (!detours)
        return;
    for (uint32_t i = 0; detours->slices && i < detours->fabric->chips / detours->slice_chips;
         i++) {
        grid_balance_free(detours->slices[i].balance);
        grid_detours_free(detours->slices[i].detours);
    }
    path_search_free(detours->paths);
    free(detours->slices);
    free(detours->exposed);
    free(detours->seen);
    free(detours);
}
