#define _GNU_SOURCE // NOLINT: for sched_getaffinity()
#include "sim/ranks.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    TAG_EXCHANGE,
    TAG_PARCEL
};

/* MPI counts in ints, so a parcel goes in pieces of this size, and a shorter one ends it. */
enum {
    PIECE_BYTES = 1 << 30
};

enum {
    EAGER_POLLS = 2000, /* about a millisecond */
    NAP_NS = 200 * 1000
};

#define MODE_VARIABLE "PODSIM_MPI"
#define IF_MEANT_APART ". If they are meant to run apart, set " MODE_VARIABLE "=off"

struct ranks {
    MPI_Comm working, all; /* the first may leave some out */
    int self, count;
    bool owns_mpi;
    MPI_Request *requests;
    size_t request_count, request_capacity;
};

static long variable(const char *name) {
    const char *value = getenv(name);
    return value ? strtol(value, NULL, 10) : 0;
}

/* 0 if the launcher does not say. Slurm's comes last, since the others start their daemons with
 * srun. A batch script is no step, and in `srun --pty bash` one task alone has the shell. */
static long launched_tasks(void) {
    bool in_shell = getenv("SLURM_PTY_PORT") && variable("SLURM_TASK_PID") != getpid();
    long tasks = variable(getenv("OMPI_COMM_WORLD_SIZE") ? "OMPI_COMM_WORLD_SIZE" : "PMI_SIZE");
    return tasks ? tasks : in_shell ? 1 : variable("SLURM_STEP_NUM_TASKS");
}

bool ranks_under_launcher(void) {
    return launched_tasks() || getenv("PMIX_RANK") || getenv("PMI_RANK");
}

/* A second MPI_Init in one task aborts or hangs. Under PMI the launcher has hung up by then; under
 * PMIx the first leaves a mark, which goes with the launcher's folder. */
static bool is_first_in_task(void) {
    const char *folder = getenv("PMIX_SERVER_TMPDIR"), *job = getenv("PMIX_NAMESPACE");
    if (!folder || !job)
        return !getenv("PMI_FD") ||
               recv((int)variable("PMI_FD"), &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT) != 0;
    struct text path = {0};
    text_printf(&path, "%s/podsim.%s.%ld", folder, job, variable("PMIX_RANK"));
    int mark = open(path.data, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR);
    bool is_first = mark >= 0 ? close(mark) == 0 : errno != EEXIST;
    text_free(&path);
    return is_first;
}

