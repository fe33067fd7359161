/* window.c - the engine's loop, the same on one rank and on many.
 *
 * Take the next window that holds anything, list its events by node, and handle each node's in
 * order. Ranks synchronise conservatively: the lookahead is the least latency between any two, and
 * each works by itself for that long. Then it swaps one parcel with each neighbouring rank, and all
 * agree with one reduction on the next window. Nothing is ever rolled back. */
#include "sim/engine/hop.h"
#include "sim/engine/streams.h"

#include <math.h>
#include <stdlib.h>

enum {
    POLL_EVERY_WORK = 1 << 16,    /* hops, or events, between calls of keep_going */
    MAX_LOOKAHEAD_WINDOWS = 4096, /* so that all ranks soon learn when one stops */
    WINDOWS_BETWEEN_CHECKS = 8,   /* of a run that may prove too slow */
    PREFETCH_LINES = 12,          /* of a chip's transfer: enough for six lanes */
};

/* Reasons to stop, below every window so that the one reduction carries them too. */
enum {
    STOP_INTERRUPTED = -4,
    STOP_FOR_FAIR_LINKS = -3,
    STOP_FOR_ONE_RANK = -2,
    STOP_TOO_MANY_SAMPLES = -1
};

/* Lasts from window to window. */
struct scratch {
    struct hop *hops;
    size_t hop_capacity;
    struct parcel *incoming;
    uint64_t work_since_poll, poll_at_hops;
    bool is_interrupted;
};

void timer_set(struct engine *engine, uint32_t node, enum event_kind kind, uint64_t key,
               int64_t since_ps, int64_t until_ps) {
    struct queue *queue = engine->queue;
    bool is_late = queue_window_of(queue, until_ps) == queue->window;
    struct event *timer =
        is_late ? bucket_add(queue, &engine->late_timers) : queue_add(queue, until_ps);
    *timer = (struct event){
        .time_ps = until_ps, .key = key, .tail_ps = since_ps, .node = node, .kind = (uint8_t)kind};
    if (is_late && engine->fair)
        event_heap_push(&engine->in_order, timer);
    else if (is_late)
        agenda_insert(&engine->agenda, timer);
}

struct event *parcel_add_event(struct parcel *parcel) {
    parcel->bytes += sizeof(struct event);
    parcel->data = reserve(parcel->data, &parcel->capacity_bytes, parcel->bytes, 1);
    return (struct event *)parcel->data + parcel->bytes / sizeof(struct event) - 1;
}

/* Chunks that nothing in the model tells apart start together, and on one link end together. */
static void forward_together(struct engine *engine, struct scratch *scratch, struct link *links) {
    size_t count = 0;
    const struct event **chunks = agenda_take_ties(&engine->agenda, &count);
    struct hop *hops = scratch->hops =
        reserve(scratch->hops, &scratch->hop_capacity, count, sizeof *hops);
    for (size_t i = 0; i < count; i++)
        hops[i] = hop_onward(engine, links, chunks[i], engine->block.folded.count);
    for (size_t i = 0; i < count; i++)
        hop_occupy(&hops[i]);
    for (size_t i = 0; i < count; i++)
        hop_depart(engine, &hops[i], false);
}

ALWAYS_INLINE void forward(struct engine *engine, struct link *links, const struct event *chunk,
                           bool folded) {
    struct hop hop = hop_onward(engine, links, chunk, folded);
    hop_occupy(&hop);
    hop_depart(engine, &hop, false);
}

static void handle_carried(struct engine *engine, uint32_t slot, const struct event *event) {
    if (event->kind < EVENT_STREAM_OPEN) {
        engine->carrier->handle(engine, slot, event);
    } else if (event->kind == EVENT_STREAM_OPEN) {
        streams_open(engine, slot, event->key);
        transfer_deliver(engine, slot, event);
    } else {
        streams_close(engine, slot, event);
    }
}

/* Or anything of a carrier. */
static void handle_timer(struct engine *engine, uint32_t slot, const struct event *timer) {
    if (timer->kind >= EVENT_PACKET)
        handle_carried(engine, slot, timer);
    else if (timer->kind == EVENT_WAKE)
        transfer_wake(engine, slot, timer);
    else if (timer->kind == EVENT_LAUNCH)
        transfer_begin(engine, slot, (uint32_t)timer->key, timer->tail_ps, timer->time_ps);
    else if (timer->kind == EVENT_OP_END)
        chip_end_op(engine, slot, timer);
    else
        chip_boot(engine, slot);
}

