/* A system file with a graph must be refused, or give routes that arrive. */
#include "tests/fuzz/support.h"

#include "topology/machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct error err = {0};
    struct machine *machine =
        machine_build(&(struct machine_request){fuzz_file(data, bytes)}, &err);
    if (machine && machine->chips > 1)
        fabric_survey_route(machine->fabric, machine->chips - 1, 0);
    machine_free(machine);
    return 0;
}
