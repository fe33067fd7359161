/* detours.c - breadth-first search outward from the destination, only as far as it is needed.
 *
 * The distances of neighbours differ by at most one, so distance modulo 3 tells which of them are
 * nearer, and a search takes two bits a node. Once a node is marked, so is every nearer one. */
#include "topology/faults/detours.h"

#include "base/hash.h"
#include "base/integers.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

/* In a detour's word: it keeps to the wiring's inner nodes. The bits below are its salt. */
#define ROUTE_INNER (ROUTE_DETOUR >> 1)

enum {
    CACHE_BYTES = 64 << 20,
    MARK_BITS = 2,
    MARKS_PER_BYTE = 8 / MARK_BITS,
    UNSEEN = 0, /* other marks are 1 + distance % 3 */
    LAST_MARK = 3,
    SEARCH_GROWTH = 4, /* in nodes, each time that a search is made again */
    CHIPS_NAMED = 16,
};

struct distance_map {
    uint8_t *marks;
    uint32_t dst, node_limit;
    uint32_t seen;
    bool complete;
};

struct detours {
    const struct fabric *fabric;
    const struct fabric_ops *healthy;
    uint32_t inner_nodes;
    bool *has_dead_link; /* by node */
    uint32_t *queue;
    struct distance_map *cache;
    uint32_t cache_slots;
};

static uint32_t mark_of(const uint8_t *marks, uint32_t node) {
    return marks[node / MARKS_PER_BYTE] >> node % MARKS_PER_BYTE * MARK_BITS & LAST_MARK;
}

static void set_mark(uint8_t *marks, uint32_t node, uint32_t mark) {
    marks[node / MARKS_PER_BYTE] |= (uint8_t)(mark << node % MARKS_PER_BYTE * MARK_BITS);
}

static uint32_t farther_mark(uint32_t mark) {
    return mark % LAST_MARK + 1;
}

static size_t marks_bytes(const struct detours *detours) {
    return divide_up(detours->fabric->nodes, MARKS_PER_BYTE);
}

static uint32_t port_count(const struct detours *detours, uint32_t node) {
    return detours->healthy->port_count(detours->fabric, node);
}

/* NO_NODE unless the port has a live link. */
static uint32_t live_neighbour(const struct detours *detours, uint32_t node, uint32_t port) {
    const struct fabric *fabric = detours->fabric;
    const struct fabric_ops *ops = detours->has_dead_link[node] ? fabric->ops : detours->healthy;
    struct link_spec link = ops->link(fabric, node, port);
    return link.rate_Bps > 0 ? link.to : NO_NODE;
}

/* Mark unseen nodes outward from the search's destination, listing them in the queue, until
 * `wanted` is marked and at least `enough` are. */
static void spread(struct detours *detours, struct distance_map *search, uint32_t wanted,
                   uint32_t enough) {
    uint32_t *queue = detours->queue, head = 0, tail = 0;
    set_mark(search->marks, search->dst, farther_mark(UNSEEN));
    queue[tail++] = search->dst;
    while (head < tail && (tail < enough || mark_of(search->marks, wanted) == UNSEEN)) {
        uint32_t node = queue[head++], mark = farther_mark(mark_of(search->marks, node));
        for (uint32_t port = 0, ports = port_count(detours, node); port < ports; port++) {
            uint32_t next = live_neighbour(detours, node, port);
            if (next < search->node_limit && mark_of(search->marks, next) == UNSEEN) {
                set_mark(search->marks, next, mark);
                queue[tail++] = next;
            }
        }
    }
    search->seen = tail;
    search->complete = head == tail;
}

/* Marks that cover `node`, if it can reach `dst` at all. A search that fell short starts again
 * and goes several times as far. */
static const uint8_t *marks_towards(struct detours *detours, uint32_t dst, bool inner,
                                    uint32_t node) {
    uint32_t node_limit = inner ? detours->inner_nodes : detours->fabric->nodes;
    struct distance_map *search = &detours->cache[(2 * dst + inner) % detours->cache_slots];
    bool cached = search->marks && search->dst == dst && search->node_limit == node_limit;
    if (cached && (search->complete || mark_of(search->marks, node) != UNSEEN))
        return search->marks;
    uint32_t enough = cached ? SEARCH_GROWTH * search->seen : 0;
    free(search->marks);
    *search = (struct distance_map){
        .marks = allocate(marks_bytes(detours), 1), .dst = dst, .node_limit = node_limit};
    spread(detours, search, node, enough);
    return search->marks;
}

static bool meets_dead_link(const struct detours *detours, uint32_t node, uint32_t dst,
                            uint64_t route) {
    while (node != dst && node != NO_NODE)
        node = live_neighbour(detours, node,
                              detours->healthy->next_port(detours->fabric, node, dst, &route));
    return node == NO_NODE;
}

