/* transfer.h - a chip's progress through a schedule (see schedule.h). */
#ifndef PODSIM_SIM_ENGINE_TRANSFER_H
#define PODSIM_SIM_ENGINE_TRANSFER_H

#include "sim/engine/engine.h"

struct lane {
    uint64_t key;         /* of the round in progress */
    uint32_t awaited;     /* shares of messages */
    uint32_t rounds_left; /* in this run of rounds, after the one in progress */
    uint32_t sends, receives;

    /* A run that sends one message a round on one route asks the schedule once. */
    uint32_t port;
    uint8_t to_lane;
    uint8_t known_path; /* 1 + the path that the port and the chunk's route take; 0 for none */
    bool repeats, is_over;
    struct event chunk; /* tail_ps is always when the lane's streamed messages are in */
};

struct transfer {
    struct transfer *next;
    uint32_t tag, lane_count;
    int64_t sent_until_ps;
    uint64_t sent_bytes;
    const struct schedule *schedule;
    uint32_t op, label, chip, slot;
    uint32_t phases_begun, lanes_left;
    uint64_t unsent;                /* with a carrier: chunks whose last byte has yet to leave */
    struct connection *connections; /* of fair sharing */
    int64_t began_ps;
    struct lane lanes[];
};

/* Start the schedule of a chip's operation, whose launch began at `began_ps`. Its end comes back
 * as an EVENT_OP_END. */
void transfer_begin(struct engine *engine, uint32_t slot, uint32_t op, int64_t began_ps,
                    int64_t now_ps);

void transfer_deliver(struct engine *engine, uint32_t slot, const struct event *delivery);
void transfer_wake(struct engine *engine, uint32_t slot, const struct event *timer);

/* From a carrier: the last byte of one of its chunks will have left at `left_ps`. */
void transfer_sent(struct engine *engine, struct transfer *transfer, int64_t left_ps,
                   int64_t now_ps);

#endif
