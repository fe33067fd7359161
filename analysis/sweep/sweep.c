/* sweep.c - `podsim sweep`: run the points that the database lacks, and show them all.
 *
 * Each point is stored as soon as it is done, under an identity that the database holds at most
 * once. So a sweep can be killed at any moment, and run again at any rank count. */
#include "analysis/sweep/sweep.h"

#include "analysis/sweep/identity.h"
#include "run/commands/commands.h"
#include "run/session/spread.h"
#include "run/store/store.h"
#include "run/wording/answer.h"

#include <stdlib.h>
#include <string.h>

/* A point of this shard. */
struct slot {
    enum {
        POINT_MISSING,
        POINT_STORED_BEFORE,
        POINT_DONE,
        POINT_FAILED
    } state;
    uint64_t identity;
    int64_t run_id;
    char *values; /* as JSON, while the point is done but waits for its turn to be shown */
};

struct sweep {
    struct session *session;
    struct points points;
    size_t shard, shards;
    size_t *missing; /* the slot of each job */
    size_t missing_count;

    /* On rank 0 alone. */
    struct file_hashes file_hashes;
    uint64_t identity;
    struct slot *slots;
    size_t slot_count, shown, done, failed, failed_as_input;
};

/* Job arrays count from 0 or from 1, so shard N is shard 0, and both cover every point. */
static bool read_shard(struct sweep *sweep, const char *text, struct error *err) {
    uint64_t shard = 0, shards = 1;
    const char *slash = text ? strchr(text, '/') : NULL;
    if (text && (!slash ||
                 !parse_whole(short_printf("%.*s", (int)(slash - text), text).text, UNIT_COUNT,
                              &shard, err) ||
                 !parse_whole(slash + 1, UNIT_COUNT, &shards, err) || !shards || shard > shards))
        return FAIL_INPUT(err, "--shard: '%s' is not I/N, with I from 1 to N or from 0 to N-1",
                          text);
    sweep->shard = shard % shards;
    sweep->shards = shards;
    return true;
}

static size_t point_of(const struct sweep *sweep, size_t slot) {
    return sweep->shard + slot * sweep->shards;
}

static bool find_missing(struct sweep *sweep, struct error *err) {
    struct store *store = sweep->session->store;
    /* Even a shard with no points makes its database, since a merge will ask for it. */
    if (store && !store_find(store, 0, &(int64_t){0}, err))
        return false;
    sweep->identity = store ? sweep_identity(&sweep->points, &sweep->file_hashes) : 0;
    sweep->slots = allocate(sweep->slot_count, sizeof *sweep->slots);
    for (size_t i = 0; i < sweep->slot_count; i++) {
        struct slot *slot = &sweep->slots[i];
        if (store) {
            slot->identity =
                point_identity(&sweep->points, point_of(sweep, i), &sweep->file_hashes);
            if (!store_find(store, slot->identity, &slot->run_id, err) ||
                !session_progress(sweep->session, 0, err))
                return false;
        }
        if (slot->run_id)
            slot->state = POINT_STORED_BEFORE;
        else
            sweep->missing[sweep->missing_count++] = i;
    }
    return true;
}

static bool agree_on_missing(struct sweep *sweep, struct error *err) {
    struct session *session = sweep->session;
    size_t count = sweep->points.count;
    sweep->slot_count = sweep->shard < count ? divide_up(count - sweep->shard, sweep->shards) : 0;
    sweep->missing = allocate(sweep->slot_count, sizeof *sweep->missing);
    if (!session_agree(session, !session_leads(session) || find_missing(sweep, err), err))
        return false;
    ranks_broadcast(session->ranks, 0, &sweep->missing_count, sizeof sweep->missing_count);
    ranks_broadcast(session->ranks, 0, sweep->missing,
                    sweep->missing_count * sizeof *sweep->missing);
    return true;
}

static struct result *evaluate_point(void *context, size_t job, struct session *alone,
                                     struct error *err) {
    const struct sweep *sweep = context;
    struct scenario *scenario =
        point_scenario(&sweep->points, point_of(sweep, sweep->missing[job]), err);
    struct result *result = scenario ? scenario_evaluate(alone, scenario, err) : NULL;
    scenario_free(scenario);
    if (result && sweep->session->stores && !result_note_healthy(alone, result)) {
        result_free(result);
        error_set(err, ERROR_RUN, "interrupted");
        return NULL;
    }
    return result;
}

/* Show points in their order, up to the first that is still awaited. */
static bool show_ready(struct sweep *sweep, bool skip_missing, struct error *err) {
    for (; sweep->shown < sweep->slot_count; sweep->shown++) {
        struct slot *slot = &sweep->slots[sweep->shown];
        if (slot->state == POINT_MISSING && !skip_missing)
            break;
        struct result *result = NULL;
        if (slot->state == POINT_STORED_BEFORE) {
            if (!(result = store_load(sweep->session->store, slot->run_id, err)))
                return false;
            result_set_json(result, "point",
                            point_values(&sweep->points, point_of(sweep, sweep->shown)));
        } else if (slot->values) {
            result = result_new(NULL);
            json_object_update_new(result->values, json_loads(slot->values, 0, NULL));
            free(slot->values);
            slot->values = NULL;
        }
        if (result)
            session_show(sweep->session, result);
    }
    return true;
}

