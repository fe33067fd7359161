#include "tests/unit/support/reference_engine.h"

#include "base/integers.h"
#include "sim/time.h"
#include "tests/unit/support/max_min.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum kind {
    FORWARD,
    DELIVERY,
    WAKE,
    LAUNCH,
    OP_END,
    BOOT,
    OPEN, /* of a streamed message, where links are shared */
    CLOSE
};
enum progress {
    WAITING,
    RUNNING,
    DONE
};
enum {
    ORDER_WORDS = 5,
    TIME = 0,
    KEY,
    KIND,
    ROUTE,
    NODE
};

struct happening {
    uint64_t order[ORDER_WORDS];
    int64_t tail_ps;
    struct message message;
    uint32_t pieces;
    bool at_sender;
};

struct plain_lane {
    uint32_t round, receives;
    struct rounds run;
    bool is_waiting, is_ending, is_held;
    uint32_t held_round;
    int64_t tail_ps;
};

struct plain_op {
    enum progress progress;
    uint32_t leaders_done, phase, lanes_left, unsent;
    bool ends_when_sent;
    int64_t sent_until_ps, began_ps, ends_ps;
    struct plain_lane *lanes;
};

struct arrival {
    uint64_t key;
    double messages;
    int open;
    int64_t tail_ps;
};

struct plain_chip {
    const struct role *role;
    struct plain_op *ops;
    struct arrival *arrivals;
    size_t arrival_count, arrival_capacity;
};

struct plain_connection {
    struct plain_fluid fluid;
    uint32_t chip, op;
    uint64_t route;
    struct message message; /* its first */
    bool is_busy;
    int64_t latency_ps;
    struct reference_link *links[MAX_FLUID_LINKS];
    uint32_t merges[MAX_FLUID_LINKS];
};

struct plain_message {
    struct plain_connection *connection;
    struct happening chunk;
    uint64_t lane_key;
    double left_bytes;
    bool holds_lane, has_begun, has_left;
};

struct world {
    enum reference_rule rule;
    LIST_OF(struct plain_connection *) connections;
    LIST_OF(struct plain_message) messages; /* in the order of sending */
    bool rates_are_stale;
    size_t *first_link; /* by node, and one more */
    const struct fabric *fabric;
    struct arena *arena;
    struct reference_result result;
    struct plain_chip *chips;
    struct happening *future; /* the latest first */
    size_t count, capacity;
    int64_t now_ps;
};

static int compare(const struct happening *a, const struct happening *b) {
    for (int i = 0; i < ORDER_WORDS; i++)
        if (a->order[i] != b->order[i])
            return a->order[i] < b->order[i] ? -1 : 1;
    return 0;
}

static void expect(struct world *world, struct happening happening) {
    world->future = reserve(world->future, &world->capacity, world->count + 1, sizeof happening);
    size_t at = world->count++;
    for (; at > 0 && compare(&world->future[at - 1], &happening) < 0; at--)
        world->future[at] = world->future[at - 1];
    world->future[at] = happening;
}

static void set_timer(struct world *world, uint32_t chip, enum kind kind, uint64_t key,
                      int64_t time_ps) {
    expect(world, (struct happening){.order = {(uint64_t)time_ps, key, kind, 0, chip}});
}

static uint64_t round_key(uint32_t tag, uint32_t phase, uint32_t lane, uint32_t round) {
    return (((uint64_t)tag * MAX_PHASES + phase) * MAX_LANES + lane) * MAX_ROUNDS + round;
}

