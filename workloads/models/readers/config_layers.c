/* config_layers.c - which blocks each layer of a config.json has. Families say so in many ways. */
#include "workloads/models/readers/config.h"

#include "base/integers.h"

#include <string.h>

enum {
    STEP_RANK_DIVISOR = 16 /* Mamba's "auto" */
};

static uint32_t read_inner_width(struct hugging_face_config *config) {
    uint32_t hidden = config->model->hidden;
    return hidden *
           key_required(&config->keys, "mamba_expand|expand", MAX_WIDTH / max_u32(hidden, 1));
}

static void read_mamba(struct hugging_face_config *config, struct recurrence *shape) {
    struct key_reader *keys = &config->keys;
    shape->key_dim =
        key_required(keys, "mamba_d_state|ssm_state_size|mamba_state_dim|state_size", MAX_HEADS);
    shape->taps = key_required(keys, "mamba_d_conv|conv_kernel", MAX_HEADS);
    shape->normed = key_switch(keys, "mamba_rms_norm", family_has(config, "mamba_norm"));
    if (config->recurrence == &mamba_block) {
        const char *rank = "mamba_dt_rank|time_step_rank";
        shape->heads = read_inner_width(config);
        if (family_has(config, "no_attention")) /* where the two disagree, this one holds */
            shape->heads = key_optional(keys, "intermediate_size", MAX_WIDTH, shape->heads);
        shape->key_heads = shape->value_dim = 1;
        shape->step_rank = key_is_stated(keys, rank)
                               ? key_required(keys, rank, MAX_HEADS)
                               : (uint32_t)divide_up(config->model->hidden, STEP_RANK_DIVISOR);
        return;
    }
    const char *width = "mamba_d_head|mamba_head_dim";
    shape->heads = key_required(keys, "mamba_n_heads|mamba_num_heads|num_heads", MAX_HEADS);
    shape->key_heads = key_required(keys, "mamba_n_groups|mamba_num_groups|n_groups", MAX_HEADS);
    uint32_t inner = key_optional(keys, "mamba_d_ssm", MAX_WIDTH, 0);
    if (key_is_stated(keys, width))
        shape->value_dim = key_required(keys, width, MAX_HEADS);
    else
        shape->value_dim = (inner ? inner : read_inner_width(config)) / max_u32(shape->heads, 1);
}

void config_read_recurrence(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    struct recurrence *shape = &model->recurrence;
    if (family_has(config, "mamba") || family_has(config, "mamba2")) {
        config->recurrence = family_has(config, "mamba") ? &mamba_block : &mamba2_block;
        read_mamba(config, shape);
    } else if (family_has(config, "delta")) {
        config->recurrence = &delta_block;
        shape->heads = key_required(keys, "linear_num_value_heads", MAX_HEADS);
        shape->key_heads = key_required(keys, "linear_num_key_heads", MAX_HEADS);
        shape->key_dim = key_required(keys, "linear_key_head_dim", MAX_HEADS);
        shape->value_dim = key_required(keys, "linear_value_head_dim", MAX_HEADS);
        shape->taps = key_required(keys, "linear_conv_kernel_dim", MAX_HEADS);
    } else if (family_has(config, "kimi_delta")) {
        config->recurrence = &kimi_delta_block;
        shape->heads = shape->key_heads =
            key_required(keys, "linear_num_heads|linear_attn_config.num_heads", MAX_HEADS);
        shape->key_dim = shape->value_dim =
            key_required(keys, "linear_head_dim|linear_attn_config.head_dim", MAX_HEADS);
        shape->taps = key_required(
            keys, "linear_conv_kernel_dim|linear_attn_config.short_conv_kernel_size", MAX_HEADS);
    } else if (family_has(config, "lightning")) {
        config->recurrence = &lightning_block;
        *shape = (struct recurrence){model->heads, model->heads, model->head_dim, model->head_dim};
    }
}

static struct model_block *mixer_at(const struct hugging_face_config *config, uint32_t layer) {
    return block_at(config->layers, layer, MIXER_BLOCK);
}

static void set_feed_forward(const struct hugging_face_config *config, uint32_t layer,
                             const struct block_kind *kind) {
    block_at(config->layers, layer, FEED_FORWARD_BLOCK)->kind = kind;
}

