/* rates.c - keeps count of the connections on each link, and says when their rates are due.
 *
 * On a crowded link something changes all the time, and finding rates each time would take the
 * square of the crowd. There a change waits for the next tick of a clock whose period is a small
 * share of its message's time. Until then a newcomer sends nothing and a freed rate lies idle, so
 * no link ever beats its rate. A crowd that meets all at once on quiet links does not wait. */
#include "sim/fair/network.h"

#include <math.h>

enum {
    CROWD = 48,           /* connections on one link; of a BURST, as many as that are a crowd */
    TICKS_TO_BEGIN = 256, /* in a message's time: at least so many, and under twice as many */
    TICKS_TO_END = 64,    /* the others lose only what the one that ended had */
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

void rates_fall_due(struct engine *engine, uint32_t slot, const struct event *timer) {
    (void)slot;
    if (engine->fair->links[timer->key].due_ps == timer->time_ps)
        filling_open(engine->fair, (uint32_t)timer->key);
}

/* Whether the change of this connection makes a difference to others on that link. */
static bool disturbs(const struct connection *connection, const struct fair_link *link) {
    return connection->is_on_links ? link_is_contended(link) : link->was_contended;
}

/* A message that is sent with many others takes about as long as all that meet on a link. */
static int64_t next_tick_ps(const struct connection *connection, int64_t crowd, int64_t now_ps) {
    uint64_t most_ps = (uint64_t)connection->lasted_ps / TICKS_TO_END;
    if (connection->first) {
        double message_ps = connection->alone_ps * (double)min_i64(crowd, connection->round_sends);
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
            filling_open(network, index);
        else
            timer_set(engine, engine->block.node_of_slot[0], EVENT_RATES_DUE, index, now_ps,
                      due_ps);
    }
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
        if (!connection->rate)
            announce(engine, connection, now_ps);
        connection->is_changed = false;
        if (!connection->transfer)
            connection_recycle(network, connection);
    }
    network->changed.count = 0;
    if (network->open_links.count)
        filling_run(engine, now_ps);
}
