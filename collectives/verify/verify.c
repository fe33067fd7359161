/* Each member holds a *value* for each part of each piece, which is a *column*. A value is one
 * member's contribution or the sum of two earlier values, so the final ones can be unfolded and
 * their contributions counted exactly. Columns are followed a batch at a time, to bound memory. */
#include "collectives/verify/verify.h"

#include "base/interruption.h"

#include <stdlib.h>
#include <string.h>

/* Values 1 to n are the members' contributions, and higher ones are sums. */
enum {
    NOTHING = 0
};

enum {
    BATCH_CELLS = 1 << 22,
    MAX_VERIFIED_MEMBERS = 10240, /* the proof takes time as the square of the group's size */
};

/* In place of a lane's number. */
enum {
    NO_LANE = 0xff,
    MANY_LANES = 0xfe
};

struct cell {
    uint32_t value;
    uint8_t phase, reader, writer; /* the lanes that touched it in that phase */
};

struct delivery {
    uint32_t cell, value;
    uint8_t lane;
    bool adds, summed_in_network;
};

struct walked_message {
    struct step at;
    uint32_t index;
    uint32_t from_rank, to_rank;
    struct message message;
};

struct proof {
    const struct collective *collective;
    uint32_t chip, size; /* one member of the group, and their number */
    uint32_t first_column, columns;
    struct cell *cells; /* by rank, then column of the batch */
    uint32_t (*sums)[2];
    size_t sum_count, sum_capacity;
    struct delivery *deliveries; /* of the round in hand */
    size_t delivery_count, delivery_capacity;
    uint32_t *network_sums; /* of that round, by column of the batch */
};

static uint32_t chip_of(const struct proof *proof, uint32_t rank) {
    return group_chip_at(&proof->collective->group, proof->chip, rank);
}

static uint64_t part_bytes(const struct collective *collective, uint32_t part) {
    if (collective->data->part_bytes)
        return collective->data->part_bytes(collective, part);
    return even_part(collective_piece_bytes(collective), collective->parts, part);
}

/* Lanes run at their own pace, so what one writes another must not read in the same phase. */
static bool touch(struct proof *proof, uint32_t index, uint32_t phase, uint8_t lane, bool writes,
                  struct error *err) {
    struct cell *cell = &proof->cells[index];
    if (cell->phase != phase)
        *cell = (struct cell){cell->value, (uint8_t)phase, NO_LANE, NO_LANE};
    uint8_t *own = writes ? &cell->writer : &cell->reader;
    *own = *own == NO_LANE || *own == lane ? lane : MANY_LANES;
    if (cell->reader == NO_LANE || cell->writer == NO_LANE ||
        (cell->reader == cell->writer && cell->reader != MANY_LANES))
        return true;
    return FAIL_RUN(err, "on chip%u one lane sends data that another may be changing",
                    chip_of(proof, index / proof->columns));
}

static bool load_payload(struct proof *proof, const struct walked_message *sent,
                         struct payload payload, struct error *err) {
    const struct collective *collective = proof->collective;
    uint32_t pieces = collective->pieces, base = payload.part * pieces;
    if (payload.part >= collective->parts ||
        (payload.gap ? payload.count : payload.first + payload.count) > pieces)
        return FAIL_RUN(err, "chip%u sends data from outside the buffer", sent->at.chip);
    proof->deliveries = reserve(proof->deliveries, &proof->delivery_capacity,
                                proof->delivery_count + payload.count, sizeof *proof->deliveries);
    uint32_t batch_end = proof->first_column + proof->columns, first = base + payload.first;
    uint32_t skipped = payload.gap ? 0 : max_u32(first, proof->first_column) - first;
    for (uint32_t i = skipped; i < payload.count; i++) {
        uint32_t column = base + wrap_below(payload.first + i * (payload.gap + 1), pieces);
        if (column >= batch_end && !payload.gap)
            break;
        if (column < proof->first_column || column >= batch_end)
            continue;
        uint32_t from = sent->from_rank * proof->columns + column - proof->first_column;
        if (proof->cells[from].value == NOTHING)
            return FAIL_RUN(err, "chip%u sends piece %u before it has it", sent->at.chip,
                            column % collective->pieces);
        if (!touch(proof, from, sent->at.phase, (uint8_t)sent->at.lane, false, err))
            return false;
        proof->deliveries[proof->delivery_count++] = (struct delivery){
            sent->to_rank * proof->columns + column - proof->first_column, proof->cells[from].value,
            (uint8_t)sent->message.lane, payload.adds, payload.summed_in_network};
    }
    return true;
}

