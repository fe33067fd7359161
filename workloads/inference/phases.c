#include "workloads/inference/phases.h"

#include "base/integers.h"
#include "workloads/models/recommender.h"
#include "workloads/models/transformer.h"

#include <math.h>

/* Assumed: reads and writes of each value by the kernels between the multiplies. */
enum {
    NORM_PASSES = 4,     /* the input and the residual, in and out */
    ROTARY_PASSES = 2,   /* queries and keys turned, and the cache written */
    ROUTING_PASSES = 2,  /* tokens sorted by expert, or their results summed */
    SAMPLING_PASSES = 3, /* over the logits */
    PLAIN_ACTIVATION_PASSES = 2,
    GATED_ACTIVATION_PASSES = 3,
};

/* In a layer: a norm for each block; sorting before the experts, and summing after them. */
enum {
    NORM_KERNELS = 2,
    ROUTING_KERNELS = 2
};

static const struct transformer *transformer_of(const struct deployment *deployment) {
    return &deployment->job.model->transformer;
}

static struct attention attention_of(const struct deployment *deployment, enum reach reach) {
    const struct serving_job *job = &deployment->job;
    struct attention attention =
        layer_attention(transformer_of(deployment), reach == REACH_WINDOW ? LAYER_HAS_WINDOW : 0,
                        job->layout.tp, 1, 1, job->dtype);
    attention.kv_dtype = job->kv_dtype;
    return attention;
}

void serving_step_add_prompt(struct serving_step *step, const struct deployment *deployment,
                             uint32_t cached, uint32_t chunk) {
    step->tokens += chunk;
    step->all_tokens += chunk;
    if (deployment->job.model->kind != MODEL_TRANSFORMER)
        return;
    enum reach last = transformer_of(deployment)->window ? REACH_WINDOW : REACH_FULL;
    for (enum reach reach = REACH_FULL; reach <= last; reach++) {
        struct attention attention = attention_of(deployment, reach);
        attention.queries = chunk;
        attention.keys = (double)cached + chunk;
        struct kernel kernel = attention_forward(deployment->chip, &attention);
        step->prompt_attention_s[reach] += kernel.time_s - kernel.latency_s;
    }
}

void serving_step_accumulate(struct serving_step *sum, const struct serving_step *part,
                             double count) {
    sum->tokens += count * part->tokens;
    sum->all_tokens += count * part->all_tokens;
    sum->sampled += count * part->sampled;
    sum->decodes += count * part->decodes;
    for (enum reach reach = 0; reach < REACHES; reach++) {
        sum->decode_keys[reach] += count * part->decode_keys[reach];
        sum->prompt_attention_s[reach] += count * part->prompt_attention_s[reach];
    }
}

void serving_step_join(struct serving_step *step, const struct serving_step *group) {
    step->all_tokens += group->all_tokens;
    step->tokens = fmax(step->tokens, group->tokens);
    step->sampled = fmax(step->sampled, group->sampled);
    step->decodes = fmax(step->decodes, group->decodes);
    for (enum reach reach = 0; reach < REACHES; reach++) {
        step->decode_keys[reach] = fmax(step->decode_keys[reach], group->decode_keys[reach]);
        step->prompt_attention_s[reach] =
            fmax(step->prompt_attention_s[reach], group->prompt_attention_s[reach]);
    }
}

struct phase_visitor {
    const struct deployment *deployment;
    void (*visit)(void *context, enum phase phase);
    void *context;
};

static bool stays_on_chip(const struct deployment *deployment, enum phase phase) {
    if (phase < FIRST_TRANSFER_PHASE || phase == PHASE_HANDOVER)
        return false;
    return phase == PHASE_EXPERT_EXCHANGE ? deployment->groups == 1
                                          : deployment->job.layout.tp == 1;
}

static void offer(const struct phase_visitor *visitor, enum phase phase) {
    if (!stays_on_chip(visitor->deployment, phase))
        visitor->visit(visitor->context, phase);
}

