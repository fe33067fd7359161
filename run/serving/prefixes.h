/* prefixes.h - which prompts begin alike, and which of those beginnings each KV cache holds.
 *
 * The prompts of a log form a radix tree, whose nodes are *segments*: runs of tokens that the same
 * prompts share. A *prefix* is the path from the root to a segment, and is named by that segment.
 *
 * (1) A cache holds a leading part of each segment, and nothing of one whose parent is not whole.
 * (2) What a running request uses is *pinned*. The rest is *idle*, and is evicted from its end,
 *     least recently used first. */
#ifndef PODSIM_RUN_SERVING_PREFIXES_H
#define PODSIM_RUN_SERVING_PREFIXES_H

#include "base/memory.h"

#include <stdint.h>

enum {
    NO_PREFIX = 0 /* the root */
};

struct prefix_segment {
    uint32_t parent;
    uint32_t start_tokens, end_tokens;
};

/* Zeroed, it holds no prefix. `at` is released with free(). */
struct prefix_tree {
    struct prefix_segment *at;
    size_t count, capacity;
    double shared; /* the share of the prompts' tokens that an earlier prompt has too */
};

struct hashed_prompt {
    const uint64_t *hashes; /* one for each block */
    uint32_t blocks, tokens;
    uint32_t *prefix; /* is filled in */
};

/* Reorders `prompts`. The tree does not depend on their order. */
struct prefix_tree prefix_tree_build(struct hashed_prompt *prompts, size_t count,
                                     uint32_t block_tokens);

/* Copies of a tree that share nothing. Copy c of prefix p is p + c * tree->count. */
struct prefix_tree prefix_tree_repeat(const struct prefix_tree *tree, size_t copies);

struct prefix_caches;

/* `count` empty caches, which live in `arena`. */
struct prefix_caches *prefix_caches_new(struct arena *arena, const struct prefix_tree *tree,
                                        uint32_t count);

/* Fill in, by cache, the tokens of `prefix` that it holds or expects. */
void prefix_caches_match(const struct prefix_caches *caches, uint32_t prefix, uint32_t *tokens);

/* A request is on its way to the cache, and will call prefix_cache_pin(). */
void prefix_cache_expect(struct prefix_caches *caches, uint32_t cache, uint32_t prefix);

/* The tokens that pinning the prefix would add to those pinned. */
uint32_t prefix_cache_unpinned(struct prefix_caches *caches, uint32_t cache, uint32_t prefix);

/* Returns the tokens that were there already. The rest counts as there from now on. */
uint32_t prefix_cache_pin(struct prefix_caches *caches, uint32_t cache, uint32_t prefix);

/* Returns the tokens that became idle. */
uint32_t prefix_cache_unpin(struct prefix_caches *caches, uint32_t cache, uint32_t prefix);

void prefix_cache_evict(struct prefix_caches *caches, uint32_t cache, double most_idle_tokens);

#endif
