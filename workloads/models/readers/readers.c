#include "workloads/models/readers/readers.h"

#include <math.h>
#include <string.h>

static struct short_text first_spelling(const char *keys) {
    return short_printf("%.*s", (int)strcspn(keys, "|"), keys);
}

static const struct item *find_in(const struct item *map, const char *keys) {
    for (;;) {
        const struct item *item = item_find(map, first_spelling(keys).text);
        const char *bar = strchr(keys, '|');
        if (item || !bar)
            return item;
        keys = bar + 1;
    }
}

const struct item *key_find(const struct key_reader *reader, const char *keys) {
    const struct item *item = find_in(reader->map, keys);
    return item ? item : find_in(reader->outer, keys);
}

bool item_in_range(const struct item *item, uint64_t least, uint64_t most, uint64_t *value,
                   struct error *err) {
    if (!item_whole(item, UNIT_COUNT, value, err))
        return false;
    if (*value < least || *value > most)
        return FAIL_AT(item, err, "%s is out of range; give %s to %s", item->text,
                       format_count(least).text, format_count(most).text);
    return true;
}

static uint32_t read_whole(struct key_reader *reader, const struct item *item, uint32_t least,
                           uint32_t most) {
    uint64_t value = 0;
    reader->failed = reader->failed || !item_in_range(item, least, most, &value, reader->err);
    return reader->failed ? 0 : (uint32_t)value;
}

uint32_t key_required(struct key_reader *reader, const char *keys, uint32_t most) {
    const struct item *item = key_find(reader, keys);
    if (!item && !reader->failed) {
        item = item_require(reader->map, first_spelling(keys).text, reader->err);
        reader->failed = !item;
    }
    return read_whole(reader, item, 1, most);
}

uint32_t key_optional(struct key_reader *reader, const char *keys, uint32_t most,
                      uint32_t otherwise) {
    const struct item *item = key_find(reader, keys);
    return item ? read_whole(reader, item, 0, most) : otherwise;
}

bool key_switch(struct key_reader *reader, const char *keys, bool otherwise) {
    const struct item *item = key_find(reader, keys);
    bool value = otherwise;
    if (item && !reader->failed)
        reader->failed = !item_switch(item, &value, reader->err);
    return value;
}

uint32_t key_head_dim(struct key_reader *reader, const char *keys,
                      const struct transformer *model) {
    if (!model->heads || model->hidden % model->heads)
        return key_required(reader, keys, MAX_WIDTH);
    return key_optional(reader, keys, MAX_WIDTH, model->hidden / model->heads);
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

static bool check_experts(const struct transformer *model, uint32_t expert_layers,
                          struct error *err) {
    if (model->experts_per_token > model->experts)
        return FAIL_INPUT(err, "a token cannot choose %u of %u experts", model->experts_per_token,
                          model->experts);
    if (model->experts_per_token > experts_within_reach(model))
        return FAIL_INPUT(err, "a token cannot choose %u experts from %u of %u groups of the %u",
                          model->experts_per_token, model->groups_per_token, model->expert_groups,
                          model->experts);
    if (model->experts && expert_layers == 0)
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

static bool check_shape(const struct model *whole, struct error *err) {
    const struct transformer *model = &whole->transformer;
    if (!check_attention(model, err) ||
        !check_experts(model, model_count_blocks(whole, &experts_block), err))
        return false;
    if (rough_parameters(model) > MAX_PARAMETERS)
        return FAIL_INPUT(err, "the model is past the limit of %g parameters", MAX_PARAMETERS);
    return true;
}

bool transformer_check(const struct model *model, const char *file, struct error *err) {
    return check_shape(model, err) || FAIL_WITHIN(err, "%s", file);
}
