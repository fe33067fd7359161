#include "traces/hlo/instructions.h"

#include <math.h>

static const char COMPILER_NOTES[] =
    "AllocateBuffer AssumeGatherIndicesInBound AsyncCollectiveDone AsyncCollectiveStart "
    "ConcatBitcast GatherScatterIndicesBitpacked LayoutConstraint MoveToDevice MoveToHost Sharding "
    "SPMDFullToShardShape SPMDShardToFullShape PinToDevice PinToDeviceSram "
    "annotate_device_placement";

/* ACTION_WAIT for an instruction that starts no transfer. */
static enum action transfer_action(const struct instruction *instruction) {
    static const struct {
        const char *opcodes;
        enum action action;
    } transfers[] = {
        {"all-reduce all-reduce-start", ACTION_ALL_REDUCE},
        {"all-gather all-gather-start", ACTION_ALL_GATHER},
        {"reduce-scatter reduce-scatter-start", ACTION_REDUCE_SCATTER},
        {"all-to-all all-to-all-start ragged-all-to-all ragged-all-to-all-start",
         ACTION_ALL_TO_ALL},
        {"collective-broadcast collective-broadcast-start", ACTION_BROADCAST},
        {"collective-permute collective-permute-start", ACTION_PERMUTE},
    };
    for (size_t i = 0; i < COUNT_OF(transfers); i++)
        if (has_opcode_among(instruction, transfers[i].opcodes))
            return transfers[i].action;
    return has_opcode(instruction, "send") && pairs_of_send(instruction) ? ACTION_PERMUTE
                                                                         : ACTION_WAIT;
}

bool starts_transfer(const struct instruction *instruction) {
    return transfer_action(instruction) != ACTION_WAIT;
}

bool transfer_op(struct replica_groups *groups, const struct computation *computation,
                 const struct instruction *instruction, struct trace_op *op, struct error *err) {
    /* The further operands of these are offsets and sizes, or the buffer to fill. */
    bool is_ragged = starts_with(instruction->opcode, "ragged");
    bool sends_first_only = is_ragged || attribute_of(instruction, "slice_sizes");
    uint32_t sent = min_u32(instruction->operand_count, sends_first_only ? 1 : UINT32_MAX);
    double bytes = 0;
    for (uint32_t i = 0; i < sent; i++)
        bytes += operand_of(computation, instruction, i)->shape.bytes;
    if (is_ragged)
        warnings_add(&groups->trace->notes, "a ragged all-to-all sends its whole buffer, evenly");
    *op = (struct trace_op){.action = (uint8_t)transfer_action(instruction),
                            .bytes = (uint64_t)fmin(bytes, MAX_SHAPE_BYTES),
                            .place = instruction->line};
    return replica_groups_find(groups, instruction, &op->group, err);
}

bool is_compiler_note(const struct instruction *instruction) {
    return has_word(COMPILER_NOTES, target_of(instruction));
}

const char *unpriced_kind(const struct instruction *instruction) {
    if (has_opcode_among(instruction, "dot ragged-dot scaled-dot convolution"))
        return "matmul in f64, complex numbers, wide integers or an unknown algorithm";
    if (!has_opcode_among(instruction, "custom-call custom-call-start dot-start convolution-start "
                                       "send recv infeed outfeed fft cholesky triangular-solve"))
        return NULL;
    const char *target = attribute_of(instruction, "custom_call_target");
    return target && *target ? target : instruction->opcode;
}