/* Open MPI aborts under `srun --mpi=pmi2` unless a site built it with that component. */
static bool speaks_to_launcher(void) {
#ifdef OPEN_MPI
    int unused;
    if (getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK"))
        return true;
    return getenv("PMI_RANK") &&
           (!same_text(getenv("SLURM_MPI_TYPE"), "pmi2") ||
            (MPI_T_init_thread(MPI_THREAD_SINGLE, &unused) == MPI_SUCCESS &&
             MPI_T_cvar_get_index("pmix_s2_priority", &unused) == MPI_SUCCESS));
#else
    return !getenv("OMPI_COMM_WORLD_SIZE") && (getenv("PMIX_RANK") || getenv("PMI_RANK"));
#endif
}

static bool refuse_launcher(long tasks, struct error *err) {
    return FAIL_INPUT(
        err,
        "podsim's MPI cannot connect the %ld tasks of this launcher, so each would "
        "do the whole job; use `srun --mpi=pmix` (with MPICH, --mpi=pmi2), or the mpirun "
        "of the MPI that podsim was built with" IF_MEANT_APART,
        tasks);
}

static void work_on(struct ranks *ranks, MPI_Comm parent, int team) {
    MPI_Comm_split(parent, team, 0, &ranks->working);
    MPI_Comm_rank(ranks->working, &ranks->self);
    MPI_Comm_size(ranks->working, &ranks->count);
}

bool ranks_host_runs_mpi(void) {
    int has_started, has_ended;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    return has_started && !has_ended;
}

struct ranks *ranks_adopt(int communicator) {
    struct ranks *ranks = allocate(1, sizeof *ranks);
    MPI_Comm_dup(MPI_Comm_f2c(communicator), &ranks->all);
    work_on(ranks, ranks->all, 0);
    return ranks;
}

bool ranks_start(struct ranks **ranks, struct error *err) {
    *ranks = NULL;
    const char *mode = getenv(MODE_VARIABLE);
    if (mode && *mode && !has_word("auto off always", mode))
        return FAIL_INPUT(err, MODE_VARIABLE " is '%s'; choose auto, off or always", mode);
    long tasks = launched_tasks();
    int by_host = 0, provided = 0; /* other threads may exist, but never call MPI */
    MPI_Initialized(&by_host);
    if (same_text(mode, "off") || (!by_host && (tasks == 1 || !ranks_under_launcher())))
        return true;
    if (!by_host && !speaks_to_launcher())
        return refuse_launcher(tasks, err);
    if (!by_host && !is_first_in_task())
        return FAIL_INPUT(
            err, "these tasks have run one podsim already, and MPI connects them only "
                 "once; put mpirun or srun before each podsim inside the script" IF_MEANT_APART);
    if (!by_host)
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    *ranks = ranks_adopt(MPI_Comm_c2f(MPI_COMM_WORLD));
    (*ranks)->owns_mpi = !by_host;
    if (by_host || !tasks || (*ranks)->count > 1)
        return true;
    ranks_stop(*ranks);
    *ranks = NULL;
    return refuse_launcher(tasks, err);
}

static void await_all_of(MPI_Comm communicator) {
    MPI_Request barrier;
    MPI_Ibarrier(communicator, &barrier);
    for (int polls = 0, done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE), !done;)
        if (polls < EAGER_POLLS)
            polls++;
        else
            nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

bool ranks_hold_the_same(struct ranks *ranks, uint64_t value) {
    int64_t least[] = {(int64_t)value, (int64_t)~value};
    ranks_min(ranks, least, COUNT_OF(least));
    return least[0] == ~least[1];
}

void ranks_await(struct ranks *ranks) {
    if (ranks)
        await_all_of(ranks->working);
}

void ranks_stop(struct ranks *ranks) {
    if (!ranks)
        return;
    await_all_of(ranks->all);
    MPI_Comm_free(&ranks->working);
    MPI_Comm_free(&ranks->all);
    if (ranks->owns_mpi)
        MPI_Finalize();
    free(ranks->requests);
    free(ranks);
}

bool ranks_fit_cores(struct ranks *ranks) {
    if (!ranks || ranks_always_spread())
        return true;
    MPI_Comm host;
    int place;
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        memset(&cores, ~0, sizeof cores); /* there are more than the set holds */
    MPI_Comm_split_type(ranks->all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &place);
    MPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, host);
    MPI_Comm_free(&host);
    MPI_Comm_free(&ranks->working);
    work_on(ranks, ranks->all, place < CPU_COUNT(&cores));
    return place < CPU_COUNT(&cores);
}

bool ranks_always_spread(void) {
    return same_text(getenv(MODE_VARIABLE), "always");
}

void ranks_hide_launcher(void) {
    setenv(MODE_VARIABLE, "off", true);
}

uint32_t ranks_count(const struct ranks *ranks) {
    return ranks ? (uint32_t)ranks->count : 1;
}

uint32_t ranks_self(const struct ranks *ranks) {
    return ranks ? (uint32_t)ranks->self : 0;
}

bool ranks_agree(struct ranks *ranks, bool ok, struct error *err) {
    int64_t first_failed = ok ? INT64_MAX : (int64_t)ranks_self(ranks);
    ranks_min(ranks, &first_failed, 1);
    if (first_failed == INT64_MAX)
        return true;
    ranks_broadcast(ranks, (uint32_t)first_failed, err, sizeof *err);
    return false;
}

void ranks_broadcast(struct ranks *ranks, uint32_t root, void *data, size_t bytes) {
    for (size_t sent = 0; ranks && sent < bytes; sent += PIECE_BYTES) {
        int piece_bytes = bytes - sent < PIECE_BYTES ? (int)(bytes - sent) : PIECE_BYTES;
        MPI_Bcast((char *)data + sent, piece_bytes, MPI_BYTE, (int)root, ranks->working);
    }
}

void ranks_min(struct ranks *ranks, int64_t *values, size_t count) {
    if (ranks)
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, MPI_MIN, ranks->working);
}

