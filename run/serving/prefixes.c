#include "run/serving/prefixes.h"

#include "base/integers.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint32_t common_blocks(const struct hashed_prompt *a, const struct hashed_prompt *b) {
    uint32_t blocks = 0, most = min_u32(a->blocks, b->blocks);
    while (blocks < most && a->hashes[blocks] == b->hashes[blocks])
        blocks++;
    return blocks;
}

static int by_hashes(const void *left, const void *right) {
    const struct hashed_prompt *a = left, *b = right;
    uint32_t common = common_blocks(a, b);
    if (common < a->blocks && common < b->blocks)
        return a->hashes[common] < b->hashes[common] ? -1 : 1;
    if (a->blocks != b->blocks)
        return a->blocks < b->blocks ? -1 : 1;
    return (a->tokens > b->tokens) - (a->tokens < b->tokens);
}

/* The last block may be partial. */
static uint32_t tokens_in(const struct hashed_prompt *prompt, uint32_t blocks,
                          uint32_t block_tokens) {
    return (uint32_t)min_i64((int64_t)blocks * block_tokens, prompt->tokens);
}

static uint32_t add_segment(struct prefix_tree *tree, uint32_t parent, uint32_t end_tokens) {
    struct prefix_segment segment = {parent, tree->at[parent].end_tokens, end_tokens};
    LIST_ADD(*tree, segment);
    return (uint32_t)tree->count - 1;
}

/* The prefix of just `tokens` on the way to `prefix`, for which a segment may have to be cut. */
static uint32_t cut_at(struct prefix_tree *tree, uint32_t prefix, uint32_t tokens) {
    while (prefix != NO_PREFIX && tree->at[prefix].start_tokens >= tokens)
        prefix = tree->at[prefix].parent;
    if (tree->at[prefix].end_tokens == tokens)
        return prefix;
    uint32_t head = add_segment(tree, tree->at[prefix].parent, tokens);
    tree->at[prefix].parent = head;
    tree->at[prefix].start_tokens = tokens;
    return head;
}

/* In sorted order, a prompt shares no more with any earlier one than with the last. */
struct prefix_tree prefix_tree_build(struct hashed_prompt *prompts, size_t count,
                                     uint32_t block_tokens) {
    struct prefix_tree tree = {0};
    LIST_ADD(tree, (struct prefix_segment){0});
    qsort(prompts, count, sizeof *prompts, by_hashes);
    double all_tokens = 0, shared_tokens = 0;
    uint32_t prefix = NO_PREFIX;
    for (const struct hashed_prompt *prompt = prompts; prompt < prompts + count; prompt++) {
        uint32_t blocks = prompt > prompts ? common_blocks(prompt, prompt - 1) : 0;
        uint32_t shared =
            min_u32(tokens_in(prompt, blocks, block_tokens), tree.at[prefix].end_tokens);
        uint32_t whole = tokens_in(prompt, prompt->blocks, block_tokens);
        prefix = cut_at(&tree, prefix, shared);
        if (whole > shared)
            prefix = add_segment(&tree, prefix, whole);
        *prompt->prefix = prefix;
        all_tokens += prompt->tokens;
        shared_tokens += shared;
    }
    tree.shared = shared_tokens / all_tokens;
    return tree;
}

struct prefix_tree prefix_tree_repeat(const struct prefix_tree *tree, size_t copies) {
    struct prefix_tree all = {.shared = tree->shared};
    for (size_t copy = 0; copy < copies; copy++) {
        for (size_t i = 0; i < tree->count; i++) {
            struct prefix_segment segment = tree->at[i];
            if (segment.parent != NO_PREFIX)
                segment.parent += (uint32_t)(copy * tree->count);
            LIST_ADD(all, segment);
        }
    }
    return all;
}

/* What one cache has of one segment. Entry c is the head of cache c's ring of idle entries. */
struct cached_segment {
    uint32_t cache, tokens;
    uint32_t users, expected;
    uint32_t sibling;      /* the same segment in another cache; 0 after the last */
    uint32_t older, newer; /* while it has tokens and no users */
};

struct prefix_caches {
    const struct prefix_segment *segments;
    uint32_t count;
    uint32_t *first_entry; /* by segment */
    uint64_t *idle_tokens; /* by cache */
    LIST_OF(struct cached_segment) entries;
};

static void release_caches(void *caches) {
    free(((struct prefix_caches *)caches)->entries.at);
}

