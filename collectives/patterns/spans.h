/* spans.h - a lane's rounds, stated as the spans in which it sends and in which it receives. */
#ifndef PODSIM_COLLECTIVES_PATTERNS_SPANS_H
#define PODSIM_COLLECTIVES_PATTERNS_SPANS_H

#include "sim/schedule.h"

#include <stddef.h>

/* In each of `count` rounds from `first` on, so many messages go out and so many come in. */
struct round_span {
    uint32_t first, count;
    uint32_t sends, receives;
};

/* The run of rounds that begins at `round`. Spans add up where they overlap. */
struct rounds rounds_of_spans(const struct round_span *spans, size_t count, uint32_t round);

/* The same for a member of a chain that passes on `slices` messages from its first member to its
 * last. The member at `position` sends slice k in round position + k. */
struct rounds chain_rounds(uint32_t position, uint32_t members, uint32_t slices, uint32_t round);

#endif