void ranks_max(struct ranks *ranks, int64_t *values, size_t count) {
    if (ranks)
        MPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_INT64_T, MPI_MAX, ranks->working);
}

void ranks_gather_all(struct ranks *ranks, const void *mine, void *all, size_t bytes) {
    if (ranks)
        MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, ranks->working);
    else if (bytes)
        memcpy(all, mine, bytes);
}

/* Totals cross as 32-bit limbs in 64-bit words, whose sums cannot overflow. */
void ranks_sum(struct ranks *ranks, uint128 *values, size_t count) {
    enum {
        LIMBS = 4,
        LIMB_BITS = 32
    };
    if (!ranks)
        return;
    uint64_t *limbs = allocate(count * LIMBS, sizeof *limbs);
    for (size_t i = 0; i < count * LIMBS; i++)
        limbs[i] = (uint32_t)(values[i / LIMBS] >> i % LIMBS * LIMB_BITS);
    MPI_Allreduce(MPI_IN_PLACE, limbs, (int)(count * LIMBS), MPI_UINT64_T, MPI_SUM, ranks->working);
    memset(values, 0, count * sizeof *values);
    for (size_t i = 0; i < count * LIMBS; i++)
        values[i / LIMBS] += (uint128)limbs[i] << i % LIMBS * LIMB_BITS;
    free(limbs);
}

static void start_sending(struct ranks *ranks, const struct parcel *out, int tag) {
    for (size_t sent = 0; sent <= out->bytes; sent += PIECE_BYTES) {
        int piece_bytes = out->bytes - sent < PIECE_BYTES ? (int)(out->bytes - sent) : PIECE_BYTES;
        ranks->requests = reserve(ranks->requests, &ranks->request_capacity,
                                  ranks->request_count + 1, sizeof(MPI_Request));
        MPI_Request *request = &ranks->requests[ranks->request_count++];
        const void *piece = piece_bytes ? (const char *)out->data + sent : NULL;
        /* A lone parcel waits for its receiver, so that senders cannot flood a slow writer. */
        (tag == TAG_PARCEL ? MPI_Issend : MPI_Isend)(piece, piece_bytes, MPI_BYTE, (int)out->rank,
                                                     tag, ranks->working, request);
    }
}

static void finish_sending(struct ranks *ranks) {
    while (ranks->request_count)
        MPI_Wait(&ranks->requests[--ranks->request_count], MPI_STATUS_IGNORE);
}

static void receive(struct ranks *ranks, struct parcel *in, int tag) {
    in->bytes = 0;
    for (int piece_bytes = PIECE_BYTES; piece_bytes == PIECE_BYTES; in->bytes += piece_bytes) {
        MPI_Status status;
        MPI_Probe((int)in->rank, tag, ranks->working, &status);
        MPI_Get_count(&status, MPI_BYTE, &piece_bytes);
        in->data = reserve(in->data, &in->capacity_bytes, in->bytes + piece_bytes, 1);
        MPI_Recv((char *)in->data + in->bytes, piece_bytes, MPI_BYTE, (int)in->rank, tag,
                 ranks->working, MPI_STATUS_IGNORE);
    }
}

void ranks_exchange(struct ranks *ranks, const struct parcel *out, struct parcel *in,
                    size_t count) {
    if (!count)
        return;
    for (size_t i = 0; i < count; i++)
        start_sending(ranks, &out[i], TAG_EXCHANGE);
    for (size_t i = 0; i < count; i++)
        receive(ranks, &in[i], TAG_EXCHANGE);
    finish_sending(ranks);
}

void ranks_send(struct ranks *ranks, const struct parcel *out) {
    start_sending(ranks, out, TAG_PARCEL);
    finish_sending(ranks);
}

void ranks_receive(struct ranks *ranks, struct parcel *in) {
    receive(ranks, in, TAG_PARCEL);
}

bool ranks_poll(struct ranks *ranks, uint32_t *from) {
    int has_parcel = 0;
    MPI_Status status;
    if (ranks)
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_PARCEL, ranks->working, &has_parcel, &status);
    if (has_parcel)
        *from = (uint32_t)status.MPI_SOURCE;
    return has_parcel;
}
