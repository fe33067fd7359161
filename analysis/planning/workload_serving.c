/* workload_serving.c - serving as a study's workload. A trial's figure is as in
 * run/serving/candidates.h. */
#include "analysis/planning/search_space.h"

#include "base/integers.h"
#include "base/seconds.h"
#include "hardware/kernels/dtype.h"
#include "run/serving/candidates.h"

#include <math.h>
#include <stdlib.h>

/* At a given rate all that keeps to the targets costs about the same, so the layouts of one pool
 * are held against the search's pick: one, or more where runs are short. */
enum {
    SHORT_RUN_REQUESTS = 2000,
    SHORT_RUN_RIVALS = 8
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
    if (!requests_generate(list, asked->count, asked->burstiness, question->machine.seed,
                           &(struct error){0}))
        return INFINITY;
    return (double)list->count * asked->rate_per_s / requests_span_s(list);
}

/* Every token meets every active weight but those of the embedding tables, and a step reads them.
 */
static void outline_floors(struct work_outline *outline, const struct inference *infer,
                           struct request_means means) {
    const struct transformer *shape = &infer->model->transformer;
    const struct chip *chip = inference_deployment(infer)->chip;
    const struct batching_policy *policy = &infer->server.policy;
    double weights =
        (double)model_totals(infer->model).active_parameters - 2.0 * shape->vocab * shape->hidden;
    if (inference_is_of_queries(infer) || weights <= 0)
        return;
    double fastest_flops_per_s = 0;
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (dtype_bytes(dtype) >= dtype_bytes(infer->job.dtype))
            fastest_flops_per_s = fmax(fastest_flops_per_s, chip_peak_flops_per_s(chip, dtype));
    double token_chip_s = 2 * weights / fastest_flops_per_s;
    double unseen = infer->requests.prefixes.count ? 0 : 1 - policy->prefix_hit;
    outline->least_prompt_chip_s = floor(means.input_tokens * unseen) * token_chip_s;
    outline->least_chip_s = outline->least_prompt_chip_s + (means.output_tokens - 1) * token_chip_s;
    if (infer->kind == LOAD_LOG) /* its mean prompt may be past its 99th percentile */
        outline->least_prompt_chip_s = 0;
    if (means.output_tokens > 1)
        outline->least_token_chip_s = weights * dtype_bytes(infer->job.dtype) /
                                      chip->hbm_bandwidth_Bps / (1 + infer->asked->draft_tokens);
}

/* It makes the requests anew. */
static void outline_load(struct offer *offer, struct inference *infer) {
    struct request_means means = requests_means(&infer->requests);
    offer->outline = (struct work_outline){
        .steps = means.output_tokens,
        .offered_per_s = inference_offered_per_s(infer),
    };
    outline_floors(&offer->outline, infer, means);
    offer->outline.most_per_s = arrival_rate_per_s(&offer->question, &infer->requests);
}

static void add_candidates(const struct goal *goal, const struct inference *infer,
                           const serving_candidate_list *list, struct site_listing *listing) {
    struct trial trial = listing->site;
    size_t count = infer->kind == LOAD_LOG ? infer->requests.count : infer->asked->count;
    size_t rivals = count > 0 && count <= SHORT_RUN_REQUESTS ? SHORT_RUN_RIVALS : 1, runners_up = 0;
    if (!infer->asked->seeks_headroom || !serving_has_load(infer->asked))
        rivals = 0;
    trial.unsettled = (uint32_t)list->count;
    for (size_t i = 0; i < list->count; i++) {
        if (i > 0 && (list->at[i].choice.prefill_chips > infer->asked->prefill_chips ||
                      runners_up++ >= goal->top + rivals))
            continue;
        trial.choice = list->at[i].choice;
        trial.estimate = list->at[i].estimate;
        trial.is_runner_up = i > 0;
        trial.is_rival = runners_up <= rivals;
        LIST_ADD(listing->trials, trial);
    }
}

