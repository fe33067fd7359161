/* observer.h - what a run keeps only on request: each link's bytes per interval, watched links'
 * bytes by label, and the spans of operations. It only reads the engine's state. */
#ifndef PODSIM_SIM_ENGINE_OBSERVER_H
#define PODSIM_SIM_ENGINE_OBSERVER_H

#include "sim/engine/block.h"
#include "sim/run.h"

struct interval {
    int64_t index;
    uint64_t bytes;
};

/* The intervals in which a link was busy, in order. */
struct link_history {
    struct interval *intervals;
    size_t count, capacity;
    uint64_t cables; /* the real ones that the link stands for; each gets a row an interval */
};

struct observer {
    const struct block *block;
    const struct run_options *options;
    uint32_t label_count;

    struct link_history *histories; /* by link; NULL unless sampling */
    uint64_t sample_rows;

    size_t *watched_links;  /* by watch: the link's index here, or SIZE_MAX */
    uint128 *watched_bytes; /* by watch, then label */

    uint32_t *timeline_slots; /* by timeline chip: its slot here, or NO_NODE */
    LIST_OF(struct op_span) spans;
};

/* NULL when the options ask for nothing. */
struct observer *observer_new(const struct block *block, const struct run_options *options,
                              uint32_t label_count);
void observer_free(struct observer *observer);

/* The bytes crossed the link at an even pace. On one link, `end_ps` never falls. */
void observer_see_bytes(struct observer *observer, size_t link, uint32_t label, uint64_t bytes,
                        int64_t start_ps, int64_t end_ps);
void observer_see_op(struct observer *observer, uint32_t slot, const struct op *op,
                     int64_t start_ps, int64_t end_ps);

/* Count the bytes for that label, if the link is watched. */
void observer_watch(struct observer *observer, size_t link, uint32_t label, uint128 bytes);

static inline bool observer_is_full(const struct observer *observer) {
    return observer->sample_rows > MAX_SAMPLE_ROWS;
}

/* Collective, when the run stops: adds up the ranks' counts, and fails on too many samples. */
bool observer_check(struct observer *observer, struct ranks *ranks, struct error *err);

#endif
