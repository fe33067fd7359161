/* connections.c - puts messages on connections, and delivers and counts them when they end. */
#include "base/hash.h"
#include "sim/engine/hop.h"
#include "sim/engine/streams.h"
#include "sim/fair/network.h"

#include <math.h>
#include <stdlib.h>

enum {
    FIRST_BUCKETS = 64
};

static struct connection **bucket_of(const struct fair_network *network,
                                     const struct transfer *transfer, uint32_t dst,
                                     uint64_t route) {
    uint64_t hash = hash_add((uintptr_t)transfer + route, dst);
    return &network->buckets[hash & (network->bucket_count - 1)];
}

static void add_to_bucket(struct fair_network *network, struct connection *connection) {
    struct connection **bucket =
        bucket_of(network, connection->transfer, connection->dst, connection->route);
    connection->next_in_bucket = *bucket;
    *bucket = connection;
}

static void grow_buckets(struct fair_network *network) {
    struct connection **old = network->buckets;
    size_t old_count = network->bucket_count;
    network->bucket_count = old_count ? 2 * old_count : FIRST_BUCKETS;
    network->buckets = allocate(network->bucket_count, sizeof(struct connection *));
    for (size_t i = 0; i < old_count; i++)
        for (struct connection *connection = old[i], *next; connection; connection = next) {
            next = connection->next_in_bucket;
            add_to_bucket(network, connection);
        }
    free(old);
}

/* Fill network->route. False if another rank holds one of its links. */
static bool follow_route(struct engine *engine, const struct lane *lane) {
    struct fair_network *network = engine->fair;
    const struct block *block = &engine->block;
    struct event chunk = lane->chunk;
    network->route.count = 0;
    for (uint32_t port = lane->port;;) {
        struct hop hop = hop_by_port(engine, block_links_of(block, block->slot_of_node[chunk.node]),
                                     &chunk, port, chunk.route, block->folded.count);
        bool arrives = hop.to == chunk.dst;
        bool merges = merges_on_link(chunk.merge_kind, !network->route.count, arrives);
        struct crossing crossing = {.link = (uint32_t)(hop.link - block->links),
                                    .merge = merges ? chunk.merge : 1};
        crossing.use = hop.weight * use_of_one(&crossing);
        LIST_ADD(network->route, crossing);
        if (arrives || hop.link->neighbour)
            return arrives;
        chunk.node = hop.to;
        port = engine->fabric->ops->next_port(engine->fabric, chunk.node, chunk.dst, &chunk.route);
    }
}

static uint32_t route_class(uint32_t links) {
    return floor_log2(2 * (uint64_t)links - 1);
}

void connection_recycle(struct fair_network *network, struct connection *connection) {
    struct connection **spare =
        &network->spare_connections[route_class(connection->crossing_count)];
    connection->next_of_transfer = *spare;
    *spare = connection;
}

static struct connection *room_for_connection(struct fair_network *network, uint32_t links) {
    uint32_t size_class = route_class(links);
    struct connection *connection = network->spare_connections[size_class];
    if (!connection)
        return arena_allocate(&network->arena, 1,
                              sizeof *connection + (sizeof(struct crossing) << size_class));
    network->spare_connections[size_class] = connection->next_of_transfer;
    return connection;
}

static void lay_crossings(struct engine *engine, struct connection *connection) {
    const struct fair_network *network = engine->fair;
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        struct crossing *crossing = &connection->crossings[i];
        *crossing = network->route.at[i];
        crossing->connection = connection;
        const struct link *link = &engine->block.links[crossing->link];
        double ps_per_byte = link->ps_per_byte * (double)use_of_one(crossing) / WHOLE_USE;
        connection->latency_ps = min_i64(connection->latency_ps + link->latency_ps, TIME_LIMIT_PS);
        if (ps_per_byte > connection->ps_per_byte) {
            connection->ps_per_byte = ps_per_byte;
            connection->slowest = connection->bottleneck = i;
        }
    }
    const struct crossing *slowest = &connection->crossings[connection->slowest];
    connection->alone_rate = network->links[slowest->link].capacity / use_of_one(slowest);
}

static struct connection *new_connection(struct engine *engine, struct transfer *transfer,
                                         const struct lane *lane) {
    struct fair_network *network = engine->fair;
    if (!follow_route(engine, lane))
        return NULL;
    struct connection *connection = room_for_connection(network, (uint32_t)network->route.count);
    *connection = (struct connection){.next_of_transfer = transfer->connections,
                                      .transfer = transfer,
                                      .route = lane->chunk.route,
                                      .dst = lane->chunk.dst,
                                      .port = lane->port,
                                      .merge = lane->chunk.merge,
                                      .merge_kind = lane->chunk.merge_kind,
                                      .place_in_ends = NOT_UNDER_WAY,
                                      .crossing_count = (uint32_t)network->route.count};
    transfer->connections = connection;
    lay_crossings(engine, connection);
    if (++network->connection_count > network->bucket_count)
        grow_buckets(network);
    add_to_bucket(network, connection);
    return connection;
}

