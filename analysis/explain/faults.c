#include "analysis/explain/faults.h"

#include "analysis/explain/finding.h"
#include "base/json.h"
#include "topology/faults/faults.h"

#include <string.h>

enum {
    MAX_PARTS_READ = 64,
    CUT_CABLES_NAMED = 8,
};

/* The run has checked it already. */
static struct fault checked_fault(const char *text) {
    struct fault fault;
    struct error ignored;
    fault_parse(text, &fault, &ignored);
    return fault;
}

bool faults_share_part(const char *first, const char *second) {
    struct fault a = checked_fault(first), b = checked_fault(second);
    return fault_same_part(&a, &b);
}

/* As the database spells it. */
static struct short_text part_name(const struct fault *fault) {
    return fault->kind == FAULT_CABLE
               ? short_printf("%s-%s", fault->device.text, fault->far_end.text)
               : fault->device;
}

/* One fault for each part: the worst. */
struct faulty_parts {
    size_t count, left_out;
    struct fault at[MAX_PARTS_READ];
};

static void note_part(struct faulty_parts *parts, struct fault fault) {
    bool is_random = fault.kind == FAULT_RANDOM_CABLES;
    if (is_random ? !fault.random_cables : fault.speed == 1)
        return;
    for (struct fault *known = parts->at; known < parts->at + parts->count; known++) {
        if (!fault_same_part(known, &fault))
            continue;
        if (!is_random && fault.speed < known->speed)
            *known = fault;
        return;
    }
    if (parts->count < MAX_PARTS_READ)
        parts->at[parts->count++] = fault;
    else
        parts->left_out++;
}

/* Each of these three adds one finding, and gives it; or NULL on failure. */

static json_t *add_slow_links(const struct evidence *evidence, const struct fault *fault,
                              json_t *findings, struct error *err) {
    /* No row names an optical switch, so its cables are known by their speed. */
    json_t *rows =
        fault->kind == FAULT_OPTICAL_SWITCH
            ? evidence_query(evidence, err,
                             "WITH grid AS (SELECT * FROM link_stats WHERE run_id = ?1"
                             "  AND tier IN ('x', 'y', 'z'))"
                             " SELECT " LINK_COLUMNS " FROM grid ORDER BY"
                             " bandwidth_Bps > %!.17g * (SELECT max(bandwidth_Bps) FROM grid),"
                             " utilization DESC, link_id LIMIT 1",
                             fault->speed)
            : evidence_query(
                  evidence, err,
                  "SELECT " LINK_COLUMNS " FROM link_stats WHERE run_id = ?1"
                  " AND link_id IN (%s) AND %Q IN (src, dst, src || '-' || dst, dst || '-' || src)"
                  " ORDER BY utilization DESC, link_id LIMIT 1",
                  evidence_links_at(evidence, fault->device.text), part_name(fault).text);
    if (!rows)
        return NULL;
    json_t *finding = finding_add_link(findings, fault->kind == FAULT_CABLE ? "cable" : "switch",
                                       part_name(fault).text, json_array_get(rows, 0));
    if (fault->speed == 0) {
        json_object_set_new(finding, "busy", json_real(1));
        finding_say(finding, "is down, so its traffic goes round.");
    } else {
        finding_say(finding, "runs at %s of its speed, and is busy %s of the time.",
                    format_percent(fault->speed).text,
                    format_percent(member_number(finding, "busy")).text);
    }
    json_decref(rows);
    return finding;
}

static json_t *add_slow_chip(const struct evidence *evidence, const struct fault *fault,
                             json_t *findings, struct error *err) {
    json_t *rows = evidence_query(
        evidence, err,
        "SELECT compute_s FROM chip_stats WHERE run_id = ?1 AND chip = CAST(%Q AS INTEGER)",
        fault->device.text + strlen("chip"));
    if (!rows)
        return NULL;
    double busy = evidence_share(evidence, member_number(json_array_get(rows, 0), "compute_s"));
    json_t *finding = finding_add(findings, "chip", part_name(fault).text, busy);
    finding_say(finding, "runs at %s of its speed, and computes for %s of the time.",
                format_percent(fault->speed).text, format_percent(busy).text);
    json_decref(rows);
    return finding;
}

/* The cables that the seed chose are those that are down and belong to no part named as down. */
static json_t *add_random_cables(const struct evidence *evidence, const struct faulty_parts *parts,
                                 json_t *findings, struct error *err) {
    struct text named = {0}, names = {0};
    for (const struct fault *fault = parts->at; fault < parts->at + parts->count; fault++)
        if (fault->speed == 0)
            text_printf(&named, ", '%s', '%s-%s'", part_name(fault).text, fault->far_end.text,
                        fault->device.text);
    json_t *rows = evidence_query(
        evidence, err,
        "WITH named AS (SELECT value FROM json_each(json_array(''%s)))"
        " SELECT src || '-' || dst AS name, count(*) OVER () AS pairs FROM link_stats"
        " WHERE run_id = ?1 AND utilization = 0 AND bandwidth_Bps = 0 AND link_id %% 2 = 0"
        " AND src NOT IN named AND dst NOT IN named AND name NOT IN named"
        " GROUP BY name ORDER BY min(link_id) LIMIT %d",
        text_string(&named), CUT_CABLES_NAMED);
    text_free(&named);
    if (!rows)
        return NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        text_printf(&names, "%s%s", i ? ", " : "", member_text(json_array_get(rows, i), "name"));
    json_int_t pairs = member_whole(json_array_get(rows, 0), "pairs");
    if (pairs > CUT_CABLES_NAMED)
        text_printf(&names, " and %lld more", pairs - CUT_CABLES_NAMED);
    json_t *finding = finding_add(findings, "cable", pairs > 0 ? names.data : "The network", 1);
    finding_say(finding, "%s",
                pairs > 1 ? "have cables down, so their traffic goes round."
                          : "has a cable down, so its traffic goes round.");
    text_free(&names);
    json_decref(rows);
    return finding;
}

static json_t *add_part(const struct evidence *evidence, const struct faulty_parts *parts,
                        const struct fault *fault, json_t *findings, struct error *err) {
    if (fault->kind == FAULT_RANDOM_CABLES)
        return add_random_cables(evidence, parts, findings, err);
    if (fault->kind == FAULT_CHIP)
        return add_slow_chip(evidence, fault, findings, err);
    return add_slow_links(evidence, fault, findings, err);
}

bool add_fault_findings(const struct evidence *evidence, json_t *findings, struct error *err) {
    struct faulty_parts parts = {0};
    size_t count;
    const char *const *texts = scenario_texts(evidence->result->scenario, "fault", &count);
    for (size_t i = 0; i < count; i++)
        note_part(&parts, checked_fault(texts[i]));
    for (const struct fault *fault = parts.at; fault < parts.at + parts.count; fault++) {
        json_t *finding = add_part(evidence, &parts, fault, findings, err);
        if (!finding)
            return false;
        json_object_set_new(finding, "fault", text_to_json(fault->text));
    }
    sort_by_member(findings, "busy");
    if (parts.left_out > 0)
        finding_say(finding_add(findings, "cable", "Other faults", 0),
                    "are not looked into: there are %zu more.", parts.left_out);
    return true;
}