/* The list under `names`, if the file has one with an entry for each layer. */
static const struct item *find_layer_list(struct hugging_face_config *config, const char *names) {
    const struct item *list = key_find(&config->keys, names);
    if (list && (list->kind != ITEM_LIST || list->count != config->model->layers))
        KEY_FAIL(&config->keys, list, "give a list with one entry for each of the %u layers",
                 config->model->layers);
    return config->keys.failed ? NULL : list;
}

/* Whether each layer is among the numbers under `names`, which count from `first`; or NULL. */
static const bool *find_layer_numbers(struct hugging_face_config *config, const char *names,
                                      uint32_t first) {
    struct key_reader *keys = &config->keys;
    const struct item *list = key_find(keys, names);
    if (!list || keys->failed || (keys->failed = !item_expect(list, ITEM_LIST, keys->err)))
        return NULL;
    bool *listed = arena_allocate(config->arena, config->model->layers, sizeof *listed);
    for (const struct item *item = item_first(list); item; item = item_next(list, item)) {
        uint64_t layer;
        keys->failed =
            !item_in_range(item, first, config->model->layers - 1 + first, &layer, keys->err);
        if (keys->failed)
            return NULL;
        listed[layer - first] = true;
    }
    return listed;
}

static void set_layer_type(struct hugging_face_config *config, uint32_t layer, const char *type,
                           const struct item *source) {
    struct model_block *block = mixer_at(config, layer);
    const struct block_kind *kind = block_kind_named(type);
    if (family_has(config, "lone_blocks") && has_word("mlp moe - E", type)) {
        block->kind = NULL;
        set_feed_forward(config, layer, has_word("mlp -", type) ? &mlp_block : &experts_block);
    } else if (config->recurrence && has_word("linear_attention mamba M 0", type)) {
        block->kind = config->recurrence;
    } else if (kind == &attention_block || has_word("* 1", type) ||
               (config->model->indexer.heads && ends_with(type, "sparse_attention"))) {
        block->kind = config->attention;
        bool local =
            same_text(type, config->model->chunked ? "chunked_attention" : "sliding_attention");
        block->window = local ? config->model->window : 0;
    } else if (kind) {
        block->kind = kind;
        for (size_t i = 0; i < MAX_BLOCK_SIZES && kind->keys[i]; i++)
            block->sizes[i] = key_required(&config->keys, kind->keys[i], MAX_WIDTH);
    } else {
        KEY_FAIL(&config->keys, source, "podsim has no block for a layer of '%s'", type);
    }
}

static void place_attention_among_recurrence(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    const bool *listed = find_layer_numbers(config, "attn_layer_indices", 0);
    if (!listed)
        listed = find_layer_numbers(config, "linear_attn_config.full_attn_layers", 1);
    uint32_t period =
        key_optional(keys, "full_attention_interval|attn_layer_period", MAX_LAYERS, 0);
    uint32_t offset = key_optional(keys, "attn_layer_offset", MAX_LAYERS, period - 1);
    for (uint32_t layer = 0; layer < config->model->layers; layer++)
        if (listed ? !listed[layer] : !period || layer % period != offset)
            mixer_at(config, layer)->kind = config->recurrence;
}

/* Exaone writes a period as letters: LLLG. Llama 4's full layers are those without positions, and
 * SmolLM3's the others. Windows begin at `max_window_layers`, but in Qwen2's mixtures end there. */
static void place_windows(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    const char *names = "sliding_window_pattern|_sliding_window_pattern|no_rope_layer_interval|"
                        "global_attn_every_n_layers";
    const char *letters = item_text(key_find(keys, names));
    uint32_t period =
        *letters == 'L' ? (uint32_t)strlen(letters) : key_optional(keys, names, MAX_LAYERS, 0);
    uint32_t border = key_optional(keys, "max_window_layers", MAX_LAYERS, 0);
    bool is_early = family_has(config, "early_windows");
    bool is_inverse = family_has(config, "windows_without_rope");
    const struct item *ropes = key_find(keys, "no_rope_layers");
    bool listed =
        (config->model->chunked || is_inverse) && ropes && ropes->count == config->model->layers;
    for (uint32_t layer = 0; layer < config->model->layers; layer++) {
        bool stands_out =
            listed ? same_text(ropes->children[layer].text, "0") : ends_period(layer, period);
        if (stands_out == is_inverse && (layer < border) == is_early &&
            mixer_at(config, layer)->kind == config->attention)
            mixer_at(config, layer)->window = config->model->window;
    }
}

