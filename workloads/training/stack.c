#include "workloads/training/stack.h"

#include "base/files/embedded.h"
#include "base/text.h"
#include "workloads/stack_file.h"

#define PRESET_FOLDER "workloads/training/stacks/"

/* A logit and its gradient, in 16 bits. */
#define PLAIN_LOGIT_BYTES 4

static const char *const best_stack_for[] = {
    [CHIP_IDEAL] = "ideal",
    [CHIP_SYSTOLIC] = "maxtext",
    [CHIP_GPU] = "nemo",
};

#define FIELD(member) offsetof(struct stack, member)

static const struct stack_key stack_keys[] = {
    {"sequence_parallel", FIELD(sequence_parallel), .is_switch = true},
    {"shards_optimizer", FIELD(shards_optimizer), .is_switch = true},
    {"overlaps_tensor", FIELD(overlaps_tensor), .is_switch = true},
    {"overlaps_gradients", FIELD(overlaps_gradients), .is_switch = true},
    {"overlaps_pipeline", FIELD(overlaps_pipeline), .is_switch = true},
    {"prunes_recomputation", FIELD(prunes_recomputation), .is_switch = true},
    {"relays_tokens", FIELD(relays_tokens), .is_switch = true, .optional = true},
    {"overlaps_experts", FIELD(overlaps_experts), .is_switch = true, .optional = true},
    {"overlaps_context", FIELD(overlaps_context), .is_switch = true, .optional = true},
    {"quantizes_dispatch", FIELD(quantizes_dispatch), .is_switch = true, .optional = true},
    {"shards_over_cp", FIELD(shards_over_cp), .is_switch = true, .optional = true},
    {"fp32_gradients", FIELD(fp32_gradients), .is_switch = true, .optional = true},
    {"fp32_reduction", FIELD(fp32_reduction), .is_switch = true, .optional = true},
    {"stores_quantized", FIELD(stores_quantized), .is_switch = true, .optional = true},
    {"runtime", FIELD(runtime_bytes), UNIT_BYTES, 0, 0x1p50, .optional = true},
    {"fragmentation", FIELD(fragmentation), UNIT_FRACTION, 0, 1, .optional = true},
    {"logit_bytes", FIELD(logit_bytes), UNIT_NUMBER, 0, 100, .optional = true},
    {"logit_tile", FIELD(logit_tile_bytes), UNIT_BYTES, 0, 0x1p50, .optional = true},
    {"selective_matmuls", FIELD(selective_matmuls), UNIT_FRACTION, 0, 1, .optional = true},
    {"cast_traffic", FIELD(cast_traffic), UNIT_NUMBER, 0, 100, .optional = true},
    {"image_traffic", FIELD(image_traffic), UNIT_NUMBER, 0, 1000, .optional = true},
    {"balances_stages", FIELD(balances_stages), .is_switch = true, .optional = true},
    {"attention_limit", FIELD(attention_limit_flops_per_s), UNIT_FLOPS_PER_S, 0, 1e30,
     .optional = true},
    {"routing_launch", FIELD(routing_launch_s), UNIT_SECONDS, 0, 1, .optional = true},
    {"graphs_from", FIELD(graph_node_chips), UNIT_NUMBER, 0, 0x1p30, .optional = true},
    {"reduces_before_sharding", FIELD(reduces_before_sharding), .is_switch = true,
     .optional = true},
    {"bias_traffic", FIELD(bias_traffic), UNIT_NUMBER, 0, 100, .optional = true},
    {"keeps_attention", FIELD(keeps_attention), .is_switch = true, .optional = true},
    {"image_attention_speed", FIELD(image_attention_speed), UNIT_FRACTION, 0.01, 2,
     .optional = true},
    {"bucket", FIELD(bucket_parameters), UNIT_NUMBER, 0, 1e12, .optional = true},
    {"drops_expert_results", FIELD(drops_expert_results), .is_switch = true, .optional = true},
    {"offload", FIELD(offload_bytes), UNIT_BYTES, 0, 0x1p50, .optional = true},
    {"matmul_speed", FIELD(matmul_speed), UNIT_FRACTION, 0.01, 1},
    {"attention_speed", FIELD(attention_speed), UNIT_FRACTION, 0.01, 2},
    {"expert_speed", FIELD(expert_speed), UNIT_FRACTION, 0.01, 1},
    {"vector_traffic", FIELD(vector_traffic), UNIT_NUMBER, 0, 100},
    {"routing_traffic", FIELD(routing_traffic), UNIT_NUMBER, 0, 100},
    {"launch", FIELD(launch_s), UNIT_SECONDS, 0, 1},
    {"interference", FIELD(interference), UNIT_FRACTION, 0, 1},
    {"noise", FIELD(noise), UNIT_FRACTION, 0, 1},
};

const char **stack_preset_names(struct arena *arena, size_t *count) {
    return preset_names(arena, PRESET_FOLDER, count);
}

bool stack_load(struct arena *arena, const char *name, const struct chip *chip, struct stack *stack,
                struct error *err) {
    static const struct stack_format format = {PRESET_FOLDER, stack_keys, COUNT_OF(stack_keys)};
    *stack =
        (struct stack){.name = arena_format(arena, "%s", name ? name : best_stack_for[chip->kind]),
                       .overlaps_context = true,
                       .logit_bytes = PLAIN_LOGIT_BYTES,
                       .cast_traffic = 1};
    return stack_file_load(arena, &format, &stack->name, stack, err);
}
