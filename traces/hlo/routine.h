/* routine.h - an HLO computation boiled down to the stages that take time.
 *
 * Compute between two transfers merges into one cost, and so does a whole loop that holds no
 * transfer. */
#ifndef PODSIM_TRACES_HLO_ROUTINE_H
#define PODSIM_TRACES_HLO_ROUTINE_H

#include "traces/hlo/memory_traffic.h"
#include "traces/hlo/replica_groups.h"

#define NO_STAGE UINT32_MAX

enum stage_kind {
    STAGE_RUN,   /* run `op` to its end */
    STAGE_START, /* start `op`, and go on */
    STAGE_AWAIT, /* wait for the stage `subject`; for NO_STAGE, for whatever started last */
    STAGE_CALL,  /* run the routine `subject`, `times` over */
};

struct routine_stage {
    enum stage_kind kind;
    uint32_t subject;
    double times;
    struct trace_op op;
};

struct routine {
    enum {
        ROUTINE_NEW,
        ROUTINE_OPEN,
        ROUTINE_DONE
    } state;
    LIST_OF(struct routine_stage) stages;
    uint32_t pending_cost; /* of the compute since the last stage, while it is open */
    uint8_t copy_stream;   /* where it runs if it is started asynchronously */
    uint32_t depth;        /* of calls below it */
    double stage_runs;     /* with calls written out */
    double runs;           /* in the whole module */

    /* For when it is fused. */
    bool is_fused;
    uint32_t arithmetic; /* a cost */
    struct fusion_footprint footprint;
};

void routine_open(struct routine *routine);

/* `cost` runs `times` over after all that was added before. */
void routine_add_compute(struct routine *routine, struct trace_costs *costs, uint32_t cost,
                         double times);

/* Returns the stage's number. */
uint32_t routine_add_stage(struct routine *routine, struct routine_stage stage);

/* `all` are the module's routines, by computation. */
void routine_close(struct routine *routine, const struct routine *all);

/* Of a closed routine. */
const struct trace_op *routine_first_transfer(const struct routine *routine); /* or NULL */
bool routine_only_computes(const struct routine *routine);
uint32_t routine_whole_cost(const struct routine *routine); /* of one that only computes */

/* Write `all[entry]` and all that it calls into the trace's one sequence. Fails on its limits. */
bool routines_write_out(const struct routine *all, uint32_t entry, struct trace *trace,
                        struct error *err);

/* Write the module into the trace of `groups`, with its `operations` and what cannot be priced. */
bool module_compile(struct hlo_module *module, struct replica_groups *groups, struct error *err);

#endif
