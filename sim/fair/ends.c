/* ends.c - a heap of the times at which messages end, in which any may be moved.
 *
 * Messages that would end at nearly the same time end together (sim/lock_step.h). Between
 * neighbours that takes in the messages of one link, which leaves ranks independent. Longer routes
 * pass a lead on from link to link, so there it takes in all messages of about one size that were
 * held back, wherever they are. */
#include "sim/fair/network.h"

#include "sim/lock_step.h"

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
    return time_ps - now_ps <= (now_ps - connection->began_ps) / NEARLY_OF_TIME;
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

static bool may_wait(const struct connection *connection) {
    return !connection->together_ps && connection->round_sends < BURST;
}

static void wait_on_link(struct fair_network *network, struct connection *connection,
                         int64_t now_ps) {
    struct fair_link *link = &network->links[connection->crossings[0].link];
    if (!link->was_contended || !may_wait(connection))
        return;
    int64_t end_ps = last_near_end_ps(network, link, now_ps);
    if (end_ps > now_ps && is_near(connection, now_ps, end_ps))
        connection->together_ps = end_ps;
}

/* How long a message that is done at `end_ps` will wait for its like on other links. */
static int64_t patience_ps(const struct connection *connection, int64_t end_ps) {
    if (connection->crossing_count == 1 || !may_wait(connection))
        return 0;
    return lock_step_patience_ps(end_ps - connection->began_ps, connection->alone_ps);
}

static struct meeting *meeting_of(struct fair_network *network,
                                  const struct connection *connection) {
    return &network->meetings[floor_log2(connection->first->bytes | 1)];
}

/* Of the messages from that place of the heap down, the last end that the meeting can wait for. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the heap
static int64_t last_in_time_ps(struct fair_network *network, const struct meeting *meeting,
                               size_t at) {
    if (at >= network->ends.count || network->ends.at[at].time_ps > meeting->deadline_ps)
        return 0;
    struct message_end end = network->ends.at[at];
    int64_t last_ps = max_i64(last_in_time_ps(network, meeting, 2 * at + 1),
                              last_in_time_ps(network, meeting, 2 * at + 2));
    bool is_last = end.time_ps > last_ps && meeting_of(network, end.connection) == meeting &&
                   patience_ps(end.connection, end.time_ps) > 0;
    return is_last ? end.time_ps : last_ps;
}

/* Where no meeting lies ahead, the least patient of the ending messages sets a new one's deadline.
 * False if none of them would wait. */
static bool call_meetings(struct fair_network *network, int64_t now_ps) {
    bool would_wait = false;
    for (size_t i = 0; i < network->ending.count; i++) {
        int64_t deadline_ps = now_ps + patience_ps(network->ending.at[i], now_ps);
        if (deadline_ps == now_ps)
            continue;
        would_wait = true;
        struct meeting *meeting = meeting_of(network, network->ending.at[i]);
        if (meeting->time_ps < now_ps &&
            (!meeting->deadline_ps || deadline_ps < meeting->deadline_ps))
            meeting->deadline_ps = deadline_ps;
    }
    return would_wait;
}

static void wait_for_meeting(struct fair_network *network, struct connection *connection,
                             int64_t now_ps) {
    struct meeting *meeting = meeting_of(network, connection);
    if (meeting->deadline_ps)
        *meeting = (struct meeting){.time_ps = last_in_time_ps(network, meeting, 0)};
    if (meeting->time_ps > now_ps && meeting->time_ps - now_ps <= patience_ps(connection, now_ps))
        connection->together_ps = meeting->time_ps;
}

bool ends_take(struct fair_network *network, int64_t now_ps) {
    connection_list *ending = &network->ending;
    ending->count = 0;
    while (ends_next_ps(network) == now_ps) {
        struct connection *connection = network->ends.at[0].connection;
        ends_set(network, connection, NEVER_PS);
        LIST_ADD(*ending, connection);
    }
    bool meets = call_meetings(network, now_ps);
    for (size_t i = 0; i < ending->count; i++)
        if (ending->at[i]->crossing_count == 1)
            wait_on_link(network, ending->at[i], now_ps);
        else if (meets)
            wait_for_meeting(network, ending->at[i], now_ps);
    size_t count = 0;
    for (size_t i = 0; i < ending->count; i++)
        if (ending->at[i]->together_ps > now_ps)
            ends_set(network, ending->at[i], ending->at[i]->together_ps);
        else
            ending->at[count++] = ending->at[i];
    ending->count = count;
    return meets;
}
