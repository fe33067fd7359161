#include "workloads/training/pipeline.h"

#include "base/integers.h"

#include <assert.h>
#include <math.h>

const char *const schedule_names[SCHEDULE_COUNT + 1] = {"1f1b", "gpipe", "zero-bubble", "dualpipe",
                                                        NULL};

static uint64_t forward_count(const struct pipeline_shape *shape) {
    return (uint64_t)shape->micro_batches * shape->chunks_per_stage;
}

/* Interleaving takes the micro-batches through the chunks in waves of pp. Those left over join the
 * first wave, since a wave shorter than the pipeline would leave it partly empty. */
static uint32_t first_wave(const struct pipeline_shape *shape) {
    uint32_t left_over = shape->micro_batches % shape->stages;
    return shape->micro_batches < shape->stages ? left_over : shape->stages + left_over;
}

/* The stage's `index`th pass of one kind. */
static struct stage_pass nth_pass(const struct pipeline_shape *shape, uint32_t stage,
                                  enum pass_kind kind, uint64_t index) {
    uint64_t rounds = max_u32(shape->chunks_per_stage, 1), wave = first_wave(shape), earlier = 0;
    assert(wave > 0);
    if (index >= wave * rounds) {
        uint64_t full_waves = (index / rounds - wave) / shape->stages;
        earlier = wave + full_waves * shape->stages;
        index -= earlier * rounds;
        wave = shape->stages;
    }
    uint64_t round = kind == PASS_FORWARD ? index / wave : rounds - 1 - index / wave;
    return (struct stage_pass){kind, (uint32_t)round * shape->stages + stage,
                               (uint32_t)(earlier + index % wave)};
}

/* Without interleaving, a pipeline has no slack in which to hold a pass back for its partner. */
static bool can_pair(const struct pipeline_shape *shape) {
    return shape->stages == 1 || shape->chunks_per_stage > 1;
}

/* `ahead` forward passes, then one of each way in turn. Weight gradients are `deferred` passes
 * late. */
static void list_alternating(const struct pipeline_shape *shape, uint32_t stage, uint64_t ahead,
                             uint64_t deferred, stage_pass_list *passes) {
    uint64_t count = forward_count(shape), forward = 0;
    for (uint64_t backward = 0; backward < count + deferred; backward++) {
        for (; forward < count && forward < backward + ahead; forward++) {
            LIST_ADD(*passes, nth_pass(shape, stage, PASS_FORWARD, forward));
            passes->at[passes->count - 1].paired = can_pair(shape) && forward >= ahead;
        }
        if (backward < count) {
            LIST_ADD(*passes, nth_pass(shape, stage, deferred ? PASS_INPUT_GRADIENT : PASS_BACKWARD,
                                       backward));
            passes->at[passes->count - 1].paired = can_pair(shape) && backward + ahead < count;
        }
        if (deferred > 0 && backward >= deferred)
            LIST_ADD(*passes, nth_pass(shape, stage, PASS_WEIGHT_GRADIENT, backward - deferred));
    }
}

static uint64_t in_flight_1f1b(const struct pipeline_shape *shape, uint32_t stage) {
    uint64_t later_stages = shape->stages - 1 - stage, ahead = later_stages;
    if (shape->chunks_per_stage > 1)
        ahead += later_stages + (uint64_t)(shape->chunks_per_stage - 1) * first_wave(shape);
    return ahead < forward_count(shape) ? ahead + 1 : forward_count(shape);
}

static void list_1f1b(const struct pipeline_shape *shape, uint32_t stage, stage_pass_list *passes) {
    list_alternating(shape, stage, in_flight_1f1b(shape, stage), 0, passes);
}

static double paired_share_1f1b(const struct pipeline_shape *shape) {
    double unpaired = (double)in_flight_1f1b(shape, shape->stages - 1);
    return can_pair(shape) ? 1 - unpaired / (double)forward_count(shape) : 0;
}

static double whole_bubble_s(const struct pipeline_shape *shape, struct stage_times times) {
    return (shape->stages - 1) *
           (times.forward_s + times.input_gradient_s + times.weight_gradient_s) /
           shape->chunks_per_stage;
}

static uint64_t in_flight_gpipe(const struct pipeline_shape *shape, uint32_t stage) {
    (void)stage;
    return forward_count(shape);
}

static void list_gpipe(const struct pipeline_shape *shape, uint32_t stage,
                       stage_pass_list *passes) {
    list_alternating(shape, stage, forward_count(shape), 0, passes);
}

static double none_paired(const struct pipeline_shape *shape) {
    (void)shape;
    return 0;
}

/* As 1F1B, but each stage puts its weight gradients off by as many passes as stages come before it.
 * They then fill the wait at the end, and no stage holds more than the first. */
static void list_zero_bubble(const struct pipeline_shape *shape, uint32_t stage,
                             stage_pass_list *passes) {
    list_alternating(shape, stage, in_flight_1f1b(shape, stage), stage, passes);
}

static uint64_t in_flight_zero_bubble(const struct pipeline_shape *shape, uint32_t stage) {
    uint64_t waiting = in_flight_1f1b(shape, stage) + stage;
    return waiting < forward_count(shape) ? waiting : forward_count(shape);
}

/* However long the weight gradients, the last stage waits for its first forward pass. Without
 * interleaving the first stage also waits for its first gradient. */
static double zero_bubble_s(const struct pipeline_shape *shape, struct stage_times times) {
    double least_s =
        fmax(times.forward_s, shape->chunks_per_stage == 1 ? times.input_gradient_s : 0);
    return (shape->stages - 1) *
           fmax(times.forward_s + times.input_gradient_s - times.weight_gradient_s, least_s) /
           shape->chunks_per_stage;
}

