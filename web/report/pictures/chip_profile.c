#include "web/report/pictures/chip_profile.h"

#include "base/json.h"
#include "web/report/pictures/heat.h"

enum {
    MAX_BLOCKS = 256
};

bool add_chip_profile(const struct evidence *evidence, json_t *detail, struct error *err) {
    static const char *const columns[] = {"compute_s", "exposed_comm_s", "idle_s"};
    uint64_t chips = (uint64_t)member_whole(evidence->result->values, "chips");
    json_int_t block = max_i64(1, (int64_t)divide_up(chips, MAX_BLOCKS));
    json_t *rows = evidence_query(evidence, err,
                                  "SELECT avg(compute_s) AS compute_s, avg(exposed_comm_s) AS"
                                  " exposed_comm_s, avg(idle_s) AS idle_s FROM chip_stats"
                                  " WHERE run_id = ?1 GROUP BY chip / %lld ORDER BY chip / %lld",
                                  block, block);
    if (!rows)
        return false;
    json_t *profile = json_pack("{sI}", "block", block);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        json_t *values = json_array();
        for (size_t i = 0; i < json_array_size(rows); i++)
            json_array_append_new(values,
                                  rounded_json(member_number(json_array_get(rows, i), columns[c])));
        json_object_set_new(profile, columns[c], values);
    }
    json_object_set_new(detail, "chip_profile", profile);
    json_decref(rows);
    return true;
}
