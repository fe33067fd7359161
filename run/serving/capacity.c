#include "run/serving/capacity.h"

#include "base/integers.h"
#include "base/statistics.h"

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
    return tail_is_within(service, load, WAIT_FIRST_TOKEN, targets.ttft_s) &&
           tail_is_within(service, load, WAIT_PER_TOKEN, targets.tpot_s);
}

/* A *wave* is as many requests as can be in progress at once. */
enum {
    SAMPLED_REPLICAS = 16,
    OFFERED_WAVES = 2, /* so that one is always waiting */
    WARM_UP_WAVES = 2,
    MEASURED_WAVES = 2,
    UNEVEN_MEASURED_WAVES = 6,    /* where replicas or requests differ, and so fall out of step */
    LEAST_MEASURED_CHUNKS = 2000, /* of prompts */
    MOST_WAVE_REQUESTS = 1 << 20,
};

/* The search for the highest rate. */
static const double RATE_TOLERANCE = 0.01;
static const double LEAST_SHARE_OF_CAPACITY = 1e-4;
static const double STEEP_DESCENT = 8; /* the divisor, once halving has found no good rate */

enum {
    HALVINGS_BEFORE_DESCENT = 2,
    USUAL_BISECTIONS = 10, /* for the progress bar */
};

static size_t wave_size(const struct server *server, const struct request_list *requests) {
    const struct deployment *deployment = server->deployment;
    const struct batching_policy *policy = &server->policy;
    double input_tokens = 0, output_tokens = 0, count = (double)requests->count;
    for (size_t i = 0; i < requests->count; i++) {
        input_tokens += requests->at[i].input_tokens;
        output_tokens += requests->at[i].output_tokens;
    }
    double batch = policy->max_batch;
    bool only_prompts = output_tokens == count; /* which a step's tokens limit */
    if (only_prompts && policy->batching != BATCHING_STATIC)
        batch = fmin(batch, ceil(policy->step_tokens * count / input_tokens) + 1);
    double held =
        deployment_requests_held(deployment, (uint64_t)((input_tokens + output_tokens) / count));
    double in_group = fmax(1, fmin(held, batch * deployment->job.layout.pp));
    return (size_t)fmin(in_group * deployment->groups * server->replicas, MOST_WAVE_REQUESTS);
}

/* Whole waves, or whole repeats of a log, since requests can leave in bunches. */
static size_t measured_requests(const struct server *server, const struct request_list *requests,
                                size_t wave) {
    size_t period = requests->count > 1 ? requests->count : wave;
    double waves =
        server->is_healthy && requests->count == 1 ? MEASURED_WAVES : UNEVEN_MEASURED_WAVES;
    double chunks = (double)divide_up(requests->at[0].input_tokens, server->policy.step_tokens);
    size_t least = (size_t)fmax(waves * (double)wave, LEAST_MEASURED_CHUNKS / chunks);
    return divide_up(least, period) * period;
}

/* In a closed loop, the arrivals past the first are the departures in order. */
bool capacity_measure(const struct server *server, const struct request_list *requests,
                      const struct session *session, struct capacity *capacity, struct error *err) {
    struct server sample = *server;
    sample.replicas = server->is_healthy ? 1 : min_u32(server->replicas, SAMPLED_REPLICAS);
    size_t wave = wave_size(&sample, requests),
           measured = measured_requests(server, requests, wave);
    size_t first = (OFFERED_WAVES + WARM_UP_WAVES) * wave - 1, last = first + measured;

    struct request *repeated = allocate(last + 1, sizeof *repeated);
    for (size_t i = 0; i <= last; i++)
        repeated[i] = requests->at[i % requests->count];
    struct offered_load load = {.requests = repeated,
                                .count = last + 1,
                                .concurrency = OFFERED_WAVES * wave,
                                .ends_at_last_arrival = true};
    struct service service;
    bool ok = service_simulate(&service, &sample, &load, session, err);
    if (ok) {
        double span_s = service.timings[last].arrival_s - service.timings[first].arrival_s;
        capacity->rate_per_s = (double)measured / span_s * server->replicas / sample.replicas;
        capacity->running = (double)service.peak_running * server->replicas;
    }
    service_free(&service);
    free(repeated);
    return ok;
}

bool highest_rate(const struct server *server, const struct request_list *requests,
                  double mean_rate_per_s, double capacity_per_s, struct latency_targets targets,
                  const struct session *session, double *rate_per_s, struct error *err) {
    double good = 0, bad = capacity_per_s, least = LEAST_SHARE_OF_CAPACITY * capacity_per_s;
    for (uint32_t trial = 0; bad - good > RATE_TOLERANCE * good && bad > least; trial++) {
        bool halves = good > 0 || trial < HALVINGS_BEFORE_DESCENT;
        double rate = halves ? (good + bad) / 2 : bad / STEEP_DESCENT;
        struct offered_load load = {.requests = requests->at,
                                    .count = requests->count,
                                    .time_scale = mean_rate_per_s / rate};
        struct session part =
            session_part(session, min_u32(trial, USUAL_BISECTIONS - 1), USUAL_BISECTIONS);
        struct service service;
        bool ok = service_simulate(&service, server, &load, &part, err);
        if (ok && meets_targets(&service, &load, targets))
            good = rate;
        else
            bad = rate;
        service_free(&service);
        if (!ok)
            return false;
    }
    *rate_per_s = good;
    return true;
}
