/* hugging_face.c - the language model in a Hugging Face config.json.
 *
 * A file leaves out what its family's code takes for granted; families.yaml puts that back. */
#include "workloads/models/readers/config.h"

#include "base/integers.h"

#include <math.h>
#include <string.h>

#define TEXT_CONFIG_KEYS "text_config|llm_config|language_config"
#define EXPERTS_KEYS                                                                               \
    "num_local_experts|num_experts|n_routed_experts|moe_num_experts|ffn_config.moe_num_experts"

enum {
    OPT_POSITION_OFFSET = 2 /* rows of its table that no position uses */
};

bool is_hugging_face_config(const struct item *root) {
    struct key_reader keys = {.map = root};
    return key_find(&keys,
                    "model_type|architectures|" TEXT_CONFIG_KEYS "|" LAYERS_KEYS "|" HIDDEN_KEYS);
}

static void choose_family(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    keys->defaults = family_find(config->arena, item_text(key_find(keys, "model_type")));
    config->known = keys->defaults;
    config->traits = item_text(item_find(keys->defaults, "has"));
    if (config->known)
        return;
    /* Gated MLPs nearly always use SiLU, and those with GELU or ReLU are mostly plain. */
    const struct item *activation = key_find(keys, "hidden_act|activation_function");
    if (activation ? strstr(activation->text, "elu") != NULL : !key_find(keys, FFN_KEYS))
        config->traits = "plain_mlp";
}

static uint32_t read_layer_count(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    const struct item *list = key_find(keys, LAYER_TYPES_KEYS "|hybrid_override_pattern");
    size_t listed = list ? list->count + strlen(list->text) : 0;
    if (!key_find(keys, LAYERS_KEYS) && listed > 0 && listed <= MAX_LAYERS)
        return (uint32_t)listed;
    if (!family_has(config, "encoder_decoder"))
        return key_required(keys, LAYERS_KEYS, MAX_LAYERS);
    uint32_t layers = key_required(keys, LAYERS_KEYS, MAX_LAYERS / 2);
    return layers + key_optional(keys, "num_decoder_layers", MAX_LAYERS / 2, layers);
}

/* As vLLM derives it. Other kinds of scaling, and Gemma 3's, come with the longer context stated.
 */
static uint32_t read_context(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    uint32_t stated = key_optional(
        keys, "max_position_embeddings|n_positions|max_seq_len|model_max_length", MAX_CONTEXT, 0);
    struct key_reader rope = {.map = key_find(keys, "rope_scaling|rope_parameters"),
                              .err = keys->err};
    const struct item *item = key_find(&rope, "factor");
    const char *kind = item_text(key_find(&rope, "rope_type|type"));
    double factor = 1;
    if (!item || keys->failed || !has_word("yarn deepseek_yarn linear dynamic", kind) ||
        family_has(config, "scaled_context"))
        return stated;
    rope.failed = !item_quantity(item, UNIT_NUMBER, &factor, keys->err);
    uint32_t trained = key_optional(&rope, "original_max_position_embeddings", MAX_CONTEXT, stated);
    keys->failed = rope.failed;
    return (uint32_t)fmin(fmax(stated, trained * factor), MAX_CONTEXT);
}

static void read_latent_attention(struct key_reader *keys, struct transformer *model) {
    model->latent.kv_rank = key_required(keys, "kv_lora_rank", MAX_WIDTH);
    model->latent.query_rank = key_optional(keys, "q_lora_rank", MAX_WIDTH, 0);
    model->latent.rope_dim = key_required(keys, "qk_rope_head_dim", MAX_WIDTH);
    model->head_dim = key_required(keys, "qk_nope_head_dim", MAX_WIDTH) + model->latent.rope_dim;
    model->value_dim = key_required(keys, "v_head_dim", MAX_WIDTH);
    model->kv_heads = model->heads;
    if (key_find(keys, "index_topk")) {
        model->indexer.heads = key_required(keys, "index_n_heads", MAX_HEADS);
        model->indexer.dim = key_required(keys, "index_head_dim", MAX_HEADS);
        model->window = key_required(keys, "index_topk", MAX_CONTEXT);
    }
}

static void read_attention(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    model->heads = key_required(keys, HEADS_KEYS, MAX_HEADS);
    model->bidirectional = family_has(config, "encoder");
    config->attention = &attention_block;
    if (key_find(keys, "kv_lora_rank") && key_switch(keys, "use_mla", true)) {
        config->attention = &latent_attention_block;
        read_latent_attention(keys, model);
        return;
    }
    bool one = key_switch(keys, "multi_query", false) &&
               !key_switch(keys, "new_decoder_architecture", false);
    model->kv_heads =
        key_optional(keys, "num_key_value_heads|num_kv_heads|n_head_kv|attn_config.kv_n_heads",
                     MAX_HEADS, model->heads);
    model->kv_heads = one ? 1 : model->kv_heads;
    const char *width = "head_dim|attention_head_dim|d_kv";
    if (config->known && !key_find(keys, width) && model->heads)
        model->head_dim = model->hidden / model->heads;
    else
        model->head_dim = key_head_dim(keys, width, model);
    model->value_dim = key_optional(keys, "v_head_dim", MAX_WIDTH, model->head_dim);
    model->output_gate = key_switch(keys, "attn_output_gate", false);
    model->window = key_optional(keys, "attention_chunk_size", MAX_CONTEXT, 0);
    model->chunked = model->window > 0;
    if (!model->chunked && key_switch(keys, "use_sliding_window", true))
        model->window = key_optional(keys, "sliding_window", MAX_CONTEXT, 0);
}

