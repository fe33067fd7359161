/* link_spans.h - a run's cables, in the few rows that schema/2-tables.sql describes. */
#ifndef PODSIM_RUN_STORE_LINK_SPANS_H
#define PODSIM_RUN_STORE_LINK_SPANS_H

#include "run/store/details.h"
#include "topology/faults/damage.h"

enum {
    KIND_BYTES = 16,
    SPAN_IDS = 1024 /* no span crosses a multiple of this, so that one id is quickly found */
};

/* Each of the three starts with its set's number within the run, for the database to replace. */

struct cable_set_row {
    uint64_t cable_set, time_ps, reach;
    double jitter;
    uint64_t cubic, square, linear, constant;
    uint64_t fingerprint; /* of the cables' ids, ends and places, and of these two */
    char kind[KIND_BYTES], tier[KIND_BYTES];
};

/* NaN is NULL. */
struct link_span_row {
    uint64_t cable_set, first_id, reach;
    double bandwidth_Bps;
    uint64_t bytes, spare_bytes, busy_ps;
    double sending_s, wait_s, max_queue_bytes;
};

struct cable_row {
    uint64_t cable_set, link_id, place;
    char src[NODE_NAME_BYTES], dst[NODE_NAME_BYTES];
};

/* Collective, as result_each_row(). The sets come first, then spans, then the cables wanted. */
void each_link_row(const struct result *result, const struct row_reader *reader);

#endif
