/* infer.c - the `infer` command: measure the capacity, settle the load, and serve it. */
#include "run/serving/infer.h"

#include "base/integers.h"
#include "run/serving/candidates.h"
#include "run/serving/sample.h"
#include "run/simulate/simulate.h"

#include <math.h>

/* The default count of a closed loop, whose first round must stay out of the tail. */
static const double CLOSED_LOOP_ROUNDS = 128;
/* Unless they are below LEAST_ROUNDS. With no target on the tail, a loop of many clients is about
 * as short as published benchmarks are. */
static const double MOST_CLOSED_REQUESTS = 1e4, MOST_CLOSED_REQUESTS_FOR_TARGETS = 2e5;

enum {
    MOST_WHOLE_CLOSED_REQUESTS = 100000 /* a longer loop may be sampled */
};

/* Past this share of the capacity, queues settle too slowly for a default count. */
static const double NEAR_CAPACITY = 0.95;

static size_t closed_count(const struct inference *infer, double concurrency) {
    if (infer->asked->count > 0)
        return infer->asked->count;
    double most =
        serving_has_targets(infer->asked) ? MOST_CLOSED_REQUESTS_FOR_TARGETS : MOST_CLOSED_REQUESTS;
    double rounds = fmin(CLOSED_LOOP_ROUNDS, floor(most / concurrency));
    return (size_t)(concurrency * fmax(LEAST_ROUNDS, rounds));
}

/* Infinite for a log of one moment. */
static double log_rate_per_s(const struct request_list *log) {
    double span_s = requests_span_s(log) - log->at[0].arrival_s;
    return span_s > 0 ? (double)(log->count - 1) / span_s : INFINITY;
}

double inference_offered_per_s(const struct inference *infer) {
    return infer->kind == LOAD_LOG ? log_rate_per_s(&infer->requests) * infer->asked->speedup
                                   : infer->asked->rate_per_s;
}

struct run_choice inference_choice(const struct inference *infer) {
    const struct deployment *prefill = infer->server.pools[POOL_PREFILL].deployment;
    return (struct run_choice){
        {.serving = inference_deployment(infer)->job.layout},
        .max_batch = infer->asked->max_batch,
        .step_tokens = infer->asked->step_tokens,
        .prefill_chips = infer->asked->prefill_chips,
        .prefill_layout = prefill ? prefill->job.layout : (struct serving_layout){0},
    };
}

struct open_load inference_open_load(struct inference *infer) {
    return (struct open_load){
        .requests = &infer->requests,
        .log_rate_per_s = infer->kind == LOAD_LOG ? log_rate_per_s(&infer->requests) : 0,
        .count = infer->asked->count,
        .burstiness = infer->asked->burstiness,
        .seed = infer->question->machine.seed,
        .targets = infer->asked->targets,
        .capacity = &infer->capacity,
    };
}

static bool seek_highest_rate(struct inference *infer, const struct session *session,
                              struct error *err) {
    struct open_load open = inference_open_load(infer);
    if (isinf(open.log_rate_per_s)) {
        warnings_add(session->warnings, "all requests arrive at once, so there is no highest rate");
        return true;
    }
    struct rate_finding found;
    bool ok =
        highest_rate(&infer->server, &open, (struct rate_hint){INFINITY}, session, &found, err);
    infer->max_rate_per_s = found.rate_per_s;
    /* With no load of the user's, that is the run to show. */
    if (!serving_has_load(infer->asked))
        infer->service = found.service;
    else
        service_free(&found.service);
    if (!ok)
        return false;
    size_t count = infer->kind == LOAD_LOG ? infer->requests.count : open.count;
    if (open_load_is_short(&open, infer->max_rate_per_s))
        warnings_add(session->warnings,
                     "%s requests are too few for a queue to settle, so the highest rate may not "
                     "hold for longer; give more",
                     format_count(count).text);
    if (infer->max_rate_per_s == 0)
        warnings_add(session->warnings, "no rate is low enough to meet the targets; relax them, or "
                                        "try more or faster chips in a replica");
    return true;
}

