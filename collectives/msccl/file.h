/* file.h - an MSCCL file as it was read: GPUs, their thread blocks, and each block's steps.
 *
 * Blocks run side by side and their steps in order. A step may also wait for a step of another
 * block on its GPU. The k-th send from one GPU to another on a channel meets the k-th receive
 * there, and is buffered: it does not wait for that. */
#ifndef PODSIM_COLLECTIVES_MSCCL_FILE_H
#define PODSIM_COLLECTIVES_MSCCL_FILE_H

#include "collectives/msccl/msccl.h"

#define MSCCL_NONE UINT32_MAX

enum {
    MAX_MSCCL_BYTES = 1 << 27,
    MAX_MSCCL_GPUS = 1024,
    MAX_MSCCL_STEPS = 1 << 20,  /* and as many blocks */
    MAX_MSCCL_CHUNKS = 1 << 22, /* in all buffers, and likewise moved by all steps */
};

enum msccl_buffer {
    BUFFER_INPUT,
    BUFFER_OUTPUT,
    BUFFER_SCRATCH,
    BUFFER_COUNT
};

/* A step adds up what it receives and reads, then stores or sends the sum. */
struct msccl_action {
    const char *name;
    bool receives, reads_source, reads_target, stores, sends;
};

struct msccl_place {
    enum msccl_buffer buffer;
    uint32_t offset; /* in chunks */
};

enum {
    AFTER_PREVIOUS, /* step of its block */
    AFTER_DEPENDENCY,
    AFTER_SEND, /* whose message it receives */
    MSCCL_WAITS
};

struct msccl_step {
    const struct msccl_action *action;
    uint32_t line, block;
    struct msccl_place source, target;
    uint32_t chunks;
    uint32_t depid, deps;        /* as written */
    uint32_t after[MSCCL_WAITS]; /* steps, or MSCCL_NONE */
};

struct msccl_block {
    uint32_t line, gpu;
    uint32_t to, from, channel; /* the peers may be MSCCL_NONE */
    uint32_t first_step, steps;
};

struct msccl_file {
    const char *path, *protocol;
    enum collective_op op;
    uint32_t gpus;
    uint32_t chunks; /* of the whole buffer */
    bool in_place, out_of_place;
    uint32_t *scratch_chunks; /* by GPU */
    LIST_OF(struct msccl_block) blocks;
    LIST_OF(struct msccl_step) steps;
    uint32_t *order; /* of the steps: each comes after all that it waits for */
};

static inline uint32_t msccl_buffer_chunks(const struct msccl_file *file, uint32_t gpu,
                                           enum msccl_buffer buffer) {
    if (buffer == BUFFER_SCRATCH)
        return file->scratch_chunks[gpu];
    bool is_piece =
        file->op == (buffer == BUFFER_INPUT ? COLLECTIVE_ALL_GATHER : COLLECTIVE_REDUCE_SCATTER);
    return is_piece ? file->chunks / file->gpus : file->chunks;
}

#define FAIL_AT_LINE(file, line, err, ...)                                                         \
    (error_set(err, ERROR_INPUT, __VA_ARGS__), FAIL_WITHIN(err, "%s:%u", (file)->path, line))

/* Pair sends with receives, and fill `order`. Fails on a deadlock. */
bool msccl_order(struct msccl_file *file, struct arena *arena, struct error *err);

/* Follow every chunk through the steps. A wrong algorithm fails as ERROR_RUN. */
bool msccl_prove(const struct msccl_file *file, struct error *err);

#endif