/* Chunks that are at one node at one time cross their links together. */
static int64_t cross(struct world *world, struct happening *chunks, size_t count) {
    const struct fabric *fabric = world->fabric;
    uint32_t node = (uint32_t)chunks->order[NODE];
    struct {
        uint32_t port;
        int64_t start_ps;
    } *hops = allocate(count, sizeof *hops);
    for (size_t i = 0; i < count; i++) {
        hops[i].port =
            fabric->ops->next_port(fabric, node, chunks[i].message.to, &chunks[i].order[ROUTE]);
        hops[i].start_ps = max_i64(world->now_ps, world->result.links[node][hops[i].port].free_ps);
    }
    for (size_t i = 0; i < count; i++) {
        struct link_spec spec = fabric->ops->link(fabric, node, hops[i].port);
        struct reference_link *link = &world->result.links[node][hops[i].port];
        struct message message = chunks[i].message;
        if ((message.merge_kind == MERGE_FIRST_LINK && chunks[i].at_sender) ||
            (message.merge_kind == MERGE_LAST_LINK && spec.to == message.to))
            message.bytes = divide_up(message.bytes, message.merge);
        int64_t duration_ps = (int64_t)((double)message.bytes * (PS_PER_S / spec.rate_Bps) *
                                            (1 + (double)message.wire_excess) +
                                        0.999);
        link->free_ps = max_i64(link->free_ps, world->now_ps) + duration_ps;
        link->busy_ps += duration_ps;
        link->wait_ps += hops[i].start_ps - world->now_ps;
        link->bytes += message.bytes;
    }
    int64_t left_ps = 0;
    for (size_t i = 0; i < count; i++) {
        struct link_spec spec = fabric->ops->link(fabric, node, hops[i].port);
        struct happening next = chunks[i];
        bool arrives = spec.to == next.message.to;
        int64_t delay_ps = spec.latency_ps + (arrives ? next.message.delay_ps : 0);
        left_ps = max_i64(world->result.links[node][hops[i].port].free_ps, next.tail_ps);
        next.tail_ps = left_ps + delay_ps;
        next.order[TIME] =
            (uint64_t)(arrives && !next.message.streamed ? next.tail_ps
                                                         : hops[i].start_ps + delay_ps);
        next.order[KIND] = arrives ? DELIVERY : FORWARD;
        next.order[NODE] = spec.to;
        next.at_sender = false;
        expect(world, next);
    }
    free(hops);
    return left_ps;
}

static struct plain_connection *connect(struct world *world, uint32_t number, struct step at,
                                        struct message message, uint64_t route) {
    for (size_t i = world->connections.count;
         world->rule == REFERENCE_FAIR_TO_CONNECTIONS && i-- > 0;) {
        struct plain_connection *known = world->connections.at[i];
        if (known->chip == at.chip && known->op == number && known->route == route &&
            known->message.to == message.to && known->message.merge_kind == message.merge_kind)
            return known;
    }
    const struct fabric *fabric = world->fabric;
    struct plain_connection *connection = arena_allocate(world->arena, 1, sizeof *connection);
    *connection = (struct plain_connection){
        .chip = at.chip, .op = number, .route = route, .message = message};
    for (uint32_t node = at.chip; node != message.to;) {
        uint32_t port = fabric->ops->next_port(fabric, node, message.to, &route);
        struct link_spec spec = fabric->ops->link(fabric, node, port);
        bool merges = (message.merge_kind == MERGE_FIRST_LINK && node == at.chip) ||
                      (message.merge_kind == MERGE_LAST_LINK && spec.to == message.to);
        size_t k = connection->fluid.link_count++;
        assert(k < MAX_FLUID_LINKS);
        connection->links[k] = &world->result.links[node][port];
        connection->merges[k] = merges ? message.merge : 1;
        connection->fluid.links[k] = world->first_link[node] + port;
        connection->fluid.ps_per_byte[k] = PS_PER_S / spec.rate_Bps / connection->merges[k];
        connection->latency_ps += spec.latency_ps;
        node = spec.to;
    }
    LIST_ADD(world->connections, connection);
    return connection;
}

static void pour(struct world *world, uint32_t number, struct step at, struct happening chunk) {
    struct plain_op *state = &world->chips[at.chip].ops[number];
    struct plain_connection *connection =
        connect(world, number, at, chunk.message, chunk.order[ROUTE]);
    uint32_t tag = world->chips[at.chip].role->ops[number].tag;
    struct plain_message message = {connection, chunk, round_key(tag, at.phase, at.lane, at.round),
                                    (double)chunk.message.bytes *
                                        (1 + (double)chunk.message.wire_excess),
                                    !state->lanes[at.lane].run.receives};
    LIST_ADD(world->messages, message);
    state->unsent++;
    world->rates_are_stale = true;
}

