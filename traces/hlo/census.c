#include "traces/hlo/census.h"

#include <stdlib.h>

#define MAX_RUNS 0x1p53

struct use {
    uint32_t caller, callee;
    double times;
    bool is_fusion;
    const char *unpriced; /* or NULL for a call */
};

struct tally {
    double runs;
    bool is_fused;
};

void census_note_call(struct census *census, uint32_t caller, uint32_t callee, double times) {
    LIST_ADD(census->uses, ((struct use){caller, callee, times}));
}

void census_note_fusion(struct census *census, uint32_t caller, uint32_t callee) {
    LIST_ADD(census->uses, ((struct use){caller, callee, .times = 1, .is_fusion = true}));
}

void census_note_unpriced(struct census *census, uint32_t caller, const char *kind) {
    LIST_ADD(census->uses, ((struct use){caller, .unpriced = kind}));
}

bool census_report(const struct census *census, const struct module *module, struct trace *trace,
                   struct error *err) {
    struct tally *tallies = allocate(module->computations.count, sizeof *tallies);
    tallies[module->entry].runs = 1;
    /* Backwards, so that a caller's runs are known before they are handed down. */
    for (size_t i = census->uses.count; i-- > 0;) {
        const struct use *use = &census->uses.at[i];
        double runs = tallies[use->caller].runs;
        if (!use->unpriced) {
            tallies[use->callee].runs += runs * use->times;
            tallies[use->callee].is_fused |= use->is_fusion;
        } else if (runs > 0) {
            trace_add_unpriced(trace, use->unpriced, runs);
        }
    }
    double operations = 0;
    for (size_t i = 0; i < module->computations.count; i++)
        if (!tallies[i].is_fused)
            operations += tallies[i].runs * module->computations.at[i].count;
    free(tallies);
    if (!(operations <= MAX_RUNS))
        return FAIL_INPUT(err, "%s: its loops pass the limit of 2^53 instructions", module->path);
    trace->operations = (uint64_t)operations;
    return true;
}
