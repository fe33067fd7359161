/* evidence.h - what the database shows about one run, in a size that does not grow with it. */
#ifndef PODSIM_ANALYSIS_EXPLAIN_EVIDENCE_H
#define PODSIM_ANALYSIS_EXPLAIN_EVIDENCE_H

#include "base/numbering.h"
#include "run/store/stored_links.h"

#define NEARLY_EQUAL 0.99

#define LINK_COLUMNS                                                                               \
    "link_id, src, dst, kind, tier, bandwidth_Bps, bytes, utilization, wait_s, max_queue_bytes"

/* The JSON members are arrays of objects. */
struct evidence {
    struct store *store;
    int64_t run_id;
    struct result *result;

    /* Of the simulation behind links and chips: the run's time, or one step of an `infer`. */
    double span_s;

    json_t *operations; /* name, axis, count, time_s and bytes of the longest */
    json_t *time_parts; /* name and time_s; they add up to the run's time */

    /* From evidence_read_links(). The tiers are as in the view tier_load, the busiest first, with
     * the ids first_link and busiest_link, and how many links are "alike": nearly as busy. */
    json_t *tiers;
    struct numbering faulty_devices;
    struct text *faulty_links; /* for each of them */
};

/* `run_id` may be LATEST_RUN. Free the evidence even after a failure. */
bool evidence_load(struct evidence *evidence, struct store *store, int64_t run_id,
                   struct error *err);
void evidence_free(struct evidence *evidence);

/* Is shown the links tier by tier, those with the lowest ids first. */
struct link_visitor {
    void *context;
    bool (*start_tier)(void *context, json_t *tier); /* whether it wants it; NULL for all */
    void (*visit)(void *context, const struct stored_link *link);
};

/* Complete the evidence. It may take seconds, so whatever else needs every link comes along. */
bool evidence_read_links(struct evidence *evidence, const struct link_visitor *visitors,
                         size_t count, struct error *err);

/* "3, 4, 9": the ids of the links to and from the `device` of one of the run's faults. */
const char *evidence_links_at(const struct evidence *evidence, const char *faulty_device);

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