void config_place_mixers(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    uint32_t layers = config->model->layers;
    for (uint32_t layer = 0; family_has(config, "lone_blocks") && layer < layers; layer++)
        set_feed_forward(config, layer, NULL);
    const struct item *pattern = key_find(keys, "hybrid_override_pattern");
    const struct item *list = find_layer_list(config, LAYER_TYPES_KEYS "|attn_type_list");
    if (list) {
        for (uint32_t layer = 0; layer < layers; layer++)
            set_layer_type(config, layer, list->children[layer].text, list);
    } else if (pattern) {
        if (strlen(pattern->text) != layers)
            KEY_FAIL(keys, pattern, "give one character for each of the %u layers", layers);
        for (uint32_t layer = 0; layer < layers && !keys->failed; layer++)
            set_layer_type(config, layer, short_printf("%c", pattern->text[layer]).text, pattern);
    } else if (config->recurrence && !family_has(config, "side_by_side")) {
        place_attention_among_recurrence(config);
    } else if (config->model->window) {
        place_windows(config);
    }
    key_find(keys, "attn_layer_period|attn_layer_offset|linear_attn_config"); /* a list wins */
}

void config_place_experts(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    uint32_t layers = config->model->layers;
    if (family_has(config, "lone_blocks"))
        return;
    uint32_t first = key_optional(
        keys, "first_k_dense_replace|moe_layer_start_index|moe_layer_num_skipped|num_dense_layers",
        MAX_LAYERS, 0);
    int64_t last = -1;
    item_integer(key_find(keys, "moe_layer_end_index"), &last);
    uint32_t step = key_optional(
        keys, "decoder_sparse_step|interleave_moe_layer_step|moe_layer_interval", MAX_LAYERS, 1);
    /* DeepSeek's period starts with a layer of experts, where Qwen's ends with one. */
    const struct item *frequency = key_find(keys, "moe_layer_freq");
    bool flagged = frequency && frequency->kind == ITEM_LIST;
    uint32_t period =
        flagged
            ? 1
            : max_u32(1, key_optional(keys, "moe_layer_freq|expert_layer_period", MAX_LAYERS, 1));
    uint32_t offset = key_optional(keys, "expert_layer_offset", MAX_LAYERS, 0);
    const struct item *list = find_layer_list(config, flagged ? "mlp_layer_types|moe_layer_freq"
                                                              : "mlp_layer_types|is_moe_layer");
    const bool *sparse = find_layer_numbers(config, "moe_layers", 0);
    const bool *dense = find_layer_numbers(config, "mlp_only_layers", 0);
    for (uint32_t layer = 0; layer < layers; layer++) {
        bool routed = layer >= first && (last < 0 || layer <= last) && layer % period == offset &&
                      ends_period(layer, step);
        if (list && !has_word("sparse dense 1 0 true false", list->children[layer].text))
            KEY_FAIL(keys, list, "podsim has no block for a layer of '%s'",
                     list->children[layer].text);
        if (list || sparse)
            routed = list ? has_word("sparse 1 true", list->children[layer].text) : sparse[layer];
        if (routed && !(dense && dense[layer]))
            set_feed_forward(config, layer, &experts_block);
    }
}

static struct transformer *vary_shape(struct hugging_face_config *config,
                                      const struct transformer *shape) {
    return arena_copy(config->arena, shape, 1, sizeof *shape);
}

/* Layers that share the choice of an earlier one have no indexer. */
static void place_indexers(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    const struct item *list = find_layer_list(config, "indexer_types");
    uint32_t period = max_u32(1, key_optional(keys, "index_topk_freq", MAX_LAYERS, 1));
    uint32_t offset = key_optional(keys, "index_skip_topk_offset", MAX_LAYERS, 2);
    struct transformer *sharing = vary_shape(config, config->model);
    sharing->indexer.shared = true;
    for (uint32_t layer = 0; layer < config->model->layers; layer++) {
        mixer_at(config, layer)->window = config->model->window;
        if (list ? same_text(list->children[layer].text, "shared")
                 : layer >= offset && (layer + 1 - offset) % period != 0)
            mixer_at(config, layer)->shape = sharing;
    }
}

