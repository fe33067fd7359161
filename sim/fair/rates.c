/* rates.c - weighted max-min fair rates, by progressive filling (Bertsekas and Gallager, 1992,
 * 6.5.2), for just the connections that a change can reach through contended links.
 *
 * On a crowded link something changes all the time, and finding rates each time would take the
 * square of the crowd. There a change waits for the next tick of a clock whose period is a small
 * share of its message's time. Until then a newcomer sends nothing and a freed rate lies idle, so
 * no link ever beats its rate. A crowd that meets all at once on quiet links does not wait. */
#include "sim/fair/network.h"

#include <math.h>

enum {
    CROWD = 48, /* connections on one link; of a BURST, as many as that are a crowd */
    TICKS_TO_BEGIN = 256, /* in a message's time: at least so many, and under twice as many */
    TICKS_TO_END = 64,    /* the others lose only what the one that ended had */
    ROUNDING_BITS = 40,   /* a bundle that just carries its cables' traffic is not contended */
    BEFORE_FILLING = -1,  /* a level or new rate that is not yet known */
};

void rates_prepare(struct engine *engine) {
    const struct block *block = &engine->block;
    size_t count = block_link_count(block);
    int64_t slowness = INT_MAX; /* the least time for a byte, as a power of two */
    for (size_t i = 0; i < count; i++)
        if (block->links[i].ps_per_byte > 0)
            slowness = min_i64(slowness, ilogb(block->links[i].ps_per_byte));
    ranks_min(engine->ranks, &slowness, 1);
    struct fair_link *links = engine->fair->links = allocate(count, sizeof *links);
    for (size_t i = 0; i < count; i++) {
        double ps_per_byte = block->links[i].ps_per_byte;
        double rate = ps_per_byte > 0 ? ldexp(FASTEST_RATE, (int)slowness) / ps_per_byte : 0;
        links[i].capacity = (int64_t)(fmax(1, rate) * WHOLE_USE);
        links[i].due_ps = NEVER_PS;
    }
}

static bool is_contended(const struct fair_link *link) {
    return link->demand > (uint64_t)(link->capacity + (link->capacity >> ROUNDING_BITS));
}

static void join_links(struct fair_link *links, struct connection *connection) {
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        struct crossing *crossing = &connection->crossings[i];
        struct fair_link *link = &links[crossing->link];
        link->demand += (uint128)(uint64_t)connection->alone_rate * (uint64_t)crossing->use;
        link->uses += crossing->use;
        crossing->next = link->crossings;
        crossing->place = &link->crossings;
        if (crossing->next)
            crossing->next->place = &crossing->next;
        link->crossings = crossing;
    }
    connection->is_on_links = true;
}

static void leave_links(struct fair_link *links, struct connection *connection) {
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        const struct crossing *crossing = &connection->crossings[i];
        struct fair_link *link = &links[crossing->link];
        link->demand -= (uint128)(uint64_t)connection->alone_rate * (uint64_t)crossing->use;
        link->uses -= crossing->use;
        link->was_contended &= link->uses > 0;
        *crossing->place = crossing->next;
        if (crossing->next)
            crossing->next->place = crossing->place;
    }
    connection->is_on_links = false;
    connection->rate = 0;
}

static void reach_link(struct fair_network *network, uint32_t index) {
    if (network->links[index].is_reached)
        return;
    network->links[index].is_reached = true;
    LIST_ADD(network->reached_links, index);
}

void rates_fall_due(struct engine *engine, uint32_t slot, const struct event *timer) {
    (void)slot;
    if (engine->fair->links[timer->key].due_ps == timer->time_ps)
        reach_link(engine->fair, (uint32_t)timer->key);
}

/* Whether the change of this connection makes a difference to others on that link. */
static bool disturbs(const struct connection *connection, const struct fair_link *link) {
    return connection->is_on_links ? is_contended(link) : link->was_contended;
}

/* A message that is sent with many others takes about as long as all that meet on a link. */
static int64_t next_tick_ps(const struct connection *connection, int64_t crowd, int64_t now_ps) {
    uint64_t most_ps = (uint64_t)connection->lasted_ps / TICKS_TO_END;
    if (connection->first) {
        double message_ps =
            connection->alone_ps * (double)min_i64(crowd, connection->round_sends);
        most_ps = (uint64_t)fmin(message_ps, (double)TIME_LIMIT_PS) / TICKS_TO_BEGIN;
    }
    int64_t period_ps = INT64_C(1) << floor_log2(most_ps | 1);
    return (now_ps + period_ps - 1) & -period_ps;
}

static void announce(struct engine *engine, struct connection *connection, int64_t now_ps) {
    struct fair_network *network = engine->fair;
    bool disturbs_any = false;
    int64_t uses = 0;
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        const struct fair_link *link = &network->links[connection->crossings[i].link];
        if (!disturbs(connection, link))
            continue;
        disturbs_any = true;
        uses = max_i64(uses, link->was_contended ? link->uses : 0);
    }
    if (!disturbs_any) {
        if (connection->is_on_links)
            connection_set_rate(engine, connection, connection->alone_rate, now_ps);
        return;
    }
    int64_t crowd = uses / WHOLE_USE;
    bool waits = crowd >= (connection->round_sends < BURST ? CROWD : BURST);
    int64_t due_ps = waits ? next_tick_ps(connection, crowd, now_ps) : now_ps;
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        uint32_t index = connection->crossings[i].link;
        struct fair_link *link = &network->links[index];
        if (!disturbs(connection, link) || due_ps >= link->due_ps)
            continue;
        link->due_ps = due_ps;
        if (due_ps == now_ps)
            reach_link(network, index);
        else
            timer_set(engine, engine->block.node_of_slot[0], EVENT_RATES_DUE, index, now_ps,
                      due_ps);
    }
}

