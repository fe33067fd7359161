#include "traces/trace.h"

#include "base/units.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const trace_format_names[FORMAT_COUNT + 1] = {"chakra", "kineto", "hlo", "native"};

const char *const action_names[ACTION_COUNT] = {
    [ACTION_WAIT] = "wait",
    [ACTION_UNSIZED] = "transfer of unknown size",
    [ACTION_RECORDED] = "compute",
    [ACTION_COMPUTE] = "compute",
    [ACTION_SEND] = "send",
    [ACTION_RECEIVE] = "recv",
    [ACTION_PERMUTE] = "collective-permute",
    [ACTION_SHIFT] = "shift",
    [ACTION_ALL_REDUCE] = "all-reduce",
    [ACTION_REDUCE_SCATTER] = "reduce-scatter",
    [ACTION_ALL_GATHER] = "all-gather",
    [ACTION_ALL_TO_ALL] = "all-to-all",
    [ACTION_BROADCAST] = "broadcast",
    [ACTION_REDUCE] = "reduce",
    [ACTION_GATHER] = "gather",
    [ACTION_SCATTER] = "scatter",
    [ACTION_BARRIER] = "barrier",
};

struct trace *trace_new(enum trace_format format, const char *path) {
    struct trace *trace = allocate(1, sizeof *trace);
    trace->format = format;
    trace->path = arena_format(&trace->arena, "%s", path);
    trace->place_word = "line";
    trace_name(trace, "");
    return trace;
}

void trace_free(struct trace *trace) {
    if (!trace)
        return;
    for (uint32_t i = 0; i < trace->sequence_count; i++) {
        free(trace->sequences[i].ops.at);
        free(trace->sequences[i].dependencies.at);
    }
    numbering_free(&trace->names);
    groups_free(&trace->groups);
    costs_free(&trace->costs);
    numbering_free(&trace->unpriced);
    free(trace->unpriced_counts.at);
    warnings_free(&trace->notes);
    arena_free(&trace->arena);
    free(trace);
}

void trace_make_sequences(struct trace *trace, uint32_t count, const char *file) {
    trace->sequences = arena_allocate(&trace->arena, count, sizeof *trace->sequences);
    trace->sequence_count = count;
    for (uint32_t i = 0; i < count; i++)
        trace->sequences[i] = (struct sequence){.file = file, .job = ""};
}

void sequence_after(struct sequence *sequence, uint32_t earlier) {
    size_t count = sequence->dependencies.count;
    bool repeats =
        count > sequence->claimed_dependencies && sequence->dependencies.at[count - 1] == earlier;
    if (earlier != NO_OP && !repeats)
        LIST_ADD(sequence->dependencies, earlier);
}

uint32_t trace_add(struct trace *trace, struct sequence *sequence, struct trace_op op) {
    op.dependency_count = (uint32_t)(sequence->dependencies.count - sequence->claimed_dependencies);
    sequence->claimed_dependencies = sequence->dependencies.count;
    trace->op_total++;
    trace->dependency_total += op.dependency_count;
    LIST_ADD(sequence->ops, op);
    return (uint32_t)sequence->ops.count - 1;
}

bool trace_check_size(const struct trace *trace, double more_ops, struct error *err) {
    uint32_t max_ops = trace->options.max_ops ? trace->options.max_ops : MAX_OPS;
    if ((double)trace->op_total + more_ops > max_ops)
        return FAIL_INPUT(err,
                          "over all ranks and with loops written out, the trace passes the limit "
                          "of %s operations; replay fewer steps",
                          format_count(max_ops).text);
    if (trace->dependency_total > MAX_TRACE_DEPENDENCIES)
        return FAIL_INPUT(err, "the trace passes the limit of %s dependencies; replay fewer steps",
                          format_count(MAX_TRACE_DEPENDENCIES).text);
    return true;
}

uint32_t trace_name(struct trace *trace, const char *name) {
    return numbering_add_text(&trace->names, name);
}

void trace_add_unpriced(struct trace *trace, const char *kind, double count) {
    uint32_t number = numbering_add_text(&trace->unpriced, kind);
    if (number == trace->unpriced_counts.count)
        LIST_ADD(trace->unpriced_counts, 0);
    trace->unpriced_counts.at[number] += count;
}

bool trace_fail_at(const struct trace *trace, const struct sequence *sequence,
                   const struct trace_op *op, struct error *err) {
    if (same_text(trace->place_word, "line"))
        return FAIL_WITHIN(err, "%s:%" PRIu64, sequence->file, op->place);
    return FAIL_WITHIN(err, "%s: %s %" PRIu64, sequence->file, trace->place_word, op->place);
}
