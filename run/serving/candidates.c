#include "run/serving/candidates.h"

#include "base/integers.h"
#include "workloads/inference/programs.h"

#include <math.h>
#include <stdlib.h>

enum {
    WIDEST_TENSOR_GROUP = 64,
    WIDEST_BESIDE_OTHERS = 8, /* of a tensor group that shares its experts with others */
    WIDEST_EXPERT_GROUP = 256,
    DEPTHS_TRIED = 3, /* the shallowest pipeline that holds the model, and the next */
    SPLITS_LISTED = 12,
    MOST_SPLIT_CHIPS = 256,          /* where pools are simulated whole */
    MOST_SAMPLED_SPLIT_CHIPS = 4096, /* where a few replicas can stand for them */
};

static const double STRADDLING_SHARE = 0.7; /* assumed */

struct deployment_lister {
    const struct inference *infer;
    const struct machine *machine;
    bool splits; /* prompts may have a pool of their own */
    curve_list *known;
    curve_list usable;
};

/* Whether it fits. */
static bool use_layout(struct deployment_lister *lister, struct serving_layout layout) {
    curve_list *known = lister->known;
    size_t i = 0;
    while (i < known->count && !same_serving_layout(known->at[i].layout, layout))
        i++;
    if (i == known->count)
        LIST_ADD(*known, replica_curve_of(lister->infer, lister->machine, layout));
    if (known->at[i].fits)
        LIST_ADD(lister->usable, known->at[i]);
    return known->at[i].fits;
}

/* Deeper pipelines are tried only where they divide the machine and the stage has one group. */
static void use_depths(struct deployment_lister *lister, uint32_t tp, uint32_t ep) {
    uint32_t stage_chips = max_u32(tp, ep), chips = lister->machine->chips, used = 0;
    bool is_of_queries = inference_is_of_queries(lister->infer);
    uint32_t deepest = is_of_queries ? 1 : lister->infer->model->transformer.layers;
    /* Stages and groups carry more at several times the latency, which nothing would limit. */
    if (!serving_has_load(lister->infer->asked) && !serving_has_targets(lister->infer->asked))
        deepest = ep > 1 ? 0 : inference_deployment(lister->infer)->job.layout.pp;
    if (lister->machine->slices > 1 && stage_chips > machine_domain_chips(lister->machine))
        return;
    if (chips % stage_chips != 0) {
        if (lister->splits && is_power_of_two(stage_chips))
            use_layout(lister, (struct serving_layout){tp, 1, ep});
        return;
    }
    for (uint32_t pp = 1; pp <= min_u32(deepest, chips / stage_chips); pp++) {
        if (chips / stage_chips % pp == 0)
            used += use_layout(lister, (struct serving_layout){tp, pp, ep});
        if (used == (ep > tp ? 1 : DEPTHS_TRIED))
            return;
    }
}

static void use_expert_groups(struct deployment_lister *lister, uint32_t tp) {
    const struct machine *machine = lister->machine;
    uint32_t most = min_u32(lister->infer->model->transformer.experts, WIDEST_EXPERT_GROUP);
    for (uint32_t ep = 2; ep <= min_u32(most, machine->chips); ep++) {
        bool is_round = is_power_of_two(ep) || ep % machine_domain_chips(machine) == 0;
        bool shares = ep % tp == 0 && tp <= WIDEST_BESIDE_OTHERS && is_round;
        if (ep == tp || shares || (tp % ep == 0 && is_power_of_two(ep)))
            use_depths(lister, tp, ep);
    }
}

static void use_layouts(struct deployment_lister *lister) {
    const struct model *model = lister->infer->model;
    bool is_of_queries = inference_is_of_queries(lister->infer);
    uint32_t widest = is_of_queries ? machine_domain_chips(lister->machine) : 0;
    widest = min_u32(max_u32(widest, WIDEST_TENSOR_GROUP), lister->machine->chips);
    for (uint32_t tp = 1; tp <= widest; tp++) {
        if (!is_of_queries && model->transformer.heads % tp != 0)
            continue;
        use_depths(lister, tp, 1);
        if (!is_of_queries)
            use_expert_groups(lister, tp);
    }
}

/* Of what its curve carries. That is of the first replica, and where replicas do not line up with
 * the domains, others lie across more of them. */
static double aligned_share(const struct machine *machine, const struct replica_curve *curve) {
    bool straddles = !machine_is_torus(machine) && machine->chips > machine_domain_chips(machine) &&
                     serving_is_ragged(machine, curve->chips);
    return straddles ? STRADDLING_SHARE : 1;
}

/* `prefill` is NULL unless it has `prefill_chips` of its own. */
static struct serving_candidate candidate_of(const struct deployment_lister *lister,
                                             const struct replica_curve *decode,
                                             const struct replica_curve *prefill,
                                             uint32_t prefill_chips) {
    const struct serving_question *asked = lister->infer->asked;
    enum replica_duty duty = prefill ? DUTY_DECODE : DUTY_BOTH;
    double replicas = (double)(lister->machine->chips - prefill_chips) / decode->chips;
    double carried_per_s =
        replicas * decode->carried_per_s[duty] * aligned_share(lister->machine, decode);
    struct serving_candidate candidate = {
        {{.serving = decode->layout}, 0, asked->max_batch, asked->step_tokens, prefill_chips},
        .batch = decode->carried_batch[duty]};
    if (prefill) {
        candidate.choice.prefill_layout = prefill->layout;
        carried_per_s =
            fmin(carried_per_s, prefill->prefill_per_s * prefill_chips / prefill->chips *
                                    aligned_share(lister->machine, prefill));
    }
    if (question_seeks_rate(lister->infer->question)) {
        candidate.estimate = 1 / carried_per_s;
        return candidate;
    }
    double rate_per_s = inference_offered_per_s(lister->infer);
    double at_once =
        asked->concurrency ? (double)asked->concurrency : (double)lister->infer->requests.count;
    bool is_steady = rate_per_s > 0 && isfinite(rate_per_s);
    double latency_s = is_steady ? replica_latency_at_rate_s(decode, duty, rate_per_s / replicas)
                                 : replica_latency_with_s(decode, duty, at_once / replicas);
    double load = (is_steady ? rate_per_s : at_once / latency_s) / carried_per_s;
    if (prefill)
        latency_s += prefill->prompt_s * (1 + load) - decode->prompt_s +
                     lister->infer->server.policy.host.handoff_s;
    bool can_miss = is_steady || serving_has_targets(asked);
    candidate.estimate =
        latency_s * (load <= 1 ? 1 : load * (can_miss ? MISSED_TARGET_PENALTY : 1));
    return candidate;
}

