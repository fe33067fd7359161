/* network.h - the state that the files of packet mode share.
 *
 * Every link has virtual channels, each with a buffer at the link's far end. A packet takes a link
 * only with credit for room in that buffer, and gives the room back as it leaves the far node.
 *
 * (1) A packet takes each link on a higher channel than the last, and waits only for such.
 * Receivers never refuse, so no route can deadlock (Gopal's hop scheme, 1985). (2) Lanes take turns
 * for credit. Where there are switches, a link's channels take turns too; on a grid, packets leave
 * in the order in which they got credit. (3) Packets of one lane on one route stay in order. (4)
 * Credit goes back in batches, as in hardware. What is never reported leaves room for a packet.
 */
#ifndef PODSIM_SIM_PACKET_NETWORK_H
#define PODSIM_SIM_PACKET_NETWORK_H

#include "sim/packet/packets.h"

/* A packet is an event whose `bytes` hold, from the low bits up: its size, its channel, whether it
 * begins and ends its message, and the port by which its credit goes back. */
enum {
    SERVICE_LEVELS = 2, /* channels for each hop: what is bound for a NIC holds up nothing local */
    PACKET_FIELD_BITS = 21,
    PACKET_FIELD_MASK = (1 << PACKET_FIELD_BITS) - 1,
    PACKET_PORT_SHIFT = 2 * PACKET_FIELD_BITS + 2,
};

enum {
    BURST_BYTES = 32 * 1024 /* go back to back, or one packet if that is larger; assumed */
};

#define PACKET_NEXT_CHANNEL ((uint64_t)SERVICE_LEVELS << PACKET_FIELD_BITS)
#define PACKET_IS_FIRST (UINT64_C(1) << 2 * PACKET_FIELD_BITS)
#define PACKET_IS_LAST (PACKET_IS_FIRST << 1)

static inline uint32_t packet_bytes(const struct event *packet) {
    return packet->bytes & PACKET_FIELD_MASK;
}

static inline uint32_t packet_channel(const struct event *packet) {
    return packet->bytes >> PACKET_FIELD_BITS & PACKET_FIELD_MASK;
}

static inline uint32_t packet_back_port(const struct event *packet) {
    return (uint32_t)(packet->bytes >> PACKET_PORT_SHIFT);
}

/* A circular list, held by its last. Zeroed, it is empty. */
struct line {
    struct waiter *last;
};

/* What waits at a node: a packet that has no credit, or a message at its sender. */
struct waiter {
    struct waiter *next;
    struct event event;
    uint64_t bytes_left;       /* of a message */
    uint64_t lane_key;         /* of a message */
    struct transfer *transfer; /* of a message */
    struct line behind;        /* the later ones of its connection */
    double ps_per_byte;        /* of a message: on the link that paces it; 0 if none does */
    int64_t due_ps;            /* when all that it has sent would have crossed that link */
    int64_t burst_ps;          /* how far it may run ahead of that */
    uint32_t port, level;
    bool holds_lane;
};

static inline void line_add(struct line *line, struct waiter *waiter) {
    waiter->next = line->last ? line->last->next : waiter;
    if (line->last)
        line->last->next = waiter;
    line->last = waiter;
}

static inline struct waiter *line_first(struct line line) {
    return line.last ? line.last->next : NULL;
}

static inline struct waiter *line_take(struct line *line) {
    struct waiter *first = line->last->next;
    line->last->next = first->next;
    if (first == line->last)
        line->last = NULL;
    return first;
}

/* Take the first; the one behind it goes to the end of the line. */
static inline struct waiter *line_take_turn(struct line *line) {
    struct waiter *first = line_take(line);
    if (first->behind.last) {
        struct waiter *next = line_take(&first->behind);
        next->behind = first->behind;
        first->behind.last = NULL;
        line_add(line, next);
    }
    return first;
}

/* Room that has been freed but not yet reported, and when the report could arrive. */
struct debt {
    uint64_t bytes;
    int64_t due_ps;
};

struct channel {
    uint64_t used_bytes;   /* of the far buffer, as far as this end knows */
    struct debt delivered; /* of the far buffer, by packets whose route ended there */
    struct debt forwarded; /* of this end's buffer, for the link that leads back here */
    int64_t wake_ps;       /* when a paced message was last to go on */
    struct line waiting;   /* on a first hop these are messages, which take turns by packet */
};

/* The sending end of a link. */
struct port {
    struct channel *channels; /* those used so far */
    uint32_t first_channel, channel_count;
    uint64_t buffer_bytes;
    uint64_t credit_bytes;  /* the least that a credit reports */
    uint64_t waiting_bytes; /* for credit, over all channels */
    int64_t turn_ps;        /* when its channels were last to take turns again */
    uint32_t turns;         /* so far */
    uint32_t back_port;     /* at the far end */
};

struct packet_network {
    struct port *ports; /* by link */
    size_t port_count;
    struct waiter *spare_waiters;
    struct arena arena;

    uint32_t chip_count;
    bool takes_turns;        /* channels do, at each link */
    struct sources *sources; /* NULL without synthetic traffic */
};

static inline struct waiter *waiter_new(struct packet_network *network) {
    struct waiter *waiter = network->spare_waiters;
    if (!waiter)
        return arena_allocate(&network->arena, 1, sizeof *waiter);
    network->spare_waiters = waiter->next;
    return waiter;
}

static inline void waiter_release(struct packet_network *network, struct waiter *waiter) {
    waiter->next = network->spare_waiters;
    network->spare_waiters = waiter;
}

/* Make room for that channel, which moves the port's others. */
void port_widen(struct port *port, uint32_t channel);

static inline struct channel *port_channel(struct port *port, uint32_t channel) {
    if (RARELY(channel - port->first_channel >= port->channel_count))
        port_widen(port, channel);
    return &port->channels[channel - port->first_channel];
}

static inline struct port *port_at(const struct engine *engine, uint32_t slot, uint32_t port) {
    return &engine->packets->ports[engine->block.first_link[slot] + port];
}

/* When a packet's first and last bytes went onto a link, and how many it had there. */
struct departure {
    int64_t head_ps, tail_ps;
    uint32_t bytes;
};

void router_handle(struct engine *engine, uint32_t slot, const struct event *event);

/* Send a packet from its source at its time_ps. False, and nothing done, if it has no credit. */
bool router_inject(struct engine *engine, uint32_t slot, uint32_t port, const struct event *packet,
                   struct departure *departure);

/* The port, of those that start a shortest route from a chip, with the least work ahead of it.
 * Leaves the rest of that route in `*route`. */
uint32_t router_emptiest_port(const struct engine *engine, uint32_t slot,
                              const struct event *packet, uint64_t *route);

/* Each kind of sender is told when its port has credit, and when a packet takes its last link. */
void messages_send(struct engine *engine, struct transfer *transfer, const struct lane *lane,
                   int64_t now_ps);
void messages_release(struct engine *engine, uint32_t slot, void *message, int64_t now_ps);
bool messages_send_packet(struct engine *engine, uint32_t slot, uint32_t port, uint32_t level,
                          int64_t now_ps);
void messages_arrive(struct engine *engine, const struct link *link, const struct event *packet,
                     struct departure departure);

void sources_prepare(struct engine *engine);
void sources_create(struct engine *engine, uint32_t slot, int64_t now_ps);
void sources_resume(struct engine *engine, uint32_t slot, uint32_t port, int64_t now_ps);
void sources_arrive(struct engine *engine, const struct event *packet, int64_t arrival_ps);

#endif
