#include "run/store/stored_links.h"

#include "topology/faults/damage.h"

#include <math.h>

#define SPANS_OF_RUN                                                                               \
    " FROM run_cable_sets AS r CROSS JOIN link_spans AS s USING (run_id, cable_set)"               \
    " WHERE run_id = ?1"
#define UTILIZATION "coalesce(CAST(busy_ps AS REAL) / max(time_ps, 1), utilization)"

enum {
    MAX_INDEX = 1 << 26 /* bounds a name that SQL has changed */
};

/* A file of schema 1 is read as it is. Its link_stats is a table, with a row for each link. */
static bool has_spans(struct store *store, bool *has, struct error *err) {
    int64_t version;
    bool ok = store_query_whole(store, "PRAGMA user_version", 0, &version, err);
    *has = version > 1;
    return ok;
}

json_t *store_tiers(struct store *store, int64_t run_id, struct error *err) {
    bool by_spans;
    if (!has_spans(store, &by_spans, err))
        return NULL;
    if (!by_spans)
        return store_query(
            store,
            "SELECT kind, tier, min(link_id) AS first_link, max(utilization) AS max_utilization"
            " FROM link_stats WHERE run_id = ?1 GROUP BY kind, tier ORDER BY first_link",
            run_id, err);
    return store_query(
        store,
        "SELECT kind, tier, min(first) AS first_link, CAST(max(most) AS REAL) AS max_utilization"
        " FROM (SELECT r.cable_set AS id, min(first_id) AS first,"
        "       max(" UTILIZATION ") AS most" SPANS_OF_RUN " GROUP BY r.cable_set)"
        " JOIN cable_sets USING (id) GROUP BY kind, tier ORDER BY first_link",
        run_id, err);
}

/* Goes through the spans and the cables of a set side by side, both in the order of their ids. */
struct link_walk {
    struct store *store;
    sqlite3_stmt *cables;
    int status; /* of the step to the next cable to visit */
    struct wire_jitter jitter;
    void (*visit)(void *context, const struct stored_link *link);
    void *context;
};

static double number_or_nan(sqlite3_stmt *row, int column) {
    return sqlite3_column_type(row, column) == SQLITE_NULL ? NAN
                                                           : sqlite3_column_double(row, column);
}

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static struct stored_device device_in(sqlite3_stmt *row, int column) {
    sqlite3_value *value = sqlite3_column_value(row, column);
    const char *name = (const char *)sqlite3_value_text(value);
    struct stored_device device = {name ? name : ""};
    const char *at = device.name;
    while (*at && !is_digit(*at))
        at++;
    device.type_length = (uint32_t)(at - device.name);
    for (; is_digit(*at); at++)
        device.index = (device.index * 10 + (uint32_t)(*at - '0')) % MAX_INDEX;
    while (*at)
        at++;
    device.name_length = (uint32_t)(at - device.name);
    return device;
}

#define SPAN_COLUMNS                                                                               \
    "first_id, first_id + s.reach, bandwidth_Bps, bytes, spare_bytes, sending_s, "                 \
    "wait_s, " UTILIZATION

/* The arithmetic is that of the view, in schema/2-views.sql. */
static void visit_span(void *context, sqlite3_stmt *span) {
    struct link_walk *walk = context;
    int64_t first = sqlite3_column_int64(span, 0), last = sqlite3_column_int64(span, 1);
    double bandwidth_Bps = sqlite3_column_double(span, 2), bytes = sqlite3_column_double(span, 3);
    int64_t spare_bytes = sqlite3_column_int64(span, 4);
    double sending_s = number_or_nan(span, 5);
    struct stored_link link = {.wait_s = number_or_nan(span, 6),
                               .utilization = sqlite3_column_double(span, 7)};
    sqlite3_stmt *cable = walk->cables;
    for (; walk->status == SQLITE_ROW && (link.id = sqlite3_column_int64(cable, 0)) <= last;
         walk->status = sqlite3_step(cable)) {
        if (link.id < first)
            continue;
        link.src = device_in(cable, 1);
        link.dst = device_in(cable, 2);
        link.bandwidth_Bps = walk->jitter.most > 0
                                 ? bandwidth_Bps / wire_stretch(&walk->jitter, (uint64_t)link.id)
                                 : bandwidth_Bps;
        link.bytes = isnan(sending_s)
                         ? bytes + (spare_bytes && sqlite3_column_int64(cable, 3) < spare_bytes)
                         : trunc(sending_s * link.bandwidth_Bps);
        walk->visit(walk->context, &link);
    }
}

