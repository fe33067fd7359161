#include "collectives/patterns/spans.h"

#include "base/integers.h"
#include "base/memory.h"

struct rounds rounds_of_spans(const struct round_span *spans, size_t count, uint32_t round) {
    struct rounds rounds = {0};
    uint32_t next_change = UINT32_MAX;
    for (const struct round_span *span = spans; span < spans + count; span++) {
        uint32_t end = span->first + span->count;
        if (!span->count || end <= round || !(span->sends || span->receives))
            continue;
        next_change = min_u32(next_change, round < span->first ? span->first : end);
        if (round >= span->first) {
            rounds.sends += span->sends;
            rounds.receives += span->receives;
        }
    }
    rounds.count = next_change == UINT32_MAX ? 0 : next_change - round;
    return rounds;
}

struct rounds chain_rounds(uint32_t position, uint32_t members, uint32_t slices, uint32_t round) {
    struct round_span spans[] = {{position, slices, .sends = position + 1 < members},
                                 {position - 1, slices, .receives = position > 0}};
    return rounds_of_spans(spans, COUNT_OF(spans), round);
}
