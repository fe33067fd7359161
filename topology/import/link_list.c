/* link_list.c - the topology files of the ns-3 simulators. They are words, parted by any white
 * space:
 *
 *     nodes switches links                                      ASTRA-sim, and HPCC before it
 *     nodes gpus_per_server nvswitches switches links gpu_type  SimAI
 *
 * and then the ids of the NVSwitches, those of the switches, and each link as
 * `src dst 400Gbps 0.0005ms error_rate`. All other ids are chips. */
#include "topology/import/draft.h"
#include "topology/node/host.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    SIMAI_COUNTS = 5
};

struct word_reader {
    struct network_draft *draft;
    char *at;
    uint32_t line;
};

/* What a GPU has, to tell whether the servers are alike. */
struct gpu_links {
    uint32_t nics;
    double nvlink_Bps;
};

struct link_list {
    uint32_t ids, server_chips, nvswitches, switches, links;
    const char *gpu_type;
    bool *is_nvswitch; /* by id */
};

static void skip_blanks(struct word_reader *reader) {
    for (; isspace((unsigned char)*reader->at) || *reader->at == '#';
         reader->at += *reader->at == '#' ? strcspn(reader->at, "\n") : 1)
        reader->line += *reader->at == '\n';
}

/* "" at the end. */
static struct short_text next_word(struct word_reader *reader) {
    uint32_t line = reader->line;
    skip_blanks(reader);
    reader->line = *reader->at ? reader->line : line;
    struct short_text word = {0};
    size_t length = strcspn(reader->at, " \t\n\v\f\r#");
    memcpy(word.text, reader->at, length < sizeof word.text ? length : sizeof word.text - 1);
    reader->at += length;
    return word;
}

static bool read_number(struct word_reader *reader, const char *what, uint32_t most,
                        uint32_t *number, struct error *err) {
    struct short_text word = next_word(reader);
    unsigned long long value = strtoull(word.text, NULL, 10);
    *number = (uint32_t)value;
    if (!*word.text)
        return FAIL_AT_LINE(reader->draft, reader->line, err,
                            "the file ends where %s should be; check the counts of its first line",
                            what);
    if (!is_digits(word.text))
        return FAIL_AT_LINE(reader->draft, reader->line, err,
                            "'%s' is not %s; check the counts of the first line", word.text, what);
    return value <= most ||
           FAIL_AT_LINE(reader->draft, reader->line, err, "%s is too large for %s; the limit is %u",
                        word.text, what, most);
}

static bool read_id(struct word_reader *reader, const struct link_list *list, const char *what,
                    uint32_t *id, struct error *err) {
    return read_number(reader, what, UINT32_MAX, id, err) &&
           (*id < list->ids ||
            FAIL_AT_LINE(reader->draft, reader->line, err,
                         "unknown node %u; the first line counts %u, numbered from 0", *id,
                         list->ids));
}

static bool read_counts(struct word_reader *reader, struct link_list *list, struct error *err) {
    struct word_reader ahead = *reader;
    for (int i = 0; i < SIMAI_COUNTS; i++)
        next_word(&ahead);
    bool is_simai = isalpha((unsigned char)*next_word(&ahead).text);
    bool ok =
        read_number(reader, "a count of nodes", MAX_GRAPH_ENDPOINTS + MAX_GRAPH_SWITCHES,
                    &list->ids, err) &&
        (!is_simai ||
         (read_number(reader, "the GPUs of a server", MAX_HOST_CHIPS, &list->server_chips, err) &&
          read_number(reader, "a count of NVSwitches", MAX_GRAPH_SWITCHES, &list->nvswitches,
                      err))) &&
        read_number(reader, "a count of switches", MAX_GRAPH_SWITCHES, &list->switches, err) &&
        read_number(reader, "a count of links", MAX_GRAPH_CABLES, &list->links, err);
    if (is_simai)
        list->gpu_type = arena_format(reader->draft->arena, "%s", next_word(reader).text);
    if (ok && list->ids <= list->nvswitches + list->switches)
        return FAIL_AT_LINE(reader->draft, reader->line, err,
                            "of its %u nodes none is left to be a chip", list->ids);
    if (!list->nvswitches || !list->server_chips)
        list->server_chips = 1;
    return ok;
}

