/* planner.h - the cache of schedules, for the files of collectives/ alone. */
#ifndef PODSIM_COLLECTIVES_PLANNER_H
#define PODSIM_COLLECTIVES_PLANNER_H

#include "base/numbering.h"
#include "collectives/collective.h"
#include "collectives/plan/algorithm.h"

struct planner {
    const struct machine *machine;
    struct arena *arena;
    struct numbering requests;
    const struct schedule **schedules; /* by the request's number */
    size_t capacity;
};

enum request_kind {
    REQUEST_COLLECTIVE,
    REQUEST_ALONG,
    REQUEST_BETWEEN,
    REQUEST_PERMUTE
};

/* Where the schedule for this request is kept: NULL there until it is made. `details` tell apart
 * requests of one kind. The place is good until the next call. */
const struct schedule **planner_place(struct planner *planner, enum request_kind kind,
                                      const struct group *group, uint64_t bytes, int64_t details);

/* The input for planning `request`, whose members it moves into the planner's arena. */
struct plan_input planner_input(struct planner *planner, struct collective_request *request);

/* From rank 0 to rank 1 of a group of two (point_to_point.c). */
struct collective *plan_send_recv(const struct plan_input *input);

#endif