static bool may_prefill(const struct serving_question *asked, struct serving_layout layout) {
    struct serving_layout given = asked->prefill_layout;
    return given.tp || given.ep
               ? same_serving_layout(
                     layout, (struct serving_layout){max_u32(given.tp, 1), 1, max_u32(given.ep, 1)})
               : layout.pp == 1;
}

static void add_best_split(const struct deployment_lister *lister,
                           const struct replica_curve *decode, const struct replica_curve *prefill,
                           serving_candidate_list *list) {
    uint32_t all = lister->machine->chips, given = lister->infer->asked->prefill_chips;
    struct serving_candidate best = {.estimate = INFINITY};
    for (uint32_t chips = prefill->chips; chips < all; chips += prefill->chips) {
        if ((all - chips) % decode->chips != 0 || (given && chips != given))
            continue;
        struct serving_candidate own = candidate_of(lister, decode, prefill, chips);
        if (own.estimate > best.estimate)
            break; /* past the balance */
        best = own;
    }
    if (isfinite(best.estimate))
        LIST_ADD(*list, best);
}

/* Ties go to the simpler, so that the order is the same with any qsort. */
static int by_estimate(const void *left, const void *right) {
    const struct serving_candidate *a = left, *b = right;
    const struct run_choice *x = &a->choice, *y = &b->choice;
    const double pairs[][2] = {
        {a->estimate, b->estimate},
        {x->prefill_chips, y->prefill_chips},
        {x->layout.serving.pp, y->layout.serving.pp},
        {x->layout.serving.ep, y->layout.serving.ep},
        {x->layout.serving.tp, y->layout.serving.tp},
        {x->prefill_layout.ep, y->prefill_layout.ep},
        {x->prefill_layout.tp, y->prefill_layout.tp},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (pairs[i][0] != pairs[i][1])
            return pairs[i][0] < pairs[i][1] ? -1 : 1;
    return 0;
}

static void sort_candidates(serving_candidate_list *list) {
    if (list->count)
        qsort(list->at, list->count, sizeof *list->at, by_estimate);
}

static void add_splits(const struct deployment_lister *lister, serving_candidate_list *list) {
    const struct replica_curve *all = lister->usable.at, *end = all + lister->usable.count;
    for (const struct replica_curve *decode = all; decode < end; decode++)
        for (const struct replica_curve *prefill = all; prefill < end && decode->points; prefill++)
            if (decode->layout.pp == 1 && may_prefill(lister->infer->asked, prefill->layout))
                add_best_split(lister, decode, prefill, list);
    sort_candidates(list);
    list->count = list->count < SPLITS_LISTED ? list->count : SPLITS_LISTED;
}

/* Two pools are for a load or targets that are known. They take no --placement. */
static bool may_split(const struct inference *infer, uint32_t chips) {
    const struct serving_question *asked = infer->asked;
    bool can_sample = infer->kind == LOAD_OPEN && asked->count == 0;
    return asked->prefill_chips > 0 ||
           ((serving_has_load(asked) || serving_has_targets(asked)) && !asked->placement &&
            chips <= (can_sample ? MOST_SAMPLED_SPLIT_CHIPS : MOST_SPLIT_CHIPS) &&
            asked->batching == BATCHING_DEFAULT && !inference_is_of_queries(infer));
}

static void add_given(const struct deployment_lister *lister, serving_candidate_list *list) {
    const struct inference *infer = lister->infer;
    struct run_choice given = inference_choice(infer);
    struct replica_curve decode = replica_curve_of(infer, lister->machine, given.layout.serving);
    struct replica_curve prefill =
        given.prefill_chips ? replica_curve_of(infer, lister->machine, given.prefill_layout)
                            : decode;
    if (decode.fits && prefill.fits)
        LIST_ADD(*list, candidate_of(lister, &decode, given.prefill_chips ? &prefill : NULL,
                                     given.prefill_chips));
}

void serving_candidates(const struct inference *infer, const struct machine *machine,
                        curve_list *known, serving_candidate_list *list) {
    struct deployment_lister lister = {infer, machine, may_split(infer, machine->chips), known};
    if (serving_has_degrees(infer->question->layout.serving)) {
        add_given(&lister, list);
        return;
    }
    use_layouts(&lister);
    if (lister.splits && lister.usable.count)
        add_splits(&lister, list);
    for (size_t i = 0; i < lister.usable.count && !infer->asked->prefill_chips; i++)
        if (machine->chips % lister.usable.at[i].chips == 0)
            LIST_ADD(*list, candidate_of(&lister, &lister.usable.at[i], NULL, 0));
    sort_candidates(list);
    free(lister.usable.at);
}
