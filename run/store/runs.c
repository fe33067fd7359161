/* runs.c - the row of a run, and of a sweep's failed point. */
#include "run/store/connection.h"

#include "base/host.h"
#include "base/version.h"
#include "run/store/details.h"

#include <inttypes.h>
#include <stdlib.h>

#define RETRY_PUT_OFF_S 10.0

enum {
    MAX_PUT_OFF_BYTES = 64 << 20, /* past this, the next run waits */
    RESULT_BYTES = 80 << 10       /* about what one takes beside its rows */
};

static void bind_json(sqlite3_stmt *statement, int parameter, const json_t *value) {
    sqlite3_bind_text(statement, parameter, dump_json(value), -1, free);
}

bool store_find(struct store *store, uint64_t identity, int64_t *run_id, struct error *err) {
    return store_query_whole(store, "SELECT id FROM runs WHERE identity = ?1", (int64_t)identity,
                             run_id, err);
}

void store_name_study(struct store *store, const char *command) {
    store->study_command = command;
}

void store_note_study(struct store *store, const struct scenario *study) {
    json_decref(store->study_scenario);
    store->study_scenario = study ? scenario_to_json(study) : NULL;
}

static bool insert_run(struct store *store, int64_t run_id, const struct result *result,
                       struct error *err) {
    sqlite3_stmt *insert = store_prepare(
        store,
        "INSERT INTO runs (id, created_at, version, label, command, system, chips, time_s, digest,"
        " scenario, result, notes, study, study_command, identity)"
        " VALUES (?1, " SQL_NOW ", '" PODSIM_VERSION "', json_extract(?2, '$.label'),"
        " json_extract(?2, '$.command'), json_extract(?2, '$.system'), json_extract(?2, '$.chips'),"
        " ?8, json_extract(?2, '$.digest'), ?3, ?2, ?4, ?5, ?6, coalesce(nullif(?7, 0), random()))",
        err);
    if (!insert)
        return false;
    json_t *scenario = scenario_to_json(result->scenario);
    sqlite3_bind_int64(insert, 1, run_id);
    bind_json(insert, 2, result->values);
    bind_json(insert, 3, scenario);
    bind_json(insert, 4, result->notes);
    sqlite3_bind_int64(insert, 5, store->study ? store->study : run_id);
    sqlite3_bind_text(insert, 6, store->study_command, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 7, (int64_t)result->identity);
    if (result_has(result, "time_s")) {
        /* As printed, so that the column equals the key. */
        char *printed = dump_json(result_json(result, "time_s"));
        sqlite3_bind_double(insert, 8, strtod(printed, NULL));
        free(printed);
    }
    json_decref(scenario);
    return store_finish(store, insert, err);
}

static bool forget_failure(struct store *store, uint64_t identity, struct error *err) {
    int64_t none;
    return store_query_whole(store, "DELETE FROM failed_points WHERE identity = ?1",
                             (int64_t)identity, &none, err);
}

/* A sweep that is resumed, or done in shards, joins the study that it began. */
static bool find_study(struct store *store, const struct result *result, struct error *err) {
    json_int_t sweep = member_whole(result->notes, "sweep");
    return store->study || !sweep ||
           store_query_whole(
               store, "SELECT study FROM runs WHERE json_extract(notes, '$.sweep') = ?1 LIMIT 1",
               sweep, &store->study, err);
}

/* Ends the transaction, which `ok` says has begun. */
static bool write_run(struct store *store, bool ok, struct result *result, struct error *err) {
    int64_t earlier_id = 0, run_id = 0;
    ok = ok && store_find(store, result->identity, &earlier_id, err) &&
         find_study(store, result, err) &&
         store_query_whole(store, "SELECT coalesce(max(id), 0) + 1 FROM runs", 0, &run_id, err);
    result_set_whole(result, "run_id", (uint64_t)(earlier_id ? earlier_id : run_id));
    if (!earlier_id)
        ok = ok && insert_run(store, run_id, result, err) &&
             forget_failure(store, result->identity, err);
    /* Even after a failure, since the other ranks are sending their rows. */
    ok = store_insert_details(ok && !earlier_id ? store : NULL, run_id, result, err) && ok;
    if (!store_end(store, ok, err)) {
        result_set_json(result, "run_id", NULL);
        return FAIL_WITHIN(err, "the run was not stored");
    }
    if (!store->study && !earlier_id)
        store->study = run_id;
    return true;
}

