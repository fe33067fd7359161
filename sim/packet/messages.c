/* messages.c - the messages at a port take turns, a packet each, as credit allows. Those of one
 * lane for one receiver are a connection, and go one after another.
 *
 * A message leaves no faster than its first link can carry it or, where there are switches, than
 * the slowest of its route, as a NIC paces it. Otherwise it would fill the buffers at once, ahead
 * of any that came a picosecond later.
 *
 * A message is delivered by its last packet, which it keeps back while streams.h holds it. A
 * streamed one is delivered by its first. */
#include "sim/engine/hop.h"
#include "sim/engine/streams.h"
#include "sim/packet/network.h"

#include <math.h>

/* Of its first link's rate. A route that is slower still has the second service level; assumed. */
#define SLOW_ROUTE_SHARE 0.4

static struct channel *first_channel(const struct engine *engine, uint32_t slot,
                                     const struct waiter *message) {
    return port_channel(port_at(engine, slot, message->port), message->level);
}

static void wake_channel(struct engine *engine, uint32_t slot, const struct waiter *message,
                         int64_t now_ps, int64_t wake_ps) {
    first_channel(engine, slot, message)->wake_ps = wake_ps;
    timer_set(engine, message->event.node, EVENT_INJECT, message->port, now_ps, wake_ps);
}

/* Packets start by a timer, so that all the messages of this instant take turns from the first. */
static void queue_at_port(struct engine *engine, uint32_t slot, struct waiter *message,
                          int64_t now_ps) {
    struct channel *channel = first_channel(engine, slot, message);
    if (!channel->waiting.last || channel->wake_ps > now_ps)
        wake_channel(engine, slot, message, now_ps, now_ps);
    line_add(&channel->waiting, message);
}

/* The message of an earlier round that is leaving on the same connection, if there is one. */
static struct waiter *message_ahead(struct line line, const struct waiter *message) {
    if (!line.last || !key_round(message->lane_key))
        return NULL;
    struct waiter *other = line.last;
    do {
        if (keys_share_lane(other->lane_key, message->lane_key) &&
            other->lane_key < message->lane_key && other->event.dst == message->event.dst)
            return other;
    } while ((other = other->next) != line.last);
    return NULL;
}

/* Take the first message off a port's line; the one behind it goes on at its pace. */
static struct waiter *leave_line(struct line *line) {
    struct waiter *message = line_first(*line);
    if (message->behind.last)
        line_first(message->behind)->due_ps = message->due_ps;
    return line_take_turn(line);
}

static void set_pace(const struct fabric *fabric, struct waiter *message) {
    const struct event *chunk = &message->event;
    if (chunk->bytes <= BURST_BYTES || chunk->merge_kind != MERGE_NONE)
        return;
    struct link_spec link = fabric->ops->link(fabric, chunk->node, message->port);
    double first_Bps = link.rate_Bps, slowest_Bps = first_Bps;
    for (uint64_t route = chunk->route; fabric->nodes > fabric->chips && link.to != chunk->dst;) {
        uint32_t port = fabric->ops->next_port(fabric, link.to, chunk->dst, &route);
        link = fabric->ops->link(fabric, link.to, port);
        slowest_Bps = fmin(slowest_Bps, link.rate_Bps);
    }
    message->ps_per_byte = PS_PER_S / slowest_Bps * (1 + (double)chunk->wire_excess);
    message->level = slowest_Bps < SLOW_ROUTE_SHARE * first_Bps;
    message->burst_ps = ps_from_s(BURST_BYTES / slowest_Bps);
}

void messages_send(struct engine *engine, struct transfer *transfer, const struct lane *lane,
                   int64_t now_ps) {
    struct waiter *message = waiter_new(engine->packets);
    *message = (struct waiter){.event = lane->chunk,
                               .bytes_left = lane->chunk.bytes,
                               .lane_key = lane->key,
                               .transfer = transfer,
                               .port = lane->port,
                               .holds_lane = !lane->receives};
    set_pace(engine->fabric, message);
    if (message->holds_lane)
        streams_open(engine, transfer->slot, lane->key);
    transfer->unsent++;
    struct waiter *ahead =
        message_ahead(first_channel(engine, transfer->slot, message)->waiting, message);
    if (ahead)
        line_add(&ahead->behind, message);
    else
        queue_at_port(engine, transfer->slot, message, now_ps);
}