static bool see_message(struct proof *proof, const struct walked_message *sent, struct error *err) {
    const struct collective *collective = proof->collective;
    /* In an all-to-all, column i is the sender's piece for rank i, and lands in no other. */
    struct payload payload[MAX_PAYLOADS] = {{0, sent->to_rank, 1, true}};
    uint32_t count = collective->op == COLLECTIVE_ALL_TO_ALL
                         ? 1
                         : collective->data->payload(collective, sent->at, sent->index, payload);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!load_payload(proof, sent, payload[i], err))
            return false;
        bytes += payload[i].count * part_bytes(collective, payload[i].part);
    }
    return bytes <= sent->message.bytes ||
           FAIL_RUN(err, "chip%u sends a message that is too small for its data", sent->at.chip);
}

/* There must be room for one more sum. */
static uint32_t sum_of(struct proof *proof, uint32_t held, uint32_t value) {
    if (held == NOTHING)
        return value;
    proof->sums[proof->sum_count][0] = held;
    proof->sums[proof->sum_count++][1] = value;
    return proof->size + (uint32_t)proof->sum_count;
}

static uint32_t *network_sum_of(const struct proof *proof, const struct delivery *delivery) {
    return delivery->summed_in_network ? &proof->network_sums[delivery->cell % proof->columns]
                                       : NULL;
}

static bool end_round(struct proof *proof, uint32_t phase, struct error *err) {
    proof->sums = reserve(proof->sums, &proof->sum_capacity,
                          proof->sum_count + 2 * proof->delivery_count, sizeof *proof->sums);
    for (size_t i = 0; i < proof->delivery_count; i++) {
        uint32_t *sum = network_sum_of(proof, &proof->deliveries[i]);
        if (sum)
            *sum = sum_of(proof, *sum, proof->deliveries[i].value);
    }
    for (size_t i = 0; i < proof->delivery_count; i++) {
        const struct delivery *delivery = &proof->deliveries[i];
        const uint32_t *sum = network_sum_of(proof, delivery);
        uint32_t *value = &proof->cells[delivery->cell].value;
        if (!touch(proof, delivery->cell, phase, delivery->lane, true, err))
            return false;
        *value = sum_of(proof, delivery->adds ? *value : NOTHING, sum ? *sum : delivery->value);
    }
    for (size_t i = 0; i < proof->delivery_count; i++) {
        uint32_t *sum = network_sum_of(proof, &proof->deliveries[i]);
        if (sum)
            *sum = NOTHING;
    }
    proof->delivery_count = 0;
    return true;
}

struct lane_walk {
    struct rounds run; /* its count is of the rounds left, the present one included */
    bool is_open;
    uint32_t arrivals;
};

struct schedule_walk {
    struct proof *proof;
    const struct collective *collective;
    uint32_t *members;
    struct lane_walk *lanes; /* by rank, then lane */
    uint32_t lane_count, open_lanes;
};

static struct lane_walk *lane_at(const struct schedule_walk *walk, uint32_t rank, uint32_t lane) {
    return &walk->lanes[(size_t)rank * walk->lane_count + lane];
}

static bool send_messages(struct schedule_walk *walk, uint32_t rank, struct step at,
                          struct error *err) {
    const struct schedule *schedule = &walk->collective->schedule;
    const struct group *group = &walk->collective->group;
    struct lane_walk *lane = lane_at(walk, rank, at.lane);
    if (!lane->run.count)
        lane->run = schedule->ops->rounds(schedule, at);
    if (!lane->run.count) {
        lane->run = (struct rounds){0};
        lane->is_open = false;
        walk->open_lanes--;
        return true;
    }
    lane->run.count--;
    for (uint32_t index = 0; index < lane->run.sends; index++) {
        struct walked_message sent = {at, index, rank};
        schedule->ops->message(schedule, at, index, &sent.message);
        sent.to_rank = group_rank(group, sent.message.to);
        if (sent.to_rank >= group->size || walk->members[sent.to_rank] != sent.message.to ||
            sent.to_rank == rank || sent.message.lane >= walk->lane_count)
            return FAIL_RUN(err,
                            "chip%u sends to lane %u of chip%u, which is no partner of its own",
                            at.chip, sent.message.lane, sent.message.to);
        lane_at(walk, sent.to_rank, sent.message.lane)->arrivals++;
        if (!see_message(walk->proof, &sent, err))
            return false;
    }
    return true;
}

