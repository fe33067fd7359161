#include "topology/import/draft.h"

#include "base/disjoint_sets.h"
#include "base/numbering.h"
#include "topology/node/host.h"

#include <stdlib.h>

enum {
    TIERS = 3,
    NO_TIER = UINT8_MAX
};

char *take_line(char **text) {
    char *line = *text, *end = line + strcspn(line, "\n");
    if (!*line)
        return NULL;
    *text = end + (*end != '\0');
    *end = '\0';
    return line;
}

uint32_t draft_add_device(struct network_draft *draft, const char *label, bool is_switch) {
    LIST_ADD(draft->devices, ((struct draft_device){label, is_switch}));
    return (uint32_t)draft->devices.count - 1;
}

void draft_set(struct network_draft *draft, const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    LIST_ADD(draft->overrides, arena_format(draft->arena, "%s", text.data));
    text_free(&text);
}

void draft_assume(struct network_draft *draft, const char *format, ...) {
    struct text text = {0};
    TEXT_ADD_ARGUMENTS(&text, format);
    warnings_add(draft->warnings, "%s: %s", draft->path, text.data);
    text_free(&text);
}

uint32_t draft_server_chips(struct network_draft *draft) {
    const struct system *base = draft->base;
    if (!system_has_nodes(base)) {
        draft_assume(draft, "%s has no GPU nodes, so each host is assumed to be one chip",
                     base->name);
        return 1;
    }
    if (base->node.chips <= MAX_SERVER_CHIPS) {
        draft_assume(draft, "it lists no GPUs, so each host is assumed to be a node of %s, with %u",
                     base->name, base->node.chips);
        return base->node.chips;
    }
    draft_assume(draft,
                 "it does not say which hosts share an NVLink domain, so each is assumed to be a "
                 "node of %d GPUs",
                 RACK_SERVER_CHIPS);
    draft_set(draft, "node.chips=%d", RACK_SERVER_CHIPS);
    return RACK_SERVER_CHIPS;
}

int compare_naturally(const char *a, const char *b) {
    for (;; a++, b++) {
        size_t a_digits = strspn(a, DIGITS), b_digits = strspn(b, DIGITS);
        if (a_digits && b_digits && a_digits != b_digits)
            return a_digits < b_digits ? -1 : 1;
        if (*a != *b || !*a)
            return (unsigned char)*a - (unsigned char)*b;
    }
}

/* By device: 0 for an endpoint, then 1 to TIERS by the distance from one. */
static uint8_t *find_tiers(const struct network_draft *draft) {
    uint8_t *tiers = allocate(draft->devices.count, 1);
    for (size_t i = 0; i < draft->devices.count; i++)
        tiers[i] = draft->devices.at[i].is_switch ? TIERS : NO_TIER;
    for (size_t i = 0; i < draft->endpoints.count; i++)
        tiers[draft->endpoints.at[i]] = 0;
    for (int tier = 1; tier < TIERS; tier++)
        for (size_t i = 0; i < 2 * draft->cables.count; i++) {
            const uint32_t *ends = draft->cables.at[i / 2].ends;
            if (tiers[ends[i % 2]] == tier - 1 && tiers[ends[!(i % 2)]] == TIERS)
                tiers[ends[!(i % 2)]] = (uint8_t)tier;
        }
    return tiers;
}

static int by_parts_then_name(const void *left, const void *right) {
    const struct draft_host *a = left, *b = right;
    for (size_t i = COUNT_OF(a->parts); i-- > 0;)
        if (a->parts[i] != b->parts[i])
            return a->parts[i] < b->parts[i] ? -1 : 1;
    int order = compare_naturally(a->name, b->name);
    return order ? order : (a->first_nic > b->first_nic) - (a->first_nic < b->first_nic);
}

static void list_endpoints(struct network_draft *draft, struct draft_host *hosts, size_t count) {
    qsort(hosts, count, sizeof *hosts, by_parts_then_name);
    draft->endpoints.count = 0;
    for (size_t i = 0; i < count; i++)
        for (uint32_t nic = 0; nic < hosts[i].nics; nic++)
            LIST_ADD(draft->endpoints, hosts[i].first_nic + nic);
}

