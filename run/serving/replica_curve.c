#include "run/serving/replica_curve.h"

#include "base/integers.h"

#include <math.h>

enum {
    BATCH_GROWTH = 4 /* from one point to the next */
};

/* Assumed. A tail of 1% lies about this many mean waits or standard deviations out. */
static const double TAIL_REACH = 2;
static const double MOST_LOAD_FOR_TARGETS = 0.92, LEAST_PREFILL_LOAD = 0.5;
static const double PIPELINE_FILL = 0.93;      /* as steps with and without prompts leave gaps */
static const double CARRIED_OFF_TARGET = 0.01; /* a share that ranks it last */

struct replica_pricer {
    const struct deployment *deployment;
    struct batching_policy policy;
    struct step_times *times;
    struct stage_time *stages;
    double input_tokens, computed_tokens, output_tokens; /* of the mean request */
};

/* Through all stages. Each group has `decodes`; the busiest has `prompts`, of `all_prompts`. */
static double step_s(const struct replica_pricer *pricer, double decodes, double prompts,
                     double all_prompts) {
    const struct deployment *deployment = pricer->deployment;
    struct serving_step step = {0}, prompt = {0};
    double keys[MAX_SPANS], context = pricer->input_tokens + pricer->output_tokens / 2, sum_s = 0;
    for (uint32_t span = 0; span < deployment->span_count; span++)
        keys[span] = decodes * fmin(context, deployment->spans[span].tokens);
    serving_step_add_decodes(&step, deployment, decodes, keys);
    double all_tokens = step.tokens * deployment->groups + all_prompts * pricer->computed_tokens;
    serving_step_add_prompt(&prompt, deployment,
                            (uint32_t)(pricer->input_tokens - pricer->computed_tokens),
                            (uint32_t)pricer->computed_tokens);
    prompt.sampled = prompt.answered = 1;
    serving_step_accumulate(&step, &prompt, prompts);
    step.all_tokens = all_tokens;
    bool halved;
    if (!step_times_of(pricer->times, 0, &step, pricer->stages, &halved, &(struct error){0}))
        return INFINITY;
    for (uint32_t stage = 0; stage < deployment->job.layout.pp; stage++)
        sum_s += with_host_s(&pricer->policy.host, deployment, &step, stage, pricer->stages[stage]);
    return sum_s;
}

/* Prompts come at random, and one in any group holds up all. */
static double mixed_step_s(const struct replica_pricer *pricer, double batch, double decode_s) {
    double groups = pricer->deployment->groups;
    double mean = batch * groups * pricer->policy.accepted_tokens / pricer->output_tokens;
    double chance = -expm1(-mean), all = mean / chance, each = all / groups;
    double busiest = fmin(all, fmax(1, each + sqrt(2 * each * log(groups))));
    if (pricer->policy.batching == BATCHING_MIXED)
        return (1 - chance) * decode_s + chance * step_s(pricer, batch, busiest, all);
    return decode_s + chance * step_s(pricer, 0, busiest, all);
}

static double rate_with(const struct replica_curve *curve, double batch, double token_s) {
    return batch * curve->lanes / (curve->output_tokens * token_s);
}

/* Linear between the points, and level beyond them. */
static double interpolate(const double *xs, const double *ys, uint32_t count, double x) {
    uint32_t next = 0;
    while (next < count && xs[next] < x)
        next++;
    if (next == 0 || next == count)
        return ys[next ? count - 1 : 0];
    return ys[next - 1] +
           (ys[next] - ys[next - 1]) * (x - xs[next - 1]) / (xs[next] - xs[next - 1]);
}

static double token_s_with(const struct replica_curve *curve, enum replica_duty duty,
                           double batch) {
    return interpolate(curve->batch, curve->token_s[duty], curve->points, batch);
}

static void find_points(struct replica_curve *curve, const struct replica_pricer *pricer) {
    const struct batching_policy *policy = &pricer->policy;
    double tokens =
        pricer->input_tokens + pricer->output_tokens * (1 + policy->reserved_output) / 2;
    double held = deployment_requests_held(pricer->deployment, (uint64_t)ceil(tokens));
    double most = fmax(1, fmin(floor(held / curve->layout.pp), policy->max_batch));
    for (double batch = 1; curve->points < MAX_CURVE_POINTS;
         batch = fmin(batch * BATCH_GROWTH, most)) {
        double decode_s = step_s(pricer, batch, 0, 0);
        curve->batch[curve->points] = batch;
        curve->token_s[DUTY_DECODE][curve->points] = decode_s / policy->accepted_tokens;
        curve->token_s[DUTY_BOTH][curve->points++] =
            mixed_step_s(pricer, batch, decode_s) / policy->accepted_tokens;
        if (batch == most)
            return;
    }
}

