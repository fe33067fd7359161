/* bench.h - the runs that some logs record, set up again to try a system's constants on. */
#ifndef PODSIM_ANALYSIS_CALIBRATE_BENCH_H
#define PODSIM_ANALYSIS_CALIBRATE_BENCH_H

#include "analysis/calibrate/nccl_log.h"
#include "hardware/system.h"
#include "run/session/session.h"

struct bench {
    struct arena arena;
    struct nccl_logs logs; /* every table has its count of GPUs */
    size_t rows;           /* over all tables */
    const char *source;    /* a preset or a file */
    uint32_t chips;        /* of the system to write */
    struct words overrides;
    const struct system *system; /* with those */
};

/* Read the logs that the scenario names, and settle which system they ran on. bench_close()
 * follows in either case. */
bool bench_open(struct bench *bench, const struct scenario *scenario, struct warnings *warnings,
                struct error *err);
void bench_close(struct bench *bench);

/* The system at `chips`, with the overrides `trial` as well. */
struct machine *bench_machine(const struct bench *bench, uint32_t chips, struct words trial,
                              struct error *err);

/* How many nodes, or NVLink domains, one of the table's groups spans. */
uint32_t bench_nodes(const struct bench *bench, const struct log_table *table);

/* Fill a time for each row, table by table: by simulation, or without a session from the planner's
 * estimates, which are far quicker. */
bool bench_times(const struct bench *bench, struct session *session, struct words trial,
                 double *times_s, struct error *err);

#endif
