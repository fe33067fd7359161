#include "run/serving/capacity.h"

#include "base/integers.h"
#include "run/serving/cache_links.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* A *wave* is as many requests as can be in progress at once. */
enum {
    SAMPLED_REPLICAS = 16,
    OFFERED_WAVES = 2, /* so that one is always waiting */
    WARM_UP_WAVES = 2,
    MEASURED_WAVES = 2,
    AVERAGED_WAVES = 2,        /* a bunch can be more than one, if it is admitted before it grows */
    UNEVEN_MEASURED_WAVES = 6, /* where requests differ or are preempted, and so fall out of step */
    LARGE_WAVE_REQUESTS = 2048,   /* unless so many even that out */
    LEAST_MEASURED_CHUNKS = 2000, /* of prompts */
    MOST_WAVE_REQUESTS = 1 << 20,
    AMPLE_WAVE_REQUESTS = 1 << 14, /* past which groups are left out, down to: */
    LEAST_MEASURED_GROUPS = 8,
};

struct request_wave {
    size_t count;
    bool fills_caches;
};

static struct request_wave wave_of(const struct server *server,
                                   const struct request_list *requests) {
    const struct serving_pool *pool = &server->pools[POOL_MAIN];
    const struct batching_policy *policy = &server->policy;
    double input_tokens = 0, output_tokens = 0, count = (double)requests->count;
    for (size_t i = 0; i < requests->count; i++) {
        input_tokens += requests->at[i].input_tokens * (1 - requests->prefixes.shared);
        output_tokens += requests->at[i].output_tokens;
    }
    double batch = policy->max_batch, computed_tokens = input_tokens * (1 - policy->prefix_hit);
    bool only_prompts = output_tokens == count; /* which a step's tokens limit */
    if (only_prompts && policy->batching != BATCHING_STATIC)
        batch = fmin(batch, ceil(policy->step_tokens * count / computed_tokens) + 1);
    /* A request holds half of its output on average, and room is kept for part of the rest. */
    double held_tokens = input_tokens + output_tokens * (1 + policy->reserved_output) / 2;
    double held = deployment_requests_held(pool->deployment, (uint64_t)ceil(held_tokens / count));
    batch *= pool->deployment->job.layout.pp;
    return (struct request_wave){
        (size_t)fmin(fmax(1, fmin(held, batch)) * pool_caches(pool), MOST_WAVE_REQUESTS),
        held < batch && !only_prompts};
}

/* Whole waves, since requests can leave in bunches, or whole repeats of a list. */
static size_t measured_requests(const struct server *server, const struct request_list *requests,
                                struct request_wave wave) {
    size_t period = requests->count > 1 ? requests->count : wave.count;
    bool is_uneven = requests->count > 1 ? wave.count < LARGE_WAVE_REQUESTS : wave.fills_caches;
    double waves = is_uneven ? UNEVEN_MEASURED_WAVES : MEASURED_WAVES;
    double chunks = (double)divide_up(requests->at[0].input_tokens, server->policy.step_tokens);
    size_t least = (size_t)fmax(waves * (double)wave.count, LEAST_MEASURED_CHUNKS / chunks);
    return divide_up(least, period) * period;
}

/* The first of the requests that arrive with this one, because one step has ended as many. */
static size_t start_of_bunch(const struct service *service, size_t request) {
    while (request > 0 &&
           service->timings[request - 1].arrival_s == service->timings[request].arrival_s)
        request--;
    return request;
}

/* From one arrival to that `measured` later. Requests leave in bunches, so it depends on where it
 * starts: take the mean over whole bunches. */
static double mean_span_s(const struct service *service, size_t first, size_t wave,
                          size_t measured) {
    size_t start = start_of_bunch(service, first + 1),
           end = start_of_bunch(service, first + 1 + AVERAGED_WAVES * wave);
    end = end > start ? end : start + 1;
    double sum_s = 0;
    for (size_t i = start; i < end; i++)
        sum_s += service->timings[i + measured].arrival_s - service->timings[i].arrival_s;
    return sum_s / (double)(end - start);
}

