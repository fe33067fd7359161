/* latent_attention.c - attention that caches one short vector for all heads (arXiv:2405.04434). */
#include "workloads/models/blocks/blocks.h"

/* It has one key for each token, and no values. Taken to be shared out over the tensor group. */
static void add_indexer(struct layer_graph *graph) {
    const struct transformer *shape = graph->shape;
    uint64_t heads = tensor_share(graph, shape->indexer.heads);
    uint32_t dim = shape->indexer.dim;
    add_cheap_operator(graph, (double)((heads + 1) * dim))->label = "indexer";
    add_linear(graph, shape->latent.query_rank ? shape->latent.query_rank : shape->hidden,
               heads * dim);
    add_linear(graph, shape->hidden, dim + heads);
    graph->parameters[COMMON_WEIGHTS] += 2.0 * dim; /* the key's norm */
    add_operator(graph)->label = "indexer";
    struct kernel_call *call = add_kernel(graph, KERNEL_ATTENTION);
    call->decode = call->prefill = (struct attention){.heads = (uint32_t)heads,
                                                      .kv_heads = 1,
                                                      .key_dim = dim,
                                                      .causal = true,
                                                      .dtype = graph->options.dtype,
                                                      .kv_dtype = graph->options.kv_dtype};
}

static void build(struct layer_graph *graph, const struct model_block *block) {
    const struct transformer *shape = graph->shape;
    const struct latent_attention *latent = &shape->latent;
    uint32_t cached = latent->kv_rank + latent->rope_dim;
    uint64_t heads = tensor_share(graph, shape->heads), queries = heads * shape->head_dim;
    uint64_t keys_and_values = heads * (shape->head_dim - latent->rope_dim + shape->value_dim);
    uint64_t down = (latent->query_rank ? latent->query_rank : queries) + cached;
    uint64_t up = (latent->query_rank ? queries : 0) + keys_and_values;
    graph->part = PART_ATTENTION;
    add_norm(graph);
    add_column_parallel(graph, down);

    /* Selective recomputation saves only the short vectors (arXiv:2412.19437). */
    add_cheap_operator(graph, (double)up);
    add_linear(graph, latent->query_rank, queries);
    add_linear(graph, latent->kv_rank, keys_and_values);
    graph->parameters[COMMON_WEIGHTS] += latent->query_rank + latent->kv_rank; /* their norms */

    bool indexes = shape->indexer.heads && !shape->indexer.shared;
    if (indexes)
        add_indexer(graph);

    /* In decoding, every head works on the cached vector itself. */
    struct kernel_call *call = add_attention(graph, block, down + up, cached, cached)->kernels;
    call->decode.key_dim = cached;
    call->decode.value_dim = latent->kv_rank;
    if (!shape->indexer.heads)
        return;
    /* Any token may be chosen, so all stay. No two queries share keys that could be expanded. */
    *graph->block_cache = (struct cache_entry){cached + (indexes ? shape->indexer.dim : 0)};
    if (!graph->options.training)
        call->prefill = call->decode;
}

const struct block_kind latent_attention_block = {"projections", build};
