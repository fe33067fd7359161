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
#define SWITCH(member) #member, FIELD(member), .is_switch = true
#define OPTIONAL .optional = true

static const struct stack_key stack_keys[] = {
    {SWITCH(sequence_parallel)},
    {SWITCH(shards_optimizer)},
    {SWITCH(overlaps_tensor)},
    {SWITCH(overlaps_gradients)},
    {SWITCH(overlaps_pipeline)},
    {SWITCH(prunes_recomputation)},
    {"matmul_speed", FIELD(matmul_speed), UNIT_FRACTION, 0.01, 1},
    {"attention_speed", FIELD(attention_speed), UNIT_FRACTION, 0.01, 2},
    {"expert_speed", FIELD(expert_speed), UNIT_FRACTION, 0.01, 1},
    {"vector_traffic", FIELD(vector_traffic), UNIT_NUMBER, 0, 100},
    {"routing_traffic", FIELD(routing_traffic), UNIT_NUMBER, 0, 100},
    {"launch", FIELD(launch_s), UNIT_SECONDS, 0, 1},
    {"interference", FIELD(interference), UNIT_FRACTION, 0, 1},
    {"noise", FIELD(noise), UNIT_FRACTION, 0, 1},

    {SWITCH(shards_over_cp), OPTIONAL},
    {SWITCH(balances_stages), OPTIONAL},
    {SWITCH(overlaps_experts), OPTIONAL},
    {SWITCH(overlaps_context), OPTIONAL},
    {SWITCH(relays_tokens), OPTIONAL},
    {SWITCH(quantizes_dispatch), OPTIONAL},
    {SWITCH(fp32_reduction), OPTIONAL},
    {SWITCH(reduces_before_sharding), OPTIONAL},
    {SWITCH(keeps_attention), OPTIONAL},
    {SWITCH(fp32_gradients), OPTIONAL},
    {SWITCH(stores_quantized), OPTIONAL},
    {SWITCH(drops_expert_results), OPTIONAL},
    {"runtime", FIELD(runtime_bytes), UNIT_BYTES, 0, 0x1p50, OPTIONAL},
    {"fragmentation", FIELD(fragmentation), UNIT_FRACTION, 0, 1, OPTIONAL},
    {"logit_bytes", FIELD(logit_bytes), UNIT_NUMBER, 0, 100, OPTIONAL},
    {"logit_tile", FIELD(logit_tile_bytes), UNIT_BYTES, 0, 0x1p50, OPTIONAL},
    {"selective_matmuls", FIELD(selective_matmuls), UNIT_FRACTION, 0, 1, OPTIONAL},
    {"cast_traffic", FIELD(cast_traffic), UNIT_NUMBER, 0, 100, OPTIONAL},
    {"image_traffic", FIELD(image_traffic), UNIT_NUMBER, 0, 1000, OPTIONAL},
    {"attention_limit", FIELD(attention_limit_flops_per_s), UNIT_FLOPS_PER_S, 0, 1e30, OPTIONAL},
    {"routing_launch", FIELD(routing_launch_s), UNIT_SECONDS, 0, 1, OPTIONAL},
    {"host_noise", FIELD(host_noise_s), UNIT_SECONDS, 0, 1, OPTIONAL},
    {"graphs_from", FIELD(graph_node_chips), UNIT_NUMBER, 0, 0x1p30, OPTIONAL},
    {"bias_traffic", FIELD(bias_traffic), UNIT_NUMBER, 0, 100, OPTIONAL},
    {"image_attention_speed", FIELD(image_attention_speed), UNIT_FRACTION, 0.01, 2, OPTIONAL},
    {"bucket", FIELD(bucket_parameters), UNIT_NUMBER, 0, 1e12, OPTIONAL},
    {"offload", FIELD(offload_bytes), UNIT_BYTES, 0, 0x1p50, OPTIONAL},
    {SWITCH(has_zero_bubble), OPTIONAL},
    {SWITCH(has_dualpipe), OPTIONAL},
    {SWITCH(has_etp), OPTIONAL},
    {SWITCH(reorders_axes), OPTIONAL},
    {SWITCH(recomputes_some_layers), OPTIONAL},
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
