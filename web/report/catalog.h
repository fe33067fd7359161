/* catalog.h - the list of runs that a page starts from, with the labels and units of their keys. */
#ifndef PODSIM_WEB_REPORT_CATALOG_H
#define PODSIM_WEB_REPORT_CATALOG_H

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

/* One run as a catalog lists it. It must exist. */
json_t *catalog_entry(struct store *store, int64_t run_id, struct error *err);

#endif
