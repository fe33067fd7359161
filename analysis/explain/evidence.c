#include "analysis/explain/evidence.h"

#include "base/json.h"
#include "run/result/result.h"

#include <stdlib.h>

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

bool evidence_load(struct evidence *evidence, struct store *store, int64_t run_id,
                   struct error *err) {
    *evidence = (struct evidence){.store = store};
    if (!(evidence->result = store_load(store, run_id, err)))
        return false;
    evidence->run_id =
        run_id == LATEST_RUN ? member_whole(evidence->result->values, "run_id") : run_id;
    if (!load_times(evidence, err))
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
    for (uint32_t i = 0; i < evidence->faulty_devices.count; i++)
        text_free(&evidence->faulty_links[i]);
    free(evidence->faulty_links);
    numbering_free(&evidence->faulty_devices);
}