static struct transformer *read_global_shape(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *global = vary_shape(config, config->model);
    global->values_are_keys = key_switch(keys, "attention_k_eq_v", false);
    struct key_reader own = {.map = item_first(key_find(keys, "per_layer_config")),
                             .err = keys->err};
    uint32_t kv_heads = key_optional(keys, "num_global_key_value_heads", MAX_HEADS, 0);
    global->head_dim = global->value_dim =
        key_optional(&own, "head_dim", MAX_HEADS, key_required(keys, "global_head_dim", MAX_HEADS));
    kv_heads = key_optional(&own, "num_key_value_heads", MAX_HEADS,
                            global->values_are_keys ? kv_heads : 0);
    global->kv_heads = kv_heads ? kv_heads : global->kv_heads;
    keys->failed |= own.failed;
    return global;
}

/* In Gemma 4, full attention has heads of its own, and the last layers may use earlier caches. */
static void place_gemma4_shapes(struct hugging_face_config *config) {
    struct key_reader *keys = &config->keys;
    struct transformer *model = config->model;
    struct transformer *owning[] = {read_global_shape(config), vary_shape(config, model)},
                       *borrowing[2];
    uint32_t owners = model->layers - key_optional(keys, "num_kv_shared_layers", model->layers, 0);
    uint32_t width = key_optional(keys, "hidden_size_per_layer_input", MAX_HEADS, 0);
    uint32_t rows = key_optional(keys, "vocab_size_per_layer_input", MAX_WIDTH, 0);
    for (size_t i = 0; i < COUNT_OF(owning); i++) {
        borrowing[i] = vary_shape(config, owning[i]);
        borrowing[i]->borrows_cache = true;
        borrowing[i]->ffn *= key_switch(keys, "use_double_wide_mlp", false) ? 2 : 1;
    }
    model->minor.unlisted += width;
    mixer_at(config, model->layers - 1)->window = 0;
    for (uint32_t layer = 0; layer < model->layers; layer++) {
        struct model_block *blocks = mixer_at(config, layer);
        blocks[MIXER_BLOCK].shape = (layer < owners ? owning : borrowing)[blocks->window > 0];
        if (layer >= owners)
            blocks[FEED_FORWARD_BLOCK].shape = borrowing[0];
        if (width)
            blocks[FEED_FORWARD_BLOCK + 1] =
                (struct model_block){&layer_embedding_block, .sizes = {width, rows}};
    }
}

static void insert_before_feed_forward(struct model_block *blocks, const struct block_kind *kind) {
    blocks[FEED_FORWARD_BLOCK + 1] = blocks[FEED_FORWARD_BLOCK];
    blocks[FEED_FORWARD_BLOCK] = (struct model_block){kind};
}

static void place_encoder(struct hugging_face_config *config) {
    struct transformer *encoder = vary_shape(config, config->model);
    encoder->bidirectional = true;
    uint32_t encoder_layers = key_required(&config->keys, LAYERS_KEYS, MAX_LAYERS);
    for (uint32_t layer = 0; layer < config->model->layers; layer++)
        if (layer < encoder_layers)
            mixer_at(config, layer)->shape = encoder;
        else
            insert_before_feed_forward(mixer_at(config, layer), &cross_attention_block);
}

void config_finish_layers(struct hugging_face_config *config) {
    if (config->model->indexer.heads)
        place_indexers(config);
    if (family_has(config, "global_heads"))
        place_gemma4_shapes(config);
    if (family_has(config, "encoder_decoder"))
        place_encoder(config);
    for (uint32_t layer = 0; layer < config->model->layers; layer++) {
        struct model_block *blocks = mixer_at(config, layer);
        if (family_has(config, "side_by_side")) { /* which share one norm */
            insert_before_feed_forward(blocks, config->recurrence);
            config->model->minor.unlisted -= config->model->hidden;
        }
        if (!blocks[MIXER_BLOCK].kind) {
            blocks[MIXER_BLOCK] = blocks[FEED_FORWARD_BLOCK];
            blocks[FEED_FORWARD_BLOCK].kind = NULL;
        }
    }
}
