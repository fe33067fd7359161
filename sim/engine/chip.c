/* chip.c - plays a chip's program: dependencies, streams, and where its time goes. */
#include "sim/engine/transfer.h"

#include <limits.h>
#include <stdlib.h>

/* A computation has only just begun within both these shares, as divisors. */
enum {
    JUST_BEGUN_OF_THE_RUN = 8192,
    JUST_BEGUN_OF_ITSELF = 16,
};

void chip_prepare(struct engine *engine, uint32_t slot, uint32_t weight) {
    uint32_t id = engine->block.node_of_slot[slot];
    const struct role *role = program_role(engine->program, program_role_of(engine->program, id));
    engine->chips[slot] = (struct running_chip){
        .role = role,
        .compute_stretch = engine->fabric->ops->compute_stretch(engine->fabric, id),
        .joins = arena_allocate(&engine->arena, role->join_count, sizeof(uint32_t)),
        .begun = arena_allocate(&engine->arena, divide_up(role->op_count, CHAR_BIT), 1),
        .streams = arena_allocate(&engine->arena, role->stream_count, sizeof(struct stream)),
        .ops_left = role->op_count,
        .weight = weight,
    };
}

void chips_prepare(struct engine *engine) {
    const struct block *block = &engine->block;
    engine->inboxes = allocate(block->slot_count, sizeof *engine->inboxes);
    engine->chips = allocate(block->chip_slot_count, sizeof *engine->chips);
    for (uint32_t slot = 0; slot < block->chip_slot_count; slot++) {
        chip_prepare(engine, slot, block->class_size);
        if (engine->chips[slot].ops_left)
            *queue_add(engine->queue, 0) =
                (struct event){.node = block->node_of_slot[slot], .kind = EVENT_BOOT};
    }
}

void chips_free(struct engine *engine) {
    for (uint32_t slot = 0; slot < engine->block.chip_slot_count; slot++)
        for (uint32_t i = 0;
             engine->chips[slot].streams && i < engine->chips[slot].role->stream_count; i++)
            heap_free(&engine->chips[slot].streams[i].ready);
    free(engine->chips);
    free(engine->inboxes);
}

/* Count the time up to now, then let an operation of this kind start (+1) or end (-1). */
static void count_time(struct running_chip *chip, enum op_kind kind, int change, int64_t now_ps) {
    if (chip->computing)
        chip->compute_ps += now_ps - chip->counted_until_ps;
    else if (chip->communicating)
        chip->exposed_comm_ps += now_ps - chip->counted_until_ps;
    chip->counted_until_ps = now_ps;
    chip->computing += kind == OP_COMPUTE ? change : 0;
    chip->communicating += kind == OP_TRANSFER ? change : 0;
}

int64_t chip_duration_ps(const struct running_chip *chip, const struct op *op) {
    if (op->kind != OP_COMPUTE || chip->compute_stretch == 1)
        return op->duration_ps;
    return ps_from_s(s_from_ps(op->duration_ps) * chip->compute_stretch);
}

static void start_op(struct engine *engine, uint32_t slot, uint32_t number, int64_t now_ps) {
    struct running_chip *chip = &engine->chips[slot];
    const struct op *op = &chip->role->ops[number];
    uint32_t id = engine->block.node_of_slot[slot];
    chip->begun[number / CHAR_BIT] |= (uint8_t)(1U << number % CHAR_BIT);
    count_time(chip, op->kind, +1, now_ps);
    if (RARELY(engine->start_op))
        engine->start_op(engine, slot, number, now_ps);
    else if (!op->schedule)
        timer_set(engine, id, EVENT_OP_END, number, now_ps, now_ps + chip_duration_ps(chip, op));
    else if (op->schedule->launch_ps)
        timer_set(engine, id, EVENT_LAUNCH, number, now_ps, now_ps + op->schedule->launch_ps);
    else
        transfer_begin(engine, slot, number, now_ps, now_ps);
}