static void read_mixers(struct hugging_face_config *config) {
    struct transformer *model = config->model;
    if (!family_has(config, "no_attention")) {
        read_attention(config);
        config_read_recurrence(config);
        return;
    }
    config_read_recurrence(config);
    /* Tensor parallelism divides these in place of attention's heads. */
    model->heads = model->kv_heads = min_u32(model->recurrence.heads, MAX_HEADS);
    model->head_dim = model->value_dim = model->recurrence.value_dim;
}

static void read_experts(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    bool enabled = key_switch(keys, "enable_moe_block", true);
    uint32_t experts = key_optional(keys, EXPERTS_KEYS, MAX_EXPERTS, 0);
    bool placed = !family_has(config, "lone_blocks");
    for (uint32_t layer = 0; layer < model->layers; layer++)
        placed |= block_at(config->layers, layer, FEED_FORWARD_BLOCK)->kind == &experts_block;
    if (placed && family_has(config, "lone_blocks"))
        experts = key_required(keys, EXPERTS_KEYS, MAX_EXPERTS);
    else if ((config->dense =
                  !enabled || !placed || (experts <= 1 && key_find(keys, EXPERTS_KEYS))) ||
             !experts)
        return;
    model->experts = experts;
    model->experts_per_token =
        key_required(keys,
                     "num_experts_per_tok|experts_per_token|num_experts_per_token|top_k_experts|"
                     "moe_topk|moe_k|moe_top_k|ffn_config.moe_top_k",
                     MAX_EXPERTS);
    model->expert_ffn = key_required(
        keys, key_find(keys, "moe_intermediate_size") ? "moe_intermediate_size" : FFN_KEYS,
        MAX_WIDTH);
    model->expert_inputs = key_optional(keys, "moe_latent_size", MAX_WIDTH, 0);
    /* A greedy router ignores the groups of experts that the file may state. */
    if (!same_text(item_text(key_find(keys, "topk_method")), "greedy")) {
        model->expert_groups =
            key_optional(keys, "n_group|num_expert_group|num_expert_groups", model->experts, 0);
        model->groups_per_token =
            key_optional(keys, "topk_group|num_limited_groups", MAX_EXPERTS, 0);
    }
    if (keys->failed)
        return;
    uint32_t shared = key_optional(
        keys, "n_shared_experts|num_shared_experts|num_shared_expert|moe_num_shared_experts",
        MAX_WIDTH / model->expert_ffn, 0);
    model->shared_ffn = key_optional(keys,
                                     family_has(config, "mlp_beside_experts")
                                         ? FFN_KEYS
                                         : "shared_expert_intermediate_size|shared_intermediate_"
                                           "size|moe_shared_expert_intermediate_size",
                                     MAX_WIDTH, shared * model->expert_ffn);
    config_place_experts(config);
}

static void read_dense_mlp(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    const char *names = family_has(config, "shared_mlp")          ? "shared_intermediate_size"
                        : key_find(keys, "intermediate_size_mlp") ? "intermediate_size_mlp"
                                                                  : FFN_KEYS;
    model->gated_mlp = !family_has(config, "plain_mlp") ||
                       starts_with(item_text(key_find(keys, "feed_forward_proj")), "gated");
    bool used = false;
    for (uint32_t layer = 0; layer < model->layers; layer++)
        used |= block_at(config->layers, layer, FEED_FORWARD_BLOCK)->kind == &mlp_block;
    if (key_find(keys, names) || model->gated_mlp)
        model->ffn = used ? key_required(keys, names, MAX_WIDTH) : 0;
    else if (used)
        model->ffn = model->hidden * key_optional(keys, "expansion_ratio",
                                                  MAX_WIDTH / model->hidden, PLAIN_MLP_EXPANSION);
}

static uint32_t count_norms(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct key_reader family = {.map = keys->defaults, .err = keys->err};
    if (key_switch(keys, "parallel_attn", false))
        return key_optional(keys, "num_ln_in_parallel_attn", 2,
                            1 + key_switch(keys, "new_decoder_architecture", false));
    uint32_t norms = key_optional(&family, "norms", MAX_LAYERS, 2);
    /* Three more round the two branches, and the router's scale. */
    return norms + (config->model->experts && family_has(config, "mlp_beside_experts") ? 4 : 0);
}