static bool read_devices(struct word_reader *reader, struct link_list *list, struct error *err) {
    struct network_draft *draft = reader->draft;
    list->is_nvswitch = arena_allocate(draft->arena, list->ids, sizeof(bool));
    for (uint32_t id = 0; id < list->ids; id++)
        draft_add_device(draft, NULL, false);
    for (uint32_t i = 0, id; i < list->nvswitches + list->switches; i++) {
        if (!read_id(reader, list, "the id of a switch", &id, err))
            return false;
        if (draft->devices.at[id].is_switch)
            return FAIL_AT_LINE(draft, reader->line, err, "switch %u is listed twice", id);
        draft->devices.at[id] =
            (struct draft_device){arena_format(draft->arena, "node %u", id), true};
        list->is_nvswitch[id] = i < list->nvswitches;
    }
    for (uint32_t id = 0; id < list->ids; id++)
        if (!draft->devices.at[id].is_switch)
            LIST_ADD(draft->endpoints, id);
    return true;
}

static bool read_link(struct word_reader *reader, const struct link_list *list, struct error *err) {
    struct network_draft *draft = reader->draft;
    struct draft_cable cable = {.count = 1};
    double error_rate;
    if (!read_id(reader, list, "the start of a link", &cable.ends[0], err) ||
        !read_id(reader, list, "the end of a link", &cable.ends[1], err))
        return false;
    cable.line = reader->line;
    if (cable.ends[0] == cable.ends[1])
        return FAIL_AT_LINE(draft, cable.line, err, "this link joins node %u to itself",
                            cable.ends[0]);
    if (!cable_read_bandwidth(next_word(reader).text, &cable.bandwidth_Bps, err) ||
        !cable_read_latency(next_word(reader).text, &cable.latency_s, err) ||
        !parse_quantity(next_word(reader).text, UNIT_NUMBER, &error_rate, err))
        return FAIL_WITHIN(err, "%s:%u", draft->path, cable.line);
    if (error_rate > 1)
        return FAIL_AT_LINE(
            draft, cable.line, err,
            "a link ends with its error rate, from 0 to 1, as in `0 8 400Gbps 0.0005ms 0`");
    if (error_rate > 0)
        draft_assume(draft, "its error rates are left out, since podsim's links lose nothing");
    LIST_ADD(draft->cables, cable);
    return true;
}

/* False unless every cable of a GPU leads to a switch, and each NVSwitch keeps to one server. */
static bool count_gpu_links(const struct network_draft *draft, const struct link_list *list,
                            struct gpu_links *gpus, double *nvlink_latency_s) {
    uint32_t *servers = allocate(list->ids, sizeof *servers); /* of an NVSwitch, from 1 */
    bool fits = true;
    for (size_t i = 0; fits && i < draft->cables.count; i++) {
        const struct draft_cable *cable = &draft->cables.at[i];
        uint32_t low = min_u32(cable->ends[0], cable->ends[1]),
                 high = max_u32(cable->ends[0], cable->ends[1]);
        if (low >= draft->endpoints.count) {
            fits = !list->is_nvswitch[low] && !list->is_nvswitch[high];
        } else if (list->is_nvswitch[high]) {
            fits = !servers[high] || servers[high] == low / list->server_chips + 1;
            servers[high] = low / list->server_chips + 1;
            gpus[low].nvlink_Bps += cable->bandwidth_Bps;
            *nvlink_latency_s = cable->latency_s;
        } else {
            fits = high >= draft->endpoints.count;
            gpus[low].nics++;
        }
    }
    free(servers);
    return fits;
}

/* The NVSwitches become those of the base's node, at the file's rate, and each GPU its NIC. */
static void make_nodes(struct network_draft *draft, const struct link_list *list, double nvlink_Bps,
                       double nvlink_latency_s) {
    uint32_t links = host_cables_to_switches(draft->base);
    draft->nodes = (uint32_t)draft->endpoints.count / list->server_chips;
    for (uint32_t id = 0; id < list->ids; id++)
        draft->devices.at[id].is_switch &= !list->is_nvswitch[id];
    draft_set(draft, "node.chips=%u", list->server_chips);
    draft_set(draft, "nic.count=%u", list->server_chips);
    if (nvlink_Bps == 0)
        return;
    if (!links) {
        draft_set(draft, "node.wiring=switch");
        draft_set(draft, "node.links=%u", links = 1);
    }
    draft_set(draft, "link.bandwidth=%s", format_exact(nvlink_Bps / links, UNIT_BYTES_PER_S).text);
    draft_set(draft, "link.latency=%s", format_exact(nvlink_latency_s, UNIT_SECONDS).text);
}