/* Whether a stream is coming in, or a message that holds its lane going out, before that round. */
static bool is_open_before(const struct world *world, uint32_t chip, uint64_t key) {
    const struct plain_chip *own = &world->chips[chip];
    uint64_t first = key - key % MAX_ROUNDS;
    for (size_t i = 0; i < own->arrival_count; i++)
        if (own->arrivals[i].open && own->arrivals[i].key >= first && own->arrivals[i].key < key)
            return true;
    for (const struct plain_message *message = world->messages.at;
         message < world->messages.at + world->messages.count; message++)
        if (message->holds_lane && message->connection->chip == chip &&
            message->lane_key >= first && message->lane_key < key)
            return true;
    return false;
}

static int64_t send(struct world *world, uint32_t number, struct step at, uint32_t index,
                    int64_t tail_ps) {
    const struct op *op = &world->chips[at.chip].role->ops[number];
    struct message message = {0};
    op->schedule->ops->message(op->schedule, at, index, &message);
    uint64_t routes[MAX_ROUTES];
    uint32_t count = world->fabric->ops->routes(world->fabric, at.chip, message.to,
                                                message.rotation, at.lane, routes);
    uint32_t pieces = message.path == EVERY_PATH ? count : 1;
    int64_t left_ps = 0;
    for (uint32_t piece = 0; piece < pieces; piece++) {
        uint64_t route = routes[message.path == EVERY_PATH ? piece : message.path % count];
        struct happening chunk = {
            {0, round_key(op->tag, at.phase, message.lane, at.round), FORWARD, route, at.chip},
            tail_ps,
            message,
            pieces,
            true};
        chunk.message.bytes = even_part(message.bytes, pieces, piece);
        if (world->rule == REFERENCE_QUEUES)
            left_ps = max_i64(left_ps, cross(world, &chunk, 1));
        else
            pour(world, number, at, chunk);
    }
    return left_ps;
}

static struct arrival *arrival_for(struct plain_chip *chip, uint64_t key) {
    for (size_t i = chip->arrival_count; i-- > 0;)
        if (chip->arrivals[i].key == key)
            return &chip->arrivals[i];
    chip->arrivals = reserve(chip->arrivals, &chip->arrival_capacity, chip->arrival_count + 1,
                             sizeof *chip->arrivals);
    chip->arrivals[chip->arrival_count] = (struct arrival){.key = key};
    return &chip->arrivals[chip->arrival_count++];
}

/* Go on with a lane as far as it can. True when it has ended. */
static bool advance_lane(struct world *world, uint32_t chip, uint32_t number, uint32_t index) {
    const struct op *op = &world->chips[chip].role->ops[number];
    struct plain_op *state = &world->chips[chip].ops[number];
    struct plain_lane *lane = &state->lanes[index];
    while (!lane->is_ending) {
        if (lane->is_waiting) {
            struct arrival *arrival = arrival_for(
                &world->chips[chip], round_key(op->tag, state->phase, index, lane->round));
            if (fabs(arrival->messages - lane->receives) > 1e-6)
                return false;
            lane->tail_ps = max_i64(lane->tail_ps, arrival->tail_ps);
            lane->is_waiting = false;
            lane->round++;
        }
        struct step at = {chip, state->phase, index, lane->round};
        if (!lane->run.count)
            lane->run = op->schedule->ops->rounds(op->schedule, at);
        lane->is_ending = !lane->run.count;
        int64_t until_ps = lane->is_ending ? lane->tail_ps : 0;
        if (!lane->is_ending) {
            lane->run.count--;
            for (uint32_t i = 0; i < lane->run.sends; i++)
                until_ps = max_i64(until_ps, send(world, number, at, i, lane->tail_ps));
            state->sent_until_ps = max_i64(state->sent_until_ps, until_ps);
            lane->receives = lane->run.receives;
            lane->is_waiting = lane->receives > 0;
            lane->round += !lane->is_waiting;
        }
        lane->held_round = at.round;
        lane->is_held =
            !lane->is_waiting &&
            is_open_before(world, chip, round_key(op->tag, at.phase, index, at.round + 1));
        if (lane->is_held)
            return false;
        if (!lane->is_waiting && until_ps > world->now_ps) {
            set_timer(world, chip, WAKE, round_key(op->tag, at.phase, index, at.round), until_ps);
            return false;
        }
    }
    return true;
}