static void find_carried(struct replica_curve *curve, enum replica_duty duty,
                         struct latency_targets targets) {
    const double *token_s = curve->token_s[duty];
    double most = curve->batch[curve->points - 1];
    double share = targets.ttft_s > 0 || targets.tpot_s > 0 ? MOST_LOAD_FOR_TARGETS : 1;
    double rate_per_s = share * rate_with(curve, most, token_s[curve->points - 1]);
    curve->carried_batch[duty] = most;
    if (targets.tpot_s > 0 && targets.tpot_s < token_s[curve->points - 1]) {
        double limit = interpolate(token_s, curve->batch, curve->points, targets.tpot_s);
        double mean = fmax(limit - sqrt(limit), limit / (1 + TAIL_REACH));
        curve->carried_batch[duty] = limit;
        rate_per_s = fmin(rate_per_s, rate_with(curve, mean, token_s_with(curve, duty, mean)));
    }
    double lone_s = curve->token_s[DUTY_DECODE][0];
    if (targets.tpot_s > 0 && targets.tpot_s < lone_s)
        rate_per_s *= CARRIED_OFF_TARGET * targets.tpot_s / lone_s;
    curve->carried_per_s[duty] = rate_per_s;
}

static void find_prefill(struct replica_curve *curve, const struct replica_pricer *pricer,
                         double ttft_s) {
    double prompts = fmax(1, floor(pricer->policy.step_tokens / pricer->computed_tokens));
    prompts = fmin(prompts, pricer->policy.max_batch);
    double groups = pricer->deployment->groups,
           full_s = step_s(pricer, 0, prompts, prompts * groups);
    /* Not by a lone prompt's time, which may be mostly the host's. */
    while (ttft_s > 0 && prompts > 1 && TAIL_REACH * full_s > ttft_s) {
        prompts = fmax(1, fmin(prompts - 1, floor(prompts * ttft_s / TAIL_REACH / full_s)));
        full_s = step_s(pricer, 0, prompts, prompts * groups);
    }
    double slack_s = ttft_s - curve->prompt_s, load = 1;
    if (ttft_s > 0)
        load = slack_s > 0
                   ? fmax(slack_s / (slack_s + TAIL_REACH * full_s / prompts), LEAST_PREFILL_LOAD)
                   : CARRIED_OFF_TARGET * ttft_s / curve->prompt_s;
    curve->prefill_per_s = load * prompts * curve->lanes / full_s;
}

static void trace_curve(struct replica_curve *curve, const struct replica_pricer *pricer,
                        struct latency_targets targets) {
    curve->output_tokens = pricer->output_tokens;
    curve->lanes = pricer->deployment->groups * curve->layout.pp;
    curve->prompt_s = step_s(pricer, 0, 1, 1);
    find_prefill(curve, pricer, targets.ttft_s);
    double *both_per_s = &curve->carried_per_s[DUTY_BOTH];
    *both_per_s = INFINITY;
    if (pricer->output_tokens > 1) {
        find_points(curve, pricer);
        for (enum replica_duty duty = 0; duty < DUTIES; duty++)
            find_carried(curve, duty, targets);
    }
    *both_per_s = fmin(*both_per_s, curve->prefill_per_s);
    if (curve->layout.pp > 1)
        *both_per_s *= PIPELINE_FILL;
    curve->fits = *both_per_s > 0;
}

struct replica_curve replica_curve_of(const struct inference *infer, const struct machine *machine,
                                      struct serving_layout layout) {
    struct replica_curve curve = {layout, max_u32(layout.tp, layout.ep) * layout.pp};
    struct request_means means = requests_means(&infer->requests);
    struct serving_job job = infer->job;
    job.machine = machine;
    job.layout = layout;
    job.needed_tokens = job.longest_tokens = means.longest_tokens;
    job.is_pool = machine->chips % curve.chips != 0;
    job.chips = curve.chips;
    struct arena arena = {0};
    struct deployment deployment;
    if (deployment_plan(&deployment, &arena, &job, &(struct error){0})) {
        const struct batching_policy *policy = &infer->server.policy;
        double unseen = (1 - policy->prefix_hit) * (1 - infer->requests.prefixes.shared);
        struct replica_pricer pricer = {
            &deployment,
            *policy,
            step_times_by_formula(&deployment),
            arena_allocate(&arena, layout.pp, sizeof *pricer.stages),
            ceil(means.input_tokens),
            fmax(1, round(means.input_tokens * unseen)),
            means.output_tokens,
        };
        trace_curve(&curve, &pricer, infer->asked->targets);
        step_times_free(pricer.times);
    }
    arena_free(&arena);
    return curve;
}

double replica_latency_with_s(const struct replica_curve *curve, enum replica_duty duty,
                              double requests) {
    if (curve->points == 0)
        return fmax(curve->prompt_s, requests / curve->prefill_per_s);
    double batch = requests / curve->lanes,
           turns = fmax(1, batch / curve->batch[curve->points - 1]);
    /* A lone request meets no other's prompt. */
    double token_s = token_s_with(curve, requests <= 1 ? DUTY_DECODE : duty, batch);
    return curve->prompt_s + turns * curve->output_tokens * token_s;
}

/* By Little's law, from below, so that it settles on the least batch that keeps up. */
double replica_latency_at_rate_s(const struct replica_curve *curve, enum replica_duty duty,
                                 double rate_per_s) {
    enum {
        ITERATIONS = 50
    };
    double most = curve->points ? curve->batch[curve->points - 1] * curve->lanes : 1;
    double latency_s = 0;
    for (int i = 0; i < ITERATIONS; i++)
        latency_s = replica_latency_with_s(curve, duty, fmin(rate_per_s * latency_s, most));
    return latency_s;
}
