#include "workloads/inference/batch.h"

#include "base/integers.h"

#include <math.h>

void serving_step_add_prompt(struct serving_step *step, const struct deployment *deployment,
                             uint32_t cached, uint32_t chunk) {
    step->tokens += chunk;
    step->all_tokens += chunk;
    for (uint32_t i = 0; i < deployment->attention_count; i++) {
        struct attention attention = deployment->attentions[i]->prefill;
        attention.sequences = 1;
        attention.queries = chunk;
        attention.keys = (double)cached + chunk;
        struct kernel kernel = attention_forward(deployment->chip, &attention);
        step->prompt_attention_s[i] += kernel.time_s - kernel.latency_s;
    }
}

struct serving_step serving_step_half(const struct serving_step *step) {
    struct serving_step half = {0};
    serving_step_accumulate(&half, step, 0.5);
    half.tokens = ceil(half.tokens);
    half.all_tokens = ceil(half.all_tokens);
    half.sampled = ceil(half.sampled);
    return half;
}

struct serving_step serving_step_draft(const struct serving_step *step,
                                       const struct deployment *deployment) {
    struct serving_step draft = {0};
    if (!serving_pays_for_drafts(&deployment->job))
        return draft;
    serving_step_add_decodes(&draft, deployment, step->decodes, step->decode_keys);
    draft.tokens = draft.sampled = step->decodes;
    draft.all_tokens = fmin(step->decodes * deployment->groups, step->all_tokens);
    return draft;
}

/* Each chip reads the weights of the experts that the batch touches, and all wait for the one with
 * most. Its count is binomial, and the largest of n such lies about (n^0.1 - 1) / 0.165 standard
 * deviations above the mean: within 0.1 of the normal's order statistics up to n = 64. */
static double experts_touched(const struct layer_graph *graph, double variety, uint64_t tokens) {
    const struct transformer *shape = graph->shape;
    double ep = graph->options.ep, held = (double)divide_up(shape->experts, graph->options.ep);
    double chosen = (double)shape->experts_per_token / shape->experts;
    double hit = 1 - pow(1 - chosen, pow((double)tokens, variety));
    double deviations = fmin((pow(ep, 0.1) - 1) / 0.165, sqrt(2 * log(ep)));
    return fmax(1, fmin(held, held * hit + deviations * sqrt(held * hit * (1 - hit))));
}

static double cast_s(const struct chip *chip, const struct linear *linear, struct matmul matmul) {
    return linear->casts_input ? cast_kernel(chip, matmul).time_s : 0;
}

/* The stack's speed is of the useful arithmetic. Padding costs what it does in any matmul. */
static double grouped_matmul_s(const struct deployment *deployment, struct matmul matmul) {
    struct kernel kernel = matmul_kernel(deployment->chip, matmul);
    double useful_s = kernel.flops / sustained_flops_per_s(deployment->chip, matmul.dtype);
    return kernel.time_s + useful_s * (1 / deployment->job.stack->expert_speed - 1);
}

static double linear_s(const struct chip *chip, const struct linear *linear, struct matmul matmul) {
    return matmul_kernel(chip, matmul).time_s + cast_s(chip, linear, matmul);
}

static double experts_s(const struct deployment *deployment, const struct layer_graph *graph,
                        const struct linear *linear, uint64_t tokens) {
    const struct serving_stack *stack = deployment->job.stack;
    double rows = graph_rows(graph, ROWS_ROUTED, tokens), time_s = 0;
    double touched = experts_touched(graph, stack->routing_variety, tokens);
    struct matmul matmul = graph_matmul(graph, ROWS_ROUTED, linear, tokens);
    /* A mean count lies between two whole ones. */
    for (matmul.batch = (uint64_t)touched; (double)matmul.batch < touched + 1; matmul.batch++) {
        matmul.m = divide_up((uint64_t)rows, matmul.batch);
        time_s += (1 - fabs((double)matmul.batch - touched)) *
                  (grouped_matmul_s(deployment, matmul) + cast_s(deployment->chip, linear, matmul));
    }
    return time_s;
}

static double routing_s(const struct deployment *deployment, double copy_bytes) {
    struct kernel copy = vector_kernel(deployment->chip, copy_bytes);
    return copy.latency_s * deployment->job.stack->routing_latency + copy.memory_s;
}

double serving_operator_s(const struct deployment *deployment, const struct layer_graph *graph,
                          const struct graph_op *op, uint64_t tokens) {
    const struct chip *chip = deployment->chip;
    double value_bytes = dtype_bytes(dtype_of_activations(deployment->job.dtype));
    double rows = graph_rows(graph, op->rows, tokens), time_s = 0;
    for (const struct kernel_call *call = op->kernels; call && tokens; call = call->next) {
        switch (call->kind) {
        case KERNEL_MATMUL:
            time_s += op->rows == ROWS_ROUTED
                          ? experts_s(deployment, graph, &call->linear, tokens)
                          : linear_s(chip, &call->linear,
                                     graph_matmul(graph, op->rows, &call->linear, tokens));
            break;
        case KERNEL_ROUTING:
            time_s += routing_s(deployment, rows * call->values[FORWARD] * value_bytes);
            break;
        case KERNEL_VECTOR:
            time_s += vector_kernel(chip, rows * call->values[FORWARD] * value_bytes).time_s;
            break;
        case KERNEL_LOOKUP:
            time_s += embedding_lookup(chip, graph_lookup(call, rows)).time_s;
            break;
        case KERNEL_ATTENTION:
            break;
        }
    }
    return time_s;
}

double serving_attention_s(const struct deployment *deployment, uint32_t index,
                           const struct serving_step *step) {
    double time_s = step->prompt_attention_s[index];
    if (time_s > 0)
        time_s += deployment->chip->kernel_latency_s;
    if (step->decodes <= 0)
        return time_s;
    struct attention attention = deployment->attentions[index]->decode;
    attention.sequences = step->decodes;
    attention.keys = step->decode_keys[deployment->attention_spans[index]] / step->decodes;
    /* Drafted tokens meet the same keys, as further heads would. */
    if (attention.cached_values && step->tokens > step->decodes)
        attention.heads *= 1 + deployment->job.draft_tokens;
    return time_s + attention_decode(deployment->chip, &attention).time_s;
}
