#include "traces/hlo/memory_traffic.h"

#include <math.h>
#include <stdlib.h>

bool moves_nothing(const struct instruction *instruction) {
    return has_opcode_among(instruction, "parameter constant tuple get-tuple-element bitcast "
                                         "after-all partition-id replica-id opt-barrier "
                                         "add-dependency domain");
}

/* The same values under another shape. */
static bool is_view(const struct instruction *instruction) {
    return instruction->operand_count == 1 &&
           has_opcode_among(instruction, "bitcast reshape transpose copy");
}

bool updates_in_place(const struct instruction *instruction) {
    return has_opcode_among(instruction, "dynamic-update-slice dynamic-update-slice-start") &&
           instruction->operand_count > 1;
}

static double bytes_read(const struct computation *computation, const struct instruction *user,
                         const struct fusion_footprint *callee, uint32_t index) {
    double whole = operand_of(computation, user, index)->shape.bytes;
    if (callee)
        return index < callee->parameter_count ? fmin(whole, callee->parameter_bytes[index])
                                               : whole;
    if (index == 0 && updates_in_place(user))
        return 0;
    bool picks =
        index == 0 &&
        has_opcode_among(user, "slice dynamic-slice gather slice-start dynamic-slice-start");
    return picks ? fmin(whole, user->shape.bytes) : whole;
}

static double bytes_written(const struct computation *computation,
                            const struct instruction *instruction,
                            const struct fusion_footprint *callee) {
    if (callee)
        return callee->result_bytes;
    if (updates_in_place(instruction))
        return operand_of(computation, instruction, 1)->shape.bytes;
    return instruction->shape.bytes;
}

static double share_in_hbm(const struct hlo_shape *shape) {
    return shape->bytes > 0 ? shape->hbm_bytes / shape->bytes : 0;
}

static double hbm_bytes_read(const struct computation *computation, const struct instruction *user,
                             const struct fusion_footprint *callee, uint32_t index) {
    return bytes_read(computation, user, callee, index) *
           share_in_hbm(&operand_of(computation, user, index)->shape);
}

static double share_on_host(const struct hlo_shape *shape) {
    return shape->bytes > 0 ? shape->host_bytes / shape->bytes : 0;
}

/* JAX also marks results that never left the device; those come straight from arithmetic. */
static bool may_lie_on_host(const struct computation *computation,
                            const struct instruction *value) {
    while (is_view(value))
        value = operand_of(computation, value, 0);
    return has_opcode_among(value, "parameter get-tuple-element dynamic-slice slice opt-barrier") ||
           has_word("annotate_device_placement MoveToHost", target_of(value));
}

struct host_traffic host_traffic_of(const struct computation *computation,
                                    const struct instruction *instruction,
                                    const struct fusion_footprint *callee) {
    struct host_traffic traffic = {0};
    if (moves_nothing(instruction))
        return traffic;
    const struct instruction *first =
        instruction->operand_count ? operand_of(computation, instruction, 0) : instruction;
    const char *target = target_of(instruction), *place = "";
    if (same_text(target, "annotate_device_placement"))
        place = value_of(attribute_of(instruction, "frontend_attributes"), "_xla_buffer_placement");
    place = place ? place : "";
    bool is_message = same_text(attribute_of(instruction, "is_host_transfer"), "true");

    if (same_text(target, "MoveToHost") || starts_with(place, "pinned_host") ||
        starts_with(place, "unpinned_host") ||
        has_opcode_among(instruction, is_message ? "send" : "outfeed"))
        return (struct host_traffic){.out_bytes = first->shape.bytes - first->shape.host_bytes};
    if (same_text(target, "MoveToDevice") ||
        (starts_with(place, "device") && may_lie_on_host(computation, first)) ||
        has_opcode_among(instruction, is_message ? "recv" : "infeed"))
        return (struct host_traffic){.in_bytes = instruction->shape.bytes};

    traffic.out_bytes =
        bytes_written(computation, instruction, callee) * share_on_host(&instruction->shape);
    for (uint32_t i = 0; i < instruction->operand_count; i++) {
        double share = share_on_host(&operand_of(computation, instruction, i)->shape);
        traffic.in_bytes += share > 0 ? share * bytes_read(computation, instruction, callee, i) : 0;
    }
    return traffic;
}

