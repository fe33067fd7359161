/* jobs.h - the simulations that the server has started: their limits, progress and outcomes. */
#ifndef PODSIM_WEB_SERVER_JOBS_H
#define PODSIM_WEB_SERVER_JOBS_H

#include "run/scenario/scenario.h"

#include <event2/event.h>

struct job_limits {
    size_t running;
    double time_s;
    uint64_t memory_bytes;
};

struct server_jobs;
struct server_job;

/* Every job works on the database at `db_path`, which must outlive the list. */
struct server_jobs *server_jobs_new(struct event_base *events, const char *db_path,
                                    struct job_limits limits);
void server_jobs_free(struct server_jobs *list); /* kills what still runs */

/* Fails, naming the limit, if no more may run now. */
bool server_jobs_have_room(const struct server_jobs *list, struct error *err);

/* Jobs belong to the list, which forgets the oldest that have ended when another starts. */
struct server_job *job_start(struct server_jobs *list, const struct scenario *scenario,
                             struct error *err);
struct server_job *job_find(const struct server_jobs *list, int64_t id); /* or NULL */

/* Does nothing to a job that has ended. */
void job_cancel(struct server_job *job);

/* The Job of web/page/types.d.ts, and an array of them all. */
json_t *job_json(const struct server_job *job);
json_t *server_jobs_json(const struct server_jobs *list);

#endif
