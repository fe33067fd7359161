/* quantization.c - a checkpoint's precisions, from `quantization_config`.
 *
 * A file names the modules that are quantized, or those that are not. Each matrix of each layer is
 * given its usual name and tried against them, and a part takes the mean size of its weights. */
#include "workloads/models/readers/readers.h"

#include "base/files/input.h"
#include "workloads/models/readers/module_patterns.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#define IGNORE_KEYS                                                                                \
    "ignore|ignored_layers|modules_to_not_convert|exclude_modules|exclude|llm_int8_skip_modules"

enum {
    USUAL_GROUP = 128, /* of weights that share a scale in AWQ and GPTQ */
    SCALE_BITS = 16,
    FP32_SCALE_BITS = 32,
    BITSANDBYTES_GROUP = 64,
    BITSANDBYTES_SCALE_GROUP = 256, /* of 8-bit scales that share one in fp32 (arXiv:2305.14314) */
    MAX_SCHEMES = 16,
    NAME_BYTES = 128,
};

struct quantization_scheme {
    enum dtype dtype;
    struct weight_format format;
    struct module_patterns targets; /* none is every matrix of the layers */
};

struct quantization {
    struct arena *arena;
    struct key_reader keys;
    struct quantization_scheme schemes[MAX_SCHEMES];
    uint32_t scheme_count;
    struct module_patterns ignored;
    bool only_experts, names_logits; /* the second: the logits are quantized unless ignored */
};

static void refuse(struct quantization *file, const struct item *item) {
    KEY_FAIL(&file->keys, item,
             "podsim does not know the quantization '%s'; take quantization_config out of the "
             "file, and give the nearest --dtype",
             item->text);
}

static struct quantization_scheme *add_scheme(struct quantization *file, enum dtype dtype,
                                              double scale_bits) {
    struct quantization_scheme *scheme = &file->schemes[file->scheme_count++];
    *scheme = (struct quantization_scheme){dtype, weight_format_of(dtype, scale_bits)};
    return scheme;
}

/* Integers of any width, which are unpacked before they are multiplied. */
static struct quantization_scheme *add_packed(struct quantization *file, uint32_t bits,
                                              double scale_bits) {
    struct quantization_scheme *scheme = add_scheme(file, bits > 4 ? DTYPE_INT8 : DTYPE_INT4, 0);
    scheme->format = (struct weight_format){DTYPE_BF16, (bits + scale_bits) / CHAR_BIT};
    return scheme;
}

/* A group of -1, or none, is a whole row, whose scale is too small to count. */
static double share_of_group(const struct key_reader *keys, const char *names, int64_t group) {
    item_integer(key_find(keys, names), &group);
    return group > 0 ? 1 / (double)group : 0;
}

static void read_grouped(struct quantization *file) {
    uint32_t bits = key_required(&file->keys, "bits|w_bit", CHAR_BIT);
    add_packed(file, bits,
               (SCALE_BITS + bits) *
                   share_of_group(&file->keys, "group_size|q_group_size", USUAL_GROUP));
}

static void read_bitsandbytes(struct quantization *file) {
    double scale_bits = key_switch(&file->keys, "bnb_4bit_use_double_quant", false)
                            ? CHAR_BIT + (double)FP32_SCALE_BITS / BITSANDBYTES_SCALE_GROUP
                            : FP32_SCALE_BITS;
    if (key_switch(&file->keys, "load_in_4bit|_load_in_4bit", false))
        add_packed(file, 4, scale_bits / BITSANDBYTES_GROUP);
    else
        add_scheme(file, DTYPE_INT8, 0);
}

static double block_scale_bits(const struct item *sides) {
    double weights = 1;
    int64_t side = 0;
    for (const struct item *item = item_first(sides); item; item = item_next(sides, item))
        weights *= item_integer(item, &side) && side > 0 ? (double)side : 1;
    return weights > 1 ? FP32_SCALE_BITS / weights : 0;
}

