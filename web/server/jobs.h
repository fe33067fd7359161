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

struct job_list;
struct job;

/* Every job works on the database at `db_path`, which must outlive the list. */
struct job_list *job_list_new(struct event_base *events, const char *db_path,
                              struct job_limits limits);
void job_list_free(struct job_list *list); /* kills what still runs */

/* Fails, naming the limit, if no more may run now. */
bool job_list_has_room(const struct job_list *list, struct error *err);

/* Jobs belong to the list, which forgets the oldest that have ended when another starts. */
struct job *job_start(struct job_list *list, const struct scenario *scenario, struct error *err);
struct job *job_find(const struct job_list *list, int64_t id); /* or NULL */

/* Does nothing to a job that has ended. */
void job_cancel(struct job *job);

/* The Job of web/types.d.ts, and an array of them all. */
json_t *job_json(const struct job *job);
json_t *job_list_json(const struct job_list *list);

#endif
