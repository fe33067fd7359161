/* matching.h - find which operations of different ranks are one transfer.
 *
 * A *channel* is a team of a group, or a source, a target and a tag. The k-th operation that each
 * of its members has on a channel belongs to the channel's k-th *match*. */
#ifndef PODSIM_TRACES_REPLAY_MATCHING_H
#define PODSIM_TRACES_REPLAY_MATCHING_H

#include "traces/replay/mapping.h"

#define NO_MATCH UINT32_MAX

struct match {
    const struct trace_op *op; /* of `rank`, the first member that knows its size, if any does */
    uint32_t rank;
    uint32_t channel;
    uint32_t members, arrivals;
    uint64_t bytes; /* the most that a member brings or takes away, or UNKNOWN_BYTES */
};

/* A zeroed struct is empty. */
struct matching {
    LIST_OF(struct match) matches;
    LIST_OF(uint32_t) match_of; /* each transfer, role by role; NO_MATCH if it moves nothing */
    uint32_t channel_count;
};

/* Fails as ERROR_RUN, naming the ranks, the operation and the sizes, where members disagree or one
 * never comes. Free it either way. */
bool matching_find(struct matching *matching, const struct rank_mapping *mapping,
                   struct warnings *notes, struct error *err);
void matching_free(struct matching *matching);

/* Add "rank 0 has a recv of 8 bytes from rank 1 (file, line 4)" to the message. */
void append_transfer(const struct rank_mapping *mapping, const struct trace_op *op, uint32_t rank,
                     struct error *err);

#endif
