/* compile.c - follow the calls of an HLO module from its entry, and make each computation a
 * routine.
 *
 * Instructions run in the order of the text. */
#include "traces/hlo/routine.h"

#include "traces/hlo/arithmetic.h"
#include "traces/hlo/module.h"
#include "traces/hlo/replica_groups.h"
#include "traces/reading/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* PCIe carries one copy at a time in each direction. */
enum {
    COPY_STREAM = FIRST_DEVICE_STREAM + 1,
    TO_HOST_STREAM,
    FROM_HOST_STREAM,
};

#define MAX_RUNS 0x1p53

/* What one run of the computation `caller` does: a call, or a piece of work that has no price. */
struct call_edge {
    uint32_t caller, callee;
    double times;
    bool is_fusion;       /* which counts as one instruction, whatever it holds */
    const char *unpriced; /* or NULL for a call */
};

struct compiler {
    const struct hlo_module *module;
    struct trace *trace;
    struct replica_groups *groups;
    struct routine *routines;
    struct arena *arena;
    LIST_OF(struct call_edge) call_graph; /* the edges from a computation before those to it */
    uint32_t depth;                       /* of the calls being followed */
    bool error_is_placed;
};

/* A routine in the making. */
struct routine_builder {
    uint32_t number;
    const struct computation *body;
    struct routine *routine;
    uint32_t fused_start; /* the stage of a TPU's asynchronous fusion that is under way */

    /* By instruction. */
    uint32_t *started; /* its STAGE_START, or NO_STAGE */
    const struct fusion_footprint **callees;
    double *traffic_bytes;
};

static bool build(struct compiler *compiler, uint32_t number, struct error *err);

static void note_edge(struct compiler *compiler, const struct routine_builder *builder,
                      struct call_edge edge) {
    edge.caller = builder->number;
    LIST_ADD(compiler->call_graph, edge);
}

static void add_cost(struct compiler *compiler, struct routine_builder *builder, uint32_t cost,
                     double times) {
    routine_add_compute(builder->routine, &compiler->trace->costs, cost, times);
}

static void add_arithmetic(struct compiler *compiler, struct routine_builder *builder,
                           uint32_t cost, double times) {
    builder->routine->arithmetic =
        cost_of_sequence(&compiler->trace->costs, builder->routine->arithmetic, cost, times);
}

static void call(struct compiler *compiler, struct routine_builder *builder, uint32_t callee,
                 double times) {
    const struct routine *routine = &compiler->routines[callee];
    note_edge(compiler, builder, (struct call_edge){.callee = callee, .times = times});
    add_arithmetic(compiler, builder, routine->arithmetic, times);
    if (routine_only_computes(routine))
        add_cost(compiler, builder, routine_whole_cost(routine), times);
    else if (times > 0)
        routine_add_stage(builder->routine, (struct routine_stage){STAGE_CALL, callee, times});
}

static bool build_below(struct compiler *compiler, struct routine_builder *builder, uint32_t callee,
                        struct error *err) {
    if (!build(compiler, callee, err))
        return false;
    builder->routine->depth =
        max_u32(builder->routine->depth, compiler->routines[callee].depth + 1);
    return true;
}

static bool build_callee(struct compiler *compiler, struct routine_builder *builder,
                         const struct instruction *instruction, const char *key, uint32_t *callee,
                         struct error *err) {
    return module_callee(compiler->module, instruction, key, callee, err) &&
           build_below(compiler, builder, *callee, err);
}

static bool add_loop(struct compiler *compiler, struct routine_builder *builder,
                     const struct instruction *instruction, struct error *err) {
    const struct hlo_module *module = compiler->module;
    uint32_t body, condition;
    if (!build_callee(compiler, builder, instruction, "body", &body, err) ||
        !build_callee(compiler, builder, instruction, "condition", &condition, err))
        return false;
    struct while_loop loop = {instruction, builder->body, &module->computations.at[condition],
                              &module->computations.at[body]};
    double trips;
    if (!loop_trip_count(module, &loop, &trips)) {
        trips = 1;
        note_edge(compiler, builder,
                  (struct call_edge){.unpriced = "while of unknown trip count, run once"});
    }
    call(compiler, builder, body, trips);
    if (!routine_only_computes(&compiler->routines[condition]))
        call(compiler, builder, condition, trips);
    return true;
}