ALWAYS_INLINE void handle_slot(struct engine *engine, struct scratch *scratch, uint32_t slot) {
    struct agenda *agenda = &engine->agenda;
    struct link *links = block_links_of(&engine->block, slot);
    do {
        const struct event *event = *agenda->next++;
        if (event->kind == EVENT_DELIVERY) {
            transfer_deliver(engine, slot, event);
        } else if (event->kind != EVENT_FORWARD) {
            handle_timer(engine, slot, event);
        } else if (agenda_has_tie(agenda, event)) {
            forward_together(engine, scratch, links);
        } else if (engine->block.folded.count) {
            forward(engine, links, event, true);
        } else {
            forward(engine, links, event, false);
        }
    } while (agenda->next < agenda->end);
}

static void prefetch_slot(const struct engine *engine, uint32_t slot) {
    const struct block *block = &engine->block;
    size_t first = block->first_link[slot];
    for (size_t i = first; i < block->first_link[slot + 1] && i < first + PREFETCH_LINES; i++)
        __builtin_prefetch(&block->links[i], 1);
    uintptr_t transfer = (uintptr_t)engine->inboxes[slot].transfers;
    for (uintptr_t line = 0; transfer && line < PREFETCH_LINES; line++)
        // NOLINTNEXTLINE(*-int-to-ptr): the lines may lie past the end of the transfer
        __builtin_prefetch((const void *)(transfer + line * CACHE_LINE_BYTES), 1);
}

static void poll_caller(const struct engine *engine, struct scratch *scratch) {
    const struct run_options *options = engine->options;
    double fraction = fmin(1, (double)engine->hops / fmax(1, engine->expected_hops));
    scratch->work_since_poll = 0;
    scratch->poll_at_hops = engine->hops + POLL_EVERY_WORK;
    scratch->is_interrupted |=
        options->keep_going && !options->keep_going(options->context, fraction);
}

static void end_window(struct engine *engine, struct bucket bucket) {
    queue_release(engine->queue, bucket);
    queue_release(engine->queue, engine->late_timers);
    engine->late_timers.end = NULL;
    engine->windows++;
}

/* A fair rate depends on what all nodes of the block are sending, so they go on in step. */
static void handle_instants(struct engine *engine, struct scratch *scratch, int64_t window) {
    const struct carrier *carrier = engine->carrier;
    struct event_heap *events = &engine->in_order;
    struct bucket bucket = queue_take(engine->queue, window);
    for (struct bucket left = bucket; left.end; left = bucket_older(left))
        for (const struct event *event = bucket_newest_block(left)->events; event < left.end;
             event++)
            event_heap_push(events, event);
    scratch->work_since_poll += events->count + 1;
    while (!scratch->is_interrupted) {
        int64_t end_ps = carrier->next_end_ps(engine);
        int64_t now_ps = min_i64(end_ps, event_heap_next_ps(events));
        if (now_ps == INT64_MAX || queue_window_of(engine->queue, now_ps) != window)
            break;
        if (now_ps == end_ps)
            carrier->begin_instant(engine, now_ps);
        while (event_heap_next_ps(events) == now_ps) {
            const struct event *event = event_heap_pop(events);
            uint32_t slot = engine->block.slot_of_node[event->node];
            if (event->kind == EVENT_DELIVERY)
                transfer_deliver(engine, slot, event);
            else
                handle_timer(engine, slot, event);
        }
        carrier->end_instant(engine, now_ps);
        if (RARELY(engine->hops >= scratch->poll_at_hops))
            poll_caller(engine, scratch);
    }
    end_window(engine, bucket);
}

/* Kept apart from its callers, so that the loop over hops has the registers to itself. */
__attribute__((noinline)) static void handle_window(struct engine *engine, struct scratch *scratch,
                                                    int64_t window) {
    struct agenda *agenda = &engine->agenda;
    struct bucket bucket = queue_take(engine->queue, window);
    agenda_load(agenda, &engine->block, bucket);
    scratch->work_since_poll += agenda->event_count + 1;
    bool prefetches = !block_fits_cache(&engine->block);
    const struct event **first = agenda->events;
    for (const uint32_t *slot = agenda->slots, *end = slot + agenda->slot_count; slot < end;
         slot++) {
        const struct event **after = agenda->events + agenda->ends[*slot];
        if (prefetches) {
            prefetch_slot(engine, slot[PREFETCH_SLOTS]);
            for (const struct event **event = first; event < after; event++)
                __builtin_prefetch(event[PREFETCH_EVENTS]);
        }
        agenda_open(agenda, *slot, first);
        handle_slot(engine, scratch, *slot);
        first = after;
        /* The first window of a large all-to-all takes seconds by itself. */
        if (RARELY(engine->hops >= scratch->poll_at_hops)) {
            poll_caller(engine, scratch);
            if (scratch->is_interrupted)
                break;
        }
    }
    end_window(engine, bucket);
}