static struct connection *connection_for(struct engine *engine, struct transfer *transfer,
                                         const struct lane *lane) {
    const struct event *chunk = &lane->chunk;
    for (struct connection *known = *bucket_of(engine->fair, transfer, chunk->dst, chunk->route);
         known; known = known->next_in_bucket)
        if (known->transfer == transfer && known->dst == chunk->dst &&
            known->route == chunk->route && known->port == lane->port &&
            known->merge == chunk->merge && known->merge_kind == chunk->merge_kind)
            return known;
    return new_connection(engine, transfer, lane);
}

static void end_connections(struct engine *engine, struct transfer *transfer) {
    struct fair_network *network = engine->fair;
    for (struct connection *connection = transfer->connections, *next; connection;
         connection = next) {
        struct connection **place =
            bucket_of(network, transfer, connection->dst, connection->route);
        while (*place != connection)
            place = &(*place)->next_in_bucket;
        *place = connection->next_in_bucket;
        network->connection_count--;
        next = connection->next_of_transfer;
        connection->transfer = NULL;
        if (!connection->is_changed) /* or else once it has left its links */
            connection_recycle(network, connection);
    }
}

static void note_change(struct fair_network *network, struct connection *connection) {
    if (!connection->is_changed)
        LIST_ADD(network->changed, connection);
    connection->is_changed = true;
}

static uint64_t bytes_on(const struct crossing *crossing, uint64_t bytes) {
    return RARELY(crossing->merge > 1) ? divide_up(bytes, crossing->merge) : bytes;
}

static uint64_t bytes_done(const struct connection *connection, uint64_t bytes, double left_ps) {
    return left_ps > 0 ? bytes - (uint64_t)((double)bytes * left_ps / connection->alone_ps) : bytes;
}

/* The first message has come to have `left_ps` left. */
static void advance(struct engine *engine, struct connection *connection, double left_ps,
                    int64_t now_ps) {
    for (uint32_t i = 0; RARELY(engine->observer) && i < connection->crossing_count; i++) {
        uint64_t bytes = bytes_on(&connection->crossings[i], connection->first->bytes);
        uint64_t before = connection->left_ps < connection->alone_ps
                              ? bytes_done(connection, bytes, connection->left_ps)
                              : 0;
        observer_see_bytes(
            engine->observer, connection->crossings[i].link, connection->transfer->label,
            bytes_done(connection, bytes, left_ps) - before, connection->since_ps, now_ps);
    }
    connection->left_ps = left_ps;
    connection->since_ps = now_ps;
}

static int64_t whole_ps(double time_ps) {
    return time_ps < (double)TIME_LIMIT_PS ? (int64_t)(time_ps + ROUND_UP_PS) : TIME_LIMIT_PS;
}

static void plan_end(struct fair_network *network, struct connection *connection) {
    int64_t end_ps = connection->since_ps + whole_ps(connection->left_ps * connection->stretch);
    ends_set(network, connection, min_i64(max_i64(end_ps, connection->together_ps), TIME_LIMIT_PS));
}

void connection_set_rate(struct engine *engine, struct connection *connection, int64_t rate,
                         int64_t now_ps) {
    if (rate == connection->rate)
        return;
    if (connection->rate && now_ps > connection->since_ps) {
        double done_ps = (double)(now_ps - connection->since_ps) / connection->stretch;
        advance(engine, connection, fmax(0, connection->left_ps - done_ps), now_ps);
    }
    connection->since_ps = now_ps;
    connection->rate = rate;
    connection->stretch = (double)connection->alone_rate / (double)rate;
    plan_end(engine->fair, connection);
}

/* Tell the receiver of what leaves the sender now. */
static void arrive(struct engine *engine, const struct queued_message *message,
                   enum event_kind kind, int64_t now_ps) {
    const struct connection *connection = message->connection;
    uint32_t last_link = connection->crossings[connection->crossing_count - 1].link;
    int64_t time_ps = now_ps + connection->latency_ps + message->delay_ps;
    *link_add_event(engine, &engine->block.links[last_link], time_ps) =
        (struct event){.time_ps = time_ps,
                       .key = message->key,
                       .node = connection->dst,
                       .kind = (uint8_t)kind,
                       .share = message->share};
}

static void begin_message(struct engine *engine, struct connection *connection, int64_t now_ps) {
    const struct queued_message *message = connection->first;
    connection->left_ps = connection->alone_ps = (double)(int64_t)message->bytes *
                                                 connection->ps_per_byte *
                                                 (1 + (double)message->wire_excess);
    connection->together_ps = 0;
    connection->began_ps = connection->since_ps = now_ps;
    if (connection->rate)
        plan_end(engine->fair, connection);
    if (RARELY(message->streamed))
        arrive(engine, message, EVENT_STREAM_OPEN, now_ps);
}

