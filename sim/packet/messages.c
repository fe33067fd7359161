/* messages.c - the messages at a port take turns, a packet each, as credit allows. Those of one
 * lane for one receiver are a connection, and go one after another.
 *
 * A message is delivered by its last packet. A streamed one is delivered by its first, which opens
 * a *stream* at the receiver until the last is in. While a stream is open, its lane cannot end, and
 * the messages of that lane's later rounds keep their last packet back. A round that awaits nothing
 * holds its lane in the same way, by a stream that is open until its message has left. */
#include "sim/engine/hop.h"
#include "sim/packet/network.h"

#include <stdlib.h>

struct chip_streams {
    LIST_OF(uint64_t) open; /* the keys of their rounds */
    struct line held;       /* messages, and lanes */
};

void messages_prepare(struct packet_network *network) {
    network->streams = allocate(network->chip_count, sizeof *network->streams);
}

void messages_free(struct packet_network *network) {
    for (uint32_t slot = 0; slot < network->chip_count; slot++)
        free(network->streams[slot].open.at);
    free(network->streams);
}

static void open_stream(struct chip_streams *streams, uint64_t key) {
    LIST_ADD(streams->open, key);
}

static bool same_lane(uint64_t key, uint64_t other) {
    return key >> KEY_LANE_SHIFT == other >> KEY_LANE_SHIFT;
}

/* The earliest open stream of the lane that `key` names; UINT64_MAX if there is none. */
static uint64_t earliest_open(const struct chip_streams *streams, uint64_t key) {
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < streams->open.count; i++)
        if (same_lane(streams->open.at[i], key) && streams->open.at[i] < earliest)
            earliest = streams->open.at[i];
    return earliest;
}

/* A lane waits for the streams of its present round too, a message only for earlier ones. */
static bool is_held_by(const struct waiter *waiter, uint64_t open_key) {
    return waiter->transfer ? open_key < waiter->lane_key : open_key <= waiter->lane_key;
}

static struct line *messages_at(const struct engine *engine, uint32_t slot, uint32_t port) {
    return &port_channel(port_at(engine, slot, port), 0)->waiting;
}

/* Packets start by a timer, so that all the messages of this instant take turns from the first. */
static void queue_at_port(struct engine *engine, uint32_t slot, struct waiter *message,
                          int64_t now_ps) {
    struct line *line = messages_at(engine, slot, message->port);
    if (!line->last)
        timer_set(engine, message->event.node, EVENT_INJECT, message->port, now_ps, now_ps);
    line_add(line, message);
}

/* The message of an earlier round that is leaving on the same connection, if there is one. */
static struct waiter *message_ahead(struct line line, const struct waiter *message) {
    if (!line.last || !key_round(message->lane_key))
        return NULL;
    struct waiter *other = line.last;
    do {
        if (same_lane(other->lane_key, message->lane_key) && other->lane_key < message->lane_key &&
            other->event.dst == message->event.dst)
            return other;
    } while ((other = other->next) != line.last);
    return NULL;
}

/* Take the first message off a port's line; the one behind it takes its place. */
static struct waiter *leave_line(struct line *line) {
    struct waiter *message = line_take(line);
    if (message->behind.last) {
        struct waiter *next = line_take(&message->behind);
        next->behind = message->behind;
        message->behind.last = NULL;
        line_add(line, next);
    }
    return message;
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
    if (message->holds_lane)
        open_stream(&engine->packets->streams[transfer->slot], lane->key);
    transfer->unsent++;
    struct waiter *ahead = message_ahead(*messages_at(engine, transfer->slot, lane->port), message);
    if (ahead)
        line_add(&ahead->behind, message);
    else
        queue_at_port(engine, transfer->slot, message, now_ps);
}

bool messages_hold_lane(struct engine *engine, uint32_t slot, const struct lane *lane) {
    struct chip_streams *streams = &engine->packets->streams[slot];
    if (earliest_open(streams, lane->key) > lane->key)
        return false;
    struct waiter *waiter = waiter_new(engine->packets);
    *waiter = (struct waiter){.event = lane->chunk, .lane_key = lane->key};
    line_add(&streams->held, waiter);
    return true;
}

static struct event next_packet(const struct waiter *message, uint32_t most_bytes, int64_t now_ps) {
    struct event packet = message->event;
    bool is_last = message->bytes_left <= most_bytes;
    packet.time_ps = now_ps;
    packet.tail_ps = is_last ? packet.tail_ps : 0;
    packet.bytes = (is_last ? message->bytes_left | PACKET_IS_LAST : most_bytes) |
                   (message->bytes_left == message->event.bytes ? PACKET_IS_FIRST : 0);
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

void messages_resume(struct engine *engine, uint32_t slot, uint32_t port, int64_t now_ps) {
    struct chip_streams *streams = &engine->packets->streams[slot];
    struct line *line = messages_at(engine, slot, port);
    while (line->last) {
        struct waiter *message = line_first(*line);
        struct event packet = next_packet(message, engine->fabric->packet_bytes, now_ps);
        bool is_last = packet.bytes & PACKET_IS_LAST;
        if (is_last && is_held_by(message, earliest_open(streams, message->lane_key))) {
            line_add(&streams->held, leave_line(line));
            continue;
        }
        struct departure departure;
        if (!router_inject(engine, slot, port, &packet, &departure))
            return;
        message->bytes_left -= packet_bytes(&packet);
        message->transfer->sent_bytes += departure.bytes;
        if (is_last)
            end_message(engine, leave_line(line), departure.tail_ps, now_ps);
        else
            line->last = message;
    }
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

void messages_open_stream(struct engine *engine, uint32_t slot, const struct event *event) {
    open_stream(&engine->packets->streams[slot], event->key);
    transfer_deliver(engine, slot, event);
}

static void release_held(struct engine *engine, uint32_t slot, struct waiter *waiter,
                         int64_t now_ps) {
    if (waiter->transfer) {
        queue_at_port(engine, slot, waiter, now_ps);
        return;
    }
    timer_set(engine, waiter->event.node, EVENT_WAKE, waiter->lane_key, now_ps,
              max_i64(now_ps, waiter->event.tail_ps));
    waiter_release(engine->packets, waiter);
}

void messages_close_stream(struct engine *engine, uint32_t slot, const struct event *event) {
    struct chip_streams *streams = &engine->packets->streams[slot];
    size_t index = 0;
    while (streams->open.at[index] != event->key)
        index++;
    streams->open.at[index] = streams->open.at[--streams->open.count];

    uint64_t open_key = earliest_open(streams, event->key);
    struct line held = streams->held;
    streams->held.last = NULL;
    while (held.last) {
        struct waiter *waiter = line_take(&held);
        if (!same_lane(waiter->lane_key, event->key) || is_held_by(waiter, open_key))
            line_add(&streams->held, waiter);
        else
            release_held(engine, slot, waiter, event->time_ps);
    }
}
