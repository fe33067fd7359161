#include "run/serving/capacity.h"

#include "base/integers.h"
#include "base/statistics.h"
#include "run/serving/cache_links.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* NAN if the request has no such wait. */
static double wait_of(const struct request_timing *timing, const struct request *request,
                      enum wait wait) {
    uint32_t gaps = request->output_tokens - 1;
    switch (wait) {
    case WAIT_QUEUE:
        return timing->admitted_s - timing->arrival_s;
    case WAIT_FIRST_TOKEN:
        return timing->first_token_s - timing->arrival_s;
    case WAIT_PER_TOKEN:
        return gaps ? (timing->done_s - timing->first_token_s) / gaps : NAN;
    default:
        return timing->done_s - timing->arrival_s;
    }
}

struct distribution wait_distribution(const struct service *service,
                                      const struct offered_load *load, enum wait wait) {
    double *waits_s = allocate(service->count, sizeof *waits_s), sum_s = 0;
    size_t count = 0;
    for (size_t i = 0; i < service->count; i++) {
        double wait_s = wait_of(&service->timings[i], &load->requests[i], wait);
        if (!isnan(wait_s)) {
            waits_s[count++] = wait_s;
            sum_s += wait_s;
        }
    }
    sort_numbers(waits_s, count);

    struct distribution distribution = {count ? sum_s / (double)count : NAN};
    for (size_t percent = 0; percent < PERCENTILES; percent++)
        distribution.percentile_s[percent] = percentile(waits_s, count, percent);
    free(waits_s);
    return distribution;
}

static bool tail_is_within(const struct service *service, const struct offered_load *load,
                           enum wait wait, double limit_s) {
    size_t count = 0, within = 0;
    for (size_t i = 0; limit_s > 0 && i < service->count; i++) {
        double wait_s = wait_of(&service->timings[i], &load->requests[i], wait);
        count += !isnan(wait_s);
        within += wait_s <= limit_s;
    }
    return within >= percentile_rank(count, TAIL_PERCENTILE);
}

bool meets_targets(const struct service *service, const struct offered_load *load,
                   struct latency_targets targets) {
    return !service->gave_up && tail_is_within(service, load, WAIT_FIRST_TOKEN, targets.ttft_s) &&
           tail_is_within(service, load, WAIT_PER_TOKEN, targets.tpot_s);
}

/* A *wave* is as many requests as can be in progress at once. */
enum {
    SAMPLED_REPLICAS = 16,
    OFFERED_WAVES = 2, /* so that one is always waiting */
    WARM_UP_WAVES = 2,
    MEASURED_WAVES = 2,
    UNEVEN_MEASURED_WAVES = 6,    /* where replicas or requests differ, and so fall out of step */
    LARGE_WAVE_REQUESTS = 2048,   /* unless so many even that out */
    LEAST_MEASURED_CHUNKS = 2000, /* of prompts */
    MOST_WAVE_REQUESTS = 1 << 20,
    MOVES_A_GROUP = 64, /* that measure the links between pools */
};

/* The default count of an open load. */
static const double USUAL_ROUNDS = 20, MOST_USUAL_REQUESTS = 8e4; /* or else LEAST_ROUNDS */
static const double LEAST_OPEN_REQUESTS = 2e4, MOST_OPEN_REQUESTS = 1e6;
static const double REQUESTS_PER_SQUARED_BURSTINESS = 5000;

/* The search for the highest rate. */
static const double RATE_TOLERANCE = 0.01;
static const double FIRST_STRIDE = 1.04; /* from a hint; each is the square of the last */
static const double STEEP_DESCENT = 8;   /* the divisor, once halving has found no good rate */

enum {
    HALVINGS_BEFORE_DESCENT = 2,
    USUAL_BISECTIONS = 10, /* for the progress bar */
};

static size_t wave_size(const struct server *server, const struct request_list *requests) {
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
    double in_group = fmax(1, fmin(held, batch * pool->deployment->job.layout.pp));
    return (size_t)fmin(in_group * pool->deployment->groups * pool->replicas, MOST_WAVE_REQUESTS);
}

/* Whole waves, since requests can leave in bunches, or whole repeats of a list. */
static size_t measured_requests(const struct server *server, const struct request_list *requests,
                                size_t wave) {
    size_t period = requests->count > 1 ? requests->count : wave;
    double waves = server->is_healthy && (requests->count == 1 || wave >= LARGE_WAVE_REQUESTS)
                       ? MEASURED_WAVES
                       : UNEVEN_MEASURED_WAVES;
    double chunks = (double)divide_up(requests->at[0].input_tokens, server->policy.step_tokens);
    size_t least = (size_t)fmax(waves * (double)wave, LEAST_MEASURED_CHUNKS / chunks);
    return divide_up(least, period) * period;
}

