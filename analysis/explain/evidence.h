/* evidence.h - what the database shows about one run, in a size that does not grow with it. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_EVIDENCE_H
#define PODSIM_ANALYSIS_EXPLAIN_EVIDENCE_H

#include "run/store/store.h"

#define LINK_COLUMNS                                                                               \
    "link_id, src, dst, kind, tier, bandwidth_Bps, bytes, utilization, wait_s, max_queue_bytes"

/* The JSON members are arrays of objects. */
struct evidence {
    struct store *store;
    int64_t run_id;
    struct result *result;

    /* Of the simulation behind links and chips: the run's time, or one step of an `infer`. */
    double span_s;

    json_t *tiers;      /* as in the view tier_load, with first_link; the busiest first */
    json_t *operations; /* name, axis, count, time_s and bytes of the longest */
    json_t *time_parts; /* name and time_s; they add up to the run's time */
};

/* `run_id` may be LATEST_RUN. Free the evidence even after a failure. */
bool evidence_load(struct evidence *evidence, struct store *store, int64_t run_id,
                   struct error *err);
void evidence_free(struct evidence *evidence);

/* `time_s` as a share of the span. */
static inline double evidence_share(const struct evidence *evidence, double time_s) {
    return evidence->span_s > 0 ? time_s / evidence->span_s : 0;
}

static inline bool is_torus_axis(const char *tier) {
    return has_word("x y z", tier);
}

/* Rows of a query in which ?1 is the run. `format` is sqlite3_mprintf()'s: texts go in by %Q. */
json_t *evidence_query(const struct evidence *evidence, struct error *err, const char *format, ...);

#endif
