/* sources.c - synthetic traffic. A chip's queue is only the number and birth time of its next
 * packet, since the rest follows from hashes, so it takes no memory however far it falls behind.
 * A packet's key is its birth time, which lets the older of two go first, and its share is 1 if
 * its latency is to be counted. */
#include "base/hash.h"
#include "sim/packet/network.h"

#include <math.h>

#define NO_PORT UINT32_MAX
#define TAIL_SHARE 0.99 /* of the latencies, those that latency_p99_s is not below */

enum packet_draw {
    DRAW_GAP,
    DRAW_DESTINATION,
    DRAW_ROUTE
};

/* Latencies are counted in buckets of under half a per cent, each power of two cut evenly. */
enum {
    FINE_BITS = 8,
    FINE_BUCKETS = 1 << FINE_BITS,
    LATENCY_BUCKETS = WORD_BITS * FINE_BUCKETS,
};

enum {
    ROTATION_PERIOD = 6, /* of the axis orders of one, two or three axes */
};

enum tally {
    SENDERS,
    CARRIED,
    DELIVERED,
    INJECTED,
    TIMED,
    LATENCY_PS,
    FIRST_BUCKET
};

enum {
    TALLIES = FIRST_BUCKET + LATENCY_BUCKETS
};

struct source {
    uint64_t number;
    int64_t born_ps;
    uint32_t blocked_port;
};

struct sources {
    const struct traffic *traffic;
    struct source *of_chip; /* by slot */
    int64_t last_arrival_ps;
    uint128 tallies[TALLIES];
};

static uint64_t draw(const struct traffic *traffic, uint32_t chip, uint64_t number,
                     enum packet_draw what) {
    return hash_add(hash_add(hash_add(traffic->seed, chip), number), what);
}

static void next_birth(const struct traffic *traffic, uint32_t chip, struct source *source) {
    double chance = 1 - hash_fraction(draw(traffic, chip, ++source->number, DRAW_GAP));
    source->born_ps += ps_from_s(-log(chance) * traffic->interval_ps / PS_PER_S);
}

void sources_prepare(struct engine *engine) {
    struct packet_network *network = engine->packets;
    struct sources *sources = network->sources =
        arena_allocate(&network->arena, 1, sizeof *sources);
    const struct traffic *traffic = sources->traffic = engine->options->traffic;
    sources->of_chip = arena_allocate(&network->arena, network->chip_count, sizeof(struct source));
    for (uint32_t slot = 0; slot < network->chip_count; slot++) {
        uint32_t chip = engine->block.node_of_slot[slot];
        sources->of_chip[slot].blocked_port = NO_PORT;
        if (traffic->destination(traffic, chip, 0) == chip)
            continue;
        sources->tallies[SENDERS]++;
        next_birth(traffic, chip, &sources->of_chip[slot]);
        *queue_add(engine->queue, 0) = (struct event){.node = chip, .kind = EVENT_CREATE};
    }
}

/* One of the equally short routes at random, with the axes in their own order. */
static uint32_t dimension_order_port(const struct engine *engine, const struct event *packet,
                                     uint64_t choice, uint64_t *route) {
    const struct fabric *fabric = engine->fabric;
    uint32_t flow = engine->options->traffic->sprays ? (uint32_t)(choice >> WORD_BITS / 2) : 0;
    uint64_t routes[MAX_ROUTES];
    uint32_t count = fabric->ops->routes(fabric, packet->node, packet->dst, 0, flow, routes);
    uint32_t index = (uint32_t)choice % count;
    if (index)
        fabric->ops->routes(fabric, packet->node, packet->dst,
                            ROTATION_PERIOD - index % ROTATION_PERIOD, flow, routes);
    *route = routes[index];
    return fabric->ops->next_port(fabric, packet->node, packet->dst, route);
}

