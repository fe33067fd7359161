/* connection.h - what the files of the store share. */
#ifndef PODSIM_RUN_STORE_CONNECTION_H
#define PODSIM_RUN_STORE_CONNECTION_H

#include "run/store/store.h"

struct store {
    char *path;
    enum store_mode mode;
    sqlite3 *database; /* NULL until first used, so that a run that fails leaves no file */
    bool never_waits;
    struct lock_policy policy;
    double wait_began_s, last_change_s; /* of the wait in hand, and of the file during it */
    int64_t changed_ns;
    bool is_impatient; /* gives up where a run should be put off */
    LIST_OF(struct result *) put_off;
    size_t put_off_bytes;
    void (*pause)(void *context);
    void *pause_context;
    const char *study_command;
    json_t *study_scenario; /* or NULL */
    int64_t study;          /* the first run added through this store */
};

enum {
    APPLICATION_ID = 0x706f6473 /* "pods", in the header of every file */
};

/* Invariant (2), and that a store to write can be written. */
bool store_check_file(const char *path, enum store_mode mode, struct error *err);

bool store_migrate(struct store *store, struct error *err);

bool store_execute(struct store *store, const char *sql, struct error *err);

/* Step a statement that returns no rows, and finalize it. It may be NULL, after a failure. */
bool store_finish(struct store *store, sqlite3_stmt *statement, struct error *err);

/* Take the lock against readers too, so that nothing later waits; then commit if `ok`, and
 * otherwise roll back. */
bool store_begin(struct store *store, struct error *err);
bool store_end(struct store *store, bool ok, struct error *err);

/* The name to give SQLite, to which ":memory:" and "file:x" would be no files. Use free(). */
char *store_file_name(const char *path);

/* Collective, as store_add(). Insert the details of a run inside a transaction. With a NULL
 * store the rows are only drained from the other ranks. */
bool store_insert_details(struct store *store, int64_t run_id, const struct result *result,
                          struct error *err);

#define SQL_NOW "strftime('%Y-%m-%dT%H:%M:%SZ', 'now')"

#endif
