/* filling.c - max-min fair rates by progressive filling (Bertsekas and Gallager, 1992, 6.5.2): all
 * rates rise together, and each stops when one of its links is full.
 *
 * Only the connections of the *open* links are given new rates. On their other links they share
 * what the rest leave. Where that turns out unfair to either side, the link is opened too and the
 * filling begins again, so a change goes just as far as it makes a difference. */
#include "sim/fair/network.h"

enum {
    UNKNOWN = -1, /* a level or a new rate */
};

void filling_open(struct fair_network *network, uint32_t link) {
    if (network->links[link].is_open)
        return;
    network->links[link].is_open = true;
    LIST_ADD(network->open_links, link);
}

static void list_link(struct fair_network *network, uint32_t link) {
    network->links[link].is_listed = true;
    LIST_ADD(network->listed_links, link);
}

/* A burst affects all its links, which are opened at once to save beginning again. */
static void reach(struct fair_network *network, struct connection *connection) {
    connection->is_reached = true;
    LIST_ADD(network->reached, connection);
    for (uint32_t i = 0; i < connection->crossing_count; i++) {
        uint32_t index = connection->crossings[i].link;
        const struct fair_link *link = &network->links[index];
        if (link->is_listed && link->is_open)
            continue;
        if (!link_is_contended(link))
            continue;
        if (!link->is_listed)
            list_link(network, index);
        if (connection->round_sends >= BURST)
            filling_open(network, index);
    }
}

static void reach_from(struct fair_network *network, size_t first_open) {
    for (size_t i = first_open; i < network->open_links.count; i++)
        for (const struct crossing *on = network->links[network->open_links.at[i]].crossings; on;
             on = on->next)
            if (!on->connection->is_reached)
                reach(network, on->connection);
}

static bool is_clearly_below(int64_t rate, int64_t other) {
    return rate < other - (other >> ROUNDING_BITS) - 1;
}

static void empty_link(struct fair_link *link) {
    link->spare = link->capacity;
    link->rising = link->uses;
    link->level = UNKNOWN;
    if (link->is_open)
        return;
    int64_t load = 0;
    link->others_rate = 0;
    for (const struct crossing *on = link->crossings; on; on = on->next) {
        int64_t rate = on->connection->rate;
        load += rate * on->use;
        if (on->connection->is_reached)
            continue;
        link->spare -= rate * on->use;
        link->rising -= on->use;
        link->others_rate = max_i64(link->others_rate, rate);
    }
    link->was_full = !is_clearly_below(load + link->uses, link->capacity);
}

/* The rate at which the link would be full. It never falls as others fill. */
static int64_t level_of(const struct fair_link *link) {
    return max_i64(1, link->spare / link->rising);
}

/* An entry of `levels` is a link or, after all links, a connection that its own route limits. */
static void list_levels(struct fair_network *network) {
    for (size_t i = 0; i < network->listed_links.count; i++) {
        struct fair_link *link = &network->links[network->listed_links.at[i]];
        empty_link(link);
        heap_push(&network->levels, (double)level_of(link), i);
    }
    for (size_t i = 0; i < network->reached.count; i++) {
        struct connection *connection = network->reached.at[i];
        connection->new_rate = UNKNOWN;
        if (!network->links[connection->crossings[connection->slowest].link].is_listed)
            heap_push(&network->levels, (double)connection->alone_rate,
                      network->listed_links.count + i);
    }
}

/* Its rate rises no further. It is held back by the first link of its route that is full. */
static void fix_rate(struct fair_network *network, struct connection *connection, int64_t level) {
    connection->new_rate = min_i64(level, connection->alone_rate);
    connection->new_bottleneck = connection->bottleneck;
    for (uint32_t i = connection->crossing_count; i-- > 0;) {
        const struct crossing *crossing = &connection->crossings[i];
        struct fair_link *link = &network->links[crossing->link];
        if (!link->is_listed)
            continue;
        link->spare -= connection->new_rate * crossing->use;
        link->rising -= crossing->use;
        if (link->level == level)
            connection->new_bottleneck = i;
    }
}

/* Fix the rates of all connections that cannot rise past the least of `levels`. Returns how many.
 */
static size_t fill_to_next_level(struct fair_network *network) {
    struct heap *levels = &network->levels;
    double least = heap_least_key(levels);
    int64_t level = (int64_t)least;
    size_t link_count = network->listed_links.count, fixed = 0;
    network->full_links.count = 0;
    do {
        uint64_t entry = heap_pop(levels).value;
        if (entry >= link_count) {
            struct connection *connection = network->reached.at[entry - link_count];
            if (connection->new_rate == UNKNOWN) {
                fix_rate(network, connection, level);
                fixed++;
            }
            continue;
        }
        struct fair_link *link = &network->links[network->listed_links.at[entry]];
        if (!link->rising)
            continue;
        if (level_of(link) > level) {
            heap_push(levels, (double)level_of(link), entry);
        } else {
            link->level = level;
            LIST_ADD(network->full_links, network->listed_links.at[entry]);
        }
    } while (heap_least_key(levels) == least);
    for (size_t i = 0; i < network->full_links.count; i++)
        for (const struct crossing *on = network->links[network->full_links.at[i]].crossings; on;
             on = on->next)
            if (on->connection->is_reached && on->connection->new_rate == UNKNOWN) {
                fix_rate(network, on->connection, level);
                fixed++;
            }
    return fixed;
}

/* Whether a new rate is held below an old one, or the old ones are no longer held where they are.
 */
static bool is_unfair(const struct fair_link *link) {
    if (link->level != UNKNOWN && is_clearly_below(link->level, link->others_rate))
        return true;
    for (const struct crossing *on = link->crossings; on && link->was_full && link->others_rate;
         on = on->next) {
        const struct connection *connection = on->connection;
        if (connection->is_reached && (is_clearly_below(connection->rate, connection->new_rate) ||
                                       is_clearly_below(connection->new_rate, connection->rate)))
            return true;
    }
    return false;
}

static void forget_links(struct fair_network *network) {
    for (size_t i = 0; i < network->listed_links.count; i++)
        network->links[network->listed_links.at[i]].is_listed = false;
    for (size_t i = 0; i < network->open_links.count; i++) {
        struct fair_link *link = &network->links[network->open_links.at[i]];
        link->is_open = false;
        link->was_contended = link_is_contended(link);
        link->due_ps = NEVER_PS;
    }
    network->open_links.count = network->listed_links.count = 0;
}

void filling_run(struct engine *engine, int64_t now_ps) {
    struct fair_network *network = engine->fair;
    for (size_t followed = 0; followed < network->open_links.count;) {
        reach_from(network, followed);
        followed = network->open_links.count;
        list_levels(network);
        engine->rates_found += network->reached.count + network->listed_links.count;
        for (size_t left = network->reached.count; left > 0;)
            left -= fill_to_next_level(network);
        network->levels.count = 0;
        for (size_t i = 0; i < network->listed_links.count; i++) {
            const struct fair_link *link = &network->links[network->listed_links.at[i]];
            if (!link->is_open && is_unfair(link))
                filling_open(network, network->listed_links.at[i]);
        }
    }
    for (size_t i = 0; i < network->reached.count; i++) {
        struct connection *connection = network->reached.at[i];
        connection->is_reached = false;
        connection->bottleneck = connection->new_bottleneck;
        connection_set_rate(engine, connection, connection->new_rate, now_ps);
    }
    network->reached.count = 0;
    forget_links(network);
}
