/* hugging_face.c - the language model in a Hugging Face config.json.
 *
 * A file leaves out what its family's code takes for granted; the table below puts that back. */
#include "workloads/models/readers/readers.h"

#include "base/integers.h"

#include <string.h>

#define LAYERS_KEYS "num_hidden_layers|n_layer|n_layers|num_layers"
#define HIDDEN_KEYS "hidden_size|n_embd|d_model"
#define HEADS_KEYS "num_attention_heads|n_head|n_heads"
#define FFN_KEYS "intermediate_size|n_inner|ffn_dim|ffn_hidden_size"

enum {
    PLAIN_MLP_EXPANSION = 4 /* its width over the hidden size, where a file gives none */
};

struct model_family {
    const char *names; /* values of model_type, parted by spaces */
    struct minor_parameters minor;
    bool tied, plain_mlp, position_table;
    bool window_is_opt_in;                              /* it counts only with use_sliding_window */
    uint32_t full_attention_every;                      /* 0: a window is on all layers */
    uint32_t vocab, heads, kv_heads, head_dim, context; /* 0: no default */
};

#define BIASED .norm_bias = true, .qkv_bias = true, .output_bias = true, .mlp_bias = true

/* The first also stands in for an unknown family. */
static const struct model_family families[] = {
    {"llama mistral ministral mixtral phi3 granite deepseek_v2", {.norms = 2}},
    {"qwen2 qwen2_vl qwen2_5_vl", {.norms = 2, .qkv_bias = true}, .window_is_opt_in = true},
    {"qwen2_moe",
     {.norms = 2, .qkv_bias = true, .shared_expert_gate = true},
     .window_is_opt_in = true},
    {"qwen3 qwen3_moe", {.norms = 2, .qk_norm = true}, .window_is_opt_in = true},
    {"gemma", {.norms = 2}, .tied = true, .head_dim = 256},
    {"gemma2", {.norms = 4}, .tied = true, .full_attention_every = 2, .head_dim = 256},
    {"gemma3 gemma3_text",
     {.norms = 4, .qk_norm = true},
     .tied = true,
     .full_attention_every = 6,
     .vocab = 262208,
     .heads = 8,
     .kv_heads = 4,
     .head_dim = 256,
     .context = 131072},
    {"gpt2", {.norms = 2, BIASED}, .tied = true, .plain_mlp = true, .position_table = true},
    {"gpt_neox", {.norms = 2, BIASED}, .plain_mlp = true},
    {"deepseek_v3 kimi_k2", {.norms = 2, .router_bias = true}},
    {"gpt_oss",
     {.norms = 2,
      .qkv_bias = true,
      .output_bias = true,
      .mlp_bias = true,
      .router_bias = true,
      .attention_sinks = true},
     .full_attention_every = 2},
};

struct hugging_face_config {
    struct key_reader keys;
    struct model_family family;
    struct transformer *model;
    struct model_layer *layers;
};

bool is_hugging_face_config(const struct item *root) {
    struct key_reader keys = {.map = root};
    return key_find(&keys, "model_type|architectures|text_config|" LAYERS_KEYS "|" HIDDEN_KEYS);
}

static struct model_family choose_family(const struct key_reader *keys, struct warnings *warnings) {
    const struct item *type = key_find(keys, "model_type");
    for (size_t i = 0; type && i < COUNT_OF(families); i++)
        if (has_word(families[i].names, type->text))
            return families[i];
    /* Gated MLPs nearly always use SiLU, and those with GELU or ReLU are mostly plain. */
    const struct item *activation = key_find(keys, "hidden_act|activation_function");
    struct model_family guess = families[0];
    guess.plain_mlp =
        activation ? strstr(activation->text, "elu") != NULL : !key_find(keys, FFN_KEYS);
    warnings_add(warnings,
                 "%s: unknown model_type '%s'; read as a transformer like Llama with a %s MLP. "
                 "Check its parameter count with 'podsim models'",
                 keys->map->file, type ? type->text : "", guess.plain_mlp ? "plain" : "gated");
    return guess;
}

