/* evidence_links.c - the one pass over a run's links, of which there may be tens of millions. */
#include "analysis/explain/evidence.h"

#include "topology/faults/faults.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct tier_sums {
    int64_t links, alike, busiest_link;
    double max_utilization; /* known beforehand */
    double bandwidth_Bps, bytes, utilization, wait_s;
    bool has_waits;
};

struct link_pass {
    struct evidence *evidence;
    struct tier_sums sums;
    LIST_OF(struct link_visitor) visitors; /* those that want the tier */
};

static void note_faulty_devices(struct evidence *evidence) {
    size_t count;
    const char *const *texts = scenario_texts(evidence->result->scenario, "fault", &count);
    for (size_t i = 0; i < count; i++) {
        struct fault fault;
        if (fault_parse(texts[i], &fault, &(struct error){0}) && fault.kind != FAULT_CHIP)
            numbering_add_text(&evidence->faulty_devices, fault.device.text);
    }
    evidence->faulty_links = allocate(count + 1, sizeof *evidence->faulty_links);
}

static void note_if_faulty(struct evidence *evidence, const struct stored_device *end, int64_t id) {
    uint32_t device = numbering_find(&evidence->faulty_devices, end->name, end->name_length);
    if (device != NO_NUMBER)
        text_printf(&evidence->faulty_links[device], ", %lld", (long long)id);
}

const char *evidence_links_at(const struct evidence *evidence, const char *faulty_device) {
    uint32_t device = numbering_find_text(&evidence->faulty_devices, faulty_device);
    const struct text *ids = device == NO_NUMBER ? NULL : &evidence->faulty_links[device];
    return ids && ids->length ? ids->data + strlen(", ") : "";
}

static void add_to_sums(struct tier_sums *sums, const struct stored_link *link) {
    sums->links++;
    sums->bandwidth_Bps += link->bandwidth_Bps;
    sums->bytes += link->bytes;
    sums->utilization += link->utilization;
    sums->alike += link->utilization >= NEARLY_EQUAL * sums->max_utilization;
    if (link->utilization == sums->max_utilization && link->id < sums->busiest_link)
        sums->busiest_link = link->id;
    if (!isnan(link->wait_s)) {
        sums->wait_s += link->wait_s;
        sums->has_waits = true;
    }
}

static void visit_link(void *context, const struct stored_link *link) {
    struct link_pass *pass = context;
    add_to_sums(&pass->sums, link);
    if (pass->evidence->faulty_devices.count) {
        note_if_faulty(pass->evidence, &link->src, link->id);
        note_if_faulty(pass->evidence, &link->dst, link->id);
    }
    for (size_t i = 0; i < pass->visitors.count; i++)
        pass->visitors.at[i].visit(pass->visitors.at[i].context, link);
}

static json_t *sums_to_json(const struct tier_sums *sums) {
    return json_pack("{sI so so so so sI sI}", "links", (json_int_t)sums->links, "bandwidth_Bps",
                     number_to_json(sums->bandwidth_Bps), "bytes", number_to_json(sums->bytes),
                     "mean_utilization", number_to_json(sums->utilization / (double)sums->links),
                     "wait_s", number_to_json(sums->has_waits ? sums->wait_s : NAN), "busiest_link",
                     (json_int_t)sums->busiest_link, "alike", (json_int_t)sums->alike);
}

static int by_tier_then_kind(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
    int order = strcmp(member_text(a, "tier"), member_text(b, "tier"));
    return order ? order : strcmp(member_text(a, "kind"), member_text(b, "kind"));
}

/* Tiers that are as busy go by their names. */
static json_t *busiest_first(const json_t *tiers) {
    size_t count = json_array_size(tiers);
    json_t **each = allocate(count + 1, sizeof(json_t *)), *sorted = json_array();
    for (size_t i = 0; i < count; i++)
        each[i] = json_array_get(tiers, i);
    qsort((void *)each, count, sizeof(json_t *), by_tier_then_kind);
    for (size_t i = 0; i < count; i++)
        json_array_append(sorted, each[i]);
    free((void *)each);
    sort_by_member(sorted, "max_utilization");
    return sorted;
}

bool evidence_read_links(struct evidence *evidence, const struct link_visitor *visitors,
                         size_t count, struct error *err) {
    note_faulty_devices(evidence);
    json_t *tiers = store_tiers(evidence->store, evidence->run_id, err);
    struct link_pass pass = {evidence};
    bool ok = tiers;
    for (size_t i = 0; ok && i < json_array_size(tiers); i++) {
        json_t *tier = json_array_get(tiers, i);
        pass.sums = (struct tier_sums){.busiest_link = INT64_MAX,
                                       .max_utilization = member_number(tier, "max_utilization")};
        pass.visitors.count = 0;
        for (size_t v = 0; v < count; v++)
            if (!visitors[v].start_tier || visitors[v].start_tier(visitors[v].context, tier))
                LIST_ADD(pass.visitors, visitors[v]);
        ok = store_each_link(evidence->store, evidence->run_id, tier, visit_link, &pass, err);
        json_object_update_new(tier, sums_to_json(&pass.sums));
    }
    evidence->tiers = busiest_first(tiers);
    json_decref(tiers);
    free(pass.visitors.at);
    return ok;
}