/* The small tables and vectors that a family has outside its blocks. */
static double count_unlisted(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    const struct transformer *model = config->model;
    double hidden = model->hidden, norm = norm_parameters(model);
    double count = key_optional(keys, "type_vocab_size", MAX_WIDTH, 0) * hidden *
                   family_has(config, "encoder");
    count += family_has(config, "encoder") ? hidden * hidden + hidden : 0; /* the pooler */
    count += family_has(config, "embedding_norm") ? norm : 0;
    count += family_has(config, "position_offset") ? OPT_POSITION_OFFSET * hidden : 0;
    count += key_switch(keys, "lm_head_bias", false) ? model->vocab : 0;
    count -= model->minor.norms == 0 ? norm : 0;
    if (family_has(config, "encoder_decoder"))
        count += norm + 2.0 * model->heads *
                            key_optional(keys, "relative_attention_num_buckets", MAX_HEADS, 0);
    return count;
}

static void read_minor_parameters(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct minor_parameters *has = &config->model->minor;
    bool biased = key_switch(keys, "use_bias|enable_bias|bias", false);
    bool attention = key_switch(keys, "attention_bias", biased);
    has->norms = count_norms(config);
    has->norm_bias = family_has(config, "norm_bias");
    has->qkv_bias = key_switch(keys, "qkv_bias|use_qkv_bias", attention);
    has->output_bias = key_switch(keys, "attention_out_bias", attention);
    has->mlp_bias = key_switch(keys, "mlp_bias", biased);
    bool normed = key_switch(keys, "use_qk_norm", true);
    has->qk_norm = normed && family_has(config, "qk_norm");
    has->wide_qk_norm = normed && family_has(config, "wide_qk_norm");
    has->router_bias = config->model->experts && family_has(config, "router_bias");
    has->attention_sinks = family_has(config, "attention_sinks");
    has->shared_expert_gate = family_has(config, "shared_expert_gate");
    if (family_has(config, "position_table"))
        has->learned_positions =
            key_required(keys, "n_positions|n_ctx|max_position_embeddings", MAX_WIDTH);
    has->unlisted = count_unlisted(config);
    if (key_optional(keys, "word_embed_proj_dim", MAX_WIDTH, config->model->hidden) !=
        config->model->hidden)
        KEY_FAIL(keys, key_find(keys, "word_embed_proj_dim"),
                 "podsim has no embeddings narrower than the layers");
}

static void warn_of_guesses(const struct hugging_face_config *config, struct warnings *warnings) {
    const struct key_reader *keys = &config->keys;
    const char *type = item_text(key_find(keys, "model_type"));
    struct key_reader own = {.map = keys->map};
    if (!config->known)
        warnings_add(warnings,
                     "%s: unknown model_type '%s'; read as a transformer like Llama with a %s MLP. "
                     "Check its parameter count with 'podsim models'",
                     keys->map->file, type, config->model->gated_mlp ? "gated" : "plain");
    else if (keys->map == keys->outer && /* only nested configs are saved without their defaults */
             (!key_find(&own, HIDDEN_KEYS) || !key_find(&own, LAYERS_KEYS "|" LAYER_TYPES_KEYS)))
        warnings_add(warnings,
                     "%s leaves out its depth or width; read with the defaults of '%s', as %u "
                     "layers of %u",
                     keys->map->file, type, config->model->layers, config->model->hidden);
}

static bool read_language_model(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    const struct item *paired = key_find(keys, "is_encoder_decoder");
    if (key_switch(keys, "is_encoder_decoder", false) && !family_has(config, "encoder_decoder"))
        KEY_FAIL(keys, paired, "of models with an encoder and a decoder, podsim knows only T5");
    model->layers = read_layer_count(config);
    model->hidden = key_required(keys, HIDDEN_KEYS, MAX_WIDTH);
    model->vocab = key_required(keys, "vocab_size", MAX_WIDTH);
    model->context = read_context(config);
    model->tied_embeddings = key_switch(keys, "tie_word_embeddings", false) ||
                             family_has(config, "encoder") || family_has(config, "always_tied");
    read_mixers(config);
    if (keys->failed)
        return false;
    config->layers = dense_transformer_layers(config->arena, model);
    config_place_mixers(config);
    read_experts(config);
    read_dense_mlp(config);
    read_minor_parameters(config);
    config_finish_layers(config);
    return !keys->failed && config_check_unread(config);
}

bool read_hugging_face_config(struct arena *arena, const struct item *root, struct model *whole,
                              struct warnings *warnings, struct error *err) {
    const struct item *text = key_find(&(struct key_reader){.map = root}, TEXT_CONFIG_KEYS);
    if (text && !item_expect(text, ITEM_MAP, err))
        return false;
    struct hugging_face_config config = {arena,
                                         {.map = text ? text : root, .outer = root, .err = err},
                                         .model = &whole->transformer};
    config.keys.read = arena_allocate(arena, config.keys.map->count, sizeof *config.keys.read);
    choose_family(&config);
    if (!read_language_model(&config) ||
        !model_set_layers(whole, arena, config.layers, config.model->layers + 2, err) ||
        !transformer_check(whole, root->file, err) || !read_checkpoint(arena, root, whole, err))
        return false;
    warn_of_guesses(&config, warnings);
    read_vision_tower(arena, root, whole, warnings);
    return true;
}