/* ASTRA-sim's files name no NVSwitches. One is a switch of some consecutive chips and nothing else.
 */
static void find_nvswitches(const struct network_draft *draft, struct link_list *list) {
    struct neighbour_range {
        uint32_t low, high, count;
    } *ranges = allocate(list->ids, sizeof *ranges);
    for (size_t i = 0; i < 2 * draft->cables.count; i++) {
        uint32_t far = draft->cables.at[i / 2].ends[i % 2];
        struct neighbour_range *range = &ranges[draft->cables.at[i / 2].ends[!(i % 2)]];
        *range = (struct neighbour_range){range->count ? min_u32(range->low, far) : far,
                                          max_u32(range->high, far), range->count + 1};
    }
    for (size_t chips = draft->endpoints.count, id = chips; id < list->ids; id++) {
        uint32_t count = ranges[id].count;
        list->is_nvswitch[id] = ranges[id].high < chips &&
                                ranges[id].high - ranges[id].low + 1 == count && count > 1 &&
                                count < chips && count <= MAX_HOST_CHIPS;
        if (list->is_nvswitch[id])
            list->server_chips = count;
    }
    free(ranges);
}

static bool takes_servers_as_nodes(struct network_draft *draft, const struct link_list *list) {
    size_t count = draft->endpoints.count;
    struct gpu_links *gpus = allocate(count, sizeof *gpus);
    double nvlink_latency_s = 0;
    bool fits = draft->endpoints.at[count - 1] == count - 1 && count % list->server_chips == 0 &&
                count_gpu_links(draft, list, gpus, &nvlink_latency_s);
    for (size_t i = 0; fits && i < count; i++)
        fits = (gpus[i].nics == 1 || count == list->server_chips) &&
               gpus[i].nvlink_Bps == gpus->nvlink_Bps;
    fits &= gpus->nvlink_Bps > 0 || list->server_chips == 1;
    if (fits)
        make_nodes(draft, list, gpus->nvlink_Bps, nvlink_latency_s);
    free(gpus);
    return fits;
}

bool read_link_list(struct network_draft *draft, char *text, struct error *err) {
    struct word_reader reader = {draft, text, 1};
    struct link_list list = {0};
    if (!read_counts(&reader, &list, err) || !read_devices(&reader, &list, err))
        return false;
    for (uint32_t i = 0; i < list.links; i++)
        if (!read_link(&reader, &list, err))
            return false;
    /* Published files end with a description in words. */
    if (is_digits(next_word(&reader).text))
        return FAIL_AT_LINE(draft, reader.line, err,
                            "this link is past the %u that the first line counts", list.links);
    if (!list.gpu_type)
        find_nvswitches(draft, &list);
    const char *name = draft->base->name;
    draft->format = list.gpu_type ? "SimAI" : "ASTRA-sim's ns-3";
    if (list.gpu_type && !same_name(list.gpu_type, name))
        draft_assume(draft, "it is for %s GPUs, but they are assumed to be those of %s",
                     list.gpu_type, name);
    if (!system_has_nodes(draft->base))
        draft_assume(draft,
                     "the chips, the collectives' overheads and the links' efficiency are assumed "
                     "to be those of %s",
                     name);
    else if (takes_servers_as_nodes(draft, &list))
        draft_assume(draft,
                     "the GPUs, the PCIe to their NICs, NCCL's overheads and the links' "
                     "efficiencies are assumed to be those of %s",
                     name);
    else
        draft_assume(
            draft,
            "its GPUs are not in like servers with one NIC each, so they are assumed to be bare "
            "chips of %s, which forward traffic and run generic collectives, not NCCL's",
            name);
    return true;
}
