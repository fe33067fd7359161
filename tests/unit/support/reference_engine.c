#include "tests/unit/support/reference_engine.h"

#include "base/integers.h"
#include "sim/time.h"

#include <math.h>
#include <stdlib.h>

enum kind {
    FORWARD,
    DELIVERY,
    WAKE,
    LAUNCH,
    OP_END,
    BOOT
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
    bool is_waiting, is_ending;
    int64_t tail_ps;
};

struct plain_op {
    enum progress progress;
    uint32_t leaders_done, phase, lanes_left;
    int64_t sent_until_ps;
    struct plain_lane *lanes;
};

struct arrival {
    uint64_t key;
    double messages;
    int64_t tail_ps;
};

struct plain_chip {
    const struct role *role;
    struct plain_op *ops;
    struct arrival *arrivals;
    size_t arrival_count, arrival_capacity;
};

struct world {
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

static int64_t send(struct world *world, const struct op *op, struct step at, uint32_t index,
                    int64_t tail_ps) {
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
        left_ps = max_i64(left_ps, cross(world, &chunk, 1));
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
                until_ps = max_i64(until_ps, send(world, op, at, i, lane->tail_ps));
            state->sent_until_ps = max_i64(state->sent_until_ps, until_ps);
            lane->receives = lane->run.receives;
            lane->is_waiting = lane->receives > 0;
            lane->round += !lane->is_waiting;
        }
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
    if (!op->schedule)
        set_timer(world, chip, OP_END, number, world->now_ps + duration_ps);
    else if (op->schedule->launch_ps)
        set_timer(world, chip, LAUNCH, number, world->now_ps + op->schedule->launch_ps);
    else
        begin_phases(world, chip, number, 0);
}

static void start_ready_ops(struct world *world, uint32_t chip) {
    const struct role *role = world->chips[chip].role;
    const struct plain_op *states = world->chips[chip].ops;
    for (uint32_t stream = 0; stream < role->stream_count; stream++) {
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
                                           const struct program *program, struct arena *arena) {
    struct world world = {.fabric = fabric, .arena = arena};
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
    while (world.count)
        handle_next(&world);
    for (uint32_t chip = 0; chip < fabric->chips; chip++)
        free(world.chips[chip].arrivals);
    free(world.future);
    return world.result;
}
