#include "analysis/explain/faults.h"

#include "analysis/explain/finding.h"
#include "base/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_PARTS_READ = 64,
    CUT_CABLES_NAMED = 8,
};

enum part_kind {
    PART_RANDOM_CABLES,
    PART_CABLE,
    PART_CHIP,
    PART_SWITCH
};

/* --fault PART=VALUE, which the run has already checked. */
struct fault {
    const char *text;
    enum part_kind kind;
    struct short_text name, reversed; /* as the database spells it, from either end */
    double value;                     /* the share of its speed, or how many cables are cut */
};

/* The first device in `text`: " Chip07-..." gives "chip7". */
static struct short_text device_in(const char *text) {
    struct short_text type = {""};
    size_t letters = 0;
    for (; *text && !strchr(DIGITS, *text); text++)
        if (isalpha((unsigned char)*text) && letters + 1 < sizeof type.text)
            type.text[letters++] = (char)tolower((unsigned char)*text);
    return short_printf("%s%lu", type.text, strtoul(text, NULL, 10));
}

static struct fault fault_read(const char *text) {
    struct fault fault = {.text = text, .kind = PART_RANDOM_CABLES};
    size_t equals = strcspn(text, "="), dash = strcspn(text, "-");
    struct error ignored; /* "down" is no number, and leaves 0 */
    double value;
    bool names_device = strcspn(text, DIGITS) < equals;
    if (text[equals] && parse_quantity(text + equals + 1, names_device ? UNIT_FRACTION : UNIT_COUNT,
                                       &value, &ignored))
        fault.value = value;
    if (!names_device)
        return fault;
    struct short_text first = device_in(text);
    if (dash < equals) {
        struct short_text second = device_in(text + dash);
        fault.kind = PART_CABLE;
        fault.name = short_printf("%s-%s", first.text, second.text);
        fault.reversed = short_printf("%s-%s", second.text, first.text);
    } else {
        fault.kind = starts_with(first.text, "chip") ? PART_CHIP : PART_SWITCH;
        fault.name = fault.reversed = first;
    }
    return fault;
}

static bool same_part(const struct fault *a, const struct fault *b) {
    return same_text(a->name.text, b->name.text) || same_text(a->name.text, b->reversed.text);
}

bool faults_share_part(const char *first, const char *second) {
    struct fault a = fault_read(first), b = fault_read(second);
    return same_part(&a, &b);
}

/* One fault for each part: the worst. */
struct parts {
    size_t count, left_out;
    struct fault at[MAX_PARTS_READ];
};

static void note_part(struct parts *parts, struct fault fault) {
    bool is_random = fault.kind == PART_RANDOM_CABLES;
    if (fault.value == (is_random ? 0 : 1))
        return;
    for (struct fault *known = parts->at; known < parts->at + parts->count; known++) {
        if (!same_part(known, &fault))
            continue;
        if (!is_random && fault.value < known->value)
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
    json_t *rows = evidence_query(evidence, err,
                                  "SELECT " LINK_COLUMNS " FROM link_stats WHERE run_id = ?1 AND %Q"
                                  " IN (src, dst, src || '-' || dst, dst || '-' || src)"
                                  " ORDER BY utilization DESC, link_id LIMIT 1",
                                  fault->name.text);
    if (!rows)
        return NULL;
    json_t *finding = finding_add_link(findings, fault->kind == PART_CABLE ? "cable" : "switch",
                                       fault->name.text, json_array_get(rows, 0));
    if (fault->value == 0) {
        json_object_set_new(finding, "busy", json_real(1));
        finding_say(finding, "is down, so its traffic goes round.");
    } else {
        finding_say(finding, "runs at %s of its speed, and is busy %s of the time.",
                    format_percent(fault->value).text,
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
        fault->name.text + strlen("chip"));
    if (!rows)
        return NULL;
    double busy = evidence_share(evidence, member_number(json_array_get(rows, 0), "compute_s"));
    json_t *finding = finding_add(findings, "chip", fault->name.text, busy);
    finding_say(finding, "runs at %s of its speed, and computes for %s of the time.",
                format_percent(fault->value).text, format_percent(busy).text);
    json_decref(rows);
    return finding;
}

/* The cables that the seed chose are those that are down and belong to no part named as down. */
static json_t *add_random_cables(const struct evidence *evidence, const struct parts *parts,
                                 json_t *findings, struct error *err) {
    struct text named = {0}, names = {0};
    for (const struct fault *fault = parts->at; fault < parts->at + parts->count; fault++)
        if (fault->value == 0)
            text_printf(&named, ", '%s', '%s'", fault->name.text, fault->reversed.text);
    json_t *rows = evidence_query(
        evidence, err,
        "WITH named AS (SELECT value FROM json_each(json_array(''%s)))"
        " SELECT src || '-' || dst AS name, count(*) OVER () AS pairs FROM link_stats"
        " WHERE run_id = ?1 AND bandwidth_Bps = 0 AND link_id %% 2 = 0"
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

static json_t *add_part(const struct evidence *evidence, const struct parts *parts,
                        const struct fault *fault, json_t *findings, struct error *err) {
    if (fault->kind == PART_RANDOM_CABLES)
        return add_random_cables(evidence, parts, findings, err);
    if (fault->kind == PART_CHIP)
        return add_slow_chip(evidence, fault, findings, err);
    return add_slow_links(evidence, fault, findings, err);
}

bool add_fault_findings(const struct evidence *evidence, json_t *findings, struct error *err) {
    struct parts parts = {0};
    size_t count;
    const char *const *texts = scenario_texts(evidence->result->scenario, "fault", &count);
    for (size_t i = 0; i < count; i++)
        note_part(&parts, fault_read(texts[i]));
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
