/* vision.c - transformers of images and video: ViT and the towers of multimodal models from the
 * configs of transformers, Wan and Flux from those of diffusers. */
#include "workloads/models/readers/config.h"

#include "base/integers.h"

#define VIT_TYPES "vit clip_vision_model siglip_vision_model"

enum {
    USUAL_IMAGE_SIDE = 448, /* assumed, for a tower that takes any size */
    MAX_PATCH_SIDE = 256,
    MAX_CHANNELS = 256,
    MAX_IMAGE_SIDE = 1 << 14,
    TEXT_TOKENS = 512,                          /* to which Wan and Flux pad a prompt */
    STEP_FREQUENCIES = 256,                     /* in which they state the step of the diffusion */
    WAN_SAMPLE_TOKENS = 21 * 30 * 52,           /* 81 frames of 480 by 832 pixels */
    FLUX_SAMPLE_TOKENS = 64 * 64 + TEXT_TOKENS, /* 1,024 by 1,024 pixels, and the prompt */
    BLOCK_MODULATIONS = 3,                      /* a scale, a shift and a gate */
    WAN_PATCH_POSITIONS = 4,
};

static const struct minor_parameters all_biases = {
    .norms = 2, .norm_bias = true, .qkv_bias = true, .output_bias = true, .mlp_bias = true};

static double biased_linear(double inputs, double outputs) {
    return (inputs + 1) * outputs;
}

/* Two layers that bring a condition to the model's width. */
static double embedder(const struct transformer *shape, double inputs) {
    return biased_linear(inputs, shape->hidden) + biased_linear(shape->hidden, shape->hidden);
}

static struct model_layer *sample_layers(struct arena *arena, struct transformer *shape,
                                         uint32_t outputs) {
    shape->bidirectional = true;
    shape->kv_heads = shape->heads;
    shape->value_dim = shape->head_dim;
    struct model_layer *layers = dense_transformer_layers(arena, shape);
    layers[0].blocks[0].kind = &patches_block;
    layers[shape->layers + 1].blocks[0] =
        (struct model_block){&patch_output_block, .sizes = {outputs}};
    return layers;
}

static bool finish(struct arena *arena, const struct key_reader *keys, struct model *model,
                   const struct model_layer *layers) {
    return !keys->failed &&
           model_set_layers(model, arena, layers, model->transformer.layers + 2, keys->err) &&
           transformer_check(model, keys->map->file, keys->err);
}

static void read_vit_shape(struct arena *arena, struct key_reader *keys,
                           struct transformer *shape) {
    const char *type = item_text(key_find(keys, "model_type"));
    keys->defaults = has_word(VIT_TYPES, type) ? family_find(arena, type) : NULL;
    shape->layers = key_required(keys, LAYERS_KEYS "|depth|vt_num_hidden_layers", MAX_LAYERS);
    shape->hidden = key_required(keys, "embed_dim|hidden_size|vt_hidden_size", MAX_HEADS);
    shape->heads = key_required(keys, HEADS_KEYS "|vt_num_attention_heads", MAX_HEADS);
    shape->head_dim = key_head_dim(keys, "head_dim", shape);
    shape->ffn = key_optional(keys, "intermediate_size|vt_intermediate_size", MAX_WIDTH,
                              PLAIN_MLP_EXPANSION * shape->hidden);
    shape->gated_mlp = has_word("pixtral gemma4_vision", type) ||
                       same_text(item_text(key_find(keys, "hidden_act")), "silu");
    uint32_t patch = key_required(keys, "patch_size", MAX_PATCH_SIDE);
    uint32_t side =
        key_optional(keys, "image_size", MAX_IMAGE_SIDE, USUAL_IMAGE_SIDE) / max_u32(patch, 1);
    shape->patch_values = patch * patch *
                          key_optional(keys, "num_channels|in_channels|in_chans", MAX_CHANNELS, 3) *
                          key_optional(keys, "temporal_patch_size", 4, 1);
    bool class_token = has_word("vit clip_vision_model llama4_vision_model intern_vit_6b", type);
    shape->sample_tokens = max_u32(1, side * side + class_token);
    shape->minor = all_biases;
    shape->minor.qkv_bias = key_switch(keys, "qkv_bias", true);
    bool position_table = key_find(keys, "image_size") && !same_text(type, "pixtral");
    shape->minor.unlisted =
        (double)shape->hidden * (1 + class_token + (position_table ? shape->sample_tokens : 0));
}

static bool read_vit(struct arena *arena, struct key_reader *keys, struct model *model) {
    struct transformer *shape = &model->transformer;
    read_vit_shape(arena, keys, shape);
    bool classifies =
        ends_with(item_text(item_first(key_find(keys, "architectures"))), "Classification");
    const struct item *labels = classifies ? key_find(keys, "id2label") : NULL;
    uint32_t classes =
        key_optional(keys, "num_labels", MAX_WIDTH, labels ? (uint32_t)labels->count : 0);
    shape->minor.unlisted +=
        biased_linear(shape->hidden, classes ? classes : shape->hidden); /* or a pooler */
    return finish(arena, keys, model, sample_layers(arena, shape, 0));
}

void read_vision_tower(struct arena *arena, const struct item *root, struct model *model,
                       struct warnings *warnings) {
    struct error err;
    struct key_reader keys = {.map = item_find(root, "vision_config"), .err = &err};
    if (!keys.map)
        return;
    struct model *tower = arena_allocate(arena, 1, sizeof *tower);
    struct transformer *shape = &tower->transformer;
    read_vit_shape(arena, &keys, shape);
    /* The projector is taken as one matrix. Where it merges patches, one more comes before it. */
    uint32_t merged = key_optional(&keys, "spatial_merge_size", MAX_PATCH_SIDE, 1);
    double joined = (double)shape->hidden * merged * merged;
    if (merged > 1)
        shape->minor.unlisted +=
            joined * joined + (joined - shape->hidden) * model->transformer.hidden;
    if (finish(arena, &keys, tower, sample_layers(arena, shape, model->transformer.hidden)))
        model->vision = tower;
    else
        warnings_add(warnings, "the vision tower is left out: %s", err.message);
}

