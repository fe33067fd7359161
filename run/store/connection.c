/* connection.c - opening the database, statements, and transactions. */
#include "run/store/connection.h"

#include "base/host.h"
#include "base/interruption.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Writers that take turns keep changing the file. If it stands still this long, it is held. */
#define HELD_AFTER_S 2.0
#define LOCK_PATIENCE_S (30 * 60.0)

enum {
    RETRY_MS = 10,
    READERS_LEAVE_MS = 50,        /* for so long at a time, a writer keeps new readers out */
    STEPS_BETWEEN_CHECKS = 20000, /* of SQLite's machine: about a millisecond */
    NS_PER_S = 1000000000
};

struct store *store_open(const char *path, enum store_mode mode, struct error *err) {
    if (!store_check_file(path, mode, err))
        return NULL;
    struct store *store = allocate(1, sizeof *store);
    store->path = copy_text(path);
    store->mode = mode;
    return store;
}

void store_close(struct store *store) {
    if (!store)
        return;
    sqlite3_close_v2(store->database);
    for (size_t i = 0; i < store->put_off.count; i++)
        result_free(store->put_off.at[i]);
    free(store->put_off.at);
    json_decref(store->study_scenario);
    free(store->path);
    free(store);
}

void store_never_wait(struct store *store) {
    store->never_waits = true;
}

void store_on_lock(struct store *store, struct lock_policy policy) {
    store->policy = policy;
}

/* SQLite's busy handler: pause, and say whether to try again. */
static int keep_waiting(void *context, int tries) {
    struct store *store = context;
    const struct lock_policy *policy = &store->policy;
    struct stat status = {0};
    stat(store->path, &status);
    int64_t changed_ns = status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec;
    double now_s = host_clock_s();
    if (!tries)
        store->wait_began_s = now_s;
    if (!tries || changed_ns != store->changed_ns)
        store->last_change_s = now_s;
    store->changed_ns = changed_ns;
    bool held = now_s > store->last_change_s + HELD_AFTER_S;
    bool interrupted = interruption_is_asked();
    if (store->never_waits || now_s > store->wait_began_s + LOCK_PATIENCE_S ||
        (store->is_impatient ? held || interrupted : held && interrupted))
        return false;
    if (held && policy->waiting)
        policy->waiting(policy->context, store->path);
    sqlite3_sleep(RETRY_MS);
    return true;
}

bool store_was_locked(const struct error *err) {
    return err->kind == ERROR_RUN && ends_with(err->message, sqlite3_errstr(SQLITE_BUSY));
}

void store_explain_failure(const struct store *store, struct error *err) {
    error_set(err, ERROR_RUN, "%s: %s", store->path, sqlite3_errmsg(store->database));
    int code = sqlite3_errcode(store->database), reason = sqlite3_system_errno(store->database);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && reason)
        error_append(err, " (%s)", strerror(reason));
    if (code == SQLITE_IOERR || code == SQLITE_FULL)
        error_append(err, "; earlier runs are safe. Free some space, or use --db or --no-db");
}

char *store_file_name(const char *path) {
    struct text name = {0};
    text_printf(&name, "%s%s", *path == '/' ? "" : "./", path);
    return name.data;
}

static int stops_query(void *unused) {
    (void)unused;
    return interruption_is_asked();
}

static bool connect_once(struct store *store, struct error *err) {
    if (store->database)
        return true;
    /* A reader too opens for writing where it may, to roll back what a killed writer left. */
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX |
                (store->mode == STORE_WRITE ? SQLITE_OPEN_CREATE : 0);
    char *name = store_file_name(store->path);
    bool ok = sqlite3_open_v2(name, &store->database, flags, NULL) == SQLITE_OK;
    free(name);
    if (ok)
        sqlite3_busy_handler(store->database, keep_waiting, store);
    else
        store_explain_failure(store, err);
    if (ok && store_migrate(store, err)) {
        if (store->mode == STORE_READ)
            sqlite3_progress_handler(store->database, STEPS_BETWEEN_CHECKS, stops_query, NULL);
        return true;
    }
    sqlite3_close_v2(store->database);
    store->database = NULL;
    return false;
}

sqlite3_stmt *store_prepare(struct store *store, const char *sql, struct error *err) {
    sqlite3_stmt *statement = NULL;
    if (connect_once(store, err) &&
        sqlite3_prepare_v2(store->database, sql, -1, &statement, NULL) != SQLITE_OK)
        store_explain_failure(store, err);
    return statement;
}

bool store_execute(struct store *store, const char *sql, struct error *err) {
    if (!connect_once(store, err))
        return false;
    bool ok = sqlite3_exec(store->database, sql, NULL, NULL, NULL) == SQLITE_OK;
    if (!ok)
        store_explain_failure(store, err);
    return ok;
}

bool store_finish(struct store *store, sqlite3_stmt *statement, struct error *err) {
    bool ok = statement && sqlite3_step(statement) == SQLITE_DONE;
    if (statement && !ok)
        store_explain_failure(store, err);
    sqlite3_finalize(statement);
    return ok;
}

bool store_begin(struct store *store, struct error *err) {
    if (!connect_once(store, err))
        return false;
    sqlite3_busy_timeout(store->database, store->never_waits ? 0 : READERS_LEAVE_MS);
    bool ok;
    for (int tries = 0; !(ok = store_execute(store, "BEGIN EXCLUSIVE", err)) &&
                        store_was_locked(err) && keep_waiting(store, tries);)
        tries++;
    sqlite3_busy_handler(store->database, keep_waiting, store);
    return ok;
}

bool store_end(struct store *store, bool ok, struct error *err) {
    ok = ok && store_execute(store, "COMMIT", err);
    /* After a failed write SQLite leaves its journal for the next reader, so be that reader. */
    if (!ok && store->database) {
        sqlite3_exec(store->database, "ROLLBACK", NULL, NULL, NULL);
        sqlite3_exec(store->database, "PRAGMA user_version", NULL, NULL, NULL);
    }
    return ok;
}
