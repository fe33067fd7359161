#include "traces/hlo/routine.h"

#include "traces/reading/reader.h"

#include <stdlib.h>

void routine_open(struct routine *routine) {
    *routine = (struct routine){ROUTINE_OPEN, .pending_cost = NO_COST, .arithmetic = NO_COST};
}

void routine_add_compute(struct routine *routine, struct trace_costs *costs, uint32_t cost,
                         double times) {
    routine->pending_cost = cost_of_sequence(costs, routine->pending_cost, cost, times);
}

static void end_compute(struct routine *routine) {
    struct trace_op op = {ACTION_COMPUTE, FIRST_DEVICE_STREAM, .cost = routine->pending_cost};
    if (op.cost != NO_COST)
        LIST_ADD(routine->stages, ((struct routine_stage){STAGE_RUN, .op = op}));
    routine->pending_cost = NO_COST;
}

uint32_t routine_add_stage(struct routine *routine, struct routine_stage stage) {
    end_compute(routine);
    LIST_ADD(routine->stages, stage);
    return (uint32_t)routine->stages.count - 1;
}

void routine_close(struct routine *routine, const struct routine *all) {
    end_compute(routine);
    for (size_t i = 0; i < routine->stages.count; i++) {
        const struct routine_stage *stage = &routine->stages.at[i];
        routine->stage_runs +=
            stage->kind == STAGE_CALL ? stage->times * all[stage->subject].stage_runs : 1;
    }
    routine->state = ROUTINE_DONE;
}

const struct trace_op *routine_first_transfer(const struct routine *routine) {
    for (size_t i = 0; i < routine->stages.count; i++)
        if (is_transfer(routine->stages.at[i].op.action))
            return &routine->stages.at[i].op;
    return NULL;
}

bool routine_only_computes(const struct routine *routine) {
    const struct routine_stage *first = routine->stages.at;
    return !routine->stages.count || (routine->stages.count == 1 && first->kind == STAGE_RUN &&
                                      first->op.action == ACTION_COMPUTE);
}

uint32_t routine_whole_cost(const struct routine *routine) {
    return routine->stages.count ? routine->stages.at[0].op.cost : NO_COST;
}

struct routine_writer {
    struct trace *trace;
    const struct routine *routines;
    uint32_t last_op;         /* what the program has waited for so far */
    uint32_t last_started_op; /* or NO_OP */
    uint32_t *last_of_group;  /* a group runs its transfers one at a time */
};

static uint32_t write_op(struct routine_writer *writer, struct trace_op op) {
    struct sequence *sequence = &writer->trace->sequences[0];
    sequence_after(sequence, writer->last_op);
    if (is_transfer(op.action)) {
        sequence_after(sequence, writer->last_of_group[op.group]);
        writer->last_of_group[op.group] = (uint32_t)sequence->ops.count;
    }
    return trace_add(writer->trace, sequence, op);
}

static void write_routine(struct routine_writer *writer, const struct routine *routine,
                          uint64_t times) {
    uint32_t *op_of_stage = allocate(routine->stages.count, sizeof *op_of_stage);
    for (uint64_t run = 0; run < times * routine->stages.count; run++) {
        size_t index = run % routine->stages.count;
        const struct routine_stage *stage = &routine->stages.at[index];
        switch (stage->kind) {
        case STAGE_RUN:
            writer->last_op = write_op(writer, stage->op);
            break;
        case STAGE_START:
            op_of_stage[index] = writer->last_started_op = write_op(writer, stage->op);
            break;
        case STAGE_AWAIT:
            sequence_after(&writer->trace->sequences[0], stage->subject == NO_STAGE
                                                             ? writer->last_started_op
                                                             : op_of_stage[stage->subject]);
            writer->last_op = write_op(writer, (struct trace_op){ACTION_WAIT});
            break;
        case STAGE_CALL:
            write_routine(writer, &writer->routines[stage->subject], (uint64_t)stage->times);
        }
    }
    free(op_of_stage);
}

bool routines_write_out(const struct routine *all, uint32_t entry, struct trace *trace,
                        struct error *err) {
    if (!trace_check_size(trace, all[entry].stage_runs, err))
        return FAIL_WITHIN(err, "%s", trace->sequences[0].file);
    size_t groups = trace->groups.count;
    struct routine_writer writer = {.trace = trace,
                                    .routines = all,
                                    .last_op = NO_OP,
                                    .last_started_op = NO_OP,
                                    .last_of_group = allocate(groups, sizeof(uint32_t))};
    for (uint32_t i = 0; i < groups; i++)
        writer.last_of_group[i] = NO_OP;
    write_routine(&writer, &all[entry], 1);
    free(writer.last_of_group);
    return true;
}
