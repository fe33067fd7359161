#include "run/config/stacks/job_model.h"

#include "base/files/input.h"
#include "workloads/models/blocks/blocks.h"
#include "workloads/models/readers/load.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* Words of a checkpoint's name that leave its shape alone. */
#define VARIANT_WORDS "meta instruct chat it hf base thinking dynamic bf16 v0.1 v0.2 v0.3 terminus"

enum {
    GPT2_VOCAB = 50304, /* padded, as Megatron's default tokenizer has it */
    DATE_DIGITS = 4     /* as in DeepSeek-V3-0324 */
};

#define VOCAB_PADDING 0.02 /* the most by which two counts of one vocabulary differ */

static const char *const same_shapes[][2] = {
    {"llama3-8b", "llama318b deepseekr1distillllama8b"},
    {"llama3-70b", "llama3170b llama3370b deepseekr1distillllama70b"},
    {"llama3-405b", "llama31405b"},
    {"deepseek-v3", "deepseekr1 deepseekv31 deepseek3671b deepseekv3671b"},
    {"qwen3-30b-a3b", "qwen3coder30ba3b"},
    {"qwen2.5-7b", "qwen27b qwen25coder7b deepseekr1distillqwen7b"},
    {"kimi-k2", "kimik21t"},
    {"llama4-scout", "llama4scout17b16e llama417b16e llama417bx16e"},
    {"llama4-maverick", "llama4maverick17b128e llama417b128e llama417bx128e"},
    {"qwen3-next-80b", "qwen3next80ba3b"},
};

static const char *const dtype_words[][2] = {
    {"fp8", "fp8"}, {"fp4", "fp4 nvfp4"}, {"int4", "awq gptq int4 w4a16"}, {"int8", "int8 w8a8"}};

static const char *preset_named(struct arena *arena, const char *name, const char **dtype) {
    size_t count;
    char *lower = arena_format(arena, "%.200s", name),
         *core = arena_allocate(arena, strlen(lower) + 1, 1);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const char **folders = arena_split(arena, lower, "/", &count);
    size_t length = 0;
    for (const char **word = arena_split(arena, count ? folders[count - 1] : "", "-_ ", &count);
         *word; word++) {
        bool is_kept =
            !has_word(VARIANT_WORDS, *word) && !(is_digits(*word) && strlen(*word) == DATE_DIGITS);
        for (size_t i = 0; i < COUNT_OF(dtype_words); i++)
            if (has_word(dtype_words[i][1], *word)) {
                *dtype = dtype_words[i][0];
                is_kept = false;
            }
        for (const char *at = *word; is_kept && *at; at++)
            if (*at != '.')
                core[length++] = *at;
    }
    for (size_t i = 0; length && i < COUNT_OF(same_shapes); i++)
        if (has_word(same_shapes[i][1], core))
            return same_shapes[i][0];
    for (const char *const *preset = model_preset_names(arena, &count); *preset; preset++)
        if (same_name(*preset, core))
            return *preset;
    return NULL;
}

const char *job_put_model_named(struct translation *job, const struct job_setting *at,
                                const char *name) {
    if (scenario_has(job->given, "model"))
        return NULL;
    if (strchr(name, '$'))
        job_fail(job, at, "the file does not set '%.100s'; write its value there, or add --model",
                 name);
    const char *dtype = NULL, *path = path_beside(job->arena, at->file, name);
    if (is_regular_file(path) ||
        is_regular_file(arena_format(job->arena, "%s/config.json", path))) {
        job_put(job, "model", path);
        return NULL;
    }
    const char *preset = preset_named(job->arena, name, &dtype);
    if (preset)
        job_put(job, "model", preset);
    else
        job_fail(job, at,
                 "podsim has no preset for '%.200s'; add --model with its config.json, or with "
                 "a name from `podsim models`",
                 name);
    return dtype;
}

static const struct model *model_named(struct arena *arena, const char *name) {
    struct error reported_later;
    return name ? model_load(arena, name, NULL, &reported_later) : NULL;
}

static struct transformer shape_of(struct arena *arena, const char *name) {
    const struct model *model = model_named(arena, name);
    return model ? model->transformer : (struct transformer){0};
}

struct transformer shape_of_model(struct arena *arena, const struct scenario *scenario) {
    return shape_of(arena, scenario_text(scenario, "model"));
}

/* In all but the vocabulary. Megatron's windows leave the token itself out, or count it. */
static bool is_alike(const struct model *our_model, const struct model *preset_model) {
    const struct transformer *ours = &our_model->transformer, *preset = &preset_model->transformer;
    return ours->layers == preset->layers && ours->hidden == preset->hidden &&
           ours->heads == preset->heads && ours->kv_heads == preset->kv_heads &&
           ours->head_dim == preset->head_dim && ours->value_dim == preset->value_dim &&
           ours->latent.kv_rank == preset->latent.kv_rank &&
           ours->latent.query_rank == preset->latent.query_rank &&
           ours->gated_mlp == preset->gated_mlp && ours->ffn == preset->ffn &&
           ours->experts == preset->experts && ours->expert_ffn == preset->expert_ffn &&
           ours->experts_per_token == preset->experts_per_token &&
           ours->shared_ffn == preset->shared_ffn && preset->window - ours->window <= 1 &&
           ours->tied_embeddings == preset->tied_embeddings && !preset->sample_tokens &&
           !preset->recurrence.heads &&
           model_count_windows(our_model) == model_count_windows(preset_model) &&
           model_count_blocks(our_model, &experts_block) ==
               model_count_blocks(preset_model, &experts_block);
}

