#include "run/serving/open_load.h"

#include "base/integers.h"
#include "run/serving/sample.h"
#include "run/serving/waits.h"

#include <math.h>

/* The default count of an open load. */
static const double USUAL_ROUNDS = 20, MOST_USUAL_REQUESTS = 8e4; /* or else LEAST_ROUNDS */
static const double LEAST_OPEN_REQUESTS = 2e4, MOST_OPEN_REQUESTS = 1e6;
static const double REQUESTS_PER_SQUARED_BURSTINESS = 5000;

/* The search for the highest rate. */
static const double RATE_TOLERANCE = 0.01;
static const double LEAST_STRIDE = 1.0099;                   /* just within that */
static const double FIRST_STRIDE = 1.04, LONGEST_STRIDE = 2; /* each is the square of the last */
static const double UPPER_SHARE = 0.6;                       /* of the way through a bracket */

enum {
    MOST_FORESEEING_TRIALS = 12, /* which could creep on for long */
    USUAL_TRIALS = 8,            /* for the progress bar */
};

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

bool open_load_is_short(const struct open_load *open, double rate_per_s) {
    size_t count = open->log_rate_per_s > 0 ? open->requests->count : open->count;
    return count && (double)count < LEAST_ROUNDS * open_load_round(open, rate_per_s);
}

/* Up to `least` times a power of the root of 2. Counts and samples come in such steps, so that the
 * last trials of a search differ in their rate alone. */
static double stepped(double count, double least) {
    return least * exp2(fmax(0, ceil(2 * log2(count / least))) / 2);
}

static size_t steady_count(const struct open_load *open, double rate_per_s, double share) {
    double round = open_load_round(open, rate_per_s);
    double count = fmax(fmin(USUAL_ROUNDS * round, MOST_USUAL_REQUESTS), LEAST_ROUNDS * round);
    count = fmax(count, REQUESTS_PER_SQUARED_BURSTINESS * open->burstiness * open->burstiness);
    count = share * stepped(count, LEAST_OPEN_REQUESTS);
    return (size_t)fmin(fmax(count, LEAST_OPEN_REQUESTS), MOST_OPEN_REQUESTS);
}

bool open_load_at(const struct open_load *open, double rate_per_s, const struct server *whole,
                  struct arena *arena, struct server *simulated, struct offered_load *load,
                  struct error *err) {
    struct request_list *list = open->requests;
    bool is_log = open->log_rate_per_s > 0;
    *simulated = *whole;
    if (!is_log && !open->count &&
        !server_sample(simulated, arena, whole, open->capacity,
                       stepped(open_load_round(open, rate_per_s), 1), err))
        return false;
    /* The router gives a sample about every n-th request, and a sum of n gaps varies less. */
    double share = simulated->share;
    if (!is_log &&
        !requests_generate(list, open->count ? open->count : steady_count(open, rate_per_s, share),
                           open->burstiness * sqrt(share), open->seed, err))
        return false;
    *load = (struct offered_load){list->at, list->count, &list->prefixes,
                                  .time_scale =
                                      (is_log ? open->log_rate_per_s : 1) / (rate_per_s * share)};
    return true;
}