/* Transfers outweigh arithmetic, and that the rest. */
static bool is_heavier(const struct compiler *compiler, uint32_t number, uint32_t other) {
    const struct routine *a = &compiler->routines[number], *b = &compiler->routines[other];
    if (!routine_only_computes(a) || !routine_only_computes(b))
        return routine_only_computes(b) ||
               (!routine_only_computes(a) && a->stage_runs > b->stage_runs);
    double flops = cost_flops(&compiler->trace->costs, routine_whole_cost(a));
    double other_flops = cost_flops(&compiler->trace->costs, routine_whole_cost(b));
    const struct computation *computations = compiler->module->computations.at;
    return flops != other_flops ? flops > other_flops
                                : computations[number].count > computations[other].count;
}

static bool add_conditional(struct compiler *compiler, struct routine_builder *builder,
                            const struct instruction *instruction, struct error *err) {
    const char *names = attribute_of(instruction, "branch_computations");
    uint32_t heaviest, branch;
    if (!build_callee(compiler, builder, instruction,
                      names ? "branch_computations" : "true_computation", &heaviest, err))
        return false;
    names = names ? strchr(names, ',') : attribute_of(instruction, "false_computation");
    for (; names; names = strchr(names, ',')) {
        names += strspn(names, ", \n");
        if (!module_find(compiler->module, names, &branch, err) ||
            !build_below(compiler, builder, branch, err))
            return false;
        heaviest = is_heavier(compiler, branch, heaviest) ? branch : heaviest;
    }
    warnings_add(&compiler->trace->notes, "every conditional takes its heaviest branch");
    call(compiler, builder, heaviest, 1);
    return true;
}

static void start(struct routine_builder *builder, uint32_t index, struct trace_op op) {
    builder->started[index] =
        routine_add_stage(builder->routine, (struct routine_stage){STAGE_START, .op = op});
    if (is_true(config_value(&builder->body->instructions[index], "is_sync")))
        routine_add_stage(builder->routine,
                          (struct routine_stage){STAGE_AWAIT, builder->started[index]});
}

/* `cost`, with what the instruction moves to or from the host. `*stream` becomes that direction's.
 */
static uint32_t with_host_traffic(struct compiler *compiler, const struct routine_builder *builder,
                                  uint32_t index, uint32_t cost, uint8_t *stream) {
    struct host_traffic traffic = host_traffic_of(
        builder->body, &builder->body->instructions[index], builder->callees[index]);
    double bytes = fmax(traffic.in_bytes, traffic.out_bytes);
    if (bytes > 0)
        *stream = traffic.in_bytes > traffic.out_bytes ? FROM_HOST_STREAM : TO_HOST_STREAM;
    return cost_with_host_copy(&compiler->trace->costs, cost, bytes);
}

static void start_compute(struct routine_builder *builder, uint32_t index, uint8_t stream,
                          uint32_t cost) {
    start(builder, index, (struct trace_op){ACTION_COMPUTE, stream, .cost = cost});
}

static void add_async_copy(struct compiler *compiler, struct routine_builder *builder,
                           uint32_t index) {
    const struct instruction *copy = &builder->body->instructions[index];
    double bytes = updates_in_place(copy) ? builder->traffic_bytes[index] : copy->shape.bytes;
    uint8_t stream = COPY_STREAM;
    uint32_t cost = cost_of_fusion(&compiler->trace->costs, NO_COST, bytes);
    cost = with_host_traffic(compiler, builder, index, cost, &stream);
    start_compute(builder, index, stream, cost);
}

static bool add_async_call(struct compiler *compiler, struct routine_builder *builder,
                           uint32_t index, struct error *err) {
    uint32_t callee;
    if (!build_callee(compiler, builder, &builder->body->instructions[index], "calls", &callee,
                      err))
        return false;
    const struct routine *routine = &compiler->routines[callee];
    if (routine->stages.count == 1 && routine_first_transfer(routine)) {
        note_edge(compiler, builder, (struct call_edge){.callee = callee, .times = 1});
        start(builder, index, routine->stages.at[0].op);
    } else if (routine_only_computes(routine)) {
        note_edge(compiler, builder, (struct call_edge){.callee = callee, .times = 1});
        start_compute(builder, index, routine->copy_stream, routine_whole_cost(routine));
    } else {
        call(compiler, builder, callee, 1);
    }
    return true;
}

