#include "workloads/models/readers/readers.h"

#include <math.h>
#include <string.h>

static struct short_text first_spelling(const char *keys) {
    return short_printf("%.*s", (int)strcspn(keys, "|"), keys);
}

/* The first spelling with a value, or else one with null. Marks each that it meets in `read`. */
static const struct item *find_in(const struct item *map, const char *keys, bool *read) {
    const struct item *found = NULL;
    for (const char *key = keys; map && map->kind == ITEM_MAP && *key; key += *key == '|') {
        size_t length = strcspn(key, ".|");
        for (size_t i = 0; i < map->count; i++) {
            const struct item *item = &map->children[i];
            if (*item->key != *key || strncmp(item->key, key, length) != 0 || item->key[length])
                continue;
            if (read)
                read[i] = true;
            if (key[length] == '.')
                item = item_find(item, first_spelling(key + length + 1).text);
            if (item && (!found || found->kind == ITEM_NULL))
                found = item;
        }
        key += strcspn(key, "|");
    }
    return found;
}

const struct item *key_find(const struct key_reader *reader, const char *keys) {
    const struct item *own = find_in(reader->map, keys, reader->read);
    if (own && own->kind != ITEM_NULL)
        return own;
    const struct item *outer = find_in(reader->outer, keys, NULL);
    if (outer && outer->kind != ITEM_NULL)
        return outer;
    return own ? NULL : find_in(reader->defaults, keys, NULL);
}

bool key_is_stated(const struct key_reader *reader, const char *keys) {
    const struct item *item = key_find(reader, keys);
    return item && !same_text(item->text, "auto");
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
    if (!reader->failed && reader->read && item->kind == ITEM_LIST && item->count > 0) {
        for (size_t i = 1; i < item->count; i++) /* a config may repeat a size for each layer */
            if (!same_text(item->children[i].text, item->children->text))
                KEY_FAIL(reader, item, "podsim needs this to be the same in all layers");
        item = item->children;
    }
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
    if (item && reader->read && same_text(item->text, "false"))
        return 0; /* as some configs say that they have none */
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
    const struct recurrence *state = &model->recurrence;
    if ((double)state->heads * state->value_dim > MAX_WIDTH ||
        (double)state->key_heads * state->key_dim > MAX_WIDTH ||
        (double)model->indexer.heads * model->indexer.dim > MAX_WIDTH)
        return FAIL_INPUT(err, "the heads are past the limit of %s values",
                          format_count(MAX_WIDTH).text);
    if (state->heads && !state->value_dim)
        return FAIL_INPUT(err, "the %u recurrent heads have no width", state->heads);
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

static bool check_shape(const struct model *whole, struct error *err) {
    const struct transformer *model = &whole->transformer;
    if (!check_attention(model, err) ||
        !check_experts(model, model_count_blocks(whole, &experts_block), err))
        return false;
    if (model_totals(whole).parameters > (uint64_t)MAX_PARAMETERS)
        return FAIL_INPUT(err, "the model is past the limit of %g parameters", MAX_PARAMETERS);
    return true;
}

bool transformer_check(const struct model *model, const char *file, struct error *err) {
    return check_shape(model, err) || FAIL_WITHIN(err, "%s", file);
}
