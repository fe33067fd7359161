#include "sim/engine/streams.h"

#include <stdlib.h>

struct open_round {
    uint64_t key;
    uint32_t streams;
};

struct held {
    uint64_t lane_key;
    void *message;    /* NULL for a lane */
    int64_t until_ps; /* of a lane: the earliest that it may go on */
};

struct chip_streams {
    LIST_OF(struct open_round) open;
    LIST_OF(struct held) held;
};

void streams_prepare(struct engine *engine) {
    engine->streams = allocate(engine->block.chip_slot_count, sizeof *engine->streams);
}

void streams_free(struct engine *engine) {
    for (uint32_t slot = 0; engine->streams && slot < engine->block.chip_slot_count; slot++) {
        free(engine->streams[slot].open.at);
        free(engine->streams[slot].held.at);
    }
    free(engine->streams);
}

static struct open_round *find_open(const struct chip_streams *streams, uint64_t key) {
    for (size_t i = 0; i < streams->open.count; i++)
        if (streams->open.at[i].key == key)
            return &streams->open.at[i];
    return NULL;
}

void streams_open(struct engine *engine, uint32_t slot, uint64_t key) {
    struct chip_streams *streams = &engine->streams[slot];
    struct open_round *round = find_open(streams, key);
    if (round)
        round->streams++;
    else
        LIST_ADD(streams->open, ((struct open_round){key, 1}));
}

/* The earliest open stream of the lane that `key` names; UINT64_MAX if there is none. */
static uint64_t earliest_open(const struct chip_streams *streams, uint64_t key) {
    uint64_t earliest = UINT64_MAX;
    for (size_t i = 0; i < streams->open.count; i++)
        if (keys_share_lane(streams->open.at[i].key, key) && streams->open.at[i].key < earliest)
            earliest = streams->open.at[i].key;
    return earliest;
}

/* A lane waits for the streams of its present round too, a message only for earlier ones. */
static bool is_held_by(struct held held, uint64_t open_key) {
    return held.message ? open_key < held.lane_key : open_key <= held.lane_key;
}

static bool hold(struct chip_streams *streams, struct held held) {
    if (!is_held_by(held, earliest_open(streams, held.lane_key)))
        return false;
    LIST_ADD(streams->held, held);
    return true;
}

bool streams_hold_lane(struct engine *engine, uint32_t slot, const struct lane *lane) {
    return hold(&engine->streams[slot], (struct held){lane->key, NULL, lane->chunk.tail_ps});
}

bool streams_hold_message(struct engine *engine, uint32_t slot, uint64_t lane_key, void *message) {
    return hold(&engine->streams[slot], (struct held){lane_key, message, 0});
}

void streams_close(struct engine *engine, uint32_t slot, const struct event *event) {
    struct chip_streams *streams = &engine->streams[slot];
    struct open_round *round = find_open(streams, event->key);
    if (--round->streams)
        return;
    *round = streams->open.at[--streams->open.count];

    uint64_t open_key = earliest_open(streams, event->key);
    size_t kept = 0;
    for (size_t i = 0; i < streams->held.count; i++) {
        struct held held = streams->held.at[i];
        if (!keys_share_lane(held.lane_key, event->key) || is_held_by(held, open_key))
            streams->held.at[kept++] = held;
        else if (held.message)
            engine->carrier->release(engine, slot, held.message, event->time_ps);
        else
            timer_set(engine, engine->block.node_of_slot[slot], EVENT_WAKE, held.lane_key,
                      event->time_ps, max_i64(event->time_ps, held.until_ps));
    }
    streams->held.count = kept;
}