/* One of compressed-tensors' `config_groups`. */
static void read_group(struct quantization *file, const struct item *group) {
    struct key_reader weights = {.map = item_find(group, "weights"), .err = file->keys.err};
    if (!weights.map || file->keys.failed)
        return;
    uint32_t bits = key_required(&weights, "num_bits", CHAR_BIT);
    double share = share_of_group(&weights, "group_size", 0);
    bool floats = same_text(item_text(key_find(&weights, "type")), "float");
    double zero_bits = key_switch(&weights, "symmetric", true) ? 0 : bits;
    file->keys.failed = weights.failed;

    double blocks = block_scale_bits(key_find(&weights, "block_structure"));
    struct quantization_scheme *scheme =
        floats ? add_scheme(file, bits > 4 ? DTYPE_FP8 : DTYPE_FP4, CHAR_BIT * share + blocks)
               : add_packed(file, bits, (SCALE_BITS + zero_bits) * share);
    const struct item *inputs = item_find(group, "input_activations");
    if (!inputs)
        scheme->format.multiplied = DTYPE_BF16;
    else if (same_text(item_text(item_find(inputs, "num_bits")), "8"))
        scheme->format.multiplied =
            same_text(item_text(item_find(inputs, "type")), "float") ? DTYPE_FP8 : DTYPE_INT8;
    const struct item *targets = item_find(group, "targets");
    if (!same_text(item_text(item_first(targets)), "Linear"))
        module_patterns_read(file->arena, &file->keys, targets, &scheme->targets);
}

static void read_groups(struct quantization *file, const struct item *groups) {
    if (groups->count > MAX_SCHEMES)
        file->keys.failed = !FAIL_AT(groups, file->keys.err, "give at most %d groups", MAX_SCHEMES);
    for (const struct item *group = item_first(groups); group; group = item_next(groups, group))
        read_group(file, group);
    file->names_logits = key_find(&file->keys, "ignore");
}

/* ModelOpt's names. */
static void read_algorithm(struct quantization *file, const struct item *algorithm) {
    const char *name = algorithm->text;
    if (strstr(name, "MXFP4"))
        add_scheme(file, DTYPE_FP4, 0)->format = mxfp4_format();
    else if (strstr(name, "FP4"))
        add_scheme(file, DTYPE_FP4, NVFP4_SCALE_BITS);
    else if (strstr(name, "FP8"))
        add_scheme(file, DTYPE_FP8, strstr(name, "MX") ? MX_SCALE_BITS : 0);
    else if (strstr(name, "INT8") || starts_with(name, "W8A8"))
        add_scheme(file, DTYPE_INT8, 0);
    else if (strstr(name, "INT4") || starts_with(name, "W4A"))
        add_scheme(file, DTYPE_INT4, INT4_SCALE_BITS);
    else
        refuse(file, algorithm);
}

/* ModelOpt's mixed precision names each module with its algorithm. */
static void read_modules(struct quantization *file, const struct item *modules) {
    const char *names[MAX_SCHEMES];
    for (const struct item *item = item_first(modules); item && !file->keys.failed;
         item = item_next(modules, item)) {
        const struct item *algorithm = item_require(item, "quant_algo", file->keys.err);
        if (!algorithm) {
            file->keys.failed = true;
            return;
        }
        uint32_t index = 0;
        while (index < file->scheme_count && !same_text(names[index], algorithm->text))
            index++;
        if (index == MAX_SCHEMES) {
            KEY_FAIL(&file->keys, item, "give at most %d algorithms", MAX_SCHEMES);
            return;
        }
        if (index == file->scheme_count) {
            names[index] = algorithm->text;
            read_algorithm(file, algorithm);
            file->schemes[index].targets = module_patterns_new(file->arena, modules->count);
        }
        module_patterns_add(file->arena, &file->keys, &file->schemes[index].targets, item,
                            item->key);
    }
}

static void read_schemes(struct quantization *file) {
    struct key_reader *keys = &file->keys;
    const struct item *method = key_find(keys, "quant_method"),
                      *groups = key_find(keys, "config_groups"),
                      *algorithm = key_find(keys, "quant_algo");
    const char *name = item_text(method);
    const struct item *modules = key_find(keys, "quantized_layers");
    if (modules && modules->kind == ITEM_MAP && modules->count) {
        read_modules(file, modules);
    } else if (groups && groups->count) {
        read_groups(file, groups);
    } else if (algorithm) {
        read_algorithm(file, algorithm);
    } else if (has_word("fp8 fbgemm_fp8", name)) {
        add_scheme(file, DTYPE_FP8, block_scale_bits(key_find(keys, "weight_block_size")));
    } else if (same_text(name, "mxfp8")) {
        add_scheme(file, DTYPE_FP8, MX_SCALE_BITS);
    } else if (has_word("nvfp4 modelopt_fp4", name)) {
        add_scheme(file, DTYPE_FP4, NVFP4_SCALE_BITS);
    } else if (same_text(name, "mxfp4")) {
        add_scheme(file, DTYPE_FP4, 0)->format = mxfp4_format();
        file->only_experts = true;
    } else if (has_word("awq gptq auto-round auto_round", name) ||
               (!method && key_find(keys, "bits"))) {
        read_grouped(file);
    } else if (same_text(name, "bitsandbytes") || key_find(keys, "load_in_4bit|load_in_8bit")) {
        read_bitsandbytes(file);
    } else if (method || (method = item_require(keys->map, "quant_method", keys->err))) {
        refuse(file, method);
    } else {
        keys->failed = true;
    }
}

