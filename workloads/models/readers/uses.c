#include "workloads/models/readers/uses.h"

#include "workloads/models/blocks/blocks.h"

static const char *why_not_generative(const struct model *model) {
    if (model->kind == MODEL_RECOMMENDER)
        return NULL;
    if (model->transformer.sample_tokens)
        return "takes whole images or videos, and generates no tokens";
    if (model->transformer.bidirectional)
        return "is an encoder, and generates no tokens";
    if (model_count_blocks(model, &cross_attention_block) > 0)
        return "has an encoder and a decoder, which podsim only trains";
    return NULL;
}

/* It is like the last layer, and shares the table of the logits. */
static struct model_layer prediction_layer(struct arena *arena, const struct model *model) {
    struct model_layer layer = {{{&prediction_block}}};
    const struct model_block *last = model->types[model->type_at[model->positions - 2]].blocks;
    uint32_t count = 1;
    while (count + 1 < MAX_LAYER_BLOCKS && last->kind)
        layer.blocks[count++] = *last++;
    struct transformer *tied = arena_copy(arena, &model->transformer, 1, sizeof *tied);
    tied->tied_embeddings = true;
    layer.blocks[count] = (struct model_block){&logits_block, .shape = tied};
    return layer;
}

static const struct model *extended(struct arena *arena, const struct model *model, bool tower,
                                    uint32_t images, uint32_t prediction_layers,
                                    struct error *err) {
    struct model *whole = arena_copy(arena, model, 1, sizeof *whole);
    uint32_t output = model->positions - 1, count = model->positions + prediction_layers;
    struct model_layer *layers = arena_allocate(arena, count, sizeof *layers);
    struct model_layer predicting = prediction_layer(arena, model);
    for (uint32_t position = 0; position + 1 < count; position++)
        layers[position] = position < output ? model->types[model->type_at[position]] : predicting;
    layers[count - 1] = model->types[model->type_at[output]];
    if (tower)
        layers[0].blocks[1] = (struct model_block){&vision_tower_block, .sizes = {images}};
    whole->transformer.layers += prediction_layers;
    return model_set_layers(whole, arena, layers, count, err) ? whole : NULL;
}

const struct model *model_as_trained(struct arena *arena, const struct model *model,
                                     uint32_t images, uint32_t prediction_layers,
                                     struct error *err) {
    if (!model || (!images && !prediction_layers))
        return model;
    if (images && !model->vision)
        error_set(err, ERROR_INPUT, "--images needs a vision tower, and %s has none", model->name);
    else if (prediction_layers && (model->kind == MODEL_RECOMMENDER || why_not_generative(model)))
        error_set(err, ERROR_INPUT, "--mtp-layers needs a model that is a decoder alone, unlike %s",
                  model->name);
    else
        return extended(arena, model, images > 0, images, prediction_layers, err);
    return NULL;
}

const struct model *model_as_served(struct arena *arena, const struct model *model,
                                    struct error *err) {
    const char *why = model ? why_not_generative(model) : NULL;
    if (why) {
        error_set(err, ERROR_INPUT, "%s cannot be served: it %s. 'podsim train' takes it",
                  model->name, why);
        return NULL;
    }
    return model && model->vision ? extended(arena, model, true, 0, 0, err) : model;
}