/* Of a server with one pool. In a closed loop, the arrivals past the first are the departures in
 * order. Replicas whose caches a router fills are not independent. */
static bool measure_pool(const struct server *server, const struct request_list *requests,
                         const struct session *session, struct capacity *capacity,
                         struct error *err) {
    assert(requests->count > 0);
    struct server sample = *server;
    uint32_t replicas = server->pools[POOL_MAIN].replicas;
    bool one_stands_for_all = server->is_healthy && !requests->prefixes.count;
    sample.pools[POOL_MAIN].replicas = one_stands_for_all ? 1 : min_u32(replicas, SAMPLED_REPLICAS);
    size_t wave = wave_size(&sample, requests),
           measured = measured_requests(server, requests, wave);
    size_t first = (OFFERED_WAVES + WARM_UP_WAVES) * wave - 1, last = first + measured;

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
    bool ok = service_simulate(&service, &sample, &load, session, err);
    if (ok) {
        double span_s = service.timings[last].arrival_s - service.timings[first].arrival_s;
        capacity->rate_per_s =
            (double)measured / span_s * replicas / sample.pools[POOL_MAIN].replicas;
        capacity->running = (double)service.pools[POOL_MAIN].peak_running * replicas;
    }
    service_free(&service);
    free(repeated);
    free(prefixes.at);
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

/* With the groups of both pools taking turns, and each meeting many of the other's. */
static double links_capacity_per_s(const struct server *server,
                                   const struct request_list *requests) {
    const struct deployment *from = server->pools[POOL_PREFILL].deployment;
    const struct deployment *to = server->pools[POOL_MAIN].deployment;
    uint32_t senders = from->replicas * from->groups, receivers = to->replicas * to->groups;
    double tokens = 0;
    for (size_t i = 0; i < requests->count; i++)
        tokens += requests->at[i].input_tokens;
    tokens = round(tokens / (double)requests->count);

    struct arena arena = {0};
    struct cache_links *links = cache_links_new(&arena);
    uint32_t most = max_u32(senders, receivers), moves = MOVES_A_GROUP * most;
    for (uint32_t i = 0; i < moves; i++) {
        uint32_t turn = i % most,
                 other = (uint32_t)((turn + (uint64_t)(i / most) * most / MOVES_A_GROUP));
        struct cache_move move = {from, to, senders == most ? turn : other % senders,
                                  senders == most ? other % receivers : turn};
        cache_links_carry(links, move, (uint64_t)tokens, 0);
    }
    double rate_per_s = moves / cache_links_free_s(links);
    arena_free(&arena);
    return rate_per_s;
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
    rates[PART_CACHE_LINKS] = links_capacity_per_s(server, requests);
    capacity->binding = 0;
    for (enum service_part part = 0; part < SERVICE_PARTS; part++)
        if (rates[part] < rates[capacity->binding])
            capacity->binding = part;
    capacity->rate_per_s = rates[capacity->binding];
    capacity->running =
        capacity->running * capacity->rate_per_s / rates[PART_DECODE_POOL] + prefill.running;
    return true;
}

/* By Little's law. */
double open_load_round(const struct open_load *open, double rate_per_s) {
    const struct capacity *capacity = open->capacity;
    double latency_s = capacity->running / capacity->rate_per_s;
    if (open->targets.tpot_s > 0 && open->requests->pattern.output_tokens > 1)
        latency_s =
            fmin(latency_s, open->targets.ttft_s +
                                open->targets.tpot_s * open->requests->pattern.output_tokens);
    return fmin(rate_per_s, capacity->rate_per_s) * latency_s;
}

/* Counts come in steps, so that the last trials of a search differ in their rate alone. */
static size_t steady_count(const struct open_load *open, double rate_per_s) {
    double round = open_load_round(open, rate_per_s);
    double count = fmax(fmin(USUAL_ROUNDS * round, MOST_USUAL_REQUESTS), LEAST_ROUNDS * round);
    count = fmax(count, REQUESTS_PER_SQUARED_BURSTINESS * open->burstiness * open->burstiness);
    double half_doublings = fmax(0, ceil(2 * log2(count / LEAST_OPEN_REQUESTS)));
    return (size_t)fmin(LEAST_OPEN_REQUESTS *
                            fmax(1, (1 - open->left_out) * exp2(half_doublings / 2)),
                        MOST_OPEN_REQUESTS);
}

struct offered_load open_load_at(const struct open_load *open, double rate_per_s) {
    struct request_list *list = open->requests;
    bool is_log = open->log_rate_per_s > 0;
    /* The router gives a sample about every n-th request, and a sum of n gaps varies less. */
    double kept = 1 - open->left_out, simulated_per_s = rate_per_s * kept;
    if (!is_log)
        requests_generate(list, open->count ? open->count : steady_count(open, rate_per_s),
                          open->burstiness * sqrt(kept), open->seed);
    return (struct offered_load){list->at, list->count, &list->prefixes,
                                 .time_scale =
                                     (is_log ? open->log_rate_per_s : 1) / simulated_per_s};
}

/* Measured. In a pipeline every step on every stage is an event. */
static const double REQUEST_WORK = 10, STAGE_STEP_WORK = 2;

void service_count(struct service_tally *tally, const struct service *service,
                   const struct server *server, const struct offered_load *load) {
    double span_s = load->requests[load->count - 1].arrival_s * load->time_scale;
    double served = service->gave_up && span_s > 0 ? fmin(service->time_s / span_s, 1) : 1;
    uint32_t stages = server->pools[POOL_MAIN].deployment->job.layout.pp;
    tally->work += (1 + REQUEST_WORK * served) * (double)load->count +
                   (stages > 1 ? STAGE_STEP_WORK * stages * service->pools[POOL_MAIN].steps : 0);
}

double capacity_work(const struct capacity *capacity, const struct server *server) {
    const struct serving_pool *pool = &server->pools[POOL_MAIN];
    double waves = OFFERED_WAVES + WARM_UP_WAVES + MEASURED_WAVES;
    return REQUEST_WORK * pool->deployment->job.layout.pp *
           (LEAST_MEASURED_CHUNKS + waves * capacity->running / pool->replicas);
}

/* The targets are met at `good`, and not at `bad`. */
struct rate_bracket {
    const struct server *server;
    const struct open_load *open;
    double good, bad;
    struct service_tally tally;
};

static bool is_narrow(const struct rate_bracket *bracket) {
    return bracket->bad - bracket->good <= RATE_TOLERANCE * bracket->good ||
           bracket->bad <= LEAST_SHARE_OF_CAPACITY * bracket->open->capacity->rate_per_s;
}

static bool try_rate(struct rate_bracket *bracket, double rate_per_s, const struct session *session,
                     struct error *err) {
    struct offered_load load = open_load_at(bracket->open, rate_per_s);
    load.gives_up_past = bracket->open->targets;
    struct service service;
    bool ok = service_simulate(&service, bracket->server, &load, session, err);
    if (ok && meets_targets(&service, &load, bracket->open->targets)) {
        bracket->good = rate_per_s;
        bracket->tally.peak_running = service.pools[POOL_MAIN].peak_running;
    } else {
        bracket->bad = rate_per_s;
    }
    if (ok)
        service_count(&bracket->tally, &service, bracket->server, &load);
    service_free(&service);
    return ok;
}

bool highest_rate(const struct server *server, const struct open_load *open,
                  const struct session *session, double *rate_per_s, struct error *err) {
    struct rate_bracket bracket = {server, open, .bad = open->capacity->rate_per_s};
    for (uint32_t trial = 0; !is_narrow(&bracket); trial++) {
        bool halves = bracket.good > 0 || trial < HALVINGS_BEFORE_DESCENT;
        struct session part =
            session_part(session, min_u32(trial, USUAL_BISECTIONS - 1), USUAL_BISECTIONS);
        if (!try_rate(&bracket,
                      halves ? (bracket.good + bracket.bad) / 2 : bracket.bad / STEEP_DESCENT,
                      &part, err))
            return false;
    }
    *rate_per_s = bracket.good;
    return true;
}

bool highest_rate_near(const struct server *server, const struct open_load *open,
                       struct rate_hint hint, const struct session *session, double *rate_per_s,
                       struct service_tally *tally, struct error *err) {
    struct rate_bracket bracket = {server, open, .bad = open->capacity->rate_per_s};
    double next = hint.is_floor ? hint.rate_per_s * (1 + RATE_TOLERANCE)
                                : fmin(hint.rate_per_s, bracket.bad / FIRST_STRIDE);
    bool ok = true;
    for (double stride = FIRST_STRIDE; ok && next < bracket.bad; stride *= stride) {
        ok = try_rate(&bracket, next, session, err);
        if (is_narrow(&bracket) || (hint.is_floor && bracket.good == 0))
            break;
        next = bracket.good > 0 ? fmin(bracket.good * stride, (bracket.good + bracket.bad) / 2)
                                : bracket.bad / fmin(stride * FIRST_STRIDE, STEEP_DESCENT);
    }
    *rate_per_s = bracket.good;
    *tally = bracket.tally;
    return ok;
}
