/* jobs.h - the jobs that a fleet is given: read from a file, or made up. */
#ifndef PODSIM_RUN_FLEET_JOBS_H
#define PODSIM_RUN_FLEET_JOBS_H

#include "base/table/timed_log.h"
#include "base/warnings.h"

enum {
    MAX_JOBS = 5 * 1000 * 1000
};

struct fleet_job {
    double submit_s; /* from the first job's */
    double work_s;   /* with no failure and no checkpoint; INFINITY for an endless job */
    uint32_t chips;
    uint32_t line; /* in its file */
};

/* In order of arrival. A zeroed struct is empty. */
struct job_list {
    struct fleet_job *at;
    size_t count, capacity;
    size_t without_chips, never_ran; /* jobs of a file that were left out */
    struct log_legend legend;
};

void jobs_free(struct job_list *list);

/* `sacct` output, SWF, or a table with columns for arrival, chips and run time. The caller frees
 * `list` in either case. */
bool jobs_read(const char *path, const struct log_hints *hints, struct job_list *list,
               struct warnings *warnings, struct error *err);

/* Poisson arrivals of jobs of exponential length, each of the sizes being as likely. */
struct job_mix {
    double busy_chips; /* what the jobs ask for, on average over time */
    double mean_work_s;
    const double *sizes;
    size_t size_count;
};

/* Fails if that would be more than MAX_JOBS. */
bool jobs_generate(const struct job_mix *mix, double duration_s, uint64_t seed,
                   struct job_list *list, struct error *err);

#endif
