/* unroll.c - write a job's statements out for each of its ranks, with repeats unrolled. */
#include "traces/native/job.h"

/* The statements of a block that one chip runs, in order: its own, merged with everyone's. */
struct block_cursor {
    const struct statement_block *block;
    uint32_t chip;
    size_t own, shared; /* the next assignment of each kind */
};

/* One rank's sequence in the making. */
struct unroller {
    struct trace *trace;
    struct sequence *sequence;
    uint32_t chip;
};

static bool is_for_chip_below(const void *assignment, const void *chip) {
    return ((const struct chip_statement *)assignment)->chip < *(const uint32_t *)chip;
}

static size_t count_assignments_below(const struct statement_block *block, uint32_t chip) {
    return count_before(block->assignments, block->assignment_count, sizeof *block->assignments,
                        is_for_chip_below, &chip);
}

static struct block_cursor start_walk(const struct statement_block *block, uint32_t chip) {
    return (struct block_cursor){block, chip, count_assignments_below(block, chip),
                                 count_assignments_below(block, EVERY_CHIP)};
}

/* NULL at the end. */
static struct statement *next_statement(struct block_cursor *walk) {
    const struct statement_block *block = walk->block;
    const struct chip_statement *assignments = block->assignments;
    bool has_own = walk->own < block->assignment_count && assignments[walk->own].chip == walk->chip;
    bool has_shared = walk->shared < block->assignment_count;
    if (has_own &&
        (!has_shared || assignments[walk->own].statement < assignments[walk->shared].statement))
        return &block->statements[assignments[walk->own++].statement];
    return has_shared ? &block->statements[assignments[walk->shared++].statement] : NULL;
}

static double count_ops(const struct statement_block *block, uint32_t chip) {
    double ops = 0;
    struct block_cursor walk = start_walk(block, chip);
    for (const struct statement *statement; (statement = next_statement(&walk)); ops++)
        if (statement->repeats)
            ops += (double)statement->repeats * (count_ops(statement->body, chip) + 1);
    return ops;
}

/* A rank does not wait for a statement that only others run. */
static void wait_for(const struct unroller *writer, const struct statement *statement) {
    if (statement->latest_sequence == writer->sequence)
        sequence_after(writer->sequence, statement->latest_op);
}

static void write_block(const struct unroller *writer, const struct statement_block *block,
                        uint32_t start);

/* Each round starts once all of the round before has ended. Returns the end of the last. */
static uint32_t write_rounds(const struct unroller *writer, const struct statement *repeat,
                             uint32_t start) {
    for (uint64_t round = 0; round < repeat->repeats; round++) {
        write_block(writer, repeat->body, start);
        sequence_after(writer->sequence, start);
        struct block_cursor walk = start_walk(repeat->body, writer->chip);
        for (const struct statement *statement; (statement = next_statement(&walk));)
            wait_for(writer, statement);
        start = trace_add(writer->trace, writer->sequence, (struct trace_op){ACTION_WAIT});
    }
    return start;
}

static void write_block(const struct unroller *writer, const struct statement_block *block,
                        uint32_t start) {
    uint32_t previous = start;
    struct block_cursor walk = start_walk(block, writer->chip);
    for (struct statement *statement; (statement = next_statement(&walk));) {
        sequence_after(writer->sequence, statement->has_after ? start : previous);
        for (size_t i = 0; i < statement->after_count; i++)
            wait_for(writer, statement->after[i]);
        previous = trace_add(writer->trace, writer->sequence, statement->op);
        if (statement->body)
            previous = write_rounds(writer, statement, previous);
        else if (writer->chip == 0)
            writer->trace->operations++;
        statement->latest_sequence = writer->sequence;
        statement->latest_op = previous;
    }
}

bool unroll_job(const struct native_job *job, const struct statement_block *block,
                struct error *err) {
    struct trace *trace = job->trace;
    uint32_t ranks = trace->sequence_count == 1 ? 1 : job->rank_count;
    double ops = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        ops += count_ops(block, job_chip(job, rank));
        if (!trace_check_size(trace, ops, err))
            return FAIL_WITHIN_ITEM(item_find(job->map, "ops"), err);
    }
    for (uint32_t rank = 0; rank < ranks; rank++) {
        uint32_t chip = job_chip(job, rank);
        struct sequence *sequence = &trace->sequences[chip];
        if (*sequence->job)
            return FAIL_AT(item_find(job->map, "chips"), err, "chip %u already runs job '%s'", chip,
                           sequence->job);
        sequence->job = job->name;
        write_block(&(struct unroller){trace, sequence, chip}, block, NO_OP);
        if (!trace_check_size(trace, 0, err))
            return FAIL_WITHIN_ITEM(job->map, err);
    }
    return true;
}