static void begin_phases(struct world *world, uint32_t chip, uint32_t number, uint32_t phase) {
    const struct schedule *schedule = world->chips[chip].role->ops[number].schedule;
    struct plain_op *state = &world->chips[chip].ops[number];
    for (state->phase = phase; state->phase < schedule->phases; state->phase++) {
        uint32_t lanes = schedule->ops->lanes(schedule, chip, state->phase);
        state->lanes = arena_allocate(world->arena, MAX_LANES, sizeof *state->lanes);
        for (uint32_t i = 0; i < lanes; i++)
            state->lanes_left += !advance_lane(world, chip, number, i);
        if (state->lanes_left)
            return;
    }
    state->ends_when_sent = state->unsent > 0;
    if (!state->unsent)
        set_timer(world, chip, OP_END, number, max_i64(world->now_ps, state->sent_until_ps));
}

static void resume(struct world *world, uint32_t chip, uint64_t key, bool is_wake) {
    const struct role *role = world->chips[chip].role;
    uint32_t index = (uint32_t)(key / MAX_ROUNDS % MAX_LANES);
    for (uint32_t number = 0; number < role->op_count; number++) {
        struct plain_op *state = &world->chips[chip].ops[number];
        if (state->lanes_left &&
            role->ops[number].tag == key / MAX_ROUNDS / MAX_LANES / MAX_PHASES &&
            (is_wake || state->lanes[index].is_waiting) &&
            advance_lane(world, chip, number, index) && !--state->lanes_left)
            begin_phases(world, chip, number, state->phase + 1);
    }
}

static void start_op(struct world *world, uint32_t chip, uint32_t number) {
    const struct op *op = &world->chips[chip].role->ops[number];
    double stretch = world->fabric->ops->compute_stretch(world->fabric, chip);
    int64_t duration_ps = op->kind == OP_COMPUTE && stretch != 1
                              ? ps_from_s(s_from_ps(op->duration_ps) * stretch)
                              : op->duration_ps;
    world->chips[chip].ops[number].progress = RUNNING;
    world->chips[chip].ops[number].began_ps = world->now_ps;
    world->chips[chip].ops[number].ends_ps = world->now_ps + duration_ps;
    if (!op->schedule)
        set_timer(world, chip, OP_END, number, world->now_ps + duration_ps);
    else if (op->schedule->launch_ps)
        set_timer(world, chip, LAUNCH, number, world->now_ps + op->schedule->launch_ps);
    else
        begin_phases(world, chip, number, 0);
}

/* A computation that has only just begun gives way to an earlier operation that is ready. */
static void give_way(struct world *world, uint32_t chip, uint32_t stream) {
    const struct role *role = world->chips[chip].role;
    bool has_earlier = false;
    for (uint32_t i = 0; i < role->op_count; i++) {
        struct plain_op *state = &world->chips[chip].ops[i];
        int64_t run_ps = world->now_ps - state->began_ps;
        if (role->ops[i].stream != stream)
            continue;
        if (has_earlier && state->progress == RUNNING && role->ops[i].kind == OP_COMPUTE &&
            run_ps <= world->now_ps / 8192 && run_ps < (state->ends_ps - state->began_ps) / 16)
            state->progress = WAITING;
        has_earlier |= state->progress == WAITING && state->leaders_done == role->edges[i].leaders;
    }
}

static void start_ready_ops(struct world *world, uint32_t chip) {
    const struct role *role = world->chips[chip].role;
    const struct plain_op *states = world->chips[chip].ops;
    for (uint32_t stream = 0; stream < role->stream_count; stream++) {
        if (stream != NO_STREAM)
            give_way(world, chip, stream);
        bool is_busy = false;
        for (uint32_t i = 0; i < role->op_count; i++)
            is_busy |= role->ops[i].stream == stream && states[i].progress == RUNNING;
        for (uint32_t i = 0; i < role->op_count && (!is_busy || stream == NO_STREAM); i++)
            if (role->ops[i].stream == stream && states[i].progress == WAITING &&
                states[i].leaders_done == role->edges[i].leaders) {
                start_op(world, chip, i);
                is_busy = true;
            }
    }
}

