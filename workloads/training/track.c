#include "workloads/training/track.h"

#include "sim/time.h"

#include <assert.h>

struct track track_begin(struct program *program, uint32_t role) {
    struct track track = {.program = program, .role = role};
    for (uint32_t stream = 0; stream < TRACK_STREAMS; stream++)
        track.last_on[stream] = NO_OP;
    return track;
}

static uint32_t add_after_awaited(struct track *track, struct op op) {
    uint32_t added = program_add(track->program, track->role, op);
    for (uint32_t i = 0; i < track->awaited_count; i++)
        program_after(track->program, track->role, added, track->awaited[i]);
    return added;
}

static void run_in_line(struct track *track, struct op op) {
    track->awaited[0] = add_after_awaited(track, op);
    track->awaited_count = 1;
}

static void flush(struct track *track) {
    if (track->pending_s > 0)
        run_in_line(track, (struct op){.kind = OP_COMPUTE,
                                       .stream = COMPUTE_STREAM,
                                       .label = track->pending_label,
                                       .duration_ps = ps_from_s(track->pending_s)});
    track->pending_s = 0;
}

void track_compute(struct track *track, uint32_t label, double duration_s) {
    if (label != track->pending_label)
        flush(track);
    track->pending_label = label;
    track->pending_s += duration_s;
}

uint32_t track_start(struct track *track, struct op op, uint32_t after) {
    assert(op.stream > COMPUTE_STREAM && op.stream < TRACK_STREAMS);
    flush(track);
    uint32_t started = add_after_awaited(track, op);
    program_after(track->program, track->role, started, track->last_on[op.stream]);
    program_after(track->program, track->role, started, after);
    track->last_on[op.stream] = started;
    return started;
}

void track_wait(struct track *track, uint32_t op) {
    if (op == NO_OP)
        return;
    flush(track);
    if (track->awaited_count == MAX_AWAITED)
        run_in_line(track, (struct op){.kind = OP_DELAY});
    track->awaited[track->awaited_count++] = op;
}

void track_wait_all(struct track *track) {
    flush(track);
    for (uint32_t stream = 0; stream < TRACK_STREAMS; stream++)
        track_wait(track, track->last_on[stream]);
}