struct prefix_caches *prefix_caches_new(struct arena *arena, const struct prefix_tree *tree,
                                        uint32_t count) {
    struct prefix_caches *caches = arena_allocate(arena, 1, sizeof *caches);
    caches->segments = tree->at;
    caches->count = count;
    caches->first_entry = arena_allocate(arena, tree->count, sizeof *caches->first_entry);
    caches->idle_tokens = arena_allocate(arena, count, sizeof *caches->idle_tokens);
    for (uint32_t cache = 0; cache < count; cache++)
        LIST_ADD(caches->entries, ((struct cached_segment){.older = cache, .newer = cache}));
    arena_adopt(arena, caches, release_caches);
    return caches;
}

static uint32_t segment_tokens(const struct prefix_caches *caches, uint32_t segment) {
    return caches->segments[segment].end_tokens - caches->segments[segment].start_tokens;
}

/* It is made if there is none, and stays in place until the next call. */
static struct cached_segment *entry_of(struct prefix_caches *caches, uint32_t cache,
                                       uint32_t segment) {
    uint32_t *first = &caches->first_entry[segment], index = *first;
    while (index && caches->entries.at[index].cache != cache)
        index = caches->entries.at[index].sibling;
    if (!index) {
        LIST_ADD(caches->entries, ((struct cached_segment){.cache = cache, .sibling = *first}));
        index = *first = (uint32_t)caches->entries.count - 1;
    }
    return &caches->entries.at[index];
}

static void leave_ring(struct prefix_caches *caches, const struct cached_segment *entry) {
    caches->entries.at[entry->older].newer = entry->newer;
    caches->entries.at[entry->newer].older = entry->older;
}

void prefix_caches_match(const struct prefix_caches *caches, uint32_t prefix, uint32_t *tokens) {
    memset(tokens, 0, caches->count * sizeof *tokens);
    for (uint32_t at = prefix; at != NO_PREFIX; at = caches->segments[at].parent) {
        for (uint32_t index = caches->first_entry[at]; index;) {
            const struct cached_segment *entry = &caches->entries.at[index];
            tokens[entry->cache] += entry->expected ? segment_tokens(caches, at) : entry->tokens;
            index = entry->sibling;
        }
    }
}

void prefix_cache_expect(struct prefix_caches *caches, uint32_t cache, uint32_t prefix) {
    for (uint32_t at = prefix; at != NO_PREFIX; at = caches->segments[at].parent)
        entry_of(caches, cache, at)->expected++;
}

uint32_t prefix_cache_unpinned(struct prefix_caches *caches, uint32_t cache, uint32_t prefix) {
    uint32_t at = prefix;
    while (at != NO_PREFIX && !entry_of(caches, cache, at)->users)
        at = caches->segments[at].parent;
    return caches->segments[prefix].end_tokens - caches->segments[at].end_tokens;
}

uint32_t prefix_cache_pin(struct prefix_caches *caches, uint32_t cache, uint32_t prefix) {
    uint32_t found_tokens = 0;
    for (uint32_t at = prefix; at != NO_PREFIX; at = caches->segments[at].parent) {
        struct cached_segment *entry = entry_of(caches, cache, at);
        assert(entry->expected > 0);
        found_tokens += entry->tokens;
        if (entry->tokens && !entry->users) {
            leave_ring(caches, entry);
            caches->idle_tokens[cache] -= entry->tokens;
        }
        entry->tokens = segment_tokens(caches, at);
        entry->users++;
        entry->expected--;
    }
    return found_tokens;
}

/* A segment becomes idle before its parent, and so is evicted before it (1). */
uint32_t prefix_cache_unpin(struct prefix_caches *caches, uint32_t cache, uint32_t prefix) {
    uint32_t idle_tokens = 0;
    for (uint32_t at = prefix; at != NO_PREFIX; at = caches->segments[at].parent) {
        struct cached_segment *entry = entry_of(caches, cache, at), *entries = caches->entries.at;
        if (--entry->users)
            continue;
        entry->older = entries[cache].older;
        entry->newer = cache;
        entries[entry->older].newer = entries[cache].older = (uint32_t)(entry - entries);
        idle_tokens += entry->tokens;
    }
    caches->idle_tokens[cache] += idle_tokens;
    return idle_tokens;
}

void prefix_cache_evict(struct prefix_caches *caches, uint32_t cache, double most_idle_tokens) {
    uint64_t *idle_tokens = &caches->idle_tokens[cache];
    while (*idle_tokens && (double)*idle_tokens > most_idle_tokens) {
        struct cached_segment *oldest = &caches->entries.at[caches->entries.at[cache].newer];
        uint32_t evicted =
            (uint32_t)fmin(oldest->tokens, ceil((double)*idle_tokens - most_idle_tokens));
        *idle_tokens -= evicted;
        oldest->tokens -= evicted;
        if (!oldest->tokens)
            leave_ring(caches, oldest);
    }
}
