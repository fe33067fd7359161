/* report.h - `podsim report`, and what the server shares with it: the page, the catalog of runs
 * that it starts from, and all that it draws of one run. */
#ifndef PODSIM_WEB_REPORT_REPORT_H
#define PODSIM_WEB_REPORT_REPORT_H

#include "run/session/session.h"
#include "run/store/store.h"

enum {
    MAX_LISTED_RUNS = 2000
};

/* {version, database, fields, runs, omitted_runs}, with the latest runs that meet `condition`, in
 * order. The condition is SQL, and never a user's text. NULL on failure. */
json_t *catalog_load(struct store *store, const char *db_path, const char *condition,
                     struct error *err);

/* A catalog of no runs, for a page that needs no database. */
json_t *catalog_empty(const char *db_path);

/* The RunSummary and the RunDetail of web/page/types.d.ts. Only the detail reads the run's links,
 * which may take seconds. Both fail as bad input if there is no such run. */
json_t *run_summary_load(struct store *store, int64_t run_id, struct error *err);
json_t *run_detail_load(struct store *store, int64_t run_id, struct error *err);

/* Leave only the names of files, wherever a string of the report has a path. */
void report_drop_folders(json_t *report);

/* Add the page to `html`. Without a report, the page asks the server's API for its data. */
void page_write(const json_t *report, struct text *html);

bool execute_report(struct session *session, const struct scenario *scenario, struct error *err);

#endif
