/* ranks.h - the processes of an MPI launch. Only ranks.c knows MPI.
 *
 * NULL is a valid `struct ranks *`: one process on its own, with no MPI. A function marked
 * collective must be called by every rank, in the same order. */
#ifndef PODSIM_SIM_RANKS_H
#define PODSIM_SIM_RANKS_H

#include "base/error.h"
#include "base/integers.h"

#include <stddef.h>
#include <stdint.h>

struct ranks;

/* Join the launch that started this process, if it has several. Otherwise `*ranks` is NULL and MPI
 * is not started, which takes a good part of a second and works once in a task. Fails, leaving
 * NULL, where the launch has several tasks and MPI cannot connect them. PODSIM_MPI=off joins none.
 */
bool ranks_start(struct ranks **ranks, struct error *err);

/* Whether the host program has started the MPI that podsim links, and not ended it. */
bool ranks_host_runs_mpi(void);

/* Collective. For a host program that runs MPI itself: a copy of its communicator, which is given
 * as MPI_Comm_c2f() makes it. */
struct ranks *ranks_adopt(int communicator);

/* Collective. Ends MPI only if ranks_start() began it. */
void ranks_stop(struct ranks *ranks);

/* Collective. Leave out those ranks of each host that outnumber its cores, since all would wait on
 * them at every step. False on those, which have only ranks_stop() left to do. */
bool ranks_fit_cores(struct ranks *ranks);

/* Whether mpirun or srun started this process, even as its only task. */
bool ranks_under_launcher(void);

/* PODSIM_MPI=always: use every rank for every run, whether or not that pays. */
bool ranks_always_spread(void);

/* From now on, a podsim that this process starts runs alone. */
void ranks_hide_launcher(void);

uint32_t ranks_count(const struct ranks *ranks);
uint32_t ranks_self(const struct ranks *ranks);

/* Collective. True when `ok` on every rank; else all get the error of the lowest that failed. */
bool ranks_agree(struct ranks *ranks, bool ok, struct error *err);

/* Collective. Whether every rank gave the same value. */
bool ranks_hold_the_same(struct ranks *ranks, uint64_t value);

/* Collective. A barrier that leaves the core to others if the wait is long. */
void ranks_await(struct ranks *ranks);

/* Collective. */
void ranks_broadcast(struct ranks *ranks, uint32_t root, void *data, size_t bytes);
void ranks_min(struct ranks *ranks, int64_t *values, size_t count);
void ranks_max(struct ranks *ranks, int64_t *values, size_t count);
void ranks_sum(struct ranks *ranks, uint128 *values, size_t count);

/* Collective. `all` takes `bytes` from each rank in turn. */
void ranks_gather_all(struct ranks *ranks, const void *mine, void *all, size_t bytes);

/* A growable run of bytes on its way to or from `rank`. Its data is released with free(). */
struct parcel {
    uint32_t rank;
    size_t bytes, capacity_bytes;
    void *data;
};

/* Send `out[i]` to its rank and receive `in[i]` from its rank. Those ranks must do likewise. */
void ranks_exchange(struct ranks *ranks, const struct parcel *out, struct parcel *in, size_t count);

/* Between two ranks, in order. ranks_send returns once the receiver has begun to take it. */
void ranks_send(struct ranks *ranks, const struct parcel *out);
void ranks_receive(struct ranks *ranks, struct parcel *in);

/* Whether a parcel waits to be received, and from which rank. Never blocks. */
bool ranks_poll(struct ranks *ranks, uint32_t *from);

#endif