static void offer_layer(const struct phase_visitor *visitor, uint32_t kind) {
    offer(visitor, PHASE_PROJECTIONS);
    offer(visitor, kind & LAYER_HAS_WINDOW ? PHASE_WINDOW_ATTENTION : PHASE_FULL_ATTENTION);
    offer(visitor, PHASE_TENSOR_SUM);
    if (kind & LAYER_HAS_EXPERTS) {
        offer(visitor, PHASE_SHARED_MLP);
        offer(visitor, PHASE_EXPERT_EXCHANGE);
        offer(visitor, PHASE_EXPERTS);
        offer(visitor, PHASE_EXPERT_EXCHANGE);
    } else {
        offer(visitor, PHASE_MLP);
    }
    offer(visitor, PHASE_TENSOR_SUM);
}

void stage_each_phase(const struct deployment *deployment, uint32_t stage,
                      void (*visit)(void *context, enum phase phase), void *context) {
    struct phase_visitor visitor = {deployment, visit, context};
    if (deployment->job.model->kind == MODEL_RECOMMENDER) {
        offer(&visitor, PHASE_LOOKUP);
        offer(&visitor, PHASE_POOLED_EXCHANGE);
        offer(&visitor, PHASE_DENSE_LAYERS);
        return;
    }
    const struct stage *own = &deployment->stages[stage];
    for (uint32_t layer = 0; layer < own->layer_count; layer++)
        offer_layer(&visitor, transformer_of(deployment)->layer_kinds[own->first_layer + layer]);
    if (stage + 1 < deployment->job.layout.pp) {
        offer(&visitor, PHASE_HANDOVER);
    } else {
        offer(&visitor, PHASE_LOGITS);
        offer(&visitor, PHASE_LOGITS_GATHER);
    }
}

uint64_t phase_tokens(const struct serving_step *step, enum phase phase) {
    if (phase == PHASE_LOGITS || phase == PHASE_LOGITS_GATHER)
        return (uint64_t)step->sampled;
    return (uint64_t)(phase == PHASE_EXPERTS ? step->all_tokens : step->tokens);
}

static double vector_s(const struct deployment *deployment, double values) {
    double value_bytes = dtype_bytes(dtype_of_activations(deployment->job.dtype));
    return vector_kernel(deployment->chip, values * value_bytes).time_s;
}

/* The multiplies of one block, for the `tokens` of all `ep` chips. */
static double block_s(const struct deployment *deployment, uint32_t kind, enum layer_block block,
                      uint64_t tokens, uint32_t tp, uint32_t ep) {
    const struct transformer *model = transformer_of(deployment);
    struct projection projections[MAX_PROJECTIONS];
    uint32_t count = layer_projections(model, kind, tp, projections);
    double time_s = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (projections[i].block != block)
            continue;
        struct matmul matmul =
            projection_matmul(model, &projections[i], tokens, ep, deployment->job.dtype);
        time_s += matmul_kernel(deployment->chip, matmul).time_s +
                  narrowing_kernel(deployment->chip, matmul).time_s;
    }
    return time_s;
}

/* The activation function between an MLP's two multiplies. */
static double activation_s(const struct deployment *deployment, double values) {
    bool gated = transformer_of(deployment)->gated_mlp;
    return vector_s(deployment,
                    values * (gated ? GATED_ACTIVATION_PASSES : PLAIN_ACTIVATION_PASSES));
}

static double projections_s(const struct deployment *deployment, uint64_t tokens) {
    const struct transformer *model = transformer_of(deployment);
    uint32_t tp = deployment->job.layout.tp;
    double turned = (double)model->heads / tp * model->head_dim + layer_cached_values(model, tp);
    return block_s(deployment, 0, BLOCK_ATTENTION, tokens, tp, 1) +
           NORM_KERNELS * vector_s(deployment, NORM_PASSES * (double)tokens * model->hidden) +
           vector_s(deployment, ROTARY_PASSES * (double)tokens * turned);
}

static double mlp_s(const struct deployment *deployment, uint32_t kind, uint64_t tokens) {
    const struct transformer *model = transformer_of(deployment);
    uint32_t tp = deployment->job.layout.tp;
    double width = kind & LAYER_HAS_EXPERTS ? model->shared_ffn : model->ffn;
    return block_s(deployment, kind, BLOCK_MLP, tokens, tp, 1) +
           activation_s(deployment, (double)tokens * width / tp);
}

