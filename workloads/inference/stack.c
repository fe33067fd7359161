#include "workloads/inference/stack.h"

#include "base/files/embedded.h"
#include "base/text.h"
#include "workloads/stack_file.h"

#include <math.h>

#define SWITCH(member) offsetof(struct serving_stack, member), .is_switch = true, .optional = true
#define FIGURE(member, ...) offsetof(struct serving_stack, member), __VA_ARGS__, .optional = true
#define TIME(member) FIGURE(member, UNIT_SECONDS, 0, 1e3)
#define SPEED(member) FIGURE(member, UNIT_FRACTION, 0.01, 2)

static const struct stack_key keys[] = {
    {"prefills_first", SWITCH(prefills_first)},
    {"max_batch", FIGURE(max_batch, UNIT_COUNT, 1, 1 << 20)},
    {"step_tokens", FIGURE(step_tokens, UNIT_COUNT, 1, 1 << 30)},
    {"reserved_output", FIGURE(reserved_output, UNIT_FRACTION, 0, 1)},
    {"host_step", TIME(host.step_s)},
    {"host_request", TIME(host.request_s)},
    {"host_hidden", FIGURE(host.hidden, UNIT_FRACTION, 0, 1)},
    {"launch", TIME(host.launch_s)},
    {"expert_launch", TIME(host.expert_launch_s)},
    {"graph_tokens", FIGURE(host.graph_tokens, UNIT_COUNT, 0, 1 << 30)},
    {"front_end", TIME(host.front_end_s)},
    {"front_end_token", TIME(host.front_end_token_s)},
    {"handoff", TIME(host.handoff_s)},
    {"all_reduce_latency", FIGURE(all_reduce_latency_s, UNIT_SECONDS, 0, 1)},
    {"all_reduce_limit", FIGURE(all_reduce_limit_bytes, UNIT_BYTES, 0, 0x1p44)},
    {"all_reduce_bandwidth", FIGURE(all_reduce_Bps, UNIT_BYTES_PER_S, 0, 1e18)},
    {"dispatch_latency", FIGURE(dispatch_latency_s, UNIT_SECONDS, 0, 1)},
    {"overlaps_experts", SWITCH(overlaps_experts)},
    {"matmul_speed", SPEED(matmul_speed)},
    {"tpu_decode_speed", SPEED(tpu_decode_speed)},
    {"expert_speed", FIGURE(expert_speed, UNIT_FRACTION, 0.01, 1)},
    {"routing_latency", FIGURE(routing_latency, UNIT_NUMBER, 0, 100)},
    {"kernel_latency", FIGURE(kernel_latency, UNIT_NUMBER, 0, 100)},
    {"routing_variety", FIGURE(routing_variety, UNIT_FRACTION, 0, 1)},
    {"pays_for_drafts", SWITCH(pays_for_drafts)},
};

static const struct stack_format format = {"workloads/inference/stacks/", keys, COUNT_OF(keys)};

static const struct serving_stack ideal = {
    .max_batch = 8192,
    .step_tokens = 8192,
    .matmul_speed = 1,
    .tpu_decode_speed = 1,
    .kernel_latency = 1,
    .expert_speed = 1,
    .routing_latency = 1,
    .routing_variety = 1,
};

const char **serving_stack_names(struct arena *arena, size_t *count) {
    return preset_names(arena, format.folder, count);
}

static const char *best_stack_for(const struct system *system) {
    if (system->chip.kind == CHIP_IDEAL)
        return "ideal";
    return same_text(system->link_kind, "nvlink") ? "trtllm" : "vllm";
}

bool serving_stack_load(struct arena *arena, const char *name, const struct system *system,
                        struct serving_stack *stack, struct error *err) {
    *stack = ideal;
    stack->name = arena_format(arena, "%s", name ? name : best_stack_for(system));
    return stack_file_load(arena, &format, &stack->name, stack, err);
}

struct chip serving_stack_chip(const struct serving_stack *stack, const struct chip *chip) {
    struct chip driven = *chip;
    driven.compute_efficiency = fmin(1, chip->compute_efficiency * stack->matmul_speed);
    driven.attention_efficiency = fmin(1, chip->attention_efficiency * stack->matmul_speed);
    if (chip->kind == CHIP_SYSTOLIC)
        driven.decode_efficiency = fmin(1, chip->decode_efficiency * stack->tpu_decode_speed);
    driven.kernel_latency_s *= stack->kernel_latency;
    return driven;
}
