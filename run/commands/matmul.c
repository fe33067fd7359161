/* matmul.c - the `matmul` command: one matmul, on every chip of the system at once. */
#include "hardware/kernels/matmul.h"
#include "hardware/system.h"
#include "run/commands/commands.h"
#include "run/simulate/simulate.h"

static void add_kernel(struct program *program, const char *name, struct kernel kernel) {
    if (kernel.time_s > 0)
        program_add(program, 0,
                    (struct op){.kind = OP_COMPUTE,
                                .stream = 1,
                                .label = program_label(program, name, ""),
                                .duration_ps = max_i64(1, ps_from_s(kernel.time_s))});
}

static void report(struct result *result, struct matmul matmul, struct kernel gemm,
                   struct kernel scaling) {
    const struct chip *chip = &result->machine->system->chip;
    double flops_per_s = gemm.flops / result->metrics.time_s;
    result_set_whole(result, "m", matmul.m);
    result_set_whole(result, "k", matmul.k);
    result_set_whole(result, "n", matmul.n);
    result_set_text(result, "dtype", dtype_names[matmul.dtype]);
    result_set_number(result, "flops_per_s", flops_per_s);
    result_set_number(result, "utilization",
                      flops_per_s / chip_peak_flops_per_s(chip, matmul.dtype));
    result_set_text(result, "bound", bound_names[kernel_bound(&gemm)]);
    result_set_number(result, "arithmetic_s", gemm.compute_s);
    result_set_number(result, "memory_s", gemm.memory_s);
    result_set_number(result, "launch_s", gemm.latency_s);
    if (scaling.time_s > 0)
        result_set_number(result, "scaling_s", scaling.time_s);
    result_set_number(result, "flops_per_byte", gemm.flops / gemm.hbm_bytes);
}

bool evaluate_matmul(struct session *session, const struct question *question,
                     struct result *result, struct error *err) {
    const struct scenario *scenario = question->scenario;
    struct matmul matmul = {
        .batch = 1,
        .m = scenario_whole(scenario, "m"),
        .k = scenario_whole(scenario, "k"),
        .n = scenario_whole(scenario, "n"),
    };
    if (!build_machine(session, question, result, err))
        return false;
    const struct chip *chip = &result->machine->system->chip;
    if (!dtype_parse(scenario_text(scenario, "dtype"), &matmul.dtype, err) ||
        !dtype_check(chip, matmul.dtype, session->warnings, err))
        return false;
    struct kernel gemm = matmul_kernel(chip, matmul), scaling = scaling_kernel(chip, matmul);
    if (gemm.hbm_bytes > (double)chip->hbm_capacity_bytes)
        warnings_add(session->warnings, "the matrices take %s, and would not fit in the chip's %s",
                     format_quantity(gemm.hbm_bytes, UNIT_BYTES).text,
                     format_bytes(chip->hbm_capacity_bytes).text);

    struct program *program = program_new(result->machine->chips);
    add_kernel(program, "scaling", scaling);
    add_kernel(program, "matmul", gemm);
    if (!program_finish(program, err)) {
        program_free(program);
        return false;
    }
    if (!simulate(session, result, program, err))
        return false;
    report(result, matmul, gemm, scaling);
    return true;
}
