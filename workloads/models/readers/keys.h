/* keys.h - reading the many whole numbers and switches of a model's file. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_KEYS_H
#define PODSIM_WORKLOADS_MODELS_READERS_KEYS_H

#include "base/document/document.h"

/* Reads many keys in a row. After the first failure it reads nothing more and keeps that error. */
struct key_reader {
    const struct item *map;
    const struct item *outer; /* asked for what `map` lacks; may be NULL */
    struct error *err;
    bool failed;
};

/* `keys` are the spellings of one key, parted by '|'. */
const struct item *key_find(const struct key_reader *reader, const char *keys);
uint32_t key_required(struct key_reader *reader, const char *keys, uint32_t most); /* from 1 */
uint32_t key_optional(struct key_reader *reader, const char *keys, uint32_t most,
                      uint32_t otherwise); /* from 0 */
bool key_switch(struct key_reader *reader, const char *keys, bool otherwise);

/* A whole number from `least` to `most`. */
bool item_in_range(const struct item *item, uint64_t least, uint64_t most, uint64_t *value,
                   struct error *err);

#endif
