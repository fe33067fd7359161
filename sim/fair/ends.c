/* ends.c - a heap of the times at which messages end, in which any may be moved. */
#include "sim/fair/network.h"

static void put(struct message_end *ends, size_t at, struct message_end end) {
    ends[at] = end;
    end.connection->place_in_ends = (uint32_t)at;
}

static void sift(struct message_end *ends, size_t count, size_t at, struct message_end end) {
    for (; at > 0 && end.time_ps < ends[(at - 1) / 2].time_ps; at = (at - 1) / 2)
        put(ends, at, ends[(at - 1) / 2]);
    for (size_t child = 2 * at + 1; child < count; at = child, child = 2 * at + 1) {
        child += child + 1 < count && ends[child + 1].time_ps < ends[child].time_ps;
        if (ends[child].time_ps >= end.time_ps)
            break;
        put(ends, at, ends[child]);
    }
    put(ends, at, end);
}

void ends_set(struct fair_network *network, struct connection *connection, int64_t time_ps) {
    size_t at = connection->place_in_ends;
    struct message_end end = {time_ps, connection};
    if (time_ps == NEVER_PS) {
        connection->place_in_ends = NOT_UNDER_WAY;
        if (at == NOT_UNDER_WAY || at == --network->ends.count)
            return;
        end = network->ends.at[network->ends.count];
    } else if (at == NOT_UNDER_WAY) {
        at = network->ends.count;
        LIST_ADD(network->ends, end);
    }
    sift(network->ends.at, network->ends.count, at, end);
}
