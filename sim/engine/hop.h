/* hop.h - carry a chunk over one link: the engine's inner step.
 *
 *   start = max(now, free)      free = start + bytes / rate
 *   head arrives at start + latency, tail at max(free, tail here) + latency
 *
 * Forwarding is cut-through, so a lone chunk takes its path's latencies plus its size over the
 * slowest rate. There is one event a hop: for the head on the way, for the tail at the receiver. */
#ifndef PODSIM_SIM_ENGINE_HOP_H
#define PODSIM_SIM_ENGINE_HOP_H

#include "sim/engine/engine.h"

/* Rounds durations up, so that no link beats its rate, but not for a mere floating-point error. */
#define ROUND_UP_PS 0.999

struct hop {
    const struct event *chunk;
    uint64_t route; /* what is left of it */
    struct link *link;
    uint32_t to;
    uint32_t weight; /* the real chunks on this link that it stands for */
    int64_t start_ps;
    uint64_t bytes;
};

/* Of a chunk whose merge_kind is set: on the link that merges, it counts for its share. */
ALWAYS_INLINE uint64_t merged_bytes(const struct event *chunk, uint64_t bytes, bool is_first_link,
                                    bool is_last_link) {
    bool merges = merges_on_link(chunk->merge_kind, is_first_link, is_last_link);
    return merges ? divide_up(bytes, chunk->merge) : bytes;
}

/* The chunk is to leave its node by `port`. `links` are those of the node's slot. `folded` is the
 * block's; a caller that passes a constant gets code without the other case. */
ALWAYS_INLINE struct hop hop_by_port(const struct engine *engine, struct link *links,
                                     const struct event *chunk, uint32_t port, uint64_t route,
                                     bool folded) {
    struct hop hop = {.chunk = chunk, .route = route, .weight = 1, .bytes = chunk->bytes};
    const struct block *block = &engine->block;
    const struct switch_port *real = folded ? block_switch_port(block, chunk->node, port) : NULL;
    if (real) {
        hop.link = &block->links[real->link];
        hop.weight = block->link_weights[real->link];
        hop.to = real->to;
    } else {
        hop.link = links + port;
        hop.to = hop.link->to;
        if (folded && chunk->node != block->node_of_slot[block->slot_of_node[chunk->node]])
            hop.to = engine->fabric->ops->link(engine->fabric, chunk->node, port).to;
    }
    if (RARELY(chunk->merge_kind != MERGE_NONE))
        hop.bytes = merged_bytes(chunk, hop.bytes, chunk->kind == EVENT_SEND, hop.to == chunk->dst);
    hop.start_ps = max_i64(chunk->time_ps, hop.link->free_ps);
    return hop;
}

ALWAYS_INLINE struct hop hop_onward(const struct engine *engine, struct link *links,
                                    const struct event *chunk, bool folded) {
    uint64_t route = chunk->route;
    const struct fabric *fabric = engine->fabric;
    uint32_t port = fabric->ops->next_port(fabric, chunk->node, chunk->dst, &route);
    return hop_by_port(engine, links, chunk, port, route, folded);
}

ALWAYS_INLINE void link_add_wait(struct link *link, int64_t wait_ps) {
    if (RARELY(__builtin_add_overflow(link->wait_ps, (uint64_t)wait_ps, &link->wait_ps)))
        link->wait_carries++;
}

/* So many chunks have each waited that long. */
ALWAYS_INLINE void link_add_waits(struct link *link, int64_t wait_ps, uint32_t chunks) {
    uint128 waited_ps = link->wait_ps + (uint128)wait_ps * chunks;
    link->wait_ps = (uint64_t)waited_ps;
    link->wait_carries += (uint16_t)(waited_ps >> WORD_BITS);
    link->max_wait_ps = max_i64(link->max_wait_ps, wait_ps);
}

/* How long so many bytes keep the link busy, if framing makes them `stretch` times as long. */
ALWAYS_INLINE int64_t link_time_ps(const struct link *link, uint64_t bytes, double stretch) {
    double exact_ps = (double)(int64_t)bytes * link->ps_per_byte * stretch + ROUND_UP_PS;
    return RARELY(exact_ps > (double)TIME_LIMIT_PS) ? TIME_LIMIT_PS : (int64_t)exact_ps;
}

/* Take the link's time, and count it. */
ALWAYS_INLINE void hop_occupy(const struct hop *hop) {
    struct link *link = hop->link;
    int64_t duration_ps = link_time_ps(link, hop->bytes, 1 + (double)hop->chunk->wire_excess);
    int64_t wait_ps = hop->start_ps - hop->chunk->time_ps;
    link->max_wait_ps = max_i64(link->max_wait_ps, wait_ps);
    if (RARELY(hop->weight > 1)) {
        uint128 all_ps = (uint128)duration_ps * hop->weight;
        duration_ps = all_ps < TIME_LIMIT_PS ? (int64_t)all_ps : TIME_LIMIT_PS;
        link_add_waits(link, wait_ps, hop->weight - 1);
        link->bytes += hop->bytes * (hop->weight - 1);
    }
    link_add_wait(link, wait_ps);
    link->bytes += hop->bytes;
    int64_t from_ps = max_i64(link->free_ps, hop->start_ps);
    link->free_ps = min_i64(from_ps + duration_ps, TIME_LIMIT_PS);
    link->busy_ps += link->free_ps - from_ps;
}

/* Room for an event bound for a neighbouring rank. */
struct event *parcel_add_event(struct parcel *parcel);

/* Room for an event at the far end of a link. */
ALWAYS_INLINE struct event *link_add_event(struct engine *engine, const struct link *link,
                                           int64_t time_ps) {
    return RARELY(link->neighbour) ? parcel_add_event(&engine->outgoing[link->neighbour - 1])
                                   : queue_add(engine->queue, time_ps);
}

/* Once the hop has occupied its link. */
ALWAYS_INLINE void hop_record(struct engine *engine, const struct hop *hop) {
    engine->hops++;
    if (RARELY(engine->observer))
        observer_see_bytes(engine->observer, (size_t)(hop->link - engine->block.links),
                           hop->chunk->label, hop->bytes, hop->start_ps, hop->link->free_ps);
}

/* Queue the chunk's arrival at the far end. Returns when its last byte leaves this one. `is_send`
 * is a constant: it is true for a message's first link. */
ALWAYS_INLINE int64_t hop_depart(struct engine *engine, const struct hop *hop, bool is_send) {
    const struct event *chunk = hop->chunk;
    const struct link *link = hop->link;
    int64_t left_ps = max_i64(link->free_ps, chunk->tail_ps);
    int64_t time_ps = hop->start_ps + link->latency_ps;
    int64_t tail_ps = left_ps + link->latency_ps;
    uint8_t kind = EVENT_FORWARD;
    if (hop->to == chunk->dst) {
        kind = EVENT_DELIVERY;
        tail_ps += chunk->delay_ps;
        time_ps = chunk->streamed ? time_ps + chunk->delay_ps : tail_ps;
    }
    struct event *arrival = is_send && !link->neighbour ? queue_add_alike(engine->queue, time_ps)
                                                        : link_add_event(engine, link, time_ps);
    *arrival = *chunk;
    arrival->time_ps = time_ps;
    arrival->tail_ps = tail_ps;
    arrival->route = hop->route;
    arrival->node = hop->to;
    arrival->kind = kind;
    hop_record(engine, hop);
    return left_ps;
}

#endif
