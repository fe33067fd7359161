/* attention.c - the fused attention kernels of cuDNN, Transformer Engine and Pallas (splash).
 *
 * Padding and packed sequences are run-time data, so every sequence is taken at its full length. */
#include "traces/hlo/arithmetic.h"

#include <math.h>
#include <string.h>

enum {
    TE_CAUSAL = 2,       /* NVTE_Mask_Type: this and the next start at the top left corner, */
    TE_BOTTOM_RIGHT = 4, /* and this and the next end at the bottom right */
    TE_MASK_COUNT = 6,
    SPLASH_QUERY = 2, /* two tables of blocks come first; a third means a mask stored as data */
};

/* Of the five matmuls of a fused backward kernel, those that splash's separate kernels do. */
#define SPLASH_DQ_SHARE 0.6
#define SPLASH_DKV_SHARE 0.8

/* Dimension `back` from the end; 0 if there is none. */
static uint64_t last_dim(const struct hlo_shape *shape, uint32_t back) {
    return back < shape->rank ? shape->dims[shape->rank - 1 - back] : 0;
}

/* From a query, a key and a value whose heads are `heads_back` from the end: 1 or 2. */
static struct attention attention_of(const struct computation *computation,
                                     const struct instruction *call, uint32_t first,
                                     uint32_t heads_back) {
    const struct hlo_shape *query = &operand_of(computation, call, first)->shape;
    const struct hlo_shape *key = &operand_of(computation, call, first + 1)->shape;
    struct attention attention = {
        .heads = (uint32_t)last_dim(query, heads_back),
        .kv_heads = max_u32((uint32_t)last_dim(key, heads_back), 1),
        .key_dim = (uint32_t)last_dim(query, 0),
        .value_dim = (uint32_t)last_dim(&operand_of(computation, call, first + 2)->shape, 0),
        .queries = (double)last_dim(query, 3 - heads_back),
        .keys = (double)last_dim(key, 3 - heads_back)};
    attention.sequences =
        shape_elements(query) / fmax(attention.queries * attention.heads * attention.key_dim, 1);
    return attention;
}

/* A mask from the top left corner hides the keys beyond the last query. Queries beyond the last key
 * see all keys; then it is priced as so many keys for each query, on average. */
static void mask_from_top_left(struct attention *attention) {
    attention->causal = attention->queries <= attention->keys;
    attention->keys = attention->causal
                          ? attention->queries
                          : attention->keys * (1 - attention->keys / attention->queries / 2);
}

/* Query, key and value come first, each as [batch, length, heads, width] or with heads and length
 * swapped. Every dot of the kernel has one of that layout on its right. */
static bool read_cudnn(const struct computation *computation, const struct instruction *call,
                       struct attention *attention) {
    const char *batch = config_value(call, "rhs_batch_dimensions");
    uint64_t first, heads;
    if (call->operand_count < 3 || !batch || !take_listed_number(&batch, &first) ||
        !take_listed_number(&batch, &heads) || first || heads < 1 || heads > 2 ||
        is_true(config_value(call, "is_paged_attention")))
        return false;
    *attention = attention_of(computation, call, 0, 3 - (uint32_t)heads);
    const struct hlo_shape *key = &operand_of(computation, call, 1)->shape;
    const struct hlo_shape *value = &operand_of(computation, call, 2)->shape;
    if (key->rank != 4 || last_dim(key, 0) != attention->key_dim ||
        last_dim(value, (uint32_t)heads) != last_dim(key, (uint32_t)heads))
        return false;
    const char *mask = config_value(call, "mask_type");
    attention->window = number_at(config_value(call, "sliding_window_length"), 0);
    if (is_true(config_value(call, "is_causal_mask")) || attention->window ||
        (mask && (starts_with(mask, "CAUSAL") || starts_with(mask, "PADDING_CAUSAL") ||
                  starts_with(mask, "ALIBI"))))
        mask_from_top_left(attention);
    return true;
}

