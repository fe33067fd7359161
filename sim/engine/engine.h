/* engine.h - the state of one run on one rank, shared by the files of sim/ alone.
 *
 *   window.c    takes a window's events and hands them out node by node, in order
 *   hop.h       carries a chunk over a link
 *   transfer.c  plays schedules: lanes, rounds, sends and deliveries
 *   chip.c      plays programs: dependencies, streams and where the time goes
 *   observer.c  samples, watched links and spans, which never change a result
 *   deadlock.c  says who waits for whom, if the run ends too soon
 *
 * ../packet/ carries messages as packets instead, and ../driver/ starts a run and adds it up. */
#ifndef PODSIM_SIM_ENGINE_ENGINE_H
#define PODSIM_SIM_ENGINE_ENGINE_H

#include "base/heap.h"
#include "sim/engine/agenda.h"
#include "sim/engine/block.h"
#include "sim/engine/mailbox.h"
#include "sim/engine/observer.h"
#include "sim/engine/queue.h"
#include "sim/run.h"

#include <limits.h>

/* What a delivery needs of a chip; the rest is in `struct running_chip`, out of the way of the
 * cache.
 */
struct inbox {
    struct transfer *transfers; /* in progress */
    uint32_t early_rounds;      /* with mail in the mailbox */
};

struct stream {
    bool busy;
    struct heap ready; /* operations, as values under one key */
};

struct running_chip {
    const struct role *role;
    double compute_stretch;
    uint32_t *joins; /* how many leaders have ended */
    uint8_t *begun;  /* a bit for each operation */
    struct stream *streams;
    uint32_t weight; /* the real chips that it stands for */
    uint32_t ops_left;
    uint32_t computing, communicating; /* operations in progress */
    int64_t counted_until_ps, compute_ps, exposed_comm_ps;
};

struct engine;
struct lane;

/* How packet mode takes over the carrying of messages. */
struct packet_ops {
    /* Handle an event of EVENT_PACKET or a later kind, just taken from the agenda. */
    void (*handle)(struct engine *engine, uint32_t slot, const struct event *event);

    /* Queue the lane's chunk at its port. transfer_sent() follows, never from within this call. */
    void (*send)(struct engine *engine, struct transfer *transfer, const struct lane *lane,
                 int64_t now_ps);

    /* Whether the lane must wait, for streams still coming in or for the packets of a round that
     * awaits nothing. If so it gets an EVENT_WAKE in due course. */
    bool (*holds_lane)(struct engine *engine, uint32_t slot, const struct lane *lane);
};

struct engine {
    const struct fabric *fabric;
    const struct program *program;
    const struct run_options *options;
    struct ranks *ranks; /* NULL for a run that rank 0 makes by itself */
    struct block block;

    struct queue *queue;
    struct agenda agenda;
    struct bucket late_timers; /* set for the window in hand */
    struct parcel *outgoing;   /* by neighbour */

    struct inbox *inboxes;      /* by slot */
    struct running_chip *chips; /* by slot */
    struct mailbox mailbox;
    struct transfer *spare_transfers[MAX_LANES + 1]; /* by their number of lanes */
    struct label_stats *labels;
    struct observer *observer;      /* NULL when nothing is asked for */
    struct packet_network *packets; /* NULL in chunk mode */
    const struct packet_ops *packet_ops;
    struct arena arena;

    /* Set by the flow fidelity, which has a loop of its own and calls chip_end_op() from it. */
    void (*start_op)(struct engine *engine, uint32_t slot, uint32_t op, int64_t now_ps);
    struct flow_player *flow;

    uint64_t hops;
    int64_t windows;
    double expected_hops; /* on this rank */

    /* Optional. Asked on all ranks after every `check_every_syncs` synchronisations. */
    bool (*should_give_up)(struct engine *engine);
    uint64_t check_every_syncs, hops_at_check;
    bool gave_up;
};

#define INTERRUPTED_TEXT "interrupted; the unfinished run was not stored"
#define TOO_LONG_TEXT                                                                              \
    "the run lasts longer than the limit of " TIME_LIMIT_TEXT                                      \
    ", set by counting in picoseconds; check the sizes, durations and bandwidths"

/* Collective. Handle events until none is left. Fails when interrupted, past a limit, or
 * given up. */
bool windows_run(struct engine *engine, struct error *err);

/* Set a timer at `node`, which is in hand. */
void timer_set(struct engine *engine, uint32_t node, enum event_kind kind, uint64_t key,
               int64_t since_ps, int64_t until_ps);

void chip_prepare(struct engine *engine, uint32_t slot, uint32_t weight);
void chips_prepare(struct engine *engine);
void chips_free(struct engine *engine);
void chip_boot(struct engine *engine, uint32_t slot);
void chip_end_op(struct engine *engine, uint32_t slot, const struct event *timer);

/* Of an operation that is no transfer. */
int64_t chip_duration_ps(const struct running_chip *chip, const struct op *op);

static inline bool chip_has_begun(const struct running_chip *chip, uint32_t op) {
    return chip->begun[op / CHAR_BIT] >> op % CHAR_BIT & 1;
}

/* Collective. Fails with who waits for whom if any chip has not finished. */
bool deadlock_check(const struct engine *engine, struct error *err);

#endif
