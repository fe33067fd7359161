/* Whatever file is read must give a schedule that runs to its end, and a verdict. */
#include "tests/fuzz/support.h"

#include "collectives/collective.h"
#include "collectives/msccl/file.h"
#include "collectives/verify/verify.h"
#include "sim/run.h"

#include <stdlib.h>

enum {
    MOST_RUN_GPUS = 32
};

static void play(const struct msccl_file *file, struct arena *arena) {
    struct error err = {0};
    struct machine *machine = machine_build(
        &(struct machine_request){.system = arena_format(arena, "switch:%u", file->gpus)}, &err);
    struct program *program = program_new(machine->chips);
    struct collective_request request = {file->op, group_of_all(file->gpus), 1 << 24,
                                         .algorithm_file = file->path};
    const struct collective *plan =
        collective_plan(planner_new(machine, program_arena(program)), &request, &err);
    if (!plan)
        abort();
    collective_verify(plan, machine->chips, &err);
    collective_add_alone(program, plan);
    struct run *run = program_finish(program, &err)
                          ? run_simulate(machine->fabric, program, &(struct run_options){0}, &err)
                          : NULL;
    if (!run)
        abort();
    run_free(run);
    program_free(program);
    machine_free(machine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    struct error err = {0};
    const struct msccl_file *file = msccl_read(&arena, fuzz_file(data, bytes), &err);
    if (file && file->gpus <= MOST_RUN_GPUS)
        play(file, &arena);
    arena_free(&arena);
    return 0;
}
