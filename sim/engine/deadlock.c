/* deadlock.c - when no event is left and a chip has not finished, say who waits for whom.
 *
 * Starting from the lowest such chip, follow the chain: it waits in a transfer that some partner
 * never began, because that one waits in another transfer, or has finished without it. */
#include "sim/engine/transfer.h"

#define NO_CHIP INT64_MAX

enum {
    MAX_CHAIN = 6
};

static const struct running_chip *state_of(const struct engine *engine, uint32_t chip) {
    return &engine->chips[engine->block.slot_of_node[chip]];
}

static bool has_begun_tag(const struct running_chip *chip, uint32_t tag) {
    for (uint32_t op = 0; op < chip->role->op_count; op++)
        if (chip->role->ops[op].schedule && chip->role->ops[op].tag == tag)
            return chip_has_begun(chip, op);
    return false;
}

/* Collective. The first transfer from operation `from` on that `chip` is in, or NO_OP. */
static uint32_t next_waiting_op(const struct engine *engine, uint32_t chip, uint32_t from) {
    int64_t op = NO_OP;
    if (block_holds(&engine->block, chip))
        for (const struct transfer *t = engine->inboxes[engine->block.slot_of_node[chip]].transfers;
             t; t = t->next)
            if (t->op >= from)
                op = min_i64(op, t->op);
    ranks_min(engine->ranks, &op, 1);
    return (uint32_t)op;
}

/* Collective. The lowest partner of `chip` in that transfer that never began it. */
static int64_t missing_partner(const struct engine *engine, uint32_t chip, const struct op *op) {
    int64_t missing = NO_CHIP;
    for (uint32_t i = 0; i < block_chip_count(&engine->block) && missing == NO_CHIP; i++) {
        uint32_t other = block_node(&engine->block, i);
        if (other != chip && op->schedule->ops->involves(op->schedule, chip, other) &&
            !has_begun_tag(state_of(engine, other), op->tag))
            missing = other;
    }
    ranks_min(engine->ranks, &missing, 1);
    return missing;
}

static void append_op(const struct program *program, const struct op *op, struct error *err) {
    const char *name = program_label_name(program, op->label);
    const char *group = program_label_group(program, op->label);
    error_append(err, "%s", *name ? name : "a transfer");
    if (*group)
        error_append(err, " (%s)", group);
}

/* Collective. Describe what holds `chip` up, and return the chip that it waits for. */
static int64_t append_wait(const struct engine *engine, uint32_t chip, struct error *err) {
    const struct program *program = engine->program;
    const struct role *role = program_role(program, program_role_of(program, chip));
    uint32_t first = next_waiting_op(engine, chip, 0);
    if (first == NO_OP) {
        error_append(err, "chip%u has finished without it", chip);
        return NO_CHIP;
    }
    error_append(err, "chip%u waits in ", chip);
    for (uint32_t op = first; op != NO_OP; op = next_waiting_op(engine, chip, op + 1)) {
        int64_t partner = missing_partner(engine, chip, &role->ops[op]);
        if (partner != NO_CHIP) {
            append_op(program, &role->ops[op], err);
            error_append(err, " for chip%u", (uint32_t)partner);
            return partner;
        }
    }
    append_op(program, &role->ops[first], err);
    error_append(err, ", for which its partners have another size or schedule");
    return NO_CHIP;
}

static void append_chain(const struct engine *engine, int64_t chip, struct error *err) {
    int64_t chain[MAX_CHAIN];
    for (uint32_t length = 0; chip != NO_CHIP && length < MAX_CHAIN; length++) {
        for (uint32_t i = 0; i < length; i++)
            if (chain[i] == chip)
                return;
        chain[length] = chip;
        error_append(err, length ? "; " : ": ");
        chip = append_wait(engine, (uint32_t)chip, err);
    }
}

bool deadlock_check(const struct engine *engine, struct error *err) {
    enum {
        UNFINISHED,
        UNREAD,
        KINDS
    };
    int64_t first[KINDS] = {NO_CHIP, NO_CHIP};
    uint128 unfinished = 0;
    for (uint32_t slot = engine->block.chip_slot_count; slot-- > 0;) {
        if (engine->chips[slot].ops_left) {
            first[UNFINISHED] = engine->block.node_of_slot[slot];
            unfinished += engine->block.class_size;
        }
        if (engine->inboxes[slot].early_rounds)
            first[UNREAD] = engine->block.node_of_slot[slot];
    }
    ranks_min(engine->ranks, first, KINDS);
    if (first[UNFINISHED] == NO_CHIP)
        return first[UNREAD] == NO_CHIP ||
               FAIL_RUN(err,
                        "chip%u finished without receiving all that was sent to it; give "
                        "every send a receive of the same size",
                        (uint32_t)first[UNREAD]);
    ranks_sum(engine->ranks, &unfinished, 1);
    error_set(err, ERROR_RUN, "deadlock, with %u of %u chips unfinished", (uint32_t)unfinished,
              engine->fabric->chips);
    append_chain(engine, first[UNFINISHED], err);
    error_append(err, ". Every partner must reach a transfer, in an order that all can follow");
    return false;
}
