#include "traces/hlo/compile.h"

#include "traces/hlo/census.h"
#include "traces/hlo/instructions.h"
#include "traces/hlo/loops.h"
#include "traces/hlo/multiplies.h"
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

struct compiler {
    const struct module *module;
    struct trace *trace;
    struct replica_groups *groups;
    struct routine *routines;
    struct arena *arena;
    struct census census;
    uint32_t depth; /* of the calls being followed */
    bool error_is_placed;
};

/* A routine in the making. */
struct draft {
    uint32_t number;
    const struct computation *body;
    struct routine *routine;
    uint32_t fused_start; /* the stage of a TPU's asynchronous fusion that is under way */

    /* By instruction. */
    uint32_t *started; /* its STAGE_START, or NO_STAGE */
    const struct footprint **callees;
    double *traffic_bytes;
};

static bool build(struct compiler *compiler, uint32_t number, struct error *err);

static void add_cost(struct compiler *compiler, struct draft *draft, uint32_t cost, double times) {
    routine_add_compute(draft->routine, &compiler->trace->costs, cost, times);
}

static void add_arithmetic(struct compiler *compiler, struct draft *draft, uint32_t cost,
                           double times) {
    draft->routine->arithmetic =
        cost_of_sequence(&compiler->trace->costs, draft->routine->arithmetic, cost, times);
}

static void call(struct compiler *compiler, struct draft *draft, uint32_t callee, double times) {
    const struct routine *routine = &compiler->routines[callee];
    census_note_call(&compiler->census, draft->number, callee, times);
    add_arithmetic(compiler, draft, routine->arithmetic, times);
    if (routine_only_computes(routine))
        add_cost(compiler, draft, routine_whole_cost(routine), times);
    else if (times > 0)
        routine_add_stage(draft->routine, (struct stage){STAGE_CALL, callee, times});
}

static bool build_below(struct compiler *compiler, struct draft *draft, uint32_t callee,
                        struct error *err) {
    if (!build(compiler, callee, err))
        return false;
    draft->routine->depth = max_u32(draft->routine->depth, compiler->routines[callee].depth + 1);
    return true;
}

static bool build_callee(struct compiler *compiler, struct draft *draft,
                         const struct instruction *instruction, const char *key, uint32_t *callee,
                         struct error *err) {
    return module_callee(compiler->module, instruction, key, callee, err) &&
           build_below(compiler, draft, *callee, err);
}

