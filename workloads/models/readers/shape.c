#include "workloads/models/readers/shape.h"

#include "workloads/models/transformer.h"

#include <math.h>

uint32_t key_head_dim(struct key_reader *reader, const char *keys,
                      const struct transformer *model) {
    if (!model->heads || model->hidden % model->heads)
        return key_required(reader, keys, MAX_WIDTH);
    return key_optional(reader, keys, MAX_WIDTH, model->hidden / model->heads);
}

void mark_layers(uint8_t *kinds, uint32_t layers, uint8_t flag, uint32_t first, uint32_t period,
                 bool last) {
    for (uint32_t layer = first; layer < layers; layer++)
        if ((period && (layer + 1) % period == 0) == last)
            kinds[layer] |= flag;
}

bool has_dense_layers(const struct transformer *model) {
    return count_layers_with(model, LAYER_HAS_EXPERTS) < model->layers;
}

static bool check_attention(const struct transformer *model, struct error *err) {
    if (!model->kv_heads || model->heads % model->kv_heads)
        return FAIL_INPUT(err, "%u key-value heads do not divide the %u heads", model->kv_heads,
                          model->heads);
    if (!model->head_dim || !model->value_dim)
        return FAIL_INPUT(err, "the heads have no width; give head_dim");
    if ((double)model->heads * fmax(model->head_dim, model->value_dim) > MAX_WIDTH)
        return FAIL_INPUT(err, "%u heads of width %u are past the limit of %s values", model->heads,
                          model->head_dim, format_count(MAX_WIDTH).text);
    if (model->latent.rope_dim > model->head_dim)
        return FAIL_INPUT(err, "rope_dim is %u, but it is a part of head_dim, which is %u",
                          model->latent.rope_dim, model->head_dim);
    return true;
}

static bool check_experts(const struct transformer *model, struct error *err) {
    if (model->experts_per_token > model->experts)
        return FAIL_INPUT(err, "a token cannot choose %u of %u experts", model->experts_per_token,
                          model->experts);
    if (model->experts_per_token > experts_within_reach(model))
        return FAIL_INPUT(err, "a token cannot choose %u experts from %u of %u groups of the %u",
                          model->experts_per_token, model->groups_per_token, model->expert_groups,
                          model->experts);
    if (model->experts && count_layers_with(model, LAYER_HAS_EXPERTS) == 0)
        return FAIL_INPUT(err,
                          "there are %u experts, but all %u layers are dense; check the keys "
                          "that say which layers have experts",
                          model->experts, model->layers);
    return true;
}

/* In floating point, which cannot overflow, and never below a tenth of the real count. */
static double rough_parameters(const struct transformer *model) {
    double attention = (double)model->heads * (model->head_dim + model->value_dim);
    double mlp = fmax(model->ffn, (double)model->experts * model->expert_ffn + model->shared_ffn);
    double ranks = (double)model->latent.kv_rank + model->latent.query_rank;
    return model->layers * (model->hidden + ranks) * (attention + mlp + ranks);
}

static bool check_shape(const struct transformer *model, struct error *err) {
    if (!check_attention(model, err) || !check_experts(model, err))
        return false;
    if (rough_parameters(model) > MAX_PARAMETERS)
        return FAIL_INPUT(err, "the model is past the limit of %g parameters", MAX_PARAMETERS);
    return true;
}

bool transformer_check(const struct transformer *model, const char *file, struct error *err) {
    return check_shape(model, err) || FAIL_WITHIN(err, "%s", file);
}
