#include "run/serving/block_hashes.h"

#include "base/hash.h"
#include "base/integers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MEND "or pass over the hashes with --prefix-hit 0"
#define PARTING "[], ;\t"

/* In order of preference: Mooncake's, Bailian's and vLLM's, and the other powers of two. */
static const uint32_t usual_block_tokens[] = {512, 16, 32, 64, 128, 256, 1024, 2048, 4096};

/* The end of the whole number at `at`, or NULL. One too long for 64 bits is hashed to them. */
static const char *read_hash(const char *at, uint64_t *hash) {
    const char *first = at + (*at == '-'), *end = first;
    for (*hash = 0; *end >= '0' && *end <= '9'; end++) {
        uint64_t digit = (uint64_t)(*end - '0');
        *hash = *hash < UINT64_MAX / 10 ? *hash * 10 + digit : hash_add(*hash, digit);
    }
    if (end > first && strchr(PARTING, *end)) {
        *hash = first > at ? -*hash : *hash;
        return end;
    }
    /* In another form, as a spreadsheet's 1.2E+18, a large one has lost digits. */
    char *real_end;
    double real = strtod(at, &real_end);
    if (real_end == at || !strchr(PARTING, *real_end) || fabs(real) > 0x1p53 || real != floor(real))
        return NULL;
    *hash = (uint64_t)(int64_t)real;
    return real_end;
}

bool block_hashes_read(struct block_hashes *hashes, size_t row, uint32_t input_tokens,
                       struct error *err) {
    if (hashes->column == NO_COLUMN)
        return true;
    const char *cell = table_cell(hashes->table, row, hashes->column);
    struct hashed_prompt prompt = {.tokens = input_tokens};
    for (const char *at = table_is_blank(cell) ? "" : cell; *(at += strspn(at, PARTING));) {
        uint64_t hash;
        if (!(at = read_hash(at, &hash)))
            return FAIL_IN_CELL(
                hashes->table, row, hashes->column, err,
                "block hashes must be a list of whole numbers with all their digits, "
                "such as [0, 7, 8]; mend the row, " MEND);
        LIST_ADD(hashes->hashes, hash);
        prompt.blocks++;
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
    const uint64_t *next = hashes->hashes.at;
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
