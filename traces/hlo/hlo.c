/* hlo.c - an XLA HLO module: one program that every device runs. */
#include "traces/hlo/routine.h"
#include "traces/reading/reader.h"

#include <string.h>

typedef bool instruction_test(const struct instruction *instruction);

static bool starts_shard_map(const struct instruction *instruction) {
    return starts_with(target_of(instruction), "SPMDFullToShard");
}

static bool is_shardy_call(const struct instruction *instruction) {
    return starts_with(target_of(instruction), "xla.sdy.");
}

static bool is_sharding_call(const struct instruction *instruction) {
    return starts_with(target_of(instruction), "Sharding");
}

static bool is_sharded_matmul(const struct instruction *instruction) {
    const char *sharding = attribute_of(instruction, "sharding");
    return sharding && strstr(sharding, "devices="); /* kept only for dots and convolutions */
}

/* NULL if there is none. */
static const struct instruction *find_first(const struct hlo_module *module,
                                            instruction_test *test) {
    for (size_t i = 0; i < module->computations.count; i++) {
        const struct computation *body = &module->computations.at[i];
        for (uint32_t j = 0; j < body->count; j++)
            if (test(&body->instructions[j]))
                return &body->instructions[j];
    }
    return NULL;
}

/* Partitioning removes these calls, and the shardings that they spread to matmuls. Before it,
 * only a shard_map can have put in collectives. */
static const struct instruction *find_sharding(const struct trace *trace,
                                               const struct hlo_module *module) {
    if (module->is_scheduled && trace->groups.count)
        return NULL;
    const struct instruction *call = find_first(module, starts_shard_map);
    call = call ? call : find_first(module, is_shardy_call);
    if (call || trace->groups.count)
        return call;
    call = find_first(module, is_sharding_call);
    return call || module->is_scheduled ? call : find_first(module, is_sharded_matmul);
}

static void judge_stage_of_compilation(struct trace *trace, const struct hlo_module *module) {
    const struct instruction *sharding = find_sharding(trace, module);
    if (sharding)
        trace->refusal = arena_format(
            &trace->arena,
            "%s:%u: the program is not yet partitioned: it still has Sharding calls or sharded "
            "matmuls, so its shapes are those of all devices together; pass the dump that ends "
            "in after_optimizations.txt",
            module->path, sharding->line);
    else if (!module->is_scheduled)
        warnings_add(&trace->notes,
                     "the program is not yet optimised: its fusions are estimated, and only the "
                     "collectives written as asynchronous overlap with compute; the dump that ends "
                     "in after_optimizations.txt gives a truer time");
}

bool hlo_read(struct trace *trace, const struct trace_files *files, struct error *err) {
    struct hlo_module module;
    struct replica_groups groups = {&module, trace};
    trace_make_sequences(trace, 1, files->paths[0]);
    trace->ranks_are_logical = true;
    bool ok = module_parse(&module, trace, files->paths[0], err) &&
              replica_groups_count_devices(&groups, err) && module_compile(&module, &groups, err);
    if (ok)
        judge_stage_of_compilation(trace, &module);
    if (!trace->rank_count && !trace->groups.count)
        trace->rank_count = 1;
    replica_groups_free(&groups);
    module_free(&module);
    return ok;
}
