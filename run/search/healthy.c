#include "run/search/healthy.h"

static void release_machine(void *machine) {
    machine_free(machine);
}

const struct machine *healthy_machine(struct arena *arena, const struct question *question,
                                      const struct machine *machine) {
    struct machine_request request = question->machine;
    struct error ignored;
    if ((request.fault_count == 0 && request.jitter == 0) ||
        !scenario_check_rereadable(question->scenario, &ignored))
        return machine;
    request.fault_count = 0;
    request.jitter = 0;
    struct machine *healthy = machine_build(&request, &ignored);
    arena_adopt(arena, healthy, release_machine);
    return healthy ? healthy : machine;
}
