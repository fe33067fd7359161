/* workload_training.c - training as a study's workload: every layout that fits, each with a bound
 * and an estimate of its step. */
#include "analysis/planning/search_space.h"

#include "collectives/collective.h"
#include "hardware/kernels/dtype.h"
#include "run/commands/commands.h"
#include "sim/run.h"
#include "workloads/training/search/search.h"
#include "workloads/training/step.h"

#include <math.h>
#include <stdlib.h>

static const double NEVER_S = 1e100; /* finite, so that figures can still be compared */

static void note_job(struct offer *offer, const struct training_job *job) {
    double step_tokens = (double)job->batch * job->seq_len;
    double peak_flops_per_s = chip_peak_flops_per_s(&offer->contender->system->chip, job->dtype);
    double tokens = offer->question.training.tokens;
    offer->steps = tokens > 0 ? ceil(tokens / step_tokens) : PRICED_TOKENS / step_tokens;
    offer->least_compute_s = training_flops(job) / (offer->chips * peak_flops_per_s);
}

static void list_layouts(struct offer *offer, const struct machine *machine, struct trial site,
                         struct error *obstacle) {
    struct arena arena = {0};
    struct training_job job;
    candidate_list list = {0};
    bool ok = question_training_job(&offer->question, machine, &arena, NULL, &job, obstacle) &&
              training_candidates(&job, machine, &offer->question.layout.training,
                                  (struct search_reach){1.05}, &list, obstacle);
    if (ok && !list.at->footprint.fits) {
        error_set(obstacle, ERROR_RUN,
                  "no layout fits in memory: the smallest needs %s a chip, of %s",
                  format_quantity(list.at->footprint.total_bytes, UNIT_BYTES).text,
                  format_bytes(machine->system->chip.hbm_capacity_bytes).text);
        offer->too_small = true;
    } else if (ok) {
        note_job(offer, &job);
        offer->question.training.batch = job.batch;
        for (size_t i = 0; i < list.count; i++) {
            site.layout.training = list.at[i].layout;
            site.bound_s = list.at[i].bound_s;
            site.estimate_s = list.at[i].estimate_s * list.at[i].handicap;
            offer->least_estimate_s = fmin(offer->least_estimate_s, site.estimate_s);
            LIST_ADD(offer->trials, site);
        }
    }
    free(list.at);
    arena_free(&arena);
}

static double count_hops(const struct offer *offer, const struct trial *trial) {
    struct arena arena = {0};
    struct training_job job;
    struct error ignored; /* the trial itself will report it */
    struct machine *machine = trial_machine(offer, trial, &ignored);
    struct program *program = NULL;
    if (machine && question_training_job(&offer->question, machine, &arena, NULL, &job, &ignored))
        program = training_program(&job, machine, &trial->layout.training, &ignored);
    double hops = program ? run_estimate_hops(machine->fabric, program) : 0;
    if (program)
        program_free(program);
    machine_free(machine);
    arena_free(&arena);
    return hops;
}

static struct figures estimate_job(const struct offer *offer, double step_s, bool at_best) {
    double work_s = offer->steps * step_s, time_s = work_s;
    if (offer->question.training.tokens > 0)
        time_s = fmin(
            finish_with_failures(&offer->contender->reliability, offer->chips, work_s).median_s,
            NEVER_S);
    double busy_s = at_best ? fmin(offer->steps * offer->least_compute_s, work_s) : time_s;
    struct figures figures = offer_figures(offer, time_s, busy_s / time_s);
    figures.of[MEASURE_TIME] = time_s;
    figures.of[MEASURE_SPEND] = figures.of[MEASURE_COST];
    return figures;
}

static struct figures measure_job(const struct metrics *metrics) {
    double time_s = metrics->job_s > 0 ? metrics->job_s : PRICED_TOKENS / metrics->tokens_per_s;
    return (struct figures){{
        [MEASURE_COST] = metrics->cost_per_s * time_s,
        [MEASURE_TIME] = time_s,
        [MEASURE_ENERGY] = metrics->power_w * time_s,
        [MEASURE_SPEND] = metrics->cost_per_s * time_s,
        [MEASURE_POWER] = metrics->peak_power_w,
    }};
}

const struct workload training_workload = {
    .command = COMMAND_TRAIN,
    .size_options = "batch",
    .grows_unasked = true,
    .list = list_layouts,
    .count_hops = count_hops,
    .estimate = estimate_job,
    .measure = measure_job,
};
