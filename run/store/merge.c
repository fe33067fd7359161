/* merge.c - copies the runs of one database into another, under new ids. */
#include "base/files/output.h"
#include "run/store/connection.h"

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

#define OF_NEW_RUNS(table) " FROM ids CROSS JOIN source." table " ON run_id = ids.old"
#define LINK_STATS_COLUMNS                                                                         \
    "link_id, src, dst, kind, bandwidth_Bps, bytes, busy_s, utilization, wait_s, "                 \
    "max_queue_bytes, tier"

static const char copy_samples_and_operations[] =
    "INSERT INTO main.link_samples (run_id, link_id, start_s, bytes)"
    "  SELECT new, link_id, start_s, bytes" OF_NEW_RUNS(
        "link_samples") ";"
                        "INSERT INTO main.operation_stats (run_id, name, axis, count, time_s, "
                        "bytes, finish_s)"
                        "  SELECT new, name, axis, count, time_s, bytes, finish_s" OF_NEW_RUNS(
                            "operation_stats");

/* From schema 1. */
static const char copy_single_rows[] =
    "INSERT INTO main.link_stats SELECT new, " LINK_STATS_COLUMNS OF_NEW_RUNS(
        "link_stats") ";"
                      "INSERT INTO main.chip_stats"
                      "  SELECT new, chip, compute_s, exposed_comm_s, idle_s, finish_s" OF_NEW_RUNS(
                          "chip_stats");

static const char copy_spans[] =
    "CREATE TEMP TABLE set_ids (old INTEGER PRIMARY KEY, new INTEGER);"
    "INSERT INTO set_ids SELECT id, (SELECT id FROM main.cable_sets WHERE fingerprint = "
    "s.fingerprint)"
    "  FROM source.cable_sets AS s"
    "  WHERE id IN (SELECT cable_set" OF_NEW_RUNS(
        "run_cable_sets") ");"
                          "INSERT INTO main.cable_sets (fingerprint, kind, tier) SELECT "
                          "fingerprint, kind, tier"
                          "  FROM set_ids JOIN source.cable_sets ON id = old WHERE new IS NULL;"
                          "CREATE TEMP TABLE added_sets AS SELECT old, here.id AS new FROM set_ids"
                          "  JOIN source.cable_sets AS there ON there.id = old"
                          "  JOIN main.cable_sets AS here USING (fingerprint) WHERE set_ids.new IS "
                          "NULL;"
                          "REPLACE INTO set_ids SELECT * FROM added_sets;"
                          "INSERT INTO main.cables SELECT new, link_id, place, src, dst"
                          "  FROM added_sets CROSS JOIN source.cables ON cable_set = old;"
                          "INSERT INTO main.run_cable_sets"
                          "  SELECT ids.new, set_ids.new, time_ps, reach, jitter, cubic, square, "
                          "linear, constant" OF_NEW_RUNS(
                              "run_cable_sets") " CROSS JOIN set_ids ON cable_set = set_ids.old;"
                                                "INSERT INTO main.link_spans SELECT ids.new, "
                                                "set_ids.new, first_id, reach, bandwidth_Bps, "
                                                "bytes,"
                                                "  spare_bytes, sending_s, busy_ps, wait_s, "
                                                "max_queue_bytes, busy_s, utilization" OF_NEW_RUNS(
                                                    "link_spans") " CROSS JOIN set_ids ON "
                                                                  "cable_set = set_ids.old;"
                                                                  "INSERT INTO main.chip_spans"
                                                                  "  SELECT new, first_chip, "
                                                                  "reach, compute_s, "
                                                                  "exposed_comm_s, idle_s, "
                                                                  "finish_s" OF_NEW_RUNS(
                                                                      "chip_spans") ";"
                                                                                    "DROP TABLE "
                                                                                    "set_ids; DROP "
                                                                                    "TABLE "
                                                                                    "added_sets;";

static bool copy_attached(struct store *store, struct merge_counts *counts, struct error *err) {
    int64_t version = 0;
    bool ok = store_execute(store, begin_and_copy_runs, err) &&
              store_query_whole(store, "PRAGMA source.user_version", 0, &version, err) &&
              store_execute(store, version == 1 ? copy_single_rows : copy_spans, err) &&
              store_execute(store, copy_samples_and_operations, err);
    int64_t all = 0, added = 0;
    ok = ok && store_query_whole(store, "SELECT count(*) FROM source.runs", 0, &all, err) &&
         store_query_whole(store, "SELECT count(*) FROM ids", 0, &added, err) &&
         store_execute(store, "DROP TABLE ids", err);
    *counts = (struct merge_counts){(uint64_t)added, (uint64_t)(all - added)};
    return store_end(store, ok, err);
}

bool store_merge(struct store *store, struct store *source, struct merge_counts *counts,
                 struct error *err) {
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
