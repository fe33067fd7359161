#include "hardware/cabling.h"

#include "base/document/document.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyz"
#define LINK_EXAMPLE "leaf0 spine1 2x 400Gb/s 500ns"

enum {
    MAX_KIND_LETTERS = 16
};

bool cable_read_bandwidth(const char *text, double *bandwidth_Bps, struct error *err) {
    if (!parse_quantity(text, UNIT_BYTES_PER_S, bandwidth_Bps, err))
        return false;
    return (*bandwidth_Bps >= 1 && *bandwidth_Bps <= MAX_CABLE_BPS) ||
           FAIL_INPUT(err, "'%s' is out of range for a cable; give a rate such as 400Gb/s", text);
}

bool cable_read_latency(const char *text, double *latency_s, struct error *err) {
    if (!parse_quantity(text, UNIT_SECONDS, latency_s, err))
        return false;
    return *latency_s <= MAX_CABLE_LATENCY_S ||
           FAIL_INPUT(err, "'%s' is out of range for a cable; give at most %g s", text,
                      MAX_CABLE_LATENCY_S);
}

static bool read_count(const struct item *item, uint32_t most, uint32_t *count, struct error *err) {
    uint64_t value;
    if (!item_whole(item, UNIT_COUNT, &value, err))
        return false;
    *count = (uint32_t)value;
    return (value && value <= most) || FAIL_AT(item, err, "give 1 to %s", format_count(most).text);
}

static bool read_endpoints(struct cabling *cabling, const struct item *graph, struct error *err) {
    const struct item *chips = item_find(graph, "chips"), *nodes = item_find(graph, "nodes");
    if (!chips == !nodes)
        return FAIL_AT(graph, err,
                       "give either `chips`, or `nodes` for GPU nodes whose NICs are cabled");
    cabling->kinds[cabling->kind_count++].name = chips ? "chip" : "nic";
    return read_count(chips ? chips : nodes, MAX_GRAPH_ENDPOINTS,
                      chips ? &cabling->kinds[ENDPOINT_KIND].count : &cabling->nodes, err);
}

static bool check_kind_name(const struct cabling *cabling, const struct item *kind,
                            struct error *err) {
    size_t length = strlen(kind->key);
    if (length < 2 || length > MAX_KIND_LETTERS || strspn(kind->key, LETTERS) != length)
        return FAIL_AT(kind, err,
                       "a kind of switch is named by 2 to %d small letters and given a count, as "
                       "in `leaf: 8`; its switches are then leaf0 to leaf7",
                       MAX_KIND_LETTERS);
    if (starts_with(kind->key, "chip") ||
        (cabling->nodes && has_word("nic nvswitch pcie cpu", kind->key)))
        return FAIL_AT(kind, err, "that is the name of a chip or a part of a node; choose another");
    return true;
}

static bool read_switches(struct cabling *cabling, const struct item *switches, struct error *err) {
    if (switches && switches->kind != ITEM_MAP)
        return FAIL_AT(switches, err, "give a count for each kind, as in {leaf: 8, spine: 4}");
    uint32_t total = 0;
    for (const struct item *item = item_first(switches); item; item = item_next(switches, item)) {
        if (cabling->kind_count > MAX_SWITCH_KINDS)
            return FAIL_AT(item, err, "a graph has at most %d kinds of switch", MAX_SWITCH_KINDS);
        struct cabled_kind *kind = &cabling->kinds[cabling->kind_count++];
        kind->name = item->key;
        if (!check_kind_name(cabling, item, err) ||
            !read_count(item, MAX_GRAPH_SWITCHES, &kind->count, err))
            return false;
        if ((total += kind->count) > MAX_GRAPH_SWITCHES)
            return FAIL_AT(item, err, "a graph has at most %s switches",
                           format_count(MAX_GRAPH_SWITCHES).text);
    }
    return true;
}