/* Gather the connections of the reached links, the contended links of those, and so on. */
static void reach_all(struct fair_network *network) {
    for (size_t next = 0; next < network->reached_links.count; next++) {
        struct fair_link *link = &network->links[network->reached_links.at[next]];
        link->spare = link->capacity;
        link->rising = 0;
        link->level = BEFORE_FILLING;
        for (const struct crossing *on = link->crossings; on; on = on->next) {
            struct connection *connection = on->connection;
            link->rising += on->use * connection->lanes;
            if (connection->is_reached)
                continue;
            connection->is_reached = true;
            connection->new_rate = BEFORE_FILLING;
            LIST_ADD(network->reached, connection);
            for (uint32_t i = 0; i < connection->crossing_count; i++)
                if (is_contended(&network->links[connection->crossings[i].link]))
                    reach_link(network, connection->crossings[i].link);
        }
    }
}

/* Its rate rises no further. It is held back by the first link of its route that is full. */
static void fix_rate(struct fair_network *network, struct connection *connection, int64_t level) {
    if (connection->new_rate != BEFORE_FILLING)
        return;
    connection->new_rate = min_i64(level * connection->lanes, connection->alone_rate);
    for (uint32_t i = connection->crossing_count; i-- > 0;) {
        const struct crossing *crossing = &connection->crossings[i];
        struct fair_link *link = &network->links[crossing->link];
        if (!link->is_reached || !link->was_contended)
            continue;
        link->spare -= connection->new_rate * crossing->use;
        link->rising -= crossing->use * connection->lanes;
        if (link->level == level)
            connection->bottleneck = i;
    }
}

/* The rate for each lane at which the link would be full. It never falls as others fill. */
static int64_t level_of(const struct fair_link *link) {
    return max_i64(1, link->spare / link->rising);
}

/* An entry of `levels` is a link or, after all links, a connection that its own route limits. */
static void list_levels(struct fair_network *network) {
    for (size_t i = 0; i < network->reached_links.count; i++) {
        struct fair_link *link = &network->links[network->reached_links.at[i]];
        link->was_contended = is_contended(link);
        if (link->was_contended)
            heap_push(&network->levels, (double)level_of(link), i);
    }
    for (size_t i = 0; i < network->reached.count; i++) {
        const struct connection *connection = network->reached.at[i];
        if (!is_contended(&network->links[connection->crossings[connection->slowest].link]))
            heap_push(&network->levels,
                      (double)divide_up((uint64_t)connection->alone_rate, connection->lanes),
                      network->reached_links.count + i);
    }
}

/* Fix the rates of all connections that cannot rise past the least of `levels`. */
static void fill_to_next_level(struct fair_network *network) {
    double least = heap_least_key(&network->levels);
    int64_t level = (int64_t)least;
    size_t link_count = network->reached_links.count;
    network->full_links.count = 0;
    while (heap_least_key(&network->levels) == least) {
        uint64_t entry = heap_pop(&network->levels).value;
        if (entry >= link_count) {
            fix_rate(network, network->reached.at[entry - link_count], level);
            continue;
        }
        struct fair_link *link = &network->links[network->reached_links.at[entry]];
        if (!link->rising)
            continue;
        int64_t own_level = level_of(link);
        if (own_level > level) {
            heap_push(&network->levels, (double)own_level, entry);
        } else {
            link->level = level;
            LIST_ADD(network->full_links, network->reached_links.at[entry]);
        }
    }
    for (size_t i = 0; i < network->full_links.count; i++)
        for (const struct crossing *on = network->links[network->full_links.at[i]].crossings; on;
             on = on->next)
            fix_rate(network, on->connection, level);
}

static void find_rates(struct engine *engine, int64_t now_ps) {
    struct fair_network *network = engine->fair;
    reach_all(network);
    list_levels(network);
    while (network->levels.count)
        fill_to_next_level(network);
    for (size_t i = 0; i < network->reached.count; i++) {
        struct connection *connection = network->reached.at[i];
        connection->is_reached = false;
        connection_set_rate(engine, connection, connection->new_rate, now_ps);
    }
    for (size_t i = 0; i < network->reached_links.count; i++) {
        struct fair_link *link = &network->links[network->reached_links.at[i]];
        link->is_reached = false;
        link->due_ps = NEVER_PS;
    }
    network->reached.count = network->reached_links.count = 0;
}

void rates_settle(struct engine *engine, int64_t now_ps) {
    struct fair_network *network = engine->fair;
    struct connection **changed = network->changed.at;
    size_t count = network->changed.count;
    for (size_t i = 0; i < count; i++)
        if (!changed[i]->first)
            leave_links(network->links, changed[i]);
    for (size_t i = 0; i < count; i++)
        if (changed[i]->first && !changed[i]->is_on_links)
            join_links(network->links, changed[i]);
    for (size_t i = 0; i < count; i++) {
        struct connection *connection = changed[i];
        if (!connection->rate || connection->has_new_lanes)
            announce(engine, connection, now_ps);
        connection->is_changed = connection->has_new_lanes = false;
        if (!connection->transfer)
            connection_recycle(network, connection);
    }
    network->changed.count = 0;
    if (network->reached_links.count)
        find_rates(engine, now_ps);
}
