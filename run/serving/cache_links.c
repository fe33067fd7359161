#include "run/serving/cache_links.h"

#include "base/integers.h"
#include "run/serving/link_filling.h"
#include "sim/time.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_KEPT_ROUTES = 1 << 16, /* among more, few are taken twice */

    /* In a survey, each group meets between so many others, in about so many pieces in all. */
    LEAST_PARTNERS = 16,
    MOST_PARTNERS = 64,
    SURVEYED_PIECES = 1 << 17,
};

/* Its multiples fall in step with no side of a torus. */
static const double GOLDEN_SECTION = 0.6180339887498949;

struct link_share {
    uint32_t link;
    float crowding;
    double byte_s; /* that the link is busy, for each byte of the whole cache */
};

/* From one group to another. */
struct cache_route {
    uint32_t first, end; /* of its shares; both 0 until it is followed */
    double latency_s;
};

struct route_book {
    const struct serving_pool *from, *to;
    const uint32_t *first_links;
    const double *crowding; /* by link; NULL for the whole server */
    LIST_OF(struct link_share) shares;
    bool is_healthy;      /* take the fabric without its faults */
    replica_loads *loads; /* by pool, for a survey to list; or NULL */
};

struct cache_links {
    struct route_book book;
    struct cache_route *routes; /* by sender, then by receiver; NULL if they are not kept */
    double *free_s;             /* by link */
};

static const struct fabric *fabric_of(const struct server *server) {
    return server->pools[POOL_MAIN].deployment->job.machine->fabric;
}

/* Returns the latency on the way. */
static double follow_piece(struct route_book *book, struct cache_piece piece, double share) {
    const struct fabric *fabric = book->to->deployment->job.machine->fabric;
    const struct fabric_ops *ops = book->is_healthy ? fabric->healthy_ops : fabric->ops;
    uint64_t routes[MAX_ROUTES];
    int64_t latency_ps = 0;
    ops->routes(fabric, piece.from_chip, piece.to_chip, 0, 0, routes);
    for (uint32_t node = piece.from_chip; node != piece.to_chip;) {
        uint32_t port = ops->next_port(fabric, node, piece.to_chip, routes);
        struct link_spec spec = ops->link(fabric, node, port);
        uint32_t link = book->first_links[node] + port;
        float crowding = book->crowding ? (float)book->crowding[link] : 1;
        LIST_ADD(book->shares, ((struct link_share){link, crowding, share / spec.rate_Bps}));
        latency_ps += spec.latency_ps;
        node = spec.to;
    }
    return s_from_ps(latency_ps);
}

static struct cache_move move_between(const struct route_book *book, uint32_t from, uint32_t to) {
    return (struct cache_move){book->from->deployment, book->to->deployment,
                               pool_real_cache(book->from, from), pool_real_cache(book->to, to)};
}

static struct cache_route follow_move(struct route_book *book, uint32_t from, uint32_t to) {
    struct cache_move move = move_between(book, from, to);
    uint64_t tokens = move.to->job.longest_tokens;
    double bytes = deployment_moved_bytes(move.to, tokens);
    struct cache_route route = {.first = (uint32_t)book->shares.count};
    for (uint32_t index = 0, pieces = cache_move_pieces(move); index < pieces; index++) {
        struct cache_piece piece = cache_move_piece(move, index, tokens);
        route.latency_s = fmax(route.latency_s, follow_piece(book, piece, piece.bytes / bytes));
    }
    route.end = (uint32_t)book->shares.count;
    return route;
}

static const uint32_t *number_links(struct arena *arena, const struct fabric *fabric) {
    uint32_t *first_links = arena_allocate(arena, (size_t)fabric->nodes + 1, sizeof *first_links);
    for (uint32_t node = 0; node < fabric->nodes; node++)
        first_links[node + 1] = first_links[node] + fabric->ops->port_count(fabric, node);
    return first_links;
}

/* `share` is that of all the moves which this one stands for. */
static void survey_move(struct link_survey *survey, struct route_book *book, uint32_t from,
                        uint32_t to, double share) {
    book->shares.count = 0;
    follow_move(book, from, to);
    uint32_t senders = book->from->replicas, receivers = book->to->replicas;
    double slowest_byte_s = 0;
    for (size_t i = 0; i < book->shares.count; i++) {
        struct link_share own = book->shares.at[i];
        double busy_byte_s = survey->busy_byte_s[own.link] += share * own.byte_s;
        if (busy_byte_s > survey->busiest_byte_s)
            survey->busiest_byte_s = busy_byte_s;
        slowest_byte_s = own.byte_s > slowest_byte_s ? own.byte_s : slowest_byte_s;
        if (!book->loads)
            continue;
        LIST_ADD(book->loads[POOL_PREFILL],
                 ((struct replica_load){from % senders, own.link, share * senders * own.byte_s}));
        LIST_ADD(book->loads[POOL_MAIN],
                 ((struct replica_load){to % receivers, own.link, share * receivers * own.byte_s}));
    }
    survey->replica_byte_s[POOL_PREFILL][from % senders] += share * senders * slowest_byte_s;
    survey->replica_byte_s[POOL_MAIN][to % receivers] += share * receivers * slowest_byte_s;
}

