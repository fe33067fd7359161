#include "workloads/models/transformer.h"

#include "base/integers.h"

#include <float.h>
#include <math.h>

void count_layer_kinds(const struct transformer *model, uint32_t first, uint32_t count,
                       uint32_t counts[LAYER_KINDS]) {
    for (uint32_t kind = 0; kind < LAYER_KINDS; kind++)
        counts[kind] = 0;
    for (uint32_t layer = first; layer < first + count; layer++)
        counts[model->layer_kinds[layer]]++;
}

uint32_t count_layers_with(const struct transformer *model, uint32_t flag) {
    uint32_t count = 0;
    for (uint32_t layer = 0; layer < model->layers; layer++)
        count += (model->layer_kinds[layer] & flag) != 0;
    return count;
}

static uint32_t share(uint32_t total, uint32_t tp) {
    return (uint32_t)divide_up(total, tp);
}

static struct projection *add_attention(const struct transformer *model, uint32_t tp,
                                        struct projection *next) {
    const struct latent_attention *latent = &model->latent;
    uint64_t heads = share(model->heads, tp), cached = layer_cached_values(model, tp);
    uint64_t queries = heads * model->head_dim;
    /* Whatever is computed straight from the layer's input is one multiply. */
    uint64_t first_outputs = (latent->query_rank ? latent->query_rank : queries) + cached;
    *next++ = (struct projection){BLOCK_ATTENTION, model->hidden, first_outputs};
    if (latent->query_rank)
        *next++ =
            (struct projection){BLOCK_ATTENTION, latent->query_rank, queries, .from_latent = true};
    uint64_t keys_and_values = heads * (model->head_dim - latent->rope_dim + model->value_dim);
    if (latent->kv_rank)
        *next++ = (struct projection){BLOCK_ATTENTION, latent->kv_rank, keys_and_values,
                                      .from_latent = true};
    *next++ = (struct projection){BLOCK_ATTENTION, heads * model->value_dim, model->hidden};
    return next;
}

static struct projection *add_mlp(const struct transformer *model, enum layer_block block,
                                  uint64_t width, struct projection *next) {
    if (!width)
        return next;
    *next++ = (struct projection){block, model->hidden, model->gated_mlp ? 2 * width : width};
    *next++ = (struct projection){block, width, model->hidden};
    return next;
}

uint32_t layer_projections(const struct transformer *model, uint32_t kind, uint32_t tp,
                           struct projection projections[MAX_PROJECTIONS]) {
    struct projection *next = add_attention(model, tp, projections);
    if (kind & LAYER_HAS_EXPERTS) {
        *next++ = (struct projection){BLOCK_MLP, model->hidden, model->experts}; /* the router */
        next = add_mlp(model, BLOCK_MLP, share(model->shared_ffn, tp), next);
        next = add_mlp(model, BLOCK_EXPERTS, share(model->expert_ffn, tp), next);
    } else {
        next = add_mlp(model, BLOCK_MLP, share(model->ffn, tp), next);
    }
    return (uint32_t)(next - projections);
}

struct projection logits_projection(const struct transformer *model, uint32_t tp) {
    return (struct projection){BLOCK_MLP, model->hidden, share(model->vocab, tp)};
}

static uint64_t norm_parameters(const struct transformer *model) {
    return (uint64_t)model->hidden * (model->trimmings.norm_bias ? 2 : 1);
}

static uint64_t mlp_biases(const struct transformer *model, uint64_t width) {
    if (!model->trimmings.mlp_bias || !width)
        return 0;
    return (model->gated_mlp ? 2 * width : width) + model->hidden;
}

static uint64_t attention_trimmings(const struct transformer *model) {
    const struct trimmings *has = &model->trimmings;
    uint64_t count = (uint64_t)model->latent.query_rank + model->latent.kv_rank; /* their norms */
    if (has->qkv_bias)
        count += (uint64_t)model->heads * model->head_dim + layer_cached_values(model, 1);
    if (has->output_bias)
        count += model->hidden;
    if (has->qk_norm)
        count += 2 * (uint64_t)model->head_dim;
    return count + (has->attention_sinks ? model->heads : 0);
}

static uint64_t mlp_trimmings(const struct transformer *model, uint32_t kind) {
    if (!(kind & LAYER_HAS_EXPERTS))
        return mlp_biases(model, model->ffn);
    return mlp_biases(model, model->shared_ffn) +
           (model->trimmings.router_bias ? model->experts : 0) +
           (model->trimmings.shared_expert_gate ? model->hidden : 0);
}

/* The weights of the multiplies alone on each of `tp` chips, with one expert standing for all. */
static struct layer_parameters layer_weights(const struct transformer *model, uint32_t kind,
                                             uint32_t tp) {
    struct projection projections[MAX_PROJECTIONS];
    struct layer_parameters weights = {0};
    uint32_t count = layer_projections(model, kind, tp, projections);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t matrix = projections[i].inputs * projections[i].outputs;
        if (projections[i].block == BLOCK_EXPERTS)
            weights.experts += matrix;
        else
            weights.common += matrix;
    }
    return weights;
}

