/* connection.c - opening the database, statements, and transactions. */
#include "run/store/connection.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOCK_PATIENCE_MS = 30 * 60 * 1000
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
    free(store->path);
    free(store);
}

void store_never_wait(struct store *store) {
    store->never_waits = true;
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
        sqlite3_busy_timeout(store->database, store->never_waits ? 0 : LOCK_PATIENCE_MS);
    else
        store_explain_failure(store, err);
    if (ok && store_migrate(store, err))
        return true;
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
    return store_execute(store, "BEGIN IMMEDIATE", err);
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