static bool add_loop(struct compiler *compiler, struct draft *draft,
                     const struct instruction *instruction, struct error *err) {
    const struct module *module = compiler->module;
    uint32_t body, condition;
    if (!build_callee(compiler, draft, instruction, "body", &body, err) ||
        !build_callee(compiler, draft, instruction, "condition", &condition, err))
        return false;
    struct loop loop = {instruction, draft->body, &module->computations.at[condition],
                        &module->computations.at[body]};
    double trips;
    if (!loop_trip_count(module, &loop, &trips)) {
        trips = 1;
        census_note_unpriced(&compiler->census, draft->number,
                             "while of unknown trip count, run once");
    }
    call(compiler, draft, body, trips);
    if (!routine_only_computes(&compiler->routines[condition]))
        call(compiler, draft, condition, trips);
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

static bool add_conditional(struct compiler *compiler, struct draft *draft,
                            const struct instruction *instruction, struct error *err) {
    const char *names = attribute_of(instruction, "branch_computations");
    uint32_t heaviest, branch;
    if (!build_callee(compiler, draft, instruction,
                      names ? "branch_computations" : "true_computation", &heaviest, err))
        return false;
    names = names ? strchr(names, ',') : attribute_of(instruction, "false_computation");
    for (; names; names = strchr(names, ',')) {
        names += strspn(names, ", \n");
        if (!module_find(compiler->module, names, &branch, err) ||
            !build_below(compiler, draft, branch, err))
            return false;
        heaviest = is_heavier(compiler, branch, heaviest) ? branch : heaviest;
    }
    warnings_add(&compiler->trace->notes, "every conditional takes its heaviest branch");
    call(compiler, draft, heaviest, 1);
    return true;
}

static void start(struct draft *draft, uint32_t index, struct trace_op op) {
    draft->started[index] =
        routine_add_stage(draft->routine, (struct stage){STAGE_START, .op = op});
    if (is_true(config_value(&draft->body->instructions[index], "is_sync")))
        routine_add_stage(draft->routine, (struct stage){STAGE_AWAIT, draft->started[index]});
}

/* `cost`, with what the instruction moves to or from the host. `*stream` becomes that direction's.
 */
static uint32_t with_host_traffic(struct compiler *compiler, const struct draft *draft,
                                  uint32_t index, uint32_t cost, uint8_t *stream) {
    struct host_traffic traffic =
        host_traffic_of(draft->body, &draft->body->instructions[index], draft->callees[index]);
    double bytes = fmax(traffic.in_bytes, traffic.out_bytes);
    if (bytes > 0)
        *stream = traffic.in_bytes > traffic.out_bytes ? FROM_HOST_STREAM : TO_HOST_STREAM;
    return cost_with_host_copy(&compiler->trace->costs, cost, bytes);
}

static void start_compute(struct draft *draft, uint32_t index, uint8_t stream, uint32_t cost) {
    start(draft, index, (struct trace_op){ACTION_COMPUTE, stream, .cost = cost});
}

static void add_async_copy(struct compiler *compiler, struct draft *draft, uint32_t index) {
    const struct instruction *copy = &draft->body->instructions[index];
    double bytes = updates_in_place(copy) ? draft->traffic_bytes[index] : copy->shape.bytes;
    uint8_t stream = COPY_STREAM;
    uint32_t cost = cost_of_fusion(&compiler->trace->costs, NO_COST, bytes);
    cost = with_host_traffic(compiler, draft, index, cost, &stream);
    start_compute(draft, index, stream, cost);
}

static bool add_async_call(struct compiler *compiler, struct draft *draft, uint32_t index,
                           struct error *err) {
    uint32_t callee;
    if (!build_callee(compiler, draft, &draft->body->instructions[index], "calls", &callee, err))
        return false;
    const struct routine *routine = &compiler->routines[callee];
    if (routine->stages.count == 1 && routine_first_transfer(routine)) {
        census_note_call(&compiler->census, draft->number, callee, 1);
        start(draft, index, routine->stages.at[0].op);
    } else if (routine_only_computes(routine)) {
        census_note_call(&compiler->census, draft->number, callee, 1);
        start_compute(draft, index, routine->copy_stream, routine_whole_cost(routine));
    } else {
        call(compiler, draft, callee, 1);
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
static void add_fused_transfers(struct compiler *compiler, struct draft *draft, uint32_t callee,
                                uint32_t cost) {
    const struct routine *routine = &compiler->routines[callee];
    const struct computation *body = &compiler->module->computations.at[callee];
    bool continues =
        draft->fused_start != NO_STAGE && draft->routine->stages.at[draft->fused_start].op.bytes ==
                                              routine_first_transfer(routine)->bytes;
    bool starts = calls_target(body, "AsyncCollectiveStart");
    uint32_t last = draft->fused_start;
    for (uint32_t i = 0; (starts || !continues) && i < routine->stages.count; i++)
        if (is_transfer(routine->stages.at[i].op.action))
            last = routine_add_stage(draft->routine,
                                     (struct stage){STAGE_START, .op = routine->stages.at[i].op});
    add_cost(compiler, draft, cost, 1);
    if (starts) {
        draft->fused_start = last;
    } else if (!continues || calls_target(body, "AsyncCollectiveDone")) {
        routine_add_stage(draft->routine, (struct stage){STAGE_AWAIT, last});
        draft->fused_start = continues ? NO_STAGE : draft->fused_start;
    }
}

static bool add_fusion(struct compiler *compiler, struct draft *draft, uint32_t index,
                       struct error *err) {
    uint32_t callee;
    if (!build_callee(compiler, draft, &draft->body->instructions[index], "calls", &callee, err))
        return false;
    const struct routine *routine = &compiler->routines[callee];
    uint32_t cost =
        cost_of_fusion(&compiler->trace->costs, routine->arithmetic, draft->traffic_bytes[index]);
    uint8_t stream = COPY_STREAM;
    cost = with_host_traffic(compiler, draft, index, cost, &stream);
    if (stream != COPY_STREAM)
        draft->routine->copy_stream = stream;
    census_note_fusion(&compiler->census, draft->number, callee);
    add_arithmetic(compiler, draft, routine->arithmetic, 1);
    if (routine_first_transfer(routine))
        add_fused_transfers(compiler, draft, callee, cost);
    else if (has_opcode(&draft->body->instructions[index], "fusion-start"))
        start_compute(draft, index, stream, cost);
    else
        add_cost(compiler, draft, cost, 1);
    return true;
}

static bool add_transfer(struct compiler *compiler, struct draft *draft, uint32_t index,
                         struct error *err) {
    const struct instruction *instruction = &draft->body->instructions[index];
    struct trace_op op;
    if (!transfer_op(compiler->groups, draft->body, instruction, &op, err))
        return false;
    if (ends_with(instruction->opcode, "-start") || has_opcode(instruction, "send"))
        start(draft, index, op);
    else
        routine_add_stage(draft->routine, (struct stage){STAGE_RUN, .op = op});
    return true;
}

static bool add_kernel(struct compiler *compiler, struct draft *draft, uint32_t index,
                       struct error *err) {
    const struct instruction *instruction = &draft->body->instructions[index];
    struct costs *costs = &compiler->trace->costs;
    uint32_t cost = attention_cost(compiler->trace, draft->body, instruction);
    if (cost != NO_COST || is_multiply(draft->body, instruction)) {
        if (cost == NO_COST && !multiply_cost(costs, draft->body, instruction, &cost, err))
            return false;
        add_arithmetic(compiler, draft, cost, 1);
    } else if (!is_compiler_note(instruction)) {
        const char *unpriced = unpriced_kind(instruction);
        if (unpriced)
            census_note_unpriced(&compiler->census, draft->number, unpriced);
        cost = cost_of_fusion(costs, NO_COST, draft->traffic_bytes[index]);
    }
    cost = with_host_traffic(compiler, draft, index, cost, &draft->routine->copy_stream);
    add_cost(compiler, draft, cost, 1);
    return true;
}

static void add_host_compute(struct compiler *compiler, struct draft *draft, uint32_t index) {
    census_note_unpriced(&compiler->census, draft->number, "computation on the host");
    if (ends_with(draft->body->instructions[index].opcode, "-start"))
        start_compute(draft, index, HOST_STREAM, NO_COST);
}

/* An -update passes its start on, and a -done waits for it. */
static void follow_start(struct draft *draft, uint32_t index) {
    const struct instruction *instruction = &draft->body->instructions[index];
    uint32_t stage =
        instruction->operand_count ? draft->started[instruction->operands[0]] : NO_STAGE;
    draft->started[index] = stage;
    if (ends_with(instruction->opcode, "-done"))
        routine_add_stage(draft->routine, (struct stage){STAGE_AWAIT, stage});
}

static bool add_instruction(struct compiler *compiler, struct draft *draft, uint32_t index,
                            struct error *err) {
    const struct instruction *instruction = &draft->body->instructions[index];
    const char *opcode = instruction->opcode;
    uint32_t callee;
    bool follows_start = ends_with(opcode, "-done") || ends_with(opcode, "-update");
    if (instruction->runs_on_host && !follows_start && !moves_nothing(instruction) &&
        !is_compiler_note(instruction)) {
        add_host_compute(compiler, draft, index);
        return true;
    }
    if (starts_transfer(instruction))
        return add_transfer(compiler, draft, index, err);
    if (pairs_of_send(instruction)) /* a recv: its send moves the data, and its -done waits */
        return true;
    if (has_opcode(instruction, "while"))
        return add_loop(compiler, draft, instruction, err);
    if (has_opcode(instruction, "conditional"))
        return add_conditional(compiler, draft, instruction, err);
    if (has_opcode_among(instruction, "fusion fusion-start"))
        return add_fusion(compiler, draft, index, err);
    if (has_opcode(instruction, "async-start"))
        return add_async_call(compiler, draft, index, err);

    if (has_opcode_among(instruction, "call call-start")) {
        if (!build_callee(compiler, draft, instruction, "to_apply", &callee, err))
            return false;
        call(compiler, draft, callee, 1);
    } else if (follows_start) {
        follow_start(draft, index);
    } else if (starts_copy(instruction)) {
        add_async_copy(compiler, draft, index);
    } else {
        return add_kernel(compiler, draft, index, err);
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

static bool measure_traffic(struct compiler *compiler, struct draft *draft, struct error *err) {
    for (uint32_t i = 0; i < draft->body->count; i++) {
        const struct instruction *instruction = &draft->body->instructions[i];
        uint32_t callee;
        draft->started[i] = NO_STAGE;
        if (!has_opcode_among(instruction, "fusion fusion-start"))
            continue;
        if (!build_callee(compiler, draft, instruction, "calls", &callee, err))
            return place_error(compiler, instruction, err);
        draft->callees[i] = &compiler->routines[callee].footprint;
    }
    draft->routine->footprint = touched_by(compiler->arena, draft->body, draft->callees);
    if (compiler->module->is_scheduled)
        traffic_as_written(draft->body, draft->callees, draft->traffic_bytes);
    else
        traffic_once_fused(draft->body, draft->callees, draft->traffic_bytes);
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
    struct draft draft = {.number = number,
                          .body = body,
                          .routine = routine,
                          .started = allocate(body->count, sizeof *draft.started),
                          .callees = allocate(body->count, sizeof *draft.callees),
                          .traffic_bytes = allocate(body->count, sizeof *draft.traffic_bytes),
                          .fused_start = NO_STAGE};
    compiler->depth++;
    bool ok = measure_traffic(compiler, &draft, err);
    for (uint32_t i = 0; ok && i < body->count; i++)
        ok = add_instruction(compiler, &draft, i, err) ||
             place_error(compiler, &body->instructions[i], err);
    compiler->depth--;
    routine_close(routine, compiler->routines);
    free(draft.started);
    free(draft.callees);
    free(draft.traffic_bytes);
    return ok;
}

bool module_compile(struct routine *routines, struct arena *arena, struct replica_groups *groups,
                    struct error *err) {
    struct compiler compiler = {.module = groups->module,
                                .trace = groups->trace,
                                .groups = groups,
                                .routines = routines,
                                .arena = arena};
    bool ok = build(&compiler, compiler.module->entry, err) &&
              census_report(&compiler.census, compiler.module, compiler.trace, err);
    free(compiler.census.uses.at);
    return ok;
}