/* With no load, copies of a deployment cost what it does alone, so its own size stands for all. */
static void drop_copies(const struct search_space *space, const struct offer *offer,
                        serving_candidate_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct run_choice *choice = &list->at[i].choice;
        struct serving_layout decode = choice->layout.serving, prefill = choice->prefill_layout;
        uint64_t copies = greatest_common_divisor(
            (offer->chips - choice->prefill_chips) / (max_u32(decode.tp, decode.ep) * decode.pp),
            choice->prefill_chips / max_u32(max_u32(prefill.tp, prefill.ep), 1));
        bool is_copy = false;
        for (const struct offer *other = space->offers.at; other < offer; other++)
            is_copy |=
                other->contender == offer->contender && other->chips * copies == offer->chips;
        if (!is_copy)
            list->at[kept++] = list->at[i];
    }
    list->count = kept;
}

static void list_deployments(const struct search_space *space, struct offer *offer,
                             const struct machine *machine, struct site_listing *listing) {
    offer->question.serving.seeks_headroom = space->goal.objective != MEASURE_TIME;
    struct session silent = {0};
    struct inference infer = {.session = &silent, .question = &offer->question};
    serving_candidate_list list = {0};
    if (inference_set_up(&infer, machine, &listing->obstacle)) {
        serving_candidates(&infer, machine, &offer->contender->curves, &list);
        if (list.count == 0)
            error_set(&listing->obstacle, ERROR_RUN,
                      "no layout holds the longest request in memory");
        if (space->goal.top > 0 && infer.asked->seeks_headroom && !serving_has_load(infer.asked))
            drop_copies(space, offer, &list);
        add_candidates(&space->goal, &infer, &list, listing);
        outline_load(offer, &infer);
    }
    free(list.at);
    inference_free(&infer);
}

/* Replicas are independent, so what serves one size serves another that it divides. */
static void adopt_deployment(struct run_choice *choice, uint32_t chips,
                             const struct run_choice *proven, uint32_t proven_chips) {
    struct serving_layout layout = proven->layout.serving;
    uint32_t decode = max_u32(layout.tp, layout.ep) * layout.pp;
    uint32_t prefill = max_u32(max_u32(proven->prefill_layout.tp, proven->prefill_layout.ep), 1);
    uint32_t prefill_chips =
        (uint32_t)lround((double)proven->prefill_chips / proven_chips * chips / prefill) * prefill;
    if (prefill_chips >= chips || (chips - prefill_chips) % decode != 0 ||
        (prefill_chips > 0) != (proven->prefill_chips > 0))
        return;
    *choice = *proven;
    choice->prefill_chips = prefill_chips;
}

static struct figures estimate_service(const struct offer *offer, double figure, bool at_best) {
    const struct work_outline *outline = &offer->outline;
    const struct serving_question *asked = &offer->question.serving;
    bool is_rate = at_best || question_seeks_rate(&offer->question);
    double carried_per_s = is_rate              ? 1 / figure
                           : asked->concurrency ? (double)asked->concurrency / figure
                                                : INFINITY;
    bool is_steady = outline->offered_per_s > 0 && isfinite(outline->offered_per_s);
    double served_per_s = is_steady ? outline->most_per_s : carried_per_s;
    double busy = at_best ? 0 : 1;
    struct figures figures = offer_figures(
        offer, outline->steps > 0 ? PRICED_TOKENS / outline->steps / served_per_s : 0, busy);
    figures.of[MEASURE_TIME] = is_rate ? 0 : figure;
    figures.of[MEASURE_SPEND] = offer_figures(offer, SECONDS_PER_HOUR, busy).of[MEASURE_COST];
    figures.of[MEASURE_TTFT] = outline->least_prompt_chip_s / offer->chips;
    figures.of[MEASURE_TPOT] = outline->least_token_chip_s / offer->chips;
    /* A short log can be a burst that no queue has time to grow in. */
    figures.of[MEASURE_LOAD] =
        is_steady && !(at_best && asked->log) ? outline->offered_per_s / carried_per_s : 0;
    return figures;
}

static struct figures measure_service(const struct offer *offer, const struct metrics *metrics) {
    (void)offer;
    double priced_s = PRICED_TOKENS /
                      (metrics->tokens_per_s > 0 ? metrics->tokens_per_s : metrics->requests_per_s);
    if (metrics->full_per_s > 0)
        priced_s = PRICED_TOKENS / metrics->full_per_s;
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
    .slice_counts = 1,
    .most_correction = 3,
    .doubt = 0.97,
    .is_rough = true,
    .list = list_deployments,
    .adopt = adopt_deployment,
    .estimate = estimate_service,
    .measure = measure_service,
};
