/* trace.h - a recorded or written run, whatever its format and whatever machine will replay it.
 *
 *     files -> trace_read() -> struct trace -> trace_lower() -> struct program
 *
 * A trace is one *sequence* of operations for each rank, or one that all ranks share.
 *
 * (1) An operation depends only on earlier ones of its sequence, so there are no cycles.
 * (2) The k-th collective over a group in one member's sequence meets the k-th in the others'.
 * (3) Sends meet receives first in, first out, for each source, target and tag. */
#ifndef PODSIM_TRACES_TRACE_H
#define PODSIM_TRACES_TRACE_H

#include "base/warnings.h"
#include "sim/program.h"
#include "traces/cost.h"
#include "traces/groups.h"

#define UNKNOWN_BYTES UINT64_MAX

enum {
    MAX_TRACE_DEPENDENCIES = 1 << 28,
    ASSUMED_ELEMENT_BYTES = 2, /* bf16, where a trace counts elements of no stated type */
};

enum trace_format {
    FORMAT_CHAKRA,
    FORMAT_KINETO,
    FORMAT_HLO,
    FORMAT_NATIVE,
    FORMAT_COUNT,
    FORMAT_UNKNOWN = FORMAT_COUNT,
};

extern const char *const trace_format_names[FORMAT_COUNT + 1]; /* ends with NULL */

enum action {
    ACTION_WAIT,     /* for `duration_ps`: the host, or a join */
    ACTION_UNSIZED,  /* communication of which only `duration_ps` is known */
    ACTION_RECORDED, /* compute that took `duration_ps` */
    ACTION_COMPUTE,  /* compute that has a `cost` */
    ACTION_SEND,
    ACTION_RECEIVE,
    ACTION_PERMUTE, /* over a GROUP_PAIRS */
    ACTION_SHIFT,   /* to the member `steps` further on in the team, counting round */

    ACTION_ALL_REDUCE, /* this and the rest are collectives */
    ACTION_REDUCE_SCATTER,
    ACTION_ALL_GATHER,
    ACTION_ALL_TO_ALL,
    ACTION_BROADCAST,
    ACTION_REDUCE,
    ACTION_GATHER,
    ACTION_SCATTER,
    ACTION_BARRIER,
    ACTION_COUNT,
};

extern const char *const action_names[ACTION_COUNT];

static inline bool is_transfer(enum action action) {
    return action >= ACTION_SEND;
}

static inline bool has_peer(enum action action) {
    return action == ACTION_SEND || action == ACTION_RECEIVE;
}

static inline bool has_group(enum action action) {
    return action >= ACTION_PERMUTE;
}

static inline bool is_collective(enum action action) {
    return action >= ACTION_ALL_REDUCE;
}

/* What a recorded duration follows when the chip changes. */
enum rescale_by {
    RESCALE_NONE,
    RESCALE_BY_FLOPS,
    RESCALE_BY_HBM
};

/* The enums are stored in bytes: a large trace holds millions of these. */
struct trace_op {
    uint8_t action;
    uint8_t stream;            /* as in sim/program.h */
    uint8_t rescale_by, dtype; /* of ACTION_RECORDED */
    uint32_t name;             /* in the trace's `names`; 0 takes the action's */
    uint32_t dependency_count; /* the next so many of the sequence's `dependencies` */
    union {
        uint32_t cost, group, peer;
    };
    union {
        uint64_t tag;
        int32_t steps;
        uint32_t algorithm; /* of a collective, in `names`; 0 leaves it open */
        uint64_t settings;  /* whichever of those it has, for comparing */
    };
    uint64_t bytes; /* of this rank's input. A collective may leave them to the other members */
    uint64_t received_bytes; /* of an all-to-all whose file says; otherwise 0 */
    int64_t duration_ps;
    int64_t lead_ps; /* idle time between its last dependency and its start */
    uint64_t place;  /* in the file, for messages */
};

struct sequence {
    const char *file;
    const char *job; /* "" unless several share the machine */
    LIST_OF(struct trace_op) ops;
    LIST_OF(uint32_t) dependencies;
    size_t claimed_dependencies; /* by the operations so far */
};

/* Names of the two operations that bracket the profiler's steps on the first rank. */
#define FIRST_STEP_BEGINS "first step begins"
#define LAST_STEP_ENDS "last step ends"

/* Any may be left zero. */
struct read_options {
    const char *format; /* one of trace_format_names; otherwise it is detected */
    uint32_t max_ops;   /* otherwise MAX_OPS */

    /* Told now and then how much has been read, it may stop the reading. */
    bool (*report)(void *context, double fraction, struct error *err);
    void *context;
};

struct trace {
    enum trace_format format;
    const char *path;

    uint32_t rank_count; /* 0: as many as the machine has chips */
    struct sequence *sequences;
    uint32_t sequence_count; /* `rank_count`, or 1 for a shared sequence */
    size_t op_total, dependency_total;

    struct numbering names;
    struct trace_groups groups;
    struct trace_costs costs;

    const char *place_word;  /* what an operation's `place` counts: "line", "node", "event" */
    bool is_stand_in;        /* the shared sequence was recorded on one rank */
    bool ranks_are_logical;  /* they may go on any chips; otherwise rank i is chip i */
    bool sizes_are_whole;    /* an all-gather's bytes are its output */
    bool sizes_are_elements; /* of unstated width */
    bool uneven_all_to_all;  /* members may bring different sizes */
    const char *refusal;     /* why it can be inspected but not replayed, or NULL */

    uint64_t operations; /* of the first rank, as the format counts them */
    const char *device;  /* the recorded chip's name, or NULL */
    uint64_t device_memory_bytes;
    double recorded_s; /* 0 if the format has no times */
    uint32_t steps;
    double recorded_step_s; /* the first rank's mean */

    struct numbering unpriced;       /* kinds of work whose cost is unknown, */
    LIST_OF(double) unpriced_counts; /* and how often the first rank runs each */

    struct read_options options;
    size_t files_read, file_count;

    struct warnings notes; /* what was assumed */
    struct arena arena;
};

struct trace *trace_new(enum trace_format format, const char *path);
void trace_free(struct trace *trace); /* NULL is fine */

/* Call once. `file` is NULL where each is yet to get its own. */
void trace_make_sequences(struct trace *trace, uint32_t count, const char *file);

/* The next operation added will start only once `earlier` has ended. NO_OP is ignored. */
void sequence_after(struct sequence *sequence, uint32_t earlier);

/* Returns the operation's number. Readers ask trace_check_size() as they go. */
uint32_t trace_add(struct trace *trace, struct sequence *sequence, struct trace_op op);

/* Whether the trace, with `more_ops` yet to come, is within the limits. */
bool trace_check_size(const struct trace *trace, double more_ops, struct error *err);

uint32_t trace_name(struct trace *trace, const char *name);
void trace_add_unpriced(struct trace *trace, const char *kind, double count);

/* Put "file: node 7" before the message in `err`, and return false. */
bool trace_fail_at(const struct trace *trace, const struct sequence *sequence,
                   const struct trace_op *op, struct error *err);

#endif
