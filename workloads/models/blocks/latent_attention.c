/* latent_attention.c - attention that caches one short vector for all heads (arXiv:2405.04434). */
#include "workloads/models/blocks/blocks.h"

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

    /* In decoding, every head works on the cached vector itself. */
    struct kernel_call *call = add_attention(graph, block, down + up, cached, cached);
    call->decode.key_dim = cached;
    call->decode.value_dim = latent->kv_rank;
}

const struct block_kind latent_attention_block = {"projections", build};
