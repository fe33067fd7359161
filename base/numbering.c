#include "base/numbering.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum {
    FIRST_TABLE_SIZE = 16
};

struct numbered_key {
    const void *data;
    size_t bytes;
};

/* With the hash at hand, a search or a growth touches no other key. */
struct numbered_place {
    uint32_t number, hash;
};

/* Where the key's number stands in the table, or the free place for it. */
static struct numbered_place *place_of(const struct numbering *numbering, const void *key,
                                       size_t bytes, uint32_t hash) {
    size_t mask = numbering->table_size - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        struct numbered_place *place = &numbering->table[i];
        if (place->number == NO_NUMBER)
            return place;
        const struct numbered_key *known = &numbering->keys[place->number];
        if (place->hash == hash && known->bytes == bytes && memcmp(known->data, key, bytes) == 0)
            return place;
    }
}

static void grow_table(struct numbering *numbering) {
    size_t size = numbering->table_size ? 2 * numbering->table_size : FIRST_TABLE_SIZE;
    struct numbered_place *table = reallocate(NULL, size, sizeof *table);
    memset(table, UINT8_MAX, size * sizeof *table); /* every number is NO_NUMBER */
    for (size_t old = 0; old < numbering->table_size; old++) {
        struct numbered_place place = numbering->table[old];
        if (place.number == NO_NUMBER)
            continue;
        size_t i = place.hash & (size - 1);
        while (table[i].number != NO_NUMBER)
            i = (i + 1) & (size - 1);
        table[i] = place;
    }
    free(numbering->table);
    numbering->table = table;
    numbering->table_size = size;
}

uint32_t numbering_add(struct numbering *numbering, const void *key, size_t bytes) {
    if (numbering->count >= numbering->table_size / 2)
        grow_table(numbering);
    uint32_t hash = (uint32_t)hash_block(key, bytes);
    struct numbered_place *place = place_of(numbering, key, bytes, hash);
    if (place->number == NO_NUMBER) {
        numbering->keys = reserve(numbering->keys, &numbering->key_capacity,
                                  (size_t)numbering->count + 1, sizeof *numbering->keys);
        numbering->keys[numbering->count] = (struct numbered_key){
            memcpy(arena_allocate(&numbering->copies, bytes + 1, 1), key, bytes), bytes};
        *place = (struct numbered_place){numbering->count++, hash};
    }
    return place->number;
}

uint32_t numbering_find(const struct numbering *numbering, const void *key, size_t bytes) {
    if (!numbering->count)
        return NO_NUMBER;
    return place_of(numbering, key, bytes, (uint32_t)hash_block(key, bytes))->number;
}

const void *numbering_key(const struct numbering *numbering, uint32_t number) {
    return numbering->keys[number].data;
}

void numbering_free(struct numbering *numbering) {
    free(numbering->keys);
    free(numbering->table);
    arena_free(&numbering->copies);
    *numbering = (struct numbering){0};
}
