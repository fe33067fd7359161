/* router.c - forwards packets as credit allows.
 *
 * A hop takes one event, for the packet's head at the far end, and a share of a credit.
 * A credit's key is its port, its route the channel, and its bytes the room that it frees. */
#include "sim/engine/hop.h"
#include "sim/packet/network.h"

#include <stdlib.h>

enum {
    AXIS_ORDERS = 3,        /* the rotations that a fabric's routes tell apart */
    UGAL_BIAS_PACKETS = 30, /* towards the minimal route, as in BookSim 2 */
};

/* A packet's way out of its node. */
struct exit {
    struct link *links, *link; /* all of the node's, and this one */
    struct port *ports, *port;
    struct channel *channel;
    uint32_t to, bytes;
};

ALWAYS_INLINE uint32_t bytes_on_link(const struct event *packet, bool is_first_link,
                                     bool is_last_link) {
    if (RARELY(packet->merge_kind != MERGE_NONE))
        return (uint32_t)merged_bytes(packet, packet_bytes(packet), is_first_link, is_last_link);
    return packet_bytes(packet);
}

ALWAYS_INLINE struct exit exit_by(const struct engine *engine, uint32_t slot, uint32_t port,
                                  const struct event *packet) {
    const struct fabric *fabric = engine->fabric;
    struct exit exit = {.links = block_links_of(&engine->block, slot),
                        .ports = port_at(engine, slot, 0)};
    exit.link = exit.links + port;
    exit.port = exit.ports + port;
    exit.channel = port_channel(exit.port, packet_channel(packet));
    exit.to = RARELY(engine->block.folded.count) ? fabric->ops->link(fabric, packet->node, port).to
                                                 : exit.link->to;
    exit.bytes =
        bytes_on_link(packet, packet_channel(packet) < SERVICE_LEVELS, exit.to == packet->dst);
    return exit;
}

ALWAYS_INLINE bool has_credit(const struct exit *exit) {
    return exit->channel->used_bytes + exit->bytes <= exit->port->buffer_bytes;
}

/* True once the debt is worth a credit. */
ALWAYS_INLINE bool owe(struct debt *debt, const struct port *port, uint32_t bytes, int64_t due_ps) {
    debt->bytes += bytes;
    debt->due_ps = max_i64(debt->due_ps, due_ps);
    return RARELY(debt->bytes >= port->credit_bytes);
}

static void pay(struct debt *debt, struct event *credit, uint32_t node, uint32_t port,
                uint32_t channel) {
    *credit = (struct event){.time_ps = debt->due_ps,
                             .key = port,
                             .route = channel,
                             .bytes = debt->bytes,
                             .node = node,
                             .kind = EVENT_CREDIT};
    debt->bytes = 0;
}

/* The packet has left its buffer at this node. Moves the channels of the port that it came by. */
ALWAYS_INLINE void give_room_back(struct engine *engine, const struct exit *exit,
                                  const struct event *packet, int64_t left_ps) {
    const struct link *back = &exit->links[packet_back_port(packet)];
    struct port *port = &exit->ports[packet_back_port(packet)];
    uint32_t channel = packet_channel(packet) - SERVICE_LEVELS;
    struct debt *debt = &port_channel(port, channel)->forwarded;
    if (owe(debt, port, bytes_on_link(packet, channel < SERVICE_LEVELS, false),
            left_ps + back->latency_ps))
        pay(debt, link_add_event(engine, back, debt->due_ps), back->to, port->back_port, channel);
}

/* A receiver takes a packet as it comes, so its credit can be written here and now. */
ALWAYS_INLINE void finish_journey(struct engine *engine, const struct exit *exit,
                                  const struct event *packet, struct departure departure) {
    int64_t arrival_ps = departure.tail_ps + exit->link->latency_ps;
    struct debt *debt = &exit->channel->delivered;
    if (owe(debt, exit->port, exit->bytes, arrival_ps + exit->link->latency_ps))
        pay(debt, queue_add(engine->queue, debt->due_ps), packet->node,
            (uint32_t)(exit->link - exit->links), packet_channel(packet));
    if (engine->packets->sources)
        sources_arrive(engine, packet, arrival_ps);
    else if (packet->bytes & (PACKET_IS_FIRST | PACKET_IS_LAST))
        messages_arrive(engine, exit->link, packet, departure);
}

ALWAYS_INLINE void pass_on(struct engine *engine, const struct exit *exit,
                           const struct event *packet, uint64_t route, struct departure departure) {
    const uint64_t kept_bits = (UINT64_C(1) << PACKET_PORT_SHIFT) - 1;
    int64_t time_ps = departure.head_ps + exit->link->latency_ps;
    struct event *arrival = link_add_event(engine, exit->link, time_ps);
    *arrival = *packet;
    arrival->time_ps = time_ps;
    arrival->tail_ps = departure.tail_ps + exit->link->latency_ps;
    arrival->route = route;
    arrival->node = exit->to;
    arrival->kind = EVENT_PACKET;
    arrival->bytes = ((packet->bytes & kept_bits) + PACKET_NEXT_CHANNEL) |
                     (uint64_t)exit->port->back_port << PACKET_PORT_SHIFT;
}

