/* block_hashes.h - the column of a log that has a hash for each block of a prompt. Prompts whose
 * hashes begin alike share those blocks. */
#ifndef PODSIM_RUN_SERVING_BLOCK_HASHES_H
#define PODSIM_RUN_SERVING_BLOCK_HASHES_H

#include "run/serving/requests.h"

struct block_hashes {
    const struct table *table;
    int column;            /* with NO_COLUMN, nothing is read */
    uint32_t block_tokens; /* 0 if the lengths are to show it */

    /* Private. */
    LIST_OF(uint64_t) hashes;
    LIST_OF(struct hashed_prompt) prompts; /* by request */
    LIST_OF(size_t) rows;                  /* likewise */
};

/* Call for each request, in the order of their list. */
bool block_hashes_read(struct block_hashes *hashes, size_t row, uint32_t input_tokens,
                       struct error *err);

/* Then give the list its tree, and each request its prefix. */
bool block_hashes_share(struct block_hashes *hashes, struct request_list *list, struct error *err);

void block_hashes_free(struct block_hashes *hashes);

#endif
