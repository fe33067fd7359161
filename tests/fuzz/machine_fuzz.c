/* The small languages of --system, --set, --fault and --placement, a line each. */
#include "tests/fuzz/support.h"
#include "workloads/placement/placement.h"

#include <string.h>

enum line {
    SYSTEM,
    SETTING,
    FAULT,
    PLACEMENT,
    LINES
};

enum {
    MAX_DAMAGED_CHIPS = 256 /* faults take time in proportion to the chips */
};

static void damage_and_place(struct machine_request request, const char **lines) {
    struct error err;
    request.faults = &lines[FAULT];
    request.fault_count = 1;
    struct machine *machine = machine_build(&request, &err);
    if (!machine)
        return;
    uint32_t inner = machine->chips % 2 == 0 ? 2 : 1;
    struct mesh_axis axes[] = {{"tp", inner}, {"dp", machine->chips / inner}};
    placement_assign(machine, axes, sizeof axes / sizeof *axes, lines[PLACEMENT], &err);
    machine_free(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    size_t count;
    const char *text = arena_format(&arena, "%.*s", (int)bytes, (const char *)data);
    const char **lines = arena_split(&arena, text, "\n", &count);
    /* With a slash, the system would be a file somewhere on this computer. */
    if (count == LINES && !strchr(lines[SYSTEM], '/')) {
        struct error err;
        struct machine_request request = {lines[SYSTEM], &lines[SETTING], 1};
        struct machine *healthy = machine_build(&request, &err);
        if (healthy && healthy->chips <= MAX_DAMAGED_CHIPS)
            damage_and_place(request, lines);
        machine_free(healthy);
    }
    arena_free(&arena);
    return 0;
}
