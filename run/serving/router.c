#include "run/serving/router.h"

#include "base/integers.h"

#include <math.h>

/* Assumed: finding a whole prompt in a cache is worth this many more requests there, or this share
 * more where that is more. */
static const double HIT_WORTH_REQUESTS = 8, HIT_WORTH_SHARE = 0.5;

enum {
    LOAD_SHIFT = 32
};

static void replay_match(uint64_t *nodes, size_t node) {
    uint64_t left = nodes[2 * node], right = nodes[2 * node + 1];
    nodes[node] = left < right ? left : right;
}

struct request_router router_new(struct arena *arena, uint32_t caches,
                                 struct prefix_caches *prefixes) {
    uint64_t *nodes = arena_allocate(arena, 2 * (size_t)caches, sizeof *nodes);
    for (uint32_t cache = 0; cache < caches; cache++)
        nodes[caches + cache] = cache;
    for (size_t node = caches; --node > 0;)
        replay_match(nodes, node);
    return (struct request_router){nodes, caches, prefixes,
                                   arena_allocate(arena, prefixes ? caches : 0, sizeof(uint32_t)),
                                   caches - 1};
}

static void change_load(struct request_router *router, uint32_t cache, int change) {
    size_t node = router->caches + cache;
    router->nodes[node] += (uint64_t)change << LOAD_SHIFT;
    while ((node /= 2) > 0)
        replay_match(router->nodes, node);
}

static double load_at(const struct request_router *router, size_t node) {
    return (double)(router->nodes[node] >> LOAD_SHIFT);
}

/* Equals take turns, so that new prefixes spread over all the caches. */
static uint32_t choose_by_prefix(struct request_router *router, const struct request *request) {
    double token_worth =
        fmax(HIT_WORTH_REQUESTS, HIT_WORTH_SHARE * load_at(router, 1)) / request->input_tokens;
    double least = INFINITY;
    prefix_caches_match(router->prefixes, request->prefix, router->matched_tokens);
    uint32_t cache = router->last_chosen, best = 0;
    for (uint32_t turn = 0; turn < router->caches; turn++) {
        cache = wrap_below(cache + 1, router->caches);
        double cost =
            load_at(router, router->caches + cache) - token_worth * router->matched_tokens[cache];
        if (cost < least) {
            least = cost;
            best = cache;
        }
    }
    if (2 * (uint64_t)router->matched_tokens[best] < request->input_tokens)
        router->last_chosen = best;
    return best;
}

uint32_t router_choose(struct request_router *router, const struct request *request) {
    uint32_t cache =
        router->prefixes ? choose_by_prefix(router, request) : (uint32_t)router->nodes[1];
    change_load(router, cache, 1);
    return cache;
}

void router_note_done(struct request_router *router, uint32_t cache) {
    change_load(router, cache, -1);
}