static bool send_next(struct engine *engine, uint32_t slot, struct source *source, int64_t now_ps) {
    const struct traffic *traffic = engine->options->traffic;
    uint32_t chip = engine->block.node_of_slot[slot];
    struct event packet = {
        .time_ps = now_ps,
        .key = (uint64_t)source->born_ps,
        .bytes = engine->fabric->packet_bytes,
        .node = chip,
        .dst = traffic->destination(traffic, chip,
                                    draw(traffic, chip, source->number, DRAW_DESTINATION)),
        .share = now_ps >= traffic->warm_ps,
    };
    uint32_t port =
        traffic->adapts
            ? router_emptiest_port(engine, slot, &packet, &packet.route)
            : dimension_order_port(engine, &packet, draw(traffic, chip, source->number, DRAW_ROUTE),
                                   &packet.route);
    struct departure departure;
    bool sent = router_inject(engine, slot, port, &packet, &departure);
    engine->packets->sources->tallies[INJECTED] += sent && packet.share;
    source->blocked_port = sent ? NO_PORT : port;
    return sent;
}

void sources_create(struct engine *engine, uint32_t slot, int64_t now_ps) {
    const struct traffic *traffic = engine->options->traffic;
    struct source *source = &engine->packets->sources->of_chip[slot];
    uint32_t chip = engine->block.node_of_slot[slot];
    if (now_ps >= traffic->end_ps)
        return;
    for (; source->born_ps <= now_ps; next_birth(traffic, chip, source))
        if (!send_next(engine, slot, source, now_ps))
            return;
    if (source->born_ps < traffic->end_ps)
        timer_set(engine, chip, EVENT_CREATE, 0, now_ps, source->born_ps);
}

void sources_resume(struct engine *engine, uint32_t slot, uint32_t port, int64_t now_ps) {
    if (engine->packets->sources->of_chip[slot].blocked_port == port)
        sources_create(engine, slot, now_ps);
}

static uint32_t bucket_of(uint64_t latency_ps) {
    uint32_t shift = latency_ps < FINE_BUCKETS ? 0 : floor_log2(latency_ps) - FINE_BITS;
    return shift * FINE_BUCKETS + (uint32_t)(latency_ps >> shift);
}

static uint64_t bucket_top_ps(uint32_t bucket) {
    uint32_t shift = max_u32(bucket / FINE_BUCKETS, 1) - 1;
    return ((uint64_t)(bucket - shift * FINE_BUCKETS + 1) << shift) - 1;
}

void sources_arrive(struct engine *engine, const struct event *packet, int64_t arrival_ps) {
    struct sources *sources = engine->packets->sources;
    const struct traffic *traffic = sources->traffic;
    sources->last_arrival_ps = max_i64(sources->last_arrival_ps, arrival_ps);
    sources->tallies[CARRIED]++;
    sources->tallies[DELIVERED] += arrival_ps >= traffic->warm_ps && arrival_ps < traffic->end_ps;
    if (!packet->share)
        return;
    uint64_t latency_ps = (uint64_t)arrival_ps - packet->key;
    sources->tallies[TIMED]++;
    sources->tallies[LATENCY_PS] += latency_ps;
    sources->tallies[FIRST_BUCKET + bucket_of(latency_ps)]++;
}

static double tail_latency_s(const uint128 tallies[TALLIES]) {
    uint128 seen = tallies[FIRST_BUCKET];
    uint32_t bucket = 0;
    while ((double)seen < TAIL_SHARE * (double)tallies[TIMED])
        seen += tallies[FIRST_BUCKET + ++bucket];
    return (double)bucket_top_ps(bucket) / PS_PER_S;
}

struct traffic_stats packets_end_traffic(struct engine *engine) {
    struct sources *sources = engine->packets->sources;
    int64_t finish_ps = max_i64(sources->last_arrival_ps, sources->traffic->end_ps);
    ranks_max(engine->ranks, &finish_ps, 1);
    for (uint32_t slot = 0; slot < engine->block.chip_slot_count; slot++)
        engine->chips[slot].counted_until_ps = finish_ps;

    uint128 *tallies = sources->tallies;
    ranks_sum(engine->ranks, tallies, TALLIES);
    return (struct traffic_stats){
        .senders = (uint32_t)tallies[SENDERS],
        .carried = (uint64_t)tallies[CARRIED],
        .delivered = (uint64_t)tallies[DELIVERED],
        .injected = (uint64_t)tallies[INJECTED],
        .timed = (uint64_t)tallies[TIMED],
        .latency_s =
            tallies[TIMED] ? (double)tallies[LATENCY_PS] / (double)tallies[TIMED] / PS_PER_S : NAN,
        .latency_p99_s = tallies[TIMED] ? tail_latency_s(tallies) : NAN,
    };
}
