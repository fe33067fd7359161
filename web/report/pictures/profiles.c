/* profiles.c - each tier's utilisation over time, from a run's samples, and where each chip's
 * time went, as means over blocks of chips in a large system. */

#include "web/report/pictures/pictures.h"

#include "base/json.h"

#include <math.h>

enum {
    MAX_INTERVALS = 300
};

/* A sample's share of its link's bytes is its share of the link's busy time. */
#define SAMPLES_SQL                                                                                \
    "SELECT start_s, samples.bytes * busy_s / links.bytes FROM link_stats AS links"                \
    " CROSS JOIN link_samples AS samples USING (run_id, link_id)"                                  \
    " WHERE run_id = ?1 AND kind = %Q AND tier = %Q"

struct series {
    double sample_s, samples_in_one;
    double busy_s[MAX_INTERVALS]; /* summed over the tier's links */
};

static void add_sample(void *context, sqlite3_stmt *row) {
    struct series *series = context;
    double sample = round(sqlite3_column_double(row, 0) / series->sample_s);
    double interval = fmin(fmax(sample / series->samples_in_one, 0), MAX_INTERVALS - 1);
    series->busy_s[(size_t)interval] += sqlite3_column_double(row, 1);
}

/* The last interval may be cut short by the end of the run. */
static json_t *utilizations(const struct series *series, double links, double span_s) {
    double interval_s = series->sample_s * series->samples_in_one;
    json_t *values = json_array();
    for (size_t i = 0; i < MAX_INTERVALS && (double)i * interval_s < span_s; i++) {
        double length_s = fmin(interval_s, span_s - (double)i * interval_s);
        json_array_append_new(values, rounded_json(fmin(1, series->busy_s[i] / links / length_s)));
    }
    return values;
}

bool add_link_load(const struct evidence *evidence, json_t *detail, struct error *err) {
    double sample_s = scenario_number(evidence->result->scenario, "sample");
    if (sample_s == 0 || evidence->span_s == 0 || json_array_size(evidence->tiers) == 0)
        return true;
    double samples_in_one = ceil(evidence->span_s / sample_s / MAX_INTERVALS);
    json_t *loads = json_array();
    json_object_set_new(
        detail, "load",
        json_pack("{sf so}", "interval_s", samples_in_one * sample_s, "tiers", loads));
    for (size_t i = 0; i < json_array_size(evidence->tiers); i++) {
        const json_t *row = json_array_get(evidence->tiers, i);
        const char *kind = member_text(row, "kind"), *tier = member_text(row, "tier");
        struct series series = {.sample_s = sample_s, .samples_in_one = samples_in_one};
        char *sql = sqlite3_mprintf(SAMPLES_SQL, kind, tier);
        bool ok = store_each_row(evidence->store, sql, evidence->run_id, add_sample, &series, err);
        sqlite3_free(sql);
        if (!ok)
            return false;
        json_array_append_new(
            loads, json_pack("{ss ss so}", "kind", kind, "tier", tier, "utilization",
                             utilizations(&series, member_number(row, "links"), evidence->span_s)));
    }
    return true;
}

enum {
    MAX_BLOCKS = 256
};

static const char *const profile_columns[] = {"compute_s", "exposed_comm_s", "idle_s"};

struct chip_profile {
    uint64_t block;
    double chips[MAX_BLOCKS], sums_s[MAX_BLOCKS][COUNT_OF(profile_columns)];
};

static void add_chip(void *context, sqlite3_stmt *row) {
    struct chip_profile *profile = context;
    uint64_t block = (uint64_t)sqlite3_column_int64(row, 0) / profile->block;
    if (block >= MAX_BLOCKS)
        return; /* a row that SQL has changed */
    profile->chips[block]++;
    for (size_t c = 0; c < COUNT_OF(profile_columns); c++)
        profile->sums_s[block][c] += sqlite3_column_double(row, (int)c + 1);
}

bool add_chip_profile(const struct evidence *evidence, json_t *detail, struct error *err) {
    uint64_t chips = (uint64_t)max_i64(1, member_whole(evidence->result->values, "chips"));
    struct chip_profile profile = {divide_up(chips, MAX_BLOCKS)};
    if (!store_each_row(
            evidence->store,
            "SELECT chip, compute_s, exposed_comm_s, idle_s FROM chip_stats WHERE run_id = ?1",
            evidence->run_id, add_chip, &profile, err))
        return false;
    json_t *object = json_pack("{sI}", "block", (json_int_t)profile.block);
    for (size_t c = 0; c < COUNT_OF(profile_columns); c++) {
        json_t *means = json_array();
        for (size_t i = 0; i < MAX_BLOCKS; i++)
            if (profile.chips[i] > 0)
                json_array_append_new(means, rounded_json(profile.sums_s[i][c] / profile.chips[i]));
        json_object_set_new(object, profile_columns[c], means);
    }
    json_object_set_new(detail, "chip_profile", object);
    return true;
}