static const struct link_survey *survey_links(struct arena *arena, const struct server *server,
                                              struct route_book book) {
    const struct fabric *fabric = fabric_of(server);
    struct link_survey *survey = arena_allocate(arena, 1, sizeof *survey);
    survey->first_links = server->links ? server->links->first_links : number_links(arena, fabric);
    survey->busy_byte_s = arena_allocate(arena, survey->first_links[fabric->nodes], sizeof(double));
    for (enum pool_role role = 0; role < POOLS; role++)
        survey->replica_byte_s[role] =
            arena_allocate(arena, server->pools[role].replicas, sizeof(double));

    book.from = &server->pools[POOL_PREFILL];
    book.to = &server->pools[POOL_MAIN];
    book.first_links = survey->first_links;
    uint32_t senders = pool_caches(book.from), receivers = pool_caches(book.to);
    uint32_t more = max_u32(senders, receivers), fewer = min_u32(senders, receivers);
    uint32_t afforded = SURVEYED_PIECES / more / cache_move_pieces(move_between(&book, 0, 0));
    uint32_t partners = min_u32(fewer, max_u32(LEAST_PARTNERS, min_u32(afforded, MOST_PARTNERS)));
    for (uint32_t round = 0; round < partners; round++) {
        uint32_t shift =
            partners == fewer ? round : (uint32_t)(fmod(round * GOLDEN_SECTION, 1) * fewer);
        for (uint32_t turn = 0; turn < more; turn++) {
            uint32_t other = (turn + shift) % fewer;
            survey_move(survey, &book, senders == more ? turn : other,
                        senders == more ? other : turn, 1.0 / partners / more);
        }
    }
    free(book.shares.at);
    return survey;
}

const struct link_survey *cache_links_survey(struct arena *arena, const struct server *server) {
    return survey_links(arena, server, (struct route_book){0});
}

/* The other replicas cannot take over more of a slow one's requests than they can compute. */
static double pool_moved_Bps(const struct server *server, enum pool_role role,
                             const replica_loads *loads, double computed_Bps) {
    uint32_t replicas = server->pools[role].replicas;
    double *rates_Bps = allocate(replicas, sizeof *rates_Bps);
    fill_links(loads, server->links->first_links[fabric_of(server)->nodes], rates_Bps, replicas);
    double moved_Bps = 0, served_Bps = 0, share_Bps = computed_Bps / replicas;
    bool holds_back = false;
    for (uint32_t replica = 0; replica < replicas; replica++) {
        moved_Bps += rates_Bps[replica];
        served_Bps += fmin(rates_Bps[replica], share_Bps);
        holds_back |= rates_Bps[replica] < share_Bps;
    }
    free(rates_Bps);
    return holds_back ? served_Bps : moved_Bps;
}

double cache_links_capacity_Bps(const struct server *server, const double computed_Bps[POOLS]) {
    double most_Bps = 1 / server->links->busiest_byte_s;
    if (!fabric_of(server)->healthy_ops)
        return most_Bps;
    struct arena arena = {0};
    replica_loads loads[POOLS] = {0};
    survey_links(&arena, server, (struct route_book){.loads = loads});
    for (enum pool_role role = 0; role < POOLS; role++) {
        most_Bps = fmax(most_Bps, pool_moved_Bps(server, role, &loads[role], computed_Bps[role]));
        free(loads[role].at);
    }
    most_Bps = fmin(
        most_Bps,
        1 / survey_links(&arena, server, (struct route_book){.is_healthy = true})->busiest_byte_s);
    arena_free(&arena);
    return most_Bps;
}

static const double *find_crowding(struct arena *arena, const struct server *sample, size_t count) {
    double *crowding = cache_links_survey(arena, sample)->busy_byte_s;
    for (size_t link = 0; link < count; link++) {
        double whole = sample->links->busy_byte_s[link], own = sample->share * crowding[link];
        crowding[link] = whole > 0 && own > 0 ? whole / own : 1;
    }
    return crowding;
}

static void release_links(void *object) {
    free(((struct cache_links *)object)->book.shares.at);
}

struct cache_links *cache_links_new(struct arena *arena, const struct server *server) {
    const struct serving_pool *from = &server->pools[POOL_PREFILL], *to = &server->pools[POOL_MAIN];
    size_t count = server->links->first_links[fabric_of(server)->nodes];
    size_t pairs = (size_t)pool_caches(from) * pool_caches(to);
    struct cache_links *links = arena_allocate(arena, 1, sizeof *links);
    links->book = (struct route_book){from, to, server->links->first_links};
    links->free_s = arena_allocate(arena, count, sizeof *links->free_s);
    if (pairs <= MOST_KEPT_ROUTES)
        links->routes = arena_allocate(arena, pairs, sizeof *links->routes);
    if (server_is_sample(server))
        links->book.crowding = find_crowding(arena, server, count);
    arena_adopt(arena, links, release_links);
    return links;
}

static struct cache_route route_of(struct cache_links *links, uint32_t from, uint32_t to) {
    if (!links->routes) {
        links->book.shares.count = 0;
        return follow_move(&links->book, from, to);
    }
    struct cache_route *route = &links->routes[from * pool_caches(links->book.to) + to];
    if (!route->end)
        *route = follow_move(&links->book, from, to);
    return *route;
}

double cache_links_carry(struct cache_links *links, uint32_t from, uint32_t to, double bytes,
                         double now_s) {
    struct cache_route route = route_of(links, from, to);
    double longest_s = 0;
    for (size_t i = route.first; i < route.end; i++) {
        struct link_share share = links->book.shares.at[i];
        double *free_s = &links->free_s[share.link], own_s = bytes * share.byte_s;
        double wait_s = *free_s - now_s > 0 ? *free_s - now_s : 0;
        *free_s = now_s + wait_s + share.crowding * own_s;
        own_s += wait_s / share.crowding;
        longest_s = own_s > longest_s ? own_s : longest_s;
    }
    return now_s + longest_s + route.latency_s;
}
