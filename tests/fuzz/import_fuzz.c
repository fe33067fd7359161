/* Whatever is imported must print as a section that reads back, and build or be refused. */
#include "tests/fuzz/support.h"

#include "base/document/document.h"
#include "topology/import/import.h"
#include "topology/machine.h"

#include <stdlib.h>

enum {
    MOST_CABLES_BUILT = 2000
};

static void check_reads_back(struct arena *arena, const struct cabling *graph) {
    struct text yaml = {0};
    struct error err = {0};
    cabling_write(graph, &yaml);
    const struct item *root = document_parse(arena, "graph", yaml.data, yaml.length, &err);
    const struct cabling *again = root ? cabling_read(arena, item_find(root, "graph"), &err) : NULL;
    if (!again || again->cable_count != graph->cable_count)
        abort();
    text_free(&yaml);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    static const char *const presets[] = {"h100", "torus", "gb200-nvl72"};
    struct arena arena = {0};
    struct error err = {0};
    struct machine_request request = {presets[bytes % COUNT_OF(presets)]};
    const struct system *base = system_load(&arena, request.system, NULL, 0, &err);
    struct imported_network imported;
    if (network_import(&imported, &arena, fuzz_file(data, bytes), base, NULL, &err) &&
        imported.graph->cable_count <= MOST_CABLES_BUILT) {
        request.graph = imported.graph;
        request.overrides = imported.overrides.at;
        request.override_count = imported.overrides.count;
        struct machine *machine = machine_build(&request, &err);
        if (machine) {
            check_reads_back(&arena, imported.graph);
            machine_bisection_Bps(machine);
        }
        machine_free(machine);
    }
    arena_free(&arena);
    return 0;
}
