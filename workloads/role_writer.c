#include "workloads/role_writer.h"

#include "sim/time.h"

#include <assert.h>

struct role_writer role_begin(struct program *program, uint32_t role) {
    struct role_writer writer = {.program = program, .role = role};
    for (uint32_t stream = 0; stream < ROLE_STREAMS; stream++)
        writer.last_on[stream] = NO_OP;
    return writer;
}

static uint32_t add_after_awaited(struct role_writer *writer, struct op op) {
    uint32_t added = program_add(writer->program, writer->role, op);
    for (uint32_t i = 0; i < writer->awaited_count; i++)
        program_after(writer->program, writer->role, added, writer->awaited[i]);
    return added;
}

static void run_in_line(struct role_writer *writer, struct op op) {
    writer->awaited[0] = add_after_awaited(writer, op);
    writer->awaited_count = 1;
}

static void flush(struct role_writer *writer) {
    if (writer->pending_s > 0)
        run_in_line(writer, (struct op){.kind = OP_COMPUTE,
                                        .stream = COMPUTE_STREAM,
                                        .label = writer->pending_label,
                                        .duration_ps = ps_from_s(writer->pending_s)});
    writer->pending_s = 0;
}

void role_compute(struct role_writer *writer, uint32_t label, double duration_s) {
    if (label != writer->pending_label)
        flush(writer);
    writer->pending_label = label;
    writer->pending_s += duration_s;
}

uint32_t role_start(struct role_writer *writer, struct op op, uint32_t after) {
    assert(op.stream > COMPUTE_STREAM && op.stream < ROLE_STREAMS);
    flush(writer);
    uint32_t started = add_after_awaited(writer, op);
    program_after(writer->program, writer->role, started, writer->last_on[op.stream]);
    program_after(writer->program, writer->role, started, after);
    writer->last_on[op.stream] = started;
    return started;
}

void role_wait(struct role_writer *writer, uint32_t op) {
    if (op == NO_OP)
        return;
    flush(writer);
    if (writer->awaited_count == MAX_AWAITED)
        run_in_line(writer, (struct op){.kind = OP_DELAY});
    writer->awaited[writer->awaited_count++] = op;
}

void role_wait_all(struct role_writer *writer) {
    flush(writer);
    for (uint32_t stream = 0; stream < ROLE_STREAMS; stream++)
        role_wait(writer, writer->last_on[stream]);
}