void messages_release(struct engine *engine, uint32_t slot, void *message, int64_t now_ps) {
    queue_at_port(engine, slot, message, now_ps);
}

static struct event next_packet(const struct waiter *message, uint32_t most_bytes, int64_t now_ps) {
    struct event packet = message->event;
    bool is_last = message->bytes_left <= most_bytes;
    packet.time_ps = now_ps;
    packet.tail_ps = is_last ? packet.tail_ps : 0;
    packet.bytes = (is_last ? message->bytes_left | PACKET_IS_LAST : most_bytes) |
                   (message->bytes_left == message->event.bytes ? PACKET_IS_FIRST : 0) |
                   (uint64_t)message->level << PACKET_FIELD_BITS;
    return packet;
}

static void end_message(struct engine *engine, struct waiter *message, int64_t left_ps,
                        int64_t now_ps) {
    if (message->holds_lane)
        timer_set(engine, message->event.node, EVENT_STREAM_CLOSE, message->lane_key, now_ps,
                  left_ps);
    transfer_sent(engine, message->transfer, left_ps, now_ps);
    waiter_release(engine->packets, message);
}

/* Turn the line to the first message that may send. If none may, wake the port when one can. */
static bool find_turn(struct engine *engine, uint32_t slot, struct channel *channel,
                      int64_t now_ps) {
    struct line *line = &channel->waiting;
    int64_t due_ps = INT64_MAX;
    const struct waiter *last = line->last;
    do {
        struct waiter *message = line_first(*line);
        if (message->due_ps <= now_ps + message->burst_ps)
            return true;
        due_ps = min_i64(due_ps, message->due_ps);
        line->last = message;
    } while (line->last != last);
    if (channel->wake_ps <= now_ps || channel->wake_ps > due_ps)
        wake_channel(engine, slot, last, now_ps, due_ps);
    return false;
}

bool messages_send_packet(struct engine *engine, uint32_t slot, uint32_t port, uint32_t level,
                          int64_t now_ps) {
    struct channel *channel = port_channel(port_at(engine, slot, port), level);
    struct line *line = &channel->waiting;
    while (line->last && find_turn(engine, slot, channel, now_ps)) {
        struct waiter *message = line_first(*line);
        struct event packet = next_packet(message, engine->fabric->packet_bytes, now_ps);
        bool is_last = packet.bytes & PACKET_IS_LAST;
        if (is_last && streams_hold_message(engine, slot, message->lane_key, message)) {
            leave_line(line);
            continue;
        }
        struct departure departure;
        if (!router_inject(engine, slot, port, &packet, &departure))
            return false;
        message->bytes_left -= packet_bytes(&packet);
        message->due_ps =
            max_i64(message->due_ps, now_ps) +
            (int64_t)fmin(packet_bytes(&packet) * message->ps_per_byte, TIME_LIMIT_PS);
        message->transfer->sent_bytes += departure.bytes;
        if (is_last)
            end_message(engine, leave_line(line), departure.tail_ps, now_ps);
        else
            line->last = message;
        return true;
    }
    return false;
}

void messages_arrive(struct engine *engine, const struct link *link, const struct event *packet,
                     struct departure departure) {
    bool is_first = packet->bytes & PACKET_IS_FIRST, is_last = packet->bytes & PACKET_IS_LAST;
    if (!is_last && !packet->streamed)
        return;
    int64_t way_ps = link->latency_ps + packet->delay_ps;
    int64_t time_ps =
        way_ps + (packet->streamed && is_first ? departure.head_ps : departure.tail_ps);
    struct event *arrival = link_add_event(engine, link, time_ps);
    *arrival = *packet;
    arrival->time_ps = time_ps;
    arrival->tail_ps = way_ps + departure.tail_ps;
    arrival->node = packet->dst;
    if (!packet->streamed || is_first == is_last)
        arrival->kind = EVENT_DELIVERY;
    else
        arrival->kind = is_first ? EVENT_STREAM_OPEN : EVENT_STREAM_CLOSE;
}