static bool walk_round(struct schedule_walk *walk, uint32_t phase, uint32_t round,
                       struct error *err) {
    uint32_t size = walk->collective->group.size;
    for (uint32_t rank = 0; rank < size; rank++)
        for (uint32_t lane = 0; lane < walk->lane_count; lane++)
            if (lane_at(walk, rank, lane)->is_open &&
                !send_messages(walk, rank, (struct step){walk->members[rank], phase, lane, round},
                               err))
                return false;
    for (size_t i = 0; i < (size_t)size * walk->lane_count; i++) {
        struct lane_walk *lane = &walk->lanes[i];
        if (lane->arrivals != lane->run.receives)
            return FAIL_RUN(err, "chip%u awaits %u messages but is sent %u",
                            walk->members[i / walk->lane_count], lane->run.receives,
                            lane->arrivals);
        lane->arrivals = 0;
    }
    return end_round(walk->proof, phase, err);
}

static bool walk_phase(struct schedule_walk *walk, uint32_t phase, struct error *err) {
    const struct schedule *schedule = &walk->collective->schedule;
    for (uint32_t rank = 0; rank < walk->collective->group.size; rank++)
        for (uint32_t lane = schedule->ops->lanes(schedule, walk->members[rank], phase); lane-- > 0;
             walk->open_lanes++)
            lane_at(walk, rank, lane)->is_open = true;
    for (uint32_t round = 0; walk->open_lanes; round++) {
        if (!interruption_check(err))
            return false;
        if (!walk_round(walk, phase, round, err))
            return FAIL_WITHIN(err, "phase %u, round %u", phase, round);
    }
    return true;
}

/* Play the schedule without time: all members take each round together. */
static bool walk_schedule(struct proof *proof, struct error *err) {
    const struct collective *collective = proof->collective;
    const struct group *group = &collective->group;
    uint32_t lane_count = collective->schedule.max_lanes;
    struct schedule_walk walk = {.collective = collective,
                                 .proof = proof,
                                 .members = allocate(group->size, sizeof(uint32_t)),
                                 .lanes =
                                     allocate(group->size, lane_count * sizeof(struct lane_walk)),
                                 .lane_count = lane_count};
    for (uint32_t rank = 0; rank < group->size; rank++)
        walk.members[rank] = group_chip_at(group, proof->chip, rank);
    bool ok = true;
    for (uint32_t phase = 0; ok && phase < collective->schedule.phases; phase++)
        ok = walk_phase(&walk, phase, err);
    free(walk.members);
    free(walk.lanes);
    return ok;
}

/* Check that `value` holds each member's contribution once. `seen` and `stack` are scratch. */
static bool check_sum(const struct proof *proof, uint32_t rank, uint32_t value, bool *seen,
                      uint32_t *stack, struct error *err) {
    memset(seen, 0, proof->size);
    uint32_t depth = 0;
    for (stack[depth++] = value; depth && value != NOTHING;) {
        uint32_t term = stack[--depth];
        if (term > proof->size && depth < proof->size) {
            stack[depth++] = proof->sums[term - proof->size - 1][0];
            stack[depth++] = proof->sums[term - proof->size - 1][1];
        } else if (term > proof->size || seen[term - 1]) {
            return FAIL_RUN(err, "chip%u ends with a contribution twice", chip_of(proof, rank));
        } else {
            seen[term - 1] = true;
        }
    }
    const bool *missing = memchr(seen, false, proof->size);
    return !missing || FAIL_RUN(err, "chip%u ends without the contribution of chip%u",
                                chip_of(proof, rank), chip_of(proof, (uint32_t)(missing - seen)));
}

static bool is_sum(enum collective_op op) {
    return op == COLLECTIVE_ALL_REDUCE || op == COLLECTIVE_REDUCE_SCATTER ||
           op == COLLECTIVE_ALL_TO_ALL;
}

/* `owners` has the rank that each column starts from, or in a scatter ends at. */
static bool check_results(const struct proof *proof, const uint32_t *owners, struct error *err) {
    enum collective_op op = proof->collective->op;
    bool *seen = allocate(proof->size, sizeof *seen);
    uint32_t *stack = allocate((size_t)proof->size + 2, sizeof *stack);
    uint32_t *proven = allocate(proof->columns, sizeof *proven);
    bool ok = true;
    for (uint32_t i = 0; ok && i < proof->size * proof->columns; i++) {
        uint32_t rank = i / proof->columns;
        uint32_t column = i % proof->columns;
        uint32_t value = proof->cells[i].value;
        if (!is_sum(op) && value != owners[column] + 1) {
            ok = FAIL_RUN(err, "chip%u ends without the data of chip%u", chip_of(proof, rank),
                          chip_of(proof, owners[column]));
        } else if (is_sum(op) && (op == COLLECTIVE_ALL_REDUCE || rank == owners[column]) &&
                   (value == NOTHING || value != proven[column])) {
            ok = check_sum(proof, rank, value, seen, stack, err);
            proven[column] = value;
        }
    }
    free(seen);
    free(stack);
    free(proven);
    return ok;
}

