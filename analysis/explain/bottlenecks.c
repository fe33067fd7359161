/* bottlenecks.c - the links and chips that held a run up, as far as its stored rows show. */

#include "analysis/explain/finding.h"

#include "analysis/explain/faults.h"
#include "base/json.h"
#include "run/result/result.h"

#include <math.h>

json_t *finding_add(json_t *findings, const char *kind, const char *name, double busy) {
    json_t *finding = json_pack("{ss so ss so}", "kind", kind, "name", text_to_json(name), "text",
                                "", "busy", number_to_json(busy));
    json_array_append_new(findings, finding);
    return finding;
}

json_t *finding_add_link(json_t *findings, const char *kind, const char *name, json_t *link) {
    json_t *finding = finding_add(findings, kind, name, member_number(link, "utilization"));
    json_object_set(finding, "link", link);
    return finding;
}

void finding_say(json_t *finding, const char *format, ...) {
    struct text text = {0};
    text_add(&text, member_text(finding, "text"));
    text_add(&text, text.length > 0 ? " " : "");
    TEXT_ADD_ARGUMENTS(&text, format);
    json_object_set_new(finding, "text", text_to_json(text_string(&text)));
    text_free(&text);
}

#define STRAGGLER_RATIO 1.03 /* of the mean chip's compute */
#define WORTH_NAMING 0.1     /* of the time: a tier that is less busy held nothing up */
#define MOSTLY_BUSY 0.5

enum {
    MAX_TIERS_NAMED = 3
};

static bool is_named(const json_t *findings, const char *name) {
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (same_text(member_text(json_array_get(findings, i), "name"), name))
            return true;
    return false;
}

static struct short_text others_like_it(const json_t *row, const char *noun, const char *where) {
    json_int_t others = member_whole(row, "alike") - 1;
    if (others < 1)
        return short_printf("%s", "");
    return short_printf(", like %s other %s%s%s", format_count((uint64_t)others).text, noun,
                        others == 1 ? "" : "s", where);
}

static bool has_pools(const struct evidence *evidence) {
    return result_has(evidence->result, "binding_pool");
}

/* The stored step runs both pools side by side, so it cannot show which of them binds. */
static void add_binding_pool(const struct result *run, json_t *findings, json_t *busiest) {
    const char *part = result_text(run, "binding_pool");
    struct short_text name = same_text(part, "transfer") ? short_printf("The transfer of caches")
                                                         : short_printf("The %s pool", part);
    double busy =
        fmin(1, result_number(run, "requests_per_s") / result_number(run, "capacity_per_s"));
    finding_say(finding_add(busy >= MOSTLY_BUSY ? findings : busiest, "pool", name.text, busy),
                "bounds the capacity at %s requests a second, of which %s is used.",
                result_figure(run, "capacity_per_s").text, format_percent(busy).text);
}

/* A chip that stands out goes to `findings`, and compute as a whole to `busiest`. Between pools,
 * which do different work, none stands out. Beside max(), SQLite gives the first chip that has it.
 */
static bool add_compute(const struct evidence *evidence, json_t *findings, json_t *busiest,
                        struct error *err) {
    json_t *rows = evidence_query(
        evidence, err,
        "SELECT chip, max(compute_s) AS compute_s, mean_s, count(*) AS alike FROM chip_stats,"
        " (SELECT max(compute_s) AS most_s, avg(compute_s) AS mean_s FROM chip_stats"
        "  WHERE run_id = ?1)"
        " WHERE run_id = ?1 AND compute_s >= %f * most_s",
        NEARLY_EQUAL);
    if (!rows)
        return false;
    const json_t *row = json_array_get(rows, 0);
    double most_s = member_number(row, "compute_s"), mean_s = member_number(row, "mean_s");
    double mean_busy = evidence_share(evidence, mean_s);
    struct short_text name = short_printf("chip%lld", member_whole(row, "chip"));
    if (most_s > STRAGGLER_RATIO * mean_s && !has_pools(evidence) && !is_named(findings, name.text))
        finding_say(finding_add(findings, "straggler", name.text, evidence_share(evidence, most_s)),
                    "computes %s longer than the average chip%s.",
                    format_percent(most_s / mean_s - 1).text, others_like_it(row, "chip", "").text);
    if (mean_busy >= WORTH_NAMING)
        finding_say(finding_add(busiest, "compute", "Compute", mean_busy),
                    "fills %s of the average chip's time.", format_percent(mean_busy).text);
    json_decref(rows);
    return true;
}