static void read_diffusion_shape(struct key_reader *keys, struct transformer *shape) {
    shape->heads = key_required(keys, "num_attention_heads|num_heads", MAX_HEADS);
    uint32_t stated = key_optional(keys, "dim", MAX_WIDTH, 0), heads = max_u32(shape->heads, 1);
    shape->head_dim =
        stated ? stated / heads
               : key_required(keys, "attention_head_dim", MAX_WIDTH / PLAIN_MLP_EXPANSION / heads);
    shape->hidden = shape->heads * shape->head_dim;
    shape->ffn = key_optional(keys, "ffn_dim", MAX_WIDTH, PLAIN_MLP_EXPANSION * shape->hidden);
    shape->layers = key_required(keys, "num_layers", MAX_LAYERS / 2);
    shape->text_tokens = key_optional(keys, "text_len", MAX_WIDTH, TEXT_TOKENS);
    shape->minor = all_biases;
    shape->minor.norms = 0; /* modulation takes the place of their weights */
}

/* arXiv:2503.20314. */
static bool read_wan(struct arena *arena, struct key_reader *keys, struct model *model) {
    struct transformer *shape = &model->transformer;
    const struct item *image = key_find(keys, "added_kv_proj_dim|image_dim");
    if (image || same_text(item_text(image = key_find(keys, "model_type")), "i2v"))
        KEY_FAIL(keys, image,
                 "podsim has no attention to a given image; take this key out to leave it aside");
    read_diffusion_shape(keys, shape);
    shape->sample_tokens = WAN_SAMPLE_TOKENS;
    shape->patch_values = WAN_PATCH_POSITIONS * key_required(keys, "in_channels|in_dim", MAX_HEADS);
    shape->minor.wide_qk_norm = true;
    double hidden = shape->hidden;
    shape->minor.unlisted = hidden + embedder(shape, STEP_FREQUENCIES) +
                            embedder(shape, key_required(keys, "text_dim", MAX_WIDTH)) +
                            biased_linear(hidden, 2 * BLOCK_MODULATIONS * hidden);
    struct model_layer *layers = sample_layers(
        arena, shape, WAN_PATCH_POSITIONS * key_required(keys, "out_channels|out_dim", MAX_HEADS));
    for (uint32_t position = 1; position <= shape->layers; position++) /* with one norm's weights */
        layers[position] =
            (struct model_layer){{{&attention_block},
                                  {&cross_attention_block},
                                  {&modulation_block, .sizes = {0, 2 * BLOCK_MODULATIONS + 2}},
                                  {&mlp_block}}};
    return finish(arena, keys, model, layers);
}

/* The first layers have separate weights for the text and the image. The others compute attention
 * and the MLP side by side, which are here taken in turn. */
static bool read_flux(struct arena *arena, struct key_reader *keys, struct model *model) {
    struct transformer *shape = &model->transformer;
    read_diffusion_shape(keys, shape);
    uint32_t double_layers = shape->layers;
    shape->layers += key_optional(keys, "num_single_layers", MAX_LAYERS / 2, 0);
    shape->sample_tokens = FLUX_SAMPLE_TOKENS;
    shape->patch_values = key_required(keys, "in_channels", MAX_HEADS);
    shape->minor.qk_norm = true;
    double hidden = shape->hidden, single_layers = shape->layers - double_layers;
    shape->minor.unlisted =
        (1 + key_switch(keys, "guidance_embeds", false)) * embedder(shape, STEP_FREQUENCIES) +
        embedder(shape, key_required(keys, "pooled_projection_dim", MAX_WIDTH)) +
        biased_linear(key_required(keys, "joint_attention_dim", MAX_WIDTH), hidden) +
        (2 * hidden + 1 - single_layers) * hidden;
    struct model_layer *layers = sample_layers(
        arena, shape, key_optional(keys, "out_channels", MAX_HEADS, shape->patch_values));
    struct transformer *two = arena_copy(arena, shape, 1, sizeof *two);
    two->two_streams = true;
    for (uint32_t layer = 0; layer < shape->layers; layer++) {
        const struct transformer *own = layer < double_layers ? two : NULL;
        layers[layer + 1] =
            (struct model_layer){{{&attention_block, .shape = own},
                                  {&modulation_block, .sizes = {(own ? 4 : 1) * BLOCK_MODULATIONS}},
                                  {&mlp_block, .shape = own}}};
    }
    return finish(arena, keys, model, layers);
}

bool is_vision_config(const struct item *root) {
    return item_find(root, "_class_name") ||
           has_word(VIT_TYPES, item_text(item_find(root, "model_type")));
}

bool read_vision_config(struct arena *arena, const struct item *root, struct model *model,
                        struct error *err) {
    struct key_reader keys = {.map = root, .err = err};
    const struct item *class_name = item_find(root, "_class_name");
    if (!class_name)
        return read_vit(arena, &keys, model);
    bool flux = same_text(class_name->text, "FluxTransformer2DModel");
    if (!flux && !has_word("WanTransformer3DModel WanModel", class_name->text))
        return FAIL_AT(class_name, err,
                       "podsim does not know '%s'; give the config.json of a Wan or Flux model's "
                       "transformer",
                       class_name->text);
    keys.defaults = family_find(arena, class_name->text);
    return (flux ? read_flux : read_wan)(arena, &keys, model) &&
           read_checkpoint(arena, root, model, err);
}
