/* workload_training.c - training as a study's workload. A trial's figure is its step. */
#include "analysis/planning/search_space.h"

#include "base/integers.h"
#include "hardware/kernels/dtype.h"
#include "run/commands/commands.h"
#include "workloads/training/search/search.h"

#include <math.h>
#include <stdlib.h>

static const double NEVER_S = 1e100; /* finite, so that figures can still be compared */

/* Listing reaches this far past the best estimate, where runners-up are wanted. */
static const double RUNNERS_UP_SLACK = 1.3;

enum {
    ENERGY_RIVALS = 6,      /* the fastest layout need not use the least energy */
    USUAL_SAMPLES = 1 << 16 /* of a recommender: MLPerf Training's DLRM */
};

/* Tokens a step in published pre-training runs, by the model's parameters: GPT-3 up to 760M
 * (arXiv:2005.14165), Llama 2 up to 70B (arXiv:2307.09288), and Llama 3 405B (arXiv:2407.21783). */
static const struct {
    double below_parameters, tokens;
} usual_batches[] = {{1e9, 0x1p19}, {1e11, 0x1p22}, {INFINITY, 0x1p24}};

/* A power of two, unless the given degrees need a multiple of something else. */
static uint32_t usual_batch(const struct training_job *job, const struct layout *given,
                            uint32_t chips) {
    double batch = USUAL_SAMPLES;
    if (job->model->kind != MODEL_RECOMMENDER) {
        size_t row = 0;
        while ((double)model_totals(job->model).parameters >= usual_batches[row].below_parameters)
            row++;
        batch = exp2(fmax(round(log2(usual_batches[row].tokens / job->seq_len)), 0));
    }
    double multiple = max_u32(given->micro_batch, 1);
    if (layout_has_degrees(given) || job->model->kind == MODEL_RECOMMENDER) {
        struct layout layout = layout_with_defaults(given, chips);
        multiple *= (double)layout.dp * layout.fsdp;
    }
    return (uint32_t)fmin(ceil(batch / multiple) * multiple, MAX_BATCH);
}

static void outline_job(struct offer *offer, const struct training_job *job) {
    double step_tokens = (double)job->batch * job->seq_len;
    double tokens = offer->question.training.tokens;
    offer->outline = (struct work_outline){
        .steps = tokens > 0 ? ceil(tokens / step_tokens) : PRICED_TOKENS / step_tokens,
        .least_chip_s = training_flops(job) /
                        chip_peak_flops_per_s(&offer->contender->system->chip, job->dtype),
    };
}

/* Put the likeliest rivals in energy next after the first. */
static void bring_up_thrifty(const struct offer *offer, candidate_list *list) {
    for (size_t place = 1; place <= ENERGY_RIVALS && place < list->count; place++) {
        size_t best = place;
        double least_j = INFINITY;
        for (size_t i = place; i < list->count; i++) {
            const struct candidate *own = &list->at[i];
            double energy_j =
                offer_figures(offer, own->estimate_s, own->compute_s / own->estimate_s)
                    .of[MEASURE_ENERGY];
            best = energy_j < least_j ? i : best;
            least_j = fmin(least_j, energy_j);
        }
        struct candidate displaced = list->at[place];
        list->at[place] = list->at[best];
        list->at[best] = displaced;
    }
}

static void add_candidates(const struct goal *goal, const candidate_list *list, uint32_t batch,
                           struct site_listing *listing) {
    struct trial trial = listing->site;
    trial.bound = INFINITY;
    for (size_t i = 0; i < list->count; i++)
        trial.bound = fmin(trial.bound, list->at[i].bound_s);
    trial.unsettled = (uint32_t)list->count;
    size_t rivals = goal->objective == MEASURE_ENERGY ? ENERGY_RIVALS : 0;
    for (size_t i = 0; i < list->count && (i == 0 || i <= goal->top + rivals); i++) {
        trial.choice = (struct run_choice){{list->at[i].layout}, batch};
        trial.estimate = list->at[i].estimate_s;
        trial.bound = i > 0 ? list->at[i].bound_s : trial.bound;
        trial.is_runner_up = i > 0;
        trial.is_rival = i <= rivals;
        LIST_ADD(listing->trials, trial);
    }
}

static void list_layouts(const struct search_space *space, struct offer *offer,
                         const struct machine *machine, struct site_listing *listing) {
    struct training_question *asked = &offer->question.training;
    const struct layout *given = &offer->question.layout.training;
    struct arena arena = {0};
    struct training_job job;
    candidate_list list = {0};
    bool ok =
        question_training_job(&offer->question, machine, &arena, NULL, &job, &listing->obstacle);
    if (ok && asked->batch == 0 && space->goal.top > 0)
        job.batch = asked->batch = usual_batch(&job, given, machine->chips);
    if (ok)
        outline_job(offer, &job);
    bool saves_energy = space->goal.objective == MEASURE_ENERGY;
    struct search_reach reach = {
        space->offers.count < space->goal.top || saves_energy ? RUNNERS_UP_SLACK : 1,
        .cutoff_s = isinf(listing->cutoff) ? 0 : listing->cutoff};
    ok = ok && training_candidates(&job, machine, given, reach, &list, &listing->obstacle);
    listing->is_cut_off = ok && list.count == 0;
    if (list.count > 0 && !list.at->footprint.fits) {
        error_set(&listing->obstacle, ERROR_RUN,
                  "no layout fits in memory: the smallest needs %s a chip, of %s",
                  format_quantity(list.at->footprint.total_bytes, UNIT_BYTES).text,
                  format_bytes(machine->system->chip.hbm_capacity_bytes).text);
    } else if (list.count > 0) {
        if (saves_energy)
            bring_up_thrifty(offer, &list);
        add_candidates(&space->goal, &list, job.batch, listing);
    }
    free(list.at);
    arena_free(&arena);
}

static struct figures estimate_job(const struct offer *offer, double step_s, bool at_best) {
    const struct work_outline *outline = &offer->outline;
    double work_s = outline->steps * step_s, time_s = work_s;
    if (work_s == 0)
        return offer_figures(offer, 0, 0);
    if (offer->question.training.tokens > 0)
        time_s = fmin(
            finish_with_failures(&offer->contender->reliability, offer->chips, work_s).median_s,
            NEVER_S);
    double least_s = outline->steps * outline->least_chip_s / offer->chips;
    struct figures figures =
        offer_figures(offer, time_s, (at_best ? fmin(least_s, work_s) : work_s) / time_s);
    figures.of[MEASURE_TIME] = time_s;
    figures.of[MEASURE_SPEND] = figures.of[MEASURE_COST];
    return figures;
}

static struct figures measure_job(const struct offer *offer, const struct metrics *metrics) {
    (void)offer;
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
    .slice_counts = 2,
    .most_correction = 1.03,
    .doubt = 0.995,
    .list = list_layouts,
    .estimate = estimate_job,
    .measure = measure_job,
};
