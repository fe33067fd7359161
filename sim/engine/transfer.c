#include "sim/engine/transfer.h"

#include "sim/engine/hop.h"
#include "sim/engine/streams.h"

#include <assert.h>

static struct step step_of(const struct transfer *transfer, const struct lane *lane) {
    return (struct step){transfer->chip, transfer->phases_begun - 1, key_lane(lane->key),
                         key_round(lane->key)};
}

ALWAYS_INLINE int64_t send_chunk(struct engine *engine, struct transfer *transfer,
                                 struct lane *lane, int64_t now_ps) {
    const uint64_t lane_bits = (uint64_t)(MAX_LANES - 1) << KEY_LANE_SHIFT;
    struct event *chunk = &lane->chunk;
    chunk->time_ps = now_ps;
    chunk->key = (lane->key & ~lane_bits) | (uint64_t)lane->to_lane << KEY_LANE_SHIFT;
    if (RARELY(engine->carrier)) {
        engine->carrier->send(engine, transfer, lane, now_ps);
        return now_ps;
    }
    struct link *links = block_links_of(&engine->block, transfer->slot);
    struct hop hop =
        hop_by_port(engine, links, chunk, lane->port, chunk->route, engine->block.folded.count);
    hop_occupy(&hop);
    int64_t left_ps = hop_depart(engine, &hop, true);
    transfer->sent_bytes += hop.bytes;
    transfer->sent_until_ps = max_i64(transfer->sent_until_ps, left_ps);
    return left_ps;
}

/* Whether the lane's last route serves, as it does all along a ring. Notes this one. */
static bool keeps_route(struct lane *lane, const struct message *message) {
    bool is_plain = message->path >= 0 && message->path < MAX_ROUTES && !message->rotation;
    uint8_t path = is_plain ? (uint8_t)(message->path + 1) : 0;
    bool keeps = path && path == lane->known_path && message->to == lane->chunk.dst;
    lane->known_path = path;
    return keeps;
}

/* Returns when its last piece has left. */
static int64_t send_message(struct engine *engine, struct transfer *transfer, struct lane *lane,
                            const struct message *message, int64_t now_ps) {
    const struct fabric *fabric = engine->fabric;
    struct event *chunk = &lane->chunk;
    uint64_t routes[MAX_ROUTES];
    uint32_t count = 0; /* none if the last one serves */
    if (!keeps_route(lane, message))
        count = fabric->ops->routes(fabric, transfer->chip, message->to, message->rotation,
                                    key_lane(lane->key), routes);
    uint32_t pieces = message->path == EVERY_PATH && count > 1 ? count : 1;
    uint32_t first = message->path > 0 && count > 1 ? (uint32_t)message->path % count : 0;
    lane->to_lane = (uint8_t)message->lane;
    lane->repeats = lane->sends == 1 && pieces == 1;
    chunk->dst = message->to;
    chunk->bytes = message->bytes;
    chunk->share = WHOLE_MESSAGE;
    chunk->wire_excess = message->wire_excess;
    chunk->delay_ps = message->delay_ps;
    chunk->streamed = message->streamed;
    chunk->merge_kind = (uint8_t)message->merge_kind;
    chunk->merge = message->merge;
    int64_t left_ps = now_ps;
    for (uint32_t piece = 0; piece < pieces; piece++) {
        if (pieces > 1) {
            chunk->bytes = even_part(message->bytes, pieces, piece);
            chunk->share = (uint8_t)even_part(WHOLE_MESSAGE, pieces, piece);
        }
        if (count) {
            chunk->route = routes[first + piece];
            lane->port = fabric->ops->next_port(fabric, transfer->chip, message->to, &chunk->route);
            if (engine->link_rule == LINKS_QUEUE_TO_NEIGHBOURS &&
                block_links_of(&engine->block, transfer->slot)[lane->port].to != message->to)
                engine->restart = RESTART_FAIR;
        }
        left_ps = max_i64(left_ps, send_chunk(engine, transfer, lane, now_ps));
    }
    return left_ps;
}