static void make_ready(struct engine *engine, uint32_t slot, uint32_t op, int64_t now_ps) {
    struct running_chip *chip = &engine->chips[slot];
    uint32_t stream = chip->role->ops[op].stream;
    if (stream == NO_STREAM)
        start_op(engine, slot, op, now_ps);
    else
        heap_push(&chip->streams[stream].ready, 0, op);
}

/* A computation that has only just begun gives way to one that was added before it. Otherwise the
 * order of two that are ready at nearly the same time would turn on a picosecond. */
static void give_way(struct running_chip *chip, struct stream *stream, int64_t now_ps) {
    int64_t run_ps = now_ps - stream->began_ps;
    if (stream->ready.entries[0].value > stream->op || run_ps > now_ps / JUST_BEGUN_OF_THE_RUN ||
        chip->role->ops[stream->op].kind != OP_COMPUTE ||
        run_ps >= (stream->ends_ps - stream->began_ps) / JUST_BEGUN_OF_ITSELF)
        return;
    count_time(chip, OP_COMPUTE, -1, now_ps);
    heap_push(&stream->ready, 0, stream->op);
    stream->busy = false;
}

static void feed_streams(struct engine *engine, uint32_t slot, int64_t now_ps) {
    struct running_chip *chip = &engine->chips[slot];
    for (uint32_t i = NO_STREAM + 1; i < chip->role->stream_count; i++) {
        struct stream *stream = &chip->streams[i];
        if (stream->ready.count && stream->busy)
            give_way(chip, stream, now_ps);
        if (stream->ready.count && !stream->busy) {
            stream->busy = true;
            stream->op = (uint32_t)heap_pop(&stream->ready).value;
            stream->began_ps = now_ps;
            stream->ends_ps = now_ps + chip_duration_ps(chip, &chip->role->ops[stream->op]);
            start_op(engine, slot, stream->op, now_ps);
        }
    }
}

/* Whether the timer was set for a computation that has given way since. Flows keep times as
 * doubles. */
static bool is_stale(const struct running_chip *chip, const struct op *op,
                     const struct event *timer) {
    const struct stream *stream = &chip->streams[op->stream];
    return op->kind == OP_COMPUTE && op->stream != NO_STREAM &&
           (!stream->busy || stream->op != timer->key ||
            (double)timer->time_ps < (double)stream->ends_ps);
}

void chip_boot(struct engine *engine, uint32_t slot) {
    const struct role *role = engine->chips[slot].role;
    for (uint32_t op = 0; op < role->op_count; op++)
        if (!role->edges[op].leaders)
            make_ready(engine, slot, op, 0);
    feed_streams(engine, slot, 0);
}

static void record_op(struct engine *engine, uint32_t slot, const struct op *op,
                      const struct event *timer) {
    struct label_stats *label = &engine->labels[op->label];
    uint128 weight = engine->chips[slot].weight;
    label->count += weight;
    label->duration_ps += weight * (uint64_t)(timer->time_ps - timer->tail_ps);
    label->finish_ps = max_i64(label->finish_ps, timer->time_ps);
    if (engine->observer)
        observer_see_op(engine->observer, slot, op, timer->tail_ps, timer->time_ps);
}

void chip_end_op(struct engine *engine, uint32_t slot, const struct event *timer) {
    struct running_chip *chip = &engine->chips[slot];
    const struct role *role = chip->role;
    const struct op *op = &role->ops[timer->key];
    const struct op_edges *edges = &role->edges[timer->key];
    if (is_stale(chip, op, timer))
        return;
    count_time(chip, op->kind, -1, timer->time_ps);
    record_op(engine, slot, op, timer);
    chip->ops_left--;
    chip->streams[op->stream].busy = false;
    for (uint32_t i = edges[0].first_follower; i < edges[1].first_follower; i++) {
        const struct op_edges *follower = &role->edges[role->followers[i]];
        if (follower->join == NO_JOIN || ++chip->joins[follower->join] == follower->leaders)
            make_ready(engine, slot, role->followers[i], timer->time_ps);
    }
    feed_streams(engine, slot, timer->time_ps);
}
