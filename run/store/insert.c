/* insert.c - inserts a run's details. Rows gather in a buffer, which SQLite reads in place as the
 * virtual table `batch`. Binding each value to a statement would have it copy and free them all. */
#include "run/store/connection.h"
#include "run/store/link_spans.h"

#include <stdlib.h>
#include <string.h>

enum {
    BATCH_BYTES = 256 * 1024
};

struct batch {
    const struct detail_table *table;
    struct text rows;
};

struct batch_view {
    sqlite3_vtab base;
    const struct batch *batch;
};

struct batch_cursor {
    sqlite3_vtab_cursor base;
    const struct batch *batch;
    size_t at;
};

static int view_connect(sqlite3 *database, void *batch, int count, const char *const *arguments,
                        sqlite3_vtab **table, char **message) {
    (void)count, (void)arguments, (void)message;
    struct batch_view *view = allocate(1, sizeof *view);
    view->batch = batch;
    *table = &view->base;
    _Static_assert(MAX_COLUMNS == 11, "the view has a column for each");
    return sqlite3_declare_vtab(database,
                                "CREATE TABLE x (c0, c1, c2, c3, c4, c5, c6, c7, c8, c9, c10)");
}

static int view_disconnect(sqlite3_vtab *view) {
    free(view);
    return SQLITE_OK;
}

static int view_plan(sqlite3_vtab *view, sqlite3_index_info *plan) {
    (void)view, (void)plan;
    return SQLITE_OK;
}

static int cursor_open(sqlite3_vtab *view, sqlite3_vtab_cursor **opened) {
    struct batch_cursor *cursor = allocate(1, sizeof *cursor);
    cursor->batch = ((struct batch_view *)view)->batch;
    *opened = &cursor->base;
    return SQLITE_OK;
}

static int cursor_close(sqlite3_vtab_cursor *cursor) {
    free(cursor);
    return SQLITE_OK;
}

static int cursor_rewind(sqlite3_vtab_cursor *cursor, int plan, const char *plan_text, int count,
                         sqlite3_value **arguments) {
    (void)plan, (void)plan_text, (void)count, (void)arguments;
    ((struct batch_cursor *)cursor)->at = 0;
    return SQLITE_OK;
}

static int cursor_next(sqlite3_vtab_cursor *base) {
    struct batch_cursor *cursor = (struct batch_cursor *)base;
    cursor->at += cursor->batch->table->row_bytes;
    return SQLITE_OK;
}

static int cursor_ended(sqlite3_vtab_cursor *base) {
    const struct batch_cursor *cursor = (struct batch_cursor *)base;
    return cursor->at >= cursor->batch->rows.length;
}

static int cursor_cell(sqlite3_vtab_cursor *base, sqlite3_context *answer, int index) {
    const struct batch_cursor *cursor = (struct batch_cursor *)base;
    const struct column *column = &cursor->batch->table->columns[index];
    const char *cell = cursor->batch->rows.data + cursor->at + column->offset;
    union {
        uint64_t whole;
        double real;
    } number;
    memcpy(&number, cell, sizeof number);
    if (column->type == COLUMN_TEXT)
        sqlite3_result_text(answer, cell, -1, SQLITE_STATIC);
    else if (column->type == COLUMN_REAL)
        sqlite3_result_double(answer, number.real);
    else if (number.whole <= INT64_MAX)
        sqlite3_result_int64(answer, (int64_t)number.whole);
    else
        sqlite3_result_double(answer, (double)number.whole);
    return SQLITE_OK;
}

static const sqlite3_module batch_module = {
    .xConnect = view_connect,
    .xDisconnect = view_disconnect,
    .xBestIndex = view_plan,
    .xOpen = cursor_open,
    .xClose = cursor_close,
    .xFilter = cursor_rewind,
    .xNext = cursor_next,
    .xEof = cursor_ended,
    .xColumn = cursor_cell,
};

struct stored_set {
    int64_t id;
    bool is_new;
};

struct inserter {
    struct store *store; /* NULL once rows are only to be drained */
    int64_t run_id;
    struct error *err;
    struct batch batch;
    LIST_OF(struct stored_set) sets; /* by their numbers within the run */
};

