/* search.c - breadth-first search outward from the destination, only as far as it is needed.
 *
 * The distances of neighbours differ by at most one, so distance modulo 3 tells which of them are
 * nearer, and a search takes two bits a node. Once a node is marked, so is every nearer one. */
#include "topology/faults/search.h"

#include "base/hash.h"
#include "base/integers.h"
#include "base/units.h"

#include <stdlib.h>
#include <string.h>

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

struct path_search {
    const struct fabric *fabric;
    uint32_t inner_nodes;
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

static size_t marks_bytes(const struct path_search *paths) {
    return divide_up(paths->fabric->nodes, MARKS_PER_BYTE);
}

static uint32_t port_count(const struct path_search *paths, uint32_t node) {
    return paths->fabric->ops->port_count(paths->fabric, node);
}

/* Mark unseen nodes outward from the search's destination, listing them in the queue, until
 * `wanted` is marked and at least `enough` are. */
static void spread(struct path_search *paths, struct distance_map *search, uint32_t wanted,
                   uint32_t enough) {
    uint32_t *queue = paths->queue, head = 0, tail = 0;
    set_mark(search->marks, search->dst, farther_mark(UNSEEN));
    queue[tail++] = search->dst;
    while (head < tail && (tail < enough || mark_of(search->marks, wanted) == UNSEEN)) {
        uint32_t node = queue[head++], mark = farther_mark(mark_of(search->marks, node));
        for (uint32_t port = 0, ports = port_count(paths, node); port < ports; port++) {
            uint32_t next = live_neighbour(paths->fabric, node, port);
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
static const uint8_t *marks_towards(struct path_search *paths, uint32_t dst, bool inner,
                                    uint32_t node) {
    uint32_t node_limit = inner ? paths->inner_nodes : paths->fabric->nodes;
    struct distance_map *search = &paths->cache[(2 * dst + inner) % paths->cache_slots];
    bool cached = search->marks && search->dst == dst && search->node_limit == node_limit;
    if (cached && (search->complete || mark_of(search->marks, node) != UNSEEN))
        return search->marks;
    uint32_t enough = cached ? SEARCH_GROWTH * search->seen : 0;
    free(search->marks);
    *search = (struct distance_map){
        .marks = allocate(marks_bytes(paths), 1), .dst = dst, .node_limit = node_limit};
    spread(paths, search, node, enough);
    return search->marks;
}

/* Count the ports that lead nearer, or stop at the one with so many before it and return that. */
static uint32_t nearer_ports(const struct path_search *paths, const uint8_t *marks, uint32_t node,
                             uint32_t wanted) {
    uint32_t count = 0;
    for (uint32_t port = 0, ports = port_count(paths, node); port < ports; port++) {
        uint32_t next = live_neighbour(paths->fabric, node, port);
        uint32_t mark = next == NO_NODE ? UNSEEN : mark_of(marks, next);
        if (mark != UNSEEN && farther_mark(mark) == mark_of(marks, node) && count++ == wanted)
            return port;
    }
    return count;
}

uint32_t path_search_choices(struct path_search *paths, uint32_t node, uint32_t dst, bool inner) {
    return nearer_ports(paths, marks_towards(paths, dst, inner, node), node, UINT32_MAX);
}

uint32_t path_search_port(struct path_search *paths, uint32_t node, uint32_t dst, bool inner,
                          uint64_t turn) {
    const uint8_t *marks = marks_towards(paths, dst, inner, node);
    uint32_t choices = max_u32(nearer_ports(paths, marks, node, UINT32_MAX), 1);
    uint64_t choice = (hash_add(node, dst) >> 32) + turn;
    return nearer_ports(paths, marks, node, (uint32_t)(choice % choices));
}

/* Mark all that `chip` reaches, and return how many chips that is. */
static uint32_t mark_island(struct path_search *paths, uint8_t *marks, uint32_t chip) {
    struct distance_map search = {.marks = marks, .dst = chip, .node_limit = paths->fabric->nodes};
    spread(paths, &search, chip, UINT32_MAX);
    uint32_t chips = 0;
    for (uint32_t i = 0; i < search.seen; i++)
        chips += paths->queue[i] < paths->fabric->chips;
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

static bool is_isolated(const struct path_search *paths, uint32_t node) {
    for (uint32_t port = 0, ports = port_count(paths, node); port < ports; port++)
        if (live_neighbour(paths->fabric, node, port) != NO_NODE)
            return false;
    return true;
}

/* Then every healthy path can be patched. It is seen near the faults, on a machine of any size. */
static bool ends_still_meet(struct path_search *paths, const struct link_name *dead, size_t count) {
    uint32_t first = NO_NODE;
    for (size_t i = 0; i < count; i++) {
        uint32_t node = dead[i].node;
        if (node >= paths->fabric->chips && is_isolated(paths, node))
            continue;
        first = first == NO_NODE ? node : first;
        if (mark_of(marks_towards(paths, first, false, node), node) == UNSEEN)
            return false;
    }
    return true;
}

bool path_search_reaches_all(struct path_search *paths, const struct link_name *dead, size_t count,
                             struct error *err) {
    if (ends_still_meet(paths, dead, count))
        return true;
    uint8_t *marks = allocate(marks_bytes(paths), 1);
    uint32_t chips = paths->fabric->chips, largest = 0, largest_at = 0;
    for (uint32_t chip = 0; chip < chips; chip++) {
        uint32_t island = mark_of(marks, chip) == UNSEEN ? mark_island(paths, marks, chip) : 0;
        if (island > largest) {
            largest = island;
            largest_at = chip;
        }
    }
    if (largest < chips) {
        memset(marks, 0, marks_bytes(paths));
        mark_island(paths, marks, largest_at);
        report_cut_off(marks, chips - largest, err);
    }
    free(marks);
    return largest == chips;
}

struct path_search *path_search_new(const struct wiring *wiring) {
    const struct fabric *fabric = &wiring->fabric;
    struct path_search *paths = allocate(1, sizeof *paths);
    *paths = (struct path_search){
        .fabric = fabric,
        .inner_nodes = wiring->inner_nodes,
        .queue = allocate(fabric->nodes, sizeof(uint32_t)),
    };
    /* An odd count, so that destinations a power of two apart do not share a slot. */
    paths->cache_slots =
        min_u32(2 * fabric->chips, (uint32_t)(CACHE_BYTES / marks_bytes(paths))) | 1;
    paths->cache = allocate(paths->cache_slots, sizeof *paths->cache);
    return paths;
}

void path_search_free(struct path_search *paths) {
    for (uint32_t slot = 0; slot < paths->cache_slots; slot++)
        free(paths->cache[slot].marks);
    free(paths->cache);
    free(paths->queue);
    free(paths);
}