static bool calls_target(const struct computation *body, const char *target) {
    for (uint32_t i = 0; i < body->count; i++)
        if (same_text(target_of(&body->instructions[i]), target))
            return true;
    return false;
}

/* On a TPU a collective can run within a fusion, beside its arithmetic. An asynchronous one is
 * repeated in every fusion from the one that starts it to the one that ends it. */
static void add_fused_transfers(struct compiler *compiler, struct routine_builder *builder,
                                uint32_t callee, uint32_t cost) {
    const struct routine *routine = &compiler->routines[callee];
    const struct computation *body = &compiler->module->computations.at[callee];
    bool continues = builder->fused_start != NO_STAGE &&
                     builder->routine->stages.at[builder->fused_start].op.bytes ==
                         routine_first_transfer(routine)->bytes;
    bool starts = calls_target(body, "AsyncCollectiveStart");
    uint32_t last = builder->fused_start;
    for (uint32_t i = 0; (starts || !continues) && i < routine->stages.count; i++)
        if (is_transfer(routine->stages.at[i].op.action))
            last = routine_add_stage(
                builder->routine,
                (struct routine_stage){STAGE_START, .op = routine->stages.at[i].op});
    add_cost(compiler, builder, cost, 1);
    if (starts) {
        builder->fused_start = last;
    } else if (!continues || calls_target(body, "AsyncCollectiveDone")) {
        routine_add_stage(builder->routine, (struct routine_stage){STAGE_AWAIT, last});
        builder->fused_start = continues ? NO_STAGE : builder->fused_start;
    }
}

static bool add_fusion(struct compiler *compiler, struct routine_builder *builder, uint32_t index,
                       struct error *err) {
    uint32_t callee;
    if (!build_callee(compiler, builder, &builder->body->instructions[index], "calls", &callee,
                      err))
        return false;
    const struct routine *routine = &compiler->routines[callee];
    uint32_t cost =
        cost_of_fusion(&compiler->trace->costs, routine->arithmetic, builder->traffic_bytes[index]);
    uint8_t stream = COPY_STREAM;
    cost = with_host_traffic(compiler, builder, index, cost, &stream);
    if (stream != COPY_STREAM)
        builder->routine->copy_stream = stream;
    note_edge(compiler, builder,
              (struct call_edge){.callee = callee, .times = 1, .is_fusion = true});
    add_arithmetic(compiler, builder, routine->arithmetic, 1);
    if (routine_first_transfer(routine))
        add_fused_transfers(compiler, builder, callee, cost);
    else if (has_opcode(&builder->body->instructions[index], "fusion-start"))
        start_compute(builder, index, stream, cost);
    else
        add_cost(compiler, builder, cost, 1);
    return true;
}

static bool add_transfer(struct compiler *compiler, struct routine_builder *builder, uint32_t index,
                         struct error *err) {
    const struct instruction *instruction = &builder->body->instructions[index];
    struct trace_op op;
    if (!transfer_op(compiler->groups, builder->body, instruction, &op, err))
        return false;
    if (ends_with(instruction->opcode, "-start") || has_opcode(instruction, "send"))
        start(builder, index, op);
    else
        routine_add_stage(builder->routine, (struct routine_stage){STAGE_RUN, .op = op});
    return true;
}

static const char COMPILER_NOTES[] =
    "AllocateBuffer AssumeGatherIndicesInBound AsyncCollectiveDone AsyncCollectiveStart "
    "ConcatBitcast GatherScatterIndicesBitpacked LayoutConstraint MoveToDevice MoveToHost Sharding "
    "SPMDFullToShardShape SPMDShardToFullShape PinToDevice PinToDeviceSram "
    "annotate_device_placement";

/* A custom call that runs nothing. */
static bool is_compiler_note(const struct instruction *instruction) {
    return has_word(COMPILER_NOTES, target_of(instruction));
}

/* Of an instruction that its shapes do not price: its name in the list, or NULL if it only moves
 * memory. */
