#include "run/serving/sample.h"

#include "base/integers.h"
#include "run/serving/cache_links.h"

#include <math.h>
#include <stdlib.h>

/* A sample has at least the first number of requests in progress. Up to the second, it also has
 * enough replicas to leave the router a wide choice, and to show what jitter does. */
static const double LEAST_IN_PROGRESS = 2500, AFFORDED_IN_PROGRESS = 6000;

enum {
    LEAST_REPLICAS = 4,
    LEAST_WIDE_REPLICAS = 2, /* whose groups are a wide choice */
    USUAL_REPLICAS = 8,
    JITTERED_REPLICAS = 32,
    WIDE_GROUPS = 16,
};

static const double LARGEST_SHARE = 0.5;
static const double LEAST_SPREAD = 0.005; /* of a stratum that is worth cutting */
static const double MOST_STRATA = 0.75;   /* for each replica of the sample */

struct sample_size {
    uint32_t replicas, groups;
};

/* A step takes as long as its busiest group, and only those that take no prompts are much alike. */
static uint32_t least_groups(const struct server *server, enum pool_role role) {
    return role == POOL_MAIN && server_is_split(server) ? 1 : server->pools[role].groups;
}

static uint32_t usual_replicas(const struct server *server, enum pool_role role) {
    return min_u32(server->pools[role].replicas,
                   server->has_jitter ? JITTERED_REPLICAS : USUAL_REPLICAS);
}

static double least_share(const struct server *server, enum pool_role role, double in_progress) {
    const struct serving_pool *pool = &server->pools[role];
    double each = (double)least_groups(server, role) / pool_caches(pool);
    double usual = fmin(each * usual_replicas(server, role), AFFORDED_IN_PROGRESS / in_progress);
    uint32_t least =
        least_groups(server, role) >= WIDE_GROUPS ? LEAST_WIDE_REPLICAS : LEAST_REPLICAS;
    return fmax(fmax(usual, each * min_u32(pool->replicas, least)),
                LEAST_IN_PROGRESS / in_progress);
}

/* The nearest to that share. Groups are left out before the usual replicas are. */
static struct sample_size size_for(const struct server *server, enum pool_role role, double share) {
    const struct serving_pool *pool = &server->pools[role];
    double caches = share * pool_caches(pool);
    double groups = fmax(least_groups(server, role),
                         fmin(ceil(caches / usual_replicas(server, role)), pool->groups));
    return (struct sample_size){(uint32_t)fmax(1, fmin(round(caches / groups), pool->replicas)),
                                (uint32_t)groups};
}

struct ranked_replica {
    uint32_t replica;
    double speed;
    double delay; /* its pace and the time of its caches on the way, each against a usual one */
};

static int slowest_first(const void *left, const void *right) {
    const struct ranked_replica *a = left, *b = right;
    if (a->delay != b->delay)
        return a->delay > b->delay ? -1 : 1;
    return (a->replica > b->replica) - (a->replica < b->replica);
}

/* NULL on failure. */
static struct ranked_replica *rank_replicas(struct arena *arena, const struct server *server,
                                            enum pool_role role, const struct capacity *capacity,
                                            struct error *err) {
    uint32_t count = server->pools[role].replicas;
    double *paces_s = arena_allocate(arena, count, sizeof *paces_s), least_s = INFINITY;
    if (!server_paces(server, role, &capacity->full_steps[role], paces_s, err))
        return NULL;
    for (uint32_t replica = 0; replica < count; replica++)
        least_s = fmin(least_s, paces_s[replica]);
    struct ranked_replica *ranked = arena_allocate(arena, count, sizeof *ranked);
    for (uint32_t replica = 0; replica < count; replica++) {
        ranked[replica] =
            (struct ranked_replica){replica, 1 / paces_s[replica], paces_s[replica] / least_s};
        if (server_is_split(server))
            ranked[replica].delay +=
                server->links->replica_byte_s[role][replica] * capacity->sender_Bps;
    }
    qsort(ranked, count, sizeof *ranked, slowest_first);
    return ranked;
}

struct stratum {
    uint32_t first, end; /* in the ranking */
    uint32_t picks;
};

/* How far its replicas differ, times its weight among those that are as slow. */
static double worth_of_cutting(const struct ranked_replica *ranked, uint32_t count,
                               struct stratum stratum) {
    double spread = ranked[stratum.first].delay / ranked[stratum.end - 1].delay - 1;
    double tail = count * (1 - TAIL_PERCENTILE / 100.0);
    return spread > LEAST_SPREAD ? spread * (stratum.end - stratum.first) / (stratum.end + tail)
                                 : 0;
}

