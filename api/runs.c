/* runs.c - `podsim runs`: what the database holds. */
#include "api/commands.h"
#include "run/store/store.h"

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
    bool ok = store && show_runs(session, store, (int64_t)scenario_whole(scenario, "last"), err);
    store_close(store);
    return ok;
}
