/* infer.c - the `infer` command: measure the capacity, settle the load, and serve it. */
#include "run/serving/infer.h"
#include "run/simulate/simulate.h"

#include <math.h>

/* Default counts. A *round* is as many requests as are in progress at once. The start and the end
 * of a run each disturb about one, and in a closed loop the first must stay out of the tail. */
static const double CLOSED_LOOP_ROUNDS = 128, OPEN_LOOP_ROUNDS = 20, LEAST_ROUNDS = 8;
/* Unless they are below LEAST_ROUNDS. With no target on the tail, a loop of many clients is about
 * as short as published benchmarks are. */
static const double MOST_CLOSED_REQUESTS = 1e4, MOST_CLOSED_REQUESTS_FOR_TARGETS = 2e5;
static const double LEAST_OPEN_REQUESTS = 2e4, MOST_OPEN_REQUESTS = 1e6;
static const double REQUESTS_PER_SQUARED_BURSTINESS = 5000;

/* Past this share of the capacity, queues settle too slowly for a default count. */
static const double NEAR_CAPACITY = 0.95;

static size_t closed_count(const struct inference *infer, double concurrency) {
    if (infer->asked->count > 0)
        return infer->asked->count;
    double most = serving_has_targets(infer->asked) ? MOST_CLOSED_REQUESTS_FOR_TARGETS : MOST_CLOSED_REQUESTS;
    double rounds = fmin(CLOSED_LOOP_ROUNDS, floor(most / concurrency));
    return (size_t)(concurrency * fmax(LEAST_ROUNDS, rounds));
}

/* With targets it does not depend on the rate, so the run at the highest rate is the search's. */
static size_t open_count(const struct inference *infer) {
    if (infer->asked->count > 0)
        return infer->asked->count;
    double burstiness = infer->asked->burstiness;
    double running = infer->capacity.running;
    if (!serving_has_targets(infer->asked))
        running *= fmin(1, infer->asked->rate_per_s / infer->capacity.rate_per_s);
    double count =
        fmax(OPEN_LOOP_ROUNDS * running, REQUESTS_PER_SQUARED_BURSTINESS * burstiness * burstiness);
    return (size_t)fmin(fmax(count, LEAST_OPEN_REQUESTS), MOST_OPEN_REQUESTS);
}

static void generate(struct inference *infer, size_t count, double burstiness) {
    requests_generate(&infer->requests, count, burstiness,
                      infer->question->machine.seed);
}

/* Of the requests as they stand. Infinite for a log of one moment. */
static double own_rate_per_s(const struct inference *infer) {
    if (infer->kind != LOAD_LOG)
        return 1;
    const struct request_list *log = &infer->requests;
    double span_s = requests_span_s(log) - log->at[0].arrival_s;
    return span_s > 0 ? (double)(log->count - 1) / span_s : INFINITY;
}

static bool seek_highest_rate(struct inference *infer, const struct session *session,
                              struct error *err) {
    if (isinf(own_rate_per_s(infer))) {
        warnings_add(session->warnings, "all requests arrive at once, so there is no highest rate");
        return true;
    }
    if (!highest_rate(&infer->server, &infer->requests, own_rate_per_s(infer),
                      infer->capacity.rate_per_s, infer->asked->targets, session,
                      &infer->max_rate_per_s, err))
        return false;
    if (infer->max_rate_per_s > 0 &&
        (double)infer->requests.count < LEAST_ROUNDS * infer->capacity.running)
        warnings_add(session->warnings,
                     "%s requests are too few for a queue to settle, so the highest rate may not "
                     "hold for longer; give more",
                     format_count(infer->requests.count).text);
    if (infer->max_rate_per_s == 0)
        warnings_add(session->warnings, "no rate is low enough to meet the targets; relax them, or "
                                        "try more or faster chips in a replica");
    return true;
}

static void offer_closed_load(struct inference *infer) {
    size_t concurrency = infer->asked->concurrency > 0 ? infer->asked->concurrency : 1;
    generate(infer, closed_count(infer, (double)concurrency), 0);
    infer->load = (struct offered_load){
        .requests = infer->requests.at, .count = infer->requests.count, .concurrency = concurrency};
    if (infer->requests.count < concurrency)
        warnings_add(infer->session->warnings,
                     "--count is below --concurrency, so only %s requests are ever in progress",
                     format_count(infer->requests.count).text);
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
    double time_scale;
    if (infer->kind == LOAD_LOG) {
        time_scale = 1 / infer->asked->speedup;
        infer->rate_per_s = own_rate_per_s(infer) / time_scale;
    } else {
        infer->rate_per_s =
            infer->asked->rate_per_s > 0 ? infer->asked->rate_per_s : infer->max_rate_per_s;
        time_scale = 1 / infer->rate_per_s;
    }
    if (!(requests_span_s(&infer->requests) * time_scale <= MAX_ARRIVAL_S))
        return FAIL_INPUT(err, "the requests span more than %s; %s",
                          format_seconds(MAX_ARRIVAL_S).text,
                          infer->kind == LOAD_LOG ? "check the log's times and --speedup"
                                                  : "raise --rate or lower --count");
    infer->load = (struct offered_load){
        .requests = infer->requests.at, .count = infer->requests.count, .prefixes = &infer->requests.prefixes, .time_scale = time_scale};
    judge_rate(infer);
    return true;
}

static bool serve(struct inference *infer, struct error *err) {
    struct session quiet = session_trial(infer->session);
    if (!capacity_measure(&infer->server, &infer->requests, &quiet, &infer->capacity, err))
        return false;
    bool searches = serving_has_targets(infer->asked);
    if (infer->kind == LOAD_OPEN || (infer->kind == LOAD_CLOSED && searches))
        generate(infer, open_count(infer), infer->asked->burstiness);
    if (searches && !seek_highest_rate(infer, infer->session, err))
        return false;
    /* With targets that no rate meets and no load of the user's, show one request at a time. */
    if (infer->kind == LOAD_OPEN && infer->asked->rate_per_s == 0 && infer->max_rate_per_s == 0)
        infer->kind = LOAD_CLOSED;
    if (infer->kind == LOAD_CLOSED)
        offer_closed_load(infer);
    else if (!offer_timed_load(infer, err))
        return false;
    return service_simulate(&infer->service, &infer->server, &infer->load,
                            searches ? &quiet : infer->session, err);
}

bool evaluate_infer(struct session *session, const struct question *question, struct result *result,
                    struct error *err) {
    struct inference infer = {.session = session, .question = question, .max_rate_per_s = NAN};
    bool ok = build_machine(session, question, result, err) &&
              inference_set_up(&infer, result->machine, err) && serve(&infer, err) &&
              inference_report(&infer, result, err);
    inference_free(&infer);
    return ok;
}
