/* ends.c - a heap of the times at which messages end, in which any may be moved.
 *
 * Pure fluids make lock-step unstable: of k equal messages on a link, one that begins a moment
 * early ends k - 1 moments early, and some rounds later a picosecond has become a different answer.
 * So messages that share a link and would end at nearly the same time end together. */
#include "sim/fair/network.h"

enum {
    NEARLY = 128 /* the share of a message's time, as a divisor, for which it waits for others */
};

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

static bool is_near(const struct connection *connection, int64_t now_ps, int64_t time_ps) {
    return time_ps - now_ps <= (now_ps - connection->began_ps) / NEARLY;
}

/* When the last of the link's messages that are nearly done ends. */
static int64_t last_near_end_ps(const struct fair_network *network, struct fair_link *link,
                                int64_t now_ps) {
    if (link->together_ps >= now_ps)
        return link->together_ps;
    link->together_ps = now_ps;
    for (const struct crossing *on = link->crossings; on; on = on->next) {
        const struct connection *other = on->connection;
        if (other->place_in_ends == NOT_UNDER_WAY)
            continue;
        int64_t end_ps = network->ends.at[other->place_in_ends].time_ps;
        if (end_ps > link->together_ps && is_near(other, now_ps, end_ps))
            link->together_ps = end_ps;
    }
    return link->together_ps;
}

static void wait_for_others(struct fair_network *network, struct connection *connection,
                            int64_t now_ps) {
    if (connection->together_ps || connection->round_sends >= BURST)
        return;
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        struct fair_link *link = &network->links[connection->crossings[i].link];
        int64_t end_ps = link->was_contended ? last_near_end_ps(network, link, now_ps) : 0;
        if (end_ps > now_ps && is_near(connection, now_ps, end_ps))
            connection->together_ps = max_i64(connection->together_ps, end_ps);
    }
}

void ends_take(struct fair_network *network, int64_t now_ps) {
    connection_list *ending = &network->ending;
    ending->count = 0;
    while (ends_next_ps(network) == now_ps) {
        struct connection *connection = network->ends.at[0].connection;
        ends_set(network, connection, NEVER_PS);
        LIST_ADD(*ending, connection);
    }
    for (size_t i = 0; i < ending->count; i++)
        wait_for_others(network, ending->at[i], now_ps);
    size_t count = 0;
    for (size_t i = 0; i < ending->count; i++)
        if (ending->at[i]->together_ps > now_ps)
            ends_set(network, ending->at[i], ending->at[i]->together_ps);
        else
            ending->at[count++] = ending->at[i];
    ending->count = count;
}
