/* workload_training.c - training as a study's workload: every layout that fits, each with a bound
 * and an estimate of its step. */
#include "analysis/planning/workload.h"

#include "collectives/collective.h"
#include "hardware/kernels/dtype.h"
#include "run/commands/train.h"
#include "sim/run.h"
#include "workloads/training/search/search.h"
#include "workloads/training/step.h"

#include <math.h>
#include <stdlib.h>

/* Times its bound, this stands for the estimate of a layout that cannot beat the best estimate. */
static const double UNESTIMATED_OVER_BOUND = 1.05;

/* Estimates miss part of the latency of a pipeline's many small passes: about this share of the
 * step for each tenfold number of them, and more for each tenfold interleaving. These only
 * order the trials. */
static const double PASSES_HANDICAP = 0.01, INTERLEAVING_HANDICAP = 0.03;

static const double NEVER_S = 1e100; /* finite, so that figures can still be compared */

static void note_job(struct offer *offer, const struct training_job *job) {
    double step_tokens = (double)job->batch * job->seq_len;
    double peak_flops_per_s = chip_peak_flops_per_s(&offer->contender->system->chip, job->dtype);
    offer->steps = scenario_has(offer->scenario, "tokens")
                       ? ceil(scenario_number(offer->scenario, "tokens") / step_tokens)
                       : PRICED_TOKENS / step_tokens;
    offer->least_compute_s = training_flops(job) / (offer->chips * peak_flops_per_s);
}

static void add_candidates(struct offer *offer, const struct training_job *job,
                           const struct machine *machine, const struct candidate *candidates,
                           size_t count, struct trial trial) {
    struct arena arena = {0};
    struct planner *planner = planner_new(machine, &arena);
    for (size_t i = 0; i < count && candidates[i].footprint.fits; i++) {
        trial.layout = candidates[i].layout;
        trial.bound_s = candidates[i].bound_s;
        trial.estimate_s = trial.bound_s < offer->least_estimate_s
                               ? training_estimate_s(planner, job, machine, &trial.layout)
                               : trial.bound_s * UNESTIMATED_OVER_BOUND;
        double passes =
            (double)trial.layout.pp * trial.layout.vpp * layout_micro_batches(&trial.layout, job);
        trial.estimate_s *=
            1 + PASSES_HANDICAP * log10(passes) + INTERLEAVING_HANDICAP * log10(trial.layout.vpp);
        offer->least_estimate_s = fmin(offer->least_estimate_s, trial.estimate_s);
        LIST_ADD(offer->trials, trial);
    }
    arena_free(&arena);
}

static void list_layouts(struct offer *offer, const struct machine *machine, struct trial site,
                         struct error *obstacle) {
    struct arena arena = {0};
    struct training_job job;
    struct layout wish = scenario_layout_wish(offer->scenario);
    struct candidate *candidates = NULL;
    size_t count = 0;
    if (scenario_training_job(offer->scenario, machine, &arena, NULL, &job, obstacle))
        candidates = training_candidates(&job, machine, &wish, &count, obstacle);
    if (candidates && !candidates->footprint.fits) {
        error_set(obstacle, ERROR_RUN,
                  "no layout fits in memory: the smallest needs %s a chip, of %s",
                  format_quantity(candidates->footprint.total_bytes, UNIT_BYTES).text,
                  format_bytes(machine->system->chip.hbm_capacity_bytes).text);
        offer->too_small = true;
    } else if (candidates) {
        note_job(offer, &job);
        add_candidates(offer, &job, machine, candidates, count, site);
    }
    free(candidates);
    arena_free(&arena);
}

static double count_hops(const struct offer *offer, const struct trial *trial) {
    struct arena arena = {0};
    struct training_job job;
    struct error ignored; /* the trial itself will report it */
    struct machine *machine = trial_machine(offer, trial, &ignored);
    struct program *program = NULL;
    if (machine && scenario_training_job(offer->scenario, machine, &arena, NULL, &job, &ignored))
        program = training_program(&job, machine, &trial->layout, &ignored);
    /* Whatever --fold says, since it must not change what is tried. */
    double hops = program ? run_estimate_hops(machine->fabric, program, true) : 0;
    if (program)
        program_free(program);
    machine_free(machine);
    arena_free(&arena);
    return hops;
}

static bool grow_batch(struct scenario *scenario, double factor, struct error *err) {
    return multiply_option(scenario, "batch", factor, err);
}

static struct figures foresee_job(const struct offer *offer, double step_s, bool at_best) {
    double work_s = offer->steps * step_s, time_s = work_s;
    if (scenario_has(offer->scenario, "tokens"))
        time_s = fmin(
            finish_with_failures(&offer->contender->reliability, offer->chips, work_s).median_s,
            NEVER_S);
    double busy_s = at_best ? fmin(offer->steps * offer->least_compute_s, work_s) : time_s;
    struct figures figures = offer_figures(offer, time_s, busy_s / time_s);
    figures.of[MEASURE_TIME] = time_s;
    figures.of[MEASURE_SPEND] = figures.of[MEASURE_COST];
    return figures;
}

static struct figures measure_job(const struct result *result) {
    bool whole_job = result_has(result, "total_s");
    double time_s = whole_job ? result_number(result, "total_s")
                              : PRICED_TOKENS / result_number(result, "tokens_per_s");
    double cost = result_number(result, whole_job ? "total_cost" : "cost_per_million_tokens");
    return (struct figures){{
        [MEASURE_COST] = cost,
        [MEASURE_TIME] = time_s,
        [MEASURE_ENERGY] = result_number(result, "power_w") * time_s,
        [MEASURE_SPEND] = cost,
        [MEASURE_POWER] = result_number(result, "peak_power_w"),
    }};
}

const struct workload training_workload = {
    .command = &command_table[COMMAND_TRAIN],
    .rate_key = "tokens_per_s",
    .size_options = "batch",
    .grows_unasked = true,
    .grow = grow_batch,
    .list = list_layouts,
    .ask_for = scenario_set_layout,
    .count_hops = count_hops,
    .foresee = foresee_job,
    .measure = measure_job,
};