static bool read_device(const struct cabling *cabling, const char *name,
                        struct cabled_device *device, struct error *err) {
    size_t letters = strcspn(name, DIGITS);
    unsigned long long index =
        is_digits(name + letters) ? strtoull(name + letters, NULL, 10) : UINT64_MAX;
    for (uint32_t i = 0; i < cabling->kind_count; i++) {
        const struct cabled_kind *kind = &cabling->kinds[i];
        if (strlen(kind->name) == letters && !strncasecmp(name, kind->name, letters) &&
            index < (kind->count ? kind->count : MAX_GRAPH_ENDPOINTS)) {
            *device = (struct cabled_device){i, (uint32_t)index};
            return true;
        }
    }
    error_set(err, ERROR_INPUT, "unknown device '%s'; the graph has", name);
    for (const struct cabled_kind *kind = cabling->kinds;
         kind < cabling->kinds + cabling->kind_count; kind++) {
        error_append(err, "%s %s0", kind > cabling->kinds ? "," : "", kind->name);
        if (kind->count > 1)
            error_append(err, " to %s%u", kind->name, kind->count - 1);
        else if (!kind->count)
            error_append(err, " and up");
    }
    return false;
}

/* A count, a rate or a delay, each at most once. */
static bool read_figure(const char *word, struct listed_cable *cable, struct error *err) {
    size_t digits = strspn(word, DIGITS);
    if (digits && !strcasecmp(word + digits, "x") && !cable->count) {
        unsigned long long count = strtoull(word, NULL, 10);
        cable->count = (uint32_t)count;
        return (count && count <= MAX_GRAPH_CABLES) ||
               FAIL_INPUT(err, "'%s': give 1 to %s cables", word,
                          format_count(MAX_GRAPH_CABLES).text);
    }
    double value;
    struct error other_unit;
    if (cable->latency_s < 0 && parse_quantity(word, UNIT_SECONDS, &value, &other_unit))
        return cable_read_latency(word, &cable->latency_s, err);
    if (cable->bandwidth_Bps == 0 && parse_quantity(word, UNIT_BYTES_PER_S, &value, &other_unit))
        return cable_read_bandwidth(word, &cable->bandwidth_Bps, err);
    return FAIL_INPUT(err,
                      "cannot read '%s'; after its two ends a link may have one count, one "
                      "bandwidth and one latency, as in " LINK_EXAMPLE,
                      word);
}

static bool read_link(const struct cabling *cabling, struct arena *scratch, const char *text,
                      struct listed_cable *cable, struct error *err) {
    size_t count;
    const char **words = arena_split(scratch, text, " \t", &count);
    if (count < 2)
        return FAIL_INPUT(err, "a link needs two ends, as in " LINK_EXAMPLE);
    if (!read_device(cabling, words[0], &cable->ends[0], err) ||
        !read_device(cabling, words[1], &cable->ends[1], err))
        return false;
    if (!memcmp(&cable->ends[0], &cable->ends[1], sizeof *cable->ends))
        return FAIL_INPUT(err, "this link joins %s to itself", words[0]);
    for (size_t i = 2; i < count; i++) {
        const char *word = words[i];
        if (i + 1 < count && isdigit((unsigned char)word[strlen(word) - 1]) &&
            !isdigit((unsigned char)*words[i + 1]))
            word = arena_format(scratch, "%s%s", word, words[++i]); /* "400 Gb/s" */
        if (!read_figure(word, cable, err))
            return false;
    }
    cable->count += !cable->count;
    return true;
}

/* A link is a line of words, or a list of them. */
static const char *link_text(struct arena *scratch, const struct item *link) {
    const char *text = link->text;
    for (size_t i = 0; link->kind == ITEM_LIST && i < link->count && i < MAX_KIND_LETTERS; i++)
        text = arena_format(scratch, "%s %s", text, link->children[i].text);
    return text;
}

