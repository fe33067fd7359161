/* prove.c - run an MSCCL file's steps on symbols. A value is a chunk of the whole buffer, summed
 * over a set of GPUs. One order of the steps stands for all, since of two steps that touch a cell,
 * one writing, the later must be shown to wait for the earlier. */
#include "collectives/msccl/file.h"

#include <stdlib.h>

enum {
    SET_WORD_BITS = 64
};

/* Steps that the searches for chains of waits may visit in all. */
#define MAX_SEARCH_VISITS 500000000

struct chunk_sum {
    uint32_t chunk;
    uint32_t set; /* of GPUs: 0 is none, 1 + g is GPU g alone, and later ones are sums */
};

struct symbol_cell {
    struct chunk_sum value;
    uint32_t writer, last_read; /* a step and an entry of `reads`, each plus one */
};

struct cell_read {
    uint32_t step, earlier_read;
};

struct symbol_run {
    const struct msccl_file *file;
    bool in_place;
    struct error *err;
    struct arena arena;
    struct symbol_cell **cells;  /* by GPU: its input, output and scratch buffers in a row */
    struct chunk_sum **messages; /* by the step that sent each */
    LIST_OF(uint64_t *) sets;
    LIST_OF(struct cell_read) reads;
    uint32_t words; /* in a set */

    uint32_t *positions, *marks, *stack; /* by step, for the searches */
    uint32_t searches;
    uint64_t visits;
};

#define FAIL_AT_STEP(run, step, ...)                                                               \
    (error_set((run)->err, ERROR_RUN, __VA_ARGS__),                                                \
     FAIL_WITHIN((run)->err, "%s:%u", (run)->file->path, (run)->file->steps.at[step].line))

/* In place, the smaller of input and output is the GPU's own piece of the larger. */
static struct symbol_cell *cell_at(const struct symbol_run *run, uint32_t gpu,
                                   struct msccl_place place) {
    const struct msccl_file *file = run->file;
    if (!run->in_place || place.buffer == BUFFER_SCRATCH)
        return run->cells[gpu] + (size_t)place.buffer * file->chunks + place.offset;
    uint32_t chunks = msccl_buffer_chunks(file, gpu, place.buffer);
    return run->cells[gpu] + (chunks < file->chunks ? gpu * chunks : 0) + place.offset;
}

static bool check_waits(struct symbol_run *run, uint32_t step, uint32_t earlier) {
    const struct msccl_step *steps = run->file->steps.at;
    uint32_t depth = 0;
    run->searches++;
    for (run->stack[depth++] = step; depth; run->visits++) {
        uint32_t at = run->stack[--depth];
        if (steps[at].block == steps[earlier].block && at >= earlier)
            return true;
        if (run->visits > MAX_SEARCH_VISITS)
            return FAIL_INPUT(run->err, "%s: its chains of waits are too long for --verify",
                              run->file->path);
        for (uint32_t i = 0; i < MSCCL_WAITS; i++) {
            uint32_t before = steps[at].after[i];
            if (before == MSCCL_NONE || run->marks[before] == run->searches ||
                run->positions[before] < run->positions[earlier])
                continue;
            run->marks[before] = run->searches;
            run->stack[depth++] = before;
        }
    }
    return FAIL_AT_STEP(run, step,
                        "it races with the step on line %u for a chunk; make one wait for the "
                        "other by depid and deps",
                        steps[earlier].line);
}

static uint32_t new_set(struct symbol_run *run) {
    LIST_ADD(run->sets, arena_allocate(&run->arena, run->words, sizeof(uint64_t)));
    return (uint32_t)run->sets.count - 1;
}

static bool add_symbol(struct symbol_run *run, uint32_t step, struct chunk_sum *sum,
                       struct chunk_sum term) {
    if (!sum->set) {
        *sum = term;
        return true;
    }
    if (sum->chunk != term.chunk)
        return FAIL_AT_STEP(run, step, "it adds chunk %u of the buffer to chunk %u", term.chunk,
                            sum->chunk);
    uint32_t set = new_set(run);
    const uint64_t *left = run->sets.at[sum->set], *right = run->sets.at[term.set];
    for (uint32_t i = 0; i < run->words; i++) {
        if (left[i] & right[i])
            return FAIL_AT_STEP(run, step, "it adds the contribution of GPU %u a second time",
                                i * SET_WORD_BITS + floor_log2(left[i] & right[i]));
        run->sets.at[set][i] = left[i] | right[i];
    }
    sum->set = set;
    return true;
}

static bool add_cell(struct symbol_run *run, uint32_t step, struct chunk_sum *sum,
                     struct symbol_cell *cell) {
    if (!cell->value.set)
        return FAIL_AT_STEP(run, step, "it may read a chunk before anything is stored there");
    LIST_ADD(run->reads, ((struct cell_read){step, cell->last_read}));
    cell->last_read = (uint32_t)run->reads.count;
    return (!cell->writer || check_waits(run, step, cell->writer - 1)) &&
           add_symbol(run, step, sum, cell->value);
}

