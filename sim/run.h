/* run.h - simulate a program on a fabric, and read the statistics.
 *
 * Results are the same at any rank count, folded or not; only `struct engine_stats` differs. */
#ifndef PODSIM_SIM_RUN_H
#define PODSIM_SIM_RUN_H

#include "base/integers.h"
#include "sim/program.h"
#include "sim/ranks.h"
#include "sim/time.h"

enum {
    MAX_SAMPLE_ROWS = 10000000,
    BUSIEST_LINKS = 8,
};

struct link_name {
    uint32_t node, port;
};

/* Open-loop traffic: every chip creates packets at random times (a Poisson process), whatever the
 * network does, and sends them in order as it can. Packets still at their source at `end_ps` are
 * never sent, and the run goes on until the network is empty. */
struct traffic {
    /* Where a packet goes, given a random word. A chip that sends to itself must always do so, and
     * stays silent. */
    uint32_t (*destination)(const struct traffic *traffic, uint32_t chip, uint64_t draw);
    double interval_ps; /* the mean between one chip's packets */
    int64_t warm_ps, end_ps;
    uint64_t seed;
    double mean_hops; /* roughly, for progress and for refusing what is too big */

    bool sprays; /* every packet is a flow of its own, for fabrics that hash flows */
    bool adapts; /* at every chip, take the emptiest link that starts a shortest route */

    /* Optional, for UGAL. True if a packet may choose here between a minimal route and a longer. */
    bool (*choices)(const struct traffic *traffic, uint32_t node, uint32_t dst, uint64_t route,
                    uint64_t routes[2]);
};

/* The measurement is the time from warm_ps to end_ps. */
struct traffic_stats {
    uint32_t senders;
    uint64_t carried;   /* packets of the whole run */
    uint64_t delivered; /* packets that arrived during the measurement */
    uint64_t injected;  /* packets that left their source in it */
    uint64_t timed;     /* those of them that arrived, which is all unless some were lost */
    double latency_s, latency_p99_s; /* of those, from creation to the last byte's arrival */
};

enum fidelity {
    FIDELITY_CHUNK,  /* each message crosses a link whole */
    FIDELITY_PACKET, /* finite buffers, credits and back-pressure */
    FIDELITY_FLOW,   /* an estimate, in which each transfer is a fluid */
    FIDELITY_AUTO,   /* chunks where that is quick, by the fabric and the program alone */
    FIDELITY_COUNT
};

extern const char *const fidelity_names[FIDELITY_COUNT];

/* A zeroed struct runs alone and in full, as chunks. */
struct run_options {
    struct ranks *ranks;
    bool fold;

    enum fidelity fidelity;
    bool yields_to_flows;          /* chunks do if they turn out slow; set by run_settle_auto() */
    const struct traffic *traffic; /* with packets and an empty program: what the chips send */

    /* When positive, a run on one rank fails as soon as it is on course to take longer than so
     * many hops on quiet links do. That follows from its counts, never from a clock. */
    double most_hops;

    int64_t sample_ps; /* when positive, keep each link's bytes per interval */

    const uint32_t *timeline_chips; /* keep the span of every operation on these */
    uint32_t timeline_chip_count;

    const struct link_name *watched_links; /* keep these links' bytes by label */
    uint32_t watched_link_count;

    /* Optional. Called every few milliseconds on every rank with a rough fraction done. When it
     * returns false on any rank, the run fails as interrupted on all. */
    bool (*keep_going)(void *context, double fraction);
    void *context;
};

struct engine_stats {
    enum fidelity fidelity; /* the one that ran */
    uint32_t ranks;
    bool folded;
    uint64_t hops;    /* really simulated */
    uint64_t windows; /* the most that a rank handled */
};

struct run_totals {
    int64_t time_ps;
    uint64_t digest;
    uint128 link_bytes;
    double max_link_utilization;
    double compute_s, exposed_comm_s, idle_s; /* means over chips; they add up to the time */
    struct traffic_stats traffic;             /* where there is any */
    struct engine_stats engine;
};

struct link_stats {
    struct link_name name;
    uint64_t bytes;
    int64_t busy_ps;
    double wait_s;            /* summed over the chunks that crossed it; NAN if unknown */
    uint64_t max_queue_bytes; /* the most that a chunk found ahead of it */
};

struct chip_stats {
    uint32_t chip;
    int64_t compute_ps, exposed_comm_ps, idle_ps; /* they add up to the run's time */
    int64_t finish_ps;
};

/* Sums are over all chips. */
struct label_stats {
    uint128 count, duration_ps, sent_bytes;
    int64_t finish_ps; /* of the last such operation */
};

struct link_sample {
    struct link_name name;
    int64_t start_ps;
    uint64_t bytes;
    uint64_t earlier_bytes; /* of the same link, in all intervals before this */
};

struct op_span {
    uint32_t chip, stream, label;
    enum op_kind kind;
    int64_t start_ps, end_ps;
};

struct run;

/* Collective. NULL on every rank, with the same error, if it fails on any. The fabric and the
 * finished program must outlive the run. */
struct run *run_simulate(const struct fabric *fabric, const struct program *program,
                         const struct run_options *options, struct error *err);
void run_free(struct run *run);

/* What FIDELITY_AUTO takes. */
enum fidelity run_auto_fidelity(const struct fabric *fabric, const struct program *program);

/* Have `options` ask for that, so that run_simulate() need not choose again. Returns about how many
 * hops the run takes, or the like in other work. */
double run_settle_auto(const struct fabric *fabric, const struct program *program,
                       struct run_options *options);

/* The same on every rank. */
const struct run_totals *run_totals(const struct run *run);
const struct label_stats *run_label_stats(const struct run *run, uint32_t label);
uint64_t run_watched_bytes(const struct run *run, uint32_t watched_link, uint32_t label);

/* The busiest links that carried anything, busiest first, then by node and port. Returns how
 * many. The same on every rank. */
uint32_t run_busiest_links(const struct run *run, struct link_stats links[BUSIEST_LINKS]);

/* Collective. Rows are streamed in batches to rank 0, which alone sees them, in no set order.
 * Links and chips come whole, idle or not, folded or not; intervals with no bytes are left out. */
void run_each_link(const struct run *run, void (*visit)(void *, const struct link_stats *),
                   void *context);
void run_each_chip(const struct run *run, void (*visit)(void *, const struct chip_stats *),
                   void *context);
void run_each_sample(const struct run *run, void (*visit)(void *, const struct link_sample *),
                     void *context);
void run_each_span(const struct run *run, void (*visit)(void *, const struct op_span *),
                   void *context);

#endif
