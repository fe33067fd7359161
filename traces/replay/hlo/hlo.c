/* hlo.c - an XLA HLO module: one program that every device runs. */
#include "traces/replay/hlo/multiplies.h"
#include "traces/replay/hlo/routines.h"
#include "traces/replay/reading/reader.h"

#include <stdlib.h>
#include <string.h>

struct writer {
    struct trace *trace;
    const struct routine *routines;
    uint32_t last_op;         /* what the program has waited for so far */
    uint32_t last_started_op; /* or NO_OP */
    uint32_t *last_of_group;  /* a group runs its transfers one at a time */
};

static uint32_t write_op(struct writer *writer, struct trace_op op) {
    struct sequence *sequence = &writer->trace->sequences[0];
    sequence_after(sequence, writer->last_op);
    if (is_transfer(op.action)) {
        sequence_after(sequence, writer->last_of_group[op.group]);
        writer->last_of_group[op.group] = (uint32_t)sequence->ops.count;
    }
    return trace_add(writer->trace, sequence, op);
}

static void write_routine(struct writer *writer, const struct routine *routine, uint64_t times) {
    uint32_t *op_of_stage = allocate(routine->stage_count, sizeof *op_of_stage);
    for (uint64_t run = 0; run < times * routine->stage_count; run++) {
        size_t index = run % routine->stage_count;
        const struct stage *stage = &routine->stages[index];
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

static bool write_program(struct trace *trace, const struct routine *routines, uint32_t entry,
                          struct error *err) {
    if (!trace_check_size(trace, routines[entry].stage_runs, err))
        return FAIL_WITHIN(err, "%s", trace->sequences[0].file);
    size_t groups = trace->groups.count;
    struct writer writer = {trace, routines, NO_OP, NO_OP, allocate(groups, sizeof(uint32_t))};
    for (uint32_t i = 0; i < groups; i++)
        writer.last_of_group[i] = NO_OP;
    write_routine(&writer, &routines[entry], 1);
    free(writer.last_of_group);
    return true;
}

/* NULL if there is none. */
static const struct instruction *find_custom_call(const struct module *module, const char *start) {
    for (uint32_t i = 0; i < module->names.count; i++) {
        const struct computation *body = &module->computations[i];
        for (uint32_t j = 0; j < body->count; j++) {
            const char *target = attribute_of(&body->instructions[j], "custom_call_target");
            if (target && starts_with(target + (*target == '"'), start))
                return &body->instructions[j];
        }
    }
    return NULL;
}

/* NULL if there is none. */
static const struct instruction *find_sharded_multiply(const struct module *module) {
    for (uint32_t i = 0; i < module->names.count; i++) {
        const struct computation *body = &module->computations[i];
        for (uint32_t j = 0; j < body->count; j++) {
            const char *sharding = attribute_of(&body->instructions[j], "sharding");
            if (sharding && strstr(sharding, "devices=") && is_multiply(&body->instructions[j]))
                return &body->instructions[j];
        }
    }
    return NULL;
}

/* Partitioning removes these calls, and the shardings that they spread to multiplies. Before it,
 * only a shard_map can have put in collectives. */
static const struct instruction *find_sharding(const struct trace *trace,
                                               const struct module *module) {
    if (module->is_scheduled && trace->groups.count)
        return NULL;
    const struct instruction *call = find_custom_call(module, "SPMDFullToShard");
    call = call ? call : find_custom_call(module, "xla.sdy.");
    if (call || trace->groups.count)
        return call;
    call = find_custom_call(module, "Sharding");
    return call || module->is_scheduled ? call : find_sharded_multiply(module);
}

static void judge_stage_of_compilation(struct trace *trace, const struct module *module) {
    const struct instruction *sharding = find_sharding(trace, module);
    if (sharding)
        trace->refusal = arena_format(
            &trace->arena,
            "%s:%u: the program is not yet partitioned: it still has Sharding calls or sharded "
            "multiplies, so its shapes are those of all devices together; pass the dump that ends "
            "in after_optimizations.txt",
            module->path, sharding->line);
    else if (!module->is_scheduled)
        warnings_add(&trace->notes,
                     "the program is not yet optimised: its fusions are estimated, and only the "
                     "collectives written as asynchronous overlap with compute; the dump that ends "
                     "in after_optimizations.txt gives a truer time");
}

bool hlo_read(struct trace *trace, const struct trace_files *files, struct error *err) {
    struct module module;
    struct replica_groups groups = {&module, trace};
    trace_make_sequences(trace, 1, files->paths[0]);
    trace->ranks_are_logical = true;
    bool ok = module_parse(&module, trace, files->paths[0], err) &&
              replica_groups_count_devices(&groups, err);
    if (ok) {
        struct routine *routines =
            arena_allocate(&module.arena, module.names.count, sizeof *routines);
        ok = routines_build(routines, &module.arena, &groups, err) &&
             write_program(trace, routines, module.entry, err);
    }
    if (ok)
        judge_stage_of_compilation(trace, &module);
    if (!trace->rank_count && !trace->groups.count)
        trace->rank_count = 1;
    replica_groups_free(&groups);
    module_free(&module);
    return ok;
}
