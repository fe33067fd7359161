#include "workloads/models/readers/keys.h"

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
