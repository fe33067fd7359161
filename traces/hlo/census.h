/* census.h - how often each computation of an HLO module runs, and so how many instructions do. */
#ifndef PODSIM_TRACES_HLO_CENSUS_H
#define PODSIM_TRACES_HLO_CENSUS_H

#include "traces/hlo/module.h"

/* A zeroed struct is empty; free `uses.at`. Note all uses within a computation before any of it. */
struct census {
    LIST_OF(struct use) uses;
};

/* Each run of the computation `caller` runs `callee` so many times. */
void census_note_call(struct census *census, uint32_t caller, uint32_t callee, double times);

/* Or runs it once as a fusion, which is one instruction whatever it holds. */
void census_note_fusion(struct census *census, uint32_t caller, uint32_t callee);

/* Or does a piece of work that has no price. `kind` must outlive the census. */
void census_note_unpriced(struct census *census, uint32_t caller, const char *kind);

/* Set the trace's `operations` and what is unpriced in it, for one run of the entry. */
bool census_report(const struct census *census, const struct module *module, struct trace *trace,
                   struct error *err);

#endif