/* Ask the schedule for the round's messages and send them. Returns when the last has left. */
static int64_t send_round(struct engine *engine, struct transfer *transfer, struct lane *lane,
                          int64_t now_ps) {
    const struct schedule *schedule = transfer->schedule;
    struct step at = step_of(transfer, lane);
    int64_t left_ps = now_ps;
    for (uint32_t index = 0; index < lane->sends; index++) {
        struct message message = {0};
        schedule->ops->message(schedule, at, index, &message);
        assert(message.to < engine->fabric->chips && message.to != at.chip);
        assert(message.lane < MAX_LANES);
        left_ps = max_i64(left_ps, send_message(engine, transfer, lane, &message, now_ps));
    }
    return left_ps;
}

/* Find the next run of rounds in which the lane has something to do; false if there is none. */
static bool load_rounds(const struct transfer *transfer, struct lane *lane) {
    for (;;) {
        struct step at = step_of(transfer, lane);
        struct rounds rounds = transfer->schedule->ops->rounds(transfer->schedule, at);
        if (!rounds.count)
            return false;
        assert(rounds.count < MAX_ROUNDS - at.round);
        if (rounds.sends || rounds.receives) {
            lane->rounds_left = rounds.count;
            lane->sends = rounds.sends;
            lane->receives = rounds.receives;
            lane->repeats = false;
            return true;
        }
        lane->key += rounds.count;
    }
}

static void collect_early_mail(struct engine *engine, uint32_t slot, struct lane *lane) {
    struct mail mail = mailbox_take(&engine->mailbox, slot, lane->key);
    if (!mail.shares)
        return;
    assert(mail.shares <= lane->awaited);
    engine->inboxes[slot].early_rounds--;
    lane->awaited -= mail.shares;
    lane->chunk.tail_ps = max_i64(lane->chunk.tail_ps, mail.tail_ps);
}

/* True if `until_ps` is still ahead, and the lane will then be woken. */
static bool sleeps(struct engine *engine, const struct transfer *transfer, const struct lane *lane,
                   int64_t now_ps, int64_t until_ps) {
    if (RARELY(engine->carrier) && streams_hold_lane(engine, transfer->slot, lane))
        return true;
    if (until_ps > now_ps)
        timer_set(engine, transfer->chip, EVENT_WAKE, lane->key, now_ps, until_ps);
    return until_ps > now_ps;
}

/* Play rounds from the one that lane->key names until one must wait. True when the lane ends. */
ALWAYS_INLINE bool play_lane(struct engine *engine, struct transfer *transfer, struct lane *lane,
                             int64_t now_ps) {
    for (;; lane->key++) {
        if (RARELY(!lane->rounds_left) && !load_rounds(transfer, lane)) {
            lane->is_over = true;
            return !sleeps(engine, transfer, lane, now_ps, lane->chunk.tail_ps);
        }
        lane->rounds_left--;
        int64_t left_ps = lane->repeats ? send_chunk(engine, transfer, lane, now_ps)
                                        : send_round(engine, transfer, lane, now_ps);
        lane->awaited = lane->receives * WHOLE_MESSAGE;
        if (RARELY(!lane->receives)) {
            if (sleeps(engine, transfer, lane, now_ps, left_ps))
                return false;
            continue;
        }
        if (RARELY(engine->inboxes[transfer->slot].early_rounds))
            collect_early_mail(engine, transfer->slot, lane);
        if (lane->awaited)
            return false;
    }
}

static void end_transfer(struct engine *engine, struct transfer *transfer, int64_t now_ps) {
    timer_set(engine, transfer->chip, EVENT_OP_END, transfer->op, transfer->began_ps,
              max_i64(now_ps, transfer->sent_until_ps));
    engine->labels[transfer->label].sent_bytes += transfer->sent_bytes;
    if (transfer->connections)
        engine->carrier->end_transfer(engine, transfer);
    struct transfer **place = &engine->inboxes[transfer->slot].transfers;
    while (*place != transfer)
        place = &(*place)->next;
    *place = transfer->next;
    transfer->next = engine->spare_transfers[transfer->lane_count];
    engine->spare_transfers[transfer->lane_count] = transfer;
}

