/* role_writer.h - writes a role as a host issues it: compute in order, with transfers beside it.
 *
 * Compute under one label merges into one operation until something starts or is waited for, since
 * operations are what a run costs. Each stream runs in the order written. */
#ifndef PODSIM_WORKLOADS_ROLE_WRITER_H
#define PODSIM_WORKLOADS_ROLE_WRITER_H

#include "sim/program.h"

enum {
    COMPUTE_STREAM = 1,
    ROLE_STREAMS = 20,
    MAX_AWAITED = 8
};

struct role_writer {
    struct program *program;
    uint32_t role;
    uint32_t awaited[MAX_AWAITED], awaited_count; /* what all that is written next comes after */
    uint32_t last_on[ROLE_STREAMS];
    uint32_t pending_label;
    double pending_s;
};

struct role_writer role_begin(struct program *program, uint32_t role);

void role_compute(struct role_writer *writer, uint32_t label, double duration_s);

/* Start `op` once the chip has come this far and `after` (or NO_OP) has ended, and go on. */
uint32_t role_start(struct role_writer *writer, struct op op, uint32_t after);

/* Go no further until `op` has ended. NO_OP is ignored. */
void role_wait(struct role_writer *writer, uint32_t op);

/* Go no further until all that was started has ended. Also the last call on a writer. */
void role_wait_all(struct role_writer *writer);

#endif
