/* collective.h - turn a collective over a group into a schedule for the engine.
 *
 *     struct planner *planner = planner_new(machine, program_arena(program));
 *     const struct collective *c = collective_plan(planner, &request, err);
 *     program_add(program, role, (struct op){.kind = OP_TRANSFER, .schedule = &c->schedule,
 *                                            .tag = program_new_tags(program, 1)}); */
#ifndef PODSIM_COLLECTIVES_COLLECTIVE_H
#define PODSIM_COLLECTIVES_COLLECTIVE_H

#include "base/integers.h"
#include "base/memory.h"
#include "collectives/plan/algorithm_names.h"
#include "collectives/plan/group.h"
#include "sim/program.h"
#include "topology/machine.h"

#define MAX_COLLECTIVE_BYTES (UINT64_C(1) << 44)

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

struct collective_request {
    enum collective_op op;
    struct group group;    /* its members are copied */
    uint64_t size_bytes;   /* as in nccl-tests: the whole buffer on one chip */
    const char *algorithm; /* NULL is "auto" */

    /* For the many collectives of a step: let "auto" pass over schedules that fold badly or take
     * far more hops than another of about the same time. */
    bool frugal;
};

struct collective;

/* The data that a message carries, for verification. The buffer is cut into equal *pieces*, one for
 * each member, and every piece into the same *parts*. A message carries one part of `count`
 * consecutive pieces, in that part's own numbering. An all-reduce or broadcast that never tells
 * the members' pieces apart may take the whole buffer as one piece. */
struct cargo {
    uint32_t part, first, count;
    bool adds; /* the receiver adds it to what it holds; otherwise it replaces that */
};

enum {
    MAX_CARGOES = 2
};

struct collective_data {
    /* NULL when the parts are as equal as can be, the larger ones first. */
    uint64_t (*part_bytes)(const struct collective *collective, uint32_t part);

    /* The piece that `chip` owns, in the part's numbering. NULL when that is its rank. */
    uint32_t (*own_piece)(const struct collective *collective, uint32_t part, uint32_t chip);

    /* Fill what send `index` of exactly that round carries, and return how many entries. Not asked
     * of an all-to-all, where a message is what its sender has for its receiver. */
    uint32_t (*cargo)(const struct collective *collective, struct step at, uint32_t index,
                      struct cargo cargo[MAX_CARGOES]);
};

/* The first member of each algorithm's own struct. */
struct collective {
    struct schedule schedule;
    enum collective_op op;
    struct group group;
    uint64_t size_bytes;
    const char *algorithm; /* the one chosen */
    const char *protocol;  /* NULL where the library has only one */
    const char *paced_as;  /* the algorithm whose estimated time it was made to take, or NULL */
    double estimate_s;     /* on an idle, healthy fabric; what "auto" compares */
    bool reduces_in_switches;
    uint32_t pieces, parts;
    const struct collective_data *data;
};

static inline uint64_t collective_piece_bytes(const struct collective *collective) {
    return divide_up(collective->size_bytes, collective->pieces);
}

/* The planner and its plans live in `arena`, and equal requests get the same plan. */
struct planner *planner_new(const struct machine *machine, struct arena *arena);

/* Fails when the algorithm is unknown or cannot apply, or the size is past the limit. A group of
 * one gets a schedule that ends at once. */
const struct collective *collective_plan(struct planner *planner,
                                         const struct collective_request *request,
                                         struct error *err);

/* Have the chips of the collective's groups do just that, in a program that is still empty. */
void collective_add_alone(struct program *program, const struct collective *collective);

/* The bandwidth bound: the time that the data needs on the group's own links when healthy, with
 * no latency and every link busy. For a send and receive, the time on its route's slowest link,
 * faults included. */
double collective_bound_s(const struct machine *machine, const struct collective *collective);

/* busbw over algbw, as nccl-tests defines it. */
double collective_bus_factor(enum collective_op op, uint32_t members);

#endif
