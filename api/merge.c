/* merge.c - `podsim merge`: join databases, such as those of a job array. */
#include "api/commands.h"
#include "run/store/store.h"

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