static bool offer_closed_load(struct inference *infer, struct error *err) {
    size_t clients = infer->asked->concurrency > 0 ? infer->asked->concurrency : 1;
    size_t count = closed_count(infer, (double)clients);
    if (count < clients)
        warnings_add(infer->session->warnings,
                     "--count is below --concurrency, so only %s requests are ever in progress",
                     format_count(count).text);
    infer->simulated = infer->server;
    if (!infer->asked->count && count > MOST_WHOLE_CLOSED_REQUESTS) {
        if (!server_sample(&infer->simulated, &infer->arena, &infer->server, &infer->capacity,
                           (double)clients, err))
            return false;
        size_t rounds = count / clients;
        clients = divide_up(clients * pool_caches(&infer->simulated.pools[POOL_MAIN]),
                            pool_caches(&infer->server.pools[POOL_MAIN]));
        count = rounds * clients;
    }
    if (!requests_generate(&infer->requests, count, 0, infer->question->machine.seed, err))
        return false;
    infer->load = (struct offered_load){infer->requests.at, count, .concurrency = clients};
    return true;
}

static void judge_rate(struct inference *infer) {
    double capacity_per_s = infer->capacity.rate_per_s, share = infer->rate_per_s / capacity_per_s;
    /* A log that fits in one batch is a burst, however short it is. */
    infer->overloaded = share >= 1 && (infer->kind == LOAD_OPEN ||
                                       (double)infer->requests.count > infer->capacity.running);
    if (infer->overloaded)
        warnings_add(infer->session->warnings,
                     "overloaded: at most %.4g requests a second can be served, so the queue grows "
                     "for as long as they come; lower the load or add chips",
                     capacity_per_s);
    else if (infer->kind == LOAD_OPEN && share > NEAR_CAPACITY && infer->asked->rate_per_s > 0)
        warnings_add(infer->session->warnings,
                     "the load is %s of the capacity, where waits vary widely from run to run; "
                     "try another --seed or a larger --count",
                     format_percent(share).text);
}

static bool offer_timed_load(struct inference *infer, struct error *err) {
    struct open_load open = inference_open_load(infer);
    infer->rate_per_s = inference_offered_per_s(infer);
    if (infer->rate_per_s == 0)
        infer->rate_per_s = infer->max_rate_per_s;
    if (!open_load_at(&open, infer->rate_per_s, &infer->server, &infer->arena, &infer->simulated,
                      &infer->load, err))
        return false;
    if (infer->kind == LOAD_LOG)
        infer->load.time_scale = 1 / infer->asked->speedup;
    if (!(requests_span_s(&infer->requests) * infer->load.time_scale <= MAX_ARRIVAL_S))
        return FAIL_INPUT(err, "the requests span more than %s; %s",
                          format_seconds(MAX_ARRIVAL_S).text,
                          infer->kind == LOAD_LOG ? "check the log's times and --speedup"
                                                  : "raise --rate or lower --count");
    judge_rate(infer);
    return true;
}

bool inference_offer_load(struct inference *infer, struct error *err) {
    return infer->kind == LOAD_CLOSED ? offer_closed_load(infer, err)
                                      : offer_timed_load(infer, err);
}

static bool serve(struct inference *infer, struct error *err) {
    struct session quiet = session_trial(infer->session);
    if (!capacity_measure(&infer->server, &infer->requests, &quiet, &infer->capacity, err))
        return false;
    bool searches = serving_has_targets(infer->asked) &&
                    !(infer->question->metrics_only && serving_has_load(infer->asked));
    if (searches && !seek_highest_rate(infer, infer->session, err))
        return false;
    /* With targets that no rate meets and no load of the user's, show one request at a time. */
    if (infer->kind == LOAD_OPEN && infer->asked->rate_per_s == 0 && infer->max_rate_per_s == 0)
        infer->kind = LOAD_CLOSED;
    return inference_offer_load(infer, err) &&
           (infer->service.timings ||
            service_simulate(&infer->service, &infer->simulated, &infer->load,
                             searches ? &quiet : infer->session, err));
}

bool evaluate_infer(struct session *session, const struct question *question, struct result *result,
                    struct error *err) {
    struct inference infer = {.session = session, .question = question, .max_rate_per_s = NAN};
    bool ok = build_machine(session, question, result, err) &&
              inference_set_up(&infer, result->machine, err) &&
              inference_choose(&infer, &result->metrics, err) && serve(&infer, err) &&
              inference_report(&infer, result, err);
    inference_free(&infer);
    return ok;
}