static const char *unpriced_kind(const struct instruction *instruction) {
    if (has_opcode_among(instruction, "dot ragged-dot scaled-dot convolution"))
        return "matmul in f64, complex numbers, wide integers or an unknown algorithm";
    if (!has_opcode_among(instruction, "custom-call custom-call-start dot-start convolution-start "
                                       "send recv infeed outfeed fft cholesky triangular-solve"))
        return NULL;
    const char *target = attribute_of(instruction, "custom_call_target");
    return target && *target ? target : instruction->opcode;
}

static bool add_kernel(struct compiler *compiler, struct routine_builder *builder, uint32_t index,
                       struct error *err) {
    const struct instruction *instruction = &builder->body->instructions[index];
    struct trace_costs *costs = &compiler->trace->costs;
    bool is_priced = is_matmul(builder->body, instruction);
    uint32_t cost =
        is_priced ? NO_COST : attention_cost(compiler->trace, builder->body, instruction);
    if (is_priced && !matmul_cost(costs, builder->body, instruction, &cost, err))
        return false;
    if (is_priced || cost != NO_COST) {
        add_arithmetic(compiler, builder, cost, 1);
    } else if (!is_compiler_note(instruction)) {
        const char *unpriced = unpriced_kind(instruction);
        if (unpriced)
            note_edge(compiler, builder, (struct call_edge){.unpriced = unpriced});
        cost = cost_of_fusion(costs, NO_COST, builder->traffic_bytes[index]);
    }
    cost = with_host_traffic(compiler, builder, index, cost, &builder->routine->copy_stream);
    add_cost(compiler, builder, cost, 1);
    return true;
}

static void add_host_compute(struct compiler *compiler, struct routine_builder *builder,
                             uint32_t index) {
    note_edge(compiler, builder, (struct call_edge){.unpriced = "computation on the host"});
    if (ends_with(builder->body->instructions[index].opcode, "-start"))
        start_compute(builder, index, HOST_STREAM, NO_COST);
}

/* An -update passes its start on, and a -done waits for it. */
static void follow_start(struct routine_builder *builder, uint32_t index) {
    const struct instruction *instruction = &builder->body->instructions[index];
    uint32_t stage =
        instruction->operand_count ? builder->started[instruction->operands[0]] : NO_STAGE;
    builder->started[index] = stage;
    if (ends_with(instruction->opcode, "-done"))
        routine_add_stage(builder->routine, (struct routine_stage){STAGE_AWAIT, stage});
}

static bool add_instruction(struct compiler *compiler, struct routine_builder *builder,
                            uint32_t index, struct error *err) {
    const struct instruction *instruction = &builder->body->instructions[index];
    const char *opcode = instruction->opcode;
    uint32_t callee;
    bool follows_start = ends_with(opcode, "-done") || ends_with(opcode, "-update");
    if (instruction->runs_on_host && !follows_start && !moves_nothing(instruction) &&
        !is_compiler_note(instruction)) {
        add_host_compute(compiler, builder, index);
        return true;
    }
    if (starts_transfer(instruction))
        return add_transfer(compiler, builder, index, err);
    if (pairs_of_send(instruction)) /* a recv: its send moves the data, and its -done waits */
        return true;
    if (has_opcode(instruction, "while"))
        return add_loop(compiler, builder, instruction, err);
    if (has_opcode(instruction, "conditional"))
        return add_conditional(compiler, builder, instruction, err);
    if (has_opcode_among(instruction, "fusion fusion-start"))
        return add_fusion(compiler, builder, index, err);
    if (has_opcode(instruction, "async-start"))
        return add_async_call(compiler, builder, index, err);

    if (has_opcode_among(instruction, "call call-start")) {
        if (!build_callee(compiler, builder, instruction, "to_apply", &callee, err))
            return false;
        call(compiler, builder, callee, 1);
    } else if (follows_start) {
        follow_start(builder, index);
    } else if (starts_copy(instruction)) {
        add_async_copy(compiler, builder, index);
    } else {
        return add_kernel(compiler, builder, index, err);
    }
    return true;
}

static bool place_error(struct compiler *compiler, const struct instruction *instruction,
                        struct error *err) {
    if (!compiler->error_is_placed)
        error_prefix(err, "%s:%u", compiler->module->path, instruction->line);
    compiler->error_is_placed = true;
    return false;
}