static bool store_cell(struct symbol_run *run, uint32_t step, struct chunk_sum value,
                       struct symbol_cell *cell) {
    if (cell->writer && !check_waits(run, step, cell->writer - 1))
        return false;
    for (uint32_t read = cell->last_read; read; read = run->reads.at[read - 1].earlier_read)
        if (!check_waits(run, step, run->reads.at[read - 1].step))
            return false;
    *cell = (struct symbol_cell){value, step + 1};
    return true;
}

static bool run_step(struct symbol_run *run, uint32_t number) {
    const struct msccl_step *step = &run->file->steps.at[number];
    const struct msccl_action *action = step->action;
    uint32_t gpu = run->file->blocks.at[step->block].gpu;
    struct symbol_cell *source = cell_at(run, gpu, step->source);
    struct symbol_cell *target = cell_at(run, gpu, step->target);
    struct chunk_sum *sums = action->receives
                                 ? run->messages[step->after[AFTER_SEND]]
                                 : arena_allocate(&run->arena, step->chunks, sizeof *sums);
    run->messages[number] = sums;
    for (uint32_t i = 0; i < step->chunks; i++)
        if ((action->reads_source && !add_cell(run, number, &sums[i], source + i)) ||
            (action->reads_target && !add_cell(run, number, &sums[i], target + i)))
            return false;
    for (uint32_t i = 0; action->stores && i < step->chunks; i++)
        if (!store_cell(run, number, sums[i], target + i))
            return false;
    return true;
}

static void fill_inputs(struct symbol_run *run) {
    const struct msccl_file *file = run->file;
    new_set(run);
    for (uint32_t gpu = 0; gpu < file->gpus; gpu++) {
        uint32_t set = new_set(run), chunks = msccl_buffer_chunks(file, gpu, BUFFER_INPUT);
        run->sets.at[set][gpu / SET_WORD_BITS] = UINT64_C(1) << gpu % SET_WORD_BITS;
        run->cells[gpu] = arena_allocate(&run->arena, 2 * file->chunks + file->scratch_chunks[gpu],
                                         sizeof **run->cells);
        struct symbol_cell *input = cell_at(run, gpu, (struct msccl_place){BUFFER_INPUT});
        for (uint32_t i = 0; i < chunks && (file->op != COLLECTIVE_BROADCAST || !gpu); i++)
            input[i].value =
                (struct chunk_sum){(chunks < file->chunks ? gpu * chunks : 0) + i, set};
    }
}

static bool is_right(const struct symbol_run *run, uint32_t gpu, uint32_t index,
                     struct chunk_sum value) {
    const struct msccl_file *file = run->file;
    uint32_t piece = file->chunks / file->gpus, terms = 0;
    for (uint32_t i = 0; i < run->words; i++)
        terms += (uint32_t)__builtin_popcountll(run->sets.at[value.set][i]);
    switch (file->op) {
    case COLLECTIVE_ALL_REDUCE:
        return value.chunk == index && terms == file->gpus;
    case COLLECTIVE_REDUCE_SCATTER:
        return value.chunk == gpu * piece + index && terms == file->gpus;
    case COLLECTIVE_ALL_TO_ALL:
        return value.chunk == gpu * piece + index % piece && value.set == 1 + index / piece;
    default:
        return value.chunk == index && terms == 1;
    }
}

static bool check_outputs(const struct symbol_run *run) {
    const struct msccl_file *file = run->file;
    for (uint32_t gpu = 0; gpu < file->gpus; gpu++)
        for (uint32_t i = 0; i < msccl_buffer_chunks(file, gpu, BUFFER_OUTPUT); i++) {
            const struct symbol_cell *cell =
                cell_at(run, gpu, (struct msccl_place){BUFFER_OUTPUT, i});
            if (is_right(run, gpu, i, cell->value))
                continue;
            if (!cell->writer)
                return FAIL_RUN(run->err, "%s: no step stores chunk %u of GPU %u's output",
                                file->path, i, gpu);
            return FAIL_AT_STEP(run, cell->writer - 1,
                                "it is the last to store chunk %u of GPU %u's output, and leaves "
                                "other data there than the %s needs",
                                i, gpu, collective_op_names[file->op]);
        }
    return true;
}

static bool prove_layout(const struct msccl_file *file, bool in_place, struct error *err) {
    struct symbol_run run = {file, in_place, err,
                             .words = (uint32_t)divide_up(file->gpus, SET_WORD_BITS)};
    size_t steps = file->steps.count;
    run.cells = arena_allocate(&run.arena, file->gpus, sizeof(struct symbol_cell *));
    run.messages = arena_allocate(&run.arena, steps, sizeof(struct chunk_sum *));
    run.positions = arena_allocate(&run.arena, steps, sizeof *run.positions);
    run.marks = arena_allocate(&run.arena, steps, sizeof *run.marks);
    run.stack = arena_allocate(&run.arena, steps, sizeof *run.stack);
    fill_inputs(&run);
    bool ok = true;
    for (uint32_t i = 0; ok && i < steps; i++) {
        run.positions[file->order[i]] = i;
        ok = run_step(&run, file->order[i]);
    }
    ok = ok && check_outputs(&run);
    free(run.sets.at);
    free(run.reads.at);
    arena_free(&run.arena);
    return ok;
}

bool msccl_prove(const struct msccl_file *file, struct error *err) {
    return (!file->in_place || prove_layout(file, true, err)) &&
           (!file->out_of_place || prove_layout(file, false, err));
}