/* Up to each tier, the cables join the hosts into parts, which are numbered by their first host. */
void draft_take_hosts(struct network_draft *draft, struct draft_host *hosts, size_t count) {
    list_endpoints(draft, hosts, count);
    uint8_t *tiers = find_tiers(draft);
    uint32_t *parts = sets_new((uint32_t)draft->devices.count);
    for (size_t tier = 1; tier <= COUNT_OF(hosts->parts); tier++) {
        for (const struct draft_cable *cable = draft->cables.at;
             cable < draft->cables.at + draft->cables.count; cable++)
            if (max_u32(tiers[cable->ends[0]], tiers[cable->ends[1]]) == tier)
                sets_join(parts, cable->ends[0], cable->ends[1]);
        struct numbering numbers = {0};
        for (size_t i = 0; i < count; i++) {
            uint32_t part = sets_find(parts, hosts[i].first_nic);
            hosts[i].parts[tier - 1] = numbering_add(&numbers, &part, sizeof part);
        }
        numbering_free(&numbers);
    }
    free(tiers);
    free(parts);
    list_endpoints(draft, hosts, count);
    draft->nodes = system_has_nodes(draft->base) ? (uint32_t)count : 0;
    if (draft->nodes)
        draft_set(draft, "nic.count=%u", hosts->nics);
}

static struct cabled_device name_device(struct network_draft *draft, struct cabling *cabling,
                                        uint32_t kind, uint32_t device) {
    struct cabled_kind *named = &cabling->kinds[kind];
    const char *label = draft->devices.at[device].label;
    if (label && !named->labels)
        named->labels = arena_allocate(draft->arena, draft->devices.count, sizeof *named->labels);
    if (label)
        named->labels[named->count] = label;
    return (struct cabled_device){kind, named->count++};
}

static void name_devices(struct network_draft *draft, struct cabling *cabling, const uint8_t *tiers,
                         struct cabled_device *names) {
    static const char *const tier_names[TIERS + 1] = {NULL, "leaf", "spine", "core"};
    cabling->kinds[cabling->kind_count++].name = draft->nodes ? "nic" : "chip";
    for (size_t i = 0; i < draft->endpoints.count; i++)
        names[draft->endpoints.at[i]] =
            name_device(draft, cabling, ENDPOINT_KIND, draft->endpoints.at[i]);
    for (uint32_t tier = 1; tier <= TIERS; tier++) {
        cabling->kinds[cabling->kind_count].name = tier_names[tier];
        for (uint32_t device = 0; device < draft->devices.count; device++)
            if (tiers[device] == tier)
                names[device] = name_device(draft, cabling, cabling->kind_count, device);
        cabling->kind_count += cabling->kinds[cabling->kind_count].count > 0;
    }
    if (cabling->kind_count == 2)
        cabling->kinds[1].name = "switch";
    if (draft->nodes)
        cabling->kinds[ENDPOINT_KIND].count = 0;
}

