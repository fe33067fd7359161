/* mailbox.h - messages that came before their receiver was ready for them. */
#ifndef PODSIM_SIM_ENGINE_MAILBOX_H
#define PODSIM_SIM_ENGINE_MAILBOX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All that has come for one round of one chip. */
struct mail {
    uint64_t key;
    uint32_t slot;
    uint32_t shares; /* 0 marks a free place */
    int64_t tail_ps;
};

/* A zeroed struct is empty. */
struct mailbox {
    struct mail *table;
    size_t size, count;
};

/* True when it is the first mail for that round. */
bool mailbox_put(struct mailbox *mailbox, struct mail mail);

/* Remove and return that round's mail, which has no shares if there is none. */
struct mail mailbox_take(struct mailbox *mailbox, uint32_t slot, uint64_t key);

void mailbox_free(struct mailbox *mailbox);

#endif
