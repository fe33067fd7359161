/* families.c - what each `model_type` takes for granted, and which keys may be passed over. */
#include "workloads/models/readers/config.h"

#include "base/files/embedded.h"

#include <string.h>

#define FAMILIES_PATH "workloads/models/readers/families.yaml"

static bool line_names(struct arena *arena, const char *line, const char *type) {
    size_t count = 0;
    const char **name =
        arena_split(arena, arena_trim(arena, line, strcspn(line, ":")), " ", &count);
    while (*name && !same_name(*name, type))
        name++;
    return *name;
}

/* Only the family's own entry is parsed: from its line of names to the next such line. */
const struct item *family_find(struct arena *arena, const char *type) {
    const char *text = embedded_find(FAMILIES_PATH)->data;
    for (const char *line = text, *end; *type && (end = strchr(line, '\n')); line = end + 1) {
        if (strchr("# \n", *line) || !line_names(arena, line, type))
            continue;
        while (end[1] == ' ')
            end = strchr(end + 1, '\n');
        struct error ignored;
        return item_first(
            document_parse(arena, "families.yaml", line, (size_t)(end - line), &ignored));
    }
    return NULL;
}

/* A key is judged by the words between its underscores. These name a kind of layer. */
static const char structural_words[] =
    "expert experts moe mamba ssm hybrid linear lora indexer cross conv sparse sparsity "
    "blocksparse shared recurrent recurrence rwkv delta latent compress mla cla topk engram altup "
    "laurel configs pattern indices idxs types loop loops hc";

/* These name sizes, which only matter where podsim does not know how the family uses them. */
static const char sizing_words[] =
    "layer layers head heads kv ffn ff intermediate mlp dim dims rank state window chunk attn "
    "attention block blocks encoder decoder hidden group groups codebooks depth expand expansion "
    "glu";

/* These concern numerics, training, kernels or other modalities, whatever stands beside them. */
static const char harmless_words[] =
    "dropout pdrop drop dropped eps epsilon loss coef aux alpha beta scale scaling multiplier "
    "multipliers id ids token init initializer rope rotary theta act activation norm layernorm ln "
    "bias softcapping softmax dtype fp32 impl implementation kernel kernels jitter func flash "
    "temperature output capacity overlap fusion fused mtp nextn vision image video audio mm "
    "checkpointing dispatcher beam cache nope";

static const char harmless_keys[] =
    "chunk_size_feed_forward mamba_chunk_size use_grouped_topk moe_renormalize moe_gate "
    "use_mixed_mlp_moe cla_share_factor sliding_window sliding_window_pattern max_window_layers "
    "_sliding_window_pattern tie_encoder_decoder is_decoder attn_type_list full_attention_interval "
    "moe_layer_freq first_k_dense_replace topk_method topk_group n_group mamba_expand qk_head_dim "
    "head_dim num_key_value_heads moe_grouped_gemm expert_parallel_size mamba_use_mlp "
    "mamba_time_step_min mamba_time_step_max mamba_time_step_floor mamba_time_step_limit "
    "cross_attention_hidden_size shared_moe_mode d_conv ssm_cfg dim_model_base attn_layer_indices "
    "index_topk_freq index_skip_topk_offset linear_a_log_max linear_a_log_min linear_dt_max "
    "linear_dt_min linear_allow_neg_eigval global_attn_every_n_layers";

static bool has_any_word(struct arena *arena, const char *key, const char *words) {
    size_t count = 0;
    for (const char **word = arena_split(arena, key, "_", &count); *word; word++)
        if (has_word(words, *word))
            return true;
    return false;
}

static bool is_off(const struct item *item) {
    if (item->kind != ITEM_SCALAR)
        return item->count == 0;
    return !*item->text || has_word("0 0.0 false False none None", item->text);
}

static bool shapes_model(const struct hugging_face_config *config, const struct item *item) {
    struct arena *arena = config->arena;
    const char *key = item->key;
    if (is_off(item) || has_word(harmless_keys, key) ||
        (has_any_word(arena, key, harmless_words) && !strstr(key, "conv_kernel") &&
         !strstr(key, "conv_L")) ||
        (config->dense && has_any_word(arena, key, "expert experts moe")))
        return false;
    return has_any_word(arena, key, structural_words) || strstr(key, "per_layer") ||
           starts_with(key, "index_") || (!config->known && has_any_word(arena, key, sizing_words));
}

bool config_check_unread(const struct hugging_face_config *config) {
    const struct key_reader *keys = &config->keys;
    for (size_t i = 0; i < keys->map->count; i++)
        if (!keys->read[i] && shapes_model(config, &keys->map->children[i]))
            return FAIL_AT(&keys->map->children[i], keys->err,
                           "this key shapes the model in a way that podsim does not know for "
                           "model_type '%s'. Describe the nearest model in YAML, or take the key "
                           "out if it changes nothing",
                           item_text(key_find(keys, "model_type")));
    return true;
}