static bool walk_set(struct link_walk *walk, int64_t run_id, const json_t *set, struct error *err) {
    static const char *const coefficients[JITTER_COEFFICIENTS] = {"cubic", "square", "linear",
                                                                  "constant"};
    walk->jitter.most = member_number(set, "jitter");
    for (size_t i = 0; i < JITTER_COEFFICIENTS; i++)
        walk->jitter.coefficients[i] = (uint64_t)member_whole(set, coefficients[i]);
    sqlite3_reset(walk->cables);
    sqlite3_bind_int64(walk->cables, 1, member_whole(set, "cable_set"));
    walk->status = sqlite3_step(walk->cables);
    bool ok = true;
    if (walk->status == SQLITE_ROW) {
        char *sql = sqlite3_mprintf("SELECT " SPAN_COLUMNS SPANS_OF_RUN
                                    " AND cable_set = %lld ORDER BY first_id",
                                    member_whole(set, "cable_set"));
        ok = store_each_row(walk->store, sql, run_id, visit_span, walk, err);
        sqlite3_free(sql);
    }
    if (walk->status == SQLITE_ROW || walk->status == SQLITE_DONE)
        return ok;
    sqlite3_reset(walk->cables); /* makes its failure the database's last again */
    store_explain_failure(walk->store, err);
    return false;
}

#define OF_TIER " WHERE run_id = ?1 AND kind = %Q AND tier = %Q"

static bool walk_sets(struct link_walk *walk, int64_t run_id, const json_t *tier,
                      struct error *err) {
    char *sql = sqlite3_mprintf(
        "SELECT r.* FROM run_cable_sets AS r CROSS JOIN cable_sets ON id = cable_set" OF_TIER,
        member_text(tier, "kind"), member_text(tier, "tier"));
    json_t *sets = store_query(walk->store, sql, run_id, err);
    sqlite3_free(sql);
    if (sets)
        walk->cables = store_prepare(
            walk->store,
            "SELECT link_id, src, dst, place FROM cables WHERE cable_set = ?1 ORDER BY link_id",
            err);
    bool ok = walk->cables;
    for (size_t i = 0; ok && i < json_array_size(sets); i++)
        ok = walk_set(walk, run_id, json_array_get(sets, i), err);
    sqlite3_finalize(walk->cables);
    json_decref(sets);
    return ok;
}

static void visit_row(void *context, sqlite3_stmt *row) {
    const struct link_walk *walk = context;
    walk->visit(walk->context, &(struct stored_link){.id = sqlite3_column_int64(row, 0),
                                                     .src = device_in(row, 1),
                                                     .dst = device_in(row, 2),
                                                     .bandwidth_Bps = sqlite3_column_double(row, 3),
                                                     .bytes = sqlite3_column_double(row, 4),
                                                     .utilization = sqlite3_column_double(row, 5),
                                                     .wait_s = number_or_nan(row, 6)});
}

static bool walk_rows(struct link_walk *walk, int64_t run_id, const json_t *tier,
                      struct error *err) {
    char *sql = sqlite3_mprintf("SELECT link_id, src, dst, bandwidth_Bps, bytes, utilization, "
                                "wait_s FROM link_stats" OF_TIER,
                                member_text(tier, "kind"), member_text(tier, "tier"));
    bool ok = store_each_row(walk->store, sql, run_id, visit_row, walk, err);
    sqlite3_free(sql);
    return ok;
}

bool store_each_link(struct store *store, int64_t run_id, const json_t *tier,
                     void (*visit)(void *context, const struct stored_link *link), void *context,
                     struct error *err) {
    struct link_walk walk = {store, .visit = visit, .context = context};
    bool by_spans;
    return has_spans(store, &by_spans, err) &&
           (by_spans ? walk_sets : walk_rows)(&walk, run_id, tier, err);
}
