#include "run/serving/cache_links.h"

#include "base/numbering.h"
#include "sim/time.h"

#include <math.h>
#include <stdlib.h>

struct link_share {
    uint32_t link;
    double byte_s; /* that the link is busy, for each byte of the whole cache */
};

/* From one group to another. */
struct cache_route {
    size_t first, end; /* of its shares */
    double latency_s;
};

struct cache_links {
    struct numbering links, pairs;
    LIST_OF(double) free_s;             /* by link */
    LIST_OF(struct cache_route) routes; /* by pair */
    LIST_OF(struct link_share) shares;
};

static void release_links(void *object) {
    struct cache_links *links = object;
    numbering_free(&links->links);
    numbering_free(&links->pairs);
    free(links->free_s.at);
    free(links->routes.at);
    free(links->shares.at);
}

struct cache_links *cache_links_new(struct arena *arena) {
    struct cache_links *links = arena_allocate(arena, 1, sizeof *links);
    arena_adopt(arena, links, release_links);
    return links;
}

/* Returns the latency on the way. */
static double follow_piece(struct cache_links *links, const struct fabric *fabric,
                           struct cache_piece piece, double share) {
    uint64_t routes[MAX_ROUTES];
    int64_t latency_ps = 0;
    fabric->ops->routes(fabric, piece.from_chip, piece.to_chip, 0, 0, routes);
    for (uint32_t node = piece.from_chip; node != piece.to_chip;) {
        uint32_t name[] = {node, fabric->ops->next_port(fabric, node, piece.to_chip, routes)};
        struct link_spec spec = fabric->ops->link(fabric, node, name[1]);
        uint32_t link = numbering_add(&links->links, name, sizeof name);
        if (link == links->free_s.count)
            LIST_ADD(links->free_s, 0);
        LIST_ADD(links->shares, ((struct link_share){link, share / spec.rate_Bps}));
        latency_ps += spec.latency_ps;
        node = spec.to;
    }
    return s_from_ps(latency_ps);
}

static const struct cache_route *route_of(struct cache_links *links, struct cache_move move) {
    uint32_t ends[] = {move.from_cache, move.to_cache};
    uint32_t pair = numbering_add(&links->pairs, ends, sizeof ends);
    if (pair < links->routes.count)
        return &links->routes.at[pair];
    const struct serving_job *job = &move.to->job;
    double bytes = deployment_moved_bytes(move.to, job->longest_tokens);
    struct cache_route route = {.first = links->shares.count};
    for (uint32_t index = 0; index < cache_move_pieces(move); index++) {
        struct cache_piece piece = cache_move_piece(move, index, job->longest_tokens);
        route.latency_s = fmax(
            route.latency_s, follow_piece(links, job->machine->fabric, piece, piece.bytes / bytes));
    }
    route.end = links->shares.count;
    LIST_ADD(links->routes, route);
    return &links->routes.at[pair];
}

double cache_links_carry(struct cache_links *links, struct cache_move move, uint64_t tokens,
                         double now_s) {
    const struct cache_route *route = route_of(links, move);
    double bytes = deployment_moved_bytes(move.to, tokens), end_s = now_s;
    for (size_t i = route->first; i < route->end; i++) {
        struct link_share share = links->shares.at[i];
        double *free_s = &links->free_s.at[share.link];
        *free_s = (*free_s > now_s ? *free_s : now_s) + bytes * share.byte_s;
        end_s = *free_s > end_s ? *free_s : end_s;
    }
    return end_s + route->latency_s;
}

double cache_links_free_s(const struct cache_links *links) {
    double last_s = 0;
    for (size_t link = 0; link < links->free_s.count; link++)
        last_s = fmax(last_s, links->free_s.at[link]);
    return last_s;
}