static void end_op(struct world *world, uint32_t chip, uint32_t number) {
    const struct role *role = world->chips[chip].role;
    const struct plain_op *state = &world->chips[chip].ops[number];
    if (state->progress != RUNNING || world->now_ps < state->ends_ps)
        return;
    world->chips[chip].ops[number].progress = DONE;
    world->result.finish_ps[chip] = world->now_ps;
    for (uint32_t i = role->edges[number].first_follower;
         i < role->edges[number + 1].first_follower; i++)
        world->chips[chip].ops[role->followers[i]].leaders_done++;
    start_ready_ops(world, chip);
}

static void forward(struct world *world) {
    size_t count = 1;
    const struct happening *next = &world->future[world->count - 1];
    while (count < world->count && compare(next - count, next) == 0)
        count++;
    world->count -= count;
    struct happening *chunks = allocate(count, sizeof *chunks);
    for (size_t i = 0; i < count; i++)
        chunks[i] = world->future[world->count + i];
    cross(world, chunks, count);
    free(chunks);
}

static void wake_free_lanes(struct world *world, uint32_t chip) {
    const struct role *role = world->chips[chip].role;
    for (uint32_t number = 0; number < role->op_count; number++) {
        struct plain_op *state = &world->chips[chip].ops[number];
        for (uint32_t i = 0; state->lanes_left && i < role->ops[number].schedule->max_lanes; i++) {
            struct plain_lane *lane = &state->lanes[i];
            uint64_t key = round_key(role->ops[number].tag, state->phase, i, lane->held_round);
            if (lane->is_held && !is_open_before(world, chip, key + 1)) {
                lane->is_held = false;
                set_timer(world, chip, WAKE, key, world->now_ps);
            }
        }
    }
}

static void announce(struct world *world, const struct plain_message *message, enum kind kind) {
    struct happening next = message->chunk;
    next.order[TIME] =
        (uint64_t)(world->now_ps + message->connection->latency_ps + next.message.delay_ps);
    next.order[KIND] = kind;
    next.order[NODE] = next.message.to;
    next.tail_ps = 0;
    expect(world, next);
}

/* Deliver the messages that have left, and that no stream holds back. */
static void deliver_fluids(struct world *world) {
    for (size_t i = 0; i < world->messages.count;) {
        struct plain_message message = world->messages.at[i];
        const struct plain_connection *connection = message.connection;
        if (!message.has_left || is_open_before(world, connection->chip, message.lane_key)) {
            i++;
            continue;
        }
        memmove(world->messages.at + i, world->messages.at + i + 1,
                (--world->messages.count - i) * sizeof message);
        announce(world, &message, message.chunk.message.streamed ? CLOSE : DELIVERY);
        for (size_t k = 0; k < connection->fluid.link_count; k++)
            connection->links[k]->bytes +=
                divide_up(message.chunk.message.bytes, connection->merges[k]);
        struct plain_op *state = &world->chips[connection->chip].ops[connection->op];
        if (!--state->unsent && state->ends_when_sent)
            set_timer(world, connection->chip, OP_END, connection->op, world->now_ps);
        wake_free_lanes(world, connection->chip);
    }
}

static void share_links(struct world *world) {
    struct plain_fluid **fluids = allocate(world->messages.count, sizeof(struct plain_fluid *));
    size_t count = 0;
    for (size_t i = 0; i < world->messages.count; i++) {
        struct plain_message *message = &world->messages.at[i];
        if (!message->has_begun && !message->connection->is_busy) {
            message->has_begun = message->connection->is_busy = true;
            if (message->chunk.message.streamed)
                announce(world, message, OPEN);
        }
        if (message->has_begun && !message->has_left)
            fluids[count++] = &message->connection->fluid;
    }
    share_max_min(fluids, count, world->first_link[world->fabric->nodes]);
    world->rates_are_stale = false;
    free(fluids);
}

static int64_t next_happening_ps(const struct world *world) {
    return world->count ? (int64_t)world->future[world->count - 1].order[TIME] : INT64_MAX;
}