static void swap_parcels(struct engine *engine, struct parcel *incoming) {
    ranks_exchange(engine->ranks, engine->outgoing, incoming, engine->block.neighbour_count);
    for (uint32_t i = 0; i < engine->block.neighbour_count; i++) {
        const struct event *events = incoming[i].data;
        for (size_t k = 0; k < incoming[i].bytes / sizeof *events; k++)
            *queue_add(engine->queue, events[k].time_ps) = events[k];
        engine->outgoing[i].bytes = 0;
    }
}

/* On this rank, or else its reason to stop. */
static int64_t next_window(struct engine *engine, struct scratch *scratch) {
    if (scratch->work_since_poll >= POLL_EVERY_WORK)
        poll_caller(engine, scratch);
    if (scratch->is_interrupted)
        return STOP_INTERRUPTED;
    if (engine->restart)
        return engine->restart == RESTART_FAIR ? STOP_FOR_FAIR_LINKS : STOP_FOR_ONE_RANK;
    if (engine->observer && observer_is_full(engine->observer))
        return STOP_TOO_MANY_SAMPLES;
    int64_t window = queue_next_window(engine->queue);
    int64_t end_ps = engine->fair ? engine->carrier->next_end_ps(engine) : INT64_MAX;
    return end_ps == INT64_MAX ? window : min_i64(window, queue_window_of(engine->queue, end_ps));
}

/* Collective. Returns the first window left, which is at least `end`, or the reason to stop. */
static int64_t handle_windows_before(struct engine *engine, struct scratch *scratch, int64_t end) {
    int64_t lookahead =
        min_i64(queue_window_of(engine->queue, engine->block.border_latency_ps),
                engine->options->most_hops > 0 ? WINDOWS_BETWEEN_CHECKS : MAX_LOOKAHEAD_WINDOWS);
    int64_t window = 0;
    for (uint64_t syncs = 1; window >= 0 && window < end; syncs++) {
        if (engine->should_give_up && syncs % engine->check_every_syncs == 0 &&
            (engine->gave_up = engine->should_give_up(engine)))
            return STOP_INTERRUPTED;
        int64_t sync_window = min_i64(window + lookahead, end);
        for (window = next_window(engine, scratch); window >= 0 && window < sync_window;
             window = next_window(engine, scratch))
            (engine->fair ? handle_instants : handle_window)(engine, scratch, window);
        swap_parcels(engine, scratch->incoming);
        window = next_window(engine, scratch);
        ranks_min(engine->ranks, &window, 1);
    }
    return window;
}

static struct parcel *new_parcels(const struct block *block) {
    struct parcel *parcels = allocate(block->neighbour_count, sizeof *parcels);
    for (uint32_t i = 0; i < block->neighbour_count; i++)
        parcels[i].rank = block->neighbours[i];
    return parcels;
}

static void free_parcels(const struct block *block, struct parcel *parcels) {
    for (uint32_t i = 0; i < block->neighbour_count; i++)
        free(parcels[i].data);
    free(parcels);
}

bool windows_run(struct engine *engine, struct error *err) {
    const struct block *block = &engine->block;
    struct scratch scratch = {.incoming = new_parcels(block)};
    engine->outgoing = new_parcels(block);
    agenda_init(&engine->agenda, block->slot_count);

    int64_t window =
        handle_windows_before(engine, &scratch, queue_window_of(engine->queue, TIME_LIMIT_PS));

    free_parcels(block, engine->outgoing);
    free_parcels(block, scratch.incoming);
    agenda_free(&engine->agenda);
    free(engine->in_order.at);
    free(scratch.hops);
    engine->restart = window == STOP_FOR_FAIR_LINKS ? RESTART_FAIR
                      : window == STOP_FOR_ONE_RANK ? RESTART_ON_ONE_RANK
                                                    : RESTART_NEVER;
    if (engine->restart)
        return FAIL_INPUT(err, "this run is too large for one rank, and its routes span ranks; use "
                               "--network flow, or fewer chips");
    if (window == STOP_INTERRUPTED)
        return FAIL_RUN(err, INTERRUPTED_TEXT);
    if (window != NO_WINDOW && window != STOP_TOO_MANY_SAMPLES)
        return FAIL_INPUT(err, TOO_LONG_TEXT);
    return !engine->observer || observer_check(engine->observer, engine->ranks, err);
}