/* Required, unless the family has a default. */
static uint32_t read_size(struct hugging_face_config *config, const char *keys, uint32_t most,
                          uint32_t usual) {
    return usual && !key_find(&config->keys, keys) ? usual
                                                   : key_required(&config->keys, keys, most);
}

static void read_latent_attention(struct key_reader *keys, struct transformer *model) {
    model->latent.kv_rank = key_required(keys, "kv_lora_rank", MAX_WIDTH);
    model->latent.query_rank = key_optional(keys, "q_lora_rank", MAX_WIDTH, 0);
    model->latent.rope_dim = key_required(keys, "qk_rope_head_dim", MAX_WIDTH);
    model->head_dim = key_required(keys, "qk_nope_head_dim", MAX_WIDTH) + model->latent.rope_dim;
    model->value_dim = key_required(keys, "v_head_dim", MAX_WIDTH);
    model->kv_heads = model->heads;
}

static void read_attention(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    const struct model_family *family = &config->family;
    struct transformer *model = config->model;
    model->heads = read_size(config, HEADS_KEYS, MAX_HEADS, family->heads);
    if (key_find(keys, "kv_lora_rank")) {
        read_latent_attention(keys, model);
        return;
    }
    uint32_t usual_kv_heads = family->kv_heads ? family->kv_heads : model->heads;
    model->kv_heads = read_size(config, "num_key_value_heads|num_kv_heads|n_head_kv", MAX_HEADS,
                                key_switch(keys, "multi_query", false) ? 1 : usual_kv_heads);
    model->head_dim = family->head_dim ? read_size(config, "head_dim", MAX_WIDTH, family->head_dim)
                                       : key_head_dim(keys, "head_dim", model);
    model->value_dim = model->head_dim;
}

static bool read_layer_types(struct hugging_face_config *config, const struct item *list,
                             struct error *err) {
    if (list->kind != ITEM_LIST || list->count != config->model->layers)
        return FAIL_AT(list, err, "give a list with one entry for each of the %u layers",
                       config->model->layers);
    for (uint32_t layer = 0; layer < list->count; layer++) {
        const char *type = list->children[layer].text;
        const struct block_kind *kind = block_kind_named(type);
        if (!kind)
            return FAIL_AT(list, err, "podsim has no block for a layer of '%s'", type);
        struct model_block *block = block_at(config->layers, layer, MIXER_BLOCK);
        block->window = same_text(type, "sliding_attention") ? config->model->window : 0;
        if (kind != &attention_block) /* whether attention is latent follows from other keys */
            block->kind = kind;
        for (size_t i = 0; i < MAX_BLOCK_SIZES && kind->keys[i]; i++)
            block->sizes[i] = key_required(&config->keys, kind->keys[i], MAX_WIDTH);
    }
    return !config->keys.failed;
}

static void read_windows(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    if (key_switch(keys, "use_sliding_window", !config->family.window_is_opt_in))
        model->window = key_optional(keys, "sliding_window", MAX_CONTEXT, 0);
    const struct item *types = key_find(keys, "layer_types");
    if (types) {
        keys->failed = keys->failed || !read_layer_types(config, types, keys->err);
    } else if (model->window) {
        uint32_t first = key_optional(keys, "max_window_layers", MAX_LAYERS, 0);
        uint32_t period = key_optional(keys, "sliding_window_pattern", MAX_LAYERS,
                                       config->family.full_attention_every);
        for (uint32_t layer = first; layer < model->layers; layer++)
            block_at(config->layers, layer, MIXER_BLOCK)->window =
                ends_period(layer, period) ? 0 : model->window;
    }
}

static bool keep_layers_dense(struct hugging_face_config *config, const struct item *list,
                              struct error *err) {
    if (!item_expect(list, ITEM_LIST, err))
        return false;
    for (size_t i = 0; i < list->count; i++) {
        uint64_t layer;
        if (!item_in_range(&list->children[i], 0, config->model->layers - 1, &layer, err))
            return false;
        block_at(config->layers, (uint32_t)layer, FEED_FORWARD_BLOCK)->kind = &mlp_block;
    }
    return true;
}

