/* event.h - what happens at one node at one time, and the order of ties.
 *
 * Events at a node are handled by time, then key, then kind, then route. All four are facts of
 * the model that a translation of the fabric leaves alone, never ranks, addresses or the order of
 * insertion: hence the same results at any rank count, folded or not. Chunks that tie in all four
 * are served together, and deliveries that do only add to a count. */
#ifndef PODSIM_SIM_ENGINE_EVENT_H
#define PODSIM_SIM_ENGINE_EVENT_H

#include "sim/program.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define RARELY(condition) __builtin_expect(!!(condition), 0)

enum event_kind {
    EVENT_FORWARD,  /* the head of a chunk reaches a node on its way */
    EVENT_DELIVERY, /* a chunk has reached its receiver */
    EVENT_WAKE,     /* a lane's messages have left, or its stream has come in */
    EVENT_LAUNCH,   /* a transfer's launch time is over; the key is the operation */
    EVENT_OP_END,   /* the key is the operation */
    EVENT_BOOT,     /* a chip begins its program */
    EVENT_SEND,     /* never queued: a chunk that is still at its sender */

    /* Packet mode (packet/packets.h). */
    EVENT_PACKET, /* its head reaches a node on its way */
    EVENT_CREDIT, /* room in a buffer is known at the link's near end */
    EVENT_INJECT, /* messages begin to leave; the key is the port */
    EVENT_CREATE, /* synthetic traffic has a packet to send */

    /* Fair sharing (fair/fair.h). */
    EVENT_RATES_DUE, /* the key is a link's index */

    /* Both (streams.h). */
    EVENT_STREAM_OPEN,  /* the first byte of a streamed message has reached its receiver */
    EVENT_STREAM_CLOSE, /* its last has */
};

/* A message split over several routes counts at its receiver by shares of this. */
enum {
    WHOLE_MESSAGE = 120
};

/* One cache line. Timers use only the time, key, kind and node, and tail_ps for when they began. */
struct event {
    int64_t time_ps;
    uint64_t key;
    uint64_t route;
    int64_t tail_ps; /* when the last byte is here */
    uint64_t bytes;
    uint32_t node, dst;
    float wire_excess;
    uint32_t delay_ps;
    uint16_t label, merge;
    uint8_t kind, share, merge_kind;
    bool streamed;
};

/* A message's key names the round that awaits it: tag, phase, lane, round, high bits to low. */
enum {
    KEY_LANE_SHIFT = 24,
    KEY_PHASE_SHIFT = KEY_LANE_SHIFT + 7,
    KEY_TAG_SHIFT = KEY_PHASE_SHIFT + 7,
};

_Static_assert(sizeof(struct event) == CACHE_LINE_BYTES, "an event fills one cache line");
_Static_assert(MAX_ROUNDS == 1 << KEY_LANE_SHIFT, "rounds fill their part of the key");
_Static_assert(MAX_LANES == 1 << (KEY_PHASE_SHIFT - KEY_LANE_SHIFT), "so do lanes");
_Static_assert(MAX_PHASES == 1 << (KEY_TAG_SHIFT - KEY_PHASE_SHIFT), "and phases");

static inline uint64_t key_of(uint32_t tag, uint32_t phase, uint32_t lane, uint32_t round) {
    return (uint64_t)tag << KEY_TAG_SHIFT | (uint64_t)phase << KEY_PHASE_SHIFT |
           (uint64_t)lane << KEY_LANE_SHIFT | round;
}

static inline uint32_t key_tag(uint64_t key) {
    return (uint32_t)(key >> KEY_TAG_SHIFT);
}

static inline uint32_t key_lane(uint64_t key) {
    return (uint32_t)(key >> KEY_LANE_SHIFT) % MAX_LANES;
}

static inline uint32_t key_round(uint64_t key) {
    return (uint32_t)key % MAX_ROUNDS;
}

static inline bool keys_share_lane(uint64_t key, uint64_t other) {
    return key >> KEY_LANE_SHIFT == other >> KEY_LANE_SHIFT;
}

ALWAYS_INLINE bool event_precedes(const struct event *a, const struct event *b) {
    if (a->time_ps != b->time_ps)
        return a->time_ps < b->time_ps;
    if (a->key != b->key)
        return a->key < b->key;
    if (a->kind != b->kind)
        return a->kind < b->kind;
    return a->route < b->route;
}

#endif