static double result_bytes(const struct computation *computation,
                           const struct fusion_footprint *const *callees) {
    double *written = allocate(computation->count, sizeof *written);
    for (uint32_t i = 0; i <= computation->root; i++) {
        const struct instruction *instruction = &computation->instructions[i];
        if (!has_opcode_among(instruction, "tuple bitcast"))
            written[i] = bytes_written(computation, instruction, callees[i]);
        else
            for (uint32_t j = 0; j < instruction->operand_count; j++)
                written[i] += written[instruction->operands[j]];
        written[i] = fmin(written[i], instruction->shape.bytes);
    }
    double bytes = written[computation->root];
    free(written);
    return bytes;
}

struct fusion_footprint touched_by(struct arena *arena, const struct computation *computation,
                                   const struct fusion_footprint *const *callees) {
    struct fusion_footprint footprint = {.result_bytes = result_bytes(computation, callees)};
    for (uint32_t i = 0; i < computation->count; i++)
        footprint.parameter_count += has_opcode(&computation->instructions[i], "parameter");
    footprint.parameter_bytes = arena_allocate(arena, footprint.parameter_count, sizeof(double));

    double *read = allocate(computation->count, sizeof *read);
    read[computation->root] = computation->instructions[computation->root].shape.bytes;
    for (uint32_t i = computation->count; i-- > 0;) {
        const struct instruction *user = &computation->instructions[i];
        for (uint32_t j = 0; j < user->operand_count; j++)
            read[user->operands[j]] +=
                is_view(user) ? read[i] : bytes_read(computation, user, callees[i], j);
        if (has_opcode(user, "parameter") && (uint64_t)user->number < footprint.parameter_count)
            footprint.parameter_bytes[user->number] = fmin(read[i], user->shape.bytes);
    }
    free(read);
    return footprint;
}

void traffic_as_written(const struct computation *computation,
                        const struct fusion_footprint *const *callees, double *bytes) {
    for (uint32_t i = 0; i < computation->count; i++) {
        const struct instruction *instruction = &computation->instructions[i];
        bytes[i] = 0;
        if (moves_nothing(instruction))
            continue;
        bytes[i] =
            bytes_written(computation, instruction, callees[i]) * share_in_hbm(&instruction->shape);
        for (uint32_t j = 0; j < instruction->operand_count; j++)
            bytes[i] += hbm_bytes_read(computation, instruction, callees[i], j);
    }
}

static bool fuses_with_producers(const struct instruction *instruction) {
    const char *opcode = instruction->opcode;
    return !moves_nothing(instruction) && !starts_with(opcode, "all-") &&
           !starts_with(opcode, "collective-") && !starts_with(opcode, "reduce-scatter") &&
           !has_opcode_among(instruction, "dot convolution custom-call fusion call while "
                                          "conditional sort scatter");
}

static bool fuses_with_users(const struct instruction *instruction) {
    return fuses_with_producers(instruction) &&
           !has_opcode_among(instruction, "reduce reduce-window dynamic-update-slice");
}

/* By instruction: whether its value lies in memory. The caller frees it. */
static bool *find_stored(const struct computation *computation) {
    bool *stored = allocate(computation->count, sizeof *stored);
    stored[computation->root] = true;
    for (uint32_t i = computation->count; i-- > 0;) {
        const struct instruction *instruction = &computation->instructions[i];
        bool needs_memory = is_view(instruction) ? stored[i] : !fuses_with_producers(instruction);
        for (uint32_t j = 0; needs_memory && j < instruction->operand_count; j++)
            stored[instruction->operands[j]] = true;
    }
    for (uint32_t i = 0; i < computation->count; i++) {
        const struct instruction *instruction = &computation->instructions[i];
        stored[i] = is_view(instruction) ? stored[instruction->operands[0]]
                                         : stored[i] || !fuses_with_users(instruction);
    }
    return stored;
}

/* Reads are held over until a value is stored, which is where a fused kernel ends. */
void traffic_once_fused(const struct computation *computation,
                        const struct fusion_footprint *const *callees, double *bytes) {
    traffic_as_written(computation, callees, bytes);
    bool *stored = find_stored(computation);
    double held_bytes = 0;
    for (uint32_t i = 0; i < computation->count; i++) {
        const struct instruction *instruction = &computation->instructions[i];
        if (!fuses_with_producers(instruction))
            continue;
        bytes[i] = 0;
        if (is_view(instruction))
            continue;
        for (uint32_t j = 0; j < instruction->operand_count; j++)
            if (stored[instruction->operands[j]])
                held_bytes += hbm_bytes_read(computation, instruction, NULL, j);
        if (stored[i]) {
            bytes[i] = held_bytes + bytes_written(computation, instruction, NULL);
            held_bytes = 0;
        }
    }
    free(stored);
}