/* Of a stage's two chunks in DualPipe, the one that is nearer to its own input comes first. */
enum dual_side {
    NEAR,
    FAR,
    DUAL_SIDES
};

struct dual_lister {
    uint32_t stages, stage;
    stage_pass_list *passes;
    uint32_t forwards[DUAL_SIDES], backwards[DUAL_SIDES];
    size_t oldest_deferred; /* no earlier pass in the list still lacks its weight gradient */
};

static struct stage_pass *dual_add(struct dual_lister *lister, enum pass_kind kind,
                                   enum dual_side side) {
    uint32_t opposite = lister->stages - 1 - lister->stage;
    bool mirrored = (side == FAR) == (lister->stage < opposite);
    uint32_t *next = kind == PASS_FORWARD ? lister->forwards : lister->backwards;
    LIST_ADD(*lister->passes, ((struct stage_pass){kind, mirrored ? opposite : lister->stage,
                                                   next[side]++, mirrored}));
    return &lister->passes->at[lister->passes->count - 1];
}

static void dual_add_pair(struct dual_lister *lister, enum dual_side forward) {
    struct stage_pass *first = dual_add(lister, PASS_FORWARD, forward);
    first->paired = first->joins_next = true;
    dual_add(lister, PASS_BACKWARD, forward == NEAR ? FAR : NEAR)->paired = true;
}

static void dual_add_weight_gradient(struct dual_lister *lister) {
    while (lister->passes->at[lister->oldest_deferred].kind != PASS_INPUT_GRADIENT)
        lister->oldest_deferred++;
    struct stage_pass pass = lister->passes->at[lister->oldest_deferred++];
    pass.kind = PASS_WEIGHT_GRADIENT;
    LIST_ADD(*lister->passes, pass);
}

/* `outer` counts the stages from the nearer end up to this one, and `inner` those beyond it as far
 * as the middle. */
static void dual_fill(struct dual_lister *lister, uint32_t outer, uint32_t inner) {
    for (uint32_t i = 0; i < 2 * inner; i++)
        dual_add(lister, PASS_FORWARD, NEAR);
    for (uint32_t i = 0; i < outer; i++) {
        dual_add(lister, PASS_FORWARD, NEAR);
        dual_add(lister, PASS_FORWARD, FAR);
    }
    for (uint32_t i = 0; i < inner; i++) {
        dual_add(lister, PASS_INPUT_GRADIENT, FAR);
        dual_add_weight_gradient(lister);
        dual_add(lister, PASS_FORWARD, FAR);
    }
}

static void dual_drain(struct dual_lister *lister, uint32_t outer, uint32_t inner) {
    for (uint32_t i = 0; i < inner; i++) {
        dual_add(lister, PASS_BACKWARD, FAR);
        dual_add_pair(lister, FAR);
    }
    for (uint32_t i = 0; i < 2 * outer; i++)
        dual_add(lister, i < outer ? PASS_BACKWARD : PASS_INPUT_GRADIENT, i % 2 ? NEAR : FAR);
    for (uint32_t i = 0; i < inner; i++) {
        dual_add_weight_gradient(lister);
        dual_add(lister, PASS_INPUT_GRADIENT, NEAR);
    }
    for (uint32_t i = 0; i < outer; i++)
        dual_add_weight_gradient(lister);
}

/* The stages are even in number, and each chunk has at least as many micro-batches. */
static void list_dualpipe(const struct pipeline_shape *shape, uint32_t stage,
                          stage_pass_list *passes) {
    struct dual_lister lister = {shape->stages, stage, passes, .oldest_deferred = passes->count};
    uint32_t outer = min_u32(stage + 1, shape->stages - stage), inner = shape->stages / 2 - outer;
    dual_fill(&lister, outer, inner);
    while (lister.forwards[NEAR] < shape->micro_batches) {
        dual_add_pair(&lister, NEAR);
        dual_add_pair(&lister, FAR);
    }
    dual_drain(&lister, outer, inner);
}

static uint64_t in_flight_dualpipe(const struct pipeline_shape *shape, uint32_t stage) {
    (void)stage;
    return shape->stages + 1;
}

static double paired_share_dualpipe(const struct pipeline_shape *shape) {
    return 1 - (1.5 * shape->stages - 1) / (double)forward_count(shape);
}

/* (pp / 2 - 1) (F&B + B - 3 W), where B is a whole backward pass and F&B a pair. */
static double dualpipe_bubble_s(const struct pipeline_shape *shape, struct stage_times times) {
    double each_s = times.forward_s + 2 * times.input_gradient_s - times.weight_gradient_s;
    return (shape->stages / 2.0 - 1) * fmax(each_s, times.forward_s);
}

const struct pipeline_schedule pipeline_schedules[SCHEDULE_COUNT] = {
    [SCHEDULE_1F1B] = {list_1f1b, in_flight_1f1b, paired_share_1f1b, whole_bubble_s},
    [SCHEDULE_GPIPE] = {list_gpipe, in_flight_gpipe, none_paired, whole_bubble_s,
                        .keeps_outputs = true},
    [SCHEDULE_ZERO_BUBBLE] = {list_zero_bubble, in_flight_zero_bubble, paired_share_1f1b,
                              zero_bubble_s, .splits_backward = true},
    [SCHEDULE_DUALPIPE] = {list_dualpipe, in_flight_dualpipe, paired_share_dualpipe,
                           dualpipe_bubble_s, .splits_backward = true},
};