static void add_size(struct text *yaml, const char *key, uint64_t size) {
    if (size > 0)
        text_printf(yaml, ", %s: %.0f", key, (double)size);
}

static const char *shape_as_yaml(struct arena *arena, const struct job_shape *described) {
    const struct transformer *shape = &described->sizes;
    struct text yaml = {0};
    text_printf(&yaml, "{gated_mlp: %s, tied_embeddings: %s", shape->gated_mlp ? "true" : "false",
                shape->tied_embeddings ? "true" : "false");
    add_size(&yaml, "layers", shape->layers);
    add_size(&yaml, "hidden", shape->hidden);
    add_size(&yaml, "ffn", shape->ffn);
    add_size(&yaml, "heads", shape->heads);
    add_size(&yaml, "kv_heads", shape->kv_heads);
    add_size(&yaml, "head_dim", shape->head_dim);
    add_size(&yaml, "value_dim", shape->value_dim);
    add_size(&yaml, "vocab", shape->vocab);
    add_size(&yaml, "sliding_window", shape->window);
    add_size(&yaml, "full_attention_every", shape->window ? described->full_attention_every : 0);
    add_size(&yaml, "kv_rank", shape->latent.kv_rank);
    add_size(&yaml, "query_rank", shape->latent.query_rank);
    add_size(&yaml, "rope_dim", shape->latent.rope_dim);
    if (shape->experts) {
        add_size(&yaml, "experts", shape->experts);
        add_size(&yaml, "experts_per_token", shape->experts_per_token);
        add_size(&yaml, "expert_ffn", shape->expert_ffn);
        add_size(&yaml, "shared_experts",
                 divide_up(shape->shared_ffn, max_u32(shape->expert_ffn, 1)));
        add_size(&yaml, "expert_groups", shape->expert_groups);
        add_size(&yaml, "groups_per_token", shape->groups_per_token);
        add_size(&yaml, "dense_layers", described->dense_layers);
        add_size(&yaml, "experts_every", described->experts_every);
    }
    const char *line = arena_format(arena, "%s}", yaml.data);
    text_free(&yaml);
    return line;
}

/* 0 if the name does not tell. */
static uint32_t vocab_of_tokenizer(struct arena *arena, const char *name) {
    static const char *const types[][2] = {{"Llama2Tokenizer", "llama2-7b"},
                                           {"Llama3Tokenizer", "llama3-8b"},
                                           {"GPT2BPETokenizer", "gpt2"}};
    const char *dtype;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (same_text(types[i][0], name))
            return shape_of(arena, types[i][1]).vocab;
    return name ? shape_of(arena, preset_named(arena, name, &dtype)).vocab : 0;
}

static const char *preset_alike(struct translation *job, const char *yaml, uint32_t vocab) {
    size_t count;
    const struct model *ours = model_named(job->arena, yaml);
    for (const char *const *name = model_preset_names(job->arena, &count); ours && *name; name++) {
        const struct model *preset = model_named(job->arena, *name);
        const struct transformer *sizes = &preset->transformer;
        if (is_alike(ours, preset) &&
            (!vocab || fabs((double)sizes->vocab / vocab - 1) < VOCAB_PADDING) &&
            (!sizes->context || scenario_whole(job->scenario, "seq-len") <= sizes->context))
            return *name;
    }
    return NULL;
}

void job_put_model_shaped(struct translation *job, struct job_shape shape) {
    uint32_t vocab =
        shape.sizes.vocab ? shape.sizes.vocab : vocab_of_tokenizer(job->arena, shape.tokenizer);
    shape.sizes.vocab = vocab ? vocab : GPT2_VOCAB;
    const char *yaml = shape_as_yaml(job->arena, &shape), *preset = preset_alike(job, yaml, vocab);
    job_put(job, "model", preset ? preset : yaml);
    if (!vocab)
        warnings_add(job->settings.warnings,
                     "%s leaves the vocabulary to its tokenizer, so that of %s is assumed, %u "
                     "tokens; state it there, or add --model",
                     job->path, preset ? preset : "GPT-2",
                     preset ? shape_of(job->arena, preset).vocab : GPT2_VOCAB);
}

void job_refuse_layers(struct translation *job, const char *keys) {
    const struct job_setting *setting = job_first_on(job, keys);
    if (setting)
        job_fail(job, setting,
                 "such layers are not read from here; add --model with the "
                 "model's config.json");
}