/* The packet has credit, and `route` is what will be left of its route. */
ALWAYS_INLINE struct departure transmit(struct engine *engine, const struct exit *exit,
                                        const struct event *packet, uint64_t route) {
    struct link *link = exit->link;
    struct hop hop = {.chunk = packet,
                      .link = link,
                      .weight = 1,
                      .start_ps = max_i64(packet->time_ps, link->free_ps),
                      .bytes = exit->bytes};
    hop_occupy(&hop);
    exit->channel->used_bytes += exit->bytes;
    hop_record(engine, &hop);
    struct departure departure = {hop.start_ps, max_i64(link->free_ps, packet->tail_ps),
                                  exit->bytes};
    /* Even empty packets arrive one after another, so that their port can order all ties. */
    link->free_ps = max_i64(link->free_ps, hop.start_ps + 1);
    if (exit->to == packet->dst)
        finish_journey(engine, exit, packet, departure);
    else
        pass_on(engine, exit, packet, route, departure);
    if (packet_channel(packet) >= SERVICE_LEVELS)
        give_room_back(engine, exit, packet, departure.tail_ps);
    return departure;
}

bool router_inject(struct engine *engine, uint32_t slot, uint32_t port, const struct event *packet,
                   struct departure *departure) {
    struct exit exit = exit_by(engine, slot, port, packet);
    if (!has_credit(&exit))
        return false;
    *departure = transmit(engine, &exit, packet, packet->route);
    return true;
}

/* The time that the packets already at a link will take on it. */
static double queued_ps(const struct link *link, const struct port *port, int64_t now_ps) {
    return (double)max_i64(link->free_ps - now_ps, 0) +
           (double)port->waiting_bytes * link->ps_per_byte;
}

uint32_t router_emptiest_port(const struct engine *engine, uint32_t slot,
                              const struct event *packet, uint64_t *route) {
    const struct fabric *fabric = engine->fabric;
    const struct link *links = block_links_of(&engine->block, slot);
    uint32_t best_port = 0;
    double least_ps = -1;
    for (uint32_t order = 0; order < AXIS_ORDERS; order++) {
        uint64_t routes[MAX_ROUTES];
        uint32_t count = fabric->ops->routes(fabric, packet->node, packet->dst, order, 0, routes);
        for (uint32_t i = 0; i < count; i++) {
            uint32_t port = fabric->ops->next_port(fabric, packet->node, packet->dst, &routes[i]);
            double work_ps = queued_ps(&links[port], port_at(engine, slot, port), packet->time_ps);
            if (least_ps < 0 || work_ps < least_ps) {
                least_ps = work_ps;
                best_port = port;
                *route = routes[i];
            }
        }
    }
    return best_port;
}

/* Lanes take turns at a channel, and each one's packets wait behind its first. */
static struct line *line_to_join(struct line *line, const struct event *packet) {
    for (struct waiter *first = line_first(*line); first;
         first = first == line->last ? NULL : first->next)
        if (keys_share_lane(first->event.key, packet->key))
            return &first->behind;
    return line;
}

/* The link's longest wait stands for its longest queue, so it counts only the bytes ahead. */
static void wait_for_credit(struct engine *engine, const struct exit *exit,
                            const struct event *packet, uint64_t route) {
    struct link *link = exit->link;
    int64_t ahead_ps = ps_from_s(queued_ps(link, exit->port, packet->time_ps) / PS_PER_S);
    link->max_wait_ps = max_i64(link->max_wait_ps, ahead_ps);
    exit->port->waiting_bytes += exit->bytes;
    struct waiter *waiter = waiter_new(engine->packets);
    waiter->event = *packet;
    waiter->event.route = route;
    waiter->behind.last = NULL;
    struct line *line = &exit->channel->waiting;
    line_add(engine->packets->sources ? line : line_to_join(line, packet), waiter);
}

/* What is queued for a route's next link or is still in its far buffers, as credits tell. */
static uint64_t backlog_bytes(const struct engine *engine, uint32_t slot,
                              const struct event *packet, uint64_t route) {
    const struct fabric *fabric = engine->fabric;
    const struct port *port =
        port_at(engine, slot, fabric->ops->next_port(fabric, packet->node, packet->dst, &route));
    uint64_t bytes = port->waiting_bytes;
    for (uint32_t i = 0; i < port->channel_count; i++)
        bytes += port->channels[i].used_bytes;
    return bytes;
}

/* UGAL (Singh, 2005): the minimal route, unless its backlog outweighs the other's double length. */
static uint64_t choose_route(const struct engine *engine, uint32_t slot,
                             const struct event *packet) {
    const struct traffic *traffic = engine->options->traffic;
    uint64_t routes[2], bias_bytes = (uint64_t)UGAL_BIAS_PACKETS * engine->fabric->packet_bytes;
    if (!traffic->choices(traffic, packet->node, packet->dst, packet->route, routes))
        return packet->route;
    return routes[backlog_bytes(engine, slot, packet, routes[0]) >
                  2 * backlog_bytes(engine, slot, packet, routes[1]) + bias_bytes];
}

