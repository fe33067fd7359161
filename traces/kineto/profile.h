/* profile.h - the events of one rank's PyTorch profiler file that a replay needs.
 *
 * Times are nanoseconds on that rank's clock. Nothing here is in time order when read. */
#ifndef PODSIM_TRACES_KINETO_PROFILE_H
#define PODSIM_TRACES_KINETO_PROFILE_H

#include "traces/kineto/json_stream.h"
#include "traces/trace.h"

#define NO_CORRELATION INT64_C(-1)
#define NO_INDEX UINT32_MAX

enum {
    MAX_PROFILE_STREAMS = 4096,
    PS_PER_NS = 1000
};

/* Comes first in each kind of event, so that one function sorts them all. */
struct span {
    int64_t start_ns, end_ns;
};

enum work_kind {
    WORK_KERNEL,
    WORK_COPY,
    WORK_BLOCKING_COPY, /* its launch may wait for it */
    WORK_NCCL,
    WORK_CUSTOM_COMMUNICATION,
};

/* A kernel or a copy on the device. */
struct work {
    struct span span;
    int64_t correlation;
    uint32_t event;    /* its place in the file, from 1 */
    uint32_t transfer; /* of WORK_NCCL */
    uint32_t launch;   /* a call or NO_INDEX, once linked */
    uint16_t stream;
    uint8_t kind;
    uint8_t rescale_by, dtype;
};

enum call_kind {
    CALL_OTHER, /* a launch, if any work has its correlation */
    CALL_WAIT_EVENT,
    CALL_SYNCHRONIZE,
    CALL_SYNCHRONIZE_DEVICE,
};

/* A call of the host into the CUDA or HIP runtime. */
struct call {
    struct span span;
    int64_t correlation;
    uint32_t thread;
    enum call_kind kind;
};

/* A stream that was told to wait for another, where the profiler was asked to record that. */
struct stream_wait {
    int64_t correlation;        /* of the call that said so */
    int64_t record_correlation; /* it waits for what was launched before this call */
    uint16_t stream, awaited_stream;
};

/* What a kernel, or an operator or annotation on the host, says about some communication. */
struct transfer_facts {
    struct span span;
    uint32_t thread;
    enum action action;                /* ACTION_WAIT if unknown */
    uint64_t bytes;                    /* or UNKNOWN_BYTES */
    uint64_t received_bytes;           /* as in a trace_op */
    uint32_t group;                    /* or NO_INDEX */
    uint32_t peer;                     /* its global rank, or NO_RANK */
    uint32_t peer_index;               /* in the group, or NO_RANK */
    uint32_t batch_first, batch_count; /* the transfers that one kernel makes side by side */
};

struct profile_group {
    struct rank_list members; /* empty if unknown */
    bool is_shortened;        /* `members` are only the first, */
    uint32_t last_member;     /* and this is the last, or NO_RANK */
    uint32_t size;            /* 0 if unknown */
    uint32_t in_trace;        /* or NO_GROUP */
};

/* A zeroed struct is empty. */
struct profile {
    const char *file;
    uint32_t rank, world_size; /* NO_RANK and 0 where the file does not say */
    char *device;
    uint64_t device_memory_bytes;
    bool has_other_devices; /* whose work is left out */

    LIST_OF(struct work) work;
    LIST_OF(struct call) calls;
    LIST_OF(struct stream_wait) waits;
    LIST_OF(struct span) steps;
    LIST_OF(struct transfer_facts) transfers;   /* of the kernels */
    LIST_OF(struct transfer_facts) annotations; /* of the host */
    LIST_OF(struct profile_group) groups;
    struct numbering group_names, threads, streams;
};

/* Fails on a file with no device work. */
bool profile_read(struct profile *profile, const struct trace *trace, const char *path,
                  struct error *err);

/* Put everything in time order, find each work's launch, and complete each transfer's facts from
 * the host's. Work comes in the order of its launches, on each stream that of its starts. */
void profile_link(struct profile *profile);

/* When the host issued the work, or for want of a launch when it started. */
static inline int64_t work_issue_ns(const struct profile *profile, const struct work *work) {
    return work->launch == NO_INDEX ? work->span.start_ns
                                    : profile->calls.at[work->launch].span.start_ns;
}

/* From the start of the first step to the end of the last, once linked. There must be one. */
static inline struct span steps_span(const struct profile *profile) {
    return (struct span){profile->steps.at[0].start_ns,
                         profile->steps.at[profile->steps.count - 1].end_ns};
}

void profile_free(struct profile *profile);

/* From the start of the first step, launch or work to the end of the last step or work. */
struct span profile_window(const struct profile *profile);

/* Fill the sequence from a linked profile. `transfers` holds the operation for each of the
 * profile's transfers. The first operation lasts no time, and all others come after it. */
void graph_build(struct trace *trace, struct sequence *sequence, const struct profile *profile,
                 const struct trace_op *transfers, bool marks_steps);

/* From an NCCL kernel, a record_param_comms operator or an "nccl:" annotation. Leaves `span` and
 * `thread` to the caller. */
struct transfer_facts read_transfer_facts(struct profile *profile, const char *name,
                                          const struct item *args);

/* An element of distributedInfo.pg_config. */
void read_group_config(struct profile *profile, const struct item *config);

/* Continue a shortened list by its pattern. It stays shortened unless that fits the group's size
 * and last member. */
void complete_members(struct profile_group *group);

/* The group of that name, which is added if it is new. */
uint32_t profile_group_named(struct profile *profile, const char *name);

#endif
