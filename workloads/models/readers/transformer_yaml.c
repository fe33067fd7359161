/* transformer_yaml.c - podsim's own description of a transformer; see docs/models.md. */
#include "workloads/models/readers/readers.h"

enum {
    USUAL_NORMS = 2,
    MAX_NORMS = 16
};

static const char known_keys[] =
    "description layers hidden vocab context tied_embeddings heads kv_heads head_dim value_dim "
    "sliding_window full_attention_every kv_rank query_rank rope_dim ffn gated_mlp experts "
    "experts_per_token expert_ffn expert_groups groups_per_token shared_experts dense_layers "
    "experts_every norms learned_positions norm_bias qk_norm qkv_bias output_bias mlp_bias "
    "router_bias attention_sinks dtype kv_dtype dtypes vision_config";

/* Keys that would do nothing without another. */
static const struct {
    const char *key, *needs;
} dependent_keys[] = {
    {"experts_per_token", "experts"},
    {"expert_ffn", "experts"},
    {"expert_groups", "experts"},
    {"expert_groups", "groups_per_token"},
    {"groups_per_token", "expert_groups"},
    {"shared_experts", "experts"},
    {"dense_layers", "experts"},
    {"experts_every", "experts"},
    {"router_bias", "experts"},
    {"query_rank", "kv_rank"},
    {"rope_dim", "kv_rank"},
    {"full_attention_every", "sliding_window"},
};

