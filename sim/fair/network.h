/* network.h - the state that the files of fair sharing have in common.
 *
 * A *connection* is what one transfer sends from one chip along one route. Its messages go one
 * after another, each on all links of the route at once, and arrive the route's latency after
 * their last byte has left.
 *
 * (1) A link is *contended* while its connections, each at the rate that it would have alone, want
 *     more than it has. No other link holds anything back, or costs any work.
 * (2) Rates change only once all that happens at an instant has happened. Sums are integers, and
 *     links that fill together are taken together. So no result depends on the order of
 *     connections, and folded runs and any number of ranks agree to the picosecond. */
#ifndef PODSIM_SIM_FAIR_NETWORK_H
#define PODSIM_SIM_FAIR_NETWORK_H

#include "sim/fair/fair.h"

#define NEVER_PS INT64_MAX
#define NOT_UNDER_WAY UINT32_MAX

/* Rates are whole numbers, of which the fastest link has FASTEST_RATE. */
#define FASTEST_RATE (INT64_C(1) << 42)

enum {
    WHOLE_USE = 1 << 20, /* of a link by a message that no switch merges there */
    BURST = 8,           /* messages of one round, which tie many links together */
    ROUNDING_BITS = 32,  /* rates that agree in so many bits are taken to be equal */
    ROUTE_CLASSES = 32,  /* connections have room for a power of two of links */
    SIZE_CLASSES = 64,   /* messages are alike if their bytes are within one power of two */
};

struct queued_message {
    struct queued_message *next;
    struct connection *connection;
    uint64_t key, lane_key; /* the rounds that await it and that sent it */
    uint64_t bytes;
    int64_t sent_ps;
    float wire_excess;
    uint32_t delay_ps;
    uint8_t share;
    bool streamed, holds_lane;
};

/* One link of a connection's route. */
struct crossing {
    struct crossing *next, **place; /* among the link's */
    struct connection *connection;
    int64_t use; /* in parts of WHOLE_USE, over all the real connections that it stands for */
    uint32_t link;
    uint16_t merge; /* 1 unless a switch merges messages on this link */
};

/* The use of the link by one real connection. */
static inline int64_t use_of_one(const struct crossing *crossing) {
    return crossing->merge > 1 ? (int64_t)divide_up(WHOLE_USE, crossing->merge) : WHOLE_USE;
}

struct connection {
    struct connection *next_in_bucket, *next_of_transfer;
    struct transfer *transfer; /* NULL once that has ended */
    uint64_t route;
    uint32_t dst, port;
    uint16_t merge;
    uint8_t merge_kind;

    uint32_t round_sends; /* the messages of the round that last used it */
    struct queued_message *first, *last;

    /* The first message's progress, in the time that it would take alone. */
    double alone_ps, left_ps;
    int64_t began_ps, since_ps; /* left_ps was left at since_ps */
    int64_t together_ps;        /* when it ends with others; 0 if it has not waited for any */
    int64_t lasted_ps;          /* of the message that ended last */
    uint32_t place_in_ends;

    int64_t rate, alone_rate, new_rate;
    double stretch; /* alone_rate over rate */
    bool is_on_links, is_changed, is_reached;

    double ps_per_byte; /* alone */
    int64_t latency_ps;
    uint32_t slowest, bottleneck; /* crossings: alone, and when it was last held back */
    uint32_t new_bottleneck;
    uint32_t crossing_count;
    struct crossing crossings[];
};

struct fair_link {
    uint128 demand;   /* rates alone times uses */
    int64_t capacity; /* its rate times WHOLE_USE */
    struct crossing *crossings;
    int64_t uses;
    int64_t due_ps;      /* when its rates are next to be found; NEVER_PS if they are right */
    int64_t together_ps; /* when the messages that were last found to be nearly done all are */
    bool was_contended;  /* when they were last found, and never empty since */

    /* While rates are being found: for all its connections if it is open, else for some. */
    bool is_open, is_listed, was_full;
    int64_t spare, rising, level;
    int64_t others_rate; /* the greatest of those that stay as they are */
};

static inline bool link_is_contended(const struct fair_link *link) {
    return link->demand > (uint64_t)(link->capacity + (link->capacity >> ROUNDING_BITS));
}

struct message_end {
    int64_t time_ps;
    struct connection *connection;
};

/* When the nearly done messages of one size class end together. */
struct meeting {
    int64_t time_ps;
    int64_t deadline_ps; /* 0 except while time_ps is being found */
};

typedef LIST_OF(struct connection *) connection_list;
typedef LIST_OF(uint32_t) link_list;

struct fair_network {
    struct fair_link *links;
    LIST_OF(struct message_end) ends; /* a heap */
    struct meeting meetings[SIZE_CLASSES];

    connection_list changed; /* in this instant: begun or drained */
    connection_list ending, reached;
    link_list open_links, listed_links, full_links;
    struct heap levels;

    struct connection **buckets;
    size_t bucket_count, connection_count;
    LIST_OF(struct crossing) route;
    struct connection *spare_connections[ROUTE_CLASSES];
    struct queued_message *spare_messages;
    struct arena arena;
};

/* Have the connection's first message end at that time, which may be NEVER_PS. */
void ends_set(struct fair_network *network, struct connection *connection, int64_t time_ps);

static inline int64_t ends_next_ps(const struct fair_network *network) {
    return network->ends.count ? network->ends.at[0].time_ps : NEVER_PS;
}

/* Fill network->ending with the connections whose messages end now. True if that turned on
 * messages all over the fabric. */
bool ends_take(struct fair_network *network, int64_t now_ps);

/* Collective. */
void rates_prepare(struct engine *engine);

/* Bring the links of the changed connections up to date, and find the rates that are due. */
void rates_settle(struct engine *engine, int64_t now_ps);
void rates_fall_due(struct engine *engine, uint32_t slot, const struct event *timer);

/* Find the rates of the connections on the opened links, and of all that those affect. */
void filling_open(struct fair_network *network, uint32_t link);
void filling_run(struct engine *engine, int64_t now_ps);

/* The rate may be the old one. */
void connection_set_rate(struct engine *engine, struct connection *connection, int64_t rate,
                         int64_t now_ps);
void connection_recycle(struct fair_network *network, struct connection *connection);

#endif