/* Begin phases until one must wait, or the transfer ends. */
static void play_phases(struct engine *engine, struct transfer *transfer, int64_t now_ps) {
    const struct schedule *schedule = transfer->schedule;
    while (!transfer->lanes_left) {
        if (transfer->phases_begun == schedule->phases) {
            if (!transfer->unsent)
                end_transfer(engine, transfer, now_ps);
            return;
        }
        uint32_t phase = transfer->phases_begun++;
        uint32_t lanes = schedule->ops->lanes(schedule, transfer->chip, phase);
        assert(lanes <= transfer->lane_count);
        for (uint32_t i = 0; i < lanes; i++) {
            struct lane *lane = &transfer->lanes[i];
            *lane = (struct lane){.key = key_of(transfer->tag, phase, i, 0),
                                  .chunk = {.node = transfer->chip,
                                            .label = (uint16_t)transfer->label,
                                            .kind = EVENT_SEND}};
            transfer->lanes_left += !play_lane(engine, transfer, lane, now_ps);
        }
    }
}

void transfer_begin(struct engine *engine, uint32_t slot, uint32_t op, int64_t began_ps,
                    int64_t now_ps) {
    const struct op *what = &engine->chips[slot].role->ops[op];
    uint32_t lanes = what->schedule->max_lanes;
    assert(lanes <= MAX_LANES && what->schedule->phases <= MAX_PHASES);
    struct transfer *transfer = engine->spare_transfers[lanes];
    if (transfer)
        engine->spare_transfers[lanes] = transfer->next;
    else
        transfer =
            arena_allocate(&engine->arena, 1, sizeof *transfer + lanes * sizeof(struct lane));
    *transfer = (struct transfer){.next = engine->inboxes[slot].transfers,
                                  .tag = what->tag,
                                  .lane_count = lanes,
                                  .schedule = what->schedule,
                                  .op = op,
                                  .label = what->label,
                                  .chip = engine->block.node_of_slot[slot],
                                  .slot = slot,
                                  .began_ps = began_ps};
    engine->inboxes[slot].transfers = transfer;
    play_phases(engine, transfer, now_ps);
}

ALWAYS_INLINE struct transfer *transfer_with_key(const struct inbox *inbox, uint64_t key) {
    struct transfer *transfer = inbox->transfers;
    while (transfer && transfer->tag != key_tag(key))
        transfer = transfer->next;
    return transfer;
}

ALWAYS_INLINE void end_round(struct engine *engine, struct transfer *transfer, struct lane *lane,
                             int64_t now_ps) {
    lane->key++;
    if (!lane->is_over && !play_lane(engine, transfer, lane, now_ps))
        return;
    if (--transfer->lanes_left == 0)
        play_phases(engine, transfer, now_ps);
}

void transfer_deliver(struct engine *engine, uint32_t slot, const struct event *delivery) {
    struct inbox *inbox = &engine->inboxes[slot];
    struct transfer *transfer = transfer_with_key(inbox, delivery->key);
    uint32_t index = key_lane(delivery->key);
    struct lane *lane = transfer && index < transfer->lane_count ? &transfer->lanes[index] : NULL;
    if (RARELY(!lane || lane->key != delivery->key || lane->awaited < delivery->share)) {
        struct mail mail = {delivery->key, slot, delivery->share, delivery->tail_ps};
        inbox->early_rounds += mailbox_put(&engine->mailbox, mail);
        return;
    }
    lane->chunk.tail_ps = max_i64(lane->chunk.tail_ps, delivery->tail_ps);
    lane->awaited -= delivery->share;
    if (!lane->awaited)
        end_round(engine, transfer, lane, delivery->time_ps);
}

void transfer_sent(struct engine *engine, struct transfer *transfer, int64_t left_ps,
                   int64_t now_ps) {
    transfer->sent_until_ps = max_i64(transfer->sent_until_ps, left_ps);
    if (!--transfer->unsent && !transfer->lanes_left)
        end_transfer(engine, transfer, now_ps);
}

void transfer_wake(struct engine *engine, uint32_t slot, const struct event *timer) {
    struct transfer *transfer = transfer_with_key(&engine->inboxes[slot], timer->key);
    assert(transfer);
    end_round(engine, transfer, &transfer->lanes[key_lane(timer->key)], timer->time_ps);
}