static bool check_keys(struct arena *arena, const struct item *root, struct error *err) {
    size_t count = 0;
    const char **names = arena_split(arena, known_keys, " ", &count);
    if (!item_check_keys(root, names, count, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(dependent_keys); i++) {
        const struct item *item = item_find(root, dependent_keys[i].key);
        const struct item *needed = item_find(root, dependent_keys[i].needs);
        if (item && !same_text(item->text, "0") && (!needed || same_text(needed->text, "0")))
            return FAIL_AT(item, err, "this needs the key '%s' too, above 0",
                           dependent_keys[i].needs);
    }
    return true;
}

static void read_attention(struct key_reader *keys, struct transformer *model) {
    model->heads = key_required(keys, "heads", MAX_HEADS);
    model->kv_heads = key_optional(keys, "kv_heads", MAX_HEADS, model->heads);
    model->head_dim = key_head_dim(keys, "head_dim", model);
    model->value_dim = key_optional(keys, "value_dim", MAX_WIDTH, model->head_dim);
    model->latent.kv_rank = key_optional(keys, "kv_rank", MAX_WIDTH, 0);
    if (model->latent.kv_rank) {
        model->latent.query_rank = key_optional(keys, "query_rank", MAX_WIDTH, 0);
        model->latent.rope_dim = key_optional(keys, "rope_dim", MAX_WIDTH, 0);
    }
}

static void read_windows(struct key_reader *keys, struct transformer *model,
                         struct model_layer *layers) {
    model->window = key_optional(keys, "sliding_window", MAX_CONTEXT, 0);
    uint32_t period = key_optional(keys, "full_attention_every", MAX_LAYERS, 0);
    for (uint32_t layer = 0; layer < model->layers; layer++)
        block_at(layers, layer, MIXER_BLOCK)->window =
            ends_period(layer, period) ? 0 : model->window;
}

static void read_experts(struct key_reader *keys, struct transformer *model,
                         struct model_layer *layers) {
    model->experts_per_token = key_required(keys, "experts_per_token", MAX_EXPERTS);
    model->expert_ffn = key_required(keys, "expert_ffn|ffn", MAX_WIDTH);
    model->expert_groups = key_optional(keys, "expert_groups", model->experts, 0);
    model->groups_per_token = key_optional(keys, "groups_per_token", model->expert_groups, 0);
    if (keys->failed)
        return;
    model->shared_ffn =
        model->expert_ffn * key_optional(keys, "shared_experts", MAX_WIDTH / model->expert_ffn, 0);
    uint32_t dense_layers = key_optional(keys, "dense_layers", model->layers, 0);
    uint32_t period = key_optional(keys, "experts_every", MAX_LAYERS, 1);
    for (uint32_t layer = dense_layers; layer < model->layers; layer++)
        if (ends_period(layer, period))
            block_at(layers, layer, FEED_FORWARD_BLOCK)->kind = &experts_block;
}

static void read_minor_parameters(struct key_reader *keys, struct minor_parameters *has) {
    has->norms = key_optional(keys, "norms", MAX_NORMS, USUAL_NORMS);
    has->learned_positions = key_optional(keys, "learned_positions", MAX_WIDTH, 0);
    has->norm_bias = key_switch(keys, "norm_bias", false);
    has->qk_norm = key_switch(keys, "qk_norm", false);
    has->qkv_bias = key_switch(keys, "qkv_bias", false);
    has->output_bias = key_switch(keys, "output_bias", false);
    has->mlp_bias = key_switch(keys, "mlp_bias", false);
    has->router_bias = key_switch(keys, "router_bias", false);
    has->attention_sinks = key_switch(keys, "attention_sinks", false);
}

static bool read_format(const struct item *item, enum dtype *dtype, struct weight_format *format,
                        struct error *err) {
    bool mx = same_text(item->text, "mxfp4");
    if (!dtype_parse(mx || same_text(item->text, "nvfp4") ? "fp4" : item->text, dtype, err))
        return FAIL_WITHIN_ITEM(item, err);
    double scale_bits = *dtype == DTYPE_FP4 ? NVFP4_SCALE_BITS : 0;
    *format = mx ? mxfp4_format()
                 : weight_format_of(*dtype, *dtype == DTYPE_INT4 ? INT4_SCALE_BITS : scale_bits);
    return true;
}

static bool read_precision(const struct item *root, struct precision *checkpoint,
                           struct error *err) {
    const struct item *whole = item_find(root, "dtype"), *cache = item_find(root, "kv_dtype"),
                      *parts = item_find(root, "dtypes");
    enum dtype dtype = DTYPE_BF16;
    struct weight_format format = weight_format_of(dtype, 0);
    if (whole && !read_format(whole, &dtype, &format, err))
        return false;
    *checkpoint = quantized_precision(dtype, format);
    if (parts && !item_check_keys(parts, model_part_names, MODEL_PARTS, err))
        return false;
    for (enum model_part part = 0; part < MODEL_PARTS; part++) {
        const struct item *item = item_find(parts, model_part_names[part]);
        if (item && !read_format(item, &dtype, &checkpoint->parts[part], err))
            return false;
        if (item && dtype_bytes(dtype) < dtype_bytes(checkpoint->dtype))
            checkpoint->dtype = dtype;
    }
    return !cache || read_format(cache, &checkpoint->kv_dtype, &format, err);
}

bool read_transformer_yaml(struct arena *arena, const struct item *root, struct model *whole,
                           struct error *err) {
    struct transformer *model = &whole->transformer;
    if (!check_keys(arena, root, err))
        return false;
    struct key_reader keys = {.map = root, .err = err};
    model->layers = key_required(&keys, "layers", MAX_LAYERS);
    model->hidden = key_required(&keys, "hidden", MAX_WIDTH);
    model->vocab = key_required(&keys, "vocab", MAX_WIDTH);
    model->context = key_optional(&keys, "context", MAX_CONTEXT, 0);
    model->tied_embeddings = key_switch(&keys, "tied_embeddings", false);
    model->gated_mlp = key_switch(&keys, "gated_mlp", true);

    read_attention(&keys, model);
    struct model_layer *layers = dense_transformer_layers(arena, model);
    read_windows(&keys, model, layers);
    model->experts = key_optional(&keys, "experts", MAX_EXPERTS, 0);
    if (model->experts)
        read_experts(&keys, model, layers);
    if (keys.failed || !model_set_layers(whole, arena, layers, model->layers + 2, err))
        return false;
    if (model_count_blocks(whole, &mlp_block) > 0)
        model->ffn = key_required(&keys, "ffn", MAX_WIDTH);
    read_minor_parameters(&keys, &model->minor);
    return !keys.failed && transformer_check(whole, root->file, err) &&
           read_precision(root, &whole->checkpoint, err);
}