/* The weights of one part, and how many of them each scheme takes. */
struct part_tally {
    double all, taken[MAX_SCHEMES];
};

/* `modules` are the names that one matrix has in different families. */
static void tally_matrix(const struct quantization *file, struct part_tally *tally, uint32_t layer,
                         const char *const *modules, const char *matrix, double weights) {
    uint32_t chosen = MAX_SCHEMES;
    tally->all += weights;
    for (; *modules; modules++) {
        char name[NAME_BYTES];
        snprintf(name, sizeof name, "language_model.model.layers.%u.%s.%s", layer, *modules,
                 matrix);
        if (module_patterns_match(&file->ignored, name))
            return;
        for (uint32_t i = 0; i < file->scheme_count; i++)
            if (file->schemes[i].targets.at ? module_patterns_match(&file->schemes[i].targets, name)
                                            : chosen == MAX_SCHEMES)
                chosen = i;
    }
    if (chosen < MAX_SCHEMES)
        tally->taken[chosen] += weights;
}

#define MODULES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void tally_mlp(const struct quantization *file, struct part_tally *tally, uint32_t layer,
                      const char *const *modules) {
    for (const char *const *matrix = MODULES("gate_proj", "up_proj", "down_proj"); *matrix;
         matrix++)
        tally_matrix(file, tally, layer, modules, *matrix, 1);
}

/* Sizes are in units of the hidden size. */
static void tally_attention(const struct quantization *file, struct part_tally *tally,
                            uint32_t layer, const struct transformer *shape) {
    const char *const *modules = MODULES("self_attn", "mixer");
    double queries = (double)shape->heads * shape->head_dim, hidden = shape->hidden;
    double keys = (double)shape->kv_heads * shape->head_dim;
    const struct latent_attention *latent = &shape->latent;
    tally_matrix(file, tally, layer, modules, "o_proj", (double)shape->heads * shape->value_dim);
    if (!latent->query_rank)
        tally_matrix(file, tally, layer, modules, "q_proj", queries);
    if (!latent->kv_rank) {
        tally_matrix(file, tally, layer, modules, "k_proj", keys);
        tally_matrix(file, tally, layer, modules, "v_proj", keys);
        return;
    }
    tally_matrix(file, tally, layer, modules, "q_a_proj", latent->query_rank);
    tally_matrix(file, tally, layer, modules, "q_b_proj", queries * latent->query_rank / hidden);
    tally_matrix(file, tally, layer, modules, "kv_a_proj_with_mqa", latent->kv_rank);
    tally_matrix(file, tally, layer, modules, "kv_b_proj", queries * latent->kv_rank / hidden);
}

static void tally_block(const struct quantization *file, struct part_tally *parts, uint32_t layer,
                        const struct block_kind *kind, const struct transformer *shape) {
    if (kind == &experts_block) {
        tally_mlp(file, &parts[PART_EXPERTS], layer,
                  MODULES("mlp.experts.0", "feed_forward.experts.0", "block_sparse_moe.experts.0",
                          "mixer.experts.0"));
        tally_mlp(file, &parts[PART_SHARED_EXPERTS], layer,
                  MODULES("mlp.shared_experts", "mlp.shared_expert", "feed_forward.shared_expert",
                          "mixer.shared_experts"));
    } else if (kind == &mlp_block) {
        tally_mlp(file, &parts[PART_MLP], layer, MODULES("mlp", "feed_forward", "mixer"));
    } else if (kind == &attention_block || kind == &latent_attention_block) {
        tally_attention(file, &parts[PART_ATTENTION], layer, shape);
    } else {
        const char *const *modules = MODULES("linear_attn", "mixer", "mamba", "self_attn");
        tally_matrix(file, &parts[PART_ATTENTION], layer, modules, "in_proj", 3.0 * shape->hidden);
        tally_matrix(file, &parts[PART_ATTENTION], layer, modules, "out_proj", shape->hidden);
    }
}

