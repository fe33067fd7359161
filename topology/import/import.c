#include "base/files/input.h"
#include "topology/import/draft.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef bool network_reader(struct network_draft *draft, char *text, struct error *err);

/* By the first line that only one format has. NULL if there is none. */
static network_reader *reader_for(const char *text) {
    static const struct {
        const char *start;
        network_reader *read;
    } marks[] = {
        {"SwitchName", read_slurm_topology}, {"BlockName", read_slurm_topology},
        {"RingName", read_slurm_topology},   {"npus_count", read_astra_yaml},
        {"topology:", read_astra_yaml},      {"vendid=", read_ibnetdiscover},
        {"Switch\t", read_ibnetdiscover},    {"Switch ", read_ibnetdiscover},
        {"CA ", read_ibnetdiscover},         {"SW ", read_ibnetdiscover},
        {"CA\t", read_ibnetdiscover},        {"SW\t", read_ibnetdiscover},
        {"- topology:", read_slurm_yaml},    {"- cluster_default:", read_slurm_yaml},
    };
    for (bool is_first = true; *(text += strspn(text, " \t\n")); text += strcspn(text, "\n")) {
        if (is_first && isdigit((unsigned char)*text))
            return read_link_list;
        is_first &= *text == '#';
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            if (!strncasecmp(text, marks[i].start, strlen(marks[i].start)))
                return marks[i].read;
    }
    return NULL;
}

static bool read_draft(struct network_draft *draft, char *text, struct error *err) {
    blank_terminal_codes(text);
    network_reader *read = reader_for(text);
    if (!read)
        return FAIL_INPUT(
            err,
            "%s: no network that podsim can import; give ASTRA-sim's network YAML or ns-3 "
            "topology, SimAI's, Slurm's topology.conf or topology.yaml, or the output of "
            "ibnetdiscover",
            draft->path);
    return read(draft, text, err);
}

bool network_import(struct imported_network *imported, struct arena *arena, const char *path,
                    const struct system *base, struct warnings *warnings, struct error *err) {
    struct network_draft draft = {.arena = arena, .path = path, .base = base, .warnings = warnings};
    struct text content = {0};
    *imported = (struct imported_network){0};
    draft.cables.at = reserve(NULL, &draft.cables.capacity, 1, sizeof *draft.cables.at);
    if (input_load(path, MAX_IMPORT_BYTES, &content, err) && read_draft(&draft, content.data, err))
        imported->graph = draft_finish(&draft, err);
    if (imported->graph) {
        draft_set(&draft, "name=%s-imported", base->name);
        draft_set(&draft, "description=%s on a network from %s", base->name, draft.format);
        if (draft.nodes)
            draft_set(&draft, "node.even_chips=0");
        imported->overrides = words_join(
            arena, (struct words){draft.overrides.at, draft.overrides.count}, (struct words){0});
    }
    text_free(&content);
    free(draft.devices.at);
    free(draft.cables.at);
    free(draft.endpoints.at);
    free(draft.overrides.at);
    return imported->graph != NULL;
}
