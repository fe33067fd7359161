/* order.c - which step of an MSCCL file waits for which, and an order in which all can run. */
#include "base/numbering.h"
#include "collectives/msccl/file.h"

#include <stdlib.h>

static bool takes_part(const struct msccl_step *step, bool sending) {
    return sending ? step->action->sends : step->action->receives;
}

/* The first step of the block from `step` on that sends, or that receives; or MSCCL_NONE. */
static uint32_t next_transfer(const struct msccl_file *file, uint32_t block, uint32_t step,
                              bool sending) {
    if (block == MSCCL_NONE)
        return MSCCL_NONE;
    const struct msccl_block *own = &file->blocks.at[block];
    for (step = max_u32(step, own->first_step); step < own->first_step + own->steps; step++)
        if (takes_part(&file->steps.at[step], sending))
            return step;
    return MSCCL_NONE;
}

/* The blocks at the two ends of one channel from one GPU to another. */
struct msccl_connection {
    uint32_t receiver, sender;
};

static bool pair_steps(struct msccl_file *file, struct msccl_connection ends, struct error *err) {
    for (uint32_t send = 0, receive = 0;; send++, receive++) {
        send = next_transfer(file, ends.sender, send, true);
        receive = next_transfer(file, ends.receiver, receive, false);
        if (send == MSCCL_NONE && receive == MSCCL_NONE)
            return true;
        struct msccl_step *step = &file->steps.at[receive == MSCCL_NONE ? send : receive];
        const struct msccl_block *block = &file->blocks.at[step->block];
        if (send == MSCCL_NONE)
            return FAIL_AT_LINE(file, step->line, err,
                                "deadlock: GPU %u awaits a message on channel %u that GPU %u never "
                                "sends",
                                block->gpu, block->channel, block->from);
        if (receive == MSCCL_NONE)
            return FAIL_AT_LINE(file, step->line, err,
                                "GPU %u sends a message on channel %u that GPU %u never receives",
                                block->gpu, block->channel, block->to);
        if (step->chunks != file->steps.at[send].chunks)
            return FAIL_AT_LINE(file, step->line, err,
                                "cnt is %u here, but %u in its send on line %u; make them equal",
                                step->chunks, file->steps.at[send].chunks,
                                file->steps.at[send].line);
        step->after[AFTER_SEND] = send;
    }
}

static bool add_end(const struct msccl_file *file, struct numbering *keys,
                    struct msccl_connection *connections, uint32_t number, bool sending,
                    struct error *err) {
    const struct msccl_block *block = &file->blocks.at[number];
    if (next_transfer(file, number, 0, sending) == MSCCL_NONE)
        return true;
    uint32_t key[] = {sending ? block->gpu : block->from, sending ? block->to : block->gpu,
                      block->channel};
    uint32_t known = keys->count;
    struct msccl_connection *ends = &connections[numbering_add(keys, key, sizeof key)];
    if (keys->count > known)
        *ends = (struct msccl_connection){MSCCL_NONE, MSCCL_NONE};
    uint32_t *end = sending ? &ends->sender : &ends->receiver;
    if (*end != MSCCL_NONE)
        return FAIL_AT_LINE(file, block->line, err,
                            "the block on line %u already serves channel %u from GPU %u to GPU %u; "
                            "give this one another chan",
                            file->blocks.at[*end].line, key[2], key[0], key[1]);
    *end = number;
    return true;
}

static bool pair_all(struct msccl_file *file, struct error *err) {
    struct numbering keys = {0};
    struct msccl_connection *connections = allocate(2 * file->blocks.count, sizeof *connections);
    bool ok = true;
    for (uint32_t i = 0; ok && i < 2 * file->blocks.count; i++)
        ok = add_end(file, &keys, connections, i / 2, i % 2, err);
    for (uint32_t i = 0; ok && i < keys.count; i++)
        ok = pair_steps(file, connections[i], err);
    numbering_free(&keys);
    free(connections);
    return ok;
}

/* `path` holds steps that each wait for the next, and its last waits for `again`, one of them. */
static bool fail_deadlock(const struct msccl_file *file, const uint32_t *path, uint32_t length,
                          uint32_t again, struct error *err) {
    enum {
        MOST_SHOWN = 8
    };
    uint32_t first = 0;
    while (path[first] != again)
        first++;
    const struct msccl_step *step = &file->steps.at[again];
    error_set(err, ERROR_INPUT, "%s:%u: deadlock: this step of GPU %u waits for", file->path,
              step->line, file->blocks.at[step->block].gpu);
    for (uint32_t i = first + 1; i < length && i <= first + MOST_SHOWN; i++) {
        step = &file->steps.at[path[i]];
        error_append(err, " line %u (GPU %u), which waits for", step->line,
                     file->blocks.at[step->block].gpu);
    }
    if (length - first - 1 > MOST_SHOWN)
        error_append(err, " %u more in turn, and the last for", length - first - 1 - MOST_SHOWN);
    error_append(err, " this step itself");
    return false;
}

bool msccl_order(struct msccl_file *file, struct arena *arena, struct error *err) {
    enum {
        UNSEEN,
        ON_PATH,
        ORDERED
    };
    if (!pair_all(file, err))
        return false;
    size_t count = file->steps.count;
    file->order = arena_allocate(arena, count, sizeof *file->order);
    uint8_t *states = allocate(count, sizeof *states);
    uint32_t *path = allocate(count, sizeof *path), length = 0, ordered = 0;
    bool ok = true;
    for (uint32_t start = 0; ok && start < count; start++) {
        if (states[start] == UNSEEN)
            path[length++] = start;
        while (ok && length) {
            uint32_t step = path[length - 1], pending = MSCCL_NONE;
            states[step] = ON_PATH;
            for (uint32_t i = 0; i < MSCCL_WAITS; i++) {
                uint32_t before = file->steps.at[step].after[i];
                if (before != MSCCL_NONE && states[before] != ORDERED)
                    pending = before;
            }
            if (pending == MSCCL_NONE) {
                states[step] = ORDERED;
                file->order[ordered++] = path[--length];
            } else if (states[pending] == ON_PATH) {
                ok = fail_deadlock(file, path, length, pending, err);
            } else {
                path[length++] = pending;
            }
        }
    }
    free(states);
    free(path);
    return ok;
}