/* A part is multiplied as most of its weights are. */
static void mix_formats(const struct quantization *file, const struct part_tally *tally,
                        struct weight_format *format) {
    double plain = tally->all, bytes = 0, plain_bytes = format->bytes;
    for (uint32_t i = 0; i < file->scheme_count; i++) {
        plain -= tally->taken[i];
        bytes += tally->taken[i] * file->schemes[i].format.bytes;
    }
    double most = plain;
    for (uint32_t i = 0; i < file->scheme_count; i++)
        if (tally->taken[i] > most) {
            most = tally->taken[i];
            *format = file->schemes[i].format;
        }
    if (tally->all > 0)
        format->bytes = (bytes + plain * plain_bytes) / tally->all;
}

static void apply_schemes(const struct quantization *file, struct model *model) {
    struct part_tally parts[MODEL_PARTS] = {0};
    struct precision *checkpoint = &model->checkpoint;
    for (uint32_t position = 1; position + 1 < model->positions; position++) {
        const struct model_block *blocks = model->types[model->type_at[position]].blocks;
        for (uint32_t i = 0; i < MAX_LAYER_BLOCKS && blocks[i].kind; i++)
            tally_block(file, parts, position - 1, blocks[i].kind, &model->transformer);
    }
    for (enum model_part part = PART_ATTENTION; part <= PART_SHARED_EXPERTS; part++)
        if (!file->only_experts || !model->transformer.experts || part == PART_EXPERTS)
            mix_formats(file, &parts[part], &checkpoint->parts[part]);
    for (uint32_t i = 0; i < file->scheme_count; i++) {
        const struct quantization_scheme *scheme = &file->schemes[i];
        if (dtype_bytes(scheme->dtype) < dtype_bytes(checkpoint->dtype))
            checkpoint->dtype = scheme->dtype;
        if (file->names_logits && !model->transformer.tied_embeddings &&
            !module_patterns_match(&file->ignored, "lm_head") &&
            (!scheme->targets.at || module_patterns_match(&scheme->targets, "lm_head")))
            checkpoint->parts[PART_LOGITS] = scheme->format;
    }
}

/* ModelOpt keeps its settings in a file of their own, beside config.json. */
static bool read_file_beside(struct arena *arena, const char *path, const struct item **map,
                             struct error *err) {
    if (!ends_with(path, "config.json"))
        return true;
    const char *beside = arena_format(arena, "%.*shf_quant_config.json",
                                      (int)(strlen(path) - strlen("config.json")), path);
    if (!input_exists(beside))
        return true;
    *map = document_load(arena, beside, err);
    return *map;
}

bool read_checkpoint(struct arena *arena, const struct item *root, struct model *model,
                     struct error *err) {
    struct key_reader config = {.map = root, .outer = item_find(root, "text_config")};
    /* Engines serve a checkpoint of fp32 in 16 bits. */
    bool half = same_text(item_text(key_find(&config, "dtype|torch_dtype")), "float16");
    model->checkpoint = uniform_precision(half ? DTYPE_FP16 : DTYPE_BF16);
    const struct item *map = key_find(&config, "quantization_config|compression_config");
    if (!map && !read_file_beside(arena, root->file, &map, err))
        return false;
    if (!map || (map->kind == ITEM_MAP && !map->count))
        return true;
    if (!item_expect(map, ITEM_MAP, err))
        return false;

    struct quantization file = {arena, {map, item_find(map, "quantization"), .err = err}};
    read_schemes(&file);
    module_patterns_read(arena, &file.keys, key_find(&file.keys, IGNORE_KEYS), &file.ignored);
    file.names_logits |= same_name(item_text(key_find(&file.keys, "lm_head")), "true");
    if (!file.keys.failed)
        apply_schemes(&file, model);
    const struct item *cache = key_find(&file.keys, "kv_cache_scheme|kv_cache_quant_algo");
    if (cache && !same_name(cache->text, "none"))
        model->checkpoint.kv_dtype = strstr(cache->text, "FP4") ? DTYPE_FP4 : DTYPE_FP8;
    module_patterns_free(&file.ignored);
    for (uint32_t i = 0; i < file.scheme_count; i++)
        module_patterns_free(&file.schemes[i].targets);
    return !file.keys.failed;
}
