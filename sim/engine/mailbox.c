/* mailbox.c - an open hash table with linear probing, at most half full. */
#include "sim/engine/mailbox.h"

#include "base/hash.h"
#include "base/integers.h"
#include "base/memory.h"

#include <stdlib.h>

enum {
    FIRST_SIZE = 64
};

static size_t home_of(const struct mailbox *mailbox, uint32_t slot, uint64_t key) {
    return hash_add(slot, key) & (mailbox->size - 1);
}

static struct mail *place_of(const struct mailbox *mailbox, uint32_t slot, uint64_t key) {
    for (size_t i = home_of(mailbox, slot, key);; i = (i + 1) & (mailbox->size - 1)) {
        struct mail *place = &mailbox->table[i];
        if (!place->shares || (place->key == key && place->slot == slot))
            return place;
    }
}

static void grow(struct mailbox *mailbox) {
    struct mailbox old = *mailbox;
    mailbox->size = old.size ? 2 * old.size : FIRST_SIZE;
    mailbox->table = allocate(mailbox->size, sizeof *mailbox->table);
    for (size_t i = 0; i < old.size; i++)
        if (old.table[i].shares)
            *place_of(mailbox, old.table[i].slot, old.table[i].key) = old.table[i];
    free(old.table);
}

bool mailbox_put(struct mailbox *mailbox, struct mail mail) {
    if (mailbox->count >= mailbox->size / 2)
        grow(mailbox);
    struct mail *place = place_of(mailbox, mail.slot, mail.key);
    if (place->shares) {
        place->shares += mail.shares;
        place->tail_ps = max_i64(place->tail_ps, mail.tail_ps);
        return false;
    }
    *place = mail;
    mailbox->count++;
    return true;
}

/* Close the gap, moving back whatever was pushed past it. */
static void remove_at(struct mailbox *mailbox, size_t gap) {
    size_t mask = mailbox->size - 1;
    for (size_t i = (gap + 1) & mask; mailbox->table[i].shares; i = (i + 1) & mask) {
        size_t home = home_of(mailbox, mailbox->table[i].slot, mailbox->table[i].key);
        if (((i - home) & mask) >= ((i - gap) & mask)) {
            mailbox->table[gap] = mailbox->table[i];
            gap = i;
        }
    }
    mailbox->table[gap].shares = 0;
    mailbox->count--;
}

struct mail mailbox_take(struct mailbox *mailbox, uint32_t slot, uint64_t key) {
    if (!mailbox->count)
        return (struct mail){0};
    struct mail *place = place_of(mailbox, slot, key);
    struct mail mail = *place;
    if (!mail.shares)
        return (struct mail){0};
    remove_at(mailbox, (size_t)(place - mailbox->table));
    return mail;
}

void mailbox_free(struct mailbox *mailbox) {
    free(mailbox->table);
}
