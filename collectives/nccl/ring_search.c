#include "collectives/nccl/ring_search.h"

#include "base/integers.h"
#include "sim/schedule.h"
#include "topology/node/host.h"

#include <assert.h>
#include <string.h>

enum {
    SEARCH_STEPS = 200000,
    RINGS_PER_CABLE = 2, /* some graphs, such as four fully linked GPUs, fill only in halves */
};

struct search {
    uint32_t members, limit, steps;
    /* The rings that each link can still take. */
    uint32_t spare[MAX_SEARCHED_MEMBERS][MAX_SEARCHED_MEMBERS];
    uint16_t path[MAX_LANES * MAX_SEARCHED_MEMBERS];
    uint16_t *best;
    uint32_t best_rings;
};

static bool is_over(const struct search *search) {
    return search->best_rings == search->limit || search->steps >= SEARCH_STEPS;
}

/* Among the `candidates`, a bit each, the one with the widest spare link from `from`. */
static uint32_t widest(const struct search *search, uint32_t from, uint32_t candidates) {
    uint32_t best = floor_log2(candidates);
    for (uint32_t to = best; to-- > 0;)
        if (candidates >> to & 1 && search->spare[from][to] >= search->spare[from][best])
            best = to;
    return best;
}

/* `path` holds `length` stops, every ring starting at member 0. `unvisited` is of the last ring. */
static void extend(struct search *search, uint32_t length, uint32_t unvisited) {
    uint32_t from = search->path[length - 1], everyone_else = (1U << search->members) - 2;
    search->steps++;
    for (uint32_t candidates = unvisited ? unvisited : 1; candidates && !is_over(search);) {
        uint32_t to = widest(search, from, candidates);
        if (!search->spare[from][to])
            return;
        candidates &= ~(1U << to);
        if (!to && length / search->members > search->best_rings) {
            search->best_rings = length / search->members;
            memcpy(search->best, search->path, length * sizeof *search->path);
        }
        if (is_over(search))
            return;
        search->path[length] = (uint16_t)to;
        search->spare[from][to]--;
        extend(search, length + 1, to ? unvisited & ~(1U << to) : everyone_else);
        search->spare[from][to]++;
    }
}

uint32_t ring_search(const struct system *system, const uint32_t *chips, uint32_t count,
                     uint16_t *orders) {
    assert(count > 2 && count <= MAX_SEARCHED_MEMBERS);
    struct search search = {.members = count, .limit = MAX_LANES, .best = orders};
    for (uint32_t from = 0; from < count; from++) {
        uint32_t rings = 0;
        for (uint32_t to = 0; to < count; to++) {
            if (to != from)
                search.spare[from][to] =
                    RINGS_PER_CABLE * host_cables_between(system, chips[from], chips[to]);
            rings += search.spare[from][to];
        }
        search.limit = min_u32(search.limit, rings);
    }
    extend(&search, 1, (1U << count) - 2);
    return search.best_rings;
}
