/* plan.h - a collective as it is asked for, and the schedule that an algorithm makes of it. */
#ifndef PODSIM_COLLECTIVES_PLAN_PLAN_H
#define PODSIM_COLLECTIVES_PLAN_PLAN_H

#include "base/integers.h"
#include "base/memory.h"
#include "collectives/plan/algorithm_names.h"
#include "collectives/plan/group.h"
#include "sim/program.h"
#include "topology/machine.h"

enum collective_op {
    COLLECTIVE_ALL_REDUCE,
    COLLECTIVE_REDUCE_SCATTER,
    COLLECTIVE_ALL_GATHER,
    COLLECTIVE_ALL_TO_ALL,
    COLLECTIVE_BROADCAST, /* from rank 0 */
    COLLECTIVE_SEND_RECV, /* from rank 0 to rank 1 of a group of two */
    COLLECTIVE_OP_COUNT,
};

extern const char *const collective_op_names[COLLECTIVE_OP_COUNT + 1]; /* ends with NULL */

enum transfer_side {
    SIDE_SEND = 1,
    SIDE_RECEIVE = 2,
    SIDE_BOTH = SIDE_SEND | SIDE_RECEIVE,
};

struct collective_request {
    enum collective_op op;
    struct group group;    /* its members are copied */
    uint64_t size_bytes;   /* as in nccl-tests: the whole buffer on one chip */
    const char *algorithm; /* NULL is "auto" */

    /* An MSCCL file, or NULL. It must serve the request, unless there is also an `algorithm` to
     * fall back on. */
    const char *algorithm_file;
};

struct collective;

/* The data that a message carries, for verification. The buffer is cut into equal *pieces*, one for
 * each member, and every piece into the same *parts*. A message carries one part of `count`
 * consecutive pieces, in that part's own numbering. An all-reduce or broadcast that never tells
 * the members' pieces apart may take the whole buffer as one piece. */
struct payload {
    uint32_t part, first, count;
    bool adds;    /* the receiver adds it to what it holds; otherwise it replaces that */
    uint32_t gap; /* pieces left out after each, counting round */

    /* The switches add it to the same piece of the round's other such messages, and each receiver
     * gets that sum. */
    bool summed_in_network;
};

enum {
    MAX_PAYLOADS = 2
};

struct collective_data {
    /* NULL when the parts are as equal as can be, the larger ones first. */
    uint64_t (*part_bytes)(const struct collective *collective, uint32_t part);

    /* The piece that `chip` owns, in the part's numbering. NULL when that is its rank. */
    uint32_t (*own_piece)(const struct collective *collective, uint32_t part, uint32_t chip);

    /* Fill what send `index` of exactly that round carries, and return how many entries. Not asked
     * of an all-to-all, where a message is what its sender has for its receiver. */
    uint32_t (*payload)(const struct collective *collective, struct step at, uint32_t index,
                        struct payload payload[MAX_PAYLOADS]);

    /* In place of all these: the proof of an algorithm that has buffers of its own. */
    bool (*prove)(const struct collective *collective, struct error *err);
};

/* The first member of each algorithm's own struct. */
struct collective {
    struct schedule schedule;
    enum collective_op op;
    struct group group;
    uint64_t size_bytes;
    const char *algorithm; /* the one chosen */
    const char *protocol;  /* NULL where the library has only one */
    double estimate_s;     /* on an idle, healthy fabric; what "auto" compares */
    bool reduces_in_switches;
    uint32_t pieces, parts;
    const struct collective_data *data;

    /* Or NULL. The smaller collectives that it is a row of, ending with NULL. */
    const struct collective *const *stages;
};

static inline uint64_t collective_piece_bytes(const struct collective *collective) {
    return divide_up(collective->size_bytes, collective->pieces);
}

/* The bandwidth bound: the time that the data needs on the group's own links when healthy, with
 * no latency and every link busy. For a send and receive, the time on its route's slowest link,
 * faults included. */
double collective_bound_s(const struct machine *machine, const struct collective *collective);

/* busbw over algbw, as nccl-tests defines it. */
double collective_bus_factor(enum collective_op op, uint32_t members);

#endif
