/* merge.c - copies the runs of one database into another, under new ids. */
#include "base/files/output.h"
#include "run/store/connection.h"
#include "run/store/details.h"

#include <stdlib.h>

/* Not BEGIN IMMEDIATE, which would lock the source for writing too. */
static const char begin_and_copy_runs[] =
    "BEGIN; UPDATE main.runs SET id = id WHERE 0;"
    "CREATE TEMP TABLE ids (old INTEGER PRIMARY KEY, new INTEGER);"
    "INSERT INTO ids SELECT id,"
    "  (SELECT coalesce(max(id), 0) FROM main.runs) + row_number() OVER (ORDER BY id)"
    "  FROM source.runs AS r"
    "  WHERE NOT EXISTS (SELECT 1 FROM main.runs WHERE identity = r.identity);"
    "INSERT INTO main.runs (id, created_at, version, label, command, system, chips, time_s, digest,"
    "    scenario, result, notes, study, study_command, identity)"
    "  SELECT new, created_at, version, label, command, system, chips, time_s, digest, scenario,"
    "    json_set(result, '$.run_id', new), notes,"
    "    min(new) OVER (PARTITION BY coalesce(study, id)), study_command, identity"
    "  FROM source.runs JOIN ids ON old = id;"
    "UPDATE main.runs SET study = first FROM (SELECT id AS run,"
    "    min(study) OVER (PARTITION BY json_extract(notes, '$.sweep')) AS first"
    "    FROM main.runs WHERE json_extract(notes, '$.sweep') IS NOT NULL)"
    "  WHERE id = run AND study != first;"
    "INSERT OR IGNORE INTO main.failed_points (identity, created_at, point, message)"
    "  SELECT identity, created_at, point, message FROM source.failed_points;"
    "DELETE FROM main.failed_points WHERE identity IN (SELECT identity FROM main.runs);";

static bool copy_details(struct store *store, const struct detail_table *table, struct error *err) {
    struct text columns = {0}, sql = {0};
    for (const struct column *column = table->columns; column->name; column++)
        text_printf(&columns, ", %s", column->name);
    text_printf(&sql,
                "INSERT INTO main.%s (run_id%s) SELECT new%s FROM ids CROSS JOIN source.%s"
                " ON run_id = old",
                table->name, columns.data, columns.data, table->name);
    bool ok = store_execute(store, sql.data, err);
    text_free(&columns);
    text_free(&sql);
    return ok;
}

static bool copy_attached(struct store *store, struct merge_counts *counts, struct error *err) {
    bool ok = store_execute(store, begin_and_copy_runs, err);
    for (size_t i = 0; ok && i < DETAIL_TABLES; i++)
        ok = copy_details(store, &detail_tables[i], err);
    int64_t all = 0, added = 0;
    ok = ok && store_query_whole(store, "SELECT count(*) FROM source.runs", 0, &all, err) &&
         store_query_whole(store, "SELECT count(*) FROM ids", 0, &added, err) &&
         store_execute(store, "DROP TABLE ids", err);
    *counts = (struct merge_counts){(uint64_t)added, (uint64_t)(all - added)};
    return store_end(store, ok, err);
}

bool store_merge(struct store *store, struct store *source, struct merge_counts *counts,
                 struct error *err) {
    /* Reading the source also brings its schema up to date. */
    int64_t runs;
    if (!store_query_whole(source, "SELECT count(*) FROM runs", 0, &runs, err))
        return false;
    *counts = (struct merge_counts){.present = (uint64_t)runs};
    if (is_same_file(store->path, source->path))
        return true;

    sqlite3_stmt *attach = store_prepare(store, "ATTACH ?1 AS source", err);
    if (attach)
        sqlite3_bind_text(attach, 1, store_file_name(source->path), -1, free);
    if (!store_finish(store, attach, err))
        return false;
    struct error later;
    bool ok = copy_attached(store, counts, err);
    return store_execute(store, "DETACH source", ok ? err : &later) && ok;
}