/* Its configuration states the shape, however the operands are packed. */
static bool read_transformer_engine(const struct instruction *call, struct attention *attention) {
    uint64_t width = number_at(config_value(call, "head_dim"), 0);
    *attention = (struct attention){
        .sequences = (double)number_at(config_value(call, "input_batch"), 0),
        .heads = (uint32_t)number_at(config_value(call, "attn_heads"), 0),
        .kv_heads = (uint32_t)number_at(config_value(call, "num_gqa_groups"), 0),
        .key_dim = (uint32_t)number_at(config_value(call, "qk_head_dim"), width),
        .value_dim = (uint32_t)number_at(config_value(call, "v_head_dim"), width),
        .queries = (double)number_at(config_value(call, "q_max_seqlen"), 0),
        .keys = (double)number_at(config_value(call, "kv_max_seqlen"), 0)};
    uint64_t mask = number_at(config_value(call, "mask_type"), TE_MASK_COUNT);
    uint64_t left = number_at(config_value(call, "window_size_left"), UINT64_MAX); /* or -1 */
    if (left != UINT64_MAX)
        attention->window = left + 1 + number_at(config_value(call, "window_size_right"), 0);
    attention->causal = mask >= TE_CAUSAL;
    if (attention->causal && mask < TE_BOTTOM_RIGHT)
        mask_from_top_left(attention);
    return mask < TE_MASK_COUNT;
}

/* The mask is code in the kernel. There is one if the queries' positions are passed, beside the two
 * arrays of segment ids; and it is a window if the table of blocks does not cover all scores. */
static bool read_splash(const struct computation *computation, const struct instruction *call,
                        struct attention *attention, double *share) {
    const char *sizes = attribute_of(call, "frontend_attributes");
    if (call->operand_count < SPLASH_QUERY + 3 || number_at(value_of(sizes, "q_layout"), 1) != 1 ||
        number_at(value_of(sizes, "k_layout"), 1) != 1 ||
        number_at(value_of(sizes, "v_layout"), 1) != 1)
        return false;
    enum dtype dtype = operand_of(computation, call, SPLASH_QUERY)->shape.dtype;
    *attention = attention_of(computation, call, SPLASH_QUERY, 2);
    for (uint32_t i = SPLASH_QUERY; i < call->operand_count; i++)
        attention->causal ^= operand_of(computation, call, i)->shape.dtype == DTYPE_FP32;

    const char *phase = strstr(call->name, "_dkv")  ? "_dkv"
                        : strstr(call->name, "_dq") ? "_dq"
                                                    : "";
    if (*phase && !is_true(value_of(sizes, "use_fused_bwd_kernel")))
        *share = same_text(phase, "_dq") ? SPLASH_DQ_SHARE : SPLASH_DKV_SHARE;
    const struct hlo_shape *table = &operand_of(computation, call, 0)->shape;
    double scores = (double)last_dim(table, 0) * (double)last_dim(table, 1) *
                    (double)number_at(value_of(sizes, short_printf("block_q%s", phase).text), 0) *
                    (double)number_at(value_of(sizes, short_printf("block_kv%s", phase).text), 0);
    bool is_square = attention->queries == attention->keys; /* or the mask's place is unknown */
    return dtype != DTYPE_INT8 && dtype != DTYPE_FP32 && (is_square || !attention->causal) &&
           scores >= attention->queries * attention->keys;
}

uint32_t attention_cost(struct trace *trace, const struct computation *computation,
                        const struct instruction *call) {
    const char *target = target_of(call);
    struct attention attention;
    double share = 1;
    uint32_t query = 0;
    bool is_known = false, is_backward = strstr(target, "Backward") || strstr(target, "backward");
    if (starts_with(target, "__cudnn$fmha") || starts_with(target, "__cudnn$fhma")) {
        is_known = read_cudnn(computation, call, &attention);
    } else if (starts_with(target, "te_fused_attn_")) {
        is_known = call->operand_count && read_transformer_engine(call, &attention);
    } else if (same_text(target, "tpu_custom_call") && starts_with(call->name, "splash_m")) {
        is_known = read_splash(computation, call, &attention, &share);
        is_backward = !strstr(call->name, "_fwd");
        query = SPLASH_QUERY;
        if (is_known && attention.causal)
            warnings_add(&trace->notes, "the mask of splash attention is taken to be causal");
    }
    if (!is_known || !attention.heads || !attention.key_dim || !attention.value_dim ||
        attention.sequences * attention.queries * attention.keys == 0)
        return NO_COST;
    attention.dtype = attention.kv_dtype = operand_of(computation, call, query)->shape.dtype;
    warnings_add(&trace->notes, "fused attention sees whole sequences, neither padded nor packed");
    return cost_of_sequence(&trace->costs, NO_COST,
                            cost_of_attention(&trace->costs, attention, is_backward), share);
}
