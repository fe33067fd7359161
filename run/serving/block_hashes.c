#include "run/serving/block_hashes.h"

#include "base/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MEND "or pass over the hashes with --prefix-hit 0"
#define PARTING "[], ;\t"

/* In order of preference: Mooncake's, Bailian's and vLLM's, and the other powers of two. */
static const uint32_t usual_block_tokens[] = {512, 16, 32, 64, 128, 256, 1024, 2048, 4096};

bool block_hashes_read(struct block_hashes *hashes, size_t row, uint32_t input_tokens,
                       struct error *err) {
    if (hashes->column == NO_COLUMN)
        return true;
    const char *cell = table_cell(hashes->table, row, hashes->column);
    struct hashed_prompt prompt = {.tokens = input_tokens};
    for (const char *at = table_is_blank(cell) ? "" : cell; *(at += strspn(at, PARTING));) {
        char *end;
        double hash = strtod(at, &end);
        if (end == at || !strchr(PARTING, *end) || !isfinite(hash) || hash != floor(hash))
            return FAIL_IN_CELL(hashes->table, row, hashes->column, err,
                                "block hashes must be a list of whole numbers, such as [0, 7, 8]; "
                                "mend the row, " MEND);
        LIST_ADD(hashes->hashes, hash);
        prompt.blocks++;
        at = end;
    }
    LIST_ADD(hashes->prompts, prompt);
    LIST_ADD(hashes->rows, row);
    return true;
}

/* A last, partial block may have a hash or not, and a prompt may have none at all. */
static bool suits(const struct hashed_prompt *prompt, uint32_t block_tokens) {
    return !prompt->blocks || prompt->blocks == prompt->tokens / block_tokens ||
           prompt->blocks == divide_up(prompt->tokens, block_tokens);
}

static size_t count_suited(const struct block_hashes *hashes, uint32_t block_tokens) {
    size_t count = 0;
    for (size_t i = 0; i < hashes->prompts.count; i++)
        count += suits(&hashes->prompts.at[i], block_tokens);
    return count;
}

static uint32_t likeliest_block_tokens(const struct block_hashes *hashes) {
    uint32_t best = usual_block_tokens[0];
    for (size_t i = 1; i < COUNT_OF(usual_block_tokens); i++)
        if (count_suited(hashes, usual_block_tokens[i]) > count_suited(hashes, best))
            best = usual_block_tokens[i];
    return best;
}

bool block_hashes_share(struct block_hashes *hashes, struct request_list *list, struct error *err) {
    if (!hashes->hashes.count)
        return true;
    uint32_t block_tokens =
        hashes->block_tokens ? hashes->block_tokens : likeliest_block_tokens(hashes);
    const double *next = hashes->hashes.at;
    for (size_t i = 0; i < hashes->prompts.count; i++) {
        struct hashed_prompt *prompt = &hashes->prompts.at[i];
        if (!suits(prompt, block_tokens))
            return FAIL_IN_CELL(hashes->table, hashes->rows.at[i], hashes->column, err,
                                "%u block hashes do not suit a prompt of %u tokens, which has %u "
                                "blocks of %u; mend the row, give --block-tokens, " MEND,
                                prompt->blocks, prompt->tokens,
                                (uint32_t)divide_up(prompt->tokens, block_tokens), block_tokens);
        prompt->hashes = next;
        prompt->prefix = &list->at[i].prefix;
        next += prompt->blocks;
    }
    list->prefixes = prefix_tree_build(hashes->prompts.at, hashes->prompts.count, block_tokens);
    return true;
}

void block_hashes_free(struct block_hashes *hashes) {
    free(hashes->hashes.at);
    free(hashes->prompts.at);
    free(hashes->rows.at);
}
