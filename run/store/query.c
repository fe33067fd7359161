/* query.c - the rows of a query, one by one or as JSON. */
#include "run/store/store.h"

static json_t *column_to_json(sqlite3_stmt *statement, int column) {
    switch (sqlite3_column_type(statement, column)) {
    case SQLITE_INTEGER:
        return json_integer(sqlite3_column_int64(statement, column));
    case SQLITE_FLOAT:
        return number_to_json(sqlite3_column_double(statement, column));
    default:
        return text_to_json((const char *)sqlite3_column_text(statement, column));
    }
}

bool store_each_row(struct store *store, const char *sql, int64_t parameter,
                    void (*visit)(void *context, sqlite3_stmt *row), void *context,
                    struct error *err) {
    sqlite3_stmt *statement = store_prepare(store, sql, err);
    if (!statement)
        return false;
    if (sqlite3_bind_parameter_count(statement) > 0)
        sqlite3_bind_int64(statement, 1, parameter);
    int status;
    while ((status = sqlite3_step(statement)) == SQLITE_ROW)
        visit(context, statement);
    if (status != SQLITE_DONE)
        store_explain_failure(store, err);
    sqlite3_finalize(statement);
    return status == SQLITE_DONE;
}

static void keep_row(void *rows, sqlite3_stmt *statement) {
    json_t *row = json_object();
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        json_object_set_new(row, sqlite3_column_name(statement, i), column_to_json(statement, i));
    json_array_append_new(rows, row);
}

json_t *store_query(struct store *store, const char *sql, int64_t parameter, struct error *err) {
    json_t *rows = json_array();
    if (store_each_row(store, sql, parameter, keep_row, rows, err))
        return rows;
    json_decref(rows);
    return NULL;
}

bool store_query_whole(struct store *store, const char *sql, int64_t parameter, int64_t *value,
                       struct error *err) {
    json_t *rows = store_query(store, sql, parameter, err);
    *value = json_integer_value(json_object_iter_value(json_object_iter(json_array_get(rows, 0))));
    bool ok = rows;
    json_decref(rows);
    return ok;
}

json_t *stored_json(const json_t *row, const char *column) {
    const char *text = json_string_value(json_object_get(row, column));
    return text ? json_loads(text, 0, NULL) : NULL;
}