/* Returns how many. Each cut is halfway between the slowest and the quickest of a stratum. */
static uint32_t cut_strata(const struct ranked_replica *ranked, uint32_t count,
                           struct stratum *strata, uint32_t most) {
    strata[0] = (struct stratum){0, count, 1};
    for (uint32_t made = 1; made < most; made++) {
        struct stratum *widest = strata;
        for (struct stratum *other = strata; other < strata + made; other++)
            if (worth_of_cutting(ranked, count, *other) > worth_of_cutting(ranked, count, *widest))
                widest = other;
        if (worth_of_cutting(ranked, count, *widest) == 0)
            return made;
        double middle = (ranked[widest->first].delay + ranked[widest->end - 1].delay) / 2;
        strata[made] = *widest;
        while (ranked[strata[made].first].delay > middle)
            strata[made].first++;
        widest->end = strata[made].first;
    }
    return most;
}

static double replicas_a_pick(const struct stratum *stratum) {
    return (double)(stratum->end - stratum->first) / stratum->picks;
}

static void add_pick(struct stratum *strata, uint32_t count) {
    struct stratum *neediest = strata;
    for (struct stratum *other = strata; other < strata + count; other++)
        if (replicas_a_pick(other) > replicas_a_pick(neediest))
            neediest = other;
    neediest->picks++;
}

/* Each weight is how many like it a pick stands for. Returns their speeds together. */
static double pick_from(const struct ranked_replica *ranked, const struct stratum *stratum,
                        struct replica_pick *picks) {
    double speed = 0, picked_speed = 0;
    for (uint32_t i = stratum->first; i < stratum->end; i++)
        speed += ranked[i].speed;
    for (uint32_t i = 0; i < stratum->picks; i++) {
        uint32_t place = stratum->first + (uint32_t)((i + 0.5) * replicas_a_pick(stratum));
        picks[i].replica = ranked[place].replica;
        picked_speed += ranked[place].speed;
    }
    for (uint32_t i = 0; i < stratum->picks; i++)
        picks[i].weight = speed / picked_speed;
    return picked_speed;
}

static int by_replica(const void *left, const void *right) {
    const struct replica_pick *a = left, *b = right;
    return (a->replica > b->replica) - (a->replica < b->replica);
}

/* Returns the share of the pool's requests that it then serves. */
static double narrow_pool(struct serving_pool *pool, struct arena *arena,
                          const struct ranked_replica *ranked, struct sample_size size) {
    struct stratum *strata = arena_allocate(arena, size.replicas, sizeof *strata);
    uint32_t most = min_u32((uint32_t)ceil(MOST_STRATA * size.replicas), JITTERED_REPLICAS);
    uint32_t count = cut_strata(ranked, pool->replicas, strata, most);
    for (uint32_t picked = count; picked < size.replicas; picked++)
        add_pick(strata, count);

    struct replica_pick *picks = arena_allocate(arena, size.replicas, sizeof *picks);
    double speed = 0, picked_speed = 0;
    for (uint32_t i = 0, picked = 0; i < count; picked += strata[i++].picks)
        picked_speed += pick_from(ranked, &strata[i], &picks[picked]);
    for (uint32_t i = 0; i < pool->replicas; i++)
        speed += ranked[i].speed;
    for (uint32_t i = 0; i < size.replicas; i++)
        picks[i].weight *= picked_speed / speed;
    /* Of equals the router takes the first, so their order matters. */
    qsort(picks, size.replicas, sizeof *picks, by_replica);
    pool->picks = picks;
    pool->replicas = size.replicas;
    pool->groups = size.groups;
    return picked_speed / speed * pool_group_share(pool);
}

bool server_sample(struct server *sample, struct arena *arena, const struct server *whole,
                   const struct capacity *capacity, double in_progress, struct error *err) {
    *sample = *whole;
    double share = 0;
    for (enum pool_role role = 0; role < server_pool_count(whole); role++)
        share = fmax(share, least_share(whole, role, in_progress));
    if (share > LARGEST_SHARE)
        return true;
    for (enum pool_role role = 0; role < server_pool_count(whole); role++) {
        const struct ranked_replica *ranked = rank_replicas(arena, whole, role, capacity, err);
        if (!ranked)
            return false;
        share = narrow_pool(&sample->pools[role], arena, ranked, size_for(whole, role, share));
        if (role == POOL_MAIN)
            sample->share = share;
        sample->pools[role].stretch = share / sample->share;
    }
    return true;
}
