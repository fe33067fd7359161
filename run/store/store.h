/* store.h - the results database.
 *
 * (1) A run is one transaction: it is stored whole or not at all.
 * (2) A file that is not podsim's, or has a newer schema, is refused and never written.
 * (3) Writers take turns through SQLite's rollback journal, which works on shared file systems.
 * (4) No result waits for a program that sits on the lock: its run is put off, and stored later.
 *
 * The files schema/N-*.sql, in the order of their names, take the schema from N - 1 to N. */
#ifndef PODSIM_RUN_STORE_STORE_H
#define PODSIM_RUN_STORE_STORE_H

#include "run/result/result.h"

#include <sqlite3.h>

enum store_mode {
    STORE_READ,  /* the file must exist */
    STORE_WRITE, /* made if absent; fails at once if it cannot be written */
};

struct store;

struct store *store_open(const char *path, enum store_mode mode, struct error *err);
void store_close(struct store *store); /* NULL is fine */

/* Store a run with its details, and set its "run_id", to null if the run is put off. Collective
 * over the ranks that made result->run, with a NULL store on all but rank 0. */
bool store_add(struct store *store, struct result *result, struct error *err);

/* Store the runs that were put off, waiting for the lock if need be. */
bool store_flush(struct store *store, struct error *err);

/* How to behave while another program holds the lock. Without one, the store waits in silence.
 * An interruption ends any such wait, and any query of a store that only reads. */
struct lock_policy {
    bool puts_off; /* store_add() may; store_flush() is then due */
    void (*waiting)(void *context, const char *path); /* called as a long wait goes on */
    void *context;
};
void store_on_lock(struct store *store, struct lock_policy policy);

/* Have `pause` called every few milliseconds while a run's rows go in. It must not use the store.
 * NULL ends that. */
void store_on_pause(struct store *store, void (*pause)(void *context), void *context);

/* The runs added through one store make a study. This names the command that made it. Runs whose
 * notes have the same "sweep" make one too, however they come into the file. */
void store_name_study(struct store *store, const char *command);

/* Runs added from now on have this scenario, which a search was given, as their note "study".
 * NULL gives them none. */
void store_note_study(struct store *store, const struct scenario *study);

/* The id of the run with this identity, or 0. */
bool store_find(struct store *store, uint64_t identity, int64_t *run_id, struct error *err);

/* Record that a point of a sweep failed. Storing its run later removes the record. */
bool store_add_failure(struct store *store, uint64_t identity, const json_t *point,
                       const char *message, struct error *err);

struct merge_counts {
    uint64_t added, present; /* runs that were copied, and that were there already */
};

/* Copy the runs of `source` that `store` lacks: all of them, or none. */
bool store_merge(struct store *store, struct store *source, struct merge_counts *counts,
                 struct error *err);

enum {
    LATEST_RUN = 0
};

/* A stored run's scenario and values. Fails as bad input if there is no such run. */
struct result *store_load(struct store *store, int64_t run_id, struct error *err);

/* For queries of one's own. NULL on failure. */
sqlite3_stmt *store_prepare(struct store *store, const char *sql, struct error *err);

/* Run a query that may use `parameter` as ?1. An array with an object for each row, or NULL. */
json_t *store_query(struct store *store, const char *sql, int64_t parameter, struct error *err);

/* The first column of the first row of such a query; 0 if there is none. */
bool store_query_whole(struct store *store, const char *sql, int64_t parameter, int64_t *value,
                       struct error *err);

/* Likewise, for more rows than are worth holding. */
bool store_each_row(struct store *store, const char *sql, int64_t parameter,
                    void (*visit)(void *context, sqlite3_stmt *row), void *context,
                    struct error *err);

/* Parse the JSON text in a column of such a row. NULL if it is none. */
json_t *stored_json(const json_t *row, const char *column);

/* For a reader that has other work: fail at once, rather than wait, while a writer holds the
 * lock. Call it before the first query. store_was_locked() tells such a failure from others. */
void store_never_wait(struct store *store);
bool store_was_locked(const struct error *err);

/* Put the database's last failure in `err`, with the file's name. */
void store_explain_failure(const struct store *store, struct error *err);

#endif
