/* lower.c - turn a trace into a program for one machine. */
#include "traces/replay/replay.h"

#include "base/units.h"
#include "collectives/point_to_point.h"
#include "hardware/system.h"
#include "sim/time.h"
#include "traces/replay/mapping.h"
#include "traces/replay/matching.h"

#include <stdlib.h>

enum {
    BARRIER_BYTES = 4, /* libraries all-reduce one number */
};

/* A collective with a root takes as long as the one that moves as much through that root. */
static const enum collective_op simulated_as[ACTION_COUNT] = {
    [ACTION_ALL_REDUCE] = COLLECTIVE_ALL_REDUCE,
    [ACTION_REDUCE_SCATTER] = COLLECTIVE_REDUCE_SCATTER,
    [ACTION_ALL_GATHER] = COLLECTIVE_ALL_GATHER,
    [ACTION_ALL_TO_ALL] = COLLECTIVE_ALL_TO_ALL,
    [ACTION_BROADCAST] = COLLECTIVE_BROADCAST,
    [ACTION_REDUCE] = COLLECTIVE_BROADCAST,
    [ACTION_GATHER] = COLLECTIVE_ALL_GATHER,
    [ACTION_SCATTER] = COLLECTIVE_REDUCE_SCATTER,
    [ACTION_BARRIER] = COLLECTIVE_ALL_REDUCE,
};

/* Matches that agree in all this share a schedule. */
struct plan_key {
    uint32_t channel, action;
    uint64_t bytes, settings;
};

struct lowering {
    const struct trace *trace;
    const struct machine *machine;
    const struct replay_options *options;
    struct rank_mapping mapping;
    struct matching matching;
    struct rescale rescale;
    const struct kernel *kernels; /* by cost */

    struct program *program;
    struct planner *planner;
    struct group *chips_of_channel; /* of size 0 until needed */
    struct numbering plan_keys;
    LIST_OF(const struct schedule *) plans;
    uint32_t first_tag;
    size_t next_transfer;
};

static const struct group *chips_of(struct lowering *lowering, const struct match *match) {
    struct group *chips = &lowering->chips_of_channel[match->channel];
    if (!chips->size)
        *chips = mapping_chips(&lowering->mapping, match->op->group, match->rank);
    return chips;
}

static const struct schedule *plan_permute(struct lowering *lowering, const struct trace_op *op,
                                           uint64_t bytes) {
    const struct trace_group *pairs = &lowering->trace->groups.at[op->group];
    const uint32_t *chip_of_rank = lowering->mapping.chip_of_rank;
    uint32_t *targets = allocate(lowering->machine->chips, sizeof *targets);
    for (uint32_t chip = 0; chip < lowering->machine->chips; chip++)
        targets[chip] = NO_NODE;
    for (uint32_t i = 0; i < pairs->rank_count; i += 2)
        targets[chip_of_rank[pairs->ranks[i]]] = chip_of_rank[pairs->ranks[i + 1]];
    const struct schedule *schedule = transfer_permute(lowering->planner, targets, bytes);
    free(targets);
    return schedule;
}

static const struct schedule *plan_collective(struct lowering *lowering, const struct match *match,
                                              uint64_t bytes, struct error *err) {
    const struct trace_op *op = match->op;
    struct collective_request request = {
        .op = simulated_as[op->action],
        .group = *chips_of(lowering, match),
        .size_bytes = op->action == ACTION_BARRIER ? BARRIER_BYTES : bytes,
        .algorithm = op->algorithm ? numbering_text(&lowering->trace->names, op->algorithm)
                                   : lowering->options->algorithm,
    };
    if (!op->algorithm && algorithm_is_file(request.algorithm)) {
        request.algorithm_file = request.algorithm;
        request.algorithm = algorithm_names[ALGORITHM_AUTO];
    }
    const struct collective *collective = collective_plan(lowering->planner, &request, err);
    return collective ? &collective->schedule : NULL;
}

