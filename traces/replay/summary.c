/* summary.c - what the first rank of a trace does, without simulating it. */
#include "traces/replay/replay.h"

#include "sim/time.h"

/* 1 where only a machine can tell. */
static uint32_t first_team_size(const struct trace_group *group, uint32_t rank_count) {
    uint32_t size = 1;
    if (group->kind == GROUP_TEAMS)
        group_team(group, 0, &size);
    else if (group->kind == GROUP_COORDINATES)
        size = coordinates_size(&group->coordinates);
    else if (group->kind == GROUP_EVERYONE)
        size = max_u32(rank_count, 1);
    return size;
}

static void add_transfer(struct trace_summary *summary, const struct trace *trace,
                         const struct trace_op *op, uint32_t rank_count) {
    uint64_t bytes = op->bytes;
    if (op->action == ACTION_ALL_GATHER && trace->sizes_are_whole)
        bytes = divide_up(bytes, first_team_size(&trace->groups.at[op->group], rank_count));
    struct transfer_total *total =
        &summary->transfers[is_collective(op->action) ? op->action : ACTION_SEND];
    total->count++;
    total->bytes += (double)bytes;
}

struct trace_summary trace_summarise(const struct trace *trace, uint32_t chips) {
    struct trace_summary summary = {0};
    const struct sequence *sequence = &trace->sequences[0];
    for (size_t i = 0; i < sequence->ops.count; i++) {
        const struct trace_op *op = &sequence->ops.at[i];
        if (op->action == ACTION_UNSIZED || op->bytes == UNKNOWN_BYTES) {
            summary.unsized_count++;
            summary.unsized_s += s_from_ps(op->duration_ps);
        } else if (op->action == ACTION_RECORDED) {
            summary.timed_compute_s += s_from_ps(op->duration_ps);
        } else if (op->action == ACTION_COMPUTE) {
            summary.flops += cost_flops(&trace->costs, op->cost);
        } else if (op->action == ACTION_SEND || has_group(op->action)) {
            add_transfer(&summary, trace, op, trace->rank_count ? trace->rank_count : chips);
        }
    }
    return summary;
}
