/* summary.h - what the first rank of a trace does, without simulating it. */
#ifndef PODSIM_TRACES_REPLAY_SUMMARY_H
#define PODSIM_TRACES_REPLAY_SUMMARY_H

#include "traces/trace.h"

struct transfer_total {
    uint64_t count;
    double bytes; /* of input */
};

struct trace_summary {
    /* By action. Sends, permutes and shifts are all under ACTION_SEND; receives are left out. */
    struct transfer_total transfers[ACTION_COUNT];
    uint64_t unsized_count; /* of communication that has only a recorded time */
    double unsized_s;
    double flops;
    double timed_compute_s;
};

/* `chips` stands in for a rank count that the trace leaves open; it may be 0. */
struct trace_summary trace_summarise(const struct trace *trace, uint32_t chips);

#endif