/* Labels that were cut to the same length are the only rows that can meet; one is kept. */
static bool insert_batch(const struct inserter *inserter) {
    const struct detail_table *table = inserter->batch.table;
    struct text sql = {0};
    bool has_run_id = table != &detail_tables[CABLE_TABLE];
    text_printf(&sql, "INSERT OR IGNORE INTO %s (%s", table->name, has_run_id ? "run_id, " : "");
    for (size_t i = 0; table->columns[i].name; i++)
        text_printf(&sql, "%s%s", i ? ", " : "", table->columns[i].name);
    text_printf(&sql, ") SELECT %s", has_run_id ? "?1, " : "");
    for (size_t i = 0; table->columns[i].name; i++)
        text_printf(&sql, "%sc%zu", i ? ", " : "", i);
    text_add(&sql, " FROM batch");
    sqlite3_stmt *insert = store_prepare(inserter->store, sql.data, inserter->err);
    text_free(&sql);
    if (insert && has_run_id)
        sqlite3_bind_int64(insert, 1, inserter->run_id);
    return store_finish(inserter->store, insert, inserter->err);
}

static void flush(struct inserter *inserter) {
    if (inserter->store && inserter->batch.rows.length && !insert_batch(inserter))
        inserter->store = NULL;
    text_truncate(&inserter->batch.rows, 0);
    if (inserter->store && inserter->store->pause)
        inserter->store->pause(inserter->store->pause_context);
}

static bool find_or_add_set(struct inserter *inserter, const void *unaligned) {
    struct cable_set_row row;
    memcpy(&row, unaligned, sizeof row);
    struct store *store = inserter->store;
    struct stored_set set = {0};
    if (!store_query_whole(store, "SELECT id FROM cable_sets WHERE fingerprint = ?1",
                           (int64_t)row.fingerprint, &set.id, inserter->err))
        return false;
    if (!set.id) {
        sqlite3_stmt *insert = store_prepare(
            store, "INSERT INTO cable_sets (fingerprint, kind, tier) VALUES (?1, ?2, ?3)",
            inserter->err);
        if (!insert)
            return false;
        sqlite3_bind_int64(insert, 1, (int64_t)row.fingerprint);
        sqlite3_bind_text(insert, 2, row.kind, -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 3, row.tier, -1, SQLITE_STATIC);
        if (!store_finish(store, insert, inserter->err))
            return false;
        set = (struct stored_set){sqlite3_last_insert_rowid(store->database), true};
    }
    LIST_ADD(inserter->sets, set);
    return true;
}

static bool wants_cables(void *context, uint64_t cable_set) {
    const struct inserter *inserter = context;
    return inserter->store && inserter->sets.at[cable_set].is_new;
}

static void insert_row(void *context, unsigned table, const void *row) {
    struct inserter *inserter = context;
    struct batch *batch = &inserter->batch;
    if (batch->table != &detail_tables[table] || batch->rows.length >= BATCH_BYTES)
        flush(inserter);
    batch->table = &detail_tables[table];
    if (inserter->store && table == CABLE_SET_TABLE && !find_or_add_set(inserter, row))
        inserter->store = NULL;
    uint64_t first_cell;
    memcpy(&first_cell, row, sizeof first_cell);
    if (!inserter->store || (table == CABLE_TABLE && !wants_cables(inserter, first_cell)))
        return;
    size_t at = batch->rows.length;
    text_add_bytes(&batch->rows, row, batch->table->row_bytes);
    if (table <= CABLE_TABLE)
        memcpy(batch->rows.data + at, &inserter->sets.at[first_cell].id, sizeof first_cell);
}

void store_on_pause(struct store *store, void (*pause)(void *context), void *context) {
    store->pause = pause;
    store->pause_context = context;
}

bool store_insert_details(struct store *store, int64_t run_id, const struct result *result,
                          struct error *err) {
    struct inserter inserter = {.store = store, .run_id = run_id, .err = err};
    if (store)
        sqlite3_create_module(store->database, "batch", &batch_module, &inserter.batch);
    result_each_row(result, &(struct row_reader){insert_row, wants_cables, &inserter});
    flush(&inserter);
    if (store)
        sqlite3_create_module(store->database, "batch", NULL, NULL);
    text_free(&inserter.batch.rows);
    free(inserter.sets.at);
    return inserter.store == store;
}