bool store_flush(struct store *store, struct error *err) {
    size_t done = 0;
    while (done < store->put_off.count &&
           write_run(store, store_begin(store, err), store->put_off.at[done], err))
        result_free(store->put_off.at[done++]);
    store->put_off.count -= done;
    for (size_t i = 0; i < store->put_off.count; i++)
        store->put_off.at[i] = store->put_off.at[i + done];
    if (!store->put_off.count)
        store->put_off_bytes = 0;
    return !store->put_off.count;
}

static void put_off(struct store *store, struct result *result) {
    struct result *copy = result_new(result->scenario);
    result_set_json(result, "run_id", NULL);
    json_object_update(copy->values, result->values);
    json_object_update(copy->notes, result->notes);
    copy->identity = result->identity;
    result_add_rows(result, &copy->packed_rows);
    store->put_off_bytes += copy->packed_rows.length + RESULT_BYTES;
    LIST_ADD(store->put_off, copy);
}

bool store_add(struct store *store, struct result *result, struct error *err) {
    if (!store)
        return store_insert_details(NULL, 0, result, err);
    if (store->study_scenario)
        json_object_set(result->notes, "study", store->study_scenario);
    bool may_put_off = store->policy.puts_off && store->put_off_bytes < MAX_PUT_OFF_BYTES;
    bool just_tried = may_put_off && store->put_off.count &&
                      host_clock_s() < store->wait_began_s + RETRY_PUT_OFF_S;
    store->is_impatient = may_put_off;
    bool begun = !just_tried && store_flush(store, err) && store_begin(store, err);
    store->is_impatient = false;
    if (begun || !may_put_off || !(just_tried || store_was_locked(err)))
        return write_run(store, begun, result, err);
    put_off(store, result);
    return true;
}

bool store_add_failure(struct store *store, uint64_t identity, const json_t *point,
                       const char *message, struct error *err) {
    sqlite3_stmt *insert = store_prepare(store,
                                         "REPLACE INTO failed_points (identity, created_at, point,"
                                         " message) VALUES (?1, " SQL_NOW ", ?2, ?3)",
                                         err);
    if (!insert)
        return false;
    sqlite3_bind_int64(insert, 1, (int64_t)identity);
    bind_json(insert, 2, point);
    sqlite3_bind_text(insert, 3, message, -1, SQLITE_STATIC);
    return store_finish(store, insert, err);
}

static struct result *result_from_row(const json_t *row, struct error *err) {
    struct result *result = result_new(NULL);
    json_t *scenario = stored_json(row, "scenario");
    bool ok = json_object_update_new(result->values, stored_json(row, "result")) == 0 &&
              json_object_update_new(result->notes, stored_json(row, "notes")) == 0;
    if (!ok)
        error_set(err, ERROR_INPUT, "its JSON is damaged");
    else
        result->scenario = scenario_from_json(scenario, err);
    json_decref(scenario);
    if (result->scenario)
        return result;
    result_free(result);
    return NULL;
}

struct result *store_load(struct store *store, int64_t run_id, struct error *err) {
    int64_t latest_id;
    if (!store_query_whole(store, "SELECT max(id) FROM runs", 0, &latest_id, err))
        return NULL;
    if (run_id == LATEST_RUN)
        run_id = latest_id;
    json_t *rows =
        store_query(store, "SELECT scenario, result, notes FROM runs WHERE id = ?1", run_id, err);
    struct result *result = NULL;
    if (json_array_size(rows)) {
        if (!(result = result_from_row(json_array_get(rows, 0), err)))
            error_prefix(err, "%s: run %" PRId64, store->path, run_id);
    } else if (rows && latest_id) {
        error_set(err, ERROR_INPUT,
                  "%s has no run %" PRId64 "; the latest is %" PRId64
                  ", and `podsim runs` lists them",
                  store->path, run_id, latest_id);
    } else if (rows) {
        error_set(err, ERROR_INPUT, "%s holds no runs yet", store->path);
    }
    json_decref(rows);
    return result;
}
