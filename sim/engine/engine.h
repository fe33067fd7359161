/* engine.h - the state of one run on one rank, shared by the files of sim/ alone.
 *
 *   window.c    takes a window's events and hands them out node by node, in order
 *   hop.h       carries a chunk over a link
 *   transfer.c  plays schedules: lanes, rounds, sends and deliveries
 *   streams.c   holds lanes and messages back, for a carrier
 *   chip.c      plays programs: dependencies, streams and where the time goes
 *   observer.c  samples, watched links and spans, which never change a result
 *   deadlock.c  says who waits for whom, if the run ends too soon
 *
 * In place of hop.h, ../fair/ carries messages at fair rates and ../packet/ as packets. ../driver/
 * starts a run and adds it up. */
#ifndef PODSIM_SIM_ENGINE_ENGINE_H
#define PODSIM_SIM_ENGINE_ENGINE_H

#include "base/heap.h"
#include "sim/engine/agenda.h"
#include "sim/engine/block.h"
#include "sim/engine/event_heap.h"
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
    uint32_t op;               /* in progress, if busy */
    int64_t began_ps, ends_ps; /* of that, if it computes */
    struct heap ready;         /* operations, as values under one key */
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
struct transfer;

/* How packet mode or fair sharing takes over the carrying of messages. */
struct carrier {
    /* Handle an event of one of its own kinds. */
    void (*handle)(struct engine *engine, uint32_t slot, const struct event *event);

    /* Take on the lane's chunk. transfer_sent() follows, never from within this call. */
    void (*send)(struct engine *engine, struct transfer *transfer, const struct lane *lane,
                 int64_t now_ps);

    /* A message that streams_hold_message() kept back may end. */
    void (*release)(struct engine *engine, uint32_t slot, void *message, int64_t now_ps);

    /* Fair sharing only. The events of all nodes are then handled instant by instant. */
    void (*end_transfer)(struct engine *engine, struct transfer *transfer);
    int64_t (*next_end_ps)(const struct engine *engine); /* of a message; INT64_MAX for none */
    void (*begin_instant)(struct engine *engine, int64_t now_ps);
    void (*end_instant)(struct engine *engine, int64_t now_ps);
};

/* How messages that meet on a link are served, unless they are packets. */
enum link_rule {
    LINKS_FAIR,
    LINKS_QUEUE,
    LINKS_QUEUE_TO_NEIGHBOURS, /* the same as fair, while every route is of one link */
};

/* Why a run must begin again in another way. */
enum restart {
    RESTART_NEVER,
    RESTART_FAIR,        /* a route has several links after all */
    RESTART_ON_ONE_RANK, /* a fair rate would depend on the links of several ranks */
};

struct engine {
    const struct fabric *fabric;
    const struct program *program;
    const struct run_options *options;
    struct ranks *ranks; /* NULL for a run that rank 0 makes by itself */
    struct block block;

    struct queue *queue;
    struct agenda agenda;
    struct event_heap in_order; /* in its place, with fair sharing */
    struct bucket late_timers;  /* set for the window in hand */
    struct parcel *outgoing;    /* by neighbour */

    struct inbox *inboxes;      /* by slot */
    struct running_chip *chips; /* by slot */
    struct mailbox mailbox;
    struct transfer *spare_transfers[MAX_LANES + 1]; /* by their number of lanes */
    struct label_stats *labels;
    struct observer *observer;     /* NULL when nothing is asked for */
    const struct carrier *carrier; /* NULL where chunks queue at links */
    struct packet_network *packets;
    struct fair_network *fair;
    struct chip_streams *streams; /* by slot, with a carrier */
    struct arena arena;

    /* Set by the flow fidelity, which has a loop of its own and calls chip_end_op() from it. */
    void (*start_op)(struct engine *engine, uint32_t slot, uint32_t op, int64_t now_ps);
    struct flow_player *flow;

    uint64_t hops;
    uint64_t rates_found; /* by fair links, for connections and for links */
    int64_t windows;
    double expected_hops; /* on this rank */

    /* Optional. Asked on all ranks after every `check_every_syncs` synchronisations. */
    bool (*should_give_up)(struct engine *engine);
    uint64_t check_every_syncs, hops_at_check;
    bool gave_up;

    enum link_rule link_rule;
    enum restart restart; /* once set on any rank, the run stops on all */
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