static void place_experts(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    uint32_t first = key_optional(keys, "first_k_dense_replace", MAX_LAYERS, 0);
    uint32_t step = key_optional(keys, "decoder_sparse_step", MAX_LAYERS, 1);
    /* DeepSeek's period starts with a layer of experts, where Qwen's ends with one. */
    uint32_t period = max_u32(1, key_optional(keys, "moe_layer_freq", MAX_LAYERS, 1));
    for (uint32_t layer = first; layer < config->model->layers; layer++)
        if (layer % period == 0 && ends_period(layer, step))
            block_at(config->layers, layer, FEED_FORWARD_BLOCK)->kind = &experts_block;
    const struct item *dense = key_find(keys, "mlp_only_layers");
    keys->failed = keys->failed || (dense && !keep_layers_dense(config, dense, keys->err));
}

/* Such a router ignores the groups of experts that the file may state. */
static bool is_greedy(const struct key_reader *keys) {
    const struct item *method = key_find(keys, "topk_method");
    return method && same_text(method->text, "greedy");
}

static void read_experts(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    model->experts =
        key_optional(keys, "num_local_experts|num_experts|n_routed_experts", MAX_EXPERTS, 0);
    if (!model->experts)
        return;
    model->experts_per_token =
        key_required(keys, "num_experts_per_tok|experts_per_token", MAX_EXPERTS);
    model->expert_ffn = key_required(keys, "moe_intermediate_size|" FFN_KEYS, MAX_WIDTH);
    if (!is_greedy(keys)) {
        model->expert_groups = key_optional(keys, "n_group", model->experts, 0);
        model->groups_per_token = key_optional(keys, "topk_group", MAX_EXPERTS, 0);
    }
    if (keys->failed)
        return;
    uint32_t shared =
        key_optional(keys, "n_shared_experts|num_shared_experts", MAX_WIDTH / model->expert_ffn, 0);
    model->shared_ffn = key_optional(keys, "shared_expert_intermediate_size", MAX_WIDTH,
                                     shared * model->expert_ffn);
    place_experts(config);
}

static void read_minor_parameters(struct hugging_face_config *config) {
    struct minor_parameters *has = &config->model->minor;
    *has = config->family.minor;
    if (key_find(&config->keys, "attention_bias"))
        has->qkv_bias = has->output_bias = key_switch(&config->keys, "attention_bias", false);
    has->mlp_bias = key_switch(&config->keys, "mlp_bias", has->mlp_bias);
    if (config->family.position_table)
        has->learned_positions = key_required(&config->keys, "n_positions|n_ctx", MAX_WIDTH);
}

bool read_hugging_face_config(struct arena *arena, const struct item *root, struct model *whole,
                              struct warnings *warnings, struct error *err) {
    struct transformer *model = &whole->transformer;
    const struct item *text = item_find(root, "text_config");
    struct hugging_face_config config = {
        .keys = {.map = text ? text : root, .outer = root, .err = err}, .model = model};
    struct key_reader *keys = &config.keys;
    config.family = choose_family(keys, warnings);

    model->layers = key_required(keys, LAYERS_KEYS, MAX_LAYERS);
    model->hidden = key_required(keys, HIDDEN_KEYS, MAX_WIDTH);
    model->vocab = read_size(&config, "vocab_size", MAX_WIDTH, config.family.vocab);
    model->context = key_optional(keys, "max_position_embeddings|n_positions|max_seq_len",
                                  MAX_CONTEXT, config.family.context);
    model->tied_embeddings = key_switch(keys, "tie_word_embeddings", config.family.tied);
    model->gated_mlp = !config.family.plain_mlp;

    read_attention(&config);
    config.layers = dense_transformer_layers(arena, model);
    read_windows(&config);
    read_experts(&config);
    if (keys->failed || !model_set_layers(whole, arena, config.layers, model->layers + 2, err))
        return false;
    if (model_count_blocks(whole, &mlp_block) > 0)
        model->ffn = read_size(&config, FFN_KEYS, MAX_WIDTH,
                               model->gated_mlp ? 0 : PLAIN_MLP_EXPANSION * model->hidden);
    read_minor_parameters(&config);
    return !keys->failed && transformer_check(whole, root->file, err) &&
           read_checkpoint(arena, root, whole, err);
}