static const struct schedule *plan(struct lowering *lowering, const struct match *match,
                                   struct error *err) {
    const struct trace *trace = lowering->trace;
    const struct trace_op *op = match->op;
    bool is_shard =
        (op->action == ACTION_ALL_GATHER || op->action == ACTION_GATHER) && !trace->sizes_are_whole;
    uint64_t factor = (uint64_t)(is_shard ? match->members : 1) *
                      (trace->sizes_are_elements ? ASSUMED_ELEMENT_BYTES : 1);
    if (match->bytes > MAX_COLLECTIVE_BYTES / factor) {
        error_set(err, ERROR_INPUT, "its size of %s passes the limit of %s",
                  format_quantity((double)match->bytes * (double)factor, UNIT_BYTES).text,
                  format_bytes(MAX_COLLECTIVE_BYTES).text);
        return NULL;
    }
    uint64_t bytes = match->bytes * factor;
    const uint32_t *chip_of_rank = lowering->mapping.chip_of_rank;
    switch (op->action) {
    case ACTION_SEND:
        return transfer_between(lowering->planner, chip_of_rank[match->rank],
                                chip_of_rank[op->peer], bytes);
    case ACTION_RECEIVE:
        return transfer_between(lowering->planner, chip_of_rank[op->peer],
                                chip_of_rank[match->rank], bytes);
    case ACTION_PERMUTE:
        return plan_permute(lowering, op, bytes);
    case ACTION_SHIFT:
        return transfer_along(lowering->planner, chips_of(lowering, match), op->steps, SIDE_BOTH,
                              bytes);
    default:
        return plan_collective(lowering, match, bytes, err);
    }
}

static bool lower_transfer(struct lowering *lowering, const struct trace_op *op, struct op *lowered,
                           struct error *err) {
    uint32_t number = lowering->matching.match_of.at[lowering->next_transfer++];
    lowered->duration_ps = 0;
    if (number == NO_MATCH)
        return true;
    const struct match *match = &lowering->matching.matches.at[number];
    if (op->action == ACTION_SHIFT && op->steps % (int32_t)match->members == 0)
        return true;
    if (match->bytes == UNKNOWN_BYTES) {
        lowered->duration_ps = op->duration_ps;
        return true;
    }
    struct plan_key key = {match->channel, match->op->action, match->bytes, op->settings};
    uint32_t known = numbering_add(&lowering->plan_keys, &key, sizeof key);
    if (known == lowering->plans.count)
        LIST_ADD(lowering->plans, plan(lowering, match, err));
    lowered->kind = op->action == ACTION_RECEIVE ? OP_AWAIT : OP_TRANSFER;
    lowered->tag = lowering->first_tag + number;
    lowered->schedule = lowering->plans.at[known];
    return lowered->schedule != NULL;
}

static bool lower_op(struct lowering *lowering, const struct trace_op *op, const char *job,
                     struct op *lowered, struct error *err) {
    const char *name =
        op->name ? numbering_text(&lowering->trace->names, op->name) : action_names[op->action];
    *lowered = (struct op){OP_DELAY, op->stream, program_label(lowering->program, name, job),
                           .duration_ps = op->duration_ps};
    if (is_transfer(op->action))
        return lower_transfer(lowering, op, lowered, err);
    if (op->action == ACTION_RECORDED) {
        lowered->kind = OP_COMPUTE;
        lowered->duration_ps = rescale_duration_ps(&lowering->rescale, op);
    } else if (op->action == ACTION_COMPUTE && op->cost != NO_COST) {
        lowered->kind = OP_COMPUTE;
        lowered->duration_ps = ps_from_s(lowering->kernels[op->cost].time_s);
    }
    return true;
}

static bool lower_role(struct lowering *lowering, uint32_t role, struct error *err) {
    struct program *program = lowering->program;
    const struct sequence *sequence = mapping_sequence(&lowering->mapping, role);
    const uint32_t *dependency = sequence->dependencies.at;
    uint32_t *numbers = allocate(sequence->ops.count, sizeof *numbers);
    bool ok = true;
    for (size_t i = 0; i < sequence->ops.count && !program_is_too_big(program); i++) {
        const struct trace_op *op = &sequence->ops.at[i];
        struct op lowered;
        if (!lower_op(lowering, op, sequence->job, &lowered, err)) {
            ok = trace_fail_at(lowering->trace, sequence, op, err);
            break;
        }
        uint32_t lead = NO_OP;
        if (op->lead_ps)
            lead = program_add(program, role, (struct op){.duration_ps = op->lead_ps});
        numbers[i] = program_add(program, role, lowered);
        program_after(program, role, numbers[i], lead);
        uint32_t first = op->lead_ps ? lead : numbers[i];
        for (uint32_t j = 0; j < op->dependency_count; j++)
            program_after(program, role, first, numbers[*dependency++]);
    }
    free(numbers);
    return ok;
}