static double experts_s(const struct deployment *deployment, uint64_t all_tokens) {
    const struct transformer *model = transformer_of(deployment);
    struct serving_layout layout = deployment->job.layout;
    uint32_t tp = layout_expert_tp(layout);
    double visits = (double)divide_up(all_tokens * model->experts_per_token, layout.ep);
    return block_s(deployment, LAYER_HAS_EXPERTS, BLOCK_EXPERTS, all_tokens, tp, layout.ep) +
           activation_s(deployment, visits * model->expert_ffn / tp) +
           ROUTING_KERNELS * vector_s(deployment, ROUTING_PASSES * visits * model->hidden);
}

static double logits_s(const struct deployment *deployment, uint64_t sampled) {
    const struct transformer *model = transformer_of(deployment);
    struct projection logits = logits_projection(model, deployment->job.layout.tp);
    struct matmul matmul = projection_matmul(model, &logits, sampled, 1, deployment->job.dtype);
    return matmul_kernel(deployment->chip, matmul).time_s +
           vector_s(deployment, SAMPLING_PASSES * (double)sampled * model->vocab);
}

static double dense_layers_s(const struct deployment *deployment, uint64_t all_samples) {
    const struct serving_job *job = &deployment->job;
    const struct recommender *model = &job->model->recommender;
    const struct chip *chip = deployment->chip;
    uint64_t samples = divide_up(all_samples, job->layout.tp);
    double time_s = matmul_kernel(chip, interaction_matmul(model, samples, job->dtype)).time_s;
    for (uint32_t i = 0; i < model->bottom_count; i++)
        time_s += matmul_kernel(chip, dense_matmul(model->bottom[i], samples, job->dtype)).time_s;
    for (uint32_t i = 0; i < model->top_count; i++)
        time_s += matmul_kernel(chip, dense_matmul(model->top[i], samples, job->dtype)).time_s;
    return time_s;
}

static double lookup_s(const struct deployment *deployment, uint64_t samples) {
    const struct serving_job *job = &deployment->job;
    struct lookup lookup =
        recommender_lookup(&job->model->recommender, (double)samples / job->layout.tp, job->dtype);
    return embedding_lookup(deployment->chip, lookup).time_s;
}

static double decode_attention_s(const struct deployment *deployment, enum reach reach,
                                 const struct serving_step *step) {
    const struct transformer *model = transformer_of(deployment);
    struct attention attention = attention_of(deployment, REACH_FULL);
    attention.sequences = step->decodes;
    attention.keys = step->decode_keys[reach] / step->decodes;
    attention.cached_values = layer_cached_values(model, deployment->job.layout.tp);
    /* Every head works on the cached latent vector itself. */
    if (model->latent.kv_rank) {
        attention.key_dim = attention.cached_values;
        attention.value_dim = model->latent.kv_rank;
    }
    return attention_decode(deployment->chip, &attention).time_s;
}

static double attention_s(const struct deployment *deployment, enum reach reach,
                          const struct serving_step *step) {
    double time_s = step->prompt_attention_s[reach];
    if (time_s > 0)
        time_s += deployment->chip->kernel_latency_s;
    return time_s + (step->decodes > 0 ? decode_attention_s(deployment, reach, step) : 0);
}

double phase_compute_s(const struct deployment *deployment, enum phase phase,
                       const struct serving_step *step) {
    uint64_t tokens = phase_tokens(step, phase);
    switch (phase) {
    case PHASE_PROJECTIONS:
        return projections_s(deployment, tokens);
    case PHASE_MLP:
        return mlp_s(deployment, 0, tokens);
    case PHASE_SHARED_MLP:
        return mlp_s(deployment, LAYER_HAS_EXPERTS, tokens);
    case PHASE_EXPERTS:
        return experts_s(deployment, tokens);
    case PHASE_LOGITS:
        return logits_s(deployment, tokens);
    case PHASE_LOOKUP:
        return lookup_s(deployment, tokens);
    case PHASE_DENSE_LAYERS:
        return dense_layers_s(deployment, tokens);
    case PHASE_FULL_ATTENTION:
        return attention_s(deployment, REACH_FULL, step);
    case PHASE_WINDOW_ATTENTION:
        return attention_s(deployment, REACH_WINDOW, step);
    default:
        return 0;
    }
}