static bool ends_at(const json_t *link, const char *src, const char *dst) {
    return same_text(member_text(link, "src"), src) && same_text(member_text(link, "dst"), dst);
}

/* Parallel cables, and their two directions, are one place. */
static bool is_found(const json_t *findings, const json_t *link) {
    const char *src = member_text(link, "src"), *dst = member_text(link, "dst");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *found = json_object_get(json_array_get(findings, i), "link");
        if (found && (ends_at(found, src, dst) || ends_at(found, dst, src)))
            return true;
    }
    return false;
}

static bool add_tier(const struct evidence *evidence, const json_t *tier, const json_t *findings,
                     json_t *busiest, struct error *err) {
    const char *level = member_text(tier, "tier");
    json_t *rows = evidence_query(evidence, err,
                                  "SELECT " LINK_COLUMNS
                                  " FROM link_stats WHERE run_id = ?1 AND link_id = %lld",
                                  member_whole(tier, "busiest_link"));
    if (!rows)
        return false;
    json_t *link = json_array_get(rows, 0);
    struct short_text where = is_torus_axis(level) ? short_printf(" along %s", level)
                                                   : short_printf(" of the %s tier", level);
    struct short_text name =
        short_printf("%s-%s", member_text(link, "src"), member_text(link, "dst"));
    if (link && !is_found(findings, link))
        finding_say(finding_add_link(busiest, "links", name.text, link),
                    "is busy %s of the time%s.",
                    format_percent(member_number(link, "utilization")).text,
                    others_like_it(tier, "link", where.text).text);
    json_decref(rows);
    return true;
}

static bool add_tiers(const struct evidence *evidence, const json_t *findings, json_t *busiest,
                      struct error *err) {
    for (size_t i = 0; i < json_array_size(evidence->tiers) && i < MAX_TIERS_NAMED; i++) {
        const json_t *tier = json_array_get(evidence->tiers, i);
        double busy = member_number(tier, "max_utilization");
        bool worth_naming = i == 0 ? busy > 0 : busy >= WORTH_NAMING;
        if (worth_naming && !add_tier(evidence, tier, findings, busiest, err))
            return false;
    }
    return true;
}

/* Whether it is worth naming. */
static bool add_bubble(const struct evidence *evidence, json_t *busiest) {
    const json_t *layout = result_json(evidence->result, "layout");
    double share = evidence_share(evidence, result_number(evidence->result, "bubble_s"));
    if (member_whole(layout, "pp") < 2 || share < WORTH_NAMING)
        return false;
    finding_say(
        finding_add(busiest, "bubble", "The pipeline bubble", share),
        "idles the average chip for %s of the time, with %lld stages and %lld micro-batches.",
        format_percent(share).text, member_whole(layout, "pp"),
        member_whole(layout, "micro_batches"));
    return true;
}

static bool anything_is_busy(const json_t *findings) {
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (member_number(json_array_get(findings, i), "busy") >= MOSTLY_BUSY)
            return true;
    return false;
}

json_t *find_bottlenecks(const struct evidence *evidence, struct error *err) {
    json_t *findings = json_array(), *busiest = json_array();
    bool ok = add_fault_findings(evidence, findings, err);
    if (has_pools(evidence))
        add_binding_pool(evidence->result, findings, busiest);
    ok = ok && add_compute(evidence, findings, busiest, err) &&
         add_tiers(evidence, findings, busiest, err);
    bool has_bubble = add_bubble(evidence, busiest);
    sort_by_member(busiest, "busy");
    json_array_extend(findings, busiest);
    json_decref(busiest);
    if (!ok) {
        json_decref(findings);
        return NULL;
    }
    /* Synthetic traffic leaves links idle by offering little, not by waiting. */
    if (evidence->span_s > 0 && !has_bubble && !result_has(evidence->result, "offered") &&
        !anything_is_busy(findings))
        finding_say(finding_add(findings, "waiting", "Waiting", 0),
                    "counts for much: no link or chip is busy half of the time. Latency, "
                    "software overheads and work done in turn fill the rest.");
    return findings;
}