static void send_message(struct engine *engine, struct transfer *transfer, const struct lane *lane,
                         int64_t now_ps) {
    struct fair_network *network = engine->fair;
    struct connection *connection = connection_for(engine, transfer, lane);
    transfer->unsent++;
    if (RARELY(!connection)) {
        engine->restart = RESTART_ON_ONE_RANK;
        return;
    }
    struct queued_message *message = network->spare_messages;
    if (message)
        network->spare_messages = message->next;
    else
        message = arena_allocate(&network->arena, 1, sizeof *message);
    *message = (struct queued_message){.connection = connection,
                                       .key = lane->chunk.key,
                                       .lane_key = lane->key,
                                       .bytes = lane->chunk.bytes,
                                       .sent_ps = now_ps,
                                       .wire_excess = lane->chunk.wire_excess,
                                       .delay_ps = lane->chunk.delay_ps,
                                       .share = lane->chunk.share,
                                       .streamed = lane->chunk.streamed,
                                       .holds_lane = !lane->receives};
    if (message->holds_lane)
        streams_open(engine, transfer->slot, lane->key);
    connection->round_sends = lane->sends;
    if (connection->first) {
        connection->last = connection->last->next = message;
        return;
    }
    connection->first = connection->last = message;
    note_change(network, connection);
    begin_message(engine, connection, now_ps);
}

/* All the time that the message lost counts as a wait for the link that held it back. */
static void count_message(struct engine *engine, const struct connection *connection,
                          int64_t now_ps) {
    const struct block *block = &engine->block;
    const struct queued_message *message = connection->first;
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        const struct crossing *crossing = &connection->crossings[i];
        struct link *link = &block->links[crossing->link];
        uint32_t weight = block->link_weights ? block->link_weights[crossing->link] : 1;
        uint64_t bytes = bytes_on(crossing, message->bytes);
        link->bytes += bytes * weight;
        link->busy_ps += link_time_ps(link, bytes, 1 + (double)message->wire_excess) * weight;
    }
    engine->hops += connection->crossing_count;
    connection->transfer->sent_bytes += bytes_on(connection->crossings, message->bytes);
    int64_t wait_ps = now_ps - message->sent_ps - whole_ps(connection->alone_ps);
    uint32_t index = connection->crossings[connection->bottleneck].link;
    if (wait_ps > 0)
        link_add_waits(&block->links[index], wait_ps,
                       block->link_weights ? block->link_weights[index] : 1);
}

static void deliver(struct engine *engine, uint32_t slot, void *released, int64_t now_ps) {
    (void)slot;
    struct queued_message *message = released;
    struct transfer *transfer = message->connection->transfer;
    arrive(engine, message, message->streamed ? EVENT_STREAM_CLOSE : EVENT_DELIVERY, now_ps);
    if (message->holds_lane)
        timer_set(engine, transfer->chip, EVENT_STREAM_CLOSE, message->lane_key, now_ps, now_ps);
    message->next = engine->fair->spare_messages;
    engine->fair->spare_messages = message;
    transfer_sent(engine, transfer, now_ps, now_ps);
}

static void end_message(struct engine *engine, struct connection *connection, int64_t now_ps) {
    struct queued_message *message = connection->first;
    advance(engine, connection, 0, now_ps);
    count_message(engine, connection, now_ps);
    connection->lasted_ps = now_ps - connection->began_ps;
    connection->first = message->next;
    if (connection->first)
        begin_message(engine, connection, now_ps);
    else
        note_change(engine->fair, connection);
    uint32_t slot = connection->transfer->slot;
    if (!streams_hold_message(engine, slot, message->lane_key, message))
        deliver(engine, slot, message, now_ps);
}

static int64_t next_end_ps(const struct engine *engine) {
    return ends_next_ps(engine->fair);
}

static void end_messages(struct engine *engine, int64_t now_ps) {
    if (ends_take(engine->fair, now_ps) && ranks_count(engine->ranks) > 1)
        engine->restart = RESTART_ON_ONE_RANK;
    for (size_t i = 0; i < engine->fair->ending.count; i++)
        end_message(engine, engine->fair->ending.at[i], now_ps);
}

void fair_prepare(struct engine *engine) {
    static const struct carrier carrier = {.handle = rates_fall_due,
                                           .send = send_message,
                                           .release = deliver,
                                           .end_transfer = end_connections,
                                           .next_end_ps = next_end_ps,
                                           .begin_instant = end_messages,
                                           .end_instant = rates_settle};
    engine->carrier = &carrier;
    engine->fair = allocate(1, sizeof *engine->fair);
    grow_buckets(engine->fair);
    rates_prepare(engine);
    streams_prepare(engine);
}

void fair_free(struct fair_network *network) {
    if (!network)
        return;
    free(network->links);
    free(network->ends.at);
    free(network->changed.at);
    free(network->ending.at);
    free(network->reached.at);
    free(network->open_links.at);
    free(network->listed_links.at);
    free(network->full_links.at);
    heap_free(&network->levels);
    free(network->buckets);
    free(network->route.at);
    arena_free(&network->arena);
    free(network);
}
