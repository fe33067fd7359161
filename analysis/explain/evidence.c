#include "analysis/explain/evidence.h"

#include "base/json.h"
#include "run/result/result.h"

enum {
    LONGEST_OPERATIONS = 10
};

json_t *evidence_query(const struct evidence *evidence, struct error *err, const char *format,
                       ...) {
    va_list args;
    va_start(args, format);
    char *sql = sqlite3_vmprintf(format, args);
    va_end(args);
    json_t *rows = store_query(evidence->store, sql, evidence->run_id, err);
    sqlite3_free(sql);
    return rows;
}

static void add_part(json_t *parts, const char *name, double time_s) {
    json_array_append_new(parts, json_pack("{ss sf}", "name", name, "time_s", time_s));
}

/* A fleet gives shares of its chips' time. Other runs give times, or leave them to their chips. */
static json_t *time_parts_of(const struct result *result, const json_t *mean_chip) {
    json_t *parts = json_array(), *shares = json_object_get(result->values, "chip_time");
    if (shares) {
        const char *name;
        json_t *share;
        json_object_foreach(shares, name, share)
            add_part(parts, name, json_number_value(share) * result_number(result, "time_s"));
        return parts;
    }
    const json_t *times = result_has(result, "exposed_comm_s") ? result->values : mean_chip;
    if (member_number(times, "compute_s") + member_number(times, "exposed_comm_s") == 0)
        return parts;
    static const char *const keys[] = {"compute_s", "exposed_comm_s", "bubble_s", "idle_s"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (json_object_get(times, keys[i]))
            add_part(parts, field_find(keys[i])->label, member_number(times, keys[i]));
    return parts;
}

static bool load_times(struct evidence *evidence, struct error *err) {
    json_t *rows = evidence_query(evidence, err, "SELECT * FROM time_breakdown WHERE run_id = ?1");
    if (!rows)
        return false;
    const json_t *mean = json_array_get(rows, 0);
    evidence->span_s = member_number(mean, "compute_s") + member_number(mean, "exposed_comm_s") +
                       member_number(mean, "idle_s");
    evidence->time_parts = time_parts_of(evidence->result, mean);
    json_decref(rows);
    return true;
}

/* The rows of the view tier_load. Tier by tier is thrice as fast, since the view sorts every link.
 */
static bool load_tiers(struct evidence *evidence, struct error *err) {
    json_t *tier,
        *tiers = evidence_query(
            evidence, err,
            "SELECT DISTINCT kind, tier FROM link_stats WHERE run_id = ?1 ORDER BY tier, kind");
    size_t i;
    evidence->tiers = tiers;
    json_array_foreach(tiers, i, tier) {
        json_t *rows = evidence_query(
            evidence, err,
            "SELECT count(*) AS links, total(bandwidth_Bps) AS bandwidth_Bps, total(bytes) AS "
            "bytes,"
            " avg(utilization) AS mean_utilization, max(utilization) AS max_utilization,"
            " sum(wait_s) AS wait_s, min(link_id) AS first_link FROM link_stats"
            " WHERE run_id = ?1 AND kind = %Q AND tier = %Q",
            member_text(tier, "kind"), member_text(tier, "tier"));
        if (!rows)
            return false;
        json_object_update(tier, json_array_get(rows, 0));
        json_decref(rows);
    }
    if (tiers)
        sort_by_member(tiers, "max_utilization");
    return tiers;
}

bool evidence_load(struct evidence *evidence, struct store *store, int64_t run_id,
                   struct error *err) {
    *evidence = (struct evidence){.store = store};
    if (!(evidence->result = store_load(store, run_id, err)))
        return false;
    evidence->run_id =
        run_id == LATEST_RUN ? member_whole(evidence->result->values, "run_id") : run_id;
    if (!load_times(evidence, err) || !load_tiers(evidence, err))
        return false;
    evidence->operations = evidence_query(
        evidence, err,
        "SELECT name, axis, count, time_s, bytes FROM operation_stats"
        " WHERE run_id = ?1 AND name != '' ORDER BY time_s DESC, name, axis LIMIT %d",
        LONGEST_OPERATIONS);
    return evidence->operations;
}

void evidence_free(struct evidence *evidence) {
    result_free(evidence->result);
    json_decref(evidence->tiers);
    json_decref(evidence->operations);
    json_decref(evidence->time_parts);
}