static void assign_roles(struct lowering *lowering) {
    const struct rank_mapping *mapping = &lowering->mapping;
    if (mapping->role_count == 1 && mapping->rank_count == lowering->machine->chips)
        return;
    for (uint32_t rank = 0; rank < mapping->rank_count; rank++) {
        uint32_t role = mapping->role_count == 1 ? 0 : rank;
        program_set_role(lowering->program, mapping->chip_of_rank[rank],
                         mapping_sequence(mapping, role)->ops.count ? role : NO_ROLE);
    }
}

static bool write_program(struct lowering *lowering, struct error *err) {
    const struct matching *matching = &lowering->matching;
    const struct rank_mapping *mapping = &lowering->mapping;
    lowering->program = program_new(lowering->machine->chips);
    lowering->planner = planner_new(lowering->machine, program_arena(lowering->program));
    lowering->chips_of_channel = allocate(matching->channel_count, sizeof(struct group));
    lowering->first_tag = program_new_tags(lowering->program, (uint32_t)matching->matches.count);
    assign_roles(lowering);
    for (uint32_t role = 0; role < mapping->role_count; role++)
        if (!lower_role(lowering, role, err))
            return false;
    return program_finish(lowering->program, err) || FAIL_WITHIN(err, "%s", lowering->trace->path);
}

/* A shared sequence is written once for each rank where its teams are irregular. */
static bool check_roles(const struct rank_mapping *mapping, struct error *err) {
    const struct trace *trace = mapping->trace;
    double copies = (double)mapping->role_count / trace->sequence_count;
    return trace_check_size(trace, (double)trace->op_total * (copies - 1), err) ||
           FAIL_WITHIN(err, "%s", trace->path);
}

static struct program *lower(const struct trace *trace, const struct kernel *kernels,
                             const struct machine *machine, const struct replay_options *options,
                             struct warnings *notes, struct error *err) {
    struct lowering lowering = {trace, machine, options, .kernels = kernels};
    bool ok = mapping_make(&lowering.mapping, trace, machine, notes, err) &&
              check_roles(&lowering.mapping, err) &&
              matching_find(&lowering.matching, &lowering.mapping, notes, err) &&
              rescale_find(&lowering.rescale, trace, options->recorded_on, &machine->system->chip,
                           notes, err) &&
              write_program(&lowering, err);
    mapping_free(&lowering.mapping);
    matching_free(&lowering.matching);
    free(lowering.chips_of_channel);
    numbering_free(&lowering.plan_keys);
    free(lowering.plans.at);
    if (ok)
        return lowering.program;
    program_free(lowering.program);
    return NULL;
}

struct program *trace_lower(const struct trace *trace, const struct machine *machine,
                            const struct replay_options *options, struct warnings *notes,
                            struct error *err) {
    uint32_t per_chip = ranks_per_chip(trace, machine->system);
    uint32_t room = machine->chips * per_chip, ranks = trace->rank_count ? trace->rank_count : room;
    if (trace->refusal) {
        error_set(err, ERROR_INPUT, "%s", trace->refusal);
        return NULL;
    }
    if (ranks > room) {
        error_set(err, ERROR_INPUT,
                  "%s: the trace has %u ranks, but %s has only %u %s%s; choose a larger system",
                  trace->path, ranks, machine->name, room, per_chip > 1 ? "device" : "chip",
                  room == 1 ? "" : "s");
        return NULL;
    }
    struct system system = *machine->system;
    struct trace *on_chips = NULL;
    if (per_chip > 1) {
        warnings_add(notes,
                     "a chip shows %u devices, with consecutive ids, which share its compute, HBM "
                     "bandwidth and links; data between them moves at the speed of HBM",
                     per_chip);
        system = system_of_device(&system, ranks);
        if (!(on_chips = trace_on_chips(trace, &system, ranks, err)))
            return NULL;
    }
    struct kernel *kernels = costs_price(&trace->costs, &system);
    struct program *program =
        lower(on_chips ? on_chips : trace, kernels, machine, options, notes, err);
    free(kernels);
    trace_free(on_chips);
    return program;
}
