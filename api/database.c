/* database.c - `podsim runs` and `podsim merge`: list a database, and join several, such as those
 * of a job array. */
#include "api/execute.h"
#include "run/store/store.h"
#include "run/wording/answer.h"

static bool show_runs(const struct session *session, struct store *store, int64_t last,
                      struct error *err) {
    json_t *rows = store_query(store,
                               "SELECT * FROM (SELECT id, created_at, version, label, scenario,"
                               " result FROM runs ORDER BY id DESC LIMIT ?1) ORDER BY id",
                               last ? last : -1, err);
    if (!rows)
        return false;
    size_t index;
    json_t *row;
    json_array_foreach(rows, index, row) {
        struct result *result = result_new(NULL);
        json_t *scenario = stored_json(row, "scenario"), *values = stored_json(row, "result");
        json_object_del(row, "result");
        json_object_del(row, "scenario");
        json_object_update(result->values, row);
        json_object_update_new(result->values, values);
        json_object_update(result->values, row); /* a label may have been changed by SQL */
        result_set_json(result, "scenario", scenario);
        session_show(session, result);
    }
    session_summarise(session, json_object()); /* so that an empty database is spoken of too */
    json_decref(rows);
    return true;
}

bool execute_runs(struct session *session, const struct scenario *scenario, struct error *err) {
    if (!session_leads(session))
        return true;
    struct store *store = store_open(scenario_text(scenario, "db"), STORE_READ, err);
    if (store)
        session_attend(session, store, false);
    bool ok = store && show_runs(session, store, (int64_t)scenario_whole(scenario, "last"), err);
    store_close(store);
    return ok;
}

static bool check_source(const char *path, struct error *err) {
    struct store *source = store_open(path, STORE_READ, err);
    bool ok = source;
    store_close(source);
    return ok;
}

static bool merge_source(const struct session *session, struct store *store, const char *path,
                         struct error *err) {
    struct store *source = store_open(path, STORE_READ, err);
    struct merge_counts counts;
    bool ok = source && store_merge(store, source, &counts, err);
    store_close(source);
    if (!ok)
        return FAIL_WITHIN(err, "nothing was copied from %s", path);
    struct result *result = result_new(NULL);
    result_set_text(result, "source", path);
    result_set_whole(result, "runs_added", counts.added);
    result_set_whole(result, "runs_present", counts.present);
    result_set_answer(result, "Of the runs in %s, %s were added and %s were there already.", path,
                      format_count(counts.added).text, format_count(counts.present).text);
    session_show(session, result);
    return true;
}

bool execute_merge(struct session *session, const struct scenario *scenario, struct error *err) {
    if (!session_leads(session))
        return true;
    size_t count;
    const char *const *paths = scenario_texts(scenario, "source", &count);
    for (size_t i = 0; i < count; i++)
        if (!check_source(paths[i], err))
            return false;
    struct store *store = store_open(scenario_text(scenario, "db"), STORE_WRITE, err);
    bool ok = store;
    if (store)
        session_attend(session, store, false);
    for (size_t i = 0; ok && i < count; i++)
        ok = session_progress(session, (double)i / (double)count, err) &&
             merge_source(session, store, paths[i], err);
    store_close(store);
    return ok;
}