double service_peak_batch(const struct service *service, const struct server *server) {
    const struct serving_pool *pool = &server->pools[POOL_MAIN];
    return (double)service->pools[POOL_MAIN].peak_running / pool->groups /
           pool->deployment->job.layout.pp;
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

double capacity_work(const struct capacity *capacity) {
    return REQUEST_WORK * capacity->stage_requests;
}

/* The targets are met at `good`, and not at `bad`. */
struct rate_bracket {
    const struct server *server;
    const struct open_load *open;
    double good, bad;
    struct target_use use; /* at `good` */
    double foreseen; /* where the targets would be reached, going by the last two good rates */
    struct rate_finding *found;
};

/* A wait grows about as one over the room that is left, so its inverse falls along a line. */
static double foresee_rate(double low, double low_use, double high, double high_use) {
    if (!(low_use > 0 && high_use > low_use))
        return INFINITY;
    return high + (high - low) * (1 / high_use - 1) / (1 / low_use - 1 / high_use);
}

static void note_good_rate(struct rate_bracket *bracket, double rate_per_s, struct target_use use) {
    bracket->foreseen = fmin(foresee_rate(bracket->good, bracket->use.ttft, rate_per_s, use.ttft),
                             foresee_rate(bracket->good, bracket->use.tpot, rate_per_s, use.tpot));
    bracket->good = rate_per_s;
    bracket->use = use;
}

static bool is_narrow(const struct rate_bracket *bracket) {
    return bracket->bad - bracket->good <= RATE_TOLERANCE * bracket->good ||
           bracket->bad <= LEAST_SHARE_OF_CAPACITY * bracket->open->capacity->rate_per_s;
}

static bool try_rate(struct rate_bracket *bracket, double rate_per_s, const struct session *session,
                     struct error *err) {
    struct rate_finding *found = bracket->found;
    struct arena arena = {0};
    struct server server;
    struct offered_load load;
    struct service service = {0};
    bool ok = open_load_at(bracket->open, rate_per_s, bracket->server, &arena, &server, &load, err);
    load.gives_up_past = bracket->open->targets;
    ok = ok && service_simulate(&service, &server, &load, session, err);
    if (ok) {
        struct target_use use = use_of_targets(&service, &load, bracket->open->targets);
        if (meets_targets(use)) {
            note_good_rate(bracket, rate_per_s, use);
            found->tally.peak_batch = service_peak_batch(&service, &server);
            found->rate_per_s = rate_per_s;
            service_free(&found->service);
            found->service = service;
            service.timings = NULL;
        } else {
            bracket->bad = rate_per_s;
        }
        service_count(&found->tally, &service, &server, &load);
    }
    service_free(&service);
    arena_free(&arena);
    return ok;
}

/* A run that misses gives up early, and so costs less than one that does not: err on that side. */
static double next_rate(const struct rate_bracket *bracket, double stride, bool may_foresee) {
    double good = bracket->good, bad = bracket->bad;
    if (good == 0)
        return bad / fmin(stride, LONGEST_STRIDE);
    double next = may_foresee && bracket->foreseen < bad
                      ? bracket->foreseen / sqrt(LEAST_STRIDE)
                      : fmin(good * stride, good * pow(bad / good, UPPER_SHARE));
    return fmin(fmax(next, good * LEAST_STRIDE), bad / LEAST_STRIDE);
}

static bool narrow(struct rate_bracket *bracket, struct rate_hint hint, double stride,
                   const struct session *session, struct error *err) {
    double next = hint.is_floor ? hint.rate_per_s * LEAST_STRIDE
                                : fmin(hint.rate_per_s, bracket->bad / LEAST_STRIDE);
    for (uint32_t trial = 0; next < bracket->bad; trial++, stride *= stride) {
        struct session part = session_part(session, min_u32(trial, USUAL_TRIALS - 1), USUAL_TRIALS);
        if (!try_rate(bracket, next, &part, err))
            return false;
        if (is_narrow(bracket) || (hint.is_floor && bracket->good == 0))
            break;
        next = next_rate(bracket, stride, trial < MOST_FORESEEING_TRIALS);
    }
    return true;
}

/* A short run can end before its batches have grown, and so meet the targets at a rate above some
 * that miss them. Its search therefore starts from the middle, whatever the hint. */
bool highest_rate(const struct server *server, const struct open_load *open, struct rate_hint hint,
                  const struct session *session, struct rate_finding *found, struct error *err) {
    *found = (struct rate_finding){0};
    double most_per_s = open->capacity->rate_per_s;
    struct rate_bracket bracket = {server, open, .bad = most_per_s, .found = found};
    if (!open_load_is_short(open, most_per_s))
        return narrow(&bracket, hint, FIRST_STRIDE, session, err);
    if (hint.is_floor) {
        struct rate_bracket floor = bracket;
        double least_per_s = hint.rate_per_s * LEAST_STRIDE;
        if (least_per_s < most_per_s && !try_rate(&floor, least_per_s, session, err))
            return false;
        if (floor.good == 0)
            return true;
        found->rate_per_s = 0;
    }
    return narrow(&bracket, (struct rate_hint){most_per_s / LONGEST_STRIDE}, LONGEST_STRIDE,
                  session, err);
}
