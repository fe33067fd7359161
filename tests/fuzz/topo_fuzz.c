/* Whatever table is read must give keys from which two nodes can be built. */
#include "tests/fuzz/support.h"

#include "base/text.h"
#include "topology/machine.h"
#include "topology/nvidia_smi/topo_matrix.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err = {0};
    struct topo_matrix matrix;
    if (topo_matrix_read(&matrix, &arena, fuzz_file(data, bytes), NULL, &err)) {
        const char *preset = topo_matrix_preset(&matrix);
        const struct system *base = system_load(&arena, preset, NULL, 0, &err);
        struct words node = topo_matrix_overrides(&matrix, base, &arena, NULL);
        struct machine_request request = {
            .system = arena_format(&arena, "%s:%u", preset, 2 * matrix.gpus),
            .overrides = node.at,
            .override_count = node.count};
        struct machine *machine = machine_build(&request, &err);
        if (!machine)
            abort();
        machine_free(machine);
    }
    arena_free(&arena);
    return 0;
}