uint64_t layer_common_share(const struct transformer *model, uint32_t kind, uint32_t tp) {
    return layer_weights(model, kind, tp).common + model->trimmings.norms * norm_parameters(model) +
           attention_trimmings(model) + mlp_trimmings(model, kind);
}

struct layer_parameters layer_parameters(const struct transformer *model, uint32_t kind) {
    struct layer_parameters count = {.common = layer_common_share(model, kind, 1)};
    if (kind & LAYER_HAS_EXPERTS)
        count.experts = model->experts * (layer_weights(model, kind, 1).experts +
                                          mlp_biases(model, model->expert_ffn));
    return count;
}

uint64_t input_parameters(const struct transformer *model) {
    return ((uint64_t)model->vocab + model->trimmings.learned_positions) * model->hidden;
}

uint64_t output_parameters(const struct transformer *model) {
    return norm_parameters(model) +
           (model->tied_embeddings ? 0 : (uint64_t)model->vocab * model->hidden);
}

uint64_t tied_copy_parameters(const struct transformer *model) {
    return model->tied_embeddings ? (uint64_t)model->vocab * model->hidden : 0;
}

uint64_t transformer_parameters(const struct transformer *model, uint32_t experts_counted) {
    uint32_t counts[LAYER_KINDS];
    count_layer_kinds(model, 0, model->layers, counts);
    uint64_t total = input_parameters(model) + output_parameters(model);
    for (uint32_t kind = 0; kind < LAYER_KINDS; kind++) {
        struct layer_parameters layer = layer_parameters(model, kind);
        uint64_t one_expert = model->experts ? layer.experts / model->experts : 0;
        total += counts[kind] * (layer.common + one_expert * experts_counted);
    }
    return total;
}

uint32_t layer_cached_values(const struct transformer *model, uint32_t tp) {
    if (model->latent.kv_rank)
        return model->latent.kv_rank + model->latent.rope_dim;
    return share(model->kv_heads, tp) * (model->head_dim + model->value_dim);
}

double kv_bytes_per_token(const struct transformer *model, enum dtype dtype) {
    return (double)model->layers * layer_cached_values(model, 1) * dtype_bytes(dtype);
}

static bool routes_by_groups(const struct transformer *model) {
    return model->groups_per_token > 0 && model->groups_per_token < model->expert_groups;
}

double experts_within_reach(const struct transformer *model) {
    if (!routes_by_groups(model))
        return model->experts;
    return (double)model->experts * model->groups_per_token / model->expert_groups;
}

/* Of equal `bins` that hold `items` in all, when `draws` different items are taken at random. */
static double bins_hit(double bins, double items, uint32_t draws) {
    double missed = 1;
    for (uint32_t drawn = 0; drawn < draws && missed > DBL_EPSILON; drawn++)
        missed *= fmax(0, 1 - items / bins / (items - drawn));
    return bins * (1 - missed);
}

double nodes_visited_per_token(const struct transformer *model, uint32_t nodes) {
    double reached = nodes;
    if (routes_by_groups(model))
        reached = nodes >= model->expert_groups
                      ? (double)nodes * model->groups_per_token / model->expert_groups
                      : bins_hit(nodes, model->expert_groups, model->groups_per_token);
    return bins_hit(reached, experts_within_reach(model), model->experts_per_token);
}

struct matmul projection_matmul(const struct transformer *model,
                                const struct projection *projection, uint64_t tokens, uint32_t ep,
                                enum dtype dtype) {
    struct matmul matmul = {1, tokens, projection->inputs, projection->outputs, dtype};
    if (projection->block != BLOCK_EXPERTS || !tokens)
        return matmul;
    double missed = pow(1 - (double)model->experts_per_token / model->experts, (double)tokens);
    matmul.batch = (uint64_t)fmax(1, round(share(model->experts, ep) * (1 - missed)));
    matmul.m = divide_up(tokens * model->experts_per_token, matmul.batch * ep);
    return matmul;
}

struct attention layer_attention(const struct transformer *model, uint32_t kind, uint32_t tp,
                                 double sequences, double length, enum dtype dtype) {
    return (struct attention){
        .sequences = sequences,
        .heads = share(model->heads, tp),
        .kv_heads = share(model->kv_heads, tp),
        .key_dim = model->head_dim,
        .value_dim = model->value_dim,
        .queries = length,
        .keys = length,
        .window = kind & LAYER_HAS_WINDOW ? model->window : 0,
        .causal = true,
        .dtype = dtype,
        .kv_dtype = dtype_of_activations(dtype),
    };
}

double forward_flops_per_token(const struct transformer *model, double length) {
    uint32_t counts[LAYER_KINDS];
    count_layer_kinds(model, 0, model->layers, counts);
    double multiply_adds = (double)model->hidden * model->vocab;
    for (uint32_t kind = 0; kind < LAYER_KINDS; kind++) {
        struct layer_parameters weights = layer_weights(model, kind, 1);
        struct attention attention = layer_attention(model, kind, 1, 1, length, DTYPE_BF16);
        double keys_seen = attention_pairs(&attention) / length;
        multiply_adds +=
            counts[kind] *
            ((double)weights.common + (double)weights.experts * model->experts_per_token +
             keys_seen * model->heads * (model->head_dim + model->value_dim));
    }
    return 2 * multiply_adds;
}