uint64_t detours_mend(struct detours *detours, uint32_t src, uint32_t dst, uint64_t route,
                      uint64_t salt) {
    if (!meets_dead_link(detours, src, dst, route))
        return route;
    bool inner = mark_of(marks_towards(detours, dst, true, src), src) != UNSEEN;
    return ROUTE_DETOUR | (inner ? ROUTE_INNER : 0) | salt % ROUTE_INNER;
}

/* Of the ports that lead nearer, the one with the highest hash. */
uint32_t detours_next_port(struct detours *detours, uint32_t node, uint32_t dst, uint64_t route) {
    const uint8_t *marks = marks_towards(detours, dst, (route & ROUTE_INNER) != 0, node);
    uint64_t salt = hash_add(route, (uint64_t)dst << 32 | node), best_hash = 0;
    uint32_t best_port = 0;
    for (uint32_t port = 0, ports = port_count(detours, node); port < ports; port++) {
        uint32_t next = live_neighbour(detours, node, port);
        uint32_t mark = next == NO_NODE ? UNSEEN : mark_of(marks, next);
        if (mark == UNSEEN || farther_mark(mark) != mark_of(marks, node))
            continue;
        uint64_t hash = hash_add(salt, port);
        if (hash >= best_hash) {
            best_hash = hash;
            best_port = port;
        }
    }
    return best_port;
}

/* Mark all that `chip` reaches, and return how many chips that is. */
static uint32_t mark_island(struct detours *detours, uint8_t *marks, uint32_t chip) {
    struct distance_map search = {
        .marks = marks, .dst = chip, .node_limit = detours->fabric->nodes};
    spread(detours, &search, chip, UINT32_MAX);
    uint32_t chips = 0;
    for (uint32_t i = 0; i < search.seen; i++)
        chips += detours->queue[i] < detours->fabric->chips;
    return chips;
}

static void report_cut_off(const uint8_t *mainland, uint32_t cut_off, struct error *err) {
    error_set(err, ERROR_RUN, "the faults partition the network: %s chip%s cut off from the rest:",
              format_count(cut_off).text, cut_off == 1 ? " is" : "s are");
    for (uint32_t chip = 0, named = 0; named < min_u32(cut_off, CHIPS_NAMED); chip++)
        if (mark_of(mainland, chip) == UNSEEN)
            error_append(err, "%s chip%u", named++ ? "," : "", chip);
    if (cut_off > CHIPS_NAMED)
        error_append(err, " and %s more", format_count(cut_off - CHIPS_NAMED).text);
}

bool detours_reach_all_chips(struct detours *detours, struct error *err) {
    uint8_t *marks = allocate(marks_bytes(detours), 1);
    uint32_t chips = detours->fabric->chips, largest = 0, largest_at = 0;
    for (uint32_t chip = 0; chip < chips; chip++) {
        uint32_t island = mark_of(marks, chip) == UNSEEN ? mark_island(detours, marks, chip) : 0;
        if (island > largest) {
            largest = island;
            largest_at = chip;
        }
    }
    if (largest < chips) {
        memset(marks, 0, marks_bytes(detours));
        mark_island(detours, marks, largest_at);
        report_cut_off(marks, chips - largest, err);
    }
    free(marks);
    return largest == chips;
}

static bool find_dead_links(struct detours *detours) {
    const struct fabric *fabric = detours->fabric;
    bool any = false;
    for (uint32_t node = 0; node < fabric->nodes; node++) {
        for (uint32_t port = 0, ports = port_count(detours, node); port < ports; port++) {
            struct link_spec link = fabric->ops->link(fabric, node, port);
            if (link.to != NO_NODE && link.rate_Bps == 0)
                any = detours->has_dead_link[node] = true;
        }
    }
    return any;
}

struct detours *detours_new(const struct wiring *wiring, const struct fabric_ops *healthy) {
    const struct fabric *fabric = &wiring->fabric;
    struct detours *detours = allocate(1, sizeof *detours);
    *detours = (struct detours){
        .fabric = fabric,
        .healthy = healthy,
        .inner_nodes = wiring->inner_nodes,
        .has_dead_link = allocate(fabric->nodes, sizeof(bool)),
        .queue = allocate(fabric->nodes, sizeof(uint32_t)),
    };
    /* An odd count, so that destinations a power of two apart do not share a slot. */
    detours->cache_slots =
        min_u32(2 * fabric->chips, (uint32_t)(CACHE_BYTES / marks_bytes(detours))) | 1;
    detours->cache = allocate(detours->cache_slots, sizeof *detours->cache);
    if (find_dead_links(detours))
        return detours;
    detours_free(detours);
    return NULL;
}

void detours_free(struct detours *detours) {
    if (!detours)
        return;
    for (uint32_t slot = 0; slot < detours->cache_slots; slot++)
        free(detours->cache[slot].marks);
    free(detours->cache);
    free(detours->queue);
    free(detours->has_dead_link);
    free(detours);
}
