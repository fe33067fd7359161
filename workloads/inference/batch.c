#include "workloads/inference/batch.h"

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

void serving_step_accumulate(struct serving_step *sum, const struct serving_step *part,
                             double count) {
    sum->tokens += count * part->tokens;
    sum->all_tokens += count * part->all_tokens;
    sum->sampled += count * part->sampled;
    sum->decodes += count * part->decodes;
    for (enum attention_span span = 0; span < SPANS; span++)
        sum->decode_keys[span] += count * part->decode_keys[span];
    for (uint32_t i = 0; i < MAX_ATTENTION_SHAPES; i++)
        sum->prompt_attention_s[i] += count * part->prompt_attention_s[i];
}

/* Unlike fmax(), this needs no call. */
static double larger(double a, double b) {
    return a > b ? a : b;
}

void serving_step_join(struct serving_step *step, const struct serving_step *group) {
    step->all_tokens += group->all_tokens;
    step->tokens = larger(step->tokens, group->tokens);
    step->sampled = larger(step->sampled, group->sampled);
    step->decodes = larger(step->decodes, group->decodes);
    for (enum attention_span span = 0; span < SPANS; span++)
        step->decode_keys[span] = larger(step->decode_keys[span], group->decode_keys[span]);
    for (uint32_t i = 0; i < MAX_ATTENTION_SHAPES; i++)
        step->prompt_attention_s[i] =
            larger(step->prompt_attention_s[i], group->prompt_attention_s[i]);
}

double serving_operator_s(const struct deployment *deployment, const struct layer_graph *graph,
                          const struct graph_op *op, uint64_t tokens) {
    const struct chip *chip = deployment->chip;
    double value_bytes = dtype_bytes(dtype_of_activations(deployment->job.dtype));
    double rows = graph_rows(graph, op->rows, tokens), time_s = 0;
    for (const struct kernel_call *call = op->kernels; call; call = call->next) {
        switch (call->kind) {
        case KERNEL_MATMUL: {
            struct matmul matmul = graph_matmul(graph, op->rows, &call->linear, tokens);
            time_s += matmul_kernel(chip, matmul).time_s;
            time_s += call->linear.casts_input ? narrowing_kernel(chip, matmul).time_s : 0;
            break;
        }
        case KERNEL_VECTOR:
        case KERNEL_ROUTING:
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
    attention.keys = step->decode_keys[attention.window ? SPAN_WINDOW : SPAN_FULL] / step->decodes;
    return time_s + attention_decode(deployment->chip, &attention).time_s;
}

bool serving_sends(const struct deployment *deployment, const struct operator_transfer *transfer) {
    if (transfer->values[FORWARD] == 0 || transfer->group == GROUP_CONTEXT)
        return false;
    return transfer->group == GROUP_EXPERT || deployment->job.layout.tp > 1;
}

struct operator_transfer serving_handover(const struct deployment *deployment) {
    return (struct operator_transfer){
        GROUP_PIPELINE, {COLLECTIVE_SEND_RECV}, {deployment->job.model->transformer.hidden}};
}