static bool send_waiting(struct engine *engine, uint32_t slot, uint32_t port, uint32_t channel,
                         int64_t now_ps) {
    if (channel < SERVICE_LEVELS)
        return messages_send_packet(engine, slot, port, channel, now_ps);
    struct waiter *waiter = line_first(port_channel(port_at(engine, slot, port), channel)->waiting);
    if (!waiter)
        return false;
    struct event *packet = &waiter->event;
    struct exit exit = exit_by(engine, slot, port, packet);
    if (!has_credit(&exit))
        return false;
    line_take_turn(&exit.channel->waiting);
    link_add_wait(exit.link, now_ps - packet->time_ps);
    exit.port->waiting_bytes -= exit.bytes;
    packet->time_ps = now_ps;
    transmit(engine, &exit, packet, packet->route);
    waiter_release(engine->packets, waiter);
    return true;
}

static bool has_burst_ahead(const struct link *link, int64_t now_ps) {
    return (double)(link->free_ps - now_ps) > BURST_BYTES * link->ps_per_byte;
}

/* The channels send a packet each, until the link has a burst ahead of it. */
static void take_turns(struct engine *engine, uint32_t slot, uint32_t index, int64_t now_ps) {
    const struct link *link = block_links_of(&engine->block, slot) + index;
    struct port *port = port_at(engine, slot, index);
    for (uint32_t idle = 0; port->turn_ps <= now_ps && idle < port->channel_count;) {
        if (has_burst_ahead(link, now_ps)) {
            port->turn_ps = link->free_ps;
            timer_set(engine, engine->block.node_of_slot[slot], EVENT_INJECT, index, now_ps,
                      port->turn_ps);
            return;
        }
        uint32_t channel = port->first_channel + port->turns++ % port->channel_count;
        idle = send_waiting(engine, slot, index, channel, now_ps) ? 0 : idle + 1;
    }
}

/* The channel may have something to send again. */
static void resume(struct engine *engine, uint32_t slot, uint32_t port, uint32_t channel,
                   int64_t now_ps) {
    if (engine->packets->takes_turns)
        take_turns(engine, slot, port, now_ps);
    else
        while (send_waiting(engine, slot, port, channel, now_ps))
            continue;
}

static void forward(struct engine *engine, uint32_t slot, const struct event *packet) {
    const struct fabric *fabric = engine->fabric;
    const struct traffic *traffic = engine->options->traffic;
    uint64_t route =
        traffic && traffic->choices ? choose_route(engine, slot, packet) : packet->route;
    uint32_t port = traffic && traffic->adapts && packet->node < fabric->chips
                        ? router_emptiest_port(engine, slot, packet, &route)
                        : fabric->ops->next_port(fabric, packet->node, packet->dst, &route);
    struct exit exit = exit_by(engine, slot, port, packet);
    bool awaits_turn =
        engine->packets->takes_turns &&
        (exit.port->turn_ps >= packet->time_ps || has_burst_ahead(exit.link, packet->time_ps));
    if (!awaits_turn && !exit.channel->waiting.last && has_credit(&exit)) {
        transmit(engine, &exit, packet, route);
        return;
    }
    wait_for_credit(engine, &exit, packet, route);
    if (awaits_turn)
        take_turns(engine, slot, port, packet->time_ps);
}

static int by_back_port(const void *left, const void *right) {
    uint32_t a = packet_back_port(*(const struct event *const *)left);
    uint32_t b = packet_back_port(*(const struct event *const *)right);
    return (a > b) - (a < b);
}

/* Packets that tie in the order of event.h go by the port that they came in by. */
static void forward_ties(struct engine *engine, uint32_t slot) {
    size_t count = 0;
    const struct event **packets = agenda_take_ties(&engine->agenda, &count);
    qsort(packets, count, sizeof *packets, by_back_port);
    for (size_t i = 0; i < count; i++)
        forward(engine, slot, packets[i]);
}

static void take_credit(struct engine *engine, uint32_t slot, const struct event *credit) {
    uint32_t port = (uint32_t)credit->key, channel = (uint32_t)credit->route;
    port_channel(port_at(engine, slot, port), channel)->used_bytes -= credit->bytes;
    if (!channel && engine->packets->sources)
        sources_resume(engine, slot, port, credit->time_ps);
    else
        resume(engine, slot, port, channel, credit->time_ps);
}

void router_handle(struct engine *engine, uint32_t slot, const struct event *event) {
    if (event->kind == EVENT_PACKET && !agenda_has_tie(&engine->agenda, event))
        forward(engine, slot, event);
    else if (event->kind == EVENT_PACKET)
        forward_ties(engine, slot);
    else if (event->kind == EVENT_CREDIT)
        take_credit(engine, slot, event);
    else if (event->kind == EVENT_CREATE)
        sources_create(engine, slot, event->time_ps);
    else
        resume(engine, slot, (uint32_t)event->key, 0, event->time_ps);
}
