/* unroll.h - write a job's statements out for each of its ranks, with repeats unrolled. */
#ifndef PODSIM_TRACES_NATIVE_UNROLL_H
#define PODSIM_TRACES_NATIVE_UNROLL_H

#include "traces/native/statements.h"

/* Into the trace's sequences. Fails on a chip that has a job already, and, before any is written,
 * on too many operations. */
bool unroll_job(const struct job *job, const struct block *block, struct error *err);

#endif