static int by_ends(const void *left, const void *right) {
    const struct listed_cable *a = left, *b = right;
    const uint32_t keys[][2] = {{a->ends[0].kind, b->ends[0].kind},
                                {a->ends[0].index, b->ends[0].index},
                                {a->ends[1].kind, b->ends[1].kind},
                                {a->ends[1].index, b->ends[1].index},
                                {a->line, b->line}};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* From their lower end, in order, with like ones between the same ends as one. */
static struct listed_cable *list_cables(struct network_draft *draft, const uint8_t *tiers,
                                        const struct cabled_device *names, size_t *count) {
    struct listed_cable *cables = arena_allocate(draft->arena, draft->cables.count, sizeof *cables);
    size_t listed = 0;
    for (const struct draft_cable *cable = draft->cables.at;
         cable < draft->cables.at + draft->cables.count; cable++) {
        struct cabled_device a = names[cable->ends[0]], b = names[cable->ends[1]];
        bool swaps = a.kind != b.kind ? a.kind > b.kind : a.index > b.index;
        if (tiers[cable->ends[0]] != NO_TIER && tiers[cable->ends[1]] != NO_TIER)
            cables[listed++] = (struct listed_cable){{swaps ? b : a, swaps ? a : b},
                                                     cable->count,
                                                     cable->line,
                                                     cable->bandwidth_Bps,
                                                     cable->latency_s};
    }
    qsort(cables, listed, sizeof *cables, by_ends);
    *count = 0;
    for (size_t i = 0; i < listed; i++) {
        struct listed_cable *last = *count ? &cables[*count - 1] : NULL;
        if (last && !memcmp(last->ends, cables[i].ends, sizeof last->ends) &&
            last->count < MAX_GRAPH_CABLES && last->bandwidth_Bps == cables[i].bandwidth_Bps &&
            last->latency_s == cables[i].latency_s)
            last->count += cables[i].count;
        else
            cables[(*count)++] = cables[i];
    }
    return cables;
}

/* A figure of the cables in a run, and the key that gives it to those which state none. */
struct usual_figure {
    const char *key;
    enum unit unit;
    struct listed_cable *first, *voters_end, *end;
};

static double *figure_of(const struct usual_figure *figure, struct listed_cable *cable) {
    return figure->unit == UNIT_SECONDS ? &cable->latency_s : &cable->bandwidth_Bps;
}

/* Move the value that most of the voters have into the key, so that --set and `explain` can vary
 * it. */
static void hoist(struct network_draft *draft, const struct usual_figure *figure) {
    double unstated = figure->unit == UNIT_SECONDS ? USUAL_LATENCY : 0, usual = unstated;
    size_t lead = 0;
    for (struct listed_cable *cable = figure->first; cable < figure->voters_end; cable++) {
        usual = lead ? usual : *figure_of(figure, cable);
        lead = *figure_of(figure, cable) == usual ? lead + 1 : lead - 1;
    }
    if (usual == unstated)
        return;
    draft_set(draft, "%s=%s", figure->key, format_exact(usual, figure->unit).text);
    for (struct listed_cable *cable = figure->first; cable < figure->end; cable++)
        if (*figure_of(figure, cable) == usual)
            *figure_of(figure, cable) = unstated;
}

static void hoist_figures(struct network_draft *draft, struct listed_cable *cables, size_t count) {
    struct listed_cable *trunks = cables, *end = cables + count;
    while (trunks < end && trunks->ends[0].kind == ENDPOINT_KIND)
        trunks++;
    hoist(draft, &(struct usual_figure){draft->nodes ? "nic.bandwidth" : "link.bandwidth",
                                        UNIT_BYTES_PER_S, cables, trunks, end});
    hoist(draft, &(struct usual_figure){draft->nodes ? "nic.latency" : "link.latency", UNIT_SECONDS,
                                        cables, trunks, draft->nodes ? trunks : end});
    if (draft->nodes)
        hoist(draft, &(struct usual_figure){"network.latency", UNIT_SECONDS, trunks, end, end});
}

const struct cabling *draft_finish(struct network_draft *draft, struct error *err) {
    size_t switches = 0;
    for (size_t i = 0; i < draft->devices.count; i++)
        switches += draft->devices.at[i].is_switch;
    if (draft->endpoints.count > MAX_GRAPH_ENDPOINTS || switches > MAX_GRAPH_SWITCHES) {
        error_set(err, ERROR_INPUT, "%s: a graph has at most %s chips or NICs and %s switches",
                  draft->path, format_count(MAX_GRAPH_ENDPOINTS).text,
                  format_count(MAX_GRAPH_SWITCHES).text);
        return NULL;
    }
    struct cabling *cabling = arena_allocate(draft->arena, 1, sizeof *cabling);
    *cabling = (struct cabling){.file = draft->path, .line = 1, .nodes = draft->nodes};
    uint8_t *tiers = find_tiers(draft);
    struct cabled_device *names = allocate(draft->devices.count, sizeof *names);
    name_devices(draft, cabling, tiers, names);
    struct listed_cable *cables = list_cables(draft, tiers, names, &cabling->cable_count);
    hoist_figures(draft, cables, cabling->cable_count);
    cabling->cables = cables;
    free(tiers);
    free(names);
    return cabling;
}