/* Of the replicas that a server with one pool has in use. In a closed loop, the arrivals past the
 * first are the departures in order. */
static bool measure_in_use(const struct server *server, const struct request_list *requests,
                           const struct session *session, struct capacity *capacity,
                           struct error *err) {
    struct request_wave own = wave_of(server, requests);
    size_t wave = own.count, measured = measured_requests(server, requests, own);
    size_t first = (OFFERED_WAVES + WARM_UP_WAVES) * wave - 1,
           last = first + AVERAGED_WAVES * wave + measured;

    struct prefix_tree prefixes =
        prefix_tree_repeat(&requests->prefixes, last / requests->count + 1);
    struct request *repeated = allocate(last + 1, sizeof *repeated);
    for (size_t i = 0; i <= last; i++) {
        repeated[i] = requests->at[i % requests->count];
        if (repeated[i].prefix != NO_PREFIX)
            repeated[i].prefix += (uint32_t)(i / requests->count * requests->prefixes.count);
    }
    struct offered_load load = {repeated, last + 1, &prefixes, .concurrency = OFFERED_WAVES * wave,
                                .ends_at_last_arrival = true};
    struct service service;
    bool ok = service_simulate(&service, server, &load, session, err);
    if (ok) {
        double span_s = mean_span_s(&service, first, wave, measured);
        double groups = pool_group_share(&server->pools[POOL_MAIN]);
        capacity->rate_per_s = (double)measured / span_s / groups;
        capacity->running = service.pools[POOL_MAIN].peak_running / groups;
        capacity->stage_requests =
            (double)load.count * server->pools[POOL_MAIN].deployment->job.layout.pp;
        capacity->full_steps[POOL_MAIN] = pool_mean_step(&service.pools[POOL_MAIN]);
    }
    service_free(&service);
    free(repeated);
    free(prefixes.at);
    return ok;
}

/* Replicas whose caches a router fills are not independent, nor are their groups. */
static struct server measured_part(const struct server *server,
                                   const struct request_list *requests) {
    struct server part = *server;
    struct serving_pool *pool = &part.pools[POOL_MAIN];
    pool->replicas = requests->prefixes.count ? min_u32(pool->replicas, SAMPLED_REPLICAS) : 1;
    while (wave_of(&part, requests).count > AMPLE_WAVE_REQUESTS) {
        if (pool->replicas >= 2 && pool_caches(pool) >= 2 * LEAST_MEASURED_GROUPS)
            pool->replicas /= 2;
        else if (pool->groups >= 2 * LEAST_MEASURED_GROUPS)
            pool->groups /= 2;
        else
            break;
    }
    return part;
}

static double speed_of(const double *paces_s, uint32_t count) {
    double speed = 0;
    for (uint32_t replica = 0; replica < count; replica++)
        speed += 1 / paces_s[replica];
    return speed;
}

/* The first of the `count` replicas in a row that are quickest together. */
static uint32_t quickest_run(const double *paces_s, uint32_t all, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t first = 1; first + count <= all; first++)
        if (speed_of(paces_s + first, count) > speed_of(paces_s + best, count))
            best = first;
    return best;
}

/* Of a server with one pool. A fault that spares the quickest replicas leaves their measurement as
 * it was, and so can only lower the sum. */