static bool record_failure(struct sweep *sweep, struct slot *slot, json_t *point,
                           const char *message, struct error *err) {
    struct text name = {0};
    result_format(&(struct result){.values = point}, "point", &name);
    warnings_add(sweep->session->warnings, "the point (%s) failed: %s", text_string(&name),
                 message);
    text_free(&name);
    slot->state = POINT_FAILED;
    sweep->failed++;
    struct store *store = sweep->session->store;
    return !store ||
           store_add_failure(store, slot->identity, json_object_get(point, "point"), message, err);
}

static bool record_result(struct sweep *sweep, struct slot *slot, json_t *point,
                          struct outcome *outcome, struct error *err) {
    struct result *result = outcome->result;
    json_object_update(result->values, point);
    json_object_set_new(result->notes, "sweep", json_integer((json_int_t)sweep->identity));
    result->identity = slot->identity;
    result_give_wording(result);
    result_give_warnings(result, &outcome->warnings);
    bool ok = !sweep->session->store || store_add(sweep->session->store, result, err);
    if (slot == &sweep->slots[sweep->shown]) {
        session_show(sweep->session, result);
        outcome->result = NULL;
    } else {
        slot->values = json_dumps(result->values, JSON_COMPACT);
    }
    slot->state = POINT_DONE;
    sweep->done += ok;
    return ok;
}

/* Else the point would be stored as the result of files from which it did not come. */
static bool check_unchanged(struct sweep *sweep, size_t slot, struct error *err) {
    return !sweep->session->store ||
           point_identity(&sweep->points, point_of(sweep, slot), &sweep->file_hashes) ==
               sweep->slots[slot].identity ||
           FAIL_RUN(err, "a file that the sweep reads was changed while it ran");
}

static bool collect_point(void *context, size_t job, struct outcome *outcome, struct error *err) {
    struct sweep *sweep = context;
    size_t index = sweep->missing[job];
    if (!check_unchanged(sweep, index, err)) {
        outcome_free(outcome);
        return false;
    }
    for (size_t i = 0; i < outcome->warnings.count; i++)
        warnings_add(sweep->session->warnings, "%s", outcome->warnings.messages[i]);
    sweep->failed_as_input += outcome->failure_kind == ERROR_INPUT;
    json_t *point =
        json_pack("{so}", "point", point_values(&sweep->points, point_of(sweep, index)));
    bool ok = outcome->result
                  ? record_result(sweep, &sweep->slots[index], point, outcome, err)
                  : record_failure(sweep, &sweep->slots[index], point, outcome->failure, err);
    json_decref(point);
    outcome_free(outcome);
    return ok && show_ready(sweep, false, err);
}

static bool conclude(struct sweep *sweep, bool ok, struct error *err) {
    struct error later;
    ok = show_ready(sweep, true, ok ? err : &later) && ok;
    size_t before = sweep->slot_count - sweep->missing_count;
    session_summarise(sweep->session,
                      json_pack("{sI sI sI sI}", "points", (json_int_t)sweep->slot_count, "before",
                                (json_int_t)before, "done", (json_int_t)sweep->done, "failed",
                                (json_int_t)sweep->failed));
    bool stores = sweep->session->stores;
    if (!ok && stores)
        error_append(err, "; %zu of %zu points are stored, and the same command does the rest",
                     before + sweep->done, sweep->slot_count);
    if (!ok || !sweep->failed)
        return ok;
    /* When every point is refused, it is the file that is at fault. */
    error_set(err, sweep->failed_as_input == sweep->slot_count ? ERROR_INPUT : ERROR_RUN,
              "%zu of %zu points failed%s", sweep->failed, sweep->slot_count,
              stores ? "; the table failed_points says why" : "");
    return false;
}

static bool run_points(struct sweep *sweep, struct error *err) {
    struct session *session = sweep->session;
    struct jobs jobs = {sweep->missing_count, sweep, evaluate_point,
                        .keep_details = session->stores};
    bool ok = spread_streaming(session, &jobs, collect_point, err);
    return session_leads(session) ? conclude(sweep, ok, err) : ok;
}

bool execute_sweep(struct session *session, const struct scenario *scenario, struct error *err) {
    struct sweep sweep = {.session = session};
    bool ok = read_shard(&sweep, scenario_text(scenario, "shard"), err) &&
              points_load(&sweep.points, scenario, err);
    ok =
        session_agree(session, ok, err) && agree_on_missing(&sweep, err) && run_points(&sweep, err);
    for (size_t i = 0; sweep.slots && i < sweep.slot_count; i++)
        free(sweep.slots[i].values);
    free(sweep.slots);
    free(sweep.missing);
    file_hashes_free(&sweep.file_hashes);
    points_free(&sweep.points);
    return ok;
}

/* The file may say where results go. */
struct scenario *prepare_sweep(const struct scenario *given, struct error *err) {
    if (!scenario_check_rereadable(given, err))
        return NULL;
    struct points points;
    struct scenario *sweep = points_load(&points, given, err) ? scenario_copy(given) : NULL;
    const struct option *option;
    for (size_t i = 0; sweep && (option = scenario_given(points.fixed, i)); i++)
        if (option->flags & OPTION_LOCAL)
            scenario_set(sweep, option->name, scenario_text(points.fixed, option->name), err);
    points_free(&points);
    return sweep;
}