static bool measure_traffic(struct compiler *compiler, struct routine_builder *builder,
                            struct error *err) {
    for (uint32_t i = 0; i < builder->body->count; i++) {
        const struct instruction *instruction = &builder->body->instructions[i];
        uint32_t callee;
        builder->started[i] = NO_STAGE;
        if (!has_opcode_among(instruction, "fusion fusion-start"))
            continue;
        if (!build_callee(compiler, builder, instruction, "calls", &callee, err))
            return place_error(compiler, instruction, err);
        builder->callees[i] = &compiler->routines[callee].footprint;
    }
    builder->routine->footprint = touched_by(compiler->arena, builder->body, builder->callees);
    if (compiler->module->is_scheduled)
        traffic_as_written(builder->body, builder->callees, builder->traffic_bytes);
    else
        traffic_once_fused(builder->body, builder->callees, builder->traffic_bytes);
    return true;
}

static bool build(struct compiler *compiler, uint32_t number, struct error *err) {
    struct routine *routine = &compiler->routines[number];
    if (routine->state == ROUTINE_OPEN)
        return FAIL_INPUT(err, "a cycle of calls: '%s' calls itself",
                          numbering_text(&compiler->module->names, number));
    if (compiler->depth + routine->depth >= MAX_CALL_DEPTH)
        return FAIL_INPUT(err, "calls nest past the limit of %d levels", MAX_CALL_DEPTH);
    if (routine->state == ROUTINE_DONE)
        return true;

    const struct computation *body = &compiler->module->computations.at[number];
    routine_open(routine);
    routine->copy_stream = COPY_STREAM;
    struct routine_builder builder = {.number = number,
                                      .body = body,
                                      .routine = routine,
                                      .started = allocate(body->count, sizeof *builder.started),
                                      .callees = allocate(body->count, sizeof *builder.callees),
                                      .traffic_bytes =
                                          allocate(body->count, sizeof *builder.traffic_bytes),
                                      .fused_start = NO_STAGE};
    compiler->depth++;
    bool ok = measure_traffic(compiler, &builder, err);
    for (uint32_t i = 0; ok && i < body->count; i++)
        ok = add_instruction(compiler, &builder, i, err) ||
             place_error(compiler, &body->instructions[i], err);
    compiler->depth--;
    routine_close(routine, compiler->routines);
    free(builder.started);
    free(builder.callees);
    free(builder.traffic_bytes);
    return ok;
}

/* Set the trace's `operations` and what is unpriced in it, for one run of the entry. */
static bool count_runs(const struct compiler *compiler, struct error *err) {
    const struct hlo_module *module = compiler->module;
    struct routine *routines = compiler->routines;
    routines[module->entry].runs = 1;
    /* Backwards, so that a caller's runs are known before they are handed down. */
    for (size_t i = compiler->call_graph.count; i-- > 0;) {
        const struct call_edge *edge = &compiler->call_graph.at[i];
        double runs = routines[edge->caller].runs;
        if (!edge->unpriced) {
            routines[edge->callee].runs += runs * edge->times;
            routines[edge->callee].is_fused |= edge->is_fusion;
        } else if (runs > 0) {
            trace_add_unpriced(compiler->trace, edge->unpriced, runs);
        }
    }
    double operations = 0;
    for (size_t i = 0; i < module->computations.count; i++)
        operations +=
            routines[i].is_fused ? 0 : routines[i].runs * module->computations.at[i].count;
    if (!(operations <= MAX_RUNS))
        return FAIL_INPUT(err, "%s: its loops pass the limit of 2^53 instructions", module->path);
    compiler->trace->operations = (uint64_t)operations;
    return true;
}

bool module_compile(struct hlo_module *module, struct replica_groups *groups, struct error *err) {
    struct routine *routines = allocate(module->computations.count, sizeof *routines);
    struct compiler compiler = {module, groups->trace, groups, routines, &module->arena};
    bool ok = build(&compiler, module->entry, err) && count_runs(&compiler, err) &&
              routines_write_out(routines, module->entry, groups->trace, err);
    for (size_t i = 0; i < module->computations.count; i++)
        free(routines[i].stages.at);
    free(routines);
    free(compiler.call_graph.at);
    return ok;
}