static bool find_owners(const struct proof *proof, uint32_t *owners, struct error *err) {
    const struct collective *collective = proof->collective;
    if (collective->op == COLLECTIVE_ALL_REDUCE || collective->op == COLLECTIVE_BROADCAST ||
        collective->op == COLLECTIVE_SEND_RECV)
        return true;
    if (collective->pieces != proof->size)
        return FAIL_RUN(err, "the buffer is not cut into a piece for each chip");
    memset(owners, UINT8_MAX, (size_t)collective->parts * collective->pieces * sizeof *owners);
    for (uint32_t i = 0; i < collective->parts * proof->size; i++) {
        uint32_t part = i / proof->size;
        uint32_t rank = i % proof->size;
        uint32_t piece = collective->data->own_piece
                             ? collective->data->own_piece(collective, part, chip_of(proof, rank))
                             : rank;
        if (piece >= proof->size || owners[part * proof->size + piece] != UINT32_MAX)
            return FAIL_RUN(err, "chip%u has no piece of its own", chip_of(proof, rank));
        owners[part * proof->size + piece] = rank;
    }
    return true;
}

static bool prove_batch(struct proof *proof, const uint32_t *owners, struct error *err) {
    bool all_contribute = is_sum(proof->collective->op);
    struct cell *cell = proof->cells;
    for (uint32_t rank = 0; rank < proof->size; rank++)
        for (uint32_t column = 0; column < proof->columns; column++)
            *cell++ = (struct cell){all_contribute || rank == owners[column] ? rank + 1 : NOTHING,
                                    0, NO_LANE, NO_LANE};
    proof->sum_count = 0;
    return walk_schedule(proof, err) && check_results(proof, owners, err);
}

static bool prove_group(const struct collective *collective, uint32_t chip, struct error *err) {
    struct proof proof = {.collective = collective, .chip = chip, .size = collective->group.size};
    uint32_t all_columns = collective->parts * collective->pieces;
    uint32_t batch_columns = min_u32(all_columns, BATCH_CELLS / proof.size);
    uint32_t *owners = allocate(all_columns, sizeof *owners);
    proof.cells = allocate(proof.size, batch_columns * sizeof *proof.cells);
    proof.network_sums = allocate(batch_columns, sizeof *proof.network_sums);
    bool ok = find_owners(&proof, owners, err);
    for (; ok && proof.first_column < all_columns; proof.first_column += proof.columns) {
        proof.columns = min_u32(batch_columns, all_columns - proof.first_column);
        ok = prove_batch(&proof, owners + proof.first_column, err);
    }
    free(owners);
    free(proof.cells);
    free(proof.sums);
    free(proof.network_sums);
    free(proof.deliveries);
    return ok;
}

static bool prove_all_groups(const struct collective *collective, uint32_t chips,
                             struct error *err) {
    const struct group *group = &collective->group;
    uint64_t piece_bytes = 0;
    for (uint32_t part = 0; part < collective->parts; part++)
        piece_bytes += part_bytes(collective, part);
    if (piece_bytes < collective_piece_bytes(collective))
        return FAIL_RUN(err, "its parts leave out some of the buffer");
    if (group->members)
        return prove_group(collective, group->members[0], err);
    for (uint32_t chip = 0; chip < chips; chip++)
        if (group_begins_at(group, chip, chips) && !prove_group(collective, chip, err))
            return false;
    return true;
}

bool collective_verify(const struct collective *collective, uint32_t chips, struct error *err) {
    if (collective->data->prove)
        return collective->data->prove(collective, err);
    for (const struct collective *const *stage = collective->stages; stage && *stage; stage++)
        if (!collective_verify(*stage, chips, err))
            return false;
    if (collective->stages)
        return true;
    double copies = collective->group.members ? collective->group.size : chips;
    if (copies * collective->group.size > (double)MAX_VERIFIED_MEMBERS * MAX_VERIFIED_MEMBERS)
        return FAIL_INPUT(err,
                          "--verify follows every piece on every chip, up to the work of one "
                          "group of %d chips; verify a smaller system of the same kind",
                          MAX_VERIFIED_MEMBERS);
    if (prove_all_groups(collective, chips, err))
        return true;
    return interruption_check(err) &&
           FAIL_WITHIN(err, "the %s schedule of this %s is wrong", collective->algorithm,
                       collective_op_names[collective->op]);
}