static int64_t end_ps_of(const struct world *world, const struct plain_message *message) {
    if (!message->has_begun || message->has_left)
        return INT64_MAX;
    return world->now_ps +
           (int64_t)(message->left_bytes / message->connection->fluid.bytes_per_ps + 0.999);
}

/* Let the fluids run until the next happening, or until one of them ends. */
static void run_fluids(struct world *world) {
    if (world->rates_are_stale)
        share_links(world);
    int64_t until_ps = next_happening_ps(world);
    for (size_t i = 0; i < world->messages.count; i++)
        until_ps = min_i64(until_ps, end_ps_of(world, &world->messages.at[i]));
    assert(until_ps < INT64_MAX);
    for (size_t i = 0; i < world->messages.count; i++) {
        struct plain_message *message = &world->messages.at[i];
        if (end_ps_of(world, message) <= until_ps) {
            message->has_left = world->rates_are_stale = true;
            message->connection->is_busy = false;
        } else if (message->has_begun) {
            message->left_bytes -=
                (double)(until_ps - world->now_ps) * message->connection->fluid.bytes_per_ps;
        }
    }
    world->now_ps = until_ps;
    if (world->rates_are_stale)
        deliver_fluids(world);
}

static void handle_next(struct world *world) {
    struct happening next = world->future[world->count - 1];
    uint32_t chip = (uint32_t)next.order[NODE];
    uint64_t key = next.order[KEY];
    world->now_ps = (int64_t)next.order[TIME];
    if (next.order[KIND] == FORWARD) {
        forward(world);
        return;
    }
    world->count--;
    if (next.order[KIND] == CLOSE) {
        arrival_for(&world->chips[chip], key)->open--;
        wake_free_lanes(world, chip);
        deliver_fluids(world);
        return;
    }
    if (next.order[KIND] == OPEN) {
        arrival_for(&world->chips[chip], key)->open++;
        next.order[KIND] = DELIVERY;
    }
    if (next.order[KIND] == DELIVERY) {
        struct arrival *arrival = arrival_for(&world->chips[chip], key);
        arrival->messages += 1.0 / next.pieces;
        arrival->tail_ps = max_i64(arrival->tail_ps, next.tail_ps);
    }
    if (next.order[KIND] == DELIVERY || next.order[KIND] == WAKE)
        resume(world, chip, key, next.order[KIND] == WAKE);
    else if (next.order[KIND] == LAUNCH)
        begin_phases(world, chip, (uint32_t)key, 0);
    else if (next.order[KIND] == OP_END)
        end_op(world, chip, (uint32_t)key);
    else
        start_ready_ops(world, chip);
}

struct reference_result reference_simulate(const struct fabric *fabric,
                                           const struct program *program, enum reference_rule rule,
                                           struct arena *arena) {
    struct world world = {.rule = rule, .fabric = fabric, .arena = arena};
    world.first_link = arena_allocate(arena, fabric->nodes + 1, sizeof(size_t));
    for (uint32_t node = 0; node < fabric->nodes; node++)
        world.first_link[node + 1] = world.first_link[node] + fabric->ops->port_count(fabric, node);
    world.result.finish_ps = arena_allocate(arena, fabric->chips, sizeof(int64_t));
    world.result.links = arena_allocate(arena, fabric->nodes, sizeof(struct reference_link *));
    world.chips = arena_allocate(arena, fabric->chips, sizeof *world.chips);
    for (uint32_t node = 0; node < fabric->nodes; node++)
        world.result.links[node] = arena_allocate(arena, fabric->ops->port_count(fabric, node),
                                                  sizeof(struct reference_link));
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        const struct role *role = program_role(program, program_role_of(program, chip));
        world.chips[chip].role = role;
        world.chips[chip].ops = arena_allocate(arena, role->op_count, sizeof(struct plain_op));
        set_timer(&world, chip, BOOT, 0, 0);
    }
    while (world.count || world.messages.count) {
        if (world.messages.count && next_happening_ps(&world) > world.now_ps)
            run_fluids(&world);
        else
            handle_next(&world);
    }
    free(world.connections.at);
    free(world.messages.at);
    for (uint32_t chip = 0; chip < fabric->chips; chip++)
        free(world.chips[chip].arrivals);
    free(world.future);
    return world.result;
}