static bool read_links(struct cabling *cabling, struct arena *arena, const struct item *links,
                       struct error *err) {
    if (!item_expect(links, ITEM_LIST, err))
        return false;
    struct listed_cable *cables = arena_allocate(arena, links->count, sizeof *cables);
    struct arena scratch = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < links->count; i++) {
        const struct item *link = &links->children[i];
        cables[i] = (struct listed_cable){.line = link->line, .latency_s = USUAL_LATENCY};
        ok = read_link(cabling, &scratch, link_text(&scratch, link), &cables[i], err) ||
             FAIL_WITHIN(err, "%s:%u", link->file, link->line);
        arena_clear(&scratch);
    }
    arena_free(&scratch);
    cabling->cables = cables;
    cabling->cable_count = links->count;
    return ok;
}

const struct cabling *cabling_read(struct arena *arena, const struct item *graph,
                                   struct error *err) {
    static const char *const keys[] = {"chips", "nodes", "switches", "links"};
    struct cabling *cabling = arena_allocate(arena, 1, sizeof *cabling);
    *cabling = (struct cabling){.file = graph->file,
                                .line = graph->line,
                                .cables = arena_allocate(arena, 1, sizeof *cabling->cables)};
    const struct item *links = item_find(graph, "links");
    bool ok = item_check_keys(graph, keys, COUNT_OF(keys), err) &&
              read_endpoints(cabling, graph, err) &&
              read_switches(cabling, item_find(graph, "switches"), err) &&
              (!links || read_links(cabling, arena, links, err));
    return ok ? cabling : NULL;
}

static const char *label_of(const struct cabling *cabling, struct cabled_device device) {
    const char **labels = cabling->kinds[device.kind].labels;
    return labels ? labels[device.index] : NULL;
}

const char *cabling_name(struct arena *arena, const struct cabling *cabling,
                         struct cabled_device device) {
    const char *name = arena_format(arena, "%s%u", cabling->kinds[device.kind].name, device.index);
    const char *label = label_of(cabling, device);
    return label ? arena_format(arena, "%s (%s)", name, label) : name;
}

/* Only printable ASCII, so that no label can end its comment. */
static void write_label(const char *label, struct text *yaml) {
    for (; *label; label++)
        text_add_bytes(yaml, *label >= ' ' && *label <= '~' ? label : "?", 1);
}

static void write_link(const struct cabling *cabling, const struct listed_cable *cable,
                       struct text *yaml) {
    const struct cabled_device *ends = cable->ends;
    text_printf(yaml, "    - %s%u %s%u", cabling->kinds[ends[0].kind].name, ends[0].index,
                cabling->kinds[ends[1].kind].name, ends[1].index);
    if (cable->count > 1)
        text_printf(yaml, " %ux", cable->count);
    if (cable->bandwidth_Bps > 0)
        text_printf(yaml, " %s", format_exact(cable->bandwidth_Bps, UNIT_BYTES_PER_S).text);
    if (cable->latency_s >= 0)
        text_printf(yaml, " %s", format_exact(cable->latency_s, UNIT_SECONDS).text);
    if (ends[0].kind == ENDPOINT_KIND && label_of(cabling, ends[0])) {
        text_add(yaml, " # ");
        write_label(label_of(cabling, ends[0]), yaml);
    }
    text_add(yaml, "\n");
}

void cabling_write(const struct cabling *cabling, struct text *yaml) {
    text_printf(yaml, "\ngraph:\n  %s: %u\n  switches:\n", cabling->nodes ? "nodes" : "chips",
                cabling->nodes ? cabling->nodes : cabling->kinds[ENDPOINT_KIND].count);
    for (const struct cabled_kind *kind = cabling->kinds + 1;
         kind < cabling->kinds + cabling->kind_count; kind++) {
        text_printf(yaml, "    %s: %u\n", kind->name, kind->count);
        for (uint32_t i = 0; kind->labels && i < kind->count; i++) {
            text_printf(yaml, "    # %s%u is ", kind->name, i);
            write_label(kind->labels[i], yaml);
            text_add(yaml, "\n");
        }
    }
    text_add(yaml,
             "  links: # two ends; then any of a count such as 2x, a bandwidth and a latency\n");
    for (size_t i = 0; i < cabling->cable_count; i++)
        write_link(cabling, &cabling->cables[i], yaml);
}
