#include "web/report/study_words.h"

#include "run/wording/sweep_answer.h"
#include "run/wording/trust.h"
#include "web/report/report.h"

#include <stdlib.h>

/* ?1 is the study's first run, and the last is printed into it. */
#define OF_STUDY " FROM runs WHERE id BETWEEN ?1 AND %lld AND study = ?1 AND json_valid(result)"

static json_t *json_in(sqlite3_stmt *row, int column) {
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

static void set_words(json_t *summary, const char *key, struct text *words) {
    json_object_set_new(summary, key, text_to_json(text_string(words)));
    text_free(words);
}

struct study_results {
    LIST_OF(struct result *) list;
};

static void keep_result(void *context, sqlite3_stmt *row) {
    struct study_results *results = context;
    struct result *result = result_new(NULL);
    json_object_update_new(result->values, json_in(row, 0));
    json_object_update_new(result->notes, json_in(row, 1));
    LIST_ADD(results->list, result);
}

static bool add_expected_error(struct store *store, json_t *summary, struct error *err) {
    char *sql = sqlite3_mprintf(
        "SELECT result, json_object('chip_is_unmeasured', notes -> 'chip_is_unmeasured')" OF_STUDY
        " AND json_valid(notes) AND json_type(result, '$.expected_error') IS NOT NULL"
        " LIMIT %d",
        member_whole(summary, "id"), MAX_LISTED_RUNS);
    struct text words = {0};
    struct study_results results = {0};
    bool ok =
        store_each_row(store, sql, member_whole(summary, "study"), keep_result, &results, err);
    sqlite3_free(sql);
    if (results.list.count > 0)
        word_expected_error((const struct result *const *)results.list.at, results.list.count,
                            &words);
    set_words(summary, "study_error", &words);
    for (size_t i = 0; i < results.list.count; i++)
        result_free(results.list.at[i]);
    free((void *)results.list.at);
    return ok;
}

struct sweep_reader {
    struct sweep_answer *answer;
    const char **keys;
};

static void add_point(void *context, sqlite3_stmt *row) {
    const struct sweep_reader *reader = context;
    json_t *values = json_in(row, 0);
    const struct result point = {.values = json_object()};
    for (size_t i = 0; reader->keys[i]; i++)
        json_object_set(point.values, reader->keys[i], json_array_get(values, i));
    sweep_answer_add(reader->answer, &point);
    json_decref(point.values);
    json_decref(values);
}

/* Of all its points, listed or not. SQLite picks the few keys out much faster than Jansson would.
 */
static bool add_sweep_answer(struct store *store, json_t *summary, struct error *err) {
    struct arena arena = {0};
    struct text sql = {0}, words = {0};
    size_t count;
    struct sweep_reader reader = {sweep_answer_new(),
                                  arena_split(&arena, SWEEP_ANSWER_KEYS, " ", &count)};
    text_add(&sql, "SELECT json_extract(result");
    for (size_t i = 0; i < count; i++)
        text_printf(&sql, ", '$.%s'", reader.keys[i]);
    text_printf(&sql, ")" OF_STUDY, member_whole(summary, "id"));
    bool ok =
        store_each_row(store, sql.data, member_whole(summary, "study"), add_point, &reader, err);
    sweep_answer_finish(reader.answer, &words);
    set_words(summary, "sweep_answer", &words);
    text_free(&sql);
    arena_free(&arena);
    return ok;
}

bool add_study_words(struct store *store, json_t *summary, struct error *err) {
    int64_t later;
    char *sql = sqlite3_mprintf("SELECT id FROM runs WHERE id > ?1 AND study = %lld LIMIT 1",
                                member_whole(summary, "study"));
    bool ok = store_query_whole(store, sql, member_whole(summary, "id"), &later, err);
    sqlite3_free(sql);
    if (!ok || later)
        return ok;
    return add_expected_error(store, summary, err) &&
           (!same_text(member_text(summary, "study_command"), "sweep") ||
            add_sweep_answer(store, summary, err));
}
