/* workload_serving.c - serving as a study's workload: the layouts that hold the longest request. */
#include "analysis/planning/search_space.h"

#include "base/seconds.h"
#include "run/serving/infer.h"

#include <math.h>

enum {
    WIDEST_GROUP = 64, /* of tp or ep */
    DEPTHS_TRIED = 2,  /* the shallowest pipeline that holds the model, and the next */
};

/* Of a default count of requests, the gaps that follow the first make up at least this share of the
 * time that --rate gives them all. */
static const double LEAST_DEFAULT_SPAN = 0.999;

/* Requests a second from the start to the last arrival, which a short bursty run can put well above
 * --rate. INFINITY if arrivals wait for the deployment. */
static double arrival_rate_per_s(const struct question *question, struct request_list *list) {
    const struct serving_question *asked = &question->serving;
    if (asked->log)
        return (double)list->count * asked->speedup / requests_span_s(list);
    if (asked->rate_per_s == 0)
        return INFINITY;
    if (!asked->count)
        return asked->rate_per_s / LEAST_DEFAULT_SPAN;
    requests_generate(list, asked->count, asked->burstiness, question->machine.seed);
    return (double)list->count * asked->rate_per_s / requests_span_s(list);
}

/* No deployment serves faster than requests arrive. */
static void note_load(struct offer *offer, struct request_list *list) {
    double tokens = 0;
    for (size_t i = 0; i < list->count; i++)
        tokens += list->at[i].output_tokens;
    offer->steps = tokens / (double)list->count;
    offer->most_tokens_per_s = offer->steps * arrival_rate_per_s(&offer->question, list);
}

/* Its estimate is the time to read the weights once, which a decoding step must. */
static bool add_if_it_fits(struct offer *offer, struct serving_job job,
                           struct serving_layout layout, struct trial trial) {
    struct arena arena = {0};
    struct deployment deployment;
    struct error ignored;
    job.layout = layout;
    bool fits = deployment_plan(&deployment, &arena, &job, &ignored) &&
                deployment_requests_held(&deployment, job.longest_tokens) >= 1;
    if (fits) {
        trial.layout.serving = layout;
        trial.estimate_s =
            deployment.stages->weights_bytes * layout.pp / deployment.chip->hbm_bandwidth_Bps;
        LIST_ADD(offer->trials, trial);
    }
    arena_free(&arena);
    return fits;
}

static void add_depths(struct offer *offer, const struct serving_job *job, uint32_t tp, uint32_t ep,
                       struct trial site) {
    uint32_t stage_chips = max_u32(tp, ep), stages = job->chips / stage_chips, added = 0;
    if (job->chips % stage_chips)
        return;
    for (uint32_t pp = 1; pp <= stages && added < DEPTHS_TRIED; pp++)
        if (stages % pp == 0)
            added += add_if_it_fits(offer, *job,
                                    (struct serving_layout){.tp = tp, .pp = pp, .ep = ep}, site);
}

static void add_layouts(struct offer *offer, const struct serving_job *job, struct trial site) {
    bool has_experts = job->model->kind != MODEL_RECOMMENDER && job->model->transformer.experts;
    for (uint32_t tp = 1; tp <= WIDEST_GROUP; tp++) {
        add_depths(offer, job, tp, 1, site);
        for (uint32_t ep = max_u32(tp, 2); has_experts && ep <= WIDEST_GROUP; ep *= 2)
            add_depths(offer, job, tp, ep, site);
    }
}

static void list_deployments(struct offer *offer, const struct machine *machine, struct trial site,
                             struct error *obstacle) {
    struct serving_layout given = offer->question.layout.serving;
    struct session silent = {0};
    struct inference infer = {.session = &silent, .question = &offer->question};
    if (inference_set_up(&infer, machine, obstacle)) {
        const struct serving_job *job = &inference_deployment(&infer)->job;
        size_t before = offer->trials.count;
        note_load(offer, &infer.requests);
        if (given.tp || given.pp || given.ep)
            add_if_it_fits(offer, *job, job->layout, site);
        else
            add_layouts(offer, job, site);
        if (offer->trials.count == before)
            error_set(obstacle, ERROR_RUN, "no layout holds the longest request in memory");
    }
    inference_free(&infer);
}

static struct figures estimate_service(const struct offer *offer, double step_s, bool at_best) {
    double busy = at_best ? 0 : 1;
    struct figures figures = offer_figures(offer, PRICED_TOKENS / offer->most_tokens_per_s, busy);
    figures.of[MEASURE_TIME] = offer->steps * step_s;
    figures.of[MEASURE_SPEND] = offer_figures(offer, SECONDS_PER_HOUR, busy).of[MEASURE_COST];
    figures.of[MEASURE_TPOT] = step_s;
    return figures;
}

static struct figures measure_service(const struct metrics *metrics) {
    double priced_s = PRICED_TOKENS /
                      (metrics->tokens_per_s > 0 ? metrics->tokens_per_s : metrics->requests_per_s);
    /* An endless queue has no waits to report; that of its last request stands in for them. */
    bool endless = isnan(metrics->latency_s);
    double last_wait_s = endless ? metrics->time_s * (1 - 1 / metrics->overload) : 0;
    return (struct figures){{
        [MEASURE_COST] = metrics->cost_per_s * priced_s,
        [MEASURE_TIME] = endless ? last_wait_s : metrics->latency_s,
        [MEASURE_ENERGY] = metrics->power_w * priced_s,
        [MEASURE_SPEND] = metrics->cost_per_s * SECONDS_PER_HOUR,
        [MEASURE_POWER] = metrics->peak_power_w,
        [MEASURE_TTFT] = endless ? last_wait_s : metrics->ttft_p99_s,
        [MEASURE_TPOT] = metrics->tpot_p99_s,
        [MEASURE_LOAD] = metrics->overload,
    }};
}

const struct workload serving_workload = {
    .command = COMMAND_INFER,
    .size_options = "rate concurrency requests",
    .list = list_deployments,
    .estimate = estimate_service,
    .measure = measure_service,
};