static bool measure_pool(const struct server *server, const struct request_list *requests,
                         const struct session *session, struct capacity *capacity,
                         struct error *err) {
    assert(requests->count > 0);
    struct server part = measured_part(server, requests);
    uint32_t all = server->pools[POOL_MAIN].replicas, count = part.pools[POOL_MAIN].replicas;
    if (!measure_in_use(&part, requests, session, capacity, err))
        return false;
    capacity->running *= all;
    if (count == all)
        return true;
    double *paces_s = allocate(all, sizeof *paces_s);
    bool ok = server_paces(server, POOL_MAIN, &capacity->full_steps[POOL_MAIN], paces_s, err);
    uint32_t first = ok ? quickest_run(paces_s, all, count) : 0;
    struct capacity quickest = *capacity;
    if (first > 0) {
        struct replica_pick picks[SAMPLED_REPLICAS];
        for (uint32_t i = 0; i < count; i++)
            picks[i] = (struct replica_pick){first + i, 1};
        part.pools[POOL_MAIN].picks = picks;
        ok = measure_in_use(&part, requests, session, &quickest, err);
    }
    if (ok)
        capacity->rate_per_s =
            quickest.rate_per_s * speed_of(paces_s, all) / speed_of(paces_s + first, count);
    free(paces_s);
    return ok;
}

/* One pool of a split server, as a server of its own with just its part of each request. */
static bool measure_split_pool(const struct server *server, enum pool_role role,
                               const struct request_list *requests, const struct session *session,
                               struct capacity *capacity, struct error *err) {
    struct server alone = *server;
    alone.pools[POOL_MAIN] = server->pools[role];
    alone.pools[POOL_PREFILL].replicas = 0;
    struct request_list parts = {.at = allocate(requests->count, sizeof *parts.at),
                                 requests->count};
    if (role == POOL_PREFILL)
        parts.prefixes = requests->prefixes;
    else
        alone.policy.prefix_hit = 1;
    for (size_t i = 0; i < parts.count; i++) {
        parts.at[i] = requests->at[i];
        if (role == POOL_PREFILL) {
            parts.at[i].output_tokens = 1;
        } else {
            parts.at[i].output_tokens = max_u32(1, parts.at[i].output_tokens - 1);
            parts.at[i].prefix = NO_PREFIX;
        }
    }
    bool ok = measure_pool(&alone, &parts, session, capacity, err);
    free(parts.at);
    return ok;
}

bool capacity_measure(const struct server *server, const struct request_list *requests,
                      const struct session *session, struct capacity *capacity, struct error *err) {
    /* A queue that never empties is past the front end. */
    struct server full = *server;
    full.policy.host.front_end_s = full.policy.host.front_end_token_s = 0;
    if (!server_is_split(server))
        return measure_pool(&full, requests, session, capacity, err);
    struct capacity prefill;
    if (!measure_split_pool(&full, POOL_PREFILL, requests, session, &prefill, err) ||
        !measure_split_pool(&full, POOL_MAIN, requests, session, capacity, err))
        return false;
    double *rates = capacity->part_per_s;
    rates[PART_DECODE_POOL] = capacity->rate_per_s;
    rates[PART_PREFILL_POOL] = prefill.rate_per_s;
    double bytes = deployment_moved_bytes(server->pools[POOL_MAIN].deployment,
                                          (uint64_t)round(requests_means(requests).input_tokens));
    double computed_Bps[POOLS] = {
        [POOL_MAIN] = bytes * capacity->rate_per_s, [POOL_PREFILL] = bytes * prefill.rate_per_s};
    rates[PART_CACHE_LINKS] = cache_links_capacity_Bps(server, computed_Bps) / bytes;
    capacity->sender_Bps = bytes * prefill.rate_per_s / pool_caches(&server->pools[POOL_PREFILL]);
    capacity->full_steps[POOL_PREFILL] = prefill.full_steps[POOL_MAIN];
    capacity->binding = 0;
    for (enum service_part part = 0; part < SERVICE_PARTS; part++)
        if (rates[part] < rates[capacity->binding])
            capacity->binding = part;
    capacity->rate_per_s = rates[capacity->binding];
    capacity->running =
        capacity->running * capacity->rate_per_s / rates[PART_DECODE_POOL] + prefill.running;
    return true;
}
