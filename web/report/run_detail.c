#include "web/report/run_detail.h"

#include "analysis/explain/bottlenecks.h"
#include "web/report/catalog.h"
#include "web/report/pictures/chip_profile.h"
#include "web/report/pictures/link_load.h"
#include "web/report/pictures/tier_maps.h"
#include "web/report/pictures/torus_map.h"

enum {
    HOTTEST_LINKS = 100,
    DEAD_LINKS_MARKED = 512,
};

/* Takes the rows over. They are NULL after a failed query. */
static bool add_rows(json_t *detail, const char *key, json_t *rows) {
    return json_object_set_new(detail, key, rows) == 0;
}

static json_t *hottest_links(const struct evidence *evidence, struct error *err) {
    return evidence_query(evidence, err,
                          "SELECT " LINK_COLUMNS " FROM link_stats WHERE run_id = ?1 AND bytes > 0"
                          " ORDER BY utilization DESC, link_id LIMIT %d",
                          HOTTEST_LINKS);
}

static json_t *dead_links(const struct evidence *evidence, struct error *err) {
    return evidence_query(
        evidence, err,
        "SELECT src, dst FROM link_stats WHERE run_id = ?1 AND bandwidth_Bps = 0 LIMIT %d",
        DEAD_LINKS_MARKED);
}

static bool add_pictures(const struct evidence *evidence, json_t *detail, struct error *err) {
    return add_torus_map(evidence, detail, err) && add_tier_maps(evidence, detail, err) &&
           add_chip_profile(evidence, detail, err) && add_link_load(evidence, detail, err);
}

static bool add_evidence(const struct evidence *evidence, json_t *detail, struct error *err) {
    json_object_set_new(detail, "span_s", number_to_json(evidence->span_s));
    json_object_set(detail, "notes", evidence->result->notes);
    json_object_set(detail, "time_parts", evidence->time_parts);
    json_object_set(detail, "operations", evidence->operations);
    json_object_set(detail, "tiers", evidence->tiers);
    return add_rows(detail, "findings", find_bottlenecks(evidence, err)) &&
           add_rows(detail, "hottest_links", hottest_links(evidence, err)) &&
           add_rows(detail, "dead_links", dead_links(evidence, err)) &&
           add_pictures(evidence, detail, err);
}

json_t *run_detail_load(struct store *store, int64_t run_id, struct error *err) {
    struct evidence evidence;
    json_t *detail = evidence_load(&evidence, store, run_id, err)
                         ? catalog_entry(store, evidence.run_id, err)
                         : NULL;
    if (detail && !add_evidence(&evidence, detail, err)) {
        json_decref(detail);
        detail = NULL;
    }
    evidence_free(&evidence);
    return detail;
}
